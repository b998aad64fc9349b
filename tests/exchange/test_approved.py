import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from releases import SAVINGS, meddra, write_files

from retriever import Normalizer

LIST = "text,concept\nweak knees,Malaise\nno rash,Rash\nH/N,Headache|010\n"


@pytest.fixture
def own(run, index):
    return Path(shutil.copytree(index, "index"))


def approve(run, text, *options, status=0):
    Path("list.csv").write_text(text, encoding="utf-8")
    return run("add-examples", "--index", "index", "--approved", "list.csv", *options, status=status).stderr


def rows(run, *arguments):
    return list(csv.DictReader(io.StringIO(run(*arguments).stdout), delimiter="\t"))


def answers(texts, **options):
    return [(r.concept_id, r.decision) for r in Normalizer.load("index").normalize(texts, **options)]


@pytest.mark.parametrize("saving", SAVINGS)
def test_an_approved_term_is_auto_whatever_examples_flags_and_precision_say(run, own, saving):
    write_files(".", {"list.csv": LIST}, SAVINGS[saving])
    assert answers(["weak knees", "no rash"])[0] == ("007", "auto")
    assert "Added 3 approved terms" in run("add-examples", "--index", own, "--approved", "list.csv").stderr
    expected = [("008", "auto"), ("012", "auto"), ("NA|010", "auto")]
    for options in ({"precision": 0.999}, {"ranker": "cosine"}, {"split_composites": True}):
        assert answers(["Weak  KNEES", "no rash", "h/n"], **options) == expected
    assert "3 approved terms" in run("info", own).stdout


def test_several_concepts_share_a_row_unless_texts_are_split(run, own):
    approve(run, LIST)
    (row,) = rows(run, "normalize", "--index", own, "--top-k", 3, "H/N")
    assert (row["concept_name"], row["matched_source"]) == ("Headache|Nausea", "approved")
    split = rows(run, "normalize", "--index", own, "--split-composites", "H/N")
    assert [(r["part"], r["concept_id"], r["decision"]) for r in split] == [("1", "NA", "auto"), ("2", "010", "auto")]
    for options in ([], ["--split-composites"]):
        exported = run("normalize", "--index", own, *options, "--format", "sssom", "--include-auto", "H/N").stdout
        assert ("\tHeadache\t" in exported, "\tNausea\t" in exported) == (True, True)


def test_sources_and_restrictions_hold_for_approved_terms(run, own):
    assert "no approved terms" in run("normalize", "--index", own, "--sources", "approved", "rash", status=2).stderr
    approve(run, LIST)
    assert answers(["weak knees", "rash"], sources="approved") == [("008", "auto"), (None, "no_match")]
    assert answers("weak knees", sources="name,example")[0][0] == "007"
    within = Normalizer.load(own).normalize(["H/N", "no rash"], restrict={"subtree": ["NA", "012"]})
    assert [result.matched_source == "approved" for result in within] == [False, True]


def test_a_term_holds_only_in_its_context_and_the_list_comes_back_out(run, own, terms, bert):
    approve(run, "text,concept,site\nsore,Headache,Head\nsore,Rash,Arm\nH/N,NA|010,\n", "--context-column", "site")
    run("info", own, "--approved", "-o", "out.xlsx")
    Path("coded.csv").write_text("words,concept,where\nachy,NA,head\n")
    beside = ["--examples", "coded.csv", "--text-column", "words", "--context-column", "where"]
    run("build-index", terms, "--model", bert, "--approved", "out.xlsx", *beside, "-o", own, "--overwrite")
    found = answers(["sore"] * 3 + ["H/N"], context=[{"x": "head"}, {"x": "ARM"}, None, None], sources="approved")
    assert [concept_id for concept_id, _ in found] == ["NA", "012", None, "NA|010"]


