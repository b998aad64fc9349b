"""Everything that an index folder holds, opened: the entries, the ranker, the encoder and any head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from retriever.datasets.example import Example, digests
from retriever.encoders.encoder import LazyEncoder, TextEncoder
from retriever.encoders.static import StaticEncoder
from retriever.encoders.stored import STATIC, VERSION, StoredModel
from retriever.engine.cache import ResultCache
from retriever.engine.options import QueryOptions, QueryPlan
from retriever.errors import RetrieverError
from retriever.heads.scorer import Scorer
from retriever.heads.stored import Head
from retriever.index.approved import ApprovedTerms
from retriever.index.changes import Encoders
from retriever.index.entries import SOURCES
from retriever.index.index import Allowed, Index
from retriever.index.view import View
from retriever.io.store import Manifest, Part, Writer
from retriever.io.store.part import too_new
from retriever.language.folding import FOLDING_VERSION
from retriever.ranking.ranker import FAST_PART, PART, UNCALIBRATED, Ranker, default_ranker


@dataclass(frozen=True)
class FastMode:
    """What answers in place of the transformer and its ranker."""

    encoder: StaticEncoder
    ranker: Ranker

    @classmethod
    def open(cls, manifest: Manifest) -> "FastMode":
        return cls(StaticEncoder.open(manifest.part(STATIC).open(VERSION)), Ranker.open(manifest.part(FAST_PART)))

    def save(self, writer: Writer, stored: Part | None) -> None:
        """Write both. `stored` is the part that the encoder was opened from, if any."""
        if not (stored and writer.keep(stored)):
            with writer.part(STATIC, VERSION, {"dimension": self.encoder.table.shape[1]}) as folder:
                self.encoder.save(folder)
        self.ranker.save(writer, FAST_PART)


@dataclass(frozen=True)
class IndexBundle:
    """A bundle never changes. A change to the index makes a new one, whose cache is empty."""

    index: Index
    ranker: Ranker
    stored: StoredModel  # The model's files, and the record of its training.
    encoder: TextEncoder
    about: Mapping[str, Any]  # The manifest's description of the index.
    head: Head | None = None
    fast_mode: FastMode | None = None
    cache: ResultCache = field(default_factory=ResultCache, init=False)

    @classmethod
    def open(cls, manifest: Manifest, device: str, *, fast: bool = False) -> "IndexBundle":
        """Open the parts. With `fast`, the transformer is not loaded until something needs it."""
        if manifest.about.get("folding", 0) > FOLDING_VERSION:
            raise too_new(manifest.root, "text folding", manifest.about["folding"], FOLDING_VERSION)
        index, ranker, stored = Index.open(manifest), Ranker.open(manifest.part(PART)), StoredModel.of(manifest)
        head = Head.open(stored.head, index, device) if stored.head else None
        encoder = LazyEncoder(partial(stored.open, device)) if fast else stored.open(device)
        fast_mode = FastMode.open(manifest) if STATIC in manifest.parts else None
        return cls(index, ranker, stored, encoder, manifest.about, head, fast_mode)

    def save(self, writer: Writer) -> None:
        self.index.save(writer)
        self.ranker.save(writer)
        for part in self.stored.parts:
            writer.copy(part)
        if self.head and self.head.part not in self.stored.parts:
            writer.copy(self.head.part)
        if self.fast_mode:
            self.fast_mode.save(writer, self.index.stored.get(STATIC))

    @cached_property
    def fast(self) -> "IndexBundle":
        """The bundle as it answers in fast mode. An index whose only encoder is static always does."""
        if mode := self.fast_mode:
            return replace(self, index=self.index.fast, ranker=mode.ranker, encoder=mode.encoder, fast_mode=None)
        if self.stored.is_static and not self.head:
            return self
        if self.head:
            raise RetrieverError("This index answers with a trained head, which has no fast mode. Leave out --fast.")
        raise RetrieverError(
            "This index has no static encoder, which --fast needs. Run build-index again with the same ontology and "
            "examples, any added ones too, and with this index as --model, so that its encoder and vectors are reused."
        )

    @property
    def encoders(self) -> Encoders:
        """The encoders whose vectors each entry has."""
        return self.encoder, self.fast_mode.encoder if self.fast_mode else None

    @property
    def fingerprint(self) -> list[object]:
        """A value that changes when the saved index or its examples change."""
        return [self.about["created"], {name: part.files for name, part in self.index.stored.items()}]

    def plan(self, options: QueryOptions, concepts: Allowed) -> QueryPlan:
        """Choose what answers under these options. `concepts` says of each whether the restriction permits it."""
        return (self.fast if options.fast else self)._plan(options, concepts)

    def _plan(self, options: QueryOptions, concepts: Allowed) -> QueryPlan:
        if not options.searches:
            if not self.index.approved:
                raise RetrieverError("This index has no approved terms. Change --sources.")
            return QueryPlan(options, View.of(self.index, frozenset(SOURCES), concepts), self.encoder, None, None)
        ranker, head = self._scorers(options)
        head = head.among(concepts) if head and concepts is not None else head
        return QueryPlan(options, View.of(self.index, options.sources, concepts), self.encoder, ranker, head)

    def _scorers(self, options: QueryOptions) -> tuple[Ranker | None, Scorer | None]:
        """Fitted weights and a calibration hold only for the whole index, used as it was when it was calibrated."""
        narrowed, head, constrained = self.index.narrows(options.sources), self.head, options.constrained
        if constrained is not None and not self.stored.generates:
            raise RetrieverError("Only a generative head can be constrained or not, and this index has none.")
        if options.ranker == "cosine":
            if self.stored.generates:
                raise RetrieverError("This index has a generative head and no vectors, so it cannot rank by cosine.")
            return None, None
        if head is None:
            lexicon = bool(self.index.glossary and "lexicon" in options.sources)
            return default_ranker(lexicon=lexicon) if narrowed else self.ranker, None
        if narrowed:
            raise RetrieverError("This index's head searches no entries, so --sources needs --ranker cosine.")
        if options.restriction and (head.unconstrained if constrained is None else not constrained):
            raise RetrieverError("An unconstrained generator cannot be restricted. Add --constrained.")
        if head.other_way and constrained == head.unconstrained:
            return UNCALIBRATED, head.other_way
        return self.ranker, head.scorer

    def learned_from(self, examples: Sequence[Example]) -> str | None:
        """The name of a file among these examples that the index was built or its encoder fine-tuned with."""
        known = {file["sha256"] for file in (*self.about["examples"], *self._trained_on())}
        return next((str(f["file"] or "these examples") for f in digests(examples) if f["sha256"] in known), None)

    def trained_on_other_examples(self) -> bool:
        """Whether the encoder was fine-tuned on examples that the index may lack."""
        return bool({file["sha256"] for file in self._trained_on()} - {f["sha256"] for f in self.about["examples"]})

    def _trained_on(self) -> list[Mapping[str, Any]]:
        return [file for stage in self.stored.stages if stage["learned"] for file in stage["examples"]]

    def with_index(self, index: Index, change: int) -> "IndexBundle":
        """The bundle after `change` examples were added or, if it is negative, withdrawn."""
        kind = "added" if change > 0 else "withdrawn"
        counts = {kind: self.about[kind] + abs(change), "examples_used": self.about["examples_used"] + change}
        return replace(self, index=index, about={**self.about, "entries": index.counts, **counts})

    def with_approved(self, approved: ApprovedTerms) -> "IndexBundle":
        """The bundle with these approved terms in place of its own."""
        return replace(self, index=self.index.with_approved(approved), about={**self.about, "approved": len(approved)})
