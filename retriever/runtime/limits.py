"""The most that can be asked. Each limit is far above real use, and makes a mistake an error instead of a stall."""

MAX_TEXT_CHARACTERS = 100_000
MAX_TOP_K = 1_000
MAX_ROW_CHARACTERS = 10_000_000
MAX_ROW_BYTES = 4 * MAX_ROW_CHARACTERS  # Past this, a row is too long in any encoding.
