"""Sequential minimal optimisation, for QPs with bounds and at most one equality of ±1s."""

from qpsvm.backends.smo.backend import SMO
from qpsvm.backends.smo.tracing import Step, trace

__all__ = ["SMO", "Step", "trace"]
