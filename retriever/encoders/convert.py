"""Turn a model into the parts of an index. Run as a child process by `retriever.encoders.resolve`.

That keeps torch out of the process that builds the index: it saves memory, and on macOS torch and faiss each bring
an OpenMP runtime, which can crash when both are loaded.
"""

import json
import shutil
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from safetensors import SafetensorError
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer

from retriever.encoders.loading import load_model, open_folder, pooling_of, prefix_of, quiet
from retriever.encoders.onnx_backend import GRAPH, PROBES, TOKENIZER, OnnxEncoder
from retriever.encoders.shared_weights import save_graph
from retriever.encoders.stored import ENCODER, GRAPH_VERSION, ONNX, VERSION, finish_model_folder, history_of, reports_in
from retriever.errors import RetrieverError
from retriever.io.store import Writer, writing

_LEAST_COSINE = 0.9999


def add_encoder(
    writer: Writer, model: SentenceTransformer, settings: dict[str, Any], reports: Mapping[str, bytes]
) -> None:
    """Write the model as sentence-transformers loads it, with any training `reports`, and as ONNX if it exports."""
    try:
        probed = model.encode(list(PROBES), show_progress_bar=False)
    except Exception as error:
        raise RetrieverError(f"The model {settings['name']} cannot encode text: {error}") from error
    if not np.isfinite(probed).all():
        raise RetrieverError(
            f"The model {settings['name']} gives vectors that are not numbers; its weights are broken."
        )
    settings = settings | {
        "pooling": pooling_of(model),
        "prefix": prefix_of(model),
        "dimension": probed.shape[1],
        "max_tokens": min(model.max_seq_length or sys.maxsize, sys.maxsize),
        "unknown_id": getattr(model.tokenizer, "unk_token_id", None),
        "static": isinstance(model[0], StaticEmbedding) and len(model) == 2,  # The second module normalizes.
        "training": history_of(reports),
    }
    with writer.part(ENCODER, VERSION, settings) as folder, quiet():
        try:
            model.save(str(folder), create_model_card=False)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        finish_model_folder(folder, reports)
    if settings["static"]:
        settings["no_onnx"] = "it is a table of vectors, which needs no graph"
        return
    with TemporaryDirectory(dir=folder.parent) as scratch, quiet():
        try:
            _export(folder, Path(scratch) / ONNX)
        except Exception as error:  # Any model that torch runs is still of use.
            if isinstance(error, OSError) or "No space left" in str(error):
                raise OSError(str(error)) from error
            settings["no_onnx"] = (str(error).strip() or type(error).__name__).splitlines()[0]
            return
        with writer.part(ONNX, GRAPH_VERSION, {}) as folder:
            for path in (Path(scratch) / ONNX).iterdir():
                shutil.copyfile(path, folder / path.name)


class _Unpadded(torch.nn.Module):
    """The model as it is exported: it takes texts of equal length, so it needs no attention mask."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        vectors: torch.Tensor = self.model(features)["sentence_embedding"]
        return vectors


def _export(weights: Path, folder: Path) -> None:
    """Write the ONNX graph, pooling included, and the tokenizer. Raise unless the graph gives torch's vectors."""
    model = open_folder(weights, "cpu")
    expected = model.encode(list(PROBES), show_progress_bar=False)
    folder.mkdir()
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    if model.max_seq_length and model.max_seq_length < 2**31:  # A model with no limit states a huge one.
        tokenizer.enable_truncation(model.max_seq_length)
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")

    # Eager attention traces to a smaller graph than the fused kind.
    if network := model.transformers_model:
        network.set_attn_implementation("eager")
    sample = torch.tensor([tokenizer.encode("a sore and swollen knee").ids] * 2)
    with TemporaryDirectory(dir=folder.parent) as scratch, warnings.catch_warnings(action="ignore"):
        traced = str(Path(scratch) / GRAPH)
        # The tracing exporter's graph runs faster than the newer exporter's.
        torch.onnx.export(
            _Unpadded(model).eval(),
            (sample,),
            traced,
            input_names=["input_ids"],
            output_names=["vectors"],
            dynamic_axes={"input_ids": {0: "texts", 1: "tokens"}, "vectors": {0: "texts"}},
            opset_version=17,
            dynamo=False,
        )
        save_graph(onnx.load(traced), folder / GRAPH, weights)

    cosine = np.min(np.sum(OnnxEncoder(folder, weights, prefix_of(model)).encode(PROBES) * expected, axis=1))
    if not cosine >= _LEAST_COSINE:
        raise ValueError(f"the exported model's vectors differ from torch's (cosine {cosine:.4f})")


def convert(request: Mapping[str, Any]) -> None:
    """Load the request's `model` with its `pooling`, and store it under its `name` in the folder `target`."""
    cautions: list[str] = []
    model = load_model(request["model"], request["pooling"], cautions.append)
    with writing(Path(request["target"]), {}, overwrite=True) as writer:
        add_encoder(writer, model, {"name": request["name"], "warnings": cautions}, reports_in(Path(request["model"])))


def main() -> None:
    # Standard output carries only the reason for a failure, so nothing that a library prints may go there.
    reply, sys.stdout = sys.stdout, sys.stderr
    try:
        convert(json.loads(sys.argv[1]))
    except RetrieverError as error:
        reply.write(json.dumps(str(error)))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
