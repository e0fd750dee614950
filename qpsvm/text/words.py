"""Counts, lists and numbers, worded alike in every message and result."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, SupportsInt

_NUMBER = re.compile(r"-?[\d.]{1,24}(e[-+]\d+)?")


def count(n: SupportsInt, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"1 {noun}" if int(n) == 1 else f"{int(n):,} {noun}s"


def row_list(rows: Iterable[int], most: int = 8, noun: str = "row") -> str:
    """'row 3', 'rows 0 and 1', 'rows 0, 1, 2 and 40 more'."""
    names = [str(row) for row in rows]
    if not names:
        return f"no {noun}"
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"{noun} {names[0]}" if len(names) == 1 else f"{noun}s {joined(names)}"


def joined(words: Sequence[str]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def figure(value: float | None, form: str = ".8g") -> str:
    """A number for a table; a dash where there is none."""
    if value is None or math.isnan(value):
        return "–"
    return format(float(value), form) if value else "0"


def as_name(value: object) -> str:
    """A label as text. A float keeps all its digits, since the last may tell two classes apart."""
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def shortened(values: Iterable[object], width: int = 40, among: Iterable[object] = ()) -> list[str]:
    """The values as names of about this width, with … in the middle of a longer one.

    They are left longer where that is needed to tell them apart, from each other and from `among`.
    A number is never cut.
    """

    def cut(name: str) -> str:
        if len(name) <= width or _NUMBER.fullmatch(name):
            return name
        return f"{name[: width // 2]}…{name[1 - width // 2 :]}"

    names = list(map(as_name, values))
    distinct = {*names, *map(as_name, among)}
    while len(set(map(cut, distinct))) < len(distinct):
        width += width // 4 + 1
    return list(map(cut, names))


def json_ready(value: Any) -> Any:
    """Plain lists, numbers and strings, with null for a number that is not finite."""
    value = value.tolist() if hasattr(value, "tolist") else getattr(value, "value", value)
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


# The library's keywords that the commands have as flags.
_FLAGS = (
    "annotate|chunk_size|classes|decimal|drop_missing|encoding|exact|features|gap|gram|group|"
    "header|ignore|kernel|label|leave_one_out|max_breakpoints|max_C|memory_limit|positive|"
    "separator|sheet|show|skip_lines|standardize|strict|support|time_limit|tol"
)


def in_flags(message: object) -> str:
    """The library's words for the command line: `time_limit` is --time-limit, `a=b` is --a b."""

    def flag(found: re.Match[str]) -> str:
        if found[2] == "False":
            return f"--no-{found[1]}"
        value = "" if found[2] in (None, "True") else f" {found[2]}"
        return "--" + found[1].replace("_", "-") + value

    return re.sub(rf"`({_FLAGS})(?:=([^`]*))?`", flag, str(message))
