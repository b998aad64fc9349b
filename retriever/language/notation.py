"""Signs, Greek letters, accents and numbers: ways of writing that change a text's look and not what it says.

An index stores its entries' keys, so a change to these rules needs a new `FOLDING_VERSION`.
"""

import re
import unicodedata

from retriever.language.quantities import QUANTITY, numerals_in, quantities_of
from retriever.language.words import MOST_CHARACTERS, is_plain

_TYPOGRAPHY = str.maketrans("‘’‛ʼ`“”„‐‑‒–—―−", "'''''\"\"\"-------")
_SIGNS = {
    "increased": "[↑⬆⇑⇧↗▲△🔼]+",
    "decreased": "[↓⬇⇓⇩↘▼▽🔽]+",
    "to": "→|-+>",
    "greater than or equal to": "≥|⩾|>=|>/=",
    "less than or equal to": "≤|⩽|<=|</=",
    "greater than": ">",
    "less than": "<",
    "with or without": r"±|\+/-",
    # A sign belongs to a short symbol ("her2-", "rh+") or a lone finding, and not to "pre- and postnatal".
    "positive": r"\+ve\b|(?<=\()\++(?=\))|(?<=\S)\++(?=[ ,;)]|$)|(?<= )\++$",
    "negative": r"-ve\b|(?<=[(\[])-(?=[)\]])|\[ ?\]|\( ?\)|☐|(?<=[\w ])-$|^-(?=[^\W\d])"
    r"|(?:(?<=\d)|(?<=\b\w\w)|(?<=\b\w\w\w))-(?=[,;)]| (?!and\b|or\b|to\b|\d))",
    "minus": r"(?<![^ (=])-(?=\d)(?<!\d -)",
}
_SIGN = re.compile("|".join(f"({pattern})" for pattern in _SIGNS.values()))
_ANY_SIGN = re.compile(r"[-+<>]|[(\[] ?[)\]]")
_SIGN_WORDS = list(_SIGNS)
# A Greek letter by itself, not in a Greek word or as "micro" in a unit. People type the German "ß" for beta.
_GREEK = re.compile(r"(?<![α-ωά-ώ])(?:[α-λν-ω]|μ(?![a-z]))(?![α-ωά-ώ])|(?<![^\W\d])ß")
_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ß": "ss", "ł": "l", "đ": "d"})
_POSSESSIVE = re.compile(r"'s\b")
_TOKEN = re.compile(rf"{QUANTITY}|[^\W_]+|[^\w\s'\"]")
_JOINING_MARK = re.compile(r"(?<=\w)-(?=\w)")
_DIGITS = re.compile(r"(?<=[^\W\d])(?=\d)")
_SILENT = frozenset("-,.()[]")


def spelled_out(folded: str) -> str:
    """A folded text with its signs and Greek letters as words.

    >>> [spelled_out(text) for text in ("↑libido", "her2- tumor", "age ≥65", "β-blocker", "pre- and postnatal")]
    ['increased libido', 'her2 negative tumor', 'age greater than or equal to 65', 'beta-blocker', 'pre- and postnatal']
    """
    if folded.isascii() and not _ANY_SIGN.search(folded):
        return folded
    text = _SIGN.sub(_sign_name, folded.translate(_TYPOGRAPHY))
    return " ".join(_GREEK.sub(_letter_name, text.replace("\ufe0f", "")).split())


def tokens_of(folded: str) -> list[str]:
    """The words, the numbers with their units, and the marks of a folded text, with its signs spelled out.

    >>> tokens_of("crohn's flare (x-ray): 0,5 mg ↑")
    ['crohn', 'flare', '(', 'x', 'ray', ')', ':', '0,5 mg', 'increased']
    """
    if is_plain(folded):
        return folded.split()
    return _TOKEN.findall(_JOINING_MARK.sub(" ", _POSSESSIVE.sub("", spelled_out(folded))))


def key_of(folded: str) -> str:
    """One spelling for all the ways to write the same words and numbers.

    >>> key_of("ménière's disease, type ii."), key_of("menieres disease type 2"), key_of("digoxin 125 mcg")
    ('menieres disease type 2', 'menieres disease type 2', 'digoxin 0.000125g')
    """
    if len(folded) > MOST_CHARACTERS:
        return folded
    if is_plain(folded) and not numerals_in(words := folded.split(), surely=True):
        return " ".join(words)
    text = spelled_out(folded).replace("'", "")
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text))).translate(_LIGATURES)
    tokens = tokens_of(_DIGITS.sub(" ", text))
    numerals = numerals_in(tokens, surely=True)
    plain = (
        numerals.get(at) or " ".join(map(str, quantities_of(token))) or token
        for at, token in enumerate(tokens)
        if token not in _SILENT
    )
    return " ".join(plain) or folded


def _sign_name(sign: re.Match[str]) -> str:
    return f" {_SIGN_WORDS[(sign.lastindex or 1) - 1]} " * max(1, sign[0].count("+"))  # "+" is not "+++".


def _letter_name(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0].replace("ß", "β")).split()[-1].lower().replace("lamda", "lambda")
    before, after = letter.string[: letter.start()][-1:], letter.string[letter.end() :][:1]
    return " " * before.isalpha() + name + " " * after.isalpha()
