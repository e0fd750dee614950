import json
import re
import threading
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from threadpoolctl import threadpool_info

import qpsvm
from qpsvm import backends
from qpsvm.backends import Answer, Claim, Settings
from qpsvm.check.optimal_set import optimal_set
from qpsvm.check.tolerances import Budget
from qpsvm.datasets import load
from qpsvm.kernels.threads import cores
from qpsvm.solution import Status
from qpsvm.verify.compare.result import PairwiseComparison
from qpsvm.verify.grade.cases import exact_cases


def test_the_39_exact_cases():
    short = []
    for case in exact_cases():
        report = qpsvm.compare(case.X, case.y, kernel=case.kernel, C=case.C)
        found = json.loads(json.dumps(report.to_dict(), allow_nan=False))
        for key in "status", "alpha_unique", "support_always", "support_possible":
            assert found[key] == case.expect.get(key), (case.name, key)
        for key in "objective", "b_interval", "w":
            if key in case.expect:
                assert found[key] == pytest.approx(
                    case.expect[key], rel=1e-9, abs=1e-20 if key == "objective" else 1e-12
                ), case.name
        assert report.verdict != "disagree", case.name
        assert max(map(len, str(report).splitlines())) <= 100
        if report.verdict == "inconclusive":
            short.append(case.name)
            assert all(run.backend in report.sentence for run in report.runs if run.blame)
            assert len(found["solvers"]) < 4
        elif found["status"] == "optimal":
            assert found["solvers"] == ["clarabel", "cvxopt", "osqp", "smo"], case.name
    assert len(short) <= 5, short


@cache
def breast_cancer():
    return qpsvm.compare(load("breast-cancer").standardized())


def test_breast_cancer():
    found = breast_cancer().to_dict()
    assert (found["verdict"], round(found["objective"], 6)) == ("agree", 26.525455)
    assert (found["n_samples"], found["n_features"], len(found["w"])) == (569, 30, 30)
    assert [run["status"] for run in found["runs"]] == ["different"] * 4 + ["optimal"] * 12
    assert {len(run["support"]) for run in found["runs"][4:]} == {40}


@pytest.mark.parametrize(("C", "status"), [(100, "optimal"), (np.inf, "optimal"), (5, "different")])
def test_the_hard_primal_joins_when_it_states_the_same_problem(C, status):
    report = qpsvm.compare(load("five-points"), kernel=qpsvm.Polynomial(), C=C)
    assert [run.status for run in report.runs] == [status] * 4 + ["optimal"] * 12
    assert report.verdict == "agree"


def test_equivalent_names_its_cause():
    report = qpsvm.compare([[1, 1], [1, 1], [3, 2], [-1, -1]], [1, 1, 1, -1], kernel=qpsvm.RBF(0.1))
    assert "rows 0 and 1 are duplicates" in report.optima.sentence()
    assert (report.verdict, report.exit_code) == ("equivalent", 0)


def test_exact_prints_fractions():
    report = qpsvm.compare(load("five-points"), kernel=qpsvm.Polynomial(), C=100, exact=True)
    assert report.to_dict()["exact"]["alpha"] == ["0", "5/2", "0", "22/3", "29/6"]
    assert "29/6" in str(report)


def test_one_solver_is_no_agreement():
    report = qpsvm.compare(load("overlap"), backends=["osqp", "cvxpy:OSQP"])
    assert (report.status, report.verdict, report.exit_code) == ("optimal", "inconclusive", 3)


class Wrapped(qpsvm.Backend):
    """CVXOPT, with its answer changed on the way out."""

    name = "wrapped"

    def __init__(self, change, cost=None):
        self.change, self.forecast = change, cost or backends.Cost()

    def cost(self, qp):
        return self.forecast

    def solve(self, qp, settings):
        return self.change(qp, backends.get("cvxopt").solve(qp, settings))


def moved(answer, **parts):
    return replace(answer, point=replace(answer.point, **parts))


def wrong_b(qp, answer):
    x = answer.point.x.copy()
    x[qp.variables.get("b", slice(0))] += 1e-3
    return moved(answer, x=x, nu=answer.point.nu + 1e-3)


