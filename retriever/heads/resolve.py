"""Find the language model that a generative head starts from."""

from pathlib import Path

from retriever.encoders.resolve import cached, locate
from retriever.encoders.stored import StoredModel, reports_in
from retriever.errors import RetrieverError
from retriever.io.store import writing


def find_generator(model: str) -> StoredModel:
    """Find the language model for a hub name, a model folder or an index folder, caching it on first use."""
    source = locate(model)
    if source.stored:
        if not source.stored.generates:
            raise RetrieverError(f"{model} holds an encoder, and the generative head needs a language model.")
        return source.stored

    def prepare(target: Path) -> None:
        from retriever.heads.language_models import add_generator, load_language_model

        loaded, settings = load_language_model(source.place), {"name": source.name, "warnings": []}
        with writing(target, {}, overwrite=True) as writer:
            add_generator(writer, *loaded, settings, reports_in(Path(source.place)))

    return cached(source, "generator", prepare)


def is_generator(model: str) -> bool:
    """Whether a hub name, a model folder or an index folder holds a language model."""
    source = locate(model)
    if source.stored:
        return source.stored.generates
    from retriever.heads.language_models import can_generate

    return can_generate(source.place)
