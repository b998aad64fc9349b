"""An open index that answers and learns. `Normalizer` is its public face, and the rest of the package calls it."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from retriever.datasets.coding import code_examples, report
from retriever.datasets.example import ExampleLike, as_context, as_examples, as_text
from retriever.engine.bundle import IndexBundle
from retriever.engine.fitting import recalibrated
from retriever.engine.options import QueryOptions
from retriever.engine.pipeline import answer
from retriever.engine.result import Result
from retriever.engine.splitting import with_parts
from retriever.errors import RetrieverError
from retriever.index import changes
from retriever.index.approved import ApprovedTerm, by_folded_text
from retriever.index.index import Allowed
from retriever.io.store import read_consistently, read_manifest, writing
from retriever.language.context import Context, with_context
from retriever.language.folding import fold
from retriever.ontology.concept import Origin
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ontology.restriction import Restriction, permitted
from retriever.ranking.sample import usable_queries
from retriever.runtime.limits import MAX_TEXT_CHARACTERS
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Engine:
    """Threads may share an engine. A change swaps in a new `bundle` at once, so a query sees all of it or none."""

    def __init__(self, bundle: IndexBundle) -> None:
        self.bundle = bundle
        self._changing = threading.Lock()
        self._last_restriction: tuple[Restriction, Allowed] | None = None

    @classmethod
    def load(cls, path: Path, device: str = "cpu", *, fast: bool = False) -> "Engine":
        """Open an index folder. With `fast`, the transformer is not loaded until something needs it."""
        return cls(read_consistently(path, lambda manifest: IndexBundle.open(manifest, device, fast=fast)))

    @classmethod
    def update(cls, path: Path, device: str, change: Callable[["Engine"], T]) -> T:
        """Change a saved index under its lock, so that of two changes at once neither is lost."""
        about: dict[str, Any] = dict(read_manifest(path).about)
        with writing(path, about, overwrite=True) as writer:
            engine = cls.load(path, device)
            outcome = change(engine)
            about.update(engine.bundle.about)
            engine.bundle.save(writer)
        return outcome

    def save(self, path: Path, *, overwrite: bool) -> None:
        """Write an index folder."""
        bundle = self.bundle
        with writing(path, bundle.about, overwrite=overwrite) as writer:
            bundle.save(writer)

    @cached_property
    def ontology(self) -> Ontology:
        """The whole ontology, read from the index on first use."""
        return self.bundle.index.catalog.ontology(Origin(**self.bundle.about["ontology"]))

    @property
    def detail_columns(self) -> list[str]:
        """The columns that this terminology adds to a result."""
        return list(self.bundle.about["details"])

    def normalize(
        self,
        texts: Iterable[str | None],
        options: QueryOptions,
        context: Iterable[Context | None] | None = None,
        *,
        warn: bool = True,
    ) -> list[Result]:
        """A result for each text, in order. `context` has a mapping or None for each text. See `answer` for `warn`."""
        given, bundle = _as_texts(texts), self.bundle
        plan = bundle.plan(options, self._permitted(options.restriction))
        results = answer(plan, bundle.cache, given if context is None else _with_contexts(given, context), warn=warn)
        results = with_parts(plan, bundle.cache, results) if options.split_composites else results
        return results if context is None else [replace(r, text=text) for r, text in zip(results, given, strict=True)]

    def add_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Add examples, and return how many were new."""
        return self._change(examples, changes.add_examples, "already in the index")

    def withdraw_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Withdraw examples, and return how many the index lost."""
        return self._change(examples, changes.withdraw_examples, "not in the index")

    def sync_examples(self, added: Iterable[ExampleLike], withdrawn: Iterable[ExampleLike]) -> None:
        """Add and withdraw examples, with no word about those that were so already. A head is left as it is."""
        for examples, apply in ((withdrawn, changes.withdraw_examples), (added, changes.add_examples)):
            if (given := [e for e in as_examples(examples) if fold(e.text)]) and not self.bundle.head:
                self._change(given, apply, None)

    def approve(self, terms: Iterable[ApprovedTerm]) -> int:
        """Add approved terms, each in place of any with its text, and return how many were new or different."""
        with self._changing:
            old, new = self.bundle.index.approved, by_folded_text(terms)
            self.bundle = self.bundle.with_approved({**old, **new})
        changed = [text for text, term in new.items() if text in old and old[text].concepts != term.concepts]
        if changed:
            logger.warning("%s had other concepts before, which are replaced.", counted(len(changed), "approved term"))
        return len(new.keys() - old.keys()) + len(changed)

    def sync_approved(self, terms: Iterable[ApprovedTerm]) -> None:
        """Make these the only approved terms, with no word of what changed. Of two with one text, the later holds."""
        with self._changing:
            if (approved := by_folded_text(terms)) != self.bundle.index.approved:
                self.bundle = self.bundle.with_approved(approved)

    def withdraw_approved(self, texts: Iterable[str]) -> int:
        """Withdraw the approved terms with these texts, and return how many there were."""
        with self._changing:
            old, gone = self.bundle.index.approved, set(map(fold, texts))
            self.bundle = self.bundle.with_approved({text: term for text, term in old.items() if text not in gone})
        if missing := gone - old.keys():
            logger.warning("%s not among the approved terms.", counted(len(missing), "text"))
        return len(gone & old.keys())

    def calibrate(self, sample: Iterable[ExampleLike]) -> None:
        """Set the confidence and the thresholds by labelled texts that are not among the examples."""
        given = as_examples(sample)
        with self._changing:
            bundle = self.bundle
            if file := bundle.learned_from(given):
                raise RetrieverError(
                    f"The index has learned from {file}, which cannot show how it does on new texts. "
                    "Calibrate on another sample."
                )
            if bundle.trained_on_other_examples():
                logger.warning("The encoder was fine-tuned on other examples too. The sample must hold none of them.")
            queries = usable_queries(bundle.ranker, bundle.index, self.ontology, given)
            self.bundle = recalibrated(bundle, queries, "a labelled sample")

    def learned_concepts(self) -> set[str]:
        """The concepts of the examples in the index, and of those that its encoder was trained on."""
        trained = (pair for stage in self.bundle.stored.stages for pair in stage["learned"].items())
        # The encoder may have been trained on another ontology, whose ids mean something else.
        known = {i for i, name in trained if i in self.ontology and fold(self.ontology[i].name) == fold(name)}
        counts = self.bundle.index.example_counts
        return {concept.id for concept, count in zip(self.ontology, counts, strict=True) if count} | known

    def known_texts(self, texts: Iterable[str]) -> set[str]:
        """The texts that equal an entry or an approved term after folding."""
        index, folded = self.bundle.index, {text: fold(text) for text in texts}
        found = index.entries_with_texts(list(folded.values()), index.allowed())
        return {text for text in folded if found[folded[text]] or folded[text] in index.approved}

    def _permitted(self, restriction: Restriction) -> Allowed:
        """For each concept, whether it may be an answer. The last restriction is remembered."""
        if not restriction:
            return None
        if (last := self._last_restriction) is None or last[0] != restriction:
            chosen = permitted(self.ontology, restriction)
            last = self._last_restriction = restriction, np.array([concept.id in chosen for concept in self.ontology])
        return last[1]

    def _change(self, examples: Iterable[ExampleLike], apply: changes.Change, why_not: str | None) -> int:
        """Apply a change to the examples. Those that change nothing are logged as `why_not`, if it is given."""
        if self.bundle.head:
            raise RetrieverError("This index's head learns only by training. Train again, with it as --model.")
        given = as_examples(examples)
        coded = code_examples(given, self._labels) if given else []
        with self._changing:
            index, idle = apply(self.bundle.index, coded, self.bundle.encoders)
            if why_not:
                report(list({id(item.example): item.example for item in idle}.values()), why_not)
            if change := int(index.example_counts.sum() - self.bundle.index.example_counts.sum()):
                self.bundle = self.bundle.with_index(index, change)
        return abs(change)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.ontology)


def _with_contexts(texts: Sequence[str], context: Iterable[Context | None]) -> list[str]:
    if isinstance(context, Mapping | str) or hasattr(context, "columns") or not isinstance(context, Iterable):
        raise RetrieverError('The context must be a list with a mapping for each text, as in [{"fluid": "Urine"}].')
    contexts = [as_context(each, f"The context of text {number:,}") for number, each in enumerate(context, 1)]
    if len(contexts) != len(texts):
        raise RetrieverError(f"The context has {counted(len(contexts), 'item')} for {counted(len(texts), 'text')}.")
    return _as_texts(map(with_context, texts, contexts))


def _as_texts(texts: Iterable[str | None]) -> list[str]:
    if hasattr(texts, "columns"):
        raise RetrieverError('Give one column of texts, such as table["text"], not a whole table.')
    given = [as_text(text, "A text") for text in ([texts] if isinstance(texts, str) else texts)]
    for number, text in enumerate(given, 1):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise RetrieverError(
                f"Text {number:,} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
                "A text should be one finding, not a whole document. For documents, use annotate."
            )
    return given
