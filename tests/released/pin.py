"""Pin a release: store what its users would have on disk, with its answers and its public interface.

Run it with the release's code on the path, and commit the folder that it writes:

    git worktree add ../release COMMIT
    PYTHONPATH=../release:tests .venv/bin/python tests/released/pin.py tests/released/COMMIT

test_released.py then holds all later code to every such folder. A folder is never made again once it is committed.
"""

import json
import os
import sys
import zipfile
from contextlib import chdir
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from released.observe import OBSERVERS, interface, run
from releases import write_files
from samples import TERMS, noisy_rows, word, write_bert, write_corpus, write_language_model, write_rows
from serving import RELEASE, Service

from retriever import Normalizer, Ontology

# Concepts and texts on which the rules of language have something to say.
WORDED_TERMS = """\
020,Blood pressure increased,high blood pressure,Vascular
021,Blood pressure decreased,low blood pressure,Vascular
022,Left arm pain,,Pain
023,Diabetes type 1,,General
"""
WORDED_TEXTS = [
    *("", "HEADACHE", "head pains", "cold", "weak knees", "feel like crap", "zapped", "sore skull", "no rash"),
    *("blood pressure lower", "right arm pain", "diabetes type 2", "nausea and hair loss", "céphalgia"),
]
EXAMPLES = [("weak knees", "007", "a"), ("feel like crap", "008", "b"), ("bald", "None", "c")]
UPLOAD = "text,count\nzzyzx feeling,9\nzzyzx feelings,8\nRash,7\nsick and spotty,6\nn/a,5\ntête lourde,4\nqueasy,3\n"


def store_indexes(work):
    """An index with a fitted ranker and later changes, one in int8 with approximate search, and one for each head."""
    corpus = write_corpus(work / "corpus")
    lines = [line.removesuffix(",").removesuffix(",A7") for line in TERMS.splitlines()[1:]]
    terms = corpus / "terms.csv"
    terms.write_text("\n".join([terms.read_text(), *lines, WORDED_TERMS]))
    invented = [concept for concept in Ontology.load(terms) if concept.id.startswith("C")]
    coded = write_rows(work / "coded.csv", [*noisy_rows(invented, 300, seed=1), *EXAMPLES])
    bert = write_bert(work / "bert")

    run("build-index", terms, "--examples", coded, "--model", bert, "-o", "examples")
    run("add-examples", "--index", "examples", write_rows(work / "new.csv", [("zapped", "007"), ("sore skull", "NA")]))
    run("add-examples", "--index", "examples", "--withdraw", write_rows(work / "old.csv", [("feel like crap", "008")]))
    run("build-index", terms, "--model", bert, "--dtype", "int8", "--search", "ann", "-o", "int8")

    train = ["train", terms, "--examples", coded, "--device", "cpu", "--learning-rate", 0.01, "--epochs", 6]
    train += ["--set", "dtype=float32", "--set", "freeze_words=false"]
    run(*train, "--head", "classifier", "--model", bert, "-o", "classifier")
    run(*train, "--head", "generative", "--model", write_language_model(work / "gpt2", "gpt2"), "-o", "generative")
    texts = [*WORDED_TEXTS, *(text for text, _, _ in noisy_rows(invented, 6, seed=2))]
    # Another processor can move an int8 score enough to swap two close candidates, so int8 gets only clear texts.
    ranked = {result.text: result.candidates for result in Normalizer.load("int8").normalize(texts, top_k=2)}
    clear = [text for text, two in ranked.items() if two and two[0].score - two[1].score > 0.1]
    Path("texts.json").write_text(
        json.dumps({"int8": clear} | dict.fromkeys(("examples", "classifier", "generative"), texts))
    )


def store_review(work):
    """A MedDRA index, an upload in cp1252, and a log with every kind of entry."""
    run("build-index", write_files(work / "meddra", RELEASE), "--model", work / "bert", "-o", "meddra")
    with Service("--index", "meddra", "--decisions", "decisions.sqlite") as service:
        # The upload comes first. Its stored proposals then differ from any that are made after the decisions.
        upload = service.upload(UPLOAD.encode("cp1252")).removeprefix("/files/")
        proposed = {"concept_id": "1002", "confidence": 0.25}
        service.decide("zzyzx feeling", {"concept_id": "1001", "llt_code": "2003"}, proposed=proposed, file=upload)
        service.decide("sick and spotty", "1003", "1002", reviewer="B")
        service.decide("n/a", decision="uncodable")
        service.decide("tummy", "1003", source_code="X1")
        first = service.decide("tête lourde", "1001")
        mistake = service.decide("tête lourde", "1002", seen=first["id"])
        service.call(f"/decisions/{mistake['id']}/undo", {"reviewer": "A"})


def aligned_pairs(documents, seed):
    """Each document has a drug, an illness and a dose of its own, which a summarizer must copy."""
    random = Random(seed)
    for number in range(documents):
        drug, illness, dose = word(random).upper(), word(random), 100 + number
        for section in (
            (f"What is {drug}?", "Indications and usage", f"{drug} treats {illness}.", f"indicated for {illness} only"),
            (f"How should I take {drug}?", "Dosage and administration", f"Take {dose} mg.", f"the dose is {dose} mg"),
            (f"How should I store {drug}?", "Storage and handling", "Keep it at 25°C.", "keep cool"),
        ):
            names = ("document", "target_heading", "source_heading", "target_text", "source_text")
            yield json.dumps(dict(zip(names, (f"d{seed}.{number}", *section), strict=True))) + "\n"


def store_summarizer(work):
    (work / "pairs.jsonl").write_text("".join(aligned_pairs(40, seed=0)))
    settings = "embedding=16 hidden=24 attention=16 min_draft=1 max_draft=14 dtype=float32 dropout=0 epochs=16"
    changes = (f"--set={setting}" for setting in f"{settings} learning_rate=0.02 near_identical=1".split())
    run("summarize", "train", work / "pairs.jsonl", "-o", "summarizer", "--device", "cpu", *changes)
    Path("pairs.jsonl").write_text("".join(aligned_pairs(2, seed=1)))
    label = {"set_id": "x", "openfda": {"brand_name": ["Zorvex"]}, "storage_and_handling": ["keep cool"]}
    Path("label.json").write_text(json.dumps(label))


def pin(folder, work):
    os.environ |= {"HF_HUB_OFFLINE": "1", "RETRIEVER_CACHE": str(work / "cache")}
    folder.mkdir()
    (work / "stored").mkdir()
    with chdir(work / "stored"):
        store_indexes(work)
        store_review(work)
        store_summarizer(work)
        with zipfile.ZipFile(folder / "stored.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            for path in sorted(Path().rglob("*")):
                archive.write(path)
        for name, observe in OBSERVERS.items():
            (folder / f"{name}.json").write_text(json.dumps(observe(), indent=1) + "\n")
        (folder / "interface.txt").write_text("".join(f"{fact}\n" for fact in sorted(interface())))


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)  # For the service.
    with TemporaryDirectory() as scratch:
        pin(Path(sys.argv[1]).resolve(), Path(scratch))
