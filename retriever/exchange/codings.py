"""The cells in which a coded row names its concepts. A reviewer may have edited some of them and not the others."""

from dataclasses import astuple, dataclass, replace

from retriever.engine.details import llt_details
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Synonym
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology


@dataclass(frozen=True, slots=True)
class Coding:
    """The cells that name a row's concepts. Any may be empty, and several concepts' values are joined by "|"."""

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
        """The lower-level term's code or, failing that, its name."""
        return self.llt_code or self.llt_name

    @property
    def key(self) -> str:
        """The most specific label that the cells hold."""
        return self.llt or self.label or self.name


def split_coding(coding: Coding, ontology: Ontology, labels: Labels) -> list[Coding]:
    """Give a coding for each concept. A label that was edited stands alone, since the other cells are out of date."""
    keys = labels.split(coding.label or coding.key)
    if len(keys) == 1:
        each = [coding]
    else:
        cells = [[piece.strip() for piece in cell.split("|")] for cell in astuple(coding)]
        each = [Coding(*(own[at] if len(own) == len(keys) else "" for own in cells)) for at in range(len(keys))]
        each = [one if one.key else Coding(key) for one, key in zip(each, keys, strict=True)]
    each = [replace(one, label=labels.as_stored(one.label), llt_code=labels.as_stored(one.llt_code)) for one in each]
    return [Coding(one.label) if _label_was_edited(one, ontology, labels) else one for one in each]


def _label_was_edited(coding: Coding, ontology: Ontology, labels: Labels) -> bool:
    """Tell whether the name, and the LLT if there is one, agree on another concept than the label's."""
    label, rest = labels.resolve(coding.label), labels.resolve(coding.llt or coding.name)
    if not (label and rest) or fold(coding.name) != fold(ontology[rest.concept_id].name):
        return False
    if label.replaces_obsolete or coding.label in ontology[label.concept_id].alt_ids:
        return False
    return label.concept_id != rest.concept_id or label.code not in ("", label.concept_id, rest.code)


def concept_columns(concept: Concept, llt: Synonym | None) -> dict[str, str]:
    """Give the result columns of a concept that was chosen through this LLT, or through none."""
    return {"concept_id": concept.id, "concept_name": concept.name, **llt_details(llt), **concept.details}
