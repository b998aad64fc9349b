import numpy as np
import pytest
import torch
import transformers

from retriever.contrastive.embedder import Embedder
from retriever.encoders.loading import load_model

TEXTS = ["rash", "my hair is falling out", "a", "b c", "pain " * 30]
SHAPE = {
    "vocab_size": 120,
    "intermediate_size": 64,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "pad_token_id": 1,
}


@pytest.mark.parametrize(
    ("kind", "pooling", "packs"),
    [
        ("bert", "mean", True),
        ("bert", "cls", True),
        ("bert", "pooler", True),
        ("roberta", "mean", True),
        ("mpnet", "mean", True),
        ("gpt2", "mean", False),
    ],
)
def test_training_sees_the_vectors_that_queries_get(tmp_path, bert, kind, pooling, packs):
    folder = tmp_path / "e5-small"  # For its prefix.
    transformers.AutoTokenizer.from_pretrained(bert, model_input_names=["input_ids", "attention_mask"]).save_pretrained(
        folder
    )
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **SHAPE)).save_pretrained(folder)
    model = load_model(str(folder), pooling, pytest.fail)
    embedder = Embedder(model, 64, torch.float32)
    assert embedder.packs == packs
    np.testing.assert_allclose(torch.nn.functional.normalize(embedder(TEXTS)).detach(), model.encode(TEXTS), atol=1e-5)
