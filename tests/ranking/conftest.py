import pytest
from samples import ontology_of

from retriever import Normalizer

CLINIC = {
    "headache": "Headache",
    "menarche": "Menarche",
    "anorexia": "Anorexia|Loss of appetite",
    "alopecia": "Alopecia|Hair loss|Baldness",
    "insomnia": "Insomnia|Can't sleep",
    "hyper": "Hyperkalaemia",
    "weight": "Weight increased",
    "left": "Left ventricular failure",
    "type1": "Diabetes mellitus type 1",
    "diarrhoea": "Diarrhoea",
    "abdominal": "Abdominal pain",
    "leukaemia": "Acute lymphocytic leukaemia|ALL",
    "all": "All",
    "gap": "Gingival abscess periodontal|GAP",
    "nausea": "Nausea",
    "vomiting": "Vomiting",
    "hand": "Pain in hand",
    "foot": "Pain in feet",
    "neck": "Neck pain",
    "back": "Back pain",
    "hfmd": "Hand-foot-and-mouth disease",
    "E11.9": "Gout",
}


@pytest.fixture(scope="session")
def clinic(bert):
    return Normalizer.build(ontology_of(**CLINIC), model=bert)
