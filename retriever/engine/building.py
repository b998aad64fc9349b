"""All that an index folder holds, and how it is first put together."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from retriever.datasets.coding import Coded
from retriever.datasets.example import Example, digests
from retriever.encoders.checkpoints import MULTILINGUAL_MODEL
from retriever.encoders.encoder import Encoder, TextEncoder
from retriever.encoders.stored import StoredModel
from retriever.engine.cache import Memory
from retriever.engine.pipeline import readable
from retriever.errors import RetrieverError
from retriever.heads.stored import Head
from retriever.index.building import Plan, build_index
from retriever.index.index import Index
from retriever.index.known import KnownFirst
from retriever.index.scratch import Scratch
from retriever.io.store import Manifest, Part, Writer, read_consistently, writing
from retriever.io.store.part import too_new
from retriever.language.folding import FOLDING_VERSION, fold
from retriever.ontology.ontology import Ontology
from retriever.ranking.answers import detail_columns
from retriever.ranking.fitting import calibrate, extent, fit_ranker, thinned
from retriever.ranking.questions import Question, from_examples
from retriever.ranking.ranker import PART, Ranker, default_ranker
from retriever.ranking.scorer import UNCALIBRATED, Scorer, calibrate_scorer
from retriever.ranking.trials import Trials
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_SEED = 0

# How examples fare with an encoder that was fine-tuned without them, or None if none was held out.
HeldOut = Callable[[Index, Encoder], Trials | None]


@dataclass(frozen=True)
class Contents:
    index: Index
    ranker: Ranker
    stored: StoredModel
    encoder: TextEncoder
    about: Mapping[str, Any]
    head: Head | None = None

    @classmethod
    def open(cls, manifest: Manifest, device: str) -> "Contents":
        if manifest.about.get("folding", 0) > FOLDING_VERSION:
            raise too_new(manifest.root, "text folding", manifest.about["folding"], FOLDING_VERSION)
        index, ranker, stored = Index.open(manifest), Ranker.open(manifest.part(PART)), StoredModel.of(manifest)
        head = Head.open(stored.head, index, device) if stored.head else None
        return cls(index, ranker, stored, stored.open(device), manifest.about, head)

    @cached_property
    def memory(self) -> Memory:
        """Any change makes new contents, which remember nothing."""
        return Memory()

    @property
    def identity(self) -> list[object]:
        """It differs if the saved index, or what was done to it since, does."""
        return [self.about["created"], {name: part.files for name, part in self.index.stored.items()}]

    def save(self, writer: Writer) -> None:
        self.index.save(writer)
        self.ranker.save(writer)
        for part in self.stored.parts:
            writer.copy(part)
        if self.head and self.head.part not in self.stored.parts:
            writer.copy(self.head.part)

    def ranking(
        self, sources: frozenset[str], *, by_cosine: bool, constrained: bool | None, restricted: bool
    ) -> tuple[Ranker | None, Scorer | None]:
        """What answers a query. Fitted weights and a calibration hold only for the index as it was calibrated."""
        narrowed, head = self.index.narrows(sources), self.head
        if constrained is not None and not self.stored.generates:
            raise RetrieverError("Only a generative head can be constrained or not, and this index has none.")
        if by_cosine and self.stored.generates:
            raise RetrieverError("This index has a generative head and no vectors, so it cannot rank by cosine.")
        if by_cosine:
            return None, None
        if head is None:
            return default_ranker() if narrowed else self.ranker, None
        if narrowed:
            raise RetrieverError("This index's head searches no entries, so --sources needs --ranker cosine.")
        if restricted and (head.unconstrained if constrained is None else not constrained):
            raise RetrieverError("An unconstrained generator cannot be restricted. Add --constrained.")
        if head.other_way and constrained == head.unconstrained:
            return UNCALIBRATED, head.other_way
        return self.ranker, head.scorer

    def calibrated(self, questions: Sequence[Question], source: str) -> "Contents":
        basis = f"{source}: {extent(questions)}"
        if self.head:
            return replace(self, ranker=calibrate_scorer(self.head.scorer, self.index, self.encoder, questions, basis))
        trials = Trials.run(self.index, questions, self.encoder)
        return replace(self, ranker=calibrate(self.ranker, self.index, trials, basis))

    def learned_from(self, examples: Sequence[Example]) -> str | None:
        """The name of a file among these examples that the index was built or its encoder fine-tuned with."""
        known = {file["sha256"] for file in (*self.about["examples"], *self._trained_on())}
        return next((str(f["file"] or "these examples") for f in digests(examples) if f["sha256"] in known), None)

    def knows_more(self) -> bool:
        """Whether the encoder was fine-tuned on examples that the index may lack."""
        return bool({file["sha256"] for file in self._trained_on()} - {f["sha256"] for f in self.about["examples"]})

    def _trained_on(self) -> list[Mapping[str, Any]]:
        return [file for stage in self.stored.stages if stage["learned"] for file in stage["examples"]]

    def with_index(self, index: Index, change: int) -> "Contents":
        """After `change` examples were added or, if it is negative, withdrawn."""
        kind = "added" if change > 0 else "withdrawn"
        counts = {kind: self.about[kind] + abs(change), "examples_used": self.about["examples_used"] + change}
        return replace(self, index=index, about={**self.about, "entries": index.counts, **counts})


@dataclass(frozen=True)
class Inputs:
    ontology: Ontology
    given: Sequence[Example]
    coded: Sequence[Coded]
    stored: StoredModel
    search: str
    device: str
    scratch: Path | None = None  # A folder for the large arrays, from which a stopped build goes on.
    earlier: Sequence[Path] = ()  # Folders that may hold an index with vectors to reuse.


def assemble(inputs: Inputs, held_out: HeldOut | None = None) -> Contents:
    contents, stored = _indexed(inputs), inputs.stored
    index, encoder, trials, ranker = contents.index, KnownFirst(contents.index, contents.encoder), None, None
    if held_out:
        trials = held_out(index, encoder)
    elif stored.fine_tuned and inputs.coded:
        ranker = _inherited(stored, contents.about)
    elif inputs.coded:
        trials = Trials.run(index, thinned(from_examples(index, inputs.ontology, inputs.coded)), encoder)
    return replace(contents, ranker=ranker or fit_ranker(index, encoder, trials, _unseen_synonyms(stored)))


def assemble_in(folder: Path, inputs: Inputs, *, overwrite: bool) -> None:
    """Build an index where it is to stay, with the vectors of any that it replaces."""
    about: dict[str, Any] = {}
    with writing(folder, about, overwrite=overwrite) as writer, writer.scratch() as scratch:
        contents = assemble(replace(inputs, scratch=scratch, earlier=[*inputs.earlier, folder]))
        about.update(contents.about)
        contents.save(writer)
        del contents  # Windows cannot delete files that are mapped.


def assemble_head(inputs: Inputs, part: Part, held_out: Callable[[Index], Sequence[Question]]) -> Contents:
    """`held_out` gives the examples that the head did not learn from."""
    contents = _indexed(replace(inputs, search="exact") if inputs.stored.generates else inputs)
    contents = replace(contents, head=Head.open(part, contents.index, inputs.device))
    questions = held_out(contents.index)
    return contents.calibrated(questions, "the validation documents") if questions else contents


def _indexed(inputs: Inputs) -> Contents:
    ontology, coded, encoder = inputs.ontology, inputs.coded, inputs.stored.open(inputs.device)
    if 20 * (unread := sum(not readable(fold(c.name), encoder) for c in ontology)) > len(ontology):
        logger.warning(
            "The model does not know the characters of %s, which only their spelling will find. Try --model %s.",
            counted(unread, "concept name"),
            MULTILINGUAL_MODEL,
        )
    plan = Plan(inputs.search, _SEED, Scratch(inputs.scratch), inputs.stored.vector_identity)
    index = build_index(ontology, coded, _reusing(encoder, inputs), plan)
    about = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "ontology": asdict(ontology.origin),
        "concepts": len(ontology),
        "details": detail_columns(ontology),
        "entries": index.counts,
        "examples": digests(inputs.given),
        "examples_used": len(coded),
        "added": 0,
        "withdrawn": 0,
        "folding": FOLDING_VERSION,
        "seed": _SEED,
    }
    return Contents(index, UNCALIBRATED, inputs.stored, encoder, about)


def _reusing(encoder: Encoder, inputs: Inputs) -> Encoder:
    def read(manifest: Manifest) -> Index | None:
        if StoredModel.of(manifest).vector_identity != inputs.stored.vector_identity:
            return None
        for part in manifest.parts.values():
            part.check(thorough=True)
        return Index.open(manifest)

    for folder in dict.fromkeys(path.resolve() for path in inputs.earlier):
        with suppress(RetrieverError):  # No index, or a damaged one: its vectors are made anew.
            if index := read_consistently(folder, read):
                logger.info("Texts that %s has keep their vectors.", folder.name)
                encoder = KnownFirst(index, encoder)
    return encoder


def _unseen_synonyms(stored: StoredModel) -> set[str] | None:
    """The digests of the synonyms that every pretraining held out, or None if there was none.

    Another release or another ontology may well have had the same synonyms, so any pretraining counts.
    """
    held = [set(stage["held_out"].split()) for stage in stored.stages if stage["stage"] == "op" and stage["kept"]]
    return set.intersection(*held) if held else None


def _inherited(stored: StoredModel, about: Mapping[str, Any]) -> Ranker | None:
    """A fine-tuned encoder may know the examples by heart, so only the ranker that was cross-fitted with it fits it."""

    def read(manifest: Manifest) -> tuple[Ranker | None, bool]:
        ranker = Ranker.open(manifest.parts[PART]) if PART in manifest.parts and not stored.head else None
        ours, theirs = (
            [file["sha256"] for file in (each["ontology"], *each["examples"])] if ranker else None
            for each in (about, manifest.about)
        )
        # An ontology that was made in Python has no hash, and so is the same as no other.
        return ranker, ours == theirs and all(ours or ())

    ranker, same_inputs = read_consistently(stored.weights.root, read)
    if ranker and same_inputs:
        return ranker
    logger.warning(
        "The model was fine-tuned and may know these examples, so they cannot calibrate it, and only exact matches "
        "are auto. Run `retriever calibrate` on a fresh sample, or train from a model that was not fine-tuned."
    )
    if ranker is None:
        return None
    basis = {"fitted": "the index that the model came from", "calibrated": "that index's data, not this one's"}
    return replace(ranker, record=None, basis=basis)
