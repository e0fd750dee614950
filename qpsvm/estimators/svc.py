"""Classification: one machine for two classes, and one for each pair of more."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from qpsvm.arrays import Array, Points, dense
from qpsvm.backends import Backend
from qpsvm.check.certificate import Candidate
from qpsvm.datasets import Data, Dataset, Labels, listed
from qpsvm.errors import InputError
from qpsvm.estimators.base import Machine, Training, input_errors, targets
from qpsvm.estimators.calibration import class_scores, fitted_slopes, log_probabilities
from qpsvm.formulations.family import FAMILY
from qpsvm.kernels import Kernel, KernelLike
from qpsvm.kernels.vector import VectorKernel
from qpsvm.model import Task
from qpsvm.model.model import pairwise
from qpsvm.model.tasks import decide, lead, votes
from qpsvm.solving.pair_runs import solve_pairs
from qpsvm.solving.pairs import Machines, Pairs


class SVC(ClassifierMixin, Machine):  # type: ignore[misc]
    """scikit-learn's SVC, with the same parameters, fitted attributes and signs, and these more:

    kernel: may also be any `qpsvm.Kernel`, and X is then whatever that kernel takes.
    backend: "auto" for the fastest route, or any backend that `qpsvm.solve` takes.
    multi_class: "vote" for the majority of the pairs, or "dag" to eliminate one class at a time.
    warm_start: begin at the last fit's α.
    probability: fit sigmoids to held-out decision values. It does not change `predict`.

    `certificate_` checks the fit from the data. `shrinking` and `verbose` have no effect.
    """

    _member = FAMILY["svc"]

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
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

    def fit(self, X: Data, y: Labels, sample_weight: ArrayLike | None = None) -> Self:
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
            whole = y.dtype.kind == "f" and (y == np.rint(y)).all()
            if not whole and y.dtype.kind not in "biuU":
                check_classification_targets(y)
            classes = np.unique(y[counted])
            labels = classes.searchsorted(y[counted])
            factors = self._class_factors(classes, labels, weights[counted])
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
        task = X, classes, codes, weights, kernel
        calibration = self._calibrate(*task) if self._probable() else None
        self._fit_pairs(*task)
        self.class_weight_, self.calibration_ = factors, calibration
        return self

    def _class_factors(self, classes: Array, labels: Array, weights: Array) -> Array:
        if self.class_weight is None:
            return np.ones(len(classes))
        if self.class_weight == "balanced":  # scikit-learn 1.6 would ignore the sample weights
            totals = np.bincount(labels, weights)
            return np.asarray(totals.mean() / totals)
        y = classes[labels]
        return np.asarray(compute_class_weight(self.class_weight, classes=classes, y=y))

    def _pairs(self, data: Dataset, kernel: Kernel, weights: Array, classes: Array) -> Pairs:
        return Pairs(data, kernel, self.C, weights, data.y)

    def _note(self, machines: Machines) -> None:
        """Keep what a subclass tells beside the machines."""

    def _fit_pairs(
        self, X: Points, classes: Array, codes: Array, weights: Array, kernel: Kernel
    ) -> None:
        """`codes` number the classes from 0; rows with −1 are left out."""
        pairs = self._pairs(Dataset(X, codes), kernel, weights, classes)
        options = self._options(len(pairs.rows), len(pairs.points), pairs.C)
        machines = solve_pairs(pairs, self.backend, options, self._member.forms)
        support, dual_coef, b, w = pairs.as_libsvm(machines)
        self.classes_, self.n_iter_ = classes, machines.iterations.astype(np.int32)
        self.n_support_ = np.bincount(codes[support], minlength=pairs.k).astype(np.int32)
        self._note(machines)
        self._keep(X, kernel, support, dual_coef, b, w, machines.runs)
        points, C, machines = self._private_copy(X), pairs.C, replace(machines, runs=())
        statement = pairs.statement

        def answers() -> Iterator[Candidate]:
            pairs = Pairs(Dataset(points(), codes), kernel, C, weights, codes, statement)
            intercepts = np.column_stack(np.broadcast_arrays(machines.b, -machines.rho))
            for p in range(pairs.count):
                problem = pairs.problem(p)
                b = intercepts[p, : len(problem.c)]
                w = None if machines.w is None else dense(machines.w[[p]])[0]
                answer = Candidate.of(problem, machines.alpha[pairs.span(p)], b, w)
                yield answer.with_offset(b + answer.shift)

        self._training = Training(answers, machines.alpha, options.tol, C)

    def _private_copy(self, X: Points) -> Callable[[], Points]:
        """What gives X back, so that the certificate stays true if the caller changes X later."""
        support, vectors = self.support_, self.support_vectors_
        if not isinstance(self.kernel_, VectorKernel) or 2 * vectors.size < X.size + 10**5:
            copy = X.copy()
            return lambda: copy
        # Most rows have just been copied, as the support vectors.
        others = np.delete(np.arange(X.shape[0]), support)
        parts, stack = [vectors, X[others]], sparse.vstack if sparse.issparse(X) else np.vstack
        return lambda: stack(parts)[np.argsort(np.concatenate([support, others]))]

    def _meaning(self, dual_coef: Array) -> tuple[Task, Array, Any]:
        if len(self.classes_) == 2:
            return "binary", self.classes_, dual_coef[0]
        task: Task = "dag" if self.multi_class == "dag" else "vote"
        return task, self.classes_, pairwise(dual_coef, self.n_support_)

    def _probable(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _has_stored_regression(self) -> bool:
        """Whether this is a pickle of release 0.1.0, whose logistic regression also predicts."""
        return hasattr(getattr(self, "calibration_", None), "coef_")

    def _calibrate(
        self, X: Points, classes: Array, codes: Array, weights: Array, kernel: Kernel
    ) -> Array:
        """The slopes that fit each row's scores from a machine that did not see that row."""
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
            machine._fit_pairs(X, classes, rest, weights, kernel)
            scores += machine.model_.in_blocks(X[rows[test]], machine._class_scores)
            order.append(rows[test])
        rows = np.concatenate(order)
        return fitted_slopes(np.concatenate(scores), codes[rows], weights[rows])

    def _class_scores(self, f: Array) -> Array:
        return class_scores(len(self.classes_), f, self._winners(f))

    def _scores(self, f: Array) -> Array:
        """f for two classes; else each class's votes, with its summed margins as a tie-break."""
        if f.ndim == 1:
            return f
        k = len(self.n_support_)
        margins = lead(k, f)
        return np.asarray(votes(k, f >= 0) + margins / (3 * (abs(margins) + 1)))

    def decision_function(self, X: Data) -> Array:
        """f(x); for more classes a column per class ("ovr") or per pair ("ovo")."""
        per_class = self.decision_function_shape == "ovr"
        return self._by_blocks(X, self._scores) if per_class else self._by_blocks(X)

    def predict(self, X: Data) -> Array:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self._has_stored_regression():
            return np.asarray(self.classes_[self.predict_log_proba(X).argmax(axis=1)])
        winners = self._by_blocks(X, self._winners)
        return np.asarray(self.classes_[winners])

    def _winners(self, f: Array) -> Array:
        """The number of the class that each row of f gives."""
        numbers = np.arange(len(self.classes_))
        if f.ndim > 1 and self.multi_class == "dag":
            return decide("dag", f, numbers)
        if f.ndim > 1 and self.break_ties:
            return decide("argmax", self._scores(f), numbers)
        return decide("vote" if f.ndim > 1 else "binary", f, numbers)

    @available_if(_probable)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Array:
        """A column per class. The largest is always the class that `predict` gives."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @available_if(_probable)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Data) -> Array:
        if self._has_stored_regression():
            scores, regression = self._by_blocks(X, self._scores), cast(Any, self.calibration_)
            return np.asarray(regression.predict_log_proba(scores.reshape(len(scores), -1)))
        scores = self._by_blocks(X, self._class_scores)
        if self.calibration_ is None:
            raise InputError("This model was fitted with probability=False. Fit it again.")
        return log_probabilities(self.calibration_, scores)
