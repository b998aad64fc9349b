"""Load any sentence-transformers or Hugging Face encoder with the right pooling and prefix."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants, errors, get_session, hf_hub_url
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer
from sentence_transformers.util import is_sentence_transformer_model

from retriever.encoders.checkpoints import known_checkpoint
from retriever.errors import RetrieverError

# Half-precision checkpoints would otherwise load as half, which is slow on a CPU and exports badly.
_FLOAT32: dict[str, Any] = {"dtype": torch.float32}
# The names under which models keep a prompt for comparing two texts of one kind, and for the two sides of a search.
_SYMMETRIC_PROMPTS = ("sts", "sentence-similarity", "text-matching", "pairclassification")
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


def open_folder(folder: Path, device: str) -> SentenceTransformer:
    """Open a model from the encoder folder of an index or of the cache."""
    # The folder may be replaced while the model lives, and Windows cannot delete a file that is mapped.
    options = _FLOAT32 | {"disable_mmap": True}
    with quiet():
        return SentenceTransformer(str(folder), device=device, local_files_only=True, model_kwargs=options)


def load_model(name: str, pooling: str | None, warn: Callable[[str], object]) -> SentenceTransformer:
    """Load a hub name or a folder. `pooling` overrides the model's own configuration, and that overrides our table."""
    with explaining_load_errors(name):
        return _load(name, pooling, warn)


@contextmanager
def explaining_load_errors(name: str) -> Iterator[None]:
    """Load a model quietly, and say in the user's terms why that failed."""
    try:
        with quiet():
            yield
    except RetrieverError:
        raise
    except Exception as error:  # The libraries raise a dozen kinds for a missing or broken model.
        raise RetrieverError(_explain(name, error)) from error


def is_local(name: str) -> bool:
    """Whether the model must load from local files, because it is a folder or the hub cannot be reached."""
    return Path(name).is_dir() or not _hub_answers(name)


def pooling_of(model: SentenceTransformer) -> str:
    """Name the model's pooling: `pooler` for BERT's own layer, and `own` if the model is not a transformer."""
    for module in model:
        if isinstance(module, Pooling):
            return module.pooling_mode if isinstance(module.pooling_mode, str) else "+".join(module.pooling_mode)
    return "pooler" if isinstance(model[0], Transformer) else "own"


def prefix_of(model: SentenceTransformer) -> str:
    """The prompt that the model puts before every text, if any."""
    return model.prompts.get(model.default_prompt_name) or "" if model.default_prompt_name else ""


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' reports on loading and saving, which a user can do nothing about."""

    logger, settings = logging.getLogger("sentence_transformers"), transformers.utils.logging
    level, verbosity = logger.level, settings.get_verbosity()
    logger.setLevel(logging.ERROR)
    settings.set_verbosity(logging.ERROR)
    hook = settings.set_tqdm_hook(lambda make, args, kwargs: make(*args, **{**kwargs, "disable": True}))
    try:
        yield
    finally:
        logger.setLevel(level)
        settings.set_verbosity(verbosity)
        settings.set_tqdm_hook(hook)


def _load(name: str, pooling: str | None, warn: Callable[[str], object]) -> SentenceTransformer:
    known = known_checkpoint(name)
    model = SentenceTransformer(name, device="cpu", local_files_only=is_local(name), model_kwargs=dict(_FLOAT32))
    source = model.transformers_model.name_or_path if model.transformers_model else name
    if pooling is None and not is_sentence_transformer_model(source or name, local_files_only=True):
        pooling = known.pooling if known else None
        if known is None:
            warn(f"{name} does not say how to pool, so {pooling_of(model)} pooling is used. See --pooling.")
        elif known.caution:
            warn(f"{name} {known.caution}.")
    prefix = prefix_of(model) or (known.prefix if known else "") or _choose_prompt(name, model, warn)
    if pooling is not None and pooling != pooling_of(model):
        model = _with_pooling(name, model[0], pooling)
    if not isinstance(model[-1], Normalize):
        model.append(Normalize())
    if prefix:
        model.prompts, model.default_prompt_name = {"query": prefix, "document": prefix}, "query"
    if isinstance(model[0], Transformer):
        tokenizer = model.tokenizer
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise RetrieverError(f"The model {name} has no vocabulary. Copy its tokenizer files too.")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        _limit_to_positions(model[0])
    return model.eval()


