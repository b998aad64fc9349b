def test_documents_are_annotated_as_in_python(start, index):
    service = start(index)
    [[first, second], none] = service.call("/annotate", {"documents": ["😀 Hair loss, no rash.", None]})["results"]
    assert [(m["start"], m["text"], m["concept_name"], m["status"]) for m in (first, second)] == [
        *((2, "Hair loss", "Alopecia", "present"), (16, "rash", "Rash", "absent"))
    ]
    assert none == []
    restricted = {"documents": ["Hair loss and nausea."], "restrict": {"subtree": "Gut"}}
    assert [m["text"] for m in service.call("/annotate", restricted)["results"][0]] == ["nausea"]


def test_too_much_text_is_refused(start, index):
    assert "in parts" in start(index).call("/annotate", {"documents": ["a" * 600_000] * 2}, status=400)["detail"]
