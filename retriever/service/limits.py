"""The sizes that a request may have. docs/service.md states them."""

MOST_BODY_BYTES = 10_000_000
MOST_UPLOAD_BYTES = 100_000_000
MOST_TEXTS = 10_000
LONGEST_TEXT = 10_000
MOST_TOP_K = 100