def test_a_later_list_replaces_a_term_and_a_withdrawn_one_is_gone(run, own):
    approve(run, LIST)
    assert "1 approved term had other concepts" in approve(run, "text,concept\nNo rash,Chills\nweak knees,008\n")
    run("add-examples", "--index", own, "--examples", "list.csv")
    assert answers("no rash", sources="approved") == [("011", "auto")]
    assert "Withdrew 3 approved terms" in approve(run, LIST, "--withdraw")
    assert rows(run, "info", own, "--approved") == []


def test_a_release_that_knows_no_approved_terms_must_refuse_the_index(run, own):
    def catalog_version():
        return json.loads((own / "manifest.json").read_text())["parts"]["catalog"]["version"]

    assert catalog_version() == 1
    approve(run, LIST)
    assert catalog_version() == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,concept\nH/N,Headache|Nausia\n", "line 2: 'Nausia' is not in the ontology"),
        ("text,concept\nsore,Headache\nSore,Rash\n", "lines 2, 3: one text is mapped in two ways"),
        ("text,concept\nsore,\n", "line 2"),
        ("text,concept\n,Rash\n", "line 2: the row has no text"),
        ("text,concept\n", "no approved terms"),
        ("text,concept_id,decision\nsore,012,auto\n", "whose decision is 'accepted'"),
    ],
)
def test_a_faulty_list_changes_nothing(run, own, text, message):
    before = (own / "manifest.json").read_bytes()
    assert message in approve(run, text, status=2)
    assert (own / "manifest.json").read_bytes() == before


def test_usagi_approves_only_its_approved_rows(run, own):
    header = "sourceCode,sourceName,mappingStatus,conceptId,mappingType\n"
    approve(run, header + "a,both,APPROVED,011,MAPS_TO\na,both,APPROVED,012,MAPS_TO\nb,other,UNCHECKED,012,MAPS_TO\n")
    assert answers(["both", "other"], sources="approved") == [("011|012", "auto"), (None, "no_match")]


def test_upgrade_checks_the_terms_and_its_output_is_the_new_list(run, bert):
    old = {"10": ("Headache", 1, {"11": "Head pain", "12": "Sore head"}), "20": ("Rash", 2, {"21": "Spots"})}
    new = {"10": ("Headache", 1, {"12": "!Sore head"}), "20": ("Rash", 2, {"21": "Spots", "11": "Head pain"})}
    releases = [write_files(name, meddra(name, terms)) for name, terms in (("1.0", old), ("2.0", new))]
    Path("list.csv").write_text("text,concept\nmoved,11\nretired,12\nboth,21|10\n")
    run("build-index", releases[0], "--model", bert, "--approved", "list.csv", "-o", "old.idx")
    building = ["build-index", releases[1], "--model", bert, "-o", "index", "--approved"]
    assert "LLT 12 is not current" in run(*building, "list.csv", status=2).stderr
    for source in (["old.idx"], ["list.csv", "--old", releases[0]]):
        run("upgrade", source[0], releases[1], *source[1:], "--model", bert, "-o", "new.csv")
        checked = csv.DictReader(Path("new.csv").read_text(encoding="utf-8-sig").splitlines())
        assert [row["upgrade_status"] for row in checked] == ["moved", "review", "unchanged"]
        assert "left out 1 row not accepted (line 3)" in run(*building, "new.csv", "--overwrite").stderr
        results = Normalizer.load("index").normalize(["moved", "retired", "both"], sources="approved")
        assert [(r.concept_id, r.llt_code) for r in results] == [("20", "11"), (None, None), ("20|10", "21|10")]


def test_a_term_that_looks_like_a_formula_survives_its_export(run, own):
    approve(run, "text,concept\n+ve for spots,Rash\n")
    run("info", own, "--approved", "-o", "out.csv")
    exported = Path("out.csv").read_text(encoding="utf-8-sig")
    assert "'+ve for spots" in exported
    approve(run, exported.replace("012,Rash", "008,Malaise"))
    assert answers(["+ve for spots"]) == [("008", "auto")]