def wrong_alpha(qp, answer):
    return moved(
        answer, **{(key := "z" if len(qp.h) else "x"): getattr(answer.point, key) * 0.9999}
    )


@pytest.mark.parametrize("kernel", [None, qpsvm.RBF(1)])
@pytest.mark.parametrize(
    "sabotage",
    [
        wrong_alpha,
        wrong_b,
        lambda qp, answer: moved(answer, x=answer.point.x * np.nan),
        lambda qp, answer: moved(answer, x=answer.point.x[1:]),
        lambda qp, answer: Answer(None, Claim.INFEASIBLE),
        lambda qp, answer: Answer(None, Claim.OPTIMAL),
    ],
)
def test_a_false_claim_is_caught_and_named(sabotage, kernel):
    report = qpsvm.compare(
        load("overlap"), kernel=kernel, backends=["smo", "osqp", Wrapped(sabotage)]
    )
    assert (report.status, report.verdict, report.exit_code) == ("optimal", "disagree", 1)
    assert "wrapped" in report.sentence
    statuses = {(run.backend == "wrapped", run.status) for run in report.runs[3:]}
    assert statuses == {(True, "faulty"), (False, "optimal")}


def test_an_admitted_shortfall_is_repaired_and_the_others_agree():
    def early(qp, _):
        return backends.get("cvxopt").solve(qp, Settings(max_iterations=3))

    report = qpsvm.compare(load("overlap"), backends=["smo", "osqp", Wrapped(early)])
    assert (report.verdict, report.runs[-1].status) == ("inconclusive", "repaired")
    assert "wrapped fell short" in report.sentence
    assert "osqp and smo agree" in report.sentence
    assert report.runs[-1].raw_gap > 1e-6


def test_a_crash_is_inconclusive_and_the_rest_still_prove_the_optimum():
    report = qpsvm.compare(load("overlap"), backends=["smo", "osqp", Wrapped(lambda *_: 1 / 0)])
    assert (report.status, report.verdict) == ("optimal", "inconclusive")
    assert "ZeroDivisionError" in str(report)


@pytest.mark.parametrize("cost", [backends.Cost(seconds=1e3), backends.Cost(bytes=1e12)])
def test_a_skipped_run_is_no_witness_and_no_failure(cost):
    slow = Wrapped(pytest.fail, cost)
    report = qpsvm.compare(load("overlap"), backends=["smo", "osqp", slow])
    assert (report.verdict, report.runs[-1].status) == ("agree", "skipped")
    assert qpsvm.compare(load("overlap"), backends=["smo", slow]).verdict == "inconclusive"
    assert qpsvm.compare(load("overlap"), backends=[slow]).status == "unknown"


def test_certified_runs_that_contradict_each_other_disagree():
    report, other = breast_cancer(), qpsvm.solve(qpsvm.Dual(load("overlap")))
    assert replace(report, solutions=(*report.solutions[:-1], other)).verdict == "disagree"


def test_formulations_of_different_problems_are_refused():
    with pytest.raises(qpsvm.InputError, match="different problems"):
        qpsvm.compare([qpsvm.Dual(load("xor")), qpsvm.KernelDual(load("xor"), kernel="rbf")])


def test_many_classes_are_checked_pair_by_pair():
    report = qpsvm.compare(load("wine").standardized(), backends=["smo", "cvxopt"])
    assert (report.verdict, len(report.pairs), len(report.to_dict()["runs"])) == ("agree", 3, 24)
    hard = qpsvm.compare(load("iris"), C=np.inf, backends=["smo", "cvxopt"])
    assert [pair["status"] for pair in hard.to_dict()["pairs"]] == ["optimal"] * 2 + ["infeasible"]
    assert hard.exit_code == 4
    assert "versicolor, virginica" in hard.sentence


