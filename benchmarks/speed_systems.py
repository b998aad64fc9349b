"""The systems that speed.py and scale.py compare, each run in a process of its own.

With a text as the third argument, this is the script that a peer's user would write: it opens the saved index and
prints that text's concept. Without one, it times the requests on standard input. It imports nothing but its system.
"""

import json
import logging
import sys
import time
from pathlib import Path


class Peer:
    """Plain cosine search with faiss."""

    def __init__(self, folder: Path) -> None:
        import faiss

        self._index = faiss.read_index(str(folder / "entries.faiss"))
        self._concepts = json.loads((folder / "concepts.json").read_text())

    def forget(self) -> None:
        pass

    def answer(self, texts: list[str], batch: int) -> list[str]:
        return [self._concepts[row] for row in self._index.search(self.encode(texts, batch), 1)[1][:, 0]]


class SentenceTransformers(Peer):
    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__(folder)
        self._model = SentenceTransformer(str(folder / "model"), device="cpu", local_files_only=True)

    def encode(self, texts: list[str], batch: int):
        return self._model.encode(texts, batch_size=batch, normalize_embeddings=True)


class FastEmbed(Peer):
    def __init__(self, folder: Path) -> None:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        super().__init__(folder)
        name = "Xenova/all-MiniLM-L6-v2"
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
        cache = folder / "fastembed"
        self._model = TextEmbedding(name, cache_dir=str(cache), local_files_only=cache.exists())

    def encode(self, texts: list[str], batch: int):
        import numpy as np

        return np.array(list(self._model.embed(texts, batch_size=batch)), dtype=np.float32)


class SortedFastEmbed(FastEmbed):
    """fastembed pads a batch to its longest text. A user who knows that can sort the texts first."""

    def encode(self, texts: list[str], batch: int):
        import numpy as np

        order = np.argsort([len(text) for text in texts])
        return super().encode([texts[at] for at in order], batch)[np.argsort(order)]


class Model2Vec(Peer):
    def __init__(self, folder: Path) -> None:
        from model2vec import StaticModel

        super().__init__(folder)
        self._model = StaticModel.from_pretrained(str(folder / "model"), normalize=True)

    def encode(self, texts: list[str], batch: int):
        return self._model.encode(texts, batch_size=batch).astype("float32")


class Retriever:
    fast = False

    def __init__(self, folder: Path) -> None:
        from retriever import Normalizer

        self._normalizer = Normalizer.load(folder)

    def forget(self) -> None:
        """No round may profit from the answers of an earlier one."""
        self._normalizer._engine.bundle.cache.clear()

    def encode(self, texts: list[str], batch: int):
        bundle = self._normalizer._engine.bundle
        return (bundle.fast if self.fast else bundle).encoder.encode(texts)

    def answer(self, texts: list[str], batch: int) -> list[str]:
        return [result.concept_id for result in self._normalizer.normalize(texts, fast=self.fast)]


class FastRetriever(Retriever):
    fast = True


SYSTEMS = {
    "retriever": Retriever,
    "retriever --fast": FastRetriever,
    "model2vec": Model2Vec,
    "sentence-transformers": SentenceTransformers,
    "fastembed": FastEmbed,
    "fastembed, sorted": SortedFastEmbed,
}


def main() -> None:
    logging.disable(logging.WARNING)
    system = SYSTEMS[sys.argv[1]](Path(sys.argv[2]))
    if len(sys.argv) > 3:
        print(system.answer(sys.argv[3:], 32)[0])
        return
    for request in map(json.loads, sys.stdin):
        system.forget()
        seconds, found = [], None
        for texts in request["calls"]:
            start = time.perf_counter()
            found = getattr(system, request["do"])(texts, request["batch"])
            seconds.append(time.perf_counter() - start)
        status = Path("/proc/self/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024
        print(json.dumps({"seconds": seconds, "answers": found if request["do"] == "answer" else None, "peak": peak}))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
