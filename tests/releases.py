"""Invented releases in the layouts of licensed terminologies, and the ways that files get saved anew."""

import gzip
import zipfile
from pathlib import Path

# Each turns text into the bytes of a file.
SAVINGS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.rstrip("\n").replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def write_files(folder, files, saving=str.encode):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(saving(text))
    return Path(folder)


def zipped(folder):
    target = Path(f"{folder}.zip")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in Path(folder).rglob("*"):
            archive.write(path, path.relative_to(Path(folder).parent))
        archive.writestr("__MACOSX/._x", "litter")
    return target


def atom(cui, text, source="AAA", language="ENG", status="S|PF|Y", suppress="N"):
    term, string, preferred = status.split("|")
    return f"{cui}|{language}|{term}|L1|{string}|S1|{preferred}|A1||||{source}|SY|1|{text}|0|{suppress}||\n"


def link(first, relation, second, source="AAA"):
    return f"{first}|A1|AUI|{relation}|{second}|A2|AUI||R1||{source}|{source}|||N||\n"


UMLS = {
    "META/MRCONSO.RRF": atom("C9000001", "Head pain")
    + atom("C9000001", "Headache", "BBB", status="P|PF|Y")
    + atom("C9000001", "HA", suppress="Y")
    + atom("C9000001", "Céphalée", language="FRE")
    + atom("C9000002", '"Sick" ménière, NA')
    + atom("C9000003", "Pain")
    + atom("C9000004", "Old word", suppress="O")
    + atom("C9000005", "Aspirin", "BBB"),
    "META/MRSTY.RRF": "".join(f"C900000{n}|T184|A2|Sign or Symptom|AT1||\n" for n in range(1, 5))
    + "C9000005|T121|A1|Pharmacologic Substance|AT2||\n",
    "META/MRREL.RRF": link("C9000001", "PAR", "C9000003")
    + link("C9000001", "CHD", "C9000002")
    + link("C9000003", "PAR", "C9000002", "BBB")
    + link("C9000003", "PAR", "C9000003")
    + link("C9000005", "PAR", "C9000004", "BBB")
    + link("C9000005", "RO", "C9000001"),
    "META/MRCUI.RRF": "C8000001|2090AA|SY|||C9000001|Y|\nC8000002|2090AA|RO|||C9000003|Y|\n",
    "META/MRDOC.RRF": "RELEASE|umls.release.name|release_info|2099AA|\n",
}

_CONCEPTS = [
    ("1", "Kidney disease", "Condition", "STD", "Disorder", "S", ""),
    ("2", "Diabetes", "Condition", "STD", "Disorder", "S", ""),
    ("3", "Family history", "Observation", "STD", "Context", "S", ""),
    ("4", "NA", "Measurement", "LAB", "Lab Test", "S", ""),
    ("5", 'Wound of 5" or more, "deep', "Condition", "STD", "Disorder", "S", ""),
    ("6", "Disease", "Condition", "STD", "Disorder", "S", ""),
    ("7", "Body systems", "Condition", "STD", "Heading", "C", ""),
    ("11", "Renal trouble", "Condition", "SRC", "Code", "", ""),
    ("12", "Sugar with kidney trouble", "Condition", "SRC", "Code", "", ""),
    ("13", "Kin with bad kidneys", "Observation", "SRC", "Code", "", ""),
    ("14", "Road accident", "Condition", "STD", "Disorder", "", "U"),
    ("15", "Sugar and salt", "Condition", "SRC", "Code", "", ""),
    ("16", "Kin with bad kidneys", "Observation", "SRC", "Code", "", ""),
]
_MAPS_TO = [*((n, n) for n in range(1, 7)), (11, 1), (12, 1), (12, 2), (13, 3), (14, 1), (15, 2), (15, 4), (16, 3)]
_LINKS = [
    *((*pair, "Maps to", "") for pair in _MAPS_TO),
    (11, 2, "Maps to", "D"),
    (13, 1, "Maps to value", ""),
    (1, 6, "Is a", ""),
    (6, 2, "Subsumes", ""),
    (6, 7, "Is a", ""),
]
_DATES = ("19700101", "20991231")
ATHENA_ROWS = {
    "CONCEPT.csv": [
        (
            *("concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_class_id", "standard_concept"),
            *("concept_code", "valid_start_date", "valid_end_date", "invalid_reason"),
        ),
        *((*row[:6], f"00{row[0]}", *_DATES, row[6]) for row in _CONCEPTS),
    ],
    "CONCEPT_RELATIONSHIP.csv": [
        ("concept_id_1", "concept_id_2", "relationship_id", "valid_start_date", "valid_end_date", "invalid_reason"),
        *((str(first), str(second), kind, *_DATES, invalid) for first, second, kind, invalid in _LINKS),
    ],
    "CONCEPT_SYNONYM.csv": [
        ("concept_id", "concept_synonym_name", "language_concept_id"),
        ("1", "Nephropathy", "4180186"),
        ("1", "Nefropatía", "4182511"),
        ("12", "Sweet kidneys", "4180186"),
    ],
    "VOCABULARY.csv": [("vocabulary_id", "vocabulary_name", "vocabulary_version"), ("None", "OMOP", "v5.0 01-JAN-99")],
}
ATHENA = {name: "".join("\t".join(row) + "\n" for row in rows) for name, rows in ATHENA_ROWS.items()}


def meddra(release, terms):
    """`terms` gives each PT's code its name, its SOC's digit and its other LLTs. "!" marks a non-current one."""
    files = {"pt.asc": "", "llt.asc": "", "mdhier.asc": "", "meddra_release.asc": f"{release}$English$$$$"}
    for pt, (name, soc, llts) in terms.items():
        files["pt.asc"] += f"{pt}${name}$$900{soc}$$$$$$$$\n"
        files["mdhier.asc"] += f"{pt}$910{soc}$920{soc}$900{soc}${name}$HLT {soc}$HLGT {soc}$SOC {soc}$S$$900{soc}$Y$\n"
        for code, llt in {pt: name, **llts}.items():
            files["llt.asc"] += f"{code}${llt.lstrip('!')}${pt}$$$$$$${'N' if llt[0] == '!' else 'Y'}$$\n"
    return files
