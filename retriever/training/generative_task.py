"""OP or FT of a language model that writes a concept's name, with the loss on the name alone."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from retriever.encoders.stored import VERSION
from retriever.heads.language_models import add_generator, load_language_model
from retriever.heads.prompts import Prompts, Tokens
from retriever.io.store import Writer
from retriever.language.folding import fold
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData, accuracies
from retriever.training.job import Job
from retriever.training.trainable import make_trainable, plan_epoch, process_share

_TEXTS_AT_ONCE = 64


class Batch(NamedTuple):
    """The tokens of prompts and of their answers, and the factor that turns their summed loss into a mean."""

    prompts: list[Tokens]
    answers: list[Tokens]
    factor: float = 1.0


class GenerativeObjective(torch.nn.Module):
    """A language model, and the cross-entropy loss on the tokens of its answers."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self._dtype = model, dtype

    def forward(self, batch: Batch) -> Tensor:
        return batch.factor * functional.cross_entropy(*self.logits(batch), reduction="sum")

    def logits(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the logits that predict each token of each answer, and the true tokens."""
        config, device = self.model.config, self.model.device
        if config.is_encoder_decoder:
            inputs = self._padded(batch.prompts)
            written = self._padded([(config.decoder_start_token_id, *answer[:-1]) for answer in batch.answers])
            inputs["decoder_input_ids"] = written["input_ids"]
            wanted = written["attention_mask"].bool()
        else:
            inputs = self._padded([q + a[:-1] for q, a in zip(batch.prompts, batch.answers, strict=True)])
            firsts = torch.tensor([len(prompt) - 1 for prompt in batch.prompts], device=device)
            places = torch.arange(inputs["input_ids"].shape[1], device=device)
            wanted = inputs["attention_mask"].bool() & (places >= firsts[:, None])
        # The layer over the vocabulary is about half of a small model's work, so it sees the answers' places only.
        hook = self.model.get_output_embeddings().register_forward_pre_hook(lambda _, given: given[0][wanted][None])
        with hook, torch.autocast(device.type, self._dtype, enabled=self._dtype != torch.float32):
            logits = self.model(**inputs, use_cache=False).logits[0]
        return logits.float(), torch.tensor([token for answer in batch.answers for token in answer], device=device)

    def _padded(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        width = max(map(len, rows))
        ids = [[*row, *[row[-1]] * (width - len(row))] for row in rows]
        mask = [[1] * len(row) + [0] * (width - len(row)) for row in rows]
        return {k: torch.tensor(v, device=self.model.device) for k, v in (("input_ids", ids), ("attention_mask", mask))}


class TrainableGenerator:
    """The generative head under training. `answers` holds the tokens of each concept's name."""

    def __init__(self, job: Job, hardware: Hardware) -> None:
        self.recipe, self.hardware = job.recipe, hardware
        model, self._tokenizer = load_language_model(str(job.start.weights.open(VERSION)))
        make_trainable(model, job.recipe, hardware)
        self.prompts = Prompts(self._tokenizer, model.config, job.recipe.max_tokens)
        names = self.prompts.encode_names([fold(concept.name) for concept in job.ontology])
        self.answers = {concept.id: name for concept, name in zip(job.ontology, names, strict=True)}
        self.objective = GenerativeObjective(model.to(hardware.device), hardware.dtype(job.recipe.dtype))

    def task(self, data: StageData) -> "GenerativeTask":
        return GenerativeTask(self, data)

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None:
        decoding = {name: getattr(self.recipe, name) for name in ("max_tokens", "beams", "unconstrained")}
        add_generator(writer, self.objective.model.to("cpu"), self._tokenizer, settings | decoding, reports)


class GenerativeTask:
    """The batches and the validation of one stage of a generator."""

    def __init__(self, head: TrainableGenerator, data: StageData) -> None:
        self.stage = data.stage
        self._head, self._data = head, data

    def weights_changed(self) -> None:
        pass

    def plan(self, epoch: int) -> list[Any]:
        return plan_epoch(self._data, epoch, self._head.recipe, by_length=True)

    def prepare(self, planned: Any) -> Batch:
        head = self._head
        items, factor = process_share(planned, head.hardware)
        tokens = sum(len(head.answers[concept]) for _, concept in planned)
        prompts = head.prompts.encode_texts([item.text for item in items])
        return Batch(prompts, [head.answers[item.concept] for item in items], factor / tokens)

    @torch.no_grad()
    def validate(self) -> dict[str, Any] | None:
        """Score without a search: by the mean probability of the gold name, and by greedy accuracy."""
        held_out, head = self._data.held_out, self._head
        if not held_out:
            return None
        pairs = [(at, concept) for at, query in enumerate(held_out) for concept in sorted(query.gold)]
        probabilities, hits = [0.0] * len(held_out), [False] * len(held_out)
        for start in range(0, len(pairs), _TEXTS_AT_ONCE):
            chunk = pairs[start : start + _TEXTS_AT_ONCE]
            answers = [head.answers[concept] for _, concept in chunk]
            asked = head.prompts.encode_texts([held_out[at].text for at, _ in chunk])
            logits, tokens = head.objective.eval().logits(Batch(asked, answers))
            lengths = [len(answer) for answer in answers]
            losses = torch.split(functional.cross_entropy(logits, tokens, reduction="none"), lengths)
            greedy = torch.split(logits.argmax(1) == tokens, lengths)
            for (at, _), loss, right in zip(chunk, losses, greedy, strict=True):
                probabilities[at] = max(probabilities[at], float((-loss.sum()).exp()))
                hits[at] |= bool(right.all())
        return {"score": fmean(probabilities), **accuracies(held_out, hits)}
