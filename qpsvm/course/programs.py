"""`grade_folder`: marks for the solvers that a class handed in."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qpsvm.course.marks import Mark, Marks
from qpsvm.errors import InputError
from qpsvm.files.names import tidy
from qpsvm.files.writing import PathLike, atomic
from qpsvm.text import count, joined
from qpsvm.verify.grade import grade
from qpsvm.verify.grade.scorecard import Scorecard
from qpsvm.verify.grade.suite import unused
from qpsvm.verify.grade.trials import Trial

_ENDINGS = {
    "wrong": "is wrong",
    "crashed": "crashes",
    "refused": "finds no optimum where there is one",
    "timeout": "runs out of time",
    "undecided": "cannot be judged, for rounding",
    "skipped": "is skipped",
}


@dataclass(frozen=True, repr=False)
class ProgramMarks(Marks):
    """A mark for each case passed, and the scorecards behind them."""

    cards: Mapping[str, Scorecard] = field(default_factory=dict)

    def gradescope(self, student: str) -> dict[str, Any]:
        """One student's results as Gradescope reads them: a test for each case."""
        tests = [
            {
                "name": f"{group}: {name}",
                "number": f"{g}.{k}",
                "score": int(trial.outcome == "passed"),
                "max_score": 1,
                "status": "passed" if trial.outcome == "passed" else "failed",
                "output": "" if trial.outcome == "passed" else f"This case {_fault(trial)}.",
            }
            for g, (group, trials) in enumerate(self.cards[student].groups.items(), 1)
            for k, (name, trial) in enumerate(trials.items(), 1)
        ]
        # Gradescope may read `output` as HTML unless told, and it holds the student's own text.
        formats = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
        row = self[student]
        return {"score": row.marks, "output": row.feedback, **formats, "tests": tests}

    def write_gradescope(self, student: str, path: PathLike) -> None:
        """Save one student's results.json."""
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(self.gradescope(student), indent=1), encoding="ascii")


def grade_folder(folder: PathLike, function: str = "fit", **options: Any) -> ProgramMarks:
    """Grade each student's solver, strictly: a case that is skipped earns no mark.

    folder: holds a .py file for each student, or a folder with one that defines the function.
        The files are run with your rights.
    options: those of `grade`, such as groups, tol and time_limit.
    """
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise InputError(f"{folder} is no folder. Name the one with the submissions.")
    submissions: dict[str, Path] = {}
    others = []
    for path in sorted(filter(_is_work, root.iterdir())):
        if path.is_dir() or path.suffix == ".py":
            name = _as_text(path.name if path.is_dir() else path.stem)
            submissions[unused(name, submissions)] = path
        else:
            name = _as_text(path.name)
            others.append(f"{name} is neither a .py file nor a folder, and was not graded.")
    if not submissions:
        raise InputError(f"{folder} holds no .py file. Put one there for each student.")
    return replace(grade_submissions(submissions, function, **options), strays=others)


def grade_submissions(
    submissions: Mapping[str, Path], function: str = "fit", **options: Any
) -> ProgramMarks:
    """The same for these files or folders, by student."""
    files = {student: _solver_files(path, function) for student, path in submissions.items()}
    # A submission without one clear file is graded as the missing file, which gives it its cases.
    solvers = {
        student: f"{found[0] if len(found) == 1 else submissions[student] / '?.py'}:{function}"
        for student, found in files.items()
    }
    cards = grade(solvers, **options | {"strict": True, "shrink": False}).cards
    rows = []
    for student, found in files.items():
        row = _mark(student, cards[student])
        if len(found) != 1:
            names = joined([_as_text(path.name) for path in found])
            why = f"Only one file may define {function}, but {names} do."
            why = why if found else f"No .py file was found that defines {function}."
            row = replace(row, feedback=why, parts=dict.fromkeys(row.parts), to_check=[why])
            for trials in cards[student].groups.values():
                trials |= {name: replace(t, message=why.rstrip(".")) for name, t in trials.items()}
        rows.append(row)
    return ProgramMarks(rows, cards=cards)


def _is_work(path: Path) -> bool:
    """Whether a student wrote it, and not Python, an editor or an archiver."""
    return not path.name.startswith((".", "__"))


def _solver_files(submission: Path, function: str) -> list[Path]:
    """The files that may hold the solver. They are searched as text, and not run."""
    if not submission.is_dir():
        return [submission] if submission.is_file() else []
    files = [
        path
        for path in sorted(submission.rglob("*.py"))
        if path.is_file() and all(map(_is_work, map(Path, path.relative_to(submission).parts)))
    ]
    definition = re.compile(rf"^\ufeff?(def {function}\b|{function} *=)", re.MULTILINE)
    defining = [path for path in files if definition.search(path.read_text("utf-8", "replace"))]
    return files if len(files) == 1 else defining


def _fault(trial: Trial) -> str:
    """What completes "The case …"."""
    audit, detail = trial.audit, trial.message
    if audit is not None:
        # Of a cause the first sentence says what is wrong, and of a verdict the last.
        named = audit.causes[0].sentence.split(". ")[0] if audit.causes else ""
        detail = named or audit.sentence.split(". ")[-1]
    return _ENDINGS[trial.outcome] + (f" ({_as_clause(detail)})" if detail else "")


def _as_clause(message: str) -> str:
    return _as_text(message).rstrip(".").replace(". ", "; ")


def _as_text(text: str) -> str:
    """A student's file name or message as one line that can be saved, whatever bytes it had."""
    return tidy(re.sub("[\ud800-\udfff]", "\ufffd", text))


def _mark(student: str, card: Scorecard) -> Mark:
    trials = card.trials
    parts = {
        group: sum(trial.outcome == "passed" for trial in cases.values())
        for group, cases in card.groups.items()
    }
    lost = {name: trial for name, trial in trials.items() if trial.outcome != "passed"}
    undecided = [name for name, trial in lost.items() if trial.outcome == "undecided"]
    to_check = [f"Rounding hides the verdict on {joined(undecided)}."] if undecided else []
    messages = {trial.message for trial in trials.values() if trial.outcome == "crashed"}
    if not lost:
        feedback = f"All {count(len(trials), 'case')} are right."
    elif card.counts["crashed"] == len(trials) and len(messages) == 1:
        feedback = f"No case ran ({_as_clause(min(messages))})."
        to_check = [feedback]  # a package that only this machine lacks is not the student's fault
    else:
        explained = [name for name, t in lost.items() if t.audit is not None and t.audit.causes]
        name = (explained or list(lost))[0]
        passed = f"{len(trials) - len(lost)} of {count(len(trials), 'case')} passed"
        feedback = f"{passed}; the case {name} {_fault(lost[name])}."
    return Mark(student, len(trials), feedback, parts, to_check)
