"""Derivations, worked solutions and exercises, in which SymPy checks each step as it is shown."""

from qpsvm.derivations.derivation import derive
from qpsvm.derivations.document import Document
from qpsvm.derivations.exercises import Exercise, exercise

__all__ = ["Document", "Exercise", "derive", "exercise"]
