"""Train each system on each split and test it on every dataset. A finished cell is reused while its inputs hold."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from retriever.datasets.coding import code_examples
from retriever.datasets.example import Example, digests
from retriever.encoders.stored import StoredModel
from retriever.engine.building import Inputs, build, build_with_head
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.eval.corpora import Split, tests_for
from retriever.eval.evaluation import judge
from retriever.eval.predictions import stored_run
from retriever.eval.systems import System
from retriever.index.linking import LexiconChoice, LinkedLexicon, link_lexicon
from retriever.io.files import replacing, write_error
from retriever.io.store import MANIFEST, read_manifest
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.training.job import Job
from retriever.training.settings import RunOptions

# This is part of every cell's key. Raise it when the same data and settings come to give other results.
_RESULTS_VERSION = 3


@dataclass(frozen=True)
class Cell:
    """One system trained on one split. `results` has a file for each test."""

    system: System
    split: Split
    folder: Path
    results: Mapping[Split, Path]

    def read(self, test: Split) -> dict[str, Any] | None:
        """The stored result on one test set, or None if there is none yet."""
        try:
            result: dict[str, Any] = json.loads(self.results[test].read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return result

    @property
    def names(self) -> list[str]:
        """The system's number, model, recipe and strategy, and the dataset and split that it is trained on."""
        system = self.system
        return [
            str(system.number),
            system.model,
            system.recipe_name,
            system.strategy,
            self.split.dataset,
            self.split.name,
        ]

    @property
    def missing(self) -> list[Split]:
        return [test for test in self.results if self.read(test) is None]


@dataclass(frozen=True)
class Grid:
    """Every system crossed with every split. `further` are more ontologies to pretrain on; `work` holds the cells."""

    ontology: Ontology
    further: Sequence[Ontology]
    splits: Sequence[Split]
    systems: Sequence[System]
    lexicons: LexiconChoice
    work: Path
    options: RunOptions
    sample: int | None = None  # How many IN rows of a test file a generator answers.
    _linked: dict[bool, LinkedLexicon | None] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.sample is not None and not (isinstance(self.sample, int) and self.sample > 0):
            raise RetrieverError(f"test_sample must be a whole number from 1, not {self.sample!r}.")

    def cells(self) -> list[Cell]:
        cells = []
        for system in self.systems:
            if "op" in system.strategy:
                self._pretraining(system)  # It says now if there is nothing to pretrain on.
            for split in self.splits:
                folder = self.work / "cells" / _key(self._basis(system, split))
                keys = {
                    test: _key([_checksums(test.test), self._sample(system)]) for test in tests_for(split, self.splits)
                }
                tests = {test: folder / f"{key}.json" for test, key in keys.items()}
                cells.append(Cell(system, split, folder, tests))
        return cells

    def run(self, cell: Cell) -> None:
        """Train the cell's system, and test it wherever a result is missing."""
        system, index = cell.system, cell.folder / "index"
        start = self._pretrained(system) if "op" in system.strategy else system.start
        if "ft" in system.strategy:
            self._train(Job(self.ontology, cell.split.train, (), start, system.recipe, "ft", self.lexicons), index)
            engine = Engine.load(index, device=self.options.device)
        else:
            engine = self._indexed(start, cell.split.train, system)
        try:
            cell.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(cell.folder, error) from error
        stages = engine.bundle.stored.stages[len(system.start.stages) :]
        for test in cell.missing:
            about = {"trained_on": cell.split.train[0].file, "tested_on": test.test[0].file, "model": system.model}
            views = {view: self._test(engine, cell, test, options) for view, options in system.views.items()}
            with replacing(cell.results[test]) as stream:
                stream.write(
                    json.dumps(
                        {**about, "basis": self._basis(system, cell.split), "stages": stages, "views": views}
                    ).encode()
                )
        del engine  # Windows keeps a file that is open.
        shutil.rmtree(index, ignore_errors=True)

    def _indexed(self, model: StoredModel, examples: Sequence[Example], system: System) -> Engine:
        """Build an index with the examples as entries, without training the model any further."""
        coded, lexicon = code_examples(examples, Labels(self.ontology)), self.lexicon(system)
        inputs = Inputs(self.ontology, examples, coded, lexicon, model, "auto", self.options.device, fast=False)
        part = None if system.recipe.head == "contrastive" else model.head
        return Engine(build_with_head(inputs, part, lambda _: ()) if part else build(inputs))

    def _test(self, engine: Engine, cell: Cell, test: Split, options: Mapping[str, Any]) -> dict[str, Any]:
        judged = judge(
            engine, test.test, QueryOptions.of(**options), train=cell.split.train, sample=self._sample(cell.system)
        )
        return stored_run(judged)

    def lexicon(self, system: System) -> LinkedLexicon | None:
        """The lexicon that a system uses, linked to the ontology."""
        allowed = system.recipe.builtin_lexicon
        if allowed not in self._linked:
            self._linked[allowed] = link_lexicon(self.ontology, self.lexicons.allowing_builtin(allowed))
        return self._linked[allowed]

    def _sample(self, system: System) -> int | None:
        return self.sample if system.recipe.head == "generative" else None

    def _pretraining(self, system: System) -> Job:
        further = self.further if system.recipe.head == "contrastive" else ()
        return Job(self.ontology, (), further, system.start, system.recipe, "op", self.lexicons)

    def _pretrained(self, system: System) -> StoredModel:
        job = self._pretraining(system)
        folder = self.work / "pretrained" / _key(job.identity)
        self._train(job, folder)
        return StoredModel.of(read_manifest(folder))

    def _train(self, job: Job, index: Path) -> None:
        if not (index / MANIFEST).exists():
            from retriever.training.run import train

            resume = index.with_name(f"{index.name}.training").exists()
            train(job, index, replace(self.options, resume=resume, fast=False))

    def _basis(self, system: System, split: Split) -> dict[str, Any]:
        """Everything that decides a cell's results. Its hash names the cell's folder."""
        # Only a contrastive encoder is cross-fitted.
        folds = {"folds": self.options.folds} if system.recipe.head == "contrastive" else {}
        return {
            "ontology": self.ontology.origin.sha256,
            "model": system.start.fingerprint,
            **({"lexicon": lexicon.about["digest"]} if (lexicon := self.lexicon(system)) else {}),
            "op": self._pretraining(system).identity if "op" in system.strategy else None,
            "ft": system.recipe.settings(["ft"]) | folds if "ft" in system.strategy else None,
            "examples": _checksums(split.train),
        }


def _checksums(examples: Sequence[Example]) -> list[object]:
    return [file["sha256"] for file in digests(examples)]


def _key(basis: object) -> str:
    return hashlib.sha256(json.dumps([_RESULTS_VERSION, basis], sort_keys=True).encode()).hexdigest()[:16]
