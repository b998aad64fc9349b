"""The facade: build, save, load and normalize."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from retriever.datasets.coding import Coded, code_examples
from retriever.datasets.example import Example, ExampleLike, as_examples, as_text, digests
from retriever.encoders.checkpoints import DEFAULT_MODEL, MULTILINGUAL_MODEL
from retriever.encoders.encoder import TextEncoder
from retriever.encoders.stored import StoredEncoder, find_encoder
from retriever.errors import RetrieverError
from retriever.folding import FOLDING_VERSION, fold
from retriever.index.entries import check_sources
from retriever.index.index import SEARCHES, Index
from retriever.index.search import nearest_concepts
from retriever.ontology.concept import Origin
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.progress import progress
from retriever.ranking.cosine import detail_columns, rank_by_cosine
from retriever.ranking.result import Result
from retriever.store import Manifest, read_consistently, writing
from retriever.store.part import too_new
from retriever.wording import counted

logger = logging.getLogger(__name__)

RANKERS = ("cosine",)
_SEED = 0
_TEXTS_AT_ONCE = 2048


class Normalizer:
    """Maps texts to the concepts of one ontology. Get one from `build` or `load`; threads may share it."""

    def __init__(self, index: Index, stored: StoredEncoder, encoder: TextEncoder, about: Mapping[str, Any]) -> None:
        self._index = index
        self._stored = stored
        self._encoder = encoder
        self._about = about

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
    ) -> "Normalizer":
        """Index an ontology's names and synonyms, and any examples: (text, label) or (text, label, document).

        `model` is a hub name, a model folder or an index folder. Examples that cannot be used are logged.
        """
        if not isinstance(ontology, Ontology):
            raise RetrieverError("Normalizer.build takes an Ontology. Read one with Ontology.load(path).")
        if search not in SEARCHES:
            raise RetrieverError(f"Unknown search {search!r}. Choose {', '.join(SEARCHES)}.")
        given = as_examples(() if examples is None else examples)
        coded: Sequence[Coded] = code_examples(given, Labels(ontology)) if given else ()
        return cls._assemble(ontology, given, coded, find_encoder(model, pooling), search, device)

    @classmethod
    def _assemble(
        cls,
        ontology: Ontology,
        given: Sequence[Example],
        coded: Sequence[Coded],
        stored: StoredEncoder,
        search: str,
        device: str,
    ) -> "Normalizer":
        encoder = stored.open(device)
        if 20 * (unread := sum(not _readable(fold(c.name), encoder) for c in ontology)) > len(ontology):
            logger.warning(
                "The model does not know the characters of %s, which only an exact match will find. Try --model %s.",
                counted(unread, "concept name"),
                MULTILINGUAL_MODEL,
            )
        index = Index.build(ontology, coded, encoder, search, _SEED)
        about = {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "ontology": asdict(ontology.origin),
            "concepts": len(ontology),
            "details": detail_columns(ontology),
            "entries": index.counts,
            "examples": digests(given),
            "examples_used": len({id(item.example) for item in coded}),
            "folding": FOLDING_VERSION,
            "seed": _SEED,
        }
        return cls(index, stored, encoder, about)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "cpu") -> "Normalizer":
        """Open an index folder."""

        def open_parts(manifest: Manifest) -> "Normalizer":
            if manifest.about.get("folding", 0) > FOLDING_VERSION:
                raise too_new(manifest.root, "text folding", manifest.about["folding"], FOLDING_VERSION)
            index, stored = Index.open(manifest), StoredEncoder.of(manifest)
            return cls(index, stored, stored.open(device), manifest.about)

        return read_consistently(Path(path), open_parts)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a self-contained index folder. `overwrite` replaces an index, and never anything else."""
        with writing(Path(path), self._about, overwrite=overwrite) as writer:
            self._index.save(writer)
            for part in self._stored.parts:
                writer.copy(part)

    @cached_property
    def ontology(self) -> Ontology:
        """The whole ontology, read from the index on first use."""
        return self._index.catalog.ontology(Origin(**self._about["ontology"]))

    def normalize(
        self,
        texts: Iterable[str | None],
        *,
        top_k: int = 1,
        sources: Iterable[str] | None = None,
        ranker: str | None = None,
    ) -> list[Result]:
        """One result for each text, in order, each with up to `top_k` candidates.

        `sources` limits the entries to some of "name", "synonym" and "example". A lone string counts as one text.
        """
        if top_k < 1:
            raise RetrieverError(f"top_k must be 1 or more, not {top_k}.")
        if ranker not in (None, *RANKERS):
            raise RetrieverError(f"Unknown ranker {ranker!r}. Choose {', '.join(RANKERS)}.")
        if hasattr(texts, "columns"):
            raise RetrieverError('Give one column of texts, such as table["text"], not a whole table.')
        allowed = self._index.allowed(check_sources(sources))
        raw = [as_text(text, "A text") for text in ([texts] if isinstance(texts, str) else texts)]
        folded = {text: fold(text) for text in dict.fromkeys(raw)}
        distinct = [text for text in dict.fromkeys(folded.values()) if text]
        results = {"": Result(text="", flags=("empty_text",))}
        with progress("Normalizing", len(distinct), "texts") as advance:
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                chunk = distinct[start : start + _TEXTS_AT_ONCE]
                queries = self._encoder.encode(chunk)
                found = nearest_concepts(self._index, chunk, queries, top_k, allowed)
                for text, query, hits in zip(chunk, queries, found, strict=True):
                    result = results[text] = rank_by_cosine(self._index, hits, query, top_k)
                    if result.score != 1 and not _readable(text, self._encoder):
                        results[text] = replace(result, flags=("unknown_characters", *result.flags))
                advance(len(chunk))
        return [replace(results[folded[text]], text=text) for text in raw]

    # What the rest of the package needs to know. These are not public.

    def _learned_concepts(self) -> set[str]:
        """The concepts of the examples in the index, and of those that its encoder was trained on."""
        trained = (pair for stage in self._stored.stages for pair in stage["learned"].items())
        # The encoder may have been trained on another ontology, whose ids mean something else.
        known = {i for i, name in trained if i in self.ontology and fold(self.ontology[i].name) == fold(name)}
        return self._index.catalog.example_concepts() | known

    def _has_entry(self, text: str) -> bool:
        return bool(self._index.catalog.entries_with_text(fold(text)))

    def _detail_columns(self) -> list[str]:
        return list(self._about["details"])


def _readable(text: str, encoder: TextEncoder) -> bool:
    return text.isascii() or encoder.can_read(text)
