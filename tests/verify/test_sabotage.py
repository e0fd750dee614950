"""Every way of spoiling a backend or a formulation: none earns agreement, and blame is right."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import qpsvm
from qpsvm import backends
from qpsvm.backends import Claim
from qpsvm.errors import NoSolution
from qpsvm.qp import QP, Diagonal, Factored, Gram, Point

SIZES = 5, 60, 600


@cache
def points(n, spread=1.0):
    """Two clouds, off the origin and of unequal size, so that b is far from 0."""
    if n == 5:
        return np.array([[0, 0], [1, 3], [4, 1], [3, 2], [2.5, 6]]), np.array([-1, -1, 1, 1, 1])
    rng = np.random.default_rng(n)
    y = np.where(np.arange(n) % 3, 1, -1)
    return (spread * rng.normal(size=(n, 2)) + np.outer(y, [1, 0.5]) + 2).round(3), y


class Spoilt(qpsvm.Backend):
    """CVXOPT, with its point spoilt and its claim replaced."""

    def __init__(self, how, claim, accuracy, name="spoilt"):
        self.how, self.claim, self.accuracy, self.name = how, claim, accuracy, name

    def solve(self, qp, settings):
        if self.how == "few iterations":
            settings = replace(settings, max_iterations=1)
        answer, rng = backends.get("cvxopt").solve(qp, settings), np.random.default_rng(0)
        spoil = {
            "zeros": lambda part: 0 * part,
            "noise": lambda part: rng.random(len(part)),
            "few iterations": lambda part: part,
            "5 % off": lambda part: 0.95 * part,
        }[self.how]
        point = Point(*map(spoil, vars(answer.point).values()))
        return replace(answer, point=point, claim=self.claim, accuracy=self.accuracy)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("accuracy", [1e-2, 1e-9])
@pytest.mark.parametrize("claim", [Claim.STOPPED, Claim.OPTIMAL])
@pytest.mark.parametrize("how", ["zeros", "noise", "few iterations", "5 % off"])
def test_a_spoilt_backend_is_no_evidence(how, claim, accuracy, n):
    kernel = qpsvm.RBF(0.5) if n == 60 else None
    chosen = ["smo", "cvxopt", Spoilt(how, claim, accuracy)]
    report = qpsvm.compare(*points(n), kernel=kernel, C=3, backends=chosen)
    found = report.to_dict()
    lied = claim is Claim.OPTIMAL and accuracy < 1e-3
    assert found["verdict"] in (["disagree"] if lied else ["inconclusive", "disagree"])
    assert found["verdict"] == "inconclusive" or claim is Claim.OPTIMAL
    assert found["solvers"] == ["cvxopt", "smo"]
    assert "spoilt" in report.sentence
    for run in found["runs"]:
        if run["status"] != "different":
            spoilt = run["backend"] == "spoilt"
            assert run["blame"] == ("backend" if spoilt else None)
            assert (run["status"] == "optimal", run["own_kkt"] <= 1e-3) == (not spoilt, not spoilt)


@pytest.mark.parametrize(("claim", "accuracy"), [(Claim.STOPPED, 1e-8), (Claim.OPTIMAL, 1e-2)])
def test_two_backends_that_return_zeros_do_not_agree(claim, accuracy):
    idle = [Spoilt("zeros", claim, accuracy, name) for name in ("one", "other")]
    report = qpsvm.compare(qpsvm.datasets.load("breast-cancer").standardized(), backends=idle)
    assert (report.verdict, report.to_dict()["solvers"]) == ("inconclusive", [])
    assert {run.status for run in report.runs} == {"different", "repaired"}
    # The optimum is right all the same: it is the finish's work, and is reported as such.
    assert (round(report.solution.objective, 6), len(report.solution.support)) == (26.525455, 40)
    assert {run.pivots for run in report.runs if run.status == "repaired"} == {40}


def stated(form, n):
    """A problem for this formulation in which every constraint and bound plays a part."""
    X, y = points(n)
    name = form.__name__
    if form is qpsvm.HardMarginPrimal:
        return form(*points(n, spread=0.2))
    if name.startswith("Regression"):
        return form(X, X[:, 0] ** 2 / 4 - X[:, 1] + 3, C=0.5)
    if name.startswith("OneClass"):
        return form(X + 1, nu=0.5)
    if name.startswith("Ranking"):
        return form(X, X[:, 0] * X[:, 1], C=0.3, groups=np.arange(n) // (5 if n == 5 else 2))
    if name.startswith("WestonWatkins"):
        return form(X, np.where(X[:, 1] > 2.9, 2, y), C=0.5)
    kernel = qpsvm.RBF(0.5) if form is qpsvm.KernelDual and n < 600 else None
    return form(X, y, C=0.4, kernel=kernel)


def changed(qp, part, block, factor):
    """The QP with one block of one part multiplied by a factor, or cut short for None."""
    parts = {name: getattr(qp, name) for name in ("P", "q", "G", "h", "A", "b", "lb", "ub")}
    names = {
        kind: {name: at.stop - at.start for name, at in getattr(qp, kind).items()}
        for kind in ("variables", "inequalities", "equalities")
    }
    value = parts[part]
    if factor is None:
        value = np.asarray(value)
        value = value[:-1, :-1] if part == "P" else value[..., :-1] if value.size > 1 else [0, 0]
        return QP(**parts | {part: value}, **names)
    scale = np.ones(qp.n)
    scale[qp.variables.get(block, slice(None))] = factor
    if part in ("h", "b"):
        value = factor * value
    elif part != "P":
        if value.ndim == 2:
            value = value @ sparse.diags_array(scale)
        else:
            value = np.where(np.isinf(value), value, value * scale)
    elif not isinstance(value, Gram):
        value = Diagonal(scale * value.diagonal())
    elif factor > 0 and value.factor is not None:
        value = Factored(np.sqrt(scale)[:, None] * value.factor, scale * value.extra)
    else:
        value = (scale[:, None] + scale) / 2 * np.asarray(value)
    return QP(**parts | {part: value}, **names)


def blocks(qp):
    for part in "P", "q", "G", "A", "lb", "ub":
        if 0 not in getattr(qp, part).shape:
            yield from ((part, block, factor) for block in qp.variables for factor in (-1, 1.001))
            yield part, None, None
    for part in "h", "b":
        if len(getattr(qp, part)):
            yield from ((part, None, factor) for factor in (-1, 1.001, None))


def moves_the_optimum(wrong, optimum):
    """By a direct solve of the QP: True, False, or None where the change is too slight to tell."""
    try:
        qp = wrong.qp
        alpha, b, w = wrong.read(qp, qpsvm.solve(qp, "cvxopt", tol=1e-9).point)
    except (qpsvm.InputError, NoSolution):
        return True
    apart = [abs(alpha - optimum.alpha).max() / optimum.alpha.max()]
    apart += [0 if w is None else abs(w - optimum.w).max()]
    if len(optimum.free):  # otherwise a whole interval of b is optimal
        apart += [abs(b - optimum.intercepts).max(initial=0)]
    return True if max(apart) > 2e-5 else False if max(apart) < 1e-9 else None


CLASSICS = qpsvm.HardMarginPrimal, qpsvm.SoftMarginPrimal, qpsvm.Dual, qpsvm.KernelDual
FAMILY = [
    getattr(qpsvm, model + side)
    for model in ("SquaredSlack", "Regression", "OneClass", "Ranking", "WestonWatkins")
    for side in ("Primal", "Dual")
]


@pytest.mark.filterwarnings("ignore::qpsvm.UncertifiedWarning")
@pytest.mark.parametrize(
    ("form", "n"),
    # Size matters alike for every model, so one of the family stands for the rest at the largest.
    [(form, n) for form in [*CLASSICS, *FAMILY[:2]] for n in SIZES]
    + [(form, n) for form in FAMILY[2:] for n in SIZES[:-1]],
)
def test_a_spoilt_formulation_is_blamed_with_its_block(form, n):
    right = stated(form, n)
    optimum, caught = qpsvm.solve(right), set()
    for part, block, factor in blocks(right.qp):

        class Wrong(form):
            change = part, block, factor

            def state(self, problem):
                return changed(super().state(problem), *self.change)

        wrong, before = Wrong.of(right.problem), getattr(right.qp, part)
        if factor and abs(np.asarray(getattr(wrong.qp, part)) != np.asarray(before)).sum() == 0:
            continue  # the block is zero or infinite
        report = qpsvm.compare([right, wrong], backends=["cvxopt", "smo"])
        blamed = {(run.formulation, run.blame) for run in report.runs if run.blame}
        if report.verdict == "disagree":
            assert blamed == {("Wrong", "formulation")}, Wrong.change
            assert f"Its {part}" in report.runs[-1].note or factor is None, Wrong.change
            assert "Wrong" in report.sentence
            caught.add(part)
        if report.verdict != "disagree" or n < 600:
            moves = moves_the_optimum(wrong, optimum)
            assert moves in (None, report.verdict == "disagree"), Wrong.change
    assert caught >= {"P", "q"}


OVERLAP = qpsvm.datasets.load("overlap")


def variant(change, name="Mine"):
    def state(self, problem):
        qp = qpsvm.Dual.state(self, problem)
        parts = {"P": qp.P, "q": qp.q, "A": qp.A, "b": qp.b, "lb": qp.lb, "ub": qp.ub}
        return QP(**parts | change(problem, qp))

    return type(name, (qpsvm.Dual,), {"state": state})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p, qp: {"ub": 7 * p.C}, "Its ub is 7 times"),
        (lambda p, qp: {"P": 2 * np.asarray(qp.P)}, "Its P is 2 times"),
        (lambda p, qp: {"P": p.X @ p.X.T}, "Its P has wrong signs"),
        (lambda p, qp: {"A": None, "b": 0}, "Its A has 0 rows"),
        (lambda p, qp: {"q": -np.ones(qp.n + 1)}, "q has 61 entries"),
        (lambda p, qp: {"q": qp.q * np.nan}, "q has NaN"),
        (lambda p, qp: {"ub": 2}, "Its ub is"),
        (lambda p, qp: 1 / 0, "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("chosen", [backends.BUILT_IN, ["smo"]])
def test_common_slips_are_named(change, words, chosen):
    report = qpsvm.compare([qpsvm.Dual(OVERLAP), variant(change)(OVERLAP)], backends=chosen)
    mine = [run for run in report.runs if run.formulation == "Mine"]
    assert (report.verdict, report.exit_code) == ("disagree", 1)
    assert {(run.status, run.blame) for run in mine} == {("faulty", "formulation")}
    assert words in mine[0].note


def test_a_formulation_is_judged_whatever_its_backends_do():
    wrong = variant(lambda p, qp: {"ub": 1.001 * p.C})(OVERLAP)
    report = qpsvm.compare(wrong, backends=[Spoilt("zeros", Claim.STOPPED, 1e-2)])
    assert [(run.status, run.blame) for run in report.runs] == [("faulty", "formulation")]


def test_solve_returns_the_optimum_of_a_wrong_qp_as_faulty():
    with pytest.warns(qpsvm.UncertifiedWarning, match="Its ub is 7 times"):
        solution = qpsvm.solve(variant(lambda p, qp: {"ub": 7 * p.C})(OVERLAP))
    assert (solution.status, solution.alpha.max()) == ("faulty", pytest.approx(7))
    with pytest.raises(qpsvm.InputError, match="ZeroDivisionError"):
        qpsvm.solve(variant(lambda p, qp: 1 / 0)(OVERLAP))


class Signed(qpsvm.Dual):
    """The dual in β = yα, with its objective tripled."""

    def state(self, problem):
        y, ends = problem.sign, (0, problem.sign * problem.C)
        P = 3 * problem.X @ problem.X.T
        return QP(P, -3 * y, A=np.ones(len(y)), lb=np.minimum(*ends), ub=np.maximum(*ends))

    def read(self, qp, point):
        return self.problem.sign * point.x, point.nu / 3, None


class Misread(qpsvm.Dual):
    def read(self, qp, point):
        return point.x, -point.nu, None


def test_a_right_qp_need_not_be_the_textbook_one():
    slack_box = variant(lambda p, qp: {"G": np.eye(qp.n), "h": p.C, "ub": np.inf})
    report = qpsvm.compare([qpsvm.Dual(OVERLAP), Signed(OVERLAP), slack_box(OVERLAP)])
    assert report.verdict == "agree"


def test_a_wrong_way_back_is_named():
    report = qpsvm.compare([qpsvm.Dual(OVERLAP), Misread(OVERLAP)])
    assert (report.verdict, report.runs[-1].blame) == ("disagree", "formulation")
    assert "`read`" in report.runs[-1].note


def test_a_fault_in_the_compiled_kernel_is_not_unanimous(monkeypatch):
    from qpsvm.kernels.fused import Fused

    start = Fused.__init__

    def wider(self, kind, gamma, *rest):
        start(self, kind, 1.01 * gamma, *rest)

    monkeypatch.setattr(Fused, "__init__", wider)
    monkeypatch.setattr("qpsvm.kernels.vector._SMALL", 0)
    problem = qpsvm.KernelDual(*points(600), kernel=qpsvm.RBF(5))
    report = qpsvm.compare(problem, backends=["smo", "cvxopt"])
    assert (report.verdict, report.to_dict()["solvers"]) == ("inconclusive", [])
    assert not any(run.blame for run in report.runs)
    assert "plain numpy" in report.runs[0].note


def test_a_slip_that_centring_hides_is_seen_in_the_datas_own_units():
    # The median point lies on the boundary, so the centred copy has b = 0 in either sign.
    data = [1, 2, 3, 3, 4, 5], [-1, -1, -1, 1, 1, 1]
    report = qpsvm.compare(variant(lambda p, qp: {"A": -qp.A})(*data), backends="cvxopt")
    assert (report.verdict, report.runs[0].blame) == ("disagree", "formulation")
    assert "Its A has wrong signs" in report.sentence


def test_a_wrong_w_under_a_kernel_is_not_the_backends_own():
    class WrongW(qpsvm.Backend):
        name = "wrong w"

        def solve(self, qp, settings):
            answer = backends.get("cvxopt").solve(qp, settings)
            answer.point.x[qp.variables["w"]] *= 0.95
            return replace(answer, claim=Claim.STOPPED)

    problem = qpsvm.SoftMarginPrimal(OVERLAP, kernel=qpsvm.RBF(1))
    assert qpsvm.solve(problem, WrongW()).status == "repaired"


def test_the_report_of_a_formulation_without_a_qp_says_why():
    report = qpsvm.compare([qpsvm.Dual(OVERLAP), variant(lambda p, qp: 1 / 0)(OVERLAP)])
    assert "ZeroDivisionError" in qpsvm.report.report_html(report)


@pytest.mark.parametrize("slip", [1, 1.001])
@pytest.mark.parametrize("scale", [1e-9, 1e-4, 1e7])
def test_an_objective_in_any_scale_is_judged_as_sharply(scale, slip):
    class Scaled(qpsvm.Dual):
        def state(self, problem):
            qp = super().state(problem)
            return QP(scale * slip * np.asarray(qp.P), scale * qp.q, A=qp.A, lb=0, ub=qp.ub)

        def read(self, qp, point):
            return point.x, point.nu / scale, None

    run = qpsvm.compare(Scaled(OVERLAP), backends="smo").runs[0]
    assert (run.blame == "formulation") == (slip != 1)


def primal(w_factor=1, C_factor=1):
    class Mine(qpsvm.SoftMarginPrimal):
        def state(self, problem):
            (n, d), y = problem.X.shape, problem.sign
            return QP(
                np.diag(np.r_[np.ones(d), np.zeros(n + 1)]),
                np.r_[np.zeros(d + 1), C_factor * problem.C],
                G=-np.c_[w_factor * y[:, None] * problem.X, y, np.eye(n)],
                h=-1,
                lb=np.r_[np.full(d + 1, -np.inf), np.zeros(n)],
                variables={"w": d, "b": 1, "xi": n},
                inequalities={"margin": n},
            )

    return Mine


def test_a_wrong_w_under_a_kernel_can_be_the_formulations():
    report = qpsvm.compare(primal(w_factor=-1)(OVERLAP, kernel=qpsvm.RBF(1)))
    assert report.verdict == "disagree"
    assert {run.blame for run in report.runs} == {"formulation"}


def test_an_error_in_alpha_shows_where_w_is_judged_apart():
    wrong = primal(C_factor=1.0009)(1e6 * OVERLAP.X, OVERLAP.signs)
    run = qpsvm.compare(wrong, backends="cvxopt", time_limit=5).runs[0]
    assert run.status != "optimal"
    assert run.own_kkt > 8e-4


class FromFreeRow(qpsvm.Dual):
    """b from a free support vector, as in the textbooks."""

    def read(self, qp, point):
        alpha, y = point.x, qp.A[0]
        i = np.flatnonzero(np.minimum(alpha, qp.ub - alpha) > 1e-4 * qp.ub)[0]
        return alpha, np.array([y[i] * (1 - (qp.P @ alpha)[i])]), None


class OwnRBF(qpsvm.KernelDual):
    def state(self, problem):
        y, K = problem.sign, np.exp(-problem.kernel.gamma * cdist(problem.X, problem.X) ** 2)
        return QP(np.outer(y, y) * K, -1, A=y, b=0, lb=0, ub=problem.C)


@pytest.mark.parametrize(
    "mine",
    [
        FromFreeRow(OVERLAP),
        OwnRBF(OVERLAP, kernel=qpsvm.RBF(1)),
        variant(lambda p, qp: {"ub": 1})(OVERLAP),
        variant(lambda p, qp: {"P": np.asarray(qpsvm.Dual(OVERLAP).qp.P)})(OVERLAP),
    ],
    ids=["read", "kernel", "C", "data"],
)
def test_a_formulation_that_is_right_for_the_problem_as_given_is_right(mine):
    assert qpsvm.compare(mine).verdict == "agree"


def test_no_one_is_blamed_where_read_fails_on_a_poor_answer():
    run = qpsvm.compare(FromFreeRow(OVERLAP), backends=[Spoilt("zeros", Claim.STOPPED, 1)]).runs[0]
    assert (run.status, run.blame) == ("inaccurate", None)
    assert "`read` fails: IndexError" in run.note


@pytest.mark.parametrize(
    "slip",
    [
        lambda answer: None,
        lambda answer: answer.point,
        lambda answer: replace(answer, point=answer.point.x),
        lambda answer: replace(answer, point=replace(answer.point, z=None)),
        lambda answer: replace(answer, point=replace(answer.point, x=list(answer.point.x))),
        lambda answer: QP(np.eye(2), [1, 2, 3]),
        lambda answer: qpsvm.solve(QP(-np.eye(2), 0)),
    ],
)
def test_a_backend_that_breaks_the_protocol_is_blamed(slip):
    class Mine(qpsvm.Backend):
        name = "mine"

        def solve(self, qp, settings):
            return slip(backends.get("cvxopt").solve(qp, settings))

    report = qpsvm.compare(qpsvm.Dual(OVERLAP), backends=["cvxopt", "smo", Mine()])
    assert [run.blame for run in report.runs] == [None, None, "backend"]
    assert report.verdict in ("inconclusive", "disagree")


def test_rounding_at_an_optimum_of_zero_is_no_contradiction():
    wide_tube = [[1], [0], [2], [-1]], [1, 0, 0, 0]
    forms = qpsvm.RegressionPrimal, qpsvm.RegressionDual
    assert qpsvm.compare([form(*wide_tube, epsilon=0.5) for form in forms]).verdict == "equivalent"
    gram, forms = np.outer([2, 3, -3], [2, 3, -3]), (qpsvm.OneClassPrimal, qpsvm.OneClassDual)
    report = qpsvm.compare([form(gram, kernel=qpsvm.Precomputed()) for form in forms])
    assert report.verdict == "equivalent"
