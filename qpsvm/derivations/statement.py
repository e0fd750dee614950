"""One SVM in one notation: the pieces from which its formulas are put together."""

from dataclasses import dataclass
from enum import Enum

from qpsvm.arrays import Array
from qpsvm.errors import InputError
from qpsvm.problem import Problem
from qpsvm.problem.nu import NuClassification
from qpsvm.problem.squared_slack import SquaredSlack
from qpsvm.text.convention import USUAL, Notation, Number

BALANCE, LABELS, TOTAL = "Σᵢ αᵢyᵢ = 0", "yᵢ² = 1", "Σᵢ αᵢ = νn"


class Loss(Enum):
    HARD = "hard margin"
    HINGE = "soft margin"
    SQUARED = "squared slack"
    NU = "ν-SVM"

    @property
    def objective(self) -> str:
        """In the usual notation."""
        return Statement(self).objective


HARD, HINGE, SQUARED, NU = Loss


def costs(problem: Problem) -> Array:
    """qpsvm's C for each point. With squared slack it is not the multipliers' bound."""
    return problem.price if isinstance(problem, SquaredSlack) else problem.C


@dataclass(frozen=True)
class Statement:
    """The terms in which the losses and the notations differ, in the usual letters."""

    loss: Loss
    notation: Notation = USUAL
    intercept: bool = True

    @classmethod
    def of(cls, problem: Problem, notation: Notation = USUAL) -> "Statement":
        """The statement of a problem with two classes. Any other problem is refused."""
        intercept = bool(problem.E.shape[1])
        if isinstance(problem, NuClassification):
            return cls(NU, notation)
        usual = problem.separates and (problem.shiftable or not intercept)
        if type(problem) not in (Problem, SquaredSlack) or not usual or problem.task != "binary":
            raise InputError("Only problems with two classes have a derivation. Pass one of those.")
        loss = SQUARED if problem.softness.any() else HARD if problem.hard else HINGE
        if notation.penalty != "C" and len(set(costs(problem))) > 1:
            raise InputError(
                f"Points with weights have no single price {notation.cap}. Use a notation with "
                'penalty = "C", or leave the weights out.'
            )
        return cls(loss, notation, intercept)

    @property
    def boxed(self) -> bool:
        """Whether slack has a linear price, which bounds the multipliers."""
        return self.loss in (HINGE, NU)

    @property
    def priced(self) -> bool:
        """Whether there is a C or a λ."""
        return self.loss in (HINGE, SQUARED)

    # The weight of ½‖w‖², which is λ or 1.

    @property
    def weight(self) -> str:
        return "λ" if self.priced and self.notation.parameter == "λ" else ""

    @property
    def norm(self) -> str:
        return f"½{self.weight}‖w‖²"

    def per_weight(self, term: str) -> str:
        return f"(1/λ) {term}" if self.weight else term

    @property
    def half_per_weight(self) -> str:
        return "1/(2λ) " if self.weight else "½"

    # The price of slack, which is C, C/n, 1/n or, beside ν, 1.

    @property
    def cap(self) -> str:
        return self.notation.cap if self.priced else "1"

    def times_cap(self, term: str, k: str = "") -> str:
        """k · cap · term, as in 2Cξᵢ or (2/n)ξᵢ."""
        factor = k + self.cap.removeprefix("1") if k else self.cap
        return f"({factor}){term}" if "/" in factor else factor.removeprefix("1") + term

    def per_cap(self, term: str, k: int) -> str:
        """term / (k · cap), as in αᵢ/(2C) or nαᵢ/2."""
        top = "n" + term.removeprefix("1") if "/" in self.cap else term
        return f"{top}/({k}C)" if "C" in self.cap else f"{top}/{k}"

    def scale(self, C: Number, n: int) -> Number:
        """The lecturer's multipliers and objective over qpsvm's."""
        return self.notation.scale(C, n) if self.priced else 1

    # The primal.

    @property
    def bias(self) -> str:
        """What follows w·x in f."""
        return f" {self.notation.plus} b" if self.intercept else ""

    @property
    def signed_b(self) -> str:
        """What f adds to w·x: b or −b."""
        return self.notation.plus.strip("+") + "b"

    def margin(self, i: str = "ᵢ") -> str:
        return f"y{i}(w·x{i}{self.bias})"

    @property
    def level(self) -> str:
        """The value of |f| on the edges of the margin."""
        return "ρ" if self.loss is NU else "1"

    @property
    def width(self) -> str:
        return "(2ρ)/‖w‖" if self.loss is NU else "2/‖w‖"

    @property
    def objective(self) -> str:
        if self.priced:
            return self.notation.objective("Σᵢ ξᵢ²" if self.loss is SQUARED else "Σᵢ ξᵢ")
        return "½‖w‖² − νnρ + Σᵢ ξᵢ" if self.loss is NU else "½‖w‖²"

    @property
    def constraint(self) -> str:
        """The left side of the margin constraint, … ≥ 0."""
        return f"{self.margin()} − {self.level}" + ("" if self.loss is HARD else " + ξᵢ")

    @property
    def slack_bound(self) -> str:
        """The constraint on the slack itself, to follow the margin's."""
        return ",  ξᵢ ≥ 0" if self.boxed else ""

    # The dual.

    def weights(self, point: str = "xᵢ") -> str:
        return "w = " + self.per_weight(f"Σᵢ αᵢyᵢ{point}")

    def expansion(self, product: str) -> str:
        """f as a sum over the points, each with this inner product."""
        return self.per_weight(f"Σᵢ αᵢyᵢ {product}") + self.bias

    @property
    def box(self) -> str:
        return f"0 ≤ αᵢ ≤ {self.cap}" if self.boxed else "αᵢ ≥ 0"

    @property
    def equalities(self) -> list[str]:
        balance = [BALANCE] if self.intercept else []
        return [*balance, TOTAL] if self.loss is NU else balance

    @property
    def in_dual(self) -> str:
        """What the slack leaves behind in the dual objective."""
        if self.loss is not SQUARED:
            return ""
        factor = self.per_cap("1", 4)
        return f" − {factor if '(' in factor else f'({factor})'} Σᵢ αᵢ²"

    def dual_with(self, quadratic: str) -> str:
        """The dual objective, with this way of writing its term in ‖w‖²."""
        return ("−" if self.loss is NU else "Σᵢ αᵢ − ") + quadratic + self.in_dual

    def dual(self, product: str) -> str:
        return self.dual_with(f"{self.half_per_weight.strip()} Σᵢ Σⱼ αᵢαⱼyᵢyⱼ {product}")
