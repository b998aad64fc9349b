import datetime
import io

import pytest
import xlsxwriter
from openpyxl import Workbook

from retriever.errors import RetrieverError
from retriever.io.tables import Row


def workbook(formats=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for place, number_format in formats:
            sheet[place].number_format = number_format
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (10016964.0, "General", "10016964"),
        (7, "000", "007"),
        (1250, '"HP:"0000000', "HP:0001250"),
        (8.4, "000.00", "008.40"),
        (1001, "000-0000", "000-1001"),
        (123456789, "000-0000;;", "12345-6789"),
        (5550123456, r"[$-409]\(000\)\ 000\-0000", "(555) 012-3456"),
        (23457, '####"-"#', "2345-7"),
        (7, r"0\ ", "7"),
        (1001, "#,##0", "1001"),
        (5, '0 "mg"', "5"),
        (1001, "0.00E+00", "1001"),
        (1.256, "0.0", "1.256"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (datetime.datetime(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "dd/mm/yy hh:mm", "2024-02-01T09:30:00"),
        ("a_x000D_\nb", "General", "a\nb"),
    ],
)
def test_cells_become_text(texts, value, number_format, expected):
    assert texts(workbook([("A2", number_format)], data=[["text"], [value]]), "input.xlsx") == [expected]


def test_titles_margins_and_blank_rows(read):
    rows = [[None, "Report"], [], [None, "id", "Reaction"], [None, 1, "rash"], [], [None, 2, None, "a note"]]
    table = read(workbook(data=rows), "-")
    assert table.header == ("id", "Reaction", "")
    assert table.rows == [Row(4, ("1", "rash", "")), Row(6, ("2", "", "a note"))]


def test_a_list_keeps_its_empty_text_but_not_formatted_rows_below(texts):
    assert texts(workbook([("A9", "0")], data=[["rash"], [], ["cough"]]), "input.xlsx") == ["rash", "", "cough"]


def test_the_only_sheet_with_the_columns_is_used(texts):
    assert texts(workbook(notes=[["Read me"]], empty=[], data=[["text"], ["rash"]]), "input.xlsx") == ["rash"]


def test_several_fitting_sheets_need_a_choice(texts):
    data = workbook(May=[["text"], ["rash"]], June=[["text"], ["cough"]], Empty=[])
    assert texts(data, "input.xlsx", sheet="june") == texts(data, "input.xlsx", sheet="2") == ["cough"]
    for sheet, message in [(None, "--sheet one of 'May', 'June'"), ("July", "no sheet 'July'"), ("Empty", "is empty")]:
        with pytest.raises(RetrieverError, match=message):
            texts(data, "input.xlsx", sheet=sheet)


def test_unknown_headers_are_listed(read):
    with pytest.raises(RetrieverError, match=r"'id', 'words'.*--text-column"):
        read(workbook(data=[["id", "words"], [1, "rash"]]), "input.xlsx")


def test_a_formula_without_a_result_is_never_silently_empty(read, caplog):
    with pytest.raises(RetrieverError, match="cell B2: the formula has no saved result"):
        read(workbook(data=[["id", "text"], [1, "=A2"]]), "input.xlsx")
    assert read(workbook(data=[["text", "sum"], ["rash", "=1+1"]]), "input.xlsx").rows == [Row(2, ("rash", "=1+1"))]
    assert "no saved result" in caplog.text


def test_a_formula_with_a_result_gives_the_result(texts):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write_formula("A2", '=LOWER("RASH")', None, "rash")
    assert texts(buffer.getvalue(), "input.xlsx") == ["rash"]
