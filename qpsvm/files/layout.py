"""Where the table stands among a file's first rows: titles, the header, units, then data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any, TypeAlias

from qpsvm.errors import InputError
from qpsvm.files.cells import kind, quantity
from qpsvm.files.names import folded, lines_named, tidy

Row: TypeAlias = tuple[int, Sequence[Any]]  # a line's number and its cells


@dataclass(frozen=True)
class Layout:
    header: list[str] | None  # one name per column, "" where there is none
    start: int  # the first line of data
    width: int
    usual: int  # how many columns most rows reach
    text: set[int]  # columns that hold words
    notes: list[str]


def reach(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((j for j in range(len(cells), 0, -1) if str(cells[j - 1]).strip()), 0)


def is_comment(cells: Sequence[Any]) -> bool:
    return bool(cells) and str(cells[0]).startswith(("#", "%", "@", "//", "```"))


def first_rows(rows: Iterator[Row], header: int | None) -> list[Row]:
    """Enough rows to see the header and what follows it."""
    head, plain = [], 0
    for line, row in rows:
        head.append((line, row))
        plain += bool(reach(row)) and not is_comment(row) and line > (header or 0)
        if plain == 300 or (plain > 40 and plain * len(row) > 3000):
            break
    return head


def find_layout(rows: list[Row], header: int | None) -> Layout:
    """`header` is the line of the column names, 0 if there is none, or None to work it out."""
    rows = [(line, cells) for line, cells in rows if reach(cells)]
    # The first columns of a very wide table tell as much as all of them.
    kinds = [[kind(cell) for cell in cells[:100]] for _, cells in rows]
    typical = [i for i, row in enumerate(kinds) if "number" in row and not is_comment(rows[i][1])]
    if not typical or 5 * len(typical) < len(rows) - typical[0]:
        raise InputError(
            "The rows hold no numbers. Pass a table with a row per point and numeric features; if "
            "this is one, name its --separator."
        )
    typical = typical[len(typical) // 3 :] if len(typical) > 5 else typical
    usual = mode(reach(rows[i][1]) for i in reversed(typical))
    seen = Counter((j, k) for i in typical for j, k in enumerate(kinds[i]))
    used = {j for j, k in seen if k != "blank" and seen[j, "blank"] <= len(typical) / 2}
    numeric = {j for j in used if seen[j, "number"] > seen[j, "text"]}

    def among_numbers(i: int, wanted: str) -> int:
        return sum(k == wanted and j in numeric for j, k in enumerate(kinds[i]))

    def is_full(i: int) -> bool:
        blank = used - {0} - {j for j, k in enumerate(kinds[i]) if k != "blank"}
        return len(blank) <= len(used) // 4

    def is_data(i: int) -> bool:
        return among_numbers(i, "number") > among_numbers(i, "text") and not is_comment(rows[i][1])

    def is_units(i: int) -> bool:
        dashes = set(map(tidy, rows[i][1])) <= {"", "-", "–"}
        return dashes or (among_numbers(i, "text") > 0 and not among_numbers(i, "number"))

    first = next((i for i in range(len(rows)) if is_data(i) and is_full(i)), typical[0])
    if header is None:
        above = [i for i in range(first) if is_full(i) and among_numbers(i, "text")]
        # A comment names the columns, as numpy's savetxt has it, only just above the data.
        above = [i for i in above if not is_comment(rows[i][1]) or _fits(rows[i], rows[first])]
        top = max(above, key=lambda i: len(set(map(tidy, rows[i][1])) - {""}), default=None)
        if top is None and _is_numeric_header(rows[first:]):
            top = first
        elif top is None and first and _looks_like_names(rows[first - 1], rows[first]):
            top = first - 1
    else:
        top = next((i for i, (line, _) in enumerate(rows) if line == header), None)
        if header and top is None:
            raise InputError(f"Line {header} holds no column names. Check --header.")
    if top is None:
        data = (i for i in range(first) if is_data(i) and not among_numbers(i, "text"))
        start = next(data, first)
    else:
        start = next((i for i in range(top + 1, len(rows)) if not is_units(i)), top + 1)
    if start == len(rows):
        raise InputError("There are no rows below the header. Check the file and --header.")
    skipped = [rows[i][0] for i in range(start) if i != top]
    notes = [f"Left out {lines_named(skipped)}: text above the data."] if skipped else []
    text = {j for j in used - numeric if seen[j, "text"] and j < usual}
    if top is None:
        width = max(usual, mode(len(rows[i][1]) for i in typical))
        return Layout(None, rows[start][0], width, usual, text, notes)
    if top == first and header is None:
        notes.append(f"Took line {rows[top][0]} as names. If it is data, pass --header 0.")
    names = [tidy(cell) for cell in rows[top][1]]
    names[0] = re.sub(r"^[#%] *(?=\w)", "", names[0])
    starts = [cells[0] for _, cells in rows[start:]]
    if len(names) == usual - 1 and len(set(starts)) == len(starts):
        names.insert(0, "")  # R gives the column of row names no header cell
    if len(names) < usual:
        raise InputError(
            f"Line {rows[top][0]} names {len(names)} columns, but the rows have {usual} cells. If "
            "numbers hold commas, save with ; between cells; or pass --header 0 to read no names."
        )
    width = max(usual, reach(names))
    return Layout((names + [""] * width)[:width], rows[start][0], width, usual, text, notes)


def _looks_like_names(row: Row, data: Row) -> bool:
    words = all(kind(cell) == "text" for cell in row[1][: reach(row[1])]) and not is_comment(row[1])
    return words and row[0] + 1 == data[0] and reach(row[1]) > 1


def _fits(comment: Row, data: Row) -> bool:
    return comment[0] + 1 == data[0] and reach(comment[1]) == reach(data[1])


def _is_numeric_header(rows: list[Row]) -> bool:
    """Whether a first row of mostly numbers names the columns, as 0,1,2 or 400,410,class do."""
    (line, first), rest = rows[0], [cells for _, cells in rows[1:]]
    values = [quantity(cell, ".") for cell in first]
    numbers = [value[0] for value in values if value and value[0] == value[0]]
    rising = len(numbers) > 1 and numbers == sorted(set(numbers))
    counting = rising and numbers == list(range(len(numbers)))
    sure, odd = False, []  # the cells that are unlike all below them
    for j, (cell, value) in enumerate(zip(first, values, strict=True)):
        if not ((value and value[1]) or kind(cell) == "text"):
            continue
        column = [cells[j] for cells in rest if j < len(cells)]
        counts, name = Counter(map(folded, column)), folded(cell)
        if name in counts or not column:
            continue
        below = [quantity(other, ".") or quantity(other, ",") for other in column]
        unlike = all(other and not (value and other[1] == value[1]) for other in below)
        if unlike or name in ("class", "label", "target") or min(counts.values()) > 1 < len(counts):
            odd.append(cell)
            sure |= counting or (rising and (unlike or name in ("class", "label", "target")))
            sure |= unlike and value is not None and all(v is None or v[1] for v in values)
    if odd and not sure:
        raise InputError(
            f"Line {line} mixes numbers with {odd[0]!r}, so it could be names or data. Pass "
            f"--header {line} if it names the columns, or --header 0 if nothing does."
        )
    fractions = any(re.search(r"\d[.,]\d", tidy(cell)) for cells in rest[:5] for cell in cells)
    plain = not any(re.search("[.,]", tidy(cell)) for cell in first) and all(values)
    return sure or (counting and plain and len(numbers) > (2 if fractions else 4))