# Small integer grids, where ties are the rule.
POINT = st.tuples(st.integers(-2, 2), st.integers(-2, 2), st.sampled_from([-1, 1]))
GRIDS = st.lists(POINT, min_size=3, max_size=12).map(np.array).filter(lambda g: np.ptp(g[:, 2]))
PRICES = st.sampled_from([0.1, 0.5, 1, 10, np.inf])
KERNELS = st.sampled_from([qpsvm.Linear(), qpsvm.Polynomial(), qpsvm.RBF(0.5)])


def outcome(X, y, kernel, C, order=None):
    """What the mathematics determines, with rows numbered as they were before `order`."""
    report = qpsvm.compare(X, y, kernel=kernel, C=C, backends=["smo", "cvxopt"])
    assert report.verdict in ("agree", "equivalent")
    found, order = report.to_dict(), np.arange(len(y)) if order is None else order
    if found["status"] != "optimal":
        return None, []
    sets = [sorted(order[found[key]]) for key in ("support_always", "support_possible")]
    numbers = [found["objective"], *report.solution.margins[np.argsort(order)]]
    return (found["alpha_unique"], sets), numbers


@given(GRIDS, PRICES, KERNELS, st.randoms())
def test_symmetries(grid, C, kernel, random):
    X, y = grid[:, :2].astype(float), grid[:, 2]
    order = np.array(random.sample(range(len(y)), len(y)))
    sets, numbers = outcome(X, y, kernel, C)
    turned = (X @ [[0.6, 0.8], [-0.8, 0.6]]).round(12)
    others = [outcome(turned[order], -y[order], kernel, C, order)]
    if isinstance(kernel, qpsvm.RBF):
        others.append(outcome(8 * X + 1e6, y, qpsvm.RBF(kernel.gamma / 64), C))
    if isinstance(kernel, qpsvm.Linear):
        other_sets, other = outcome(1000 * X + 1e6, y, kernel, round(C * 1e-6, 12))
        others.append((other_sets, [1e6 * v for v in other[:1]] + other[1:]))
    for other_sets, other in others:
        assert other_sets == sets
        assert other == pytest.approx(numbers, rel=1e-8, abs=1e-8)


@given(GRIDS, PRICES, KERNELS)
def test_duplicating_every_row_halves_C(grid, C, kernel):
    X, y, n = grid[:, :2], grid[:, 2], len(grid)
    sets, numbers = outcome(X, y, kernel, C)
    doubled_sets, doubled = outcome(np.tile(X, (2, 1)), np.tile(y, 2), kernel, C / 2)
    assert doubled[: n + 1] == pytest.approx(numbers, rel=1e-8, abs=1e-8)
    if sets:
        assert doubled_sets[1][1] == sets[1][1] + [row + n for row in sets[1][1]]


NO_PROOFS = Budget(0, 0, 0)


@pytest.mark.parametrize("exact", [True, False])
@given(grid=GRIDS, C=PRICES.filter(np.isfinite), kernel=KERNELS)
def test_the_optimal_set_against_plain_linear_programs(exact, grid, C, kernel):
    X, y = grid[:, :2], grid[:, 2]
    s = qpsvm.solve(qpsvm.KernelDual(X, y, kernel, C), "smo")
    found = optimal_set(s.answer) if exact else optimal_set(s.answer, budget=NO_PROOFS)
    if found.unique is None and not (exact and kernel.of_dot(0.0) is not None):
        return  # an exact tie, which neither an error bound nor balls can show
    # Every optimum has the same Qα, the same Σα and the same balance, and only optima do.
    B = np.vstack([kernel(X) * y, np.ones(len(y)), y])
    low, high = (
        np.array(
            [
                sign * linprog(sign * e, A_eq=B, b_eq=B @ s.alpha, bounds=(0, C)).fun
                for e in np.eye(len(y))
            ]
        )
        for sign in (1, -1)
    )
    assert found.always.tolist() == np.flatnonzero(low > 1e-6).tolist()
    assert found.possible.tolist() == np.flatnonzero(high > 1e-6).tolist()
    assert found.unique == (high - low < 1e-6).all()


