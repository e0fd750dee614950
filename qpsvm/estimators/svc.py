"""Classification: one machine for two classes, and one for each pair of more."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from qpsvm.arrays import Array, Points, positive
from qpsvm.backends import Backend
from qpsvm.datasets import listed
from qpsvm.errors import InputError
from qpsvm.estimators.base import Machine, Training, input_errors, targets
from qpsvm.estimators.pairs import Pairs
from qpsvm.files.model import winners
from qpsvm.formulations import KernelDual, SoftMarginPrimal
from qpsvm.kernels import Kernel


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
        route, C = self._route(), positive(self.C, "C", infinite=True)
        pairs = Pairs(X, codes, weights, kernel, C)
        fit = pairs.fit(route, self._start(len(pairs.points), C))
        support, dual_coef = pairs.dual_coef(fit.alpha)
        self._keep(X, kernel, Training(pairs.problem, fit, route.tol, C), support, dual_coef)
        self.n_support_ = np.bincount(codes[support], minlength=pairs.k).astype(np.int32)
        self.n_iter_ = fit.iterations.astype(np.int32)
        if pairs.k > 2:
            self._coef = pairs.by_pair(support, dual_coef)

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
        # The penalty keeps separable scores finite. The weights scale it to their size.
        weights = weights[rows] / weights[rows].mean() * 4 / max(min(held.var(), 1), 1e-6)
        return LogisticRegression(max_iter=1000).fit(held, codes[rows], weights)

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
        if f.ndim > 1 and self.break_ties and self.multi_class == "vote":
            return np.asarray(self.classes_[self._scores(f).argmax(axis=1)])
        rule: Any = "binary" if f.ndim == 1 else self.multi_class
        return np.asarray(self.classes_[winners(rule, len(self.classes_), f)])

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
