"""Bring the library's messages to the review page: collect them, and put them in the page's terms."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# What the page calls the things that messages name for the command line. The first that fits is taken.
_PAGE_TERMS = {
    "Label a sample of them and run `retriever calibrate`": "Review a sample of them",
    "Lower --precision, or add examples": "Review a sample of all rows, and calibrate on it",
    "and normalize gives it one concept": "so it may hold more findings than were proposed",
    "--delimiter none": "“Each line is one text”",
    "--encoding": "Encoding",
    "--sheet": "Sheet",
    "--text-column": "“Header of the texts”",
    "--code-column": "a file that was uploaded with a column of codes",
    "--source-vocabulary": "Source vocabulary",
    "--include-auto": "“Include the auto rows”",
}
_COMMAND_LINE = re.compile(r"(?<!\S)--[a-z]|`retriever ")


def in_page_terms(message: str) -> str:
    """Name the page's fields in place of options, and drop any advice that only the command line can follow.

    >>> in_page_terms("The sheet is empty. Choose another with --sheet. Or run `retriever upgrade`.")
    'The sheet is empty. Choose another with Sheet.'
    """
    for option, name in _PAGE_TERMS.items():
        message = re.sub(rf"(?<!\S){re.escape(option)}", name, message)
    cause, *advice = re.split(r"(?<=\.) (?=[A-Z])", message)
    return " ".join([cause, *(sentence for sentence in advice if not _COMMAND_LINE.search(sentence))])


@contextmanager
def collect_messages(notes: list[str], level: int = logging.INFO) -> Iterator[None]:
    """Add the messages that this thread logs to `notes`, to show them to the person who asked for the work."""
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and (note := in_page_terms(record.getMessage())) not in notes:
                notes.append(note)

    package_logger, collector = logging.getLogger("retriever"), Collector(level)
    package_logger.addHandler(collector)
    try:
        yield
    finally:
        package_logger.removeHandler(collector)
