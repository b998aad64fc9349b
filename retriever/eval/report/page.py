"""Write a report as one HTML page. Its prose and layout are in templates/report.html."""

from pathlib import Path

from retriever.eval.report import charts, tables
from retriever.eval.report.content import Report
from retriever.io.pages import write_page


def write_report(report: Report, path: Path) -> None:
    with charts.drawing():
        write_page("report.html", path, report=report, charts=charts, tables=tables)
