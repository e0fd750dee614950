"""Whether a formulation states its problem: its QP must have the problem's optimum.

The backend of the run plays no part in this. A QP that is the textbook's is right. Any other is
solved accurately, and its optimum is read back and certified.
"""

import threading
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from qpsvm import backends
from qpsvm.arrays import EPS
from qpsvm.check.certificate import certify
from qpsvm.check.convexity import require_convex
from qpsvm.check.textbook import differences, textbook_primal
from qpsvm.check.tolerances import FORMULATION_RIGHT, FORMULATION_UNDECIDED, QP_ACCURACY
from qpsvm.errors import InputError, NoSolution, NotConvex, SolverFailed, TooLarge
from qpsvm.formulations import DualForm, Formulation
from qpsvm.problem import Problem
from qpsvm.problem.gram import SharedGram
from qpsvm.qp import QP, Point
from qpsvm.solving.chunks import MOST_WHOLE
from qpsvm.solving.general import require_well_formed, solve_qp
from qpsvm.solving.options import Options
from qpsvm.solving.reductions import (
    AsGiven,
    Chain,
    Features,
    Readout,
    Representation,
    StoredGram,
)


class Statement(NamedTuple):
    """A formulation's QP for a reduced problem, and the verdict on it."""

    chain: Chain
    qp: QP | None  # None if there is nothing that a backend could solve
    fault: str = ""  # how it fails to state the problem
    confirmed: bool = True  # False if it is neither shown right nor shown wrong
    textbook: bool = False  # whether the QP and the way back are the textbook's, entry by entry


class Statements:
    """What the runs on one problem share, from any thread: its Gram matrix, and its QPs."""

    def __init__(self, problem: Problem) -> None:
        self.gram = SharedGram(problem)
        self._known = WeakKeyDictionary[Formulation, dict[Representation, Statement]]()
        self.lock = threading.RLock()

    def state(
        self, formulation: Formulation, representation: Representation, options: Options
    ) -> Statement:
        with self.lock:
            known = self._known.setdefault(formulation, {})
            if representation not in known:
                chain = Chain(formulation.problem, representation)
                known[representation] = self._judged(formulation, chain, options)
            return known[representation]

    def _judged(self, formulation: Formulation, chain: Chain, options: Options) -> Statement:
        statement = _judged_on(formulation, chain, options)
        if statement.textbook or not chain.scalable:
            return statement
        # Centring can hide a slip, as in the sign of a b that it makes 0. And a `state` may rely on
        # the kernel or the numbers that it was given. So try the problem as it stands too.
        problem = formulation.problem
        plain: Representation = AsGiven()
        if formulation.needs_features:
            plain = Features() if problem.explicit else StoredGram(self.gram, factored=True)
        as_given = _judged_on(formulation, Chain(problem, plain, scalable=False), options)
        if statement.fault and as_given.confirmed and not as_given.fault:
            return as_given
        return statement._replace(fault=statement.fault or as_given.fault)


def _judged_on(formulation: Formulation, chain: Chain, options: Options) -> Statement:
    """The verdict on one reduced problem."""
    try:
        qp = formulation.state(chain.reduced)
        require_well_formed(qp)
        suspects = _suspects(formulation, qp, chain.reduced)
    except TooLarge:
        raise
    except Exception as error:  # it is the user's code
        return Statement(chain, None, f"it fails to state its QP: {_cause(error)}")
    if not suspects:
        return Statement(chain, qp, textbook=True)

    culprits = f"Its {'; its '.join(suspects)}"
    try:
        require_convex(qp)
        miss, uncertainty = _miss_of_optimum(formulation, qp, chain.reduced, options)
    except NoSolution as error:
        lack = "is not convex" if isinstance(error, NotConvex) else "has no optimum"
        return Statement(chain, None, f"its QP {lack}. {culprits}")
    except InputError as error:
        return Statement(chain, None, f"{_cause(error)}. {culprits}")
    if miss > FORMULATION_RIGHT + uncertainty:
        off = f"the optimum of its QP misses the problem's KKT conditions by {miss:.1e}"
        return Statement(chain, qp, f"{off}. {culprits}")
    confirmed = miss <= FORMULATION_RIGHT or uncertainty <= FORMULATION_UNDECIDED
    return Statement(chain, qp, confirmed=confirmed)


def _cause(error: Exception) -> str:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return cause.rstrip(".")


def _suspects(formulation: Formulation, qp: QP, problem: Problem) -> list[str]:
    """All that sets the QP, or the way back from it, apart from the textbook's."""
    # Distinct numbers show which entries `read` takes.
    sizes = qp.n, len(qp.h), len(qp.b), qp.n
    probe = Point(*np.split(np.arange(1.0, sum(sizes) + 1), np.cumsum(sizes[:-1])))
    expected: Readout = probe.x, probe.nu, None
    if formulation.needs_features and not isinstance(formulation, DualForm):
        textbook = textbook_primal(problem)
        found, at = differences(qp, textbook), textbook.variables
        margin = qp.inequalities.get("margin", slice(None))
        expected = probe.z[margin], probe.x[at["b"]], probe.x[at["w"]]
    else:
        found = differences(qp, problem.stated_dual())
    # A right `read` may fail on this made-up point, for one by looking for a free α.
    with suppress(Exception):
        pairs = zip(formulation.read(qp, probe), expected, strict=True)
        if all(np.array_equal(np.ravel(a), np.ravel(e)) for a, e in pairs):  # type: ignore[arg-type]
            return found
    return found or ["QP is the textbook's, but `read` is not"]


def read_back(formulation: Formulation, qp: QP, point: Point, problem: Problem) -> Readout:
    """What `read` makes of a point. Raises InputError if that is no answer to the problem."""
    try:
        alpha, b, w = formulation.read(qp, point)
    except Exception as error:  # it is the user's code
        raise InputError(f"its `read` fails: {_cause(error)}") from error
    shapes = np.shape(alpha), np.size(b), None if w is None else np.shape(w)
    if shapes != (problem.sign.shape, len(problem.c), None if w is None else problem.X.shape[1:]):
        raise InputError("the α, b or w that it reads back has the wrong size")
    return alpha, b, w


def _miss_of_optimum(
    formulation: Formulation, qp: QP, problem: Problem, options: Options
) -> tuple[float, float]:
    """The problem's KKT residual at the QP's optimum, and how much of it may be the solve's."""
    options, best = replace(options, tol=QP_ACCURACY, start=None), None
    # A large dual is out of the general solvers' reach.
    large = qp.n > MOST_WHOLE and backends.get("smo").accepts(qp)
    for name in ["smo", "cvxopt", "cvxpy"] if large else ["cvxopt", "cvxpy"]:
        with suppress(SolverFailed, TooLarge):
            found = solve_qp(qp, backends.get(name), options)
            best = found if best is None or found.residual < best.residual else best
            if found.optimal:
                break
    if best is None or best.residual > FORMULATION_RIGHT:
        return np.inf, np.inf
    answer = Features().invert(problem, read_back(formulation, qp, best.point, problem))
    # The QP's residuals are relative to their terms and to the objective; the problem's are not.
    terms = (answer.rounding + answer.w_rounding).max() / (EPS * answer.unit)
    uncertainty = 10 * max(best.residual, EPS) * (terms + abs(answer.alpha).sum() / answer.largest)
    return certify(answer, FORMULATION_RIGHT, exact_zeros=False).violation, float(uncertainty)