@pytest.mark.parametrize(
    ("X", "y", "gamma", "C", "support"),
    [
        ([0, 1e-14, 1, 3], [1, 1, -1, -1], 0.5, 10, [1, 2, 3]),
        ([0, 1, 2, 3], [1, -1, -1, -1], 0.5, 1e-16, [0, 1, 3]),
        ([0, 1, 2], [1, -1, -1], 1e-14, 1e-3, [0, 1]),
    ],
)
def test_a_support_set_that_rounding_hides_is_proven_or_undecided(X, y, gamma, C, support):
    report = qpsvm.compare(X, y, kernel=qpsvm.RBF(gamma), C=C, backends=["smo", "cvxopt"])
    assert (report.verdict, report.optima.basis) == ("agree", "ball arithmetic")
    assert report.optima.always.tolist() == support
    no_formula = qpsvm.RBF(gamma).__call__
    report = qpsvm.compare(X, y, kernel=no_formula, C=C, backends=["smo", "cvxopt"])
    assert (report.exit_code, report.optima.unique, report.optima.always) == (0, None, None)
    assert "support vector" not in report.sentence


@cache
def twins():
    """Rows 0 and 1 are copies that share α = 1/2."""
    return qpsvm.compare([1, 1, -1], [1, 1, -1], C=10, backends=["smo", "cvxopt"])


def judged(*others, unique=False):
    """The verdict on a run with α = (1/4, 1/4, 1/2) and on variants of it by other solvers."""
    report = twins()
    solutions = []
    for k, changes in enumerate([{}, *others]):
        s, parts = report.solution, {"alpha": [0.25, 0.25, 0.5], "b": 0, "off": 0} | changes
        answer = replace(
            s.answer, alpha=np.array(parts["alpha"]), offset=s.answer.offset + parts["b"]
        )
        certificate = replace(s.certificate, objective=0.5 + parts["off"])
        run = replace(s.run, backend=f"b{k}", solver=f"s{k}")
        if "status" in parts:
            run = replace(run, status=parts["status"], blame="backend")
        solutions.append(replace(s, answer=answer, checked=certificate, run=run))
    runs, optima = tuple(s.run for s in solutions), replace(report.optima, unique=unique)
    return replace(report, runs=runs, solutions=tuple(solutions), optima=optima)


@pytest.mark.parametrize(
    ("others", "unique", "code", "words"),
    [
        ([{}], False, 0, "agree. All 2 runs, from 2 solvers"),
        ([], False, 3, "Only s0 ran, and agreement takes two; the optimum is still proven by 1"),
        ([{}, {"alpha": [0.3, 0.2, 0.5]}], False, 0, "equivalent.*only because rows 0 and 1"),
        ([{"alpha": [0.3, 0.2, 0.5]}], True, 0, "agree"),
        ([{"alpha": [0.250001, 0.249999, 0.5]}], None, 0, "equivalent.*differ in ways that tol"),
        ([{"alpha": [0.5, 0, 0.5]}], True, 0, r"equivalent.*\(at row 1\)"),
        ([{"b": 1e-4}], True, 0, "equivalent"),
        ([{"off": 0.9e-8}], True, 0, "agree"),
        ([{"off": -1e-7}], True, 1, "different objectives"),
        ([{}, {"status": Status.INACCURATE, "off": 1}], True, 3, "b2 fell short.*2 certified"),
        ([{}, {"status": Status.REPAIRED}], True, 3, "b2 fell short.*s0 and s1 agree"),
        ([{"status": Status.INACCURATE}, {"status": Status.FAULTY}], True, 1, "answer of b2 is"),
    ],
)
def test_the_rules_of_the_verdict(others, unique, code, words):
    report = judged(*others, unique=unique)
    assert report.exit_code == code
    assert re.search(words, report.sentence)


def test_the_worst_pair_gives_the_verdict():
    good, short = judged({}), judged()
    none = qpsvm.compare([0, 0], [1, -1], C=np.inf)
    assert (none.verdict, none.status, none.exit_code) == ("agree", "infeasible", 4)
    unknown = replace(good, runs=(), solutions=(), solution=None, optima=None)
    assert (unknown.status, unknown.exit_code) == ("unknown", 3)
    for second, code, words in [
        (good, 0, "on all 2 pairs"),
        (short, 3, "Only s0.*a, c"),
        (none, 4, "not separable.*a, c"),
    ]:
        report = PairwiseComparison(good.problem.data, {("a", "b"): good, ("a", "c"): second})
        assert report.exit_code == code
        assert re.search(words, report.sentence)


