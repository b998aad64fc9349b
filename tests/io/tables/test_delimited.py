import gzip

import pytest

from retriever.errors import RetrieverError
from retriever.io.tables import Column, Row

CLEAN = [("007", "nausea, vomiting"), ("NA", ""), ("None", 'a "fuzzy" head')]
BODY = '007,"nausea, vomiting"\nNA,\nNone,"a ""fuzzy"" head"\n'


@pytest.mark.parametrize("name", ["input.csv", "input.tsv", "input.txt", "-"])
@pytest.mark.parametrize(
    "content",
    [
        "id,text\n" + BODY,
        "ID, Reaction \n" + BODY,
        "sep=,\nid,text\n" + BODY,
        'Report, "May\n\nid,verbatim\n' + BODY,
        "Reaction,\nid,reaction\n" + BODY + ",\n\n",
        "Exported:,today\n\nid,text\n" + BODY,
        "# Exported: today, by me\nid,text\n" + BODY,
        f"```csv\nid,text\n{BODY}```\n",
        "id,text,,\n" + BODY.replace("\n", ",,\n"),
        'id;text\n007;nausea, vomiting\n\nNA\n;\nNone;"a ""fuzzy"" head"',
        'id\ttext\n007\tnausea, vomiting\nNA\t\nNone\ta "fuzzy" head\n',
        '"id"\t"text"\n"007"\t"nausea, vomiting"\n"NA"\t""\n"None"\t"a ""fuzzy"" head"\n',
        'id, text\n007, "nausea, vomiting"\nNA, \nNone, a "fuzzy" head\n',
    ],
)
def test_every_layout_gives_the_clean_rows(read, content, name):
    table = read(content, name)
    assert [row.cells for row in table.rows] == CLEAN
    assert table.positions == {"text": 1}


def test_gzip_on_standard_input(read):
    table = read(gzip.compress(f"id,text\n{BODY}".encode()), "-")
    assert (table.name, [row.cells for row in table.rows]) == ("standard input", CLEAN)


def test_lines_are_the_files_and_skipped_rows_are_reported(read, caplog):
    table = read('Secret title\n\n,text\n0,"two\nlines"\n\n1, a\u2028b\x85c\x0b \n')
    assert table.header == ("", "text")
    assert table.rows == [Row(4, ("0", "two\nlines")), Row(7, ("1", " a\u2028b\x85c\x0b "))]
    assert table.cell(table.rows[0], "concept") == ""
    assert "2 rows (lines 1, 2) above the header" in caplog.text
    assert "1 row (line 6) left blank" in caplog.text
    assert "Secret" not in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        ['"brain zaps', "rash", "cough"],
        ['"brain zaps" all day', "rash"],
        ['"brain zaps', "rash", 'lump of 2"'],
        ['"brain zaps', 'lump of 2"'],
        ['"brain zaps"', 'a 2" lump'],
    ],
)
def test_stray_quotes_in_an_unquoted_tsv_are_text(texts, cells):
    assert texts("id\ttext\n" + "".join(f"1\t{cell}\n" for cell in cells), "input.tsv") == cells


def test_a_quoted_tsv_keeps_its_line_breaks_and_tabs(texts):
    assert texts('id\ttext\n1\t"a\nb"\n2\t"c\td"\n', "input.tsv") == ["a\nb", "c\td"]


def test_a_tsv_row_with_line_breaks_in_two_cells_is_one_row(texts):
    assert texts('id\ttext\tnote\n1\t"a\nb"\t"c\nd"\n', "input.tsv") == ["a\nb"]


def test_a_very_long_cell(texts):
    assert texts("id,text\n1," + "a" * 200_000) == ["a" * 200_000]


@pytest.mark.parametrize("name", ["list.txt", "-"])
@pytest.mark.parametrize(
    "lines",
    [
        ["nausea, vomiting"],
        ["nausea, vomiting", "fever, chills"],
        ['"brain zaps"', "", '"open', "rash; itch"],
        ["1,25-dihydroxyvitamin D low", "rash", "cough"],
        ["rash", "reaction", "text", "cough"],
        ["rash, reaction", "cough"],
        ["rash", "swelling, reaction", "fever, chills"],
    ],
)
def test_plain_lines_stay_whole(read, lines, name):
    table = read("\n".join(lines) + "\n\n", name)
    assert table.header == ("text",)
    assert [row.cells for row in table.rows] == [(line,) for line in lines]


