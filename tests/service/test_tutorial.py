import re
import shlex
import shutil
from pathlib import Path

from serving import Service

from retriever.ontology.readers import detection
from retriever.ontology.readers.hpo import hpo_path

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial"
NAMES = ("Headache", "Nausea", "Vertigo", "Fatigue", "Alopecia", "Tinnitus", "Insomnia")
DECISIONS = {
    "my hair is falling out": ["Alopecia"],
    "dizzy and sick to my stomach": ["Vertigo", "Nausea"],
    "zapped of all energy": ["Fatigue"],
    "no headache": [],
}


def review(arguments):
    with Service(*arguments) as service:
        home = service.upload(Path("reports.csv").read_bytes())
        assert DECISIONS.keys() <= {item["text"] for item in service.call(f"{home}/items")}
        for text, names in DECISIONS.items():
            ids = [service.call(f"/concepts?q={name}")["concepts"][0]["concept_id"] for name in names]
            service.decide(text, *ids, decision="accepted" if ids else "uncodable")


def test_the_tutorials_commands(run, index, monkeypatch):
    """With a few of HPO's terms and a tiny model, so that it is quick and needs no network."""
    stanzas = hpo_path().read_text(encoding="utf-8").split("\n\n")
    kept = [stanza for stanza in stanzas if any(f"\nname: {name}\n" in stanza for name in NAMES)]
    Path("hp.obo").write_text("\n\n".join([stanzas[0], *kept]), encoding="utf-8")
    monkeypatch.setattr(detection, "hpo_path", lambda: Path("hp.obo"))
    shutil.copy(TUTORIAL / "reports.csv", ".")
    said = {}
    for line in re.findall(r"(?m)^retriever (.*)", (TUTORIAL / "README.md").read_text(encoding="utf-8")):
        command, *arguments = shlex.split(line)
        if command == "serve":
            review(arguments)
        else:
            said[command] = run(
                command, *arguments, *(["--model", index] * (command in ("build-index", "train")))
            ).stdout
    assert "headache,41,HP:0002315,Headache," in Path("coded.csv").read_text()
    assert ("Vertigo|Nausea" in said["decisions"], "\tFatigue\t" in said["normalize"]) == (True, True)
    mappings = [
        line.split("\t") for line in Path("reports.sssom.tsv").read_text().splitlines() if line.startswith("source:")
    ]
    assert [row[3] for row in mappings] == ["HP:0001596", "HP:0002321", "HP:0002018", "HP:0012378", "sssom:NoTermFound"]
