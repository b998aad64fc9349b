"""The one spelling of a text under which it is encoded and compared."""

import unicodedata
import zlib

# Stored in every index. A change to `fold` needs a new number, with the old rule kept for old indexes.
FOLDING_VERSION = 1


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
