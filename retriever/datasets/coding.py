"""Resolve examples' labels to an ontology's concepts, and report every example for which that fails."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from retriever.datasets.example import Example
from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.labels import Labels, Target
from retriever.runtime.limits import MAX_TEXT_CHARACTERS
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

# With no ontology to ask, "+" joins codes, which have a digit on either side of it, and not the words of "CD4+ count".
_JOINS = re.compile(r"\||(?<=\d)\s*\+\s*(?=\S*\d)")
_MOST_LABELS_LISTED = 50
_MOST_LABEL_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class Coded:
    """One text of an example, paired with one of its concepts. `code` is the LLT's code, if the label gave one."""

    text: str
    concept_id: str
    code: str
    example: Example


@dataclass(frozen=True, slots=True)
class Label:
    """One of an example's labels, with its concept if it has one. `place` is the number of "|" before the label."""

    text: str
    target: Target | None
    place: int = 0

    @property
    def key(self) -> str:
        """The id of the label's concept, or the label itself if it names none."""
        return self.target.concept_id if self.target else self.text


def parts_of(text: str) -> list[str]:
    """Split a composite mention into its parts.

    >>> parts_of("breast cancer|ovarian cancer"), parts_of("|")
    (['breast cancer', 'ovarian cancer'], ['|'])
    """
    return [part for part in text.split("|") if fold(part)] or [text]


def resolve_labels(examples: Sequence[Example], labels: Labels, *, fate: str) -> list[list[Label]]:
    """Resolve each example's labels, and warn of unknown ones. `fate` tells the user what becomes of those."""
    resolved = [_resolve(example.label.strip(), labels) for example in examples]
    unknown: dict[str, list[Example]] = defaultdict(list)
    replaced = []
    for example, found in zip(examples, resolved, strict=True):
        for label in found:
            if label.target is None:
                unknown[label.text].append(example)
        if any(label.target and label.target.replaces_obsolete for label in found):
            replaced.append(example)
    if unknown:
        listing = _list_unknown(unknown, labels)
        labelled = [found for found in resolved if found]
        if 2 * (lost := sum(not any(label.target for label in found) for found in labelled)) > len(labelled):
            raise RetrieverError(
                f"The labels of {lost:,} of {counted(len(labelled), 'example')} do not fit this ontology. "
                f"Check the ontology and --label-column.\n{listing}"
            )
        logger.warning("%s cannot be matched to a concept (%s):\n%s", counted(len(unknown), "label"), fate, listing)
    report(replaced, "with an obsolete label, taken as its replacement")
    return resolved


def label_keys(example: Example, labels: Labels) -> set[str]:
    """Give the `Label.key` of each of an example's labels, without warning of unknown ones."""
    return {label.key for label in _resolve(example.label.strip(), labels)}


def concepts_of(examples: Sequence[Example], labels: Labels | None) -> list[frozenset[str]]:
    """Give the ids of each example's concepts. A label that is unknown, or any if `labels` is None, is its own id."""
    if labels is None:
        return [frozenset(filter(None, map(fold, _JOINS.split(example.label)))) for example in examples]
    return [
        frozenset(label.key for label in found) for found in resolve_labels(examples, labels, fate="taken as given")
    ]


def code_examples(examples: Sequence[Example], labels: Labels) -> list[Coded]:
    """Pair each usable example's text with its concepts. A composite mention's nth part goes with its nth label."""
    if overlong := [example for example in examples if len(example.text) > MAX_TEXT_CHARACTERS]:
        raise RetrieverError(
            f"{_locations(overlong)}: an example's text may have up to {MAX_TEXT_CHARACTERS:,} characters, as a "
            "query's may. Give each finding a row, or choose another --text-column."
        )
    coded, no_text, no_label, uneven = [], [], [], []
    for example, found in zip(examples, resolve_labels(examples, labels, fate="left out"), strict=True):
        parts = parts_of(example.text) if len(found) > 1 else [example.text]
        if not fold(example.text):
            no_text.append(example)
        elif not found:
            no_label.append(example)
        elif len(parts) not in (1, found[-1].place + 1):
            uneven.append(example)
        else:
            pairs = dict.fromkeys((parts[label.place if len(parts) > 1 else 0], label.target) for label in found)
            coded += [Coded(text, target.concept_id, target.code, example) for text, target in pairs if target]
    report(no_text, "left out for having no text")
    report(no_label, "left out for having no label")
    report(uneven, "left out for having more parts than labels, or fewer")
    if examples and not coded:
        raise RetrieverError("No example has both a text and a label. Check --text-column and --label-column.")
    return _keep_codes_of_llt_files(coded)


def is_lower_level(named: Target | Coded) -> bool:
    """Tell whether a label names an LLT other than the one that repeats its PT."""
    return named.code not in ("", named.concept_id)


def _keep_codes_of_llt_files(examples: Sequence[Coded]) -> list[Coded]:
    """Give LLT codes to the examples of files that are coded to LLTs, and to no others.

    A PT's code and name are also an LLT's, so they mean that LLT only in a file where some label is lower-level.
    """
    lower_level = {coded.example.file for coded in examples if is_lower_level(coded)}
    return [
        replace(coded, code=(coded.code or coded.concept_id) if coded.example.file in lower_level else "")
        for coded in examples
    ]


def report(examples: Sequence[Example], what: str) -> None:
    """Warn about these examples, if there are any, by file and line. `what` says what happened to them."""
    if examples:
        logger.warning("%s %s (%s).", counted(len(examples), "example"), what, _locations(examples))


def _resolve(text: str, labels: Labels) -> list[Label]:
    """Split a cell into its labels, and resolve each."""
    if whole := labels.resolve(text):
        return [Label(text, whole)]
    found = []
    for place, piece in enumerate(filter(None, map(str.strip, text.split("|")))):
        # "+" joins labels too, but it also occurs within names ("CD4+ count"), known or not.
        parts = [part.strip() for part in piece.split("+")]
        joins = all(map(labels.resolve, parts)) or (all(parts) and any(map(labels.is_code, parts)))
        found += [
            Label(part, labels.resolve(part), place)
            for part in (parts if joins and not labels.resolve(piece) else [piece])
        ]
    return found


def _list_unknown(unknown: dict[str, list[Example]], labels: Labels) -> str:
    commonest = sorted(unknown, key=lambda label: -len(unknown[label]))[:_MOST_LABELS_LISTED]
    lines = [
        f"  {_locations(unknown[label])}: {label[:_MOST_LABEL_CHARACTERS]!r} {labels.explain(label)}"
        for label in commonest
    ]
    if len(unknown) > len(commonest):
        lines.append(f"  and {len(unknown) - len(commonest):,} rarer labels")
    return "\n".join(lines)


def _locations(examples: Sequence[Example]) -> str:
    lines: dict[str, list[int]] = defaultdict(list)
    for example in examples:
        lines[example.file].append(example.line)
    return "; ".join(f"{file}, {on_lines(at)}" if file else on_lines(at, "example") for file, at in lines.items())
