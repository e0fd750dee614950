"""The choice of the kernel, C and γ by cross-validation."""

from qpsvm.tuning.result import Tuning
from qpsvm.tuning.search import tune

__all__ = ["Tuning", "tune"]
