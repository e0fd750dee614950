"""The SVM through the origin."""

import cvxpy as cp
import numpy as np
import pytest

import qpsvm
from qpsvm.cli import main

OVERLAP = qpsvm.datasets.load("overlap")


def test_two_points_by_hand():
    # w·(2, 1) = 1 and −w·(0, 1) = 1 give w = (1, −1), which is ½(2, 1) − (3/2)(0, 1).
    X, y = [[2, 1], [0, 1]], [1, -1]
    forms = [qpsvm.HardMarginPrimal(X, y, intercept=False)]
    forms += [form(X, y, C=np.inf, intercept=False) for form in (qpsvm.Dual, qpsvm.KernelDual)]
    forms += [qpsvm.SoftMarginPrimal(X, y, C=10, intercept=False)]
    for form in forms:
        solution = qpsvm.solve(form, exact=True)
        assert (solution.w.tolist(), solution.alpha.tolist(), solution.b) == (
            [1, -1],
            [0.5, 1.5],
            0,
        )
        assert "no intercept" in str(solution)


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5)])
def test_all_backends_agree_with_cvxpy(kernel):
    X, y = OVERLAP.X + 2, OVERLAP.y
    alpha, Q = cp.Variable(len(y)), cp.psd_wrap(kernel(X) * np.outer(y, y))
    dual = cp.Problem(
        cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q) / 2), [alpha >= 0, alpha <= 2]
    )
    report = qpsvm.compare(X, y, kernel=kernel, C=2, intercept=False)
    assert (report.verdict, len(report.solvers)) == ("agree", 4)
    assert report.solution.objective == pytest.approx(dual.solve(cp.CLARABEL), rel=1e-6)
    assert report.solution.objective > qpsvm.solve(qpsvm.KernelDual(X, y, kernel, 2)).objective


@pytest.mark.parametrize(
    ("X", "kernel", "rows"),
    [([1, 2], None, [0, 1]), ([0, 2], None, [0]), ([1, 1], qpsvm.RBF(1), [0, 1])],
)
def test_what_only_an_intercept_could_separate_has_a_witness(X, kernel, rows):
    with pytest.raises(qpsvm.NotSeparable, match="through the origin") as caught:
        qpsvm.solve(qpsvm.HardMarginPrimal(X, [-1, 1], kernel=kernel, intercept=False))
    assert caught.value.witness.rows.tolist() == rows


def test_commands_keep_b_at_zero_or_refuse(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in (
        "compare iris --backends smo,cvxopt",
        "solve blobs --show-qp",
        "plot blobs -o a.svg",
    ):
        assert main([*line.split(), "--no-intercept"]) == 0
        assert "no intercept" in capsys.readouterr().out
    for data in "blobs", "iris", "iris --model squared-slack":
        assert main(f"train {data} --no-intercept -o m.qpsvm".split()) == 0
        assert not qpsvm.load_model("m.qpsvm").intercept.any()
    for line in "solve blobs --certificate p.json", "plot blobs --kind hulls", "explore blobs":
        assert main([*line.split(), "--no-intercept"]) == 2
        assert "intercept" in capsys.readouterr().err
