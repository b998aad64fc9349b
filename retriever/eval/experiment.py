"""A cross-dataset run from start to end: our grid of systems, and the predictions of others beside them."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from retriever.datasets.table import Layout
from retriever.errors import RetrieverError
from retriever.eval.comparison import Contestant, Outcome
from retriever.eval.comparison_output import Comparison
from retriever.eval.corpora import warn_of_leaks
from retriever.eval.grid import Cell, Grid
from retriever.eval.outside import judge_predictions
from retriever.eval.predictions import stored_run
from retriever.eval.provenance import lexicon_words
from retriever.io.archives import Member

logger = logging.getLogger(__name__)


class Experiment:
    """Creating one checks everything that can be checked without training.

    `outside` has the files of each other system's predictions. Those systems are numbered after the grid's.
    """

    def __init__(
        self, grid: Grid, outside: Mapping[str, Sequence[str | Member]], baseline: int, layout: Layout | None = None
    ) -> None:
        if baseline not in range(1, (count := len(grid.systems) + len(outside)) + 1):
            raise RetrieverError(f"--baseline must be a system's number, from 1 to {count}. See --dry-run.")
        warn_of_leaks(grid.splits)
        self._grid, self._baseline = grid, baseline
        self.cells = grid.cells()
        self.outside = {
            Contestant(number, name): judge_predictions(files, layout or Layout(), grid.splits, grid.ontology)
            for number, (name, files) in enumerate(outside.items(), len(grid.systems) + 1)
        }

    def run(self) -> Comparison:
        """Train and test the cells that are missing, and compare all systems."""
        for number, cell in enumerate(self.cells, 1):
            if cell.missing:
                message = "Cell %d of %d: system %s (%s, recipe %s, %s) on %s %s"
                logger.info(message, number, len(self.cells), *cell.names)
                self._grid.run(cell)
        outcomes = [outcome for cell in self.cells for outcome in self._outcomes(cell)]
        # Another system has one set of answers, which stands beside ours in every view.
        views = dict.fromkeys(view for outcome in outcomes for view in outcome.views)
        for contestant, judged in self.outside.items():
            outcomes += [
                Outcome(contestant, trained, test, dict.fromkeys(views, stored_run(rows)))
                for (trained, test), rows in judged.items()
            ]
        return Comparison(self._grid.ontology, outcomes, self._baseline)

    def _outcomes(self, cell: Cell) -> Iterator[Outcome]:
        system, linked = cell.system, self._grid.lexicon(cell.system)
        recipe, lexicon = system.recipe, lexicon_words(linked.about if linked else None)
        names = recipe.head, system.recipe_name, system.strategy, recipe.pooling
        for test in cell.results:
            result = cell.read(test)
            assert result is not None
            undone = not all(stage["kept"] for stage in result["stages"])
            contestant = Contestant(system.number, system.model, *names, lexicon)
            yield Outcome(contestant, cell.split, test, result["views"], undone)
