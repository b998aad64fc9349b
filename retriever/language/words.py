"""The words of a text, and whether it is written as an abbreviation or a symbol."""

import re
import unicodedata

MOST_CHARACTERS = 1000  # The rest of a longer text is not looked at.
_WORD = re.compile(r"[^\W_]+")


def words_of(folded: str) -> list[str]:
    """The runs of letters and digits in a folded text.

    >>> words_of("can't sleep (3 nights)")
    ['can', 't', 'sleep', '3', 'nights']
    """
    read = folded[:MOST_CHARACTERS]
    return read.split() if is_plain(read) else _WORD.findall(read)


def is_plain(folded: str) -> bool:
    """Whether a text has only English letters and spaces. Most do, which spares them the patterns for all else."""
    return folded.isascii() and folded.replace(" ", "").isalpha()


def is_abbreviation(text: str) -> bool:
    """Whether a text is one short word, mostly in capitals.

    >>> [is_abbreviation(text) for text in ("ALL", "All", "T2DM", "HEADACHES", "SEE TEXT")]
    [True, False, True, False, False]
    """
    text = text.strip()
    return len(text) <= 8 and " " not in text and sum(map(str.isupper, text)) > max(1, sum(map(str.islower, text)))


def is_symbol(token: str) -> bool:
    """Whether a token is a mark that may say something, such as "¬" or an emoji, and no mere punctuation."""
    return not token.isascii() and unicodedata.category(token[0]) in ("Sm", "So") and token not in "°®©"


def symbol_of(text: str) -> str:
    """The text in its own case, if it is so short or so oddly written that case may tell it from another. Else "".

    >>> [symbol_of(text) for text in ("mM", "Co ", "mU/L", "pERK", "ALL", "Flu", "RASH")]
    ['mM', 'Co', 'mU/L', 'pERK', 'ALL', '', '']
    """
    text = text.strip()
    if len(text) > 8 or " " in text:
        return ""
    letters = max(map(len, re.findall(r"[^\W\d_]+", text)), default=0)
    odd = re.search("[a-z][A-Z]", text) or (letters == 3 and not (text.istitle() or text.islower()))
    return unicodedata.normalize("NFKC", text) if 0 < letters <= 2 or odd else ""
