"""Build an index: encode and index the entries, and then fit the ranker to them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from retriever.datasets.coding import Coded, code_examples
from retriever.datasets.example import Example, digests
from retriever.encoders.checkpoints import DEFAULT_MODEL, MULTILINGUAL_MODEL
from retriever.encoders.encoder import Encoder
from retriever.encoders.resolve import find_encoder, find_pieces, find_quickest_encoder
from retriever.encoders.stored import StoredModel, resolve_device
from retriever.engine.bundle import FastMode, IndexBundle
from retriever.engine.details import detail_columns
from retriever.engine.fast import collect_fast_features, distilled
from retriever.engine.fitting import collect_features, fit_ranker, recalibrated
from retriever.errors import RetrieverError
from retriever.heads.stored import Head
from retriever.index.approved import ApprovedTerm, by_folded_text
from retriever.index.building import Plan, build_index
from retriever.index.index import SEARCHES, Index
from retriever.index.known import KnownFirst
from retriever.index.linking import LexiconChoice, LinkedLexicon, link_lexicon
from retriever.index.scratch import Scratch
from retriever.io.store import Manifest, Part, read_consistently, writing
from retriever.language.folding import FOLDING_VERSION, fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ranking.fitting import FeatureSet
from retriever.ranking.labelled import LabelledQuery, from_examples, thinned
from retriever.ranking.ranker import FAST_PART, PART, UNCALIBRATED, Ranker
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_SEED = 0

Collect = Callable[[Index, Sequence[LabelledQuery]], FeatureSet]
# Collects the features of examples under an encoder that was fine-tuned without them. None if none was held out.
HeldOut = Callable[[Index, Collect], FeatureSet | None]


@dataclass(frozen=True)
class BuildOptions:
    """The options of `Normalizer.build`, which explains them."""

    model: str | Path = DEFAULT_MODEL
    pooling: str | None = None
    dtype: str | None = None
    search: str = "auto"
    device: str = "cpu"
    lexicon: LexiconChoice = field(default_factory=LexiconChoice)

    def __post_init__(self) -> None:
        if self.search not in SEARCHES:
            raise RetrieverError(f"Unknown search {self.search!r}. Choose {', '.join(SEARCHES)}.")


@dataclass(frozen=True)
class Inputs:
    """What an index is built from, once the labels are resolved and the model is found."""

    ontology: Ontology
    given: Sequence[Example]
    coded: Sequence[Coded]  # The usable ones of `given`, tied to their concepts.
    lexicon: LinkedLexicon | None
    stored: StoredModel
    search: str
    device: str
    scratch: Path | None = None  # A folder for the large arrays, from which a stopped build goes on.
    earlier: Sequence[Path] = ()  # Folders that may hold an index with vectors to reuse.
    approved: Sequence[ApprovedTerm] = ()
    fast: bool = True  # Whether the index gets a fast mode.

    @classmethod
    def of(cls, ontology: Ontology, examples: Sequence[Example], options: BuildOptions) -> "Inputs":
        coded = code_examples(examples, Labels(ontology)) if examples else []
        if (device := resolve_device(options.device)) == "cpu" and options.dtype is None:
            stored = find_quickest_encoder(options.model, options.pooling)
        else:
            stored = find_encoder(options.model, options.pooling, options.dtype)
        lexicon = link_lexicon(ontology, options.lexicon)
        return cls(ontology, examples, coded, lexicon, stored, options.search, device, earlier=[stored.weights.root])


def build(inputs: Inputs, held_out: HeldOut | None = None) -> IndexBundle:
    """Build an index in memory. Training passes `held_out`, since its encoder knows the examples by heart."""
    bundle = _indexed(inputs)
    examples = held_out and held_out(bundle.index, partial(collect_features, encoder=bundle.encoder))
    bundle = replace(bundle, ranker=_ranker(bundle, inputs, PART, examples, trained=bool(held_out)))
    if not inputs.fast or (pieces := find_pieces(inputs.stored, bundle.encoder)) is None:
        return bundle
    index, encoder = distilled(pieces, bundle.index, _plan(inputs))
    examples = held_out and held_out(index, partial(collect_fast_features, pieces))
    fast = replace(bundle, index=index.fast, encoder=encoder)
    ranker = _ranker(fast, inputs, FAST_PART, examples, trained=bool(held_out))
    return replace(bundle, index=index, fast_mode=FastMode(encoder, ranker))


def _ranker(bundle: IndexBundle, inputs: Inputs, part: str, examples: FeatureSet | None, *, trained: bool) -> Ranker:
    """The ranker to store as `part`. If the encoder was just `trained`, only its held-out `examples` may be used."""
    index, stored = bundle.index, inputs.stored
    if inputs.coded and not trained:
        if not stored.fine_tuned:
            queries = thinned(from_examples(index, inputs.ontology, inputs.coded))
            examples = collect_features(index, queries, bundle.encoder)
        elif ranker := _inherited(stored, bundle.about, part):
            return ranker
    return fit_ranker(bundle, examples, _unseen_synonyms(stored), inputs.lexicon.strangers if inputs.lexicon else ())


def _plan(inputs: Inputs) -> Plan:
    return Plan(inputs.search, _SEED, Scratch(inputs.scratch), inputs.stored.vector_identity)


def build_in(folder: Path, inputs: Inputs, *, overwrite: bool) -> None:
    """Build an index in the folder where it is to stay, reusing the vectors of any index that it replaces."""
    about: dict[str, Any] = {}
    with writing(folder, about, overwrite=overwrite) as writer, writer.scratch() as scratch:
        bundle = build(replace(inputs, scratch=scratch, earlier=[*inputs.earlier, folder]))
        about.update(bundle.about)
        bundle.save(writer)
        del bundle  # Windows cannot delete files that are mapped.


def build_with_head(inputs: Inputs, part: Part, held_out: Callable[[Index], Sequence[LabelledQuery]]) -> IndexBundle:
    """Build an index that answers with a trained head. `held_out` gives the examples that the head did not learn."""
    # A head searches no entries. What it knows of the lexicon, it learned in pretraining.
    bundle = _indexed(replace(inputs, lexicon=None, search="exact" if inputs.stored.generates else inputs.search))
    bundle = replace(bundle, head=Head.open(part, bundle.index, inputs.device))
    queries = held_out(bundle.index)
    return recalibrated(bundle, queries, "the validation documents") if queries else bundle


def _indexed(inputs: Inputs) -> IndexBundle:
    """The entries with their vectors, and no ranker yet."""
    ontology, coded, encoder = inputs.ontology, inputs.coded, inputs.stored.open(inputs.device)
    names = (fold(concept.name) for concept in ontology)
    if 20 * (unread := sum(not name.isascii() and not encoder.can_read(name) for name in names)) > len(ontology):
        logger.warning(
            "The model does not know the characters of %s, which only their spelling will find. Try --model %s.",
            counted(unread, "concept name"),
            MULTILINGUAL_MODEL,
        )
    index = build_index(ontology, coded, inputs.lexicon, _reusing(encoder, inputs), _plan(inputs))
    about = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "ontology": asdict(ontology.origin),
        "concepts": len(ontology),
        "details": detail_columns(ontology),
        "entries": index.counts,
        "examples": digests(inputs.given),
        "examples_used": len(coded),
        "lexicon": inputs.lexicon.about if inputs.lexicon else None,
        "added": 0,
        "withdrawn": 0,
        "folding": FOLDING_VERSION,
        "seed": _SEED,
    }
    bundle = IndexBundle(index, UNCALIBRATED, inputs.stored, encoder, about)
    return bundle.with_approved(by_folded_text(inputs.approved)) if inputs.approved else bundle


def _reusing(encoder: Encoder, inputs: Inputs) -> Encoder:
    """An encoder that first looks a text up in the earlier indexes that the same model made."""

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


def _inherited(stored: StoredModel, about: Mapping[str, Any], part: str) -> Ranker | None:
    """A fine-tuned encoder may know the examples by heart, so only the ranker that was cross-fitted with it fits it."""

    def read(manifest: Manifest) -> tuple[Ranker | None, bool]:
        ranker = Ranker.open(manifest.parts[part]) if part in manifest.parts and not stored.head else None
        ours, theirs = (
            [file["sha256"] for file in (each["ontology"], *each["examples"])] if ranker else None
            for each in (about, manifest.about)
        )
        # An ontology that was made in Python has no hash, and so is the same as no other.
        return ranker, ours == theirs and all(ours or ())

    ranker, same_inputs = read_consistently(stored.weights.root, read)
    if ranker and same_inputs:
        return ranker
    if part == PART:
        logger.warning(
            "The model was fine-tuned and may know these examples, so they cannot calibrate it, and only exact matches "
            "are auto. Run `retriever calibrate` on a fresh sample, or train from a model that was not fine-tuned."
        )
    if ranker is None:
        return None
    basis = {"fitted": "the index that the model came from", "calibrated": "that index's data, not this one's"}
    return replace(ranker, record=None, basis=basis)
