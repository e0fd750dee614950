"""The built-in models, by the names that the commands know them by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from qpsvm.formulations.base import Formulation
from qpsvm.formulations.kernel_dual import KernelDual
from qpsvm.formulations.nu import NuDual, NuPrimal, NuRegressionDual, NuRegressionPrimal
from qpsvm.formulations.one_class import OneClassDual, OneClassPrimal
from qpsvm.formulations.ranking import RankingDual, RankingPrimal
from qpsvm.formulations.regression import RegressionDual, RegressionPrimal
from qpsvm.formulations.soft_margin import SoftMarginPrimal
from qpsvm.formulations.squared_slack import SquaredSlackDual, SquaredSlackPrimal
from qpsvm.formulations.weston_watkins import WestonWatkinsDual, WestonWatkinsPrimal
from qpsvm.problem import Problem, classification
from qpsvm.problem.nu import nu_classification
from qpsvm.problem.squared_slack import squared_slack


@dataclass(frozen=True)
class Member:
    forms: tuple[type[Formulation], type[Formulation]]  # the primal and the dual
    labels: Literal["classes", "number", "none"]
    options: tuple[str, ...]
    # For a model of two classes, how a pair's problem is stated when there are more. It takes
    # (X, y, kernel, C or ν, weights).
    pair_statement: Callable[..., Problem] | None = None


FAMILY = {
    "svc": Member(
        (SoftMarginPrimal, KernelDual), "classes", ("C", "hard", "no_intercept"), classification
    ),
    "squared-slack": Member(
        (SquaredSlackPrimal, SquaredSlackDual), "classes", ("C", "no_intercept"), squared_slack
    ),
    "svr": Member((RegressionPrimal, RegressionDual), "number", ("C", "epsilon")),
    "nu-svc": Member((NuPrimal, NuDual), "classes", ("nu",), nu_classification),
    "nu-svr": Member((NuRegressionPrimal, NuRegressionDual), "number", ("C", "nu")),
    "one-class": Member((OneClassPrimal, OneClassDual), "none", ("nu",)),
    "ranking": Member((RankingPrimal, RankingDual), "number", ("C", "group")),
    "weston-watkins": Member((WestonWatkinsPrimal, WestonWatkinsDual), "classes", ("C",)),
}
