"""A comparison as one self-contained page, which opens offline and runs no script."""

from qpsvm.report.page import report_html, write_report

__all__ = ["report_html", "write_report"]
