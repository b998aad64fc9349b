import pytest

from retriever.errors import RetrieverError
from retriever.io.tables import Row


@pytest.mark.parametrize("name", ["input.jsonl", "input.json", "-"])
def test_values_become_text_under_the_union_of_keys(read, name):
    table = read('{"text": "a\u2028b", "n": 1.10}\n\n{"Text": null, "l": ["x", 7, true], "n": {"k": 1e3}}\n{}\n', name)
    assert table.header == ("text", "n", "l")
    assert table.rows == [
        Row(1, ("a\u2028b", "1.10", "")),
        Row(3, ("", '{"k": 1e3}', "x|7|true")),
        Row(4, ("", "", "")),
    ]


def test_keys_that_share_a_line_stay_apart(read):
    assert read('{"Text": "a"}\n{"Text": "b", "text": "c"}', "-").rows == [Row(1, ("a", "")), Row(2, ("b", "c"))]


def test_half_an_emoji_is_replaced_and_reported(texts, caplog):
    assert texts('{"text": "ouch \\ud83d"}', "-") == ["ouch \ufffd"]
    assert "line 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": "b', "line 2: not valid JSON"),
        ('[{"text": "a"}]', "line 1: not a JSON object"),
        ('{"text": "a", "text": "b"}', "'text' occurs twice"),
        ('{"words": "a"}', "'words'.*--text-column"),
    ],
)
def test_faults_name_the_line(read, content, message):
    with pytest.raises(RetrieverError, match=message):
        read(content, "-")
