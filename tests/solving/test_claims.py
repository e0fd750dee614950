"""What a backend's word is worth: honest answers pass, false ones are named, limits hold."""

from dataclasses import replace

import numpy as np
import pytest

import qpsvm
from qpsvm import backends
from qpsvm.backends import Answer, Claim, Cost
from qpsvm.datasets import load
from qpsvm.errors import SolverFailed
from qpsvm.qp import QP, Point
from qpsvm.solving import Options, attempt, choice, finish
from qpsvm.solving.claims import false_claim, malformed

FIVE = qpsvm.KernelDual(load("five-points"), kernel=qpsvm.Polynomial(), C=100)
MOONS = qpsvm.KernelDual(load("moons").rows(np.arange(30)), kernel=qpsvm.RBF(1))


class Changed(qpsvm.Backend):
    """A built-in backend, with the fields of its point or its answer changed on the way out."""

    name = "changed"

    def __init__(self, change=lambda point: {}, base="smo", **fields):
        self.change, self.base, self.fields = change, backends.get(base), fields

    def solve(self, qp, settings):
        self.settings = settings
        answer = self.base.solve(qp, replace(settings, time_limit=10))
        point = replace(answer.point, **self.change(answer.point))
        return replace(answer, **{"point": point} | self.fields)


def zeros(point):
    return {"x": 0 * point.x, "nu": 0 * point.nu}


@pytest.mark.parametrize("base", ["smo", "cvxopt"])
@pytest.mark.parametrize("change", [lambda p: {"nu": p.nu + 1e-4}, lambda p: {"x": p.x * 0.9999}])
def test_an_error_cannot_hide_behind_terms_that_cancel(base, change):
    s = attempt(FIVE, Changed(change, base), Options())
    assert (s.status, s.certificate.optimal) == ("faulty", True)
    assert "claimed an accuracy" in s.run.note


def test_a_certified_answer_is_not_faulty_for_its_unused_multipliers():
    assert attempt(MOONS, Changed(lambda p: {"z_box": p.z_box + 1}), Options()).optimal


@pytest.mark.parametrize(
    ("X", "y", "kernel", "C"),
    [
        # OSQP's multipliers are 1e-17 where they should be 0, and the bound is 1e20 away.
        ([100000.1, 99999.9, 99999.8], [1, -1, -1], qpsvm.Polynomial(3, 1, 0), 0.1),
        # Centring leaves two digits of this Gram matrix.
        ([[0, 1], [2, 1], [1, -2], [-1, 0], [2, 2], [0, 0]], [1, -1] * 3, qpsvm.RBF(1e-14), 1e12),
    ],
)
def test_rounding_makes_no_honest_backend_faulty(X, y, kernel, C):
    for name in "osqp", "cvxpy":
        report = qpsvm.compare(qpsvm.KernelDual(X, y, kernel, C), backends=name, time_limit=0.2)
        assert report.runs[0].status != "faulty"


# min ½‖x‖² − 2x₀ with x₀ + x₁ ≤ 1 and 0 ≤ x₁ ≤ 1e20: x = (1, 0), z = 1, z_box₁ = −1.
SMALL = QP(np.eye(2), [-2, 0], [1, 1], 1, lb=[-np.inf, 0], ub=[1e20, 1e20])


def claimed(x=(1, 0), z=1, z_box=(0, -1), **fields):
    return Answer(Point(*(np.array(v, dtype=float) for v in (x, [z], [], z_box))), **fields)


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (claimed(), None),
        (claimed(z_box=(1e-17, -1)), None),
        (claimed(z_box=(0, -1 + 1.9e-6)), None),
        (claimed(z_box=(0, -1 + 2.1e-6)), "stationarity"),
        (claimed(z_box=(0, -1 + 1e-11), accuracy=0), None),
        (claimed(z_box=(0, -0.9), accuracy=1e-3), None),
        (claimed(z_box=(0, 0), claim=Claim.STOPPED), None),
        (claimed((1.5, 0), 0.5, (0, -0.5)), "primal feasibility"),
        (claimed((1, 0), -1, (2, 1)), "dual feasibility"),
        (claimed((0.5, 0), 1.5, (0, -1.5)), "complementary slackness"),
    ],
)
def test_a_claim_is_false_beyond_100_times_its_accuracy(answer, named):
    fault = false_claim(SMALL, answer)
    assert named in fault if named else fault is None


def test_a_lifted_solver_answers_for_less():
    qp = QP([[1, -1], [-1, 1]], [0, 0], [0, 0], 1)
    answer = claimed((1e4, 1e4 + 1e-4), 0, (0, 0))
    assert false_claim(qp, answer)
    assert not false_claim(qp, replace(answer, lifted=True))


