"""Classification: one machine for two classes, and one for each pair of more."""

import logging
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from qpsvm.arrays import Array, Points
from qpsvm.backends import Backend
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.estimators.base import Machine, Training, input_errors, subset, targets
from qpsvm.estimators.fitting import Fit
from qpsvm.files.model import Model
from qpsvm.formulations import KernelDual, SoftMarginPrimal
from qpsvm.kernels import Kernel, Linear, Precomputed
from qpsvm.kernels.threads import share
from qpsvm.kernels.vector import VectorKernel
from qpsvm.solution import Problem, classification


class SVC(ClassifierMixin, Machine):  # type: ignore[misc]
    """scikit-learn's SVC, with the same parameters, fitted attributes and signs, and these more:

    kernel: may also be any `qpsvm.Kernel`, and X is then whatever that kernel takes.
    backend: "auto" for the fastest route, or any backend that `qpsvm.solve` takes.
    multi_class: "vote" for the majority of the pairs, or "dag" to eliminate one class at a time.
    warm_start: begin at the last fit's α.
    probability: logistic regression on held-out decision values. `predict` then follows it.

    `certificate_` checks the fit from the data. `shrinking` and `verbose` have no effect.
    """

    _forms = SoftMarginPrimal, KernelDual

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        backend: str | Backend = "auto",
        multi_class: str = "vote",
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X and y. A weight of 2 counts a row twice, and a weight of 0 leaves it out."""
        for name, choices in (
            ("decision_function_shape", ("ovr", "ovo")),
            ("multi_class", ("vote", "dag")),
        ):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r}. Pass {' or '.join(choices)}.")
        X, weights, kernel = self._prepare(X, sample_weight)
        y, counted = targets(y, X.shape[0]), weights > 0
        with input_errors():
            if y.dtype.kind not in "biuU":
                check_classification_targets(y)
            classes, labels = np.unique(y[counted], return_inverse=True)
            factors = np.ones(len(classes))
            if self.class_weight is not None:
                factors = compute_class_weight(
                    self.class_weight, classes=classes, y=y[counted], sample_weight=weights[counted]
                )
        if len(classes) < 2:
            raise InputError(
                f"There is only one class, {listed(classes)}. Add points of a second class, with "
                "weights above zero."
            )
        if not (factors > 0).all():
            raise InputError("class_weight must be positive. To leave a class out, drop its rows.")
        codes, weights = np.full(len(y), -1), weights.copy()
        codes[counted] = labels
        weights[counted] *= factors[labels]
        calibration = self._calibrate(X, codes, weights, kernel) if self._probable() else None
        self._fit_pairs(X, codes, weights, kernel)
        self.classes_, self.class_weight_, self.calibration_ = classes, factors, calibration
        return self

    def _fit_pairs(self, X: Points, codes: Array, weights: Array, kernel: Kernel) -> None:
        """`codes` number the classes from 0; rows with −1 are left out."""
        k, route, C = codes.max() + 1, self._route(), self.C
        members = [np.flatnonzero(codes == code) for code in range(k)]
        # As in scikit-learn, f > 0 means the later of two classes, but the earlier of a pair.
        pairs = list(combinations(range(k), 2)) if k > 2 else [(1, 0)]
        rows = [np.sort(np.concatenate([members[i], members[j]])) for i, j in pairs]
        points, inner = (X.copy(), kernel) if k > 2 else (X, kernel)
        cheap = isinstance(kernel, VectorKernel | Precomputed)
        if k > 2 and not cheap and 8 * len(codes) ** 2 <= route.cache_size * 2**20:
            points, inner = kernel(X), Precomputed()  # the pairs share every kernel value

        def problem(p: int) -> Problem:
            part, side = subset(points, inner, rows[p]), codes[rows[p]] == pairs[p][0]
            return classification(part, side, inner, C, weights[rows[p]])

        def fit(p: int) -> Fit:
            if k > 2:
                logging.getLogger("qpsvm").info("Fitting pair %d of %d", p + 1, len(pairs))
            return route.fit(stated(p), earlier[p])

        stated, earlier = problem if k > 2 else cache(problem), self._earlier(len(pairs))
        # Large pairs share the cores within a fit, and tiny ones would only queue for the GIL.
        side_by_side = cheap and self.backend in ("auto", "smo") and 400 < 2 * len(codes) / k < 4000
        numbers = range(len(pairs))
        fits = share(fit, numbers) if side_by_side else [fit(p) for p in numbers]

        # A point of class i keeps its coefficient against class j in row j, or j − 1 if j > i.
        table = np.zeros((k - 1, len(codes)))
        for (i, j), part, result in zip(pairs, rows, fits, strict=True):
            own = codes[part]
            rival = i + j - own
            table[rival - (rival > own), part] = np.where(own == i, result.alpha, 0 - result.alpha)
        used = table.any(axis=0)
        by_class = [member[used[member]] for member in members]
        support = np.concatenate(by_class)
        self._keep(X, kernel, Training(stated, fits, route.tol), support, table[:, support])
        self.n_support_ = np.array([len(member) for member in by_class], np.int32)
        self.n_iter_ = np.array([result.iterations for result in fits], np.int32)
        if k > 2:
            coef = _by_pair(table[:, support], codes[support])
            self._coef = coef if isinstance(kernel, VectorKernel) else coef.toarray()

    def _probable(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _calibrate(self, X: Points, codes: Array, weights: Array, kernel: Kernel) -> Any:
        """Logistic regression on each row's scores from a machine that did not see that row."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import StratifiedKFold

        rows = np.flatnonzero(codes >= 0)
        if (fewest := np.bincount(codes[rows]).min()) < 2:
            raise InputError(
                "A class has only one member, so none can be held out for probabilities. Add "
                "points of that class, or pass probability=False."
            )
        seed = 0 if self.random_state is None else self.random_state
        folds = StratifiedKFold(min(5, fewest), shuffle=True, random_state=seed)
        machine, scores, order = clone(self).set_params(warm_start=False), [], []
        for _, test in folds.split(rows, codes[rows]):
            rest = codes.copy()
            rest[rows[test]] = -1
            machine._fit_pairs(X, rest, weights, kernel)
            scores.append(machine._scores(machine._values(X[rows[test]])).reshape(len(test), -1))
            order.append(rows[test])
        held, rows = np.vstack(scores), np.concatenate(order)
        # The penalty keeps separable scores finite. It is scaled to them, as C sets their size.
        model = LogisticRegression(C=4 / max(min(held.var(), 1), 1e-6), max_iter=1000)
        return model.fit(held, codes[rows], weights[rows] / weights[rows].mean())

    def _scores(self, f: Array) -> Array:
        """f for two classes; else each class's votes, with its summed margins as a tie-break."""
        if f.ndim == 1:
            return f
        k = len(self.n_support_)
        first, second = (np.eye(k)[side] for side in np.triu_indices(k, 1))
        margins = f @ (first - second)
        votes = (f >= 0) @ (first - second) + second.sum(axis=0)
        return np.asarray(votes + margins / (3 * (abs(margins) + 1)))

    def decision_function(self, X: Any) -> Array:
        """f(x); for more classes a column per class ("ovr") or per pair ("ovo")."""
        f = self._decisions(X)
        return self._scores(f) if self.decision_function_shape == "ovr" else f

    def predict(self, X: Any) -> Array:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if getattr(self, "calibration_", None) is not None:
            return np.asarray(self.classes_[self._probabilities(X).argmax(axis=1)])
        f = self._decisions(X)
        if f.ndim == 1:
            return np.asarray(self.classes_[(f > 0).astype(int)])
        if self.break_ties and self.multi_class == "vote":
            return np.asarray(self.classes_[self._scores(f).argmax(axis=1)])
        nothing = np.empty((0, 1)), np.empty((0, f.shape[1]))
        return Model(self.multi_class, Linear(), *nothing, self.intercept_, self.classes_).decide(f)

    def _probabilities(self, X: Any) -> Array:
        scores = self._scores(self._decisions(X))
        if self.calibration_ is None:
            raise InputError("This model was fitted with probability=False. Fit it again.")
        return np.asarray(self.calibration_.predict_proba(scores.reshape(len(scores), -1)))

    @available_if(_probable)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """A column per class. The largest is always the class that `predict` gives."""
        return self._probabilities(X)

    @available_if(_probable)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(np.log(self._probabilities(X)))


def _by_pair(dual_coef: Array, owner: Array) -> Any:
    """scikit-learn's k − 1 rows of coefficients as a sparse matrix with a column per pair."""
    k = len(dual_coef) + 1
    pair = np.zeros((k, k), int)
    pair[np.triu_indices(k, 1)] = np.arange(k * (k - 1) // 2)
    columns = (pair + pair.T)[~np.eye(k, dtype=bool)].reshape(k, k - 1)
    vector, row = np.nonzero(dual_coef.T)
    entries = dual_coef[row, vector], (vector, columns[owner[vector], row])
    return sparse.csr_array(entries, shape=(len(owner), pair.max() + 1))
