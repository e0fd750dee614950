"""Solvers that are programs. Most tests call one directly, which spares starting the grader."""

import json
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import qpsvm
from qpsvm.cli import main

ADAPTERS = Path(__file__).parents[3] / "examples" / "programs"
TWO = qpsvm.Dual([[0], [1]], ["a", "b"], C=math.inf)  # α = (2, 2), w = 2, b = −1
ANSWER = '{"alpha": [2, 2], "b": -1}'


def python(code):
    return qpsvm.Program([sys.executable, "-I", "-S", "-c", code])


def test_the_input_has_the_documented_keys():
    assert json.loads(python("").request(TWO.problem)) == {
        "X": [[0], [1]],
        "y": [-1, 1],
        "C": None,
        "kernel": {"name": "linear"},
        "K": [[0, 0], [0, 1]],
        "model": "svc",
        "intercept": True,
    }
    tube = qpsvm.RegressionDual([[0], [1]], [0.5, 7], 3, epsilon=0.2, kernel=qpsvm.RBF(2)).problem
    sent = json.loads(qpsvm.Program("x", gram=False).request(tube))
    assert (sent["y"], sent["C"], sent["epsilon"], sent["K"]) == ([0.5, 7], 3, 0.2, None)
    assert sent["kernel"] == {"name": "rbf", "gamma": 2}


@pytest.mark.parametrize(
    ("printed", "code", "outcome", "said"),
    [
        (f'step {{"error": 3}} {{"x\n{ANSWER}\n{{"error": 0.1}} bye', 0, "answered", "alpha"),
        ('{\n "w": [2],\n "log": {"error": "none"}\n}', 0, "answered", "w"),
        ('{"error": ["hulls meet"]}', 1, "refused", "hulls meet"),
        ("null", 0, "refused", "null"),
        ('{"skip": "no C"}', 0, "skipped", "no C"),
        (ANSWER, 3, "crashed", "code 3: Error in f: boom"),
        ("[2, 2]", 0, "crashed", "but printed: [2, 2]"),
        ("", 0, "crashed", "nothing"),
    ],
)
def test_whatever_it_prints_is_a_result(printed, code, outcome, said):
    errors = "sys.stderr.write('noise\\n' * 50_000 + 'Error in f:\\n  boom\\nhalted')"
    kind, reply, _ = python(f"import sys; print({printed!r}); {errors}; sys.exit({code})").answer(
        b""
    )
    assert kind == outcome
    assert said in reply


def test_its_own_time_counts_only_if_it_can_be_true():
    for claimed, believed in ("1e-7", True), ("[1e-7]", True), ("-1", False), ('"fast"', False):
        seconds = python(f"""print('{{"w": 2, "seconds": {claimed}}}')""").answer(b"")[2]
        assert (seconds == 1e-7, seconds > 0) == (believed, True)


def test_answers_are_judged_and_a_hanging_program_is_ended(tmp_path):
    beat = tmp_path / "beat"
    code = f"""
import json, sys, time
C = json.load(sys.stdin)["C"]
while C == 9:
    open({str(beat)!r}, "a").write("."); time.sleep(0.01)
print({{
    3: '{ANSWER}', 4: '{{"w": [2], "b": [-1]}}',
    5: '{{"support": [1, 0], "coef": [2, -2], "b": -1}}',
    6: '{{"alpha": [2, 2], "b": 1}}', 7: '{{"alpha": ["NA", 2]}}', 8: '{{"error": "no"}}',
}}[C])"""
    data = [TWO.with_C(C) for C in range(3, 10)]
    card = qpsvm.grade(python(code), data=data, time_limit=1, shrink=False)
    outcomes = [trial.outcome for trial in card.trials.values()]
    assert outcomes == [*["passed"] * 3, "wrong", "crashed", "refused", "timeout"]
    beats = beat.read_text()
    time.sleep(0.1)
    assert beat.read_text() == beats


def test_a_missing_program_and_too_large_a_gram_matrix_are_refused(capsys):
    assert main(["grade", "--program", "./absent-solver --fast"]) == 2
    assert "no program './absent-solver'" in capsys.readouterr().err
    assert main(["grade", "--program", "x", "--size", "2001", "--groups", "planted"]) == 2
    assert "--no-gram" in capsys.readouterr().err


def installed(*command):
    return shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize("adapter", ["e1071.R", "kernlab.R", "octave_qp.m"])
def test_the_adapters(adapter):
    package, runner = Path(adapter).stem, "Rscript" if adapter.endswith(".R") else "octave-cli"
    probe = ["-e", f"find.package(c('{package}', 'jsonlite'))"] if runner == "Rscript" else ["-v"]
    if not installed(runner, *probe):
        pytest.skip(f"it needs {runner} and {package}")
    X, y = [[1], [2], [4], [5], [6]], np.array([1, 1, -1, -1, 1])
    # LIBSVM's signs depend on the class of the first row.
    stated = [qpsvm.KernelDual(X, y, qpsvm.Polynomial(), math.inf), qpsvm.Dual(X, -y, C=0.5)]
    if package == "e1071":
        rbf = qpsvm.RBF(0.3)
        stated += [qpsvm.RegressionDual(X, y, kernel=rbf), qpsvm.OneClassDual(X, kernel=rbf)]
    program = qpsvm.Program([runner, ADAPTERS / adapter])
    for formulation in stated:
        kind, reply, _ = program.answer(program.request(formulation.problem))
        assert kind == "answered", reply
        del reply["seconds"]
        assert qpsvm.audit(formulation, **reply, tol=1e-3).optimal