def test_malformed_answers():
    assert malformed(SMALL, claimed()) is None
    assert malformed(SMALL, Answer(None, Claim.STOPPED)) is None
    assert "no solution" in malformed(SMALL, claimed(claim=Claim.INFEASIBLE))
    assert "without a point" in malformed(SMALL, Answer(None))
    assert "one entry" in malformed(SMALL, claimed(z_box=[0]))
    assert "NaN" in malformed(SMALL, claimed(z=np.inf))
    with pytest.raises(SolverFailed) as caught:
        attempt(MOONS, Changed(point=None), Options())
    assert (caught.value.run.status, caught.value.run.blame) == ("faulty", "backend")


def test_limits_are_in_seconds_and_gigabytes():
    smo = backends.get("smo")
    Options(1e-8, 10, 2).admit(Cost(10, 2 * 2**30), smo)
    Options(1e-8, 0.1, 2).admit(Cost(0.9), smo)
    with pytest.raises(qpsvm.TooLarge, match=r"11 s.*`time_limit`\.$"):
        Options(1e-8, 10, 2).admit(Cost(11), smo)
    with pytest.raises(qpsvm.TooLarge, match=r"3 GB.*with smo"):
        Options(1e-8, 10, 2).admit(Cost(0, 3 * 2**30), backends.get("osqp"))


def test_a_repair_is_certified_but_not_the_backends_own():
    idle = Changed(zeros, claim=Claim.STOPPED, message="idle")
    s = qpsvm.solve(MOONS, idle)
    assert (s.status, s.optimal, s.run.blame, s.run.own_kkt) == ("repaired", True, "backend", 1)
    assert s.run.pivots == len(s.support)
    assert "after repair" in str(s)
    with pytest.warns(qpsvm.UncertifiedWarning):
        s = qpsvm.solve(MOONS, idle, repair=False)
    assert (s.status, s.alpha.any(), s.run.pivots) == ("inaccurate", False, 0)
    many = qpsvm.KernelDual(np.arange(100), np.arange(100) % 3 > 0, qpsvm.RBF(5))
    s = attempt(many, idle, Options())
    assert s.status == "inaccurate"
    assert "fell short (idle): the primal feasibility" in s.run.note


@pytest.mark.parametrize(("error", "own"), [(0, True), (1.1e-3, True), (1.2e-3, False)])
def test_a_run_is_its_own_exactly_when_audit_passes_it(error, own):
    off = Changed(lambda p: {"nu": p.nu + error}, claim=Claim.STOPPED)
    assert qpsvm.solve(MOONS, off).status == ("optimal" if own else "repaired")
    raw = attempt(MOONS, off, Options(repair=False, pass_mark=1e-3))
    data, kernel = MOONS.problem.data, MOONS.problem.kernel
    audit = qpsvm.audit(data, alpha=raw.alpha, b=raw.b, kernel=kernel, tol=1e-3)
    assert audit.optimal == raw.optimal == own
    assert raw.run.own_kkt == pytest.approx(audit.certificate.violation, abs=1e-12)


def test_without_repair_a_given_tol_is_the_mark():
    off = Changed(lambda p: {"nu": p.nu + 1e-5}, claim=Claim.STOPPED)
    assert qpsvm.solve(MOONS, off, repair=False).optimal
    with pytest.warns(qpsvm.UncertifiedWarning):
        assert not qpsvm.solve(MOONS, off, repair=False, tol=1e-6).optimal


def test_a_backend_may_try_harder_but_is_never_told_the_optimum():
    class Lazy(Changed):
        def solve(self, qp, settings):
            assert settings.start is None
            self.change = (lambda point: {}) if settings.effort else zeros
            return super().solve(qp, settings)

    assert qpsvm.solve(MOONS, Lazy(claim=Claim.STOPPED)).status == "optimal"


@pytest.mark.parametrize("spoil", [0.5, np.nan])
@pytest.mark.parametrize("error", [0, 1e-4])
def test_a_failed_refinement_is_dropped(monkeypatch, error, spoil):
    def crossover(raw, *_):
        return raw.of(raw.problem, spoil * raw.alpha, raw.offset)

    monkeypatch.setattr(finish, "crossover", crossover)
    monkeypatch.setattr(finish, "prove", lambda *_: None)
    s = attempt(MOONS, Changed(lambda p: {"nu": p.nu + error}, claim=Claim.STOPPED), Options())
    assert (s.optimal, s.gap, s.run.pivots) == (not error, s.raw_gap, 0)


def test_a_tol_below_rounding_is_met_exactly_or_not_at_all():
    assert attempt(FIVE, Changed(), Options()).proof is None
    assert attempt(FIVE, Changed(), Options(1e-17)).proof.b == 9
    assert attempt(MOONS, Changed(), Options(3e-15)).proof.arithmetic == "ball"
    no_formula = qpsvm.KernelDual(MOONS.problem.data, kernel=qpsvm.RBF(1).__call__)
    s = attempt(no_formula, Changed(), Options(3e-15))
    assert s.status == "inaccurate"
    assert "rounding" in s.run.note


def in_this_order(monkeypatch, order):
    monkeypatch.setattr(choice, "_likeliest", lambda _, o: [(backends.get(b), o) for b in order])


