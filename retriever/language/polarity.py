"""Words that turn a term into its opposite or its sibling, and that an encoder barely sees. English only."""

from functools import lru_cache
from typing import Any

# Each axis has two poles; "*" marks a prefix. An index stores a bit for each pole, so new axes go at the end.
_AXES = (
    (
        "increas* elevat* high higher raised rise rising gain gained gaining excess* hyper* overactiv*",
        "decreas* reduc* low lowered loss lost losing drop dropped lack diminish* deficien* hypo* underactiv*",
    ),
    ("left lt", "right rt"),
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
    ("internal", "external"),
    ("improv* better", "worse* aggravat*"),
    ("greater above over older", "less fewer below under younger"),
)
_BITS = {word: 1 << bit for bit, pole in enumerate(pole for axis in _AXES for pole in axis) for word in pole.split()}
_PREFIXES = tuple(word[:-1] for word in _BITS if word.endswith("*"))
_FIRST_POLES = sum(1 << 2 * axis for axis in range(len(_AXES)))
# Too loose to rank by ("throwing up"), but reason enough for a second look. These are the poles of the first axis.
LOOSE_POLES = {"up": 1, "rose": 1, "down": 2, "fell": 2, "less": 2, "lessened": 2}


@lru_cache(maxsize=2**16)
def poles_of(word: str) -> int:
    """The poles that a word stands for, such as "high" or "left", as bits: 2n and 2n + 1 are those of axis n."""
    prefixes = filter(word.startswith, _PREFIXES) if word.startswith(_PREFIXES) else ()
    return sum({_BITS.get(word, 0), *(_BITS[prefix + "*"] for prefix in prefixes)})


def opposed(ours: Any, theirs: Any) -> Any:
    """The poles of one text whose opposites the other text has instead. It takes bit sets, or arrays of them."""
    only_ours, only_theirs = ours & ~theirs, theirs & ~ours
    return only_ours & ((only_theirs & _FIRST_POLES) << 1 | (only_theirs >> 1) & _FIRST_POLES)
