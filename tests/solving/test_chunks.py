"""A QP in chunks: the right optimum, from small QPs alone, and by the backend's own work."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn import svm

import qpsvm
from qpsvm import backends, clock
from qpsvm.backends import Claim
from qpsvm.errors import TooLarge
from qpsvm.problem.gram import SharedGram
from qpsvm.qp import QP
from tests.verify.test_sabotage import Spoilt, points, stated, variant

RBF = qpsvm.RBF(0.5)


class Spy(qpsvm.Backend):
    """CVXOPT, with a record of what it was asked and what it answered."""

    name = "spy"

    def __init__(self, before=lambda spy: None):
        self.qps, self.points, self.before = [], [], before

    def solve(self, qp, settings):
        assert settings.start is None
        self.qps.append(qp)
        self.before(self)
        self.points.append((answer := backends.get("cvxopt").solve(qp, settings)).point)
        return answer


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy"])
@pytest.mark.parametrize(
    ("form", "kernel"),
    [(qpsvm.KernelDual, RBF), (qpsvm.Dual, None), (qpsvm.SoftMarginPrimal, None)],
)
def test_chunks_reach_the_optimum_of_libsvm_unrepaired(form, kernel, backend):
    X, y = points(300)
    problem = form(X, y, C=3, kernel=kernel)
    solution = qpsvm.solve(problem, backend, chunk_size=60, repair=False)
    theirs = svm.SVC(C=3, kernel="rbf" if kernel else "linear", gamma=0.5, tol=1e-7).fit(X, y)
    assert solution.optimal
    assert solution.run.chunks > 2
    assert abs(solution.decision_function(X) - theirs.decision_function(X)).max() < 2e-3


@pytest.mark.parametrize("side", ["Primal", "Dual"])
@pytest.mark.parametrize(
    "model", ["SquaredSlack", "Regression", "OneClass", "Ranking", "WestonWatkins"]
)
def test_every_model_of_the_family_goes_in_chunks(model, side):
    problem = stated(getattr(qpsvm, model + side), 200)
    solution = qpsvm.solve(problem, "cvxopt", chunk_size=60, repair=False)
    assert solution.optimal
    assert solution.run.chunks > 1
    whole = qpsvm.solve(problem, "cvxpy", chunk_size=math.inf)
    assert (whole.run.chunks, whole.objective) == (0, pytest.approx(solution.objective, rel=1e-5))


@pytest.mark.parametrize("kernel", [None, RBF])
def test_a_hard_margin_goes_in_chunks(kernel):
    X, y = points(200, spread=0.25)
    report = qpsvm.compare(
        X, y, kernel=kernel, C=math.inf, chunk_size=40, backends=["cvxopt", "smo"]
    )
    assert report.verdict == "agree"
    assert all(run.chunks for run in report.runs if run.backend == "cvxopt")


def test_alpha_is_the_sum_of_the_backends_steps_from_zero():
    spy, problem = Spy(), qpsvm.KernelDual(*points(300), kernel=RBF)
    solution = qpsvm.solve(problem, spy, chunk_size=50, repair=False)
    assert max(qp.n for qp in spy.qps) <= 50
    assert (spy.qps[0].lb == 0).all()
    assert (spy.qps[0].q == -1).all()
    assert solution.alpha.sum() == pytest.approx(sum(p.x.sum() for p in spy.points), rel=1e-13)
    assert solution.b == pytest.approx(sum(p.nu[0] for p in spy.points), rel=1e-13)


def test_a_large_problem_never_has_its_gram_matrix_stored(monkeypatch):
    monkeypatch.delattr(SharedGram, "_centred")
    X, y = points(2500, spread=0.6)
    report = qpsvm.compare(X, y, kernel=qpsvm.RBF(3), backends=["smo", spy := Spy()])
    assert (report.verdict, report.solvers) == ("agree", ["smo", "spy"])
    assert max(qp.n for qp in spy.qps) < 1000
    assert "spy (chunks)" in str(report)


def test_a_tighter_tol_is_met_without_repair():
    problem = qpsvm.KernelDual(*points(200), kernel=RBF)
    solution = qpsvm.solve(problem, "cvxopt", chunk_size=60, repair=False, tol=1e-7)
    assert solution.optimal
    assert solution.certificate.violation < 1e-7


@pytest.mark.parametrize("kernel", [None, RBF])
@pytest.mark.parametrize(("claim", "accuracy"), [(Claim.STOPPED, 1), (Claim.OPTIMAL, 1e-9)])
@pytest.mark.parametrize("how", ["zeros", "noise", "few iterations", "5 % off"])
def test_rounds_do_not_mend_a_spoilt_backend(how, claim, accuracy, kernel):
    chosen = ["smo", Spoilt(how, claim, accuracy)]
    report = qpsvm.compare(*points(90), kernel=kernel, C=3, backends=chosen, chunk_size=40)
    assert report.verdict == ("disagree" if claim is Claim.OPTIMAL else "inconclusive")
    assert report.solvers == ["smo"]
    spoilt = [run for run in report.runs if run.backend == "spoilt" and run.status != "different"]
    assert {(run.blame, run.own, run.chunks) for run in spoilt} == {("backend", False, 1)}


def test_a_wrong_w_is_not_mended_either():
    class WrongW(Spy):
        def solve(self, qp, settings):
            answer = super().solve(qp, settings)
            answer.point.x[qp.variables["w"]] *= 0.95
            return replace(answer, claim=Claim.STOPPED)

    problem = qpsvm.SoftMarginPrimal(*points(90))
    run = qpsvm.compare(problem, backends=WrongW(), chunk_size=40).runs[0]
    assert (run.own, run.blame) == (False, "backend")


def test_a_backend_that_goes_wrong_late_is_blamed():
    def crash(spy):
        if len(spy.qps) > 2:
            raise ArithmeticError

    problem = qpsvm.KernelDual(*points(200), kernel=RBF)
    run = qpsvm.compare(problem, backends=Spy(crash), chunk_size=30).runs[0]
    assert (run.own, run.blame, run.chunks) == (False, "backend", 3)
    assert "chunk 3: it raised ArithmeticError" in run.note


def test_one_failed_chunk_is_forgiven():
    def crash(spy):
        if len(spy.qps) == 2:
            raise ArithmeticError

    problem = qpsvm.KernelDual(*points(200), kernel=RBF)
    assert qpsvm.solve(problem, Spy(crash), chunk_size=30).status == "optimal"


@pytest.mark.parametrize("change", [lambda p, qp: {"ub": 1.001 * p.C}, lambda p, qp: {"A": -qp.A}])
def test_a_wrong_formulation_is_blamed_through_chunks(change):
    data = points(700)
    report = qpsvm.compare([qpsvm.Dual(*data), variant(change)(*data)], backends=[Spy()])
    assert [(run.blame, run.chunks > 0) for run in report.runs] == [
        (None, True),
        ("formulation", True),
    ]


def test_a_backend_for_plain_duals_alone_gets_the_whole_one():
    class Plain(Spy):
        def accepts(self, qp):
            return not len(qp.h) and (qp.q == -1).all()

    solution = qpsvm.solve(qpsvm.KernelDual(*points(700), kernel=RBF), Plain())
    assert (solution.status, solution.run.chunks) == ("optimal", 0)


def test_a_hopeless_run_is_skipped_early_and_a_late_one_too(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock, "now", lambda: now[0])

    def wait(spy):
        now[0] += 1

    data = points(190, spread=3)
    problem, slow = qpsvm.KernelDual(*data, kernel=RBF), Spy(wait)
    with pytest.raises(TooLarge, match="time limit"):
        qpsvm.solve(problem, slow, chunk_size=10, time_limit=10)
    assert len(slow.qps) == 2

    rounds = qpsvm.solve(problem, Spy(), chunk_size=100).run.chunks
    options = {"chunk_size": 100, "time_limit": rounds - 1.5}
    report = qpsvm.compare(problem, backends=["smo", "cvxopt", Spy(wait)], **options)
    assert (report.verdict, report.runs[-1].status) == ("agree", "skipped")
    with pytest.warns(qpsvm.UncertifiedWarning, match="time"):
        qpsvm.solve(problem, Spy(wait), repair=False, **options)


def test_bits_are_the_same_on_every_run():
    one, other = (qpsvm.compare(*points(700), kernel=RBF, backends=["smo", "osqp"]) for _ in "12")
    assert one.runs[-1].chunks
    for a, b in zip(one.solutions, other.solutions, strict=True):
        assert a is b is None or (a.alpha.tobytes(), a.b) == (b.alpha.tobytes(), b.b)


def test_duplicates_do_not_set_chunked_runs_apart():
    X, y = (np.concatenate([part, part]) for part in points(100))
    report = qpsvm.compare(X, y, kernel=RBF, chunk_size=80, backends=["smo", "cvxopt"])
    assert (report.verdict, report.optima.unique) == ("agree", False)


def test_a_thin_factor_is_found_without_the_matrix():
    X, y = points(800)
    problem = qpsvm.KernelDual(X, y, kernel=qpsvm.RBF(0.05)).problem
    L, K = SharedGram(problem).thin_factor(), SharedGram(problem).matrix
    assert L.shape[1] < 150
    assert abs(L @ L.T - K).max() < 1e-13
    assert SharedGram(replace(problem, kernel=qpsvm.RBF(50))).thin_factor() is None


def test_a_primal_of_low_rank_is_solved_in_little_memory():
    X, y = points(4000, spread=0.5)
    primal = qpsvm.SoftMarginPrimal(X, y, kernel=qpsvm.RBF(0.02))
    solution = qpsvm.solve(primal, "cvxopt", memory_limit=0.1)  # the Gram matrix takes 0.12 GB
    theirs = svm.SVC(gamma=0.02, tol=1e-7).fit(X, y)
    assert solution.status == "optimal"
    assert abs(solution.decision_function(X) - theirs.decision_function(X)).max() < 1e-3


@pytest.mark.parametrize("size", [0, 3, "many", math.nan])
def test_a_useless_chunk_size_is_refused(size):
    with pytest.raises(qpsvm.InputError, match="chunk_size"):
        qpsvm.compare(*points(60), chunk_size=size)


def test_a_bare_qp_has_no_chunks():
    with pytest.raises(qpsvm.InputError, match="chunk_size"):
        qpsvm.solve(QP(np.eye(20), 1), chunk_size=10)
