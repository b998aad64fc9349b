"""Limits on the size of input. Each is far above real use, and turns a mistake into an error instead of a stall."""

MAX_TEXT_CHARACTERS = 100_000
MAX_TOP_K = 1_000
MAX_ROW_CHARACTERS = 10_000_000
MAX_ROW_BYTES = 4 * MAX_ROW_CHARACTERS  # Past this, a row is too long in any encoding.
