"""The page as a whole, with what failed first. report.html lays it out."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass

from qpsvm import files
from qpsvm.check.witnesses import HullWitness
from qpsvm.errors import InputError
from qpsvm.files.writing import PathLike
from qpsvm.report import layout
from qpsvm.report.derivation import derivation
from qpsvm.report.findings import Findings, concern, outcome
from qpsvm.report.programs import WHOLE, programs
from qpsvm.solution import Solution
from qpsvm.text import Table, as_name
from qpsvm.text.words import in_flags
from qpsvm.verify.compare.result import Comparison, PairwiseComparison

MOST_PAIRS_IN_FULL = 6
_MOST_VECTOR_POINTS = 1000  # past this a PNG is smaller than an SVG
_PHONE = 3.6, 3.9  # a figure's width and height, in inches


@dataclass(frozen=True)
class Picture:
    wide: str  # a data: address
    narrow: str  # the same, drawn for a phone
    caption: str


def check_name(path: PathLike) -> None:
    """Refuse a name such as report.pdf. Call it before long work."""
    try:
        files.check_ending(path, "HTML", ".html", ".htm")
    except InputError as error:
        raise InputError(f"{error} For a PDF, print the page from a browser.") from None


def write_report(
    comparison: Comparison | PairwiseComparison,
    path: PathLike,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write the result of `compare` as one HTML file. It refuses to replace any of `inputs`."""
    check_name(path)
    with files.atomic(path, inputs) as scratch:
        scratch.write_text(report_html(comparison), encoding="utf-8", errors="replace")


def report_html(comparison: Comparison | PairwiseComparison) -> str:
    """The verdict, the plot, the runs, the KKT table, the points, the QPs and the derivation."""
    import jinja2

    if isinstance(comparison, Comparison):
        data, sections, overview = comparison.problem.data, [Findings(comparison)], None
    elif isinstance(comparison, PairwiseComparison):
        data, (sections, overview) = comparison.data, _pairs(comparison)
    else:
        raise InputError(
            f"A report cannot show a {type(comparison).__name__}. Pass the result of qpsvm.compare."
        )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qpsvm.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = layout.Page()
    environment.filters |= {"block": page.block, "prose": page.prose}
    environment.filters |= {"concern": concern, "outcome": outcome}
    return environment.get_template("report.html").render(
        result=comparison,
        data=data,
        notes=list(map(in_flags, data.notes)),
        sections=sections,
        overview=overview,
        most_pairs=MOST_PAIRS_IN_FULL,
        whole=WHOLE,
        widths=layout.WIDTHS,
        picture=picture,
        programs=programs,
        derivation=derivation(sections[0].result, sections[0].worked),
    )


def _pairs(result: PairwiseComparison) -> tuple[list[Findings], Table]:
    """A section for each pair of classes, and the table of them, both with the worst first."""
    pairs = list(result.pairs.items())
    order = sorted(range(len(pairs)), key=lambda k: -concern(pairs[k][1]))
    sections = []
    for place, k in enumerate(order):
        names, pair = pairs[k]
        wanted = len(pairs) <= MOST_PAIRS_IN_FULL or concern(pair) > 0
        title = " against ".join(map(as_name, names))
        sections.append(Findings(pair, title, f"pair-{k}", wanted and place < MOST_PAIRS_IN_FULL))
    head, *lines = result.table().rows
    lines = [[*lines[k][:3], *lines[k][4:-1], outcome(pairs[k][1])] for k in order]
    return sections, Table([[*head[:3], *head[4:]], *lines], left=(0, 1, 6))


def picture(shown: Findings | PairwiseComparison) -> Picture | None:
    """The margin, the witness, or the regions of the pairs' vote, where there is one."""
    from qpsvm.plots import save

    drawn: Solution | HullWitness | list[Solution] | None
    if isinstance(shown, PairwiseComparison):
        data = shown.data
        drawn = [pair.solution for pair in shown.pairs.values() if pair.solution]
        if len(drawn) < len(shown.pairs) or data.X.shape[1:] not in ((1,), (2,)):
            return None
    else:
        data, witness = shown.result.problem.data, shown.result.witness
        drawn = witness if isinstance(witness, HullWitness) else shown.solution
    if drawn is None:
        return None
    kind, media = ("svg", "svg+xml") if len(data.y) <= _MOST_VECTOR_POINTS else ("png", "png")
    addresses = []
    for size in "screen", _PHONE:
        stream = io.BytesIO()
        try:
            caption = save(drawn, stream, size=size, format=kind)
        except InputError:  # some results have no picture, and the page stands without one
            return None
        encoded = base64.b64encode(stream.getvalue()).decode()
        addresses.append(f"data:image/{media};base64,{encoded}")
    return Picture(addresses[0], addresses[1], caption)
