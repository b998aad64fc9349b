"""Train each system on each split and test it on every dataset. Finished cells are kept, keyed by all they rest on."""

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retriever.contrastive.recipe import Recipe
from retriever.datasets.example import Example, digests
from retriever.encoders.stored import StoredEncoder, find_encoder
from retriever.eval.corpora import Split, tests_for
from retriever.eval.evaluation import judge
from retriever.eval.trust import full_scores
from retriever.files import replacing, write_error
from retriever.normalizer import Normalizer
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import DEFAULT_PRECISION
from retriever.store import MANIFEST
from retriever.training.job import Job

logger = logging.getLogger(__name__)

# Examples in the index hide the differences between encoders, so the paper's way stands beside the full system.
VIEWS: dict[str, dict[str, Any]] = {"names": {"ranker": "cosine", "sources": ["name"]}, "full": {}}
# Part of every key. Raise it when the same data and settings come to give other results.
_METHOD = 2


@dataclass(frozen=True)
class System:
    number: int
    model: str
    start: StoredEncoder
    recipe_name: str
    recipe: Recipe
    strategy: str


@dataclass(frozen=True)
class Cell:
    """One system trained on one split. `results` has a file for each test."""

    system: System
    split: Split
    folder: Path
    results: Mapping[Split, Path]

    def read(self, test: Split) -> dict[str, Any] | None:
        try:
            result: dict[str, Any] = json.loads(self.results[test].read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return result

    @property
    def missing(self) -> list[Split]:
        return [test for test in self.results if self.read(test) is None]


def make_systems(
    models: Sequence[str], pooling: str | None, recipes: Mapping[str, Recipe], strategies: Sequence[str]
) -> list[System]:
    systems: list[System] = []
    for model in dict.fromkeys(models):
        start = find_encoder(model, pooling)
        if start.fine_tuned:
            logger.warning("%s was fine-tuned on examples. If they include test rows, its scores are too high.", model)
        for strategy in dict.fromkeys(strategies):
            for name, recipe in {"-": Recipe()}.items() if strategy == "untrained" else recipes.items():
                systems.append(System(len(systems) + 1, model, start, name, recipe, strategy))
    return systems


@dataclass(frozen=True)
class Grid:
    ontology: Ontology
    further: Sequence[Ontology]
    splits: Sequence[Split]
    systems: Sequence[System]
    work: Path
    device: str
    folds: int

    def cells(self) -> list[Cell]:
        cells = []
        for system in self.systems:
            if "op" in system.strategy:
                self._pretraining(system).stages  # noqa: B018 (it says now if there is nothing to pretrain on)
            for split in self.splits:
                folder = self.work / "cells" / _key(self._basis(system, split))
                tests = {test: folder / f"{_key(_rows(test.test))}.json" for test in tests_for(split, self.splits)}
                cells.append(Cell(system, split, folder, tests))
        return cells

    def run(self, cell: Cell) -> None:
        system, index = cell.system, cell.folder / "index"
        start = self._pretrained(system) if "op" in system.strategy else system.start
        if "ft" in system.strategy:
            self._train(Job(self.ontology, cell.split.train, (), start, system.recipe, "ft"), index)
            normalizer = Normalizer.load(index, device=self.device)
        else:
            normalizer = Normalizer.build(self.ontology, cell.split.train, model=start.weights.root, device=self.device)
        try:
            cell.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(cell.folder, error) from error
        stages = normalizer._contents.stored.stages[len(system.start.stages) :]
        for test in cell.missing:
            about = {"trained_on": cell.split.train[0].file, "tested_on": test.test[0].file, "model": system.model}
            views = {view: _test(normalizer, cell.split, test, options) for view, options in VIEWS.items()}
            with replacing(cell.results[test]) as stream:
                stream.write(
                    json.dumps(
                        {**about, "basis": self._basis(system, cell.split), "stages": stages, "views": views}
                    ).encode()
                )
        del normalizer  # Windows keeps a file that is open.
        shutil.rmtree(index, ignore_errors=True)

    def _pretraining(self, system: System) -> Job:
        return Job(self.ontology, (), self.further, system.start, system.recipe, "op")

    def _pretrained(self, system: System) -> StoredEncoder:
        job = self._pretraining(system)
        folder = self.work / "pretrained" / _key(job.identity)
        self._train(job, folder)
        return find_encoder(folder)

    def _train(self, job: Job, index: Path) -> None:
        if not (index / MANIFEST).exists():
            from retriever.training.run import RunOptions, train

            resume = index.with_name(f"{index.name}.training").exists()
            train(job, index, RunOptions(self.device, resume=resume, folds=self.folds))

    def _basis(self, system: System, split: Split) -> dict[str, Any]:
        return {
            "ontology": self.ontology.origin.sha256,
            "model": system.start.fingerprint,
            "op": self._pretraining(system).identity if "op" in system.strategy else None,
            "ft": system.recipe.settings(["ft"]) | {"folds": self.folds} if "ft" in system.strategy else None,
            "examples": _rows(split.train),
        }


def _test(normalizer: Normalizer, trained: Split, test: Split, options: Mapping[str, Any]) -> dict[str, Any]:
    judged = judge(normalizer, test.test, train=trained.train, **options)
    predictions = [
        {
            "document": row.example.document,
            "text": row.example.text,
            "gold": row.gold,
            "answer": [answer.concept_id for answer in row.answers],
            "rank": row.rank,
            "subset": row.subset,
        }
        for row in judged
    ]
    return {"scores": full_scores(judged, DEFAULT_PRECISION), "predictions": predictions}


def _rows(examples: Sequence[Example]) -> list[object]:
    return [file["sha256"] for file in digests(examples)]


def _key(basis: object) -> str:
    return hashlib.sha256(json.dumps([_METHOD, basis], sort_keys=True).encode()).hexdigest()[:16]
