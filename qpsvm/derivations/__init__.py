"""Derivations, worked solutions and exercises, in which SymPy checks each step as it is shown."""

from qpsvm.derivations.derivation import derive
from qpsvm.derivations.document import Document

__all__ = ["Document", "derive"]