def _choose_prompt(name: str, model: SentenceTransformer, warn: Callable[[str], object]) -> str:
    """Choose among prompts of which none is the default. Entries and texts are alike, so one prompt serves both."""
    prompts = {key.lower(): text for key, text in model.prompts.items() if text}
    if not prompts or model.default_prompt_name:
        return ""
    # Where documents have no prompt, the query's is an instruction to find passages, which would not suit terms.
    suited = [*_SYMMETRIC_PROMPTS, *(["query"] if prompts.keys() & _DOCUMENT_PROMPTS else [])]
    chosen = next((prompts[key] for key in suited if key in prompts), "")
    warn(
        f"{name} has prompts ({', '.join(prompts)}) but no default one, so entries and texts get "
        f"{repr(chosen) if chosen else 'none'}. To choose, set default_prompt_name in its "
        "config_sentence_transformers.json."
    )
    return chosen


def _limit_to_positions(first: Transformer) -> None:
    """RoBERTa and its kin number their positions from after the padding id, so 514 of them hold only 512 tokens."""
    table = getattr(getattr(first.auto_model, "embeddings", None), "position_embeddings", None)
    if isinstance(table, torch.nn.Embedding) and table.padding_idx is not None and first.max_seq_length:
        first.max_seq_length = min(first.max_seq_length, table.num_embeddings - table.padding_idx - 1)


def _hub_answers(name: str) -> bool:
    """Try the hub once, since the libraries would retry each of a model's files for over a minute."""
    try:
        get_session().head(hf_hub_url(name, "config.json"), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception:  # noqa: BLE001 (which ones depends on the hub client's HTTP library)
        return False
    return True


def _with_pooling(name: str, first: torch.nn.Module, pooling: str) -> SentenceTransformer:
    """Rebuild a model from its first module with another pooling."""
    if not isinstance(first, Transformer):
        raise RetrieverError(f"--pooling does not apply to {name}, which is not a transformer.")
    source, local = first.auto_model.name_or_path, {"local_files_only": True}
    options: dict[str, Any] = {"max_seq_length": first.max_seq_length, "model_kwargs": _FLOAT32 | local}
    options |= {"config_kwargs": dict(local), "processor_kwargs": dict(local)}
    if pooling != "pooler":
        first = first if first.module_output_name == "token_embeddings" else Transformer(source, **options)
        return SentenceTransformer(modules=[first, Pooling(first.get_embedding_dimension(), pooling)], device="cpu")
    # A checkpoint that lacks the layer gets a random one without a word.
    network, report = transformers.AutoModel.from_pretrained(source, output_loading_info=True, local_files_only=True)
    if getattr(network, "pooler", None) is None or any("pooler" in key for key in report["missing_keys"]):
        raise RetrieverError(f"{name} has no trained pooler layer. Use --pooling mean or --pooling cls.")
    options["modality_config"] = {"text": {"method": "forward", "method_output_name": "pooler_output"}}
    return SentenceTransformer(
        modules=[Transformer(source, module_output_name="sentence_embedding", **options)], device="cpu"
    )


def _explain(name: str, error: BaseException) -> str:
    """Word the reason why a model did not load, and what the user can do."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if not Path(name).is_dir():
        statuses = {cause.response.status_code for cause in causes if isinstance(cause, errors.HfHubHTTPError)}
        if statuses & {401, 403, 404} or any(isinstance(cause, errors.HFValidationError) for cause in causes):
            return (
                f"Unknown model {name!r}: it is not a folder, and {constants.ENDPOINT} has no such model or refuses "
                "access to it. Check the name; a private or gated model needs HF_TOKEN."
            )
        if any(isinstance(cause, errors.LocalEntryNotFoundError | errors.OfflineModeIsEnabled) for cause in causes):
            return (
                f"The model {name!r} is not on this machine, and {constants.ENDPOINT} cannot be reached. Check the "
                "network and any proxy (HTTPS_PROXY), or copy the model's folder here and pass it as --model."
            )
    reason = str(error).strip().partition("\n")[0]
    return f"Cannot load the model {name}: {type(error).__name__}: {reason}"