def test_auto_tries_the_next_backend_only_after_a_shortfall(monkeypatch):
    dead, costly = Changed(point=None, claim=Claim.STOPPED), Changed()
    off = Changed(lambda p: {"nu": p.nu + 1})
    costly.cost = lambda qp: Cost(seconds=1e9)

    def auto(*order):
        in_this_order(monkeypatch, order)
        return qpsvm.solve(MOONS)

    spare = Changed(lambda _: pytest.fail("a backend ran after one was certified"))
    assert auto(dead, off, "smo", spare).run.backend == "smo"
    with pytest.warns(qpsvm.UncertifiedWarning):
        assert auto(dead, off, costly).status == "faulty"
    with pytest.raises(qpsvm.errors.SolverFailed):
        auto(dead)
    with pytest.raises(qpsvm.TooLarge):
        auto(costly)


def test_the_clock(monkeypatch):
    now, deadlines = [1000.0], []
    monkeypatch.setattr("qpsvm.clock.now", lambda: now[0])
    monkeypatch.setattr("qpsvm.solving.reductions.Rescaling.others", lambda *_: [])
    monkeypatch.setattr(finish, "prove", lambda *_: None)

    def taking(seconds, **fields):
        def change(point):
            now[0] += seconds
            return zeros(point)

        return Changed(change, claim=Claim.STOPPED, **fields)

    def crossover(raw, tol, deadline):
        deadlines.append(deadline - now[0])
        now[0] += 2
        return raw

    monkeypatch.setattr(finish, "crossover", crossover)
    # Refinement has the rest of the limit, and at least a tenth of it.
    for seconds, limit, left, late in (3, 10, 7, False), (9, 10, 1, True), (50, 40, 4, True):
        s = attempt(MOONS, taking(seconds), Options(1e-8, limit))
        assert (deadlines[-1], s.run.seconds, "time" in s.run.note) == (left, seconds + 2, late)
    with pytest.raises(SolverFailed) as caught:
        attempt(MOONS, taking(3, point=None), Options())
    assert caught.value.run.seconds == 3

    order = [taking(3, point=None), taking(8, point=None), Changed()]
    in_this_order(monkeypatch, order)
    with pytest.raises(qpsvm.errors.SolverFailed):
        qpsvm.solve(MOONS, time_limit=10)
    assert order[1].settings.time_limit == 7


def test_tol_and_start_reach_the_backend_in_its_own_units():
    spy, best = Changed(), qpsvm.solve(FIVE)
    problem = qpsvm.KernelDual.of(replace(FIVE.problem, unit=4.0))
    s = attempt(problem, spy, Options(1e-6, start=best.alpha))
    assert (spy.settings.tol, s.run.iterations) == (4e-6, 0)


def test_a_w_that_cancels_is_vouched_for_exactly():
    problem = qpsvm.Dual([0, 0, 0, 1, 2, 3], [1, 1, -1, -1, 1, -1], C=1e12)
    assert qpsvm.solve(problem, "smo").proof


def test_a_large_answer_at_a_loose_tol_is_refined_only_if_uncertified(monkeypatch):
    calls, x = [], np.linspace(-1, 1, 1002)
    monkeypatch.setattr(finish, "crossover", lambda raw, *_: calls.append(1) or raw)
    large, off = qpsvm.KernelDual(x, x > 0, qpsvm.RBF(), 1e3), Changed(zeros, claim=Claim.STOPPED)
    for problem, backend, tol, refined in [
        (large, backends.get("smo"), 1e-3, False),
        (large, backends.get("smo"), 1e-7, True),
        (MOONS, backends.get("smo"), 1e-3, True),
    ]:
        calls.clear()
        assert attempt(problem, backend, Options(tol)).optimal
        assert bool(calls) == refined
    calls.clear()
    off.matrix_free = True
    attempt(large, off, Options(1e-3))
    assert calls


def test_solve_takes_no_bare_data():
    with pytest.raises(qpsvm.InputError, match="formulation or a QP"):
        qpsvm.solve([[0], [1]])


def test_a_smaller_gap_wins_only_over_an_uncertified_answer(monkeypatch):
    best = qpsvm.solve(MOONS).answer
    # An α of 1e-14 on every row leaves next to no gap, but breaks complementary slackness.
    close = best.of(best.problem, np.maximum(best.alpha, 1e-14), best.offset)
    monkeypatch.setattr(finish, "crossover", lambda *_: close)
    monkeypatch.setattr(finish, "prove", lambda *_: None)
    rough = Changed(lambda p: {"nu": p.nu + 1e-4}, claim=Claim.STOPPED)
    assert attempt(MOONS, rough, Options(1e-3)).optimal
    assert attempt(MOONS, rough, Options(1e-8)).answer is close


def test_exact_arithmetic_finishes_what_crossover_cannot(monkeypatch):
    monkeypatch.setattr(finish, "crossover", lambda raw, *_: raw)
    s = attempt(FIVE, Changed(lambda p: {"nu": p.nu + 1e-4}, claim=Claim.STOPPED), Options())
    assert (s.status, s.proof.b) == ("optimal", 9)
