"""Kernel learning as one explicit program, which shares no step with `learn_kernel`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.datasets import Data, Labels
from qpsvm.kernel_learning.mixture import Kernels, Mixture
from qpsvm.problem.gram import lifted


def kernel_qcqp(
    X: Data | None,
    y: Labels = None,
    kernels: Kernels = (),
    C: float = 1.0,
    *,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The problem of `learn_kernel` as a `cvxpy.Problem`, not yet solved.

        maximise Σαᵢ − t  subject to  ½αᵀQₘα ≤ t for each kernel,  Σαᵢyᵢ = 0,  0 ≤ αᵢ ≤ C

    Here Qₘ has the entries yᵢyⱼKₘ(xᵢ, xⱼ). The weights are the multipliers of the first constraint,
    `constraints[0].dual_value`, and the variables are `var_dict["alpha"]` and `var_dict["t"]`. It
    holds a factor of every Gram matrix. See Lanckriet et al. (2004), "Learning the kernel matrix
    with semidefinite programming".
    """
    import cvxpy

    parts = Mixture(X, y, kernels, C, sample_weight).parts
    sign, cap = parts[0].sign, parts[0].C
    alpha, t = cvxpy.Variable(len(sign), name="alpha"), cvxpy.Variable(name="t")
    # With Kₘ = LLᵀ, αᵀQₘα = ‖Lᵀ(y∘α)‖². CVXPY's own test would reject a singular Kₘ.
    norms = [cvxpy.sum_squares(lifted(p).X.T @ cvxpy.multiply(sign, alpha)) for p in parts]
    constraints = [cvxpy.hstack(norms) / 2 <= t, sign @ alpha == 0, alpha >= 0]
    if np.isfinite(cap).all():
        constraints.append(alpha <= cap)
    return cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(alpha) - t), constraints)
