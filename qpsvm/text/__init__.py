"""The one renderer for results, derivations and the report, and the words that messages share.

Whatever is shown is a list of `blocks`, which one of the `styles` writes as terminal text,
Markdown, LaTeX or HTML. The command imports this package as it starts, so it loads no numerics.
"""

from qpsvm.text.blocks import Table
from qpsvm.text.printable import Printable
from qpsvm.text.words import as_name, count, figure, joined, json_ready, row_list, shortened

__all__ = [
    "Printable",
    "Table",
    "as_name",
    "count",
    "figure",
    "joined",
    "json_ready",
    "row_list",
    "shortened",
]
