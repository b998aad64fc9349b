"""Words that turn a term into its opposite or its sibling, and that an encoder barely sees. English only."""

import re
from functools import lru_cache
from typing import Any

# Each axis has two poles; "*" marks a prefix. An index stores a bit for each pole, so new axes go at the end.
_AXES = (
    (
        "increas* elevat* high higher raised rise rising gain gained gaining excess* hyper* overactiv*",
        "decreas* reduc* low lowered loss lost losing drop dropped lack diminish* deficien* hypo* underactiv*",
    ),
    ("left", "right"),
    ("upper superior", "lower inferior"),
    ("unilateral", "bilateral"),
    ("anterior", "posterior"),
    ("proximal", "distal"),
    ("acute", "chronic"),
    ("benign", "malignant"),
    ("positive", "negative"),
    ("normal", "abnormal*"),
    ("male", "female"),
    ("primary", "secondary"),
    ("systolic", "diastolic"),
    ("dominant", "recessive"),
    ("fast rapid racing tachy*", "slow slowed brady*"),
    ("large enlarged big macro*", "small micro*"),
    ("long prolonged tall", "short shortened"),
    ("early premature", "late delayed"),
    ("hot heat warm", "cold"),
    ("overdos* overweight", "underdos* underweight"),
)
_POLES = [
    re.compile("|".join(word.replace("*", ".*") for word in pole.split())).fullmatch for axis in _AXES for pole in axis
]
_FIRST_POLES = sum(1 << 2 * axis for axis in range(len(_AXES)))

_SPELLED = (
    "i one first",
    "ii two second",
    "iii three third",
    "iv four fourth",
    "v five fifth",
    "vi six",
    "vii seven",
    "viii eight",
    "ix nine",
    "x ten",
    "xi",
    "xii",
    "xiii",
)
_VALUES = {word: str(value) for value, words in enumerate(_SPELLED, 1) for word in words.split()}
# "i", "v", "x" and "one" are numerals only after a word that counts.
_NUMBER = re.compile(
    r"\d+(?:\.\d+)?|(?:(?<=type )|(?<=grade )|(?<=stage )|(?<=class )|(?<=factor ))(?:[ivx]|one)\b"
    rf"|\b(?:{'|'.join(word for word in _VALUES if word not in ('i', 'v', 'x', 'one'))})\b"
)


@lru_cache(maxsize=2**16)
def poles_of(word: str) -> int:
    """Bits 2n and 2n + 1 stand for the two poles of axis n."""
    return sum(1 << bit for bit, matches in enumerate(_POLES) if matches(word))


def opposed(ours: Any, theirs: Any) -> Any:
    """Those of our poles that they lack, having the other pole, which we lack. It takes integers or arrays of them."""
    only_ours, only_theirs = ours & ~theirs, theirs & ~ours
    return only_ours & ((only_theirs & _FIRST_POLES) << 1 | (only_theirs >> 1) & _FIRST_POLES)


def numbers_in(folded: str) -> frozenset[str]:
    """
    >>> sorted(numbers_in("i have type i, not ii, and b12"))
    ['1', '12', '2']
    """
    return frozenset(_VALUES.get(found, found) for found in _NUMBER.findall(folded))
