"""Many classes in one QP (Weston and Watkins): a score per class, and the true one must lead."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qpsvm.arrays import Array, Points, check_dense, frozen, median_row, positive, shifted
from qpsvm.datasets import Data, Labels
from qpsvm.errors import InputError
from qpsvm.kernels import KernelLike
from qpsvm.model import Model
from qpsvm.problem.base import prepare, prices
from qpsvm.problem.contrasts import Contrasts


class WestonWatkins(Contrasts):
    """One constraint for each point and each class but its own, point by point.

    Only differences of the bₖ matter, so the first class has b = 0 and the intercepts are those of
    the others. w holds the classes' wₖ end to end.
    """

    @property
    def rows(self) -> Array:
        return np.asarray(self.pairs[:, 0] % len(self.data.y))

    @property
    def labels(self) -> Array:
        named = self.data.classes[self.pairs // len(self.data.y)].tolist()
        return np.array([f"{own} over {rival}" for own, rival in named])

    @cached_property
    def _centre(self) -> Array | None:
        """Where linear features are measured from. Each bₖ absorbs the shift of its own score."""
        return median_row(self.data.X) if self.pair_kernel.base.is_linear else None

    @cached_property
    def _centred(self) -> tuple[Points, Array]:
        kernel = self.pair_kernel
        if self._centre is not None:
            kernel = replace(kernel, X=shifted(kernel.X, self._centre))
        features = kernel.features(self.pairs)
        return features, np.zeros(features.shape[1])

    def shift(self, w: Array | None) -> Any:
        if w is None or self._centre is None:
            return 0.0
        at_centre = w.reshape(-1, len(self._centre)) @ self._centre
        return at_centre[1:] - at_centre[0]

    def centring(self, can_rise: Array, can_fall: Array, gradient: Array) -> Array:
        """The change of the intercepts that brings them to the middle of those that α allows.

        Each constraint bounds how far bₖ may rise above bₗ, and shortest paths chain the bounds.
        A row or a column of the result is an extreme choice, so their mean is a central one.
        """
        own, rival = (self.pairs // len(self.data.y)).T
        rise = np.where(np.eye(self.pair_kernel.blocks), 0, np.inf)
        gradient = gradient.astype(float)
        np.minimum.at(rise, (own, rival), np.where(can_fall, -gradient * ~can_rise, np.inf))
        np.minimum.at(rise, (rival, own), np.where(can_rise, gradient * ~can_fall, np.inf))
        rise = np.maximum(rise, 0)
        for k in range(len(rise)):
            rise = np.minimum(rise, rise[:, k, None] + rise[k])
        middle = (
            (rise - rise.T).mean(axis=1) / 2 if np.isfinite(rise).all() else np.zeros(len(rise))
        )
        return np.asarray(middle[1:] - middle[0])

    def machine(self, alpha: Array, offset: Array, w: Array | None, error: float) -> Model:
        """fₖ(z), with a column per class."""
        kernel, b = self.pair_kernel.base, np.r_[0, offset - self.shift(w)]
        w = None if w is None else w.reshape(len(b), -1).T
        coef, classes = self.coefficients(alpha), self.data.classes
        return Model.of("argmax", kernel, self.data.X, coef, b, classes=classes, w=w)


def weston_watkins(
    X: Data, y: Labels, kernel: KernelLike, C: float, weights: ArrayLike | None = None
) -> WestonWatkins:
    data, kernel = prepare(X, y, kernel)
    classes, n, C = data.classes, len(data.y), positive(C, "C")
    if (k := len(classes)) < 2:
        raise InputError("There is only one class. Add points of another, or check the labels.")
    check_dense(n * (k - 1), k, f"The intercepts' matrix for {k:,} classes")
    member = data.y[:, None] == classes
    row, rival = np.nonzero(~member)
    own = member.argmax(axis=1)[row]
    return WestonWatkins.between(
        frozen(np.c_[own * n + row, rival * n + row], int),
        data,
        kernel,
        blocks=k,
        task="argmax",
        C=prices(C, weights, n)[row],
        E=frozen((np.eye(k)[own] - np.eye(k)[rival])[:, 1:]),
        model=f"{k} classes in one QP, C = {C:g}",
    )
