"""The kinds of section in a drug label, and how they make a document. The openFDA and SPL readers share this."""

import re
from collections.abc import Iterable, Sequence

from retriever.align.document import Document, Section
from retriever.align.guides import split_guide

GUIDE, INSERT = "spl_medguide", "spl_patient_package_insert"
UNCLASSIFIED = "spl_unclassified_section"

# openFDA's field, its LOINC code in SPL, and its title.
KINDS = (
    ("boxed_warning", "34066-1", "Boxed warning"),
    ("indications_and_usage", "34067-9", "Indications and usage"),
    ("dosage_and_administration", "34068-7", "Dosage and administration"),
    ("dosage_forms_and_strengths", "43678-2", "Dosage forms and strengths"),
    ("contraindications", "34070-3", "Contraindications"),
    ("warnings_and_cautions", "43685-7", "Warnings and precautions"),
    ("warnings", "34071-1", "Warnings"),
    ("precautions", "42232-9", "Precautions"),
    ("adverse_reactions", "34084-4", "Adverse reactions"),
    ("drug_interactions", "34073-7", "Drug interactions"),
    ("use_in_specific_populations", "43684-0", "Use in specific populations"),
    ("drug_abuse_and_dependence", "42227-9", "Drug abuse and dependence"),
    ("overdosage", "34088-5", "Overdosage"),
    ("description", "34089-3", "Description"),
    ("clinical_pharmacology", "34090-1", "Clinical pharmacology"),
    ("nonclinical_toxicology", "43680-8", "Nonclinical toxicology"),
    ("clinical_studies", "34092-7", "Clinical studies"),
    ("how_supplied", "34069-5", "How supplied/storage and handling"),
    ("storage_and_handling", "44425-7", "Storage and handling"),
    ("information_for_patients", "34076-0", "Patient counseling information"),
    (UNCLASSIFIED, "42229-5", "Unclassified"),
    (GUIDE, "42231-1", ""),
    (INSERT, "42230-3", ""),
    ("instructions_for_use", "59845-8", ""),
    ("spl_product_data_elements", "48780-1", ""),
    ("package_label_principal_display_panel", "51945-4", ""),
    ("recent_major_changes", "43683-2", ""),
    ("references", "34093-5", ""),
)
# A kind without a title is no source: it is written for patients, or is not prose about the drug.
_TITLES = {field: title for field, _, title in KINDS}


def label_document(id: str, names: Sequence[str], parts: Iterable[tuple[str, str]]) -> Document:
    """Make a document from `parts`, each a section's openFDA field and text. It takes the first of `names`."""
    parts = [(field, " ".join(text.split())) for field, text in parts if text.strip()]
    guides = [text for field, text in parts if field == GUIDE] or [text for field, text in parts if field == INSERT]
    for_patients = [text for field, text in parts if field in (GUIDE, INSERT, "instructions_for_use")]
    technical = [(field, text) for field, text in parts if _TITLES.get(field) != ""]
    by_field: dict[str, list[str]] = {}
    for place, (field, whole) in enumerate(technical):
        # openFDA gives a subsection twice, on its own and within its section.
        if any(whole in other and (whole != other or at < place) for at, (_, other) in enumerate(technical)):
            continue
        text = whole
        for leaflet in for_patients:  # Some labels print it within the last section, where it would find itself.
            text = text.replace(leaflet, "")
        by_field.setdefault(_kind_by_title(text) if field == UNCLASSIFIED else field, []).append(text.strip())
    # The order settles ties, and that of JSON's keys means nothing.
    fields = [field for field in _TITLES if field in by_field] + sorted(by_field.keys() - _TITLES.keys())
    sources = (_source(field, " ".join(by_field[field])) for field in fields)
    targets = (section for guide in dict.fromkeys(guides) for section in split_guide(guide, names))
    return Document(id, names[0] if names else id, tuple(source for source in sources if source.text), tuple(targets))


def _kind_by_title(text: str) -> str:
    """The kind of an unclassified section, going by its title. Some labels give a numbered section no code."""
    titled = (field for field, title in _TITLES.items() if title and re.match(_title_pattern(title), text))
    return next(titled, UNCLASSIFIED) if text[:1].isdigit() else UNCLASSIFIED


def _source(field: str, text: str) -> Section:
    title = _TITLES.get(field) or field.replace("_", " ").capitalize()
    return Section(title, re.sub(_title_pattern(title), "", text).strip(), title.lower())


def _title_pattern(title: str) -> str:
    """A pattern for a title at the start of its section, such as "1 INDICATIONS & USAGE"."""
    words = r"[ /]+".join("(?:and|&)" if word == "and" else re.escape(word) for word in re.split("[ /]", title))
    return rf"(?i)^(?:\d+\.? )?{words}\b:?"
