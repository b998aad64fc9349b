"""Turn a model into the parts of an index. Run as a child process by `retriever.encoders.resolve`.

That keeps torch out of the process that builds the index: it saves memory, and on macOS torch and faiss each bring
an OpenMP runtime, which can crash when both are loaded.
"""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError
from sentence_transformers import SentenceTransformer

from retriever.encoders.export import export
from retriever.encoders.loading import load_model, open_folder, pooling_of, prefix_of, quiet
from retriever.encoders.onnx_backend import PROBES
from retriever.encoders.stored import ENCODER, ONNX, VERSION, finish_model_folder, history_of, reports_in
from retriever.errors import RetrieverError
from retriever.io.store import Writer, writing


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
        "training": history_of(reports),
    }
    with writer.part(ENCODER, VERSION, settings) as folder, quiet():
        try:
            model.save(str(folder), create_model_card=False)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        finish_model_folder(folder, reports)
    with TemporaryDirectory(dir=folder.parent) as scratch, quiet():
        try:
            export(open_folder(folder, "cpu"), Path(scratch) / ONNX)
        except Exception as error:  # Any model that torch runs is still of use.
            if isinstance(error, OSError) or "No space left" in str(error):
                raise OSError(str(error)) from error
            settings["no_onnx"] = (str(error).strip() or type(error).__name__).splitlines()[0]
            return
        with writer.part(ONNX, VERSION, {}) as folder:
            for path in (Path(scratch) / ONNX).iterdir():
                shutil.copyfile(path, folder / path.name)


def main() -> None:
    request = json.loads(sys.argv[1])
    # Standard output carries only the reason for a failure, so nothing that a library prints may go there.
    reply, sys.stdout = sys.stdout, sys.stderr
    try:
        warnings: list[str] = []
        model = load_model(request["model"], request["pooling"], warnings.append)
        with writing(Path(request["target"]), {}, overwrite=True) as writer:
            add_encoder(
                writer, model, {"name": request["name"], "warnings": warnings}, reports_in(Path(request["model"]))
            )
    except RetrieverError as error:
        reply.write(json.dumps(str(error)))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
