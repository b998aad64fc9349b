from retriever.language.lexicon.lexicon import read_lexicon


def test_a_lexicons_lists_are_read_as_an_ontologys(tmp_path, caplog):
    (path := tmp_path / "ours.tsv").write_text("terms\tphrases\nRash\t['spots, red', 'hives']\nFever\thot|#N/A\n")
    assert [row.phrases for row in read_lexicon(path).phrases] == [("spots, red", "hives"), ("hot",)]
    assert not caplog.text
    path.write_text("terms\tphrases\nRash\tspots; hives\n")
    assert read_lexicon(path).phrases[0].phrases == ("spots; hives",)
    assert "Join several by '|', not ';'" in caplog.text
