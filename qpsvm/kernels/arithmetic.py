"""The few operations that the kernels' formulas are made of."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, Points, dense, squared_norms
from qpsvm.imports import ONE_IMPORT_AT_A_TIME


class Arithmetic:
    """Plain numpy in float64. The checker overrides it with intervals, fractions and balls."""

    def read(self, values: Any) -> Any:
        """Numbers that the user gave."""
        return values

    def computed(self, K: Array) -> Any:
        """Kernel values from code that has no formula here, and so are rounded already."""
        return K

    def dots(self, X: Points, Z: Points) -> Any:
        """xᵢ·zⱼ."""
        return dense(X @ Z.T)

    def distances(self, X: Points, Z: Points) -> Any:
        """‖xᵢ − zⱼ‖²."""
        with ONE_IMPORT_AT_A_TIME:
            from scipy.spatial.distance import cdist

        if not (sparse.issparse(X) or sparse.issparse(Z)):
            return cdist(X, Z, "sqeuclidean")
        # Only columns that X uses need a difference, which unlike ‖x‖² + ‖z‖² − 2x·z cannot cancel.
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
        used = np.zeros(X.shape[1], bool)
        used[X.indices] = True
        return self.distances(dense(X[:, used]), dense(Z[:, used])) + squared_norms(Z[:, ~used])

    def diagonals(self, blocks: Iterable[Any]) -> Any:
        """The diagonals of square blocks, end to end."""
        return np.concatenate([block.diagonal() for block in blocks])

    def exp(self, values: Any) -> Any:
        return np.exp(values)

    def tanh(self, values: Any) -> Any:
        return np.tanh(values)

    def inverse_root(self, values: Any) -> Any:
        """1/√v, and 0 for 0."""
        return np.divide(1, np.sqrt(values), out=np.zeros(np.shape(values)), where=values > 0)


FLOATS = Arithmetic()
