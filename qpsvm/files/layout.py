"""Where the table stands among a file's first rows: titles, the header, units, then data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, zip_longest
from statistics import mode
from typing import TypeAlias

from qpsvm.errors import InputError
from qpsvm.files.cells import LABEL, MISSING, kind, row_kinds
from qpsvm.files.declared import from_orange
from qpsvm.files.names import folded, lines_named, tidy

Row: TypeAlias = tuple[int, list[str]]  # a line's number and its cells
# The line of the column names, or 0 if there is none. To work it out: one of the names, or "".
Header: TypeAlias = int | str


@dataclass(frozen=True)
class Layout:
    names: list[str]  # one per column, "" where there is none
    top: int  # the line of the names, or 0
    start: int  # the first line of data
    usual: int  # how many columns most rows reach
    text: set[int]  # columns that hold words
    notes: list[str]
    roles: dict[int, str]


def reach(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)


def is_comment(cells: list[str]) -> bool:
    first = cells[0].strip() if cells else ""
    return first.startswith(("#", "%", "//", "```")) and first not in MISSING


def find_layout(rows: list[Row], header: Header) -> Layout:
    rows = list(dropwhile(lambda row: not reach(row[1]), rows))
    if orange := from_orange([cells for _, cells in rows[:3]]):
        names, roles, height = orange
        return Layout(names, rows[0][0], rows[0][0] + height, len(names), set(roles), [], roles)
    rows = [(line, cells) for line, cells in rows if reach(cells)]
    # The first columns of a very wide table tell as much as all of them.
    kinds = [row_kinds(cells[:100]) for _, cells in rows]
    typical = [i for i, row in enumerate(kinds) if "number" in row and not is_comment(rows[i][1])]
    if not typical and {reach(cells) for _, cells in rows} == {1}:  # words, as in a file of labels
        return Layout([""], 0, rows[0][0], 1, {0}, [], {})
    if not typical or 5 * len(typical) < len(rows) - typical[0]:
        raise InputError(
            "The rows hold no numbers. Pass a table with a row per point and numeric features; if "
            "this is one, name its `separator`."
        )
    typical = typical[len(typical) // 3 :] if len(typical) > 5 else typical
    usual = mode(reach(rows[i][1]) for i in reversed(typical))
    seen = Counter[tuple[int, str]]()
    for row, times in Counter(kinds[i] for i in typical).items():  # most rows are alike
        seen.update(dict.fromkeys(enumerate(row), times))
    used = {j for j, k in seen if k != "blank" and seen[j, "blank"] <= len(typical) / 2}
    numeric = {j for j in used if seen[j, "number"] > seen[j, "text"]}
    text = {j for j in used - numeric if seen[j, "text"] and j < usual}
    # For each row: what it has in the numeric columns, and whether it fills most columns.
    counts = {row: Counter(k for j, k in enumerate(row) if j in numeric) for row in set(kinds)}
    filled = {row: {j for j, k in enumerate(row) if k != "blank"} for row in counts}
    fills = {row: len(used - {0} - filled[row]) <= len(used) // 4 for row in counts}
    has, full = [counts[row] for row in kinds], [fills[row] for row in kinds]
    data = [i for i, n in enumerate(has) if n["number"] > n["text"] and not is_comment(rows[i][1])]
    first = next((i for i in data if full[i]), typical[0])

    def may_name(i: int) -> bool:
        (line, cells), (below, point) = rows[i], rows[first]
        if is_comment(cells):  # as numpy's savetxt writes it, just above the data
            return line + 1 == below and reach(cells) == reach(point)
        return full[i] or (line + 1 == below and reach(cells) > 1 and "number" not in kinds[i])

    notes = []
    if isinstance(header, str):
        above = [i for i in range(first) if has[i]["text"] and may_name(i)]
        top = max(above, key=lambda i: len(set(map(tidy, rows[i][1])) - {""}), default=None)
        if top is None and _is_numeric_header(rows[first:], header):
            top = first
            notes.append(f"Took line {rows[top][0]} as names. If it is data, pass `header=0`.")
    else:
        top = next((i for i, (line, _) in enumerate(rows) if line == header), None)
        if header and top is None:
            raise InputError(f"Line {header} holds no column names. Check `header`.")

    def is_data(i: int) -> bool:
        """Whether a row is neither a title, units nor a rule, though its numbers be missing."""
        if is_comment(rows[i][1]) or set(map(tidy, rows[i][1])) <= {"", "-", "–"}:
            return False
        if top is None:
            return i == first or (not has[i]["text"] and has[i]["number"] + has[i]["missing"] > 0)
        return i > top and (has[i]["number"] > 0 or not has[i]["text"])

    start = next(filter(is_data, range(len(rows))), None)
    if start is None:
        raise InputError("There are no rows below the header. Check the file and `header`.")
    if skipped := [rows[i][0] for i in range(start) if i != top]:
        notes.append(f"Left out {lines_named(skipped)}: text above the data.")
    if top is None:
        width = max(usual, mode(len(rows[i][1]) for i in typical))
        return Layout([""] * width, 0, rows[start][0], usual, text, notes, {})
    names = [tidy(cell) for cell in rows[top][1]]
    names[0] = re.sub(r"^[#%] *(?=\w)", "", names[0])
    if max(len(cells) for _, cells in rows[start:]) == sum(map(bool, names)):
        names = [name for name in names if name]  # they are parted by two tabs, to line up
    starts = [cells[0] for _, cells in rows[start:]]
    if len(names) == usual - 1 and len(set(starts)) == len(starts):
        names.insert(0, "")  # R gives the column of row names no header cell
    if len(names) < usual:
        raise InputError(
            f"Line {rows[top][0]} names {len(names)} columns, but the rows have {usual} cells. If "
            "numbers hold commas, save with ; between cells; or pass `header=0` to read no names."
        )
    names = names[: max(usual, reach(names))]
    return Layout(names, rows[top][0], rows[start][0], usual, text, notes, {})


def _is_numeric_header(rows: list[Row], name: str) -> bool:
    """Whether a first row of mostly numbers names the columns, as 0,1,2 or 400,410,class do."""
    (line, first), rest = rows[0], [cells for _, cells in rows[1:]]
    odd = []  # words that are new to a column of numbers or of repeated classes
    for cell, *below in zip_longest(first, *rest, fillvalue=""):
        if rest and kind(cell) == "text":
            words = Counter(folded(other) for other in below if kind(other) == "text")
            settled = not words or (len(words) > 1 and min(words.values()) > 1)
            if folded(cell) not in words and (settled or LABEL.fullmatch(folded(cell))):
                odd.append(cell)
    numbers = [tidy(cell) for cell in first if kind(cell) == "number"]
    counting = numbers == [str(k) for k in range(len(numbers))] and len(numbers) != 1
    if not odd:  # pandas numbers its columns. Among whole numbers, 0,1,2 is as likely a point.
        fractions = any(re.search(r"\d[.,]\d", tidy(cell)) for cells in rest[:5] for cell in cells)
        return counting and len(numbers) == reach(first) > (2 if fractions else 4)
    if counting or LABEL.fullmatch(folded(odd[-1])) or folded(name) in map(folded, odd):
        return True
    raise InputError(
        f"Line {line} mixes numbers with {odd[0]!r}, so it could be names or data. Pass "
        f"`header={line}` if it names the columns, or `header=0` if nothing does."
    )
