"""The scorecards of several solvers on the same cases, as one table."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from qpsvm.errors import InputError
from qpsvm.files import documents
from qpsvm.files.writing import PathLike, check_output, write_csv
from qpsvm.text import Printable, Table, count, figure, json_ready
from qpsvm.verify.grade.scorecard import Scorecard

_SUFFIXES = ".csv", ".tex", ".md", ".html", ".txt", ".pdf"


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard(Printable):
    cards: dict[str, Scorecard]  # by solver, in the order given

    @property
    def passed(self) -> bool:
        return all(card.passed for card in self.cards.values())

    def __bool__(self) -> bool:
        return self.passed

    def check(self) -> None:
        """For a test: raise AssertionError, with the scorecard of the first solver that failed."""
        __tracebackhide__ = True
        for card in self.cards.values():
            card.check()

    @property
    def first(self) -> Scorecard:
        """A card to read the cases and the terms from, which all share."""
        return next(iter(self.cards.values()))

    def measurements(self, solver: str) -> list[tuple[float, float]]:
        """(seconds, error) of each answer that the solver gave to a problem with an optimum."""
        card = self.cards[solver]
        pairs = [(trial.seconds, card.error(trial)) for trial in card.trials.values()]
        return [(seconds, error) for seconds, error in pairs if error is not None and error >= 0]

    def records(self) -> list[dict[str, Any]]:
        """A row of plain values for each solver. A group that it skipped entirely is None."""
        return [self._record(name, card) for name, card in self.cards.items()]

    def _record(self, name: str, card: Scorecard) -> dict[str, Any]:
        record: dict[str, Any] = {"solver": name}
        for group, trials in card.groups.items():
            outcomes = Counter(trial.outcome for trial in trials.values())
            record[group] = None if outcomes.keys() == {"skipped"} else outcomes["passed"]
        counts, measured = card.counts, self.measurements(name)
        return record | {
            "passed": counts["passed"],
            "wrong": counts["wrong"],
            "undecided": counts["undecided"],
            "no_answer": counts["crashed"] + counts["refused"] + counts["timeout"],
            "skipped": counts["skipped"],
            "cases": counts.total(),
            "median_error": median(error for _, error in measured) if measured else None,
            "median_seconds": median(seconds for seconds, _ in measured) if measured else None,
            "verdict": "passed" if card.passed else "failed",
            "why": card.why,
        }

    def table(self) -> Table:
        """The cases passed in each group, the other outcomes, and the median error and time."""
        first, records = self.first, self.records()
        groups = list(first.groups) if len(first.groups) > 1 else []
        others = ["wrong", "undecided", "no_answer", "skipped"]
        others = [key for key in others if any(record[key] for record in records)]
        head = [*(f"{g} ({len(first.groups[g])})" for g in groups), f"all ({len(first.trials)})"]
        head += [key.replace("_", " ") for key in others]
        rows = [["solver", *head, first.measure, "seconds"]]
        for record in records:
            counts = [figure(record[key]) for key in (*groups, "passed", *others)]
            error, seconds = record["median_error"], record["median_seconds"]
            rows.append([record["solver"], *counts, figure(error, ".0e"), figure(seconds, ".2g")])
        return Table(rows)

    @property
    def caption(self) -> str:
        error = "objective gap" if self.first.gap else "largest KKT violation"
        return (
            f"Cases passed at {self.first.terms}. The last two columns are medians over a solver's "
            f"answers: of the {error}, and of the time."
        )

    def parts(self) -> list[str | Table]:
        lines = [f"{name}: {card.why}." for name, card in self.cards.items() if not card.passed]
        passed = len(self.cards) - len(lines)
        lines.append(f"{passed} of {count(len(self.cards), 'solver')} passed.")
        return [self.caption, self.table(), "\n".join(lines)]

    def write(self, path: PathLike) -> None:
        """Save `records` as .csv, or the table as .tex, .md, .html, .txt or .pdf."""
        check_table_path(path)
        if Path(path).suffix.lower() == ".csv":
            records = self.records()
            write_csv(path, list(records[0]), [list(record.values()) for record in records])
        else:
            documents.save(path, [self.caption, self.table()], "Solvers graded")

    def to_dict(self) -> Any:
        cards = [card.to_dict() for card in self.cards.values()]
        return json_ready({"passed": self.passed, "table": self.records()}) | {"solvers": cards}


def check_table_path(path: PathLike, inputs: list[str | None] | None = None) -> None:
    """Refuse a path that cannot or must not be written."""
    check_output(path, inputs or ())
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} names no table format. End it in one of {', '.join(_SUFFIXES)}.")
