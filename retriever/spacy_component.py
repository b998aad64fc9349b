"""The spaCy component "retriever". spaCy finds it through an entry point, so users import nothing.

nlp = spacy.blank("en")
nlp.add_pipe("retriever", config={"index": "hpo.idx"})
[(span.text, span.kb_id_, span._.status) for span in nlp("No fever.").ents]
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from retriever.annotate.annotator import Annotator
from retriever.annotate.linking import link
from retriever.annotate.mention import Mention
from retriever.datasets.annotated import Document
from retriever.engine.builtin import builtin_folder, load_builtin
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.snapshot import SavedIndex, open_snapshot
from retriever.errors import RetrieverError

SPANS = "retriever"  # The key in `doc.spans`.
_LABEL = "CONCEPT"
_MODES = ("auto", "find", "link")
_ATTRIBUTES = ("concept_id", "concept_name", "confidence", "decision", "status", "flags")


class Component:
    """Finds mentions, or links the entities that are there. It holds no index, so each process opens its own."""

    def __init__(
        self, index: SavedIndex, options: QueryOptions, links: bool, nested: bool, labels: Sequence[str]
    ) -> None:
        self._index, self._options, self._links, self._nested, self._labels = index, options, links, nested, labels
        self._engine: Engine | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": None}

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        _add_attributes()
        bundle = open_snapshot(self._index)
        if self._engine is None or self._engine.bundle is not bundle:
            self._engine = Engine(bundle)
        rest = iter(docs)
        while batch := list(islice(rest, batch_size)):
            (self._link if self._links else self._find)(self._engine, batch)
            yield from batch

    def _find(self, engine: Engine, docs: Sequence[Doc]) -> None:
        annotator = Annotator(engine, self._options, nested=self._nested)
        found = annotator.annotate(Document(str(number), doc.text) for number, doc in enumerate(docs, 1))
        for doc, mentions in zip(docs, found, strict=True):
            spans = [doc.char_span(m.start, m.end, _LABEL, alignment_mode="expand") for m in mentions]
            own = _keep(doc, [(span, mention) for span, mention in zip(spans, mentions, strict=True) if span])
            # Entities may not overlap, and those of an earlier component stay.
            doc.ents = [*doc.ents, *filter_spans(span for span in own if not any(token.ent_type for token in span))]

    def _link(self, engine: Engine, docs: Sequence[Doc]) -> None:
        chosen = [[span for span in doc.ents if not self._labels or span.label_ in self._labels] for doc in docs]
        offsets = [[(span.start_char, span.end_char) for span in spans] for spans in chosen]
        linked = link(engine, self._options, [doc.text for doc in docs], offsets)
        for doc, spans, mentions in zip(docs, chosen, linked, strict=True):
            own = {span.start: span for span in _keep(doc, list(zip(spans, mentions, strict=True)))}
            if own:
                doc.set_ents([own.get(span.start, span) for span in doc.ents], default="unmodified")


def make_component(
    nlp: Language,
    name: str,
    index: str | Path | None,
    mode: str,
    labels: list[str],
    nested: bool,
    fast: bool,
    precision: float,
    restrict: dict[str, Any] | None,
) -> Component:
    """Make the component. docs/annotate.md explains its settings."""
    if mode not in _MODES:
        raise RetrieverError(f"Unknown mode {mode!r}. Choose {', '.join(_MODES)}.")
    if index is None:
        load_builtin("cpu")
    before = nlp.pipe_names
    has_entities = any("doc.ents" in (meta := nlp.get_pipe_meta(n)).assigns and meta.factory != SPANS for n in before)
    saved = SavedIndex.of(builtin_folder() if index is None else Path(index), "cpu")
    options = QueryOptions.from_python(fast=fast, precision=precision, restrict=restrict or None)
    _add_attributes()
    return Component(saved, options, mode == "link" or (mode == "auto" and has_entities), nested, labels)


def _keep(doc: Doc, pairs: Sequence[tuple[Span, Mention]]) -> list[Span]:
    """Give each span its concept, and store the rest as plain values, which is all that a `Doc` can be saved with."""
    spans = []
    for span, mention in pairs:
        concept = "" if mention.decision == "no_match" else mention.concept_id or ""
        spans.append(Span(doc, span.start, span.end, span.label, kb_id=concept, span_id=span.id))
        values = {name: getattr(mention, name) for name in _ATTRIBUTES}
        doc.user_data[_key(spans[-1])] = values if concept else values | {"concept_id": None, "concept_name": None}
    doc.spans[SPANS] = [*doc.spans.get(SPANS, ()), *spans]
    return spans


def _key(span: Span) -> str:
    """spaCy keeps a span's attributes by its offsets alone, and two mentions may have the same."""
    return f"{SPANS} {span.start_char} {span.end_char} {span.kb_id_}"


def _attribute(name: str, span: Span) -> object:
    return span.doc.user_data.get(_key(span), {}).get(name)


def _add_attributes() -> None:
    for name in _ATTRIBUTES:
        if not Span.has_extension(name):
            Span.set_extension(name, getter=partial(_attribute, name))


Language.factory(
    "retriever",
    func=make_component,
    assigns=["doc.ents", "doc.spans", "token.ent_kb_id"],
    default_config={
        "index": None,
        "mode": "auto",
        "labels": [],
        "nested": False,
        "fast": False,
        "precision": QueryOptions.precision,
        "restrict": None,
    },
)
