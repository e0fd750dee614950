"""The lessons run, their pages are current, and their counter-examples show what the text says."""

import re
from functools import cache
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import qpsvm

pytest.importorskip("jupytext")
from formulations.build import HERE, LESSONS, page

built = cache(page)


def variables(number):
    return SimpleNamespace(**built(LESSONS[number - 1])[1])


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_the_page_is_current(lesson):
    def without_output(text):  # last digits differ between machines
        return re.sub("```text\n.*?```", "", text, flags=re.DOTALL)

    stored = lesson.with_suffix(".md").read_text("utf-8")
    assert without_output(built(lesson)[0]) == without_output(stored), "run formulations/build.py"
    assert all((HERE / image).is_file() for image in re.findall(r"\((images/.*)\)", stored))
    assert "## Exercises" in stored
    assert f"({lesson.stem}.md)" in (HERE / "README.md").read_text("utf-8")


def test_hard_margin():
    v = variables(1)
    assert v.rate == approx(v.found.point.z[0], rel=1e-4)
    assert v.alone.w == approx(v.solution.w)
    assert v.rebuilt == approx(2 * v.solution.w, rel=1e-6)
    assert v.errors == {0: [0, 0], 3: [0, 20]}


def test_soft_margin():
    v = variables(2)
    assert v.errors < min(v.slack.sum(), sum(v.slack > 0))
    right, *wrong = map(v.objective, v.recipes.values())
    assert right == approx(v.solution.objective)
    assert min(wrong) > right + 0.1
    assert v.excess[10] > v.excess[100] > v.excess[10_000] > 0
    assert v.w == approx(v.solution.w, abs=2e-3)
    assert [s.objective for s in v.pairing.values()] == approx([7.131, 7.131, 22 / 3], abs=1e-3)


def test_dual():
    v = variables(3)
    assert v.primal.alpha == approx(v.dual.alpha)
    assert [-v.square.qp.objective(alpha) for alpha in v.optima] == approx([0.5] * 3)
    assert -v.crossed.qp.objective(1e4 * v.ray) == approx(1e4 * v.ray.sum())
    neither, one, both = v.outcomes.values()
    assert ("not convex" in neither, "Σα = 0.0000" in one) == (True, True)
    assert f"D = {v.dual.objective:.4f}" in both


def test_kernel_dual():
    v = variables(4)
    z = v.five.X[:, 0]
    assert v.explicit.decision_function(v.features) == approx(2 * z**2 / 3 - 16 * z / 3 + 9)
    assert v.curvature < -0.1
    assert v.direction @ v.five.y == approx(0, abs=1e-12)


def test_smo():
    v = variables(5)
    assert v.agreed == len(v.steps) > 8
    assert (np.diff([step.objective for step in v.steps]) <= 1e-14).all()
    assert -v.steps[-1].objective == approx(v.optimum)
    assert v.short[1] > v.short[3] > v.short[30] == 0


def test_when_solvers_disagree():
    v = variables(6)
    assert (len(v.spread.support), len(v.sparse.support)) == (6, 2)
    assert v.report["verdict"] == "equivalent"
    assert v.costs[1:4] == approx([0.0284875] * 3)
    assert min(v.costs[0], v.costs[4]) > 0.0285
    assert v.counts == [(2, 2), (2, 0)]
    assert list(v.accepted.values()) == [True, True, True, False]


def test_nu_and_C():
    v = variables(7)
    for nu, solution in v.found.items():
        assert v.shares[nu][0] <= nu <= v.shares[nu][1]
        assert solution.w / solution.rho == approx(v.usual[nu].w)
    assert v.small.rho == 0
    assert v.refusal.endswith("0.5.")


def test_the_answers_to_the_exercises():
    def solved(X, y, C=np.inf, **options):
        return qpsvm.solve(qpsvm.KernelDual(X, y, C=C, **options), "cvxopt")

    for extra, answer in ([3, 4], [0.5, 0.5, -1]), ([1, 1], [1, 1, -1]):
        found = solved([[2, 2], [0, 0], extra], [1, -1, 1])
        assert [*found.w, found.b] == approx(answer)
    line = [[1], [-1]], [1, -1]
    flat = solved(*line, C=0.25)
    assert [*flat.w, *flat.b_interval] == approx([0.5, -0.5, 0.5])
    assert solved(*line).alpha == approx([0.5, 0.5])
    corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    xor = solved(corners, corners.prod(axis=1), kernel=qpsvm.Polynomial())
    assert [*xor.alpha, *xor.decision_function([[2, 3]])] == approx([1 / 8] * 4 + [6])
    roots = 4 + np.array([[-1], [1]]) * 2.5**0.5
    assert variables(4).solution.decision_function(roots) == approx([0, 0], abs=1e-9)
    six = variables(6)
    assert qpsvm.audit(six.X, six.y, alpha=[0, 0.5, 0, 0.25, 0, 0.25], b=0, C=np.inf).optimal
    assert qpsvm.solve(qpsvm.NuDual(*line, nu=0.5), "cvxopt").rho == approx(1)
    step = variables(5).take_step
    for C, answer in (1, [0.5, 0.5, -1]), (0.25, [0.25, 0.25, -0.5]):
        pair = {"K": np.diag([4, 0]), "y": np.array([1, -1]), "C": C, "np": np}
        alpha, b = FunctionType(step.__code__, pair)(np.zeros(2), 0, 0, 1)
        assert [*alpha, b] == approx(answer)
