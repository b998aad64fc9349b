"""Find the numbers of a draft that its source does not have."""

import re
from collections.abc import Iterator
from decimal import Decimal

from retriever.language.folding import fold

_UNITS = {
    "mg": "mg|milligrams?",
    "mcg": "mcg|μg|micrograms?",
    "g": "g|grams?",
    "kg": "kg|kilograms?",
    "ml": "ml|millilit(?:er|re)s?",
    "unit": "units?|iu",
    "%": "%|percent",
    "°c": "(?:[°o]|degrees?) ?c(?:elsius)?",
    "°f": "(?:[°o]|degrees?) ?f(?:ahrenheit)?",
    **{time: f"{time}s?" for time in ("second", "minute", "hour", "day", "week", "month", "year")},
}
_ZERO_TO_SIXTEEN = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {
    **{word: value for value, word in enumerate(f"{_ZERO_TO_SIXTEEN} seventeen eighteen nineteen".split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{"hundred": 100, "thousand": 1000, "once": 1, "twice": 2, "half": 0.5},
}
_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.)])\.\d+"
_NUMBER = rf"{_DIGITS}|\b(?:{'|'.join(_SPELLED)})\b"
# In "2 to 4 weeks", the unit is the first number's too.
_QUANTITY = rf"({_NUMBER})(?=((?: ?(?:to|or|and|[-–]) ?(?:{_NUMBER}))?[ -]?({'|'.join(_UNITS.values())})(?![a-z]))?)"


def unsupported_numbers(draft: str, source: str) -> list[str]:
    """The draft's numbers that the source lacks. A number with a unit needs the same unit in the source.

    >>> unsupported_numbers("Take two 5 mg tablets for 10 days.", "2 tablets of 5.0 mg, up to 10 mL")
    ['10 days']
    """
    known = {key for value, unit, _ in _quantities(source) for key in ((value, unit), (value, ""))}
    return list(dict.fromkeys(shown for value, unit, shown in _quantities(draft) if (value, unit) not in known))


def _quantities(text: str) -> Iterator[tuple[Decimal, str, str]]:
    """Yield each number's value, its unit, and the form in which to show it."""
    # Folding alone would join the power of 10⁹ to its base.
    for match in re.finditer(_QUANTITY, fold(re.sub("[⁰¹²³⁴-⁹]+", r" \g<0>", text))):
        number, typed = match[1], match[3] or ""
        unit = next((unit for unit, spelling in _UNITS.items() if re.fullmatch(spelling, typed)), "")
        shown = number + (unit.upper() if unit[:1] in "%°" else f" {typed}")
        yield Decimal(_SPELLED.get(number, number.replace(",", ""))), unit, shown
