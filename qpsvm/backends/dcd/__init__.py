"""Dual coordinate descent, for QPs with P = FFᵀ, bounds and at most one equality of ±1s."""

from qpsvm.backends.dcd.backend import DCD

__all__ = ["DCD"]