def test_a_negative_objective_is_no_contradiction():
    report = judged({})
    below = [replace(s, checked=replace(s.certificate, primal=-1)) for s in report.solutions]
    assert replace(report, solutions=tuple(below)).verdict == "agree"


def test_a_tiny_C_does_not_tie_every_point():
    # The margins of rows 1 and 2 differ by 1e-11. Only the nearest is a support vector.
    s = qpsvm.solve(qpsvm.Dual([0, 1, 2], [1, -1, -1], C=1e-11), "cvxopt")
    assert optimal_set(s.answer, budget=NO_PROOFS).possible.tolist() == [0, 1]


class Counted(qpsvm.Backend):
    def __init__(self, name, before=lambda: None):
        self.name, self.before, self.threads = name, before, []

    def solve(self, qp, settings):
        self.threads.append(threading.get_ident())
        self.before()
        return qpsvm.backends.get("cvxopt").solve(qp, settings)


def clouds(n):
    X = np.random.default_rng(0).normal(size=(n, 2))
    return X, X[:, 0] + X[:, 1] ** 2 / 4 + np.sin(99 * X[:, 1]) > 0


@pytest.mark.parametrize("kernel", [None, qpsvm.RBF(1), qpsvm.Polynomial(2)])
def test_a_backend_solves_the_dual_once_and_the_table_says_so(kernel):
    report = qpsvm.compare(*clouds(50), kernel=kernel, backends=[mine := Counted("mine"), "smo"])
    assert (report.verdict, len(mine.threads)) == ("agree", 2)  # the primal and the dual
    shared = [run.backend for run in report.runs if run.same_as]
    assert sorted(shared) == ["mine", "smo", "smo"]
    assert str(report).count("shared") == 4


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # a Dask cluster leaves it set
    if cores() < 2:
        pytest.skip("needs two cores")


def test_backends_run_side_by_side_and_each_in_one_thread(two_cores):
    both = threading.Barrier(2, timeout=20)
    one, other = Counted("one", both.wait), Counted("other", both.wait)
    assert qpsvm.compare(*clouds(250), backends=[one, other]).verdict == "agree"
    assert len({*one.threads}) == len({*other.threads}) == 1


@pytest.mark.parametrize("caught_by_main", [True, False])
def test_ctrl_c_in_one_thread_stops_the_other(caught_by_main, two_cores):
    both, stopped = threading.Barrier(2, timeout=20), threading.Event()

    def work():
        both.wait()
        if (threading.current_thread() is threading.main_thread()) == caught_by_main:
            raise KeyboardInterrupt
        try:
            for _ in range(2000):
                qpsvm.clock.now()
                time.sleep(0.01)
        except KeyboardInterrupt:
            stopped.set()
            raise

    limits = threadpool_info()
    with pytest.raises(KeyboardInterrupt):
        qpsvm.compare(*clouds(250), backends=[Counted("one", work), Counted("other", work)])
    assert stopped.wait(20)
    assert threadpool_info()[: len(limits)] == limits


def test_each_result_of_a_large_problem_is_logged_as_it_arrives(caplog):
    caplog.set_level("INFO", "qpsvm")
    seen = []
    late = Counted("late", lambda: seen.append(caplog.text))
    qpsvm.compare(*clouds(700), backends=late)
    assert "Dual through late" in seen[-1]
    assert "certified optimal" not in seen[0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("C", [1e300, np.finfo(float).max])
def test_a_price_at_the_end_of_float64_ends_in_a_verdict(C):
    X, y = [[1, 1], [1, 1], [2, 2], [0, 0]], [0, 1, 0, 1]
    for kernel in qpsvm.Polynomial(3), qpsvm.RBF(1):
        report = qpsvm.compare(X, y, kernel=kernel, C=C)
        assert not report.solution or report.solution.alpha[:2] == pytest.approx([C, C])
