import csv
import io
from pathlib import Path
from random import Random

import numpy as np
import pytest
from samples import ontology_of, write_rows

from retriever import Normalizer, Ontology
from retriever.encoders.onnx_backend import OnnxEncoder
from retriever.eval import audit_opinions


def audited(run, index, file, *options):
    return list(csv.DictReader(io.StringIO(run("audit", "--index", index, file, "--format", "csv", *options).stdout)))


def findings(rows):
    return {(row["text"], row["coded_name"]): (row["reason"], row["proposal_name"]) for row in rows}


@pytest.mark.parametrize("most_fitted", [6000, 100])
def test_miscoded_rows_come_first_whether_or_not_the_index_has_learned_them(
    run, corpus, bert, monkeypatch, most_fitted
):
    monkeypatch.setattr(audit_opinions, "ENOUGH_QUERIES", most_fitted)
    rows, ontology = (
        list(csv.reader((corpus / "train.csv").read_text().splitlines()))[1:],
        Ontology.load(corpus / "terms.csv"),
    )
    true = {at + 2: rows[at][1] for at in Random(0).sample(range(len(rows)), 12)}
    for line, label in true.items():
        rows[line - 2][1] = f"C{(int(label[1:]) + 7) % 40}"
    write_rows("coded.csv", rows)
    Normalizer.build(ontology, model=bert).save("bare")
    Normalizer.build(ontology, "coded.csv", model=bert).save("learned")
    manifest = Path("learned/manifest.json").read_bytes()
    listed = audited(run, "learned", "coded.csv")
    assert {int(row["line"]): row["proposal_id"] for row in listed[:12]} == true
    assert (len(listed) < 24, Path("learned/manifest.json").read_bytes()) == (True, manifest)
    assert findings(audited(run, "bare", "coded.csv")) == findings(listed)


def test_each_row_has_its_reason_and_proposal(run, index):
    rows = [("qq vv", "Chills", f"a{n}") for n in range(3)] + [("QQ vv", "Rash", "b")]
    rows += [("hair loss", "Nausea", f"c{n}") for n in range(3)] + [("head pains", "Rash", "d"), ("rash", "Rash", "e")]
    listed = audited(run, index, write_rows("coded.csv", rows))
    assert findings(listed) == {
        ("QQ vv", "Rash"): ("same_text", "Chills"),
        ("hair loss", "Nausea"): ("exact_term", "Alopecia"),
        ("head pains", "Rash"): ("other_evidence", "Headache"),
    }
    assert {row["evidence"] for row in listed} == {
        "Other documents code this text as Chills in 3 rows.",
        "The text is a term of Alopecia. Other documents have the same coding in 2 rows.",
        "It is like the synonym “head pain” of Headache.",
    }
    suspicions = [float(row["suspicion"]) for row in listed]
    assert (len(listed), suspicions) == (5, sorted(suspicions, reverse=True))


@pytest.mark.usefixtures("index")  # It has had the model converted, which checks its true vectors.
def test_a_mistake_that_many_documents_repeat_is_told_by_the_terms(run, bert, monkeypatch):
    # A random model puts all texts close together, so these vectors are given.
    vectors = {"shiverings": 0, "shivering": 0, "alopecia": 1}
    monkeypatch.setattr(
        OnnxEncoder, "encode", lambda _, texts: np.eye(32, dtype="f")[[vectors.get(t, 2) for t in texts]]
    )
    Normalizer.build(ontology_of(A="Alopecia", B="Chills|shivering"), model=bert).save("index")
    listed = audited(run, "index", write_rows("coded.csv", [("shiverings", "Alopecia", str(n)) for n in range(12)]))
    assert (len(listed), findings(listed)) == (12, {("shiverings", "Alopecia"): ("far_from_terms", "Chills")})


def test_neither_its_document_nor_its_copy_in_the_index_vouches_for_a_row(run, terms, bert):
    write_rows("old.csv", [("head pains", "Rash")])
    run("build-index", terms, "--examples", "old.csv", "--model", bert, "-o", "index")
    for rows in ([("rash", "Rash"), ("head pains", "Rash")], [("head pains", "Rash", "d")] * 3):
        if len(rows) == 3:
            run("add-examples", "--index", "index", "--withdraw", "old.csv")
        assert {row["evidence"] for row in audited(run, "index", write_rows("new.csv", rows))} == {
            "It is like the synonym “head pain” of Headache."
        }


def test_an_approved_term_is_the_rule(run, terms, bert):
    write_rows("approved.csv", [("n/v", "Nausea|Chills"), ("hair loss", "Rash")])
    run("build-index", terms, "--approved", "approved.csv", "--model", bert, "-o", "index")
    rows = [("head pains", "Rash"), ("N/V", "Nausea"), ("n/v", "Chills|Nausea"), ("hair loss", "Rash")]
    listed = audited(run, "index", write_rows("coded.csv", rows))
    assert [(row["line"], row["reason"], row["proposal_name"]) for row in listed] == [
        ("3", "approved_term", "Nausea|Chills"),
        ("2", "other_evidence", "Headache"),
    ]


def test_a_sound_file_lists_nothing_and_an_unusable_one_is_refused(run, index):
    done = run("audit", "--index", index, write_rows("coded.csv", [("rash", "Rash"), ("spots", "")]), "-o", "out.csv")
    assert all(part in done.stderr for part in ("Listed 0 of 2 rows.", "no label (coded.csv, line 3)"))
    assert Path("out.csv").read_text(encoding="utf-8-sig").startswith("text,concept,line,suspicion,reason,")
    Path("empty.csv").write_text("text,concept\n")
    assert "no coded rows" in run("audit", "--index", index, "empty.csv", status=2).stderr
    run("audit", "--index", index, "coded.csv", "-o", "coded.csv", status=2)
