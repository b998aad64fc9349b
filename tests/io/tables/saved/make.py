"""Write the files in this folder that no Python library can write. It needs LibreOffice's `soffice` and `readstat`."""

import datetime
import gzip
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas
import pyreadstat
from openpyxl import Workbook

HERE = Path(__file__).parent
CELLS = [
    ("Céphalée\n  two  lines", "General"),
    ("007", "@"),
    (10016964, "General"),
    (7, "000"),
    (1001, "000-0000"),
    (10203, r"00\.00\.00"),
    (1250, '"HP:"0000000'),
    (8.4, "000.00"),
    (1.256, "0.0"),
    (10016964, "#,##0"),
    (-5, "General"),
    (0.5, "0%"),
    (datetime.datetime(2024, 2, 1), "dd/mm/yy"),
    (datetime.datetime(2024, 2, 1, 9, 30), "dd/mm/yy hh:mm"),
    (datetime.time(9, 30), "hh:mm"),
    ('=LOWER("RASH")', "General"),
    ("=NA()", "General"),
    ("=1/0", "General"),
]


def make(folder):
    book = Workbook()
    for title in ("Hidden", "Notes", "Cases"):
        book.create_sheet(title)
    book.remove(book.active)
    book.active = 2
    book["Hidden"].append(["text"])
    book["Hidden"].append(["old"])
    book["Hidden"].sheet_state = "hidden"
    book["Notes"].append(["Read me"])
    for row in ([None, "Report"], [], [], [None, "id", "text"]):
        book["Cases"].append(row)
    for line, (value, number_format) in enumerate(CELLS, 5):
        book["Cases"].append([None, line, value])
        book["Cases"].cell(line, 3).number_format = number_format
    for _ in range(2):
        book["Cases"].append([None, "same", "same"])
    book.save(Path(folder, "cases.xlsx"))
    for kind in ("xls", "ods", "xlsx"):
        subprocess.run(
            ["soffice", "--headless", "--convert-to", kind, "--outdir", HERE, "cases.xlsx"], cwd=folder, check=True
        )

    frame = pandas.DataFrame({"USUBJID": ["007", "NA"], "text": ["Céphalée", ""], "term": [90000010.0, None]})
    pyreadstat.write_dta(frame, Path(folder, "ae.dta"))
    subprocess.run(["readstat", "ae.dta", "ae.sas7bdat"], cwd=folder, check=True)
    Path(HERE, "ae.sas7bdat.gz").write_bytes(gzip.compress(Path(folder, "ae.sas7bdat").read_bytes(), mtime=0))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(scratch)
