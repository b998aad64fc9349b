"""The documents and sections that the readers return and the methods compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A row for each section that looks for a partner, and a column for each candidate. 0 or less is no match.
Scores = NDArray[np.float64]

OPENING = "(opening)"  # The key of whatever stands before a document's first heading.


@dataclass(frozen=True, slots=True)
class Section:
    """One section of a document. `heading` is as printed, and `key` is its form for comparing across documents."""

    heading: str
    text: str
    key: str

    @property
    def whole(self) -> str:
        """The heading and the text together."""
        return f"{self.heading} {self.text}".strip()

    @property
    def title(self) -> str:
        """The section's name in results. A paragraph has no heading, so it goes by its number."""
        return "" if self.key == OPENING else self.heading or self.key


@dataclass(frozen=True)
class Document:
    """The sections of a technical text (`sources`) and of its plain-language version (`targets`), if it has one."""

    id: str
    name: str
    sources: tuple[Section, ...]
    targets: tuple[Section, ...]


# A method of alignment. It takes the sections that look for a partner (queries) and their candidates.
Scorer = Callable[[Sequence[Section], Sequence[Section]], Scores]
