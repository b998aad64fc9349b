"""The facade: build, save, load, normalize, and learn from further coded texts."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from retriever.datasets.coding import Coded, code_examples, report
from retriever.datasets.example import ExampleLike, as_examples, as_text
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.resolve import find_encoder
from retriever.encoders.stored import resolve_device
from retriever.engine.building import Contents, Inputs, assemble, assemble_in
from retriever.engine.pipeline import Pipeline
from retriever.engine.result import Result
from retriever.engine.splitting import split_composites as with_parts
from retriever.errors import RetrieverError
from retriever.index import changes
from retriever.index.entries import check_sources
from retriever.index.index import SEARCHES, Allowed
from retriever.io.store import read_consistently, read_manifest, writing
from retriever.language.folding import fold
from retriever.ontology.concept import Origin
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ontology.restriction import Restriction, as_restriction, permitted
from retriever.ranking.calibration import DEFAULT_PRECISION
from retriever.ranking.queries import View
from retriever.ranking.sample import usable_questions
from retriever.runtime.limits import MAX_TEXT_CHARACTERS, MAX_TOP_K

logger = logging.getLogger(__name__)

RANKERS = ("learned", "cosine")

T = TypeVar("T")


class Normalizer:
    """Maps texts to the concepts of one ontology. Get one from `build` or `load`; threads may share it."""

    def __init__(self, contents: Contents) -> None:
        # A change swaps in new contents at once, so a query in another thread sees all of it or none.
        self._contents = contents
        self._changing = threading.Lock()
        self._last_restriction: tuple[Restriction, Allowed] | None = None

    @classmethod
    def build(
        cls,
        ontology: Ontology,
        examples: Iterable[ExampleLike] | None = None,
        *,
        model: str | Path = DEFAULT_MODEL,
        pooling: str | None = None,
        search: str = "auto",
        device: str = "cpu",
        dtype: str | None = None,
        output: str | Path | None = None,
        overwrite: bool = False,
    ) -> "Normalizer":
        """Index an ontology's names and synonyms, and any examples: (text, label) or (text, label, document).

        `model` is a hub name, a model folder or an index folder, whose vectors are then reused. `dtype` is "float32" or
        the faster "int8". With an `output` folder, the index is built on disk rather than in memory, and a build that
        was stopped goes on from where it was. Examples that cannot be used are logged.
        """
        if not isinstance(ontology, Ontology):
            raise RetrieverError("Normalizer.build takes an Ontology. Read one with Ontology.load(path).")
        if search not in SEARCHES:
            raise RetrieverError(f"Unknown search {search!r}. Choose {', '.join(SEARCHES)}.")
        given = as_examples(() if examples is None else examples)
        coded: Sequence[Coded] = code_examples(given, Labels(ontology)) if given else ()
        stored, device = find_encoder(model, pooling, dtype), resolve_device(device)
        inputs = Inputs(ontology, given, coded, stored, search, device, earlier=[stored.weights.root])
        if output is None:
            return cls(assemble(inputs))
        assemble_in(Path(output), inputs, overwrite=overwrite)
        return cls.load(output, device=device)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "cpu") -> "Normalizer":
        """Open an index folder."""
        return cls(read_consistently(Path(path), lambda manifest: Contents.open(manifest, device)))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a self-contained index folder. `overwrite` replaces an index, and never anything else."""
        contents = self._contents
        with writing(Path(path), contents.about, overwrite=overwrite) as writer:
            contents.save(writer)

    @cached_property
    def ontology(self) -> Ontology:
        """The whole ontology, read from the index on first use."""
        return self._contents.index.catalog.ontology(Origin(**self._contents.about["ontology"]))

    def normalize(
        self,
        texts: Iterable[str | None],
        *,
        top_k: int = 1,
        sources: Iterable[str] | None = None,
        ranker: str | None = None,
        precision: float = DEFAULT_PRECISION,
        split_composites: bool = False,
        constrained: bool | None = None,
        restrict: Mapping[str, str | Iterable[str]] | None = None,
    ) -> list[Result]:
        """One result for each text, in order, each with up to `top_k` candidates.

        `precision` is the share of `auto` answers that must be right. `sources` limits the entries to some of "name",
        "synonym" and "example". `constrained` overrides whether a generative head can write only concepts' names.
        `restrict` holds the answers to a "subtree", "class", "domain" or "vocabulary". A lone string is one text.
        """
        if not 1 <= top_k <= MAX_TOP_K:
            raise RetrieverError(f"top_k must be from 1 to {MAX_TOP_K:,}, not {top_k}.")
        if ranker not in (None, *RANKERS):
            raise RetrieverError(f"Unknown ranker {ranker!r}. Choose {', '.join(RANKERS)}.")
        if not 0 < precision < 1:
            raise RetrieverError(f"The precision is a share between 0 and 1, such as 0.95, not {precision}.")
        given, restriction = _as_texts(texts), as_restriction(restrict)
        contents, chosen, concepts = self._contents, check_sources(sources), self._permitted(restriction)
        weights, head = contents.ranking(
            chosen, by_cosine=ranker == "cosine", constrained=constrained, restricted=concepts is not None
        )
        head = head.among(concepts) if head and concepts is not None else head
        view = View.of(contents.index, chosen, concepts)
        settings = top_k, chosen, ranker == "cosine", precision, constrained, restriction
        pipeline = Pipeline(view, contents.encoder, weights, top_k, precision, head, contents.memory, settings)
        results = pipeline.answer(given)
        return with_parts(pipeline, results) if split_composites else results

    def add_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Use these examples from the next query on, and return how many were new. `save` keeps them."""
        return self._change(examples, changes.add_examples, "already in the index")

    def withdraw_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Stop using these examples, and return how many of the index's went."""
        return self._change(examples, changes.withdraw_examples, "not in the index")

    def calibrate(self, sample: Iterable[ExampleLike]) -> None:
        """Set the confidence and the thresholds by labelled texts that are not among the examples. `save` keeps it."""
        given = as_examples(sample)
        with self._changing:
            contents = self._contents
            if file := contents.learned_from(given):
                raise RetrieverError(
                    f"The index has learned from {file}, which cannot show how it does on new texts. "
                    "Calibrate on another sample."
                )
            if contents.knows_more():
                logger.warning("The encoder was fine-tuned on other examples too. The sample must hold none of them.")
            questions = usable_questions(contents.ranker, contents.index, self.ontology, given)
            self._contents = contents.calibrated(questions, "a labelled sample")

    # What the rest of the package needs. These are not public.

    @classmethod
    def _update(cls, path: Path, device: str, change: Callable[["Normalizer"], T]) -> T:
        """Change a saved index under its lock, so that of two changes at once neither is lost."""
        about: dict[str, Any] = dict(read_manifest(path).about)
        with writing(path, about, overwrite=True) as writer:
            normalizer = cls.load(path, device=device)
            outcome = change(normalizer)
            about.update(normalizer._contents.about)
            normalizer._contents.save(writer)
        return outcome

    def _permitted(self, restriction: Restriction) -> Allowed:
        """For each concept, whether it may be an answer. The last restriction is remembered."""
        if not restriction:
            return None
        if (last := self._last_restriction) is None or last[0] != restriction:
            chosen = permitted(self.ontology, restriction)
            last = self._last_restriction = restriction, np.array([concept.id in chosen for concept in self.ontology])
        return last[1]

    def _change(self, examples: Iterable[ExampleLike], apply: changes.Change, why_not: str | None) -> int:
        if self._contents.head:
            raise RetrieverError("This index's head learns only by training. Train again, with it as --model.")
        given = as_examples(examples)
        coded = code_examples(given, self._labels) if given else []
        with self._changing:
            index, idle = apply(self._contents.index, coded, self._contents.encoder)
            if why_not:
                report(list({id(item.example): item.example for item in idle}.values()), why_not)
            if change := int(index.example_counts.sum() - self._contents.index.example_counts.sum()):
                self._contents = self._contents.with_index(index, change)
        return abs(change)

    def _learn(self, added: Iterable[ExampleLike], withdrawn: Iterable[ExampleLike]) -> None:
        """Bring the examples in line, with no word about those that were so already. A head is left as it is."""
        for examples, apply in ((withdrawn, changes.withdraw_examples), (added, changes.add_examples)):
            if (given := [e for e in as_examples(examples) if fold(e.text)]) and not self._contents.head:
                self._change(given, apply, None)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.ontology)

    def _learned_concepts(self) -> set[str]:
        """The concepts of the examples in the index, and of those that its encoder was trained on."""
        trained = (pair for stage in self._contents.stored.stages for pair in stage["learned"].items())
        # The encoder may have been trained on another ontology, whose ids mean something else.
        known = {i for i, name in trained if i in self.ontology and fold(self.ontology[i].name) == fold(name)}
        counts = self._contents.index.example_counts
        return {concept.id for concept, count in zip(self.ontology, counts, strict=True) if count} | known

    def _known_texts(self, texts: Iterable[str]) -> set[str]:
        """Those of the texts that are an entry's after folding."""
        index, folded = self._contents.index, {text: fold(text) for text in texts}
        found = index.entries_with_texts(list(folded.values()), index.allowed())
        return {text for text in folded if found[folded[text]]}

    def _detail_columns(self) -> list[str]:
        return list(self._contents.about["details"])


def _as_texts(texts: Iterable[str | None]) -> list[str]:
    if hasattr(texts, "columns"):
        raise RetrieverError('Give one column of texts, such as table["text"], not a whole table.')
    given = [as_text(text, "A text") for text in ([texts] if isinstance(texts, str) else texts)]
    for number, text in enumerate(given, 1):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise RetrieverError(
                f"Text {number:,} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
                "A text should be one finding, not a whole document."
            )
    return given
