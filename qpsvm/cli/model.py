"""The model options that every command shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from qpsvm.cli.data import DataOptions, load
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset
    from qpsvm.files.reading import Target
    from qpsvm.formulations import Formulation
    from qpsvm.formulations.family import Member
    from qpsvm.kernels import Kernel
    from qpsvm.problem import Problem

Form = Literal["primal", "hard", "soft", "dual", "kernel"]
Model = Literal[
    "svc", "squared-slack", "svr", "nu-svc", "nu-svr", "one-class", "ranking", "weston-watkins"
]


def number(text: str) -> float:
    try:
        return float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ZeroDivisionError):
        raise ValueError("Write a number, such as 0.5, 1e-3 or 1/13.") from None


NUMBER = Parameter(converter=lambda _, tokens: number(tokens[0].value), allow_leading_hyphen=True)


@Parameter(name="*", group="Model", negative=())
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: Model = "svc"
    """The usual classifier, or another of the family: svr is regression, nu-svc and nu-svr take ν
    for C or ε, one-class finds outliers, ranking orders rows by their label, weston-watkins is one
    QP for many classes."""
    C: Annotated[float | None, NUMBER, Parameter(name=["-C", "--C"])] = None
    """The price of slack. By default 1."""
    hard: bool = False
    """Allow no slack: the hard margin."""
    no_intercept: bool = False
    """Fix b at 0: the SVM through the origin."""
    kernel: Literal["linear", "poly", "rbf", "sigmoid", "precomputed"] = "linear"
    """x·z, (γ x·z + r)^degree, exp(−γ‖x − z‖²) or tanh(γ x·z + r). With precomputed, the data are
    the Gram matrix; LIBSVM's form of that needs no option."""
    gamma: Annotated[float | None, NUMBER] = None
    """γ. By default 1 for poly, and otherwise 1 / (features × variance)."""
    degree: int | None = None
    """The degree of poly. By default 2."""
    coef0: Annotated[float | None, NUMBER] = None
    """r. By default 1 for poly and 0 for sigmoid."""
    epsilon: Annotated[float | None, NUMBER] = None
    """ε, the half-width of svr's tube, in the label's units. By default 0.1."""
    nu: Annotated[float | None, NUMBER] = None
    """ν, the largest share of margin errors, or of outliers for one-class. By default 0.5."""
    group: str | None = None
    """For ranking, a column: only rows that agree in it are compared."""

    @property
    def member(self) -> "Member":
        from qpsvm.formulations.family import FAMILY

        return FAMILY[self.model]

    @property
    def settings(self) -> dict[str, Any]:
        """Those of C, epsilon and nu that were given, as keywords for the model."""
        from qpsvm.formulations.family import FAMILY

        given = {k: getattr(self, k) for k in ("C", "epsilon", "nu", "group")}
        given |= {"hard": self.hard or None, "no_intercept": self.no_intercept or None}
        given = {k: v for k, v in given.items() if v is not None}
        if idle := sorted(given.keys() - self.member.options):
            *others, last = (name for name in FAMILY if idle[0] in FAMILY[name].options)
            takers = f"{', '.join(others)} or {last}" if others else last
            raise InputError(
                f"--{idle[0].replace('_', '-')} does nothing for the model {self.model}. Leave it "
                f"out, or pass --model {takers}."
            )
        return {k: v for k, v in given.items() if k in ("C", "epsilon", "nu")}

    @property
    def target(self) -> "Target":
        return self.member.labels

    def load(self, source: str, options: DataOptions) -> "Dataset":
        """The data, with the kind of label that this model takes."""
        _ = self.settings  # refuses an idle option before a long read
        return load(source, options, self.target, **({"group": self.group} if self.group else {}))

    @property
    def price(self) -> float:
        """C of the usual classifier, infinite for the hard margin."""
        if self.model != "svc":
            raise InputError(
                f"This takes only the usual classifier. Leave out --model {self.model}."
            )
        if self.hard and self.C is not None:
            raise InputError("--hard and -C contradict each other. Pass one of them.")
        return math.inf if self.hard else float(self.settings.get("C", 1))

    def pair_statement(self, data: "Dataset") -> "tuple[float, Callable[..., Problem]]":
        """C or ν, and the function that states the problem of two of the classes with it."""
        from numpy import unique

        from qpsvm.problem.nu import require_feasible

        statement, settings = self.member.pair_statement, self.settings
        assert statement
        if "nu" in self.member.options:  # refused for all pairs at once
            names, sizes = unique(data.y, return_counts=True)
            return require_feasible(settings.get("nu", 0.5), sizes, names), statement
        C = self.price if self.model == "svc" else settings.get("C", 1)
        return C, (
            lambda *parts: statement(*parts).without_intercept()
        ) if self.no_intercept else statement

    def kernel_for(self, data: "Dataset") -> "Kernel":
        from dataclasses import fields

        from qpsvm.arrays import scale_gamma
        from qpsvm.kernels.supplied import NAMED

        name = "precomputed" if data.precomputed else self.kernel
        if self.kernel not in (name, "linear"):
            raise InputError(f"{data.name} holds a precomputed kernel. Leave out --kernel.")
        if name == "precomputed" and data.scale is not None:
            raise InputError("A precomputed kernel has no features. Leave out --standardize.")
        kind: Any = NAMED[name]
        given = {k: v for k in ("gamma", "degree", "coef0") if (v := getattr(self, k)) is not None}
        if idle := given.keys() - {field.name for field in fields(kind)}:
            raise InputError(
                f"--{min(idle)} does nothing for the {name} kernel. Leave it out, or pass "
                "the --kernel that you mean."
            )
        if self.kernel in ("rbf", "sigmoid"):
            given.setdefault("gamma", scale_gamma(data.X))
        kernel: Kernel = kind(**given)
        return kernel

    def formulations(self, data: "Dataset") -> "tuple[Formulation, Formulation]":
        """The primal and the dual."""
        if self.model == "svc":
            stated = self.formulation(data, "primal")
            return stated, self.member.forms[1].of(stated.problem)
        primal, dual = self.member.forms
        settings = self.settings
        if "group" in self.member.options:  # from that column, or from a LIBSVM file's qid
            settings["groups"] = getattr(data, "groups", None)
        if self.no_intercept:
            settings["intercept"] = False
        stated = primal(data, kernel=self.kernel_for(data), **settings)
        return stated, dual.of(stated.problem)

    def formulation(self, data: "Dataset", form: Form | None = None) -> "Formulation":
        """The problem in one formulation; by default the primal if linear, else the kernel dual."""
        from qpsvm import formulations as f
        from qpsvm.problem import classification

        kernel = self.kernel_for(data)
        form = form or ("primal" if kernel.is_linear else "kernel")
        if self.model != "svc":
            if form == "hard":
                raise InputError(
                    f"{self.model} has no hard margin. Use --formulation primal or dual."
                )
            primal, dual = self.formulations(data)
            return dual if form in ("dual", "kernel") else primal
        C = math.inf if form == "hard" and self.C is None else self.price
        if form == "hard" and math.inf != C:
            raise InputError("The hard margin has no C. Leave out -C, or use --formulation soft.")
        forms = {
            "primal": f.SoftMarginPrimal if math.inf > C else f.HardMarginPrimal,
            "hard": f.HardMarginPrimal,
            "soft": f.SoftMarginPrimal,
            "dual": f.Dual,
            "kernel": f.KernelDual,
        }
        return forms[form].of(classification(data, None, kernel, C, None, not self.no_intercept))
