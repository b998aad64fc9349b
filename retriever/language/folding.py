"""The one spelling of a text under which it is encoded and compared."""

import unicodedata
import zlib

# Stored in every index, which keeps its own. 1: texts match if `fold` makes them equal. 2: also if their keys are
# equal, and signs are searched as words (see `notation.py`).
FOLDING_VERSION = 2


def fold(text: str) -> str:
    """Lower-case, apply Unicode NFKC, drop invisible characters and collapse white space.

    >>> fold("  Weak\\u00a0KNEES\\u200b ")
    'weak knees'
    """
    if not text.isprintable():
        text = "".join(c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def short_digest(folded: str) -> str:
    """A checksum of a text, for records that must not hold the text itself."""
    return f"{zlib.crc32(folded.encode()):08x}"
