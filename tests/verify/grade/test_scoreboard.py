"""Other models, the user's data, `gap`, `strict`, and several solvers in one table."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import qpsvm
from qpsvm.arrays import dense
from qpsvm.cli import main
from qpsvm.formulations.family import FAMILY
from qpsvm.verify.grade.arguments import arguments, model_of
from qpsvm.verify.grade.suite import suite

TWO = qpsvm.Dual([[0], [1]], [-1, 1], C=4)  # w = 2, b = −1, and the objective is 2


@pytest.fixture(scope="module")
def board():
    def fit(X, y, C):
        if C == 5:
            raise NotImplementedError
        return {"w": [2.004 if C == 4 else 2.2], "b": -1.002 if C == 4 else -1.1}

    solvers = {"=near_$x$": fit, "absent": "absent.py", "cvxopt": "cvxopt"}
    data = {"near": TWO, "left": TWO.with_C(5).problem.without_intercept(), "far": TWO.with_C(6)}
    return qpsvm.grade(solvers, data=data, gap=0.01, shrink=False)


def test_gap_judges_by_the_objective_and_one_broken_solver_spoils_no_other(board):
    near, absent, cvxopt = board.records()
    assert (near["passed"], near["wrong"], near["skipped"], near["verdict"]) == (1, 1, 1, "failed")
    errors = [error for _, error in board.measurements("=near_$x$")]
    assert errors == pytest.approx([1.002**2 - 1, 1.1**2 - 1])
    assert (absent["no_answer"], absent["median_seconds"]) == (3, None)
    assert "no file absent.py" in absent["why"]
    assert (cvxopt["verdict"], board.passed) == ("passed", False)
    assert "1 of 3 solvers passed" in str(board)
    assert len(json.loads(json.dumps(board.to_dict(), allow_nan=False))["solvers"]) == 3
    with pytest.raises(AssertionError, match="near"):
        board.check()


def test_a_name_stays_text_in_every_output(board, tmp_path):
    board.write(tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8").splitlines()))
    assert [(r["solver"], r["passed"]) for r in rows] == [
        ("'=near_$x$", "1"),
        ("absent", "0"),
        ("cvxopt", "3"),
    ]
    board.write(tmp_path / "t.tex")
    assert r"=near\_\$x\$ & 1 & 1" in (tmp_path / "t.tex").read_text("utf-8")
    with pytest.raises(qpsvm.InputError, match="csv"):
        board.write(tmp_path / "t.xls")
    ax = qpsvm.plots.plot_scoreboard(board, qpsvm.plots.new_figure()[1])
    (median,) = [line for line in ax.lines if line.get_gid() == "=near_$x$"]
    record = board.records()[0]
    assert median.get_ydata() == pytest.approx([record["median_error"]])
    assert not ax.get_legend().get_texts()[0].get_parse_math()
    assert "No answer came from absent" in ax.get_label()


def test_without_an_intercept_another_answer_is_right_and_strict_fails_a_skipped_case():
    def fit(X, y, C):
        return {"w": [1]}

    data = [TWO, qpsvm.KernelDual([[0], [1]], [-1, 1], qpsvm.RBF())]
    card = qpsvm.grade(fit, data=data, intercept=False, strict=True)
    assert (card.counts, card.passed) == ({"passed": 1, "skipped": 1}, False)
    assert replace(card, strict=False).passed


@pytest.mark.parametrize("model", FAMILY)
def test_the_arguments_state_the_case_again(model):
    for entry in suite("basic,degenerate", None, model, True, 10, 0):
        given = arguments(entry.problem)
        if model in ("one-class", "ranking"):
            del given["y"]
        again = FAMILY[model].forms[1](**given).problem
        assert model_of(again) == model
        for part in "sign", "C", "target", "E", "c", "softness", "X":
            assert np.array_equal(*(dense(getattr(p, part)) for p in (again, entry.problem)))


def test_libsvm_passes_as_svr_unless_it_ignores_epsilon():
    def fit(K, y, C, epsilon):
        from sklearn.svm import SVR

        return SVR(kernel="precomputed", C=C, epsilon=0.1 if C == 1 else epsilon, tol=1e-6).fit(
            K, y
        )

    card = qpsvm.grade(fit, model="svr", groups="basic", time_limit=60)
    assert [name for name, trial in card.trials.items() if trial.failed] == ["overlap"]
    assert "epsilon = 0.25" in str(card)
    assert len(card.smallest.problem.data.y) < 8


def test_gap_has_a_scale_where_one_class_has_the_optimum_0():
    for X in [[-1], [1], [-2], [2]], [[-0.1, 0.3], [0.7, 0.1], [-0.2, -0.9], [0.3, 0.2]]:
        stated, zero = qpsvm.OneClassDual(X, nu=0.25), np.zeros(len(X[0]))
        assert qpsvm.audit(stated, w=zero + 1e-9, b=0, gap=1e-4).optimal
        assert qpsvm.audit(stated, w=zero + 0.1, b=0, gap=1e-4).wrong


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "lasso"}, "Choose from"),
        ({"model": "svr", "data": TWO}, "mix"),
        ({"model": "svr", "groups": "unsolvable"}, "unsolvable"),
        ({"model": "one-class", "intercept": False}, "intercept"),
        ({"data": [[0], [1]]}, "formulations"),
        ({"data": []}, "empty"),
        ({"data": qpsvm.Dual([[0], [1]], [0, 1], weights=[1, 2])}, "weights"),
        ({"data": qpsvm.KernelDual(np.eye(2), [0, 1], "precomputed")}, "kernel"),
        ({"gap": 2}, "gap"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.grade("smo", **options)


def test_a_plug_in_on_the_command_line(tmp_path, capsys):
    (path := tmp_path / "mine.py").write_text(
        "from qpsvm.backends import CVXOPT\nclass Mine(CVXOPT):\n    name = 'mine'\nx = 1\n"
    )
    assert main(["compare", "five-points", "--backends", f"smo,{path}:Mine", "--json"]) == 0
    assert "mine" in {run["backend"] for run in json.loads(capsys.readouterr().out)["runs"]}
    assert main(["solve", "five-points", "--backend", f"{path}:x"]) == 2
    assert "no qpsvm.Backend" in capsys.readouterr().err
    # Of the three pairs, one has no hard margin. Refusing it is our work, and not the backend's.
    options = "--data", "iris", "--hard", "--json", "-o", str(tmp_path / "t.csv")
    assert main(["grade", "--backends", f"{path}:Mine", *options]) == 0
    assert json.loads(capsys.readouterr().out)["counts"] == {"passed": 2, "skipped": 1}
    assert (tmp_path / "t.csv").read_text().startswith("solver,data,passed")
    assert main(["grade", "smo", "--kernel", "rbf"]) == 2
    assert "--data" in capsys.readouterr().err
