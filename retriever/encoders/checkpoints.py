"""The pooling and prefix of well-known checkpoints whose own files do not state them."""

from dataclasses import dataclass

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
POOLINGS = ("mean", "cls", "pooler")


@dataclass(frozen=True)
class Checkpoint:
    """How to use a checkpoint. `caution` completes a warning that starts with the model's name."""

    pooling: str
    prefix: str = ""
    caution: str = ""


_CLS = Checkpoint("cls")
_POOLER = Checkpoint("pooler")
_E5 = Checkpoint("mean", prefix="query: ")
_UNTRAINED = Checkpoint("mean", caution="was not trained to embed terms, so expect poor answers until it is")

_KNOWN = {
    "cambridgeltl/SapBERT-from-PubMedBERT-fulltext": _CLS,
    "cambridgeltl/SapBERT-from-PubMedBERT-fulltext-mean-token": Checkpoint("mean"),
    "cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR": _CLS,
    "cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR-large": _CLS,
    **{f"GanjinZero/{name}": _POOLER for name in ("coder_eng", "UMLSBert_ENG", "coder_all", "coder_eng_pp")},
    **{
        f"microsoft/BiomedNLP-{name}-base-uncased-abstract{text}": _UNTRAINED
        for name in ("BiomedBERT", "PubMedBERT")
        for text in ("", "-fulltext")
    },
    **{
        f"razent/SciFive-{size}-{corpus}": _UNTRAINED
        for size in ("base", "large")
        for corpus in ("Pubmed", "PMC", "Pubmed_PMC")
    },
    "FremyCompany/BioLORD-2023": Checkpoint("mean"),
    **{
        f"intfloat/{name}": _E5
        for size in ("small", "base", "large")
        for name in (f"e5-{size}", f"e5-{size}-v2", f"multilingual-e5-{size}")
    },
}


def known_checkpoint(model: str) -> Checkpoint | None:
    """Recognise a hub name, or a folder that is named after one, as a download or the hub's cache leaves it.

    >>> known_checkpoint(r"D:\\models\\coder_eng").pooling
    'pooler'
    """
    parts = model.replace("\\", "/").rstrip("/").lower().split("/")
    last = parts[-3] if parts[-2:-1] == ["snapshots"] and len(parts) > 2 else parts[-1]
    for name, checkpoint in _KNOWN.items():
        owner, _, short = name.lower().partition("/")
        if last in (short, f"{owner}_{short}") or last.endswith(f"{owner}--{short}"):
            return checkpoint
    return None


def hub_name(model: str) -> str:
    """Add the owner to the name of a well-known model, and leave any other name as it is."""
    return next((name for name in (DEFAULT_MODEL, *_KNOWN) if name.lower().endswith(f"/{model.lower()}")), model)