@pytest.mark.parametrize(
    "content",
    [
        'Text\n"nausea, vomiting"\n\nrash\n',
        "text\nnausea, vomiting\n\nrash\n",
        'Side effects\n\nReaction\n"nausea, vomiting"\n""\nrash\n',
        '# Exported: today\nReaction\n"nausea, vomiting"\n\nrash\n',
        '"nausea, vomiting"\n\nrash\n',
        'text,\n"nausea, vomiting",\n,\nrash,\n,\n',
        '"nausea, vomiting",\n,\nrash,\n',
    ],
)
def test_one_column_keeps_an_empty_text(texts, content):
    assert texts(content) == ["nausea, vomiting", "", "rash"]


@pytest.mark.parametrize("name", ["input.csv", "input.txt", "-"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Report\n\n"])
def test_a_table_with_unknown_headers_is_never_read_as_lines(read, name, delimiter, title):
    with pytest.raises(RetrieverError, match=r"'case', 'words'.*--text-column.*--delimiter none"):
        read(title + "case,words\n1,rash\n2,reaction\n3,text\n4,cough\n".replace(",", delimiter), name)


def test_a_table_typed_with_spaces_is_not_prose(read):
    with pytest.raises(RetrieverError, match="--text-column"):
        read("case, words\n1, rash\n2, cough\n", "-")


def test_a_row_of_data_that_reads_like_a_header_stays_data(texts):
    assert texts("kind,reaction\nfree,rash\nterm,text\n") == ["rash", "text"]


def test_the_delimiter_can_be_named(texts):
    assert texts('a,b\n"c",d\n', delimiter="none") == ["a,b", '"c",d']
    assert texts("id$text\n1$rash\n", delimiter="$") == ["rash"]
    assert texts("id\ttext\n1\trash\n", delimiter="tab") == ["rash"]
    with pytest.raises(RetrieverError, match="--delimiter must be"):
        texts("text\n", delimiter="ab")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,rash\n2,nausea, vomiting\n", "line 3: the row has 3 cells but the header has 2"),
        ('id,text\n1,"rash\n2,cough\n', "line 2: a cell opens with a double quote"),
        ('id,text\n1,"rash\n2,"cough"\n', "line 2: a cell opens with a double quote"),
        ('"id"\t"text"\n"1"\t"ras', "line 2: a cell opens with a double quote"),
        ("reaction,verbatim\na,b\n", "'reaction', 'verbatim'. Choose one with --text-column"),
        ("Exported:,today\nid,text\n1,rash\n", "If line 2 is the header"),
        ("Reaction\ncase,words\n1,rash\n", "line 2: the row has 2 cells but the header on line 1 has 1"),
        ("text,text\na,b\n", "Rename"),
        ("Text,TEXT\na,b\n", "several columns"),
    ],
)
def test_ambiguous_tables_name_the_cause(read, content, message):
    with pytest.raises(RetrieverError, match=message):
        read(content)


def test_the_role_beats_an_alias_and_an_exact_match_beats_a_loose_one(texts):
    assert texts("reaction,TEXT\na,b\n") == ["b"]
    assert texts("Text,text\na,b\n") == ["b"]


def test_a_chosen_header(read):
    columns = [
        Column("text", chosen="PT_name", option="--text-column"),
        Column("concept", ("pt name",), required=False),
    ]
    assert read("text,PT Name\na,b\n", columns=columns).positions == {"text": 1}
    with pytest.raises(RetrieverError, match=r"no column 'PT_name'.*--text-column"):
        read("rash\ncough\n", "list.txt", columns)


def test_two_required_columns_name_the_missing_one(read):
    with pytest.raises(RetrieverError, match=r"no column 'name'\. Its headers are 'id', 'words'"):
        read("id,words\n1,rash\n", columns=[Column("id"), Column("name")])


def test_a_header_alone_is_an_empty_table(read):
    assert read("id,reaction\n", "-").rows == []
