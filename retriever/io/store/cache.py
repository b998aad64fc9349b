"""Where converted encoders and the built-in index are kept between runs."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Return `RETRIEVER_CACHE` if it is set, or else the platform's cache folder for this user."""
    if chosen := os.environ.get("RETRIEVER_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("retriever", appauthor=False)
