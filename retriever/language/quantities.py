"""Numbers and their units, each in one spelling, so that "0,5 mg", ".5mg" and "500 mcg" are equal.

The few units that terms use are a table here, since importing a library of units takes longer than a whole query.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

_PREFIXES = {"": 1.0, "k kilo": 1e3, "d deci": 0.1, "c centi": 0.01, "m milli": 1e-3, "u μ mc micro": 1e-6}
_PREFIXES |= {"n nano": 1e-9, "p pico": 1e-12, "f femto": 1e-15}
_BASES = {
    "g": "g gm gram grams gramme grammes",
    "l": "l liter liters litre litres",
    "m": "m meter meters metre metres",
    "mol": "mol mole moles",
    "eq": "eq equivalent equivalents",
    "osm": "osm osmol",
    "u": "u iu unt unit units",
}
_OTHERS = {
    "ms msec": (1e-3, "s"),
    "sec secs second seconds": (1.0, "s"),
    "min mins minute minutes": (60.0, "s"),
    "h hr hrs hour hours": (3600.0, "s"),
    "day days": (86_400.0, "s"),
    "wk wks week weeks": (604_800.0, "s"),
    "month months": (1.0, "month"),
    "yr yrs year years": (12.0, "month"),
    "% percent": (1.0, "%"),
    "cc": (1e-3, "l"),
    "mmhg": (1.0, "mmhg"),
}
# Each unit's size in its base unit. A symbol takes a short prefix, and a name a long one.
UNITS = {
    prefix + name: (size, base)
    for prefixes, size in _PREFIXES.items()
    for prefix in prefixes.split(" ")
    for base, names in _BASES.items()
    for name in names.split()
    if not prefix or (len(prefix) > 2) == (len(name) > 3) or name in ("units", "osmol")
} | {name: unit for names, unit in _OTHERS.items() for name in names.split()}

_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?"
_NUMBER = rf"(?:\d* ?\d⁄\d|{_THOUSANDS}|\d+(?:[.,·]\d+)?|(?<![\w.])\.\d+)"
_UNIT = rf"(?:{'|'.join(sorted(UNITS, key=lambda name: (-len(name), name)))})(?![^\W\d])"
_PER = r" ?(?:/|per ) ?"
# The pattern of one token: numbers that share a unit, which may be per another; or a lone number, as in "2a".
QUANTITY = (
    rf"{_NUMBER}(?: ?/ ?{_NUMBER})* ?{_UNIT}(?:{_PER}(?:{_NUMBER} ?)?{_UNIT})?"
    rf"|{_NUMBER}(?:[/:]{_NUMBER})*(?:st|nd|rd|th|[a-d])?(?![^\W_])"
)
_UNCLEAR = re.compile(rf"(?:(?<![\d.])[1-9]\d{{0,2}}\.\d00|[^\W\d][.,]\d+| \. \d+| , ?\d+) ?{_UNIT}")
_PARTS = re.compile(rf"{_NUMBER}|per |[^\W\d]+|[%/]")
_FRACTIONS = {"1/2": 1 / 2, "1/3": 1 / 3, "2/3": 2 / 3, "1/4": 1 / 4, "3/4": 3 / 4, "1/8": 1 / 8}

# Words after which a letter or a numeral names a kind.
COUNTERS = (
    "type",
    "grade",
    "stage",
    "class",
    "factor",
    "group",
    "vitamin",
    "hepatitis",
    "influenza",
    "ophilia",
    "complex",
    "nerve",
    "phase",
)
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMERALS = {
    "x" * (value // 10) + _ONES[value % 10] + letter: f"{value}{letter}"
    for value in range(1, 40)
    for letter in ("", "a", "b", "c")
    if (value, letter) != (6, "a") and value not in (20, 30)  # "Via" is a word, and "xx" a pair of chromosomes.
} | {
    word: str(value)
    for words in (
        "one two three four five six seven eight nine ten eleven twelve",
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    )
    for value, word in enumerate(words.split(), 1)
}
_NUMBER_IN_WORD = re.compile(r"\d+(?:[abc]$)?")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number in its base unit, or the letter of "vitamin k"."""

    value: str
    unit: str = ""
    written: str = field(default="", compare=False)  # The number before its unit was converted.

    def __str__(self) -> str:
        return self.value + self.unit

    def matches(self, other: "Quantity") -> bool:
        """Whether they are equal, or one is the other with its unit left off."""
        return self == other or (not (self.unit and other.unit) and self.written == other.written)


