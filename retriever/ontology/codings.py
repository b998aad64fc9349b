"""What a row of a coded file says of its concepts, whose columns a reviewer may have left at odds."""

from dataclasses import astuple, dataclass

from retriever.language.folding import fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology


@dataclass(frozen=True, slots=True)
class Coding:
    """Any of it may be empty. Several concepts' values are joined by "|"."""

    label: str = ""
    name: str = ""
    llt_code: str = ""
    llt_name: str = ""
    soc_code: str = ""
    soc_name: str = ""
    domain: str = ""
    release: str = ""

    @property
    def llt(self) -> str:
        return self.llt_code or self.llt_name

    @property
    def key(self) -> str:
        """The most specific of its labels."""
        return self.llt or self.label or self.name


def each_coding(coding: Coding, ontology: Ontology, labels: Labels) -> list[Coding]:
    """One for each concept. A label that was typed over stands alone, since the other cells speak of the old one."""
    keys = labels.split(coding.label or coding.key)
    if len(keys) == 1:
        each = [coding]
    else:
        cells = [[piece.strip() for piece in cell.split("|")] for cell in astuple(coding)]
        each = [Coding(*(own[at] if len(own) == len(keys) else "" for own in cells)) for at in range(len(keys))]
        each = [one if one.key else Coding(key) for one, key in zip(each, keys, strict=True)]
    return [Coding(one.label) if _typed_over(one, ontology, labels) else one for one in each]


def _typed_over(coding: Coding, ontology: Ontology, labels: Labels) -> bool:
    """Whether the name, and the LLT if there is one, agree on a concept that the label is not."""
    label, rest = labels.resolve(coding.label), labels.resolve(coding.llt or coding.name)
    if not (label and rest) or fold(coding.name) != fold(ontology[rest.concept_id].name):
        return False
    if label.replaces_obsolete or coding.label in ontology[label.concept_id].alt_ids:
        return False
    return label.concept_id != rest.concept_id or label.code not in ("", label.concept_id, rest.code)
