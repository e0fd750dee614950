"""Joins a formulation to a backend, refines the answer, and certifies it."""

from qpsvm.solving.claims import Limits
from qpsvm.solving.general import QPSolution
from qpsvm.solving.run import attempt, require_solvable, solve

__all__ = ["Limits", "QPSolution", "attempt", "require_solvable", "solve"]
