"""Load and save causal and sequence-to-sequence models, which their configuration tells apart."""

from collections.abc import Mapping
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES

from retriever.encoders.loading import explaining_load_errors, is_local, quiet
from retriever.encoders.stored import GENERATOR, VERSION, finish_model_folder, history_of
from retriever.errors import RetrieverError
from retriever.io.store import Writer


def can_generate(name: str) -> bool:
    """Whether a hub name or a model folder holds a language model."""
    with explaining_load_errors(name):
        return _generates(AutoConfig.from_pretrained(name, local_files_only=is_local(name)))


def load_language_model(name: str) -> tuple[Any, Any]:
    """Load a language model in float32, and its tokenizer."""
    with explaining_load_errors(name):
        local = is_local(name)
        config = AutoConfig.from_pretrained(name, local_files_only=local)
        if not _generates(config):
            raise RetrieverError(
                f"{name} is an encoder, and cannot write text. The generative head needs a causal or a "
                "sequence-to-sequence model, such as distilbert/distilgpt2 or google-t5/t5-small."
            )
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        model = kind.from_pretrained(name, local_files_only=local, dtype=torch.float32, disable_mmap=True)
        tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=local)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise RetrieverError(f"The model {name} has no vocabulary. Copy its tokenizer files too.")
    if tokenizer.eos_token_id is None:
        raise RetrieverError(f"The tokenizer of {name} has no end-of-text token, so the model cannot end an answer.")
    if config.is_encoder_decoder and getattr(model.config, "decoder_start_token_id", None) is None:
        starts = (model.generation_config.decoder_start_token_id, tokenizer.pad_token_id, tokenizer.eos_token_id)
        model.config.decoder_start_token_id = next(token for token in starts if token is not None)
    return model.eval(), tokenizer


def add_generator(
    writer: Writer, model: Any, tokenizer: Any, settings: Mapping[str, Any], reports: Mapping[str, bytes]
) -> None:
    """Write the model as transformers loads it, with any training `reports`."""
    with writer.part(GENERATOR, VERSION, {**settings, "training": history_of(reports)}) as folder, quiet():
        try:
            model.save_pretrained(folder)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        tokenizer.save_pretrained(folder)
        finish_model_folder(folder, reports)


def _generates(config: Any) -> bool:
    # transformers can also run BERT and its kin as causal models, which they were not trained to be.
    causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.model_type)
    masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)
    return bool(config.is_encoder_decoder or (causal and not masked))
