import pytest

from retriever.batch import chunks
from retriever.engine.engine import Engine


@pytest.fixture
def asked(monkeypatch):
    """Chunks of three rows, and a list of those that reach the engine. Ctrl-C is pressed once it has `stop_at`."""

    class Asked(list):
        stop_at = None

    seen, normalize = Asked(), Engine.normalize

    def watched(self, texts, options, context=None):
        if not texts:
            return normalize(self, texts, options)
        if len(seen) == seen.stop_at:
            seen.stop_at = None
            raise KeyboardInterrupt
        seen.append(list(texts))
        return normalize(self, texts, options, context)

    monkeypatch.setattr(chunks, "CHUNK_ROWS", 3)
    monkeypatch.setattr(Engine, "normalize", watched)
    return seen
