"""Open the trained head of an index."""

from dataclasses import dataclass
from typing import Any

from retriever.encoders.stored import CLASSIFIER, VERSION, resolve_device
from retriever.heads.classifier import Classifier
from retriever.heads.scorer import Scorer
from retriever.index.index import Index
from retriever.io.store import Part


@dataclass(frozen=True)
class Head:
    """A stored classifier or generator, ready to score texts."""

    part: Part
    scorer: Scorer  # The scorer that was calibrated.
    other_way: Scorer | None = None  # The same generator, constrained if `scorer` is not, and the reverse.

    @classmethod
    def open(cls, part: Part, index: Index, device: str) -> "Head":
        if part.name == CLASSIFIER:
            return cls(part, Classifier.open(part))
        from retriever.heads.generator import Generator
        from retriever.heads.language_models import load_language_model
        from retriever.heads.prompts import Prompts

        model, tokenizer = load_language_model(str(part.open(VERSION)))
        rows, settings = index.names.tolist(), part.settings
        names, prompts = index.texts(rows), Prompts(tokenizer, model.config, settings["max_tokens"])
        bound = Generator.of(model.to(resolve_device(device)), prompts, [names[row] for row in rows], settings["beams"])
        free = bound.unconstrained()
        return cls(part, free, bound) if settings["unconstrained"] else cls(part, bound, free)

    @property
    def unconstrained(self) -> bool:
        return bool(self.part.settings.get("unconstrained"))


def describe(part: Part | None) -> dict[str, Any]:
    """Describe an index's head for `retriever info`. An index without a head part is contrastive."""
    if part is None or part.name == CLASSIFIER:
        return {"kind": "classifier" if part else "contrastive"}
    return {"kind": "generative", **{key: part.settings[key] for key in ("name", "beams", "unconstrained")}}
