"""The HPO index that answers when no other is named."""

import logging
from contextlib import suppress
from pathlib import Path

from retriever.encoders.stored import resolve_device
from retriever.engine.building import BuildOptions, Inputs, build_in
from retriever.engine.engine import Engine
from retriever.errors import RetrieverError
from retriever.io.store import checksum
from retriever.io.store.cache import cache_folder
from retriever.language.lexicon.lexicon import builtin_checksum
from retriever.ontology.ontology import Ontology
from retriever.ontology.readers.hpo import hpo_path

logger = logging.getLogger(__name__)


def builtin_folder() -> Path:
    """The built-in index's folder. It is named after HPO and the lexicon, so that new ones get a new index."""
    return cache_folder() / "indexes" / f"hpo-{checksum(hpo_path())}-{builtin_checksum()}"


def load_builtin(device: str, *, fast: bool = False) -> Engine:
    """Open the built-in index, building it on first use."""
    folder, device = builtin_folder(), resolve_device(device)
    with suppress(RetrieverError):  # Not there yet, or damaged: either way it is built now.
        return Engine.load(folder, device, fast=fast)
    logger.info("Building the HPO index in %s. This happens once.", folder)
    build_in(folder, Inputs.of(Ontology.load("hpo"), [], BuildOptions(device=device)), overwrite=True)
    return Engine.load(folder, device, fast=fast)
