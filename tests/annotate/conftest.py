import pytest
from samples import ontology_of

from retriever import Normalizer

FINDINGS = {
    "fever": "Fever|Pyrexia",
    "rash": "Rash",
    "cough": "Cough",
    "asthma": "Asthma",
    "seizure": "Seizure",
    "ataxia": "Ataxia",
    "tremor": "Tremor",
    "nausea": "Nausea",
    "vomiting": "Vomiting",
    "both": "Nausea and vomiting",
    "pain": "Pain",
    "chest": "Chest pain",
    "knee": "Knee pain",
    "hip": "Hip pain",
    "long": "Long face",
    "narrow": "Narrow face",
    "ears": "Long ears",
    "low": "Low-set ears",
    "colitis": "Colitis",
    "uc": "Ulcerative colitis",
    "acute": "Colitis, acute",
    "wilson": "Wilson disease",
    "liver": "Enlarged liver",
    "speech": "Absent speech",
    "cafe": "Café-au-lait spot",
    "all": "Acute lymphocytic leukaemia|ALL",
    "death": "Death|Died",
    "shock": "Septic shock",
}


@pytest.fixture(scope="package")
def findings_index(tmp_path_factory, index):
    folder = tmp_path_factory.mktemp("findings") / "findings.idx"
    Normalizer.build(ontology_of(**FINDINGS), model=index).save(folder)
    return folder


@pytest.fixture(scope="package")
def findings(findings_index):
    return Normalizer.load(findings_index)
