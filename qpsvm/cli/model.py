"""The model options that every command shares."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset
    from qpsvm.formulations import Formulation
    from qpsvm.kernels import Kernel

Form = Literal["hard", "soft", "dual", "kernel"]


def _number(_: type, tokens: Any) -> float:
    text = tokens[0].value
    try:
        return float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ZeroDivisionError):
        raise ValueError("Write a number, such as 0.5, 1e-3 or 1/13.") from None


_NUMBER = Parameter(converter=_number, allow_leading_hyphen=True)


@Parameter(name="*", group="Model", negative=())
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    C: Annotated[float | None, _NUMBER, Parameter(name=["-C", "--C"])] = None
    """The price of slack. By default 1."""
    hard: bool = False
    """Allow no slack: the hard margin."""
    kernel: Literal["linear", "poly", "rbf", "sigmoid"] = "linear"
    """x·z, (γ x·z + r)^degree, exp(−γ‖x − z‖²) or tanh(γ x·z + r)."""
    gamma: Annotated[float | None, _NUMBER] = None
    """γ. By default 1 for poly, and otherwise 1 / (features × variance)."""
    degree: int | None = None
    """The degree of poly. By default 2."""
    coef0: Annotated[float | None, _NUMBER] = None
    """r. By default 1 for poly and 0 for sigmoid."""

    @property
    def price(self) -> float:
        """C, infinite for the hard margin."""
        if self.hard and self.C is not None:
            raise InputError("--hard and -C contradict each other. Pass one of them.")
        return math.inf if self.hard else 1.0 if self.C is None else self.C

    def kernel_for(self, data: "Dataset") -> "Kernel":
        from dataclasses import fields

        from qpsvm.arrays import scale_gamma
        from qpsvm.kernels.supplied import NAMED

        kind: Any = NAMED[self.kernel]
        given = {k: v for k in ("gamma", "degree", "coef0") if (v := getattr(self, k)) is not None}
        if idle := given.keys() - {field.name for field in fields(kind)}:
            raise InputError(
                f"--{min(idle)} does nothing for the {self.kernel} kernel. Leave it out, or pass "
                "the --kernel that you mean."
            )
        if self.kernel in ("rbf", "sigmoid"):
            given.setdefault("gamma", scale_gamma(data.X))
        kernel: Kernel = kind(**given)
        return kernel

    def formulation(self, data: "Dataset", form: Form | None = None) -> "Formulation":
        """The problem in one formulation; by default the primal if linear, else the kernel dual."""
        from qpsvm import formulations as f
        from qpsvm.solution import classification

        C = math.inf if form == "hard" and self.C is None else self.price
        if form == "hard" and math.inf != C:
            raise InputError("The hard margin has no C. Leave out -C, or use --formulation soft.")
        form = form or ("kernel" if self.kernel != "linear" else "soft" if math.inf > C else "hard")
        forms = {
            "hard": f.HardMarginPrimal,
            "soft": f.SoftMarginPrimal,
            "dual": f.Dual,
            "kernel": f.KernelDual,
        }
        return forms[form].of(classification(data, None, self.kernel_for(data), C))
