"""Spell the value of a cell in a workbook or a statistics file as text."""

import datetime
import math
import re

# A number format's pieces: a quoted or escaped literal, a colour or a locale, a padding, or any one character.
_FORMAT_PIECE = re.compile(r'"([^"]*)"|\\(.)|\[(?:\$-)?\w+\]|[_*].|(.)')


def cell_text(value: object, number_format: str = "") -> str:
    """Spell a value as text. Dates are ISO 8601, and codes keep the zeros and separators that their format shows.

    >>> cell_text(1001.0, "000-0000"), cell_text(1001.0, "#,##0"), cell_text(datetime.datetime(2024, 2, 1))
    ('000-1001', '1001', '2024-02-01')
    """
    if value is None:
        return ""
    if isinstance(value, str):
        return re.sub(r"\r\n?", "\n", value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if math.isnan(value):
            return ""
        if isinstance(value, float) and abs(value) > 2**53:  # Its last digits are lost, so do not make any up.
            return f"{value:.15G}"
        # Spreadsheets show 15 digits; the rest is binary noise.
        return _as_code(value, number_format) or (str(int(value)) if value % 1 == 0 else f"{value:.15g}")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _as_code(value: float, number_format: str) -> str | None:
    """Show a code that a spreadsheet took for a number. Its format, such as 000-0000, has only digits and literals.

    The result is None for any other format, and for one that would round the value.
    """
    if "0" not in number_format and "#" not in number_format:
        return None
    literals, digits = [""], ""  # literals[n] comes before digits[n], and the last one after them all.
    for quoted, escaped, plain in _FORMAT_PIECE.findall(number_format):
        if plain == ";":
            break
        if plain in ("0", "#", "."):
            digits += plain
            literals.append("")
        elif plain in ("", *"-+():$ "):
            literals[-1] += quoted + escaped + plain
        else:
            return None
    layout = re.fullmatch(r"(#*(0*))(?:\.(0+))?", digits)
    if (
        not layout
        or not layout[1]
        or not 0 <= value < math.inf
        or round(value, places := len(layout[3] or "")) != value
    ):
        return None
    if len(layout[1]) == 1 and literals[-1].strip():  # A quantity with its unit.
        return None
    shown = (f"{value:.{places}f}" if places else str(int(value))).zfill(len(digits.lstrip("#")))
    # Digits fill their places from the right, and the first place takes any that are left over.
    fills = [shown[: max(0, len(shown) - len(digits) + 1)], *shown.rjust(len(digits))[1 - len(digits) :]]
    return "".join(
        text + fill.strip() for text, fill in zip(literals, [*fills[: len(digits)], ""], strict=True)
    ).strip()
