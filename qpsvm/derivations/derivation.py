"""`derive`: the general derivation of a formulation, and its worked solution on data."""

import math
from typing import NamedTuple

from qpsvm.arrays import positive
from qpsvm.derivations.board import Board, D, N
from qpsvm.derivations.document import Document
from qpsvm.derivations.numbers import data_table, description, from_solver, qp_matrices
from qpsvm.derivations.smo import pair_step
from qpsvm.derivations.statement import HARD, HINGE, NU, SQUARED, Loss, Statement
from qpsvm.derivations.theory import theory
from qpsvm.derivations.worked import by_hand, exact, small
from qpsvm.errors import InputError
from qpsvm.formulations import (
    Dual,
    Formulation,
    HardMarginPrimal,
    KernelDual,
    PrimalForm,
    SoftMarginPrimal,
)
from qpsvm.formulations.nu import NuDual, NuPrimal
from qpsvm.formulations.squared_slack import SquaredSlackDual, SquaredSlackPrimal
from qpsvm.kernels import Kernel, KernelLike, Polynomial, as_kernel
from qpsvm.problem import Problem
from qpsvm.solution import Solution
from qpsvm.solving import solve
from qpsvm.text.blocks import Block, Heading
from qpsvm.text.convention import NotationLike, as_notation


class Route(NamedTuple):
    """How one formulation is derived."""

    formulation: type[Formulation]
    losses: tuple[Loss, ...]  # that it can state
    form: str  # the QP in which the derivation ends
    title: str


ROUTES = {
    "hard": Route(HardMarginPrimal, (HARD,), "primal", "The hard-margin SVM"),
    "soft": Route(SoftMarginPrimal, (HINGE,), "primal", "The soft-margin SVM"),
    "dual": Route(Dual, (HINGE, HARD), "dual", "The dual of the SVM"),
    "kernel": Route(KernelDual, (HINGE, HARD), "kernel", "The kernel SVM"),
    "squared": Route(SquaredSlackPrimal, (SQUARED,), "primal", "The SVM with squared slack"),
    "squared-dual": Route(SquaredSlackDual, (SQUARED,), "kernel", "The dual of squared slack"),
    "nu": Route(NuPrimal, (NU,), "primal", "The ν-SVM"),
    "nu-dual": Route(NuDual, (NU,), "kernel", "The dual of the ν-SVM"),
}


def derive(
    formulation: str | type[Formulation] | Formulation,
    solution: Solution | None = None,
    *,
    C: float | None = None,
    kernel: KernelLike = None,
    intercept: bool = True,
    general: bool = True,
    notation: NotationLike = None,
    decimals: bool = False,
) -> Document:
    """Derive a formulation, from the geometry to the matrices. SymPy checks each step as shown.

    formulation: "hard", "soft", "dual", "kernel", "squared", "squared-dual", "nu", "nu-dual" or a
        class, for the general derivation. A formulation with data adds its solution: worked in
        exact fractions for up to 12 points and 4 features under a polynomial kernel, and otherwise
        in decimals. "smo" derives the step of that algorithm.
    solution: brings the data to a name or a class, and spares a large problem a second solve.
    C, kernel: without data, C = inf derives a dual for the hard margin, and a polynomial kernel
        serves as the example of a feature map.
    intercept: without data, False derives the SVM through the origin.
    general: False leaves only the part about the data.
    notation: the lecturer's, as a `Notation`, a preset's name, a TOML file or a dict.
    decimals: round the fractions of the worked solution.

    Raises NotSeparable or NotConvex, as `solve` does.
    """
    notation = as_notation(notation)
    if isinstance(formulation, str) and formulation == "smo" and solution is None:
        if not intercept:
            raise InputError("SMO's pairs serve the intercept's equality. Leave `intercept` out.")
        steps = _introduced(pair_step(notation))
        return Document("Sequential minimal optimisation", steps, notation)
    route = _route(formulation)
    problem = solution.problem if solution else None
    if isinstance(formulation, Formulation):
        if problem not in (None, formulation.problem):
            raise InputError("The solution is of another problem. Pass one of the two.")
        problem = formulation.problem
    if problem is None:
        if not general:
            raise InputError("Without data there is only the general derivation. Pass data.")
        hard = C is not None and positive(C, "C", infinite=True) == math.inf
        svm = Statement(HARD if hard else route.losses[0], notation, intercept)
    else:
        svm = Statement.of(problem, notation)
        if C is not None or kernel is not None or (svm.intercept and not intercept):
            raise InputError(
                "The data come with their own C, kernel and intercept. Leave those options out."
            )
        kernel = problem.kernel
    if svm.loss is NU and not svm.intercept:
        raise InputError("The ν-SVM always has an intercept. Leave `intercept` out.")
    if svm.loss not in route.losses:
        fitting = " or ".join(name for name, other in ROUTES.items() if svm.loss in other.losses)
        raise InputError(f"{route.formulation.__name__} is another problem. Derive {fitting}.")
    blocks = _general(svm, route.form, as_kernel(kernel)) if general else []
    if problem:
        blocks += _on_data(route.formulation.of(problem), solution, svm, decimals)
    title = route.title + ("" if svm.intercept else ", through the origin")
    return Document(title, blocks, notation)


def _route(formulation: object) -> Route:
    kind = formulation if isinstance(formulation, type) else type(formulation)
    name = formulation if isinstance(formulation, str) else kind.__name__
    for key, route in ROUTES.items():
        if name in (key, route.formulation.__name__):
            return route
    raise InputError(f"There is no derivation of {name}. Choose from {', '.join(ROUTES)}, smo.")


def loss_of(problem: Problem) -> Loss:
    """The loss of a problem on which an exercise can be set. Any other problem is refused."""
    svm = Statement.of(problem)
    if not svm.intercept or svm.loss is NU:
        raise InputError("Exercises need an intercept, and take no ν. Pass the usual SVM.")
    return svm.loss


def _general(svm: Statement, form: str, kernel: Kernel) -> list[Block]:
    if not (isinstance(kernel, Polynomial) and kernel.valid and kernel.degree in (2, 3)):
        kernel = Polynomial()  # the example of a feature map must be short enough to print
    return _introduced(theory(svm, form, kernel))


def _introduced(board: Board) -> list[Block]:
    checked = (
        f"SymPy checked the {board.checked} algebraic steps below as they are printed, with a "
        f"symbol for every number and the sums written out for {N} points in {D} dimensions."
    )
    return [checked, *board.blocks]


def _on_data(
    formulation: Formulation, solution: Solution | None, svm: Statement, decimals: bool
) -> list[Block]:
    problem = formulation.problem
    proven = exact(formulation) if solution is None or solution.optimal else None
    if proven:
        result = by_hand(proven, isinstance(formulation, PrimalForm), svm.notation, decimals)
    else:
        result = from_solver(solution or solve(formulation), svm)
    blocks: list[Block] = [Heading("The data and their QP"), *description(problem, svm)]
    if small(problem):
        blocks.append(data_table(problem))
    remark = ""
    if formulation.needs_features and not problem.kernel.is_linear:
        factor = "the rows of a factor of the centred Gram matrix"
        remark = f" In place of $xᵢ$ it takes {'$φ(xᵢ)$' if problem.explicit else factor}."
    return [*blocks, *qp_matrices(formulation, svm, remark), Heading("The solution"), *result]
