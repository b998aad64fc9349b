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
from retriever.training.labelled import own_share, plan_epoch
from retriever.training.trainee import make_trainable

_TEXTS_AT_ONCE = 64


class Batch(NamedTuple):
    questions: list[Tokens]
    answers: list[Tokens]
    factor: float = 1.0


class GenerativeObjective(torch.nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self._dtype = model, dtype

    def forward(self, batch: Batch) -> Tensor:
        return batch.factor * functional.cross_entropy(*self.logits(batch), reduction="sum")

    def logits(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """A row for each token of each answer, given those before it, and the tokens themselves."""
        config, device = self.model.config, self.model.device
        if config.is_encoder_decoder:
            inputs = self._padded(batch.questions)
            written = self._padded([(config.decoder_start_token_id, *answer[:-1]) for answer in batch.answers])
            inputs["decoder_input_ids"] = written["input_ids"]
            wanted = written["attention_mask"].bool()
        else:
            inputs = self._padded([q + a[:-1] for q, a in zip(batch.questions, batch.answers, strict=True)])
            firsts = torch.tensor([len(question) - 1 for question in batch.questions], device=device)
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


class GenerativeTrainee:
    def __init__(self, job: Job, hardware: Hardware) -> None:
        self.recipe, self.hardware = job.recipe, hardware
        model, self._tokenizer = load_language_model(str(job.start.weights.open(VERSION)))
        make_trainable(model, job.recipe, hardware)
        self.prompts = Prompts(self._tokenizer, model.config, job.recipe.max_tokens)
        names = self.prompts.answers([fold(concept.name) for concept in job.ontology])
        self.answers = {concept.id: name for concept, name in zip(job.ontology, names, strict=True)}
        self.objective = GenerativeObjective(model.to(hardware.device), hardware.dtype(job.recipe.dtype))

    def task(self, data: StageData) -> "GenerativeTask":
        return GenerativeTask(self, data)

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None:
        decoding = {name: getattr(self.recipe, name) for name in ("max_tokens", "beams", "unconstrained")}
        add_generator(writer, self.objective.model.to("cpu"), self._tokenizer, settings | decoding, reports)


class GenerativeTask:
    def __init__(self, trainee: GenerativeTrainee, data: StageData) -> None:
        self.stage = data.stage
        self._trainee, self._data = trainee, data

    def weights_changed(self) -> None:
        pass

    def plan(self, epoch: int) -> list[Any]:
        return plan_epoch(self._data, epoch, self._trainee.recipe, by_length=True)

    def prepare(self, planned: Any) -> Batch:
        trainee = self._trainee
        items, factor = own_share(planned, trainee.hardware)
        tokens = sum(len(trainee.answers[concept]) for _, concept in planned)
        questions = trainee.prompts.questions([item.text for item in items])
        return Batch(questions, [trainee.answers[item.concept] for item in items], factor / tokens)

    @torch.no_grad()
    def validate(self) -> dict[str, Any] | None:
        """One pass, with no search. The score is the mean probability of a gold name, and accuracy is greedy."""
        questions, trainee = self._data.questions, self._trainee
        if not questions:
            return None
        pairs = [(at, concept) for at, question in enumerate(questions) for concept in sorted(question.gold)]
        chances, hits = [0.0] * len(questions), [False] * len(questions)
        for start in range(0, len(pairs), _TEXTS_AT_ONCE):
            chunk = pairs[start : start + _TEXTS_AT_ONCE]
            answers = [trainee.answers[concept] for _, concept in chunk]
            asked = trainee.prompts.questions([questions[at].text for at, _ in chunk])
            logits, tokens = trainee.objective.eval().logits(Batch(asked, answers))
            lengths = [len(answer) for answer in answers]
            losses = torch.split(functional.cross_entropy(logits, tokens, reduction="none"), lengths)
            greedy = torch.split(logits.argmax(1) == tokens, lengths)
            for (at, _), loss, right in zip(chunk, losses, greedy, strict=True):
                chances[at] = max(chances[at], float((-loss.sum()).exp()))
                hits[at] |= bool(right.all())
        return {"score": fmean(chances), **accuracies(questions, hits)}
