"""Each formulation states a problem as an explicit QP, and reads the SVM off the QP's solution."""

from qpsvm.formulations.base import DualForm, Formulation, PrimalForm
from qpsvm.formulations.dual import Dual
from qpsvm.formulations.hard_margin import HardMarginPrimal
from qpsvm.formulations.kernel_dual import KernelDual
from qpsvm.formulations.soft_margin import SoftMarginPrimal

__all__ = [
    "Dual",
    "DualForm",
    "Formulation",
    "HardMarginPrimal",
    "KernelDual",
    "PrimalForm",
    "SoftMarginPrimal",
]
