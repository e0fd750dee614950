"""Multiple kernel learning: the weighted sum of given kernels whose SVM has the least objective."""

from qpsvm.kernel_learning.learning import LearntKernel, learn_kernel
from qpsvm.kernel_learning.qcqp import kernel_qcqp

__all__ = ["LearntKernel", "kernel_qcqp", "learn_kernel"]
