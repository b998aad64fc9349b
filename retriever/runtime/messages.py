"""Counts and lists as they appear in messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the singular or the plural.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[object], most: int = 8) -> str:
    """Join the first `most` items with commas, and count the rest.

    >>> listed([3, 5, 8], most=2)
    '3, 5 and 1 more'
    """
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def lasting(seconds: float) -> str:
    """Describe a duration roughly, for an estimate.

    >>> lasting(20), lasting(70), lasting(1000), lasting(9000)
    ('less than a minute', 'about 1 minute', 'about 17 minutes', 'about 2.5 hours')
    """
    if seconds < 45:
        return "less than a minute"
    return f"about {counted(round(seconds / 60), 'minute')}" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"


def on_lines(lines: Sequence[int], unit: str = "line") -> str:
    """Name the lines of a file that a message is about.

    >>> on_lines([4]), on_lines([4, 9])
    ('line 4', 'lines 4, 9')
    """
    return f"{unit}{'' if len(lines) == 1 else 's'} {listed(lines)}"
