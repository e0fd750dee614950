"""What a formulation supplies: a QP for a problem, and the way back from the QP's solution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from scipy import sparse

from qpsvm.arrays import Array
from qpsvm.datasets import Data, Labels
from qpsvm.kernels import KernelLike
from qpsvm.problem import Problem, classification
from qpsvm.problem.gram import lifted
from qpsvm.qp import QP, Point


class Formulation(ABC):
    """One way to write a problem as a QP. `qp` is that QP in the data's own units.

    X has one row per point, or is a Dataset. Of the two labels in y, the later in sorted order is
    +1. `weights` multiply C row by row. With `intercept=False`, b is fixed at 0.
    """

    # Whether `state` reads the rows of X as φ(x). Under a kernel it is then given the feature map
    # or a factor of the Gram matrix.
    needs_features: ClassVar[bool] = True
    # True if it can state only a hard margin, False if only a finite C, None if either.
    hard: ClassVar[bool | None] = None
    # From (X, y, kernel, C, weights) to the problem, for the models that take just those.
    _problem_of: ClassVar[Callable[..., Problem]] = staticmethod(classification)

    def __init__(
        self,
        X: Data,
        y: Labels = None,
        C: float = 1.0,
        *,
        kernel: KernelLike = None,
        weights: ArrayLike | None = None,
        intercept: bool = True,
    ) -> None:
        problem = type(self)._problem_of(X, y, kernel, C, weights)
        self.problem = problem if intercept else problem.without_intercept()

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """This formulation of a problem that is already stated."""
        formulation = cls.__new__(cls)
        formulation.problem = problem
        return formulation

    def with_C(self, C: float) -> Self:
        """This formulation of the same data at another C."""
        formulation = copy(self)
        vars(formulation).pop("qp", None)
        formulation.problem = self.problem.with_C(C)
        return formulation

    @abstractmethod
    def state(self, problem: Problem) -> QP:
        """The textbook QP. It is also called on centred and rescaled copies of the problem."""

    @abstractmethod
    def read(self, qp: QP, point: Point) -> tuple[Array, Array, Array | None]:
        """(α, b, w) from a primal-dual point of the QP; w is None if it is not a variable."""

    @cached_property
    def qp(self) -> QP:
        return self.state(lifted(self.problem) if self.needs_features else self.problem)

    @property
    def name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self.name} of {self.problem.describe()}\n\n{self.qp!r}"

    def _repr_latex_(self) -> str:
        return self.qp._repr_latex_()


class PrimalForm(Formulation):
    """The variables include w and b; α is the multiplier of the `margin` constraints."""

    def read(self, qp: QP, point: Point) -> tuple[Array, Array, Array | None]:
        b = point.x[qp.variables.get("b", slice(0))]
        return point.z[qp.inequalities["margin"]], b, point.x[qp.variables["w"]]


class DualForm(Formulation):
    """The variables are α; b is the multiplier of the `balance` constraint."""

    def read(self, qp: QP, point: Point) -> tuple[Array, Array, Array | None]:
        return point.x, point.nu, None


def side_by_side(*blocks: Any) -> Any:
    """The sparse matrix [A B …]; a vector counts as one column."""
    columns = [sparse.csr_array(b[:, None] if b.ndim == 1 else b) for b in blocks]
    return sparse.hstack(columns, format="csr")