def has_unclear_number(folded: str) -> bool:
    """Whether a point or comma in a dose can be read in two ways, which differ by ten times or more.

    >>> list(map(has_unclear_number, ("heparin 5.000 iu", "warfarin.5 mg", "digoxin ,125 mg", "x .5 mg, 1.25 g")))
    [True, True, True, False]
    """
    return bool(_UNCLEAR.search(folded))


def quantities_in(tokens: Sequence[str]) -> list[tuple[int, Quantity]]:
    """Each number and sorting letter of a text, with the place of its token.

    >>> [str(quantity) for _, quantity in quantities_in("i have type i , not iia , and low b12 or vitamin k".split())]
    ['1', '2a', '12', 'k']
    """
    numerals, found = numerals_in(tokens), []
    if not numerals and "".join(tokens).isalpha() and 1 not in map(len, tokens):
        return []
    for at, token in enumerate(tokens):
        if token.isalpha():
            sorts = len(token) == 1 and at and tokens[at - 1].endswith(COUNTERS)
            bare = [numerals.get(at, token)] if sorts or at in numerals else []
        else:
            found += [(at, quantity) for quantity in quantities_of(token)]
            bare = [] if quantities_of(token) else _NUMBER_IN_WORD.findall(token)
        found += [(at, Quantity(value, "", value)) for value in bare]
    return found


def numerals_in(tokens: Sequence[str], *, surely: bool = False) -> Mapping[int, str]:
    """The values of Roman numerals and spelled numbers, by their token's place.

    "X" and "one" count only after a word such as "type". Unless it must be `surely` so, a last "x" counts too.
    """
    if _NUMERALS.keys().isdisjoint(tokens):
        return {}

    def counts(at: int, token: str) -> bool:
        if token in ("x", "one"):
            return at > 0 and (
                tokens[at - 1].endswith(COUNTERS) or (token == "x" and not surely and not tokens[at + 1 :])
            )
        return at > 0 or (len(token) > 1 and token != "iv")  # "IV" at the start is a route.

    return {at: _NUMERALS[token] for at, token in enumerate(tokens) if token in _NUMERALS and counts(at, token)}


@lru_cache(maxsize=2**14)
def quantities_of(token: str) -> tuple[Quantity, ...]:
    """The quantities of a token that is a number, with or without a unit.

    >>> [" ".join(map(str, quantities_of(token))) for token in ("1/2 mg", "2mg/5ml", "5/10 mg", "1,000", "2nd", "mg")]
    ['0.0005g', '0.4g/l', '0.005g 0.01g', '1000', '2', '']
    """
    if token.isalpha() or not re.fullmatch(QUANTITY, token):
        return ()
    parts = [part for part in _PARTS.findall(token) if part not in ("/", "per ")]
    names = [part for part in parts if not part[-1].isdecimal()]
    if not names or names[0] not in UNITS:
        letter = names[0] if names and len(names[0]) == 1 else ""
        values = [_plain(_value(part)) + letter for part in parts if part not in names]
        return tuple(Quantity(value, "", value) for value in values)
    (size, unit), at = UNITS[names[0]], parts.index(names[0])
    numbers, below = [_value(part) for part in parts[:at]], [_value(part) for part in parts[at + 1 : -1]]
    if (fraction := _FRACTIONS.get("/".join(parts[:at]))) is not None:
        numbers = [fraction]
    if names[1:] == names[:1]:  # "5 mg/10 mg" are two strengths.
        numbers += below
    elif names[1:]:
        other_size, other_unit = UNITS[names[1]]
        size, unit = size / other_size / (sum(below) or 1), f"{unit}/{other_unit}"
    return tuple(Quantity(_plain(number * size), unit, _plain(number)) for number in numbers)


def _value(number: str) -> float:
    if "⁄" in number:  # Folding writes "1½" as three digits and this slash.
        return float(number[:-3].strip() or 0) + int(number[-3]) / (int(number[-1]) or 1)
    return float(number.replace(",", "" if re.fullmatch(_THOUSANDS, number) else ".").replace("·", "."))


def _plain(value: float) -> str:
    return f"{value:.12g}"
