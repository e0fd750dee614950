"""The result of `tune`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from qpsvm.arrays import Array, dense
from qpsvm.datasets import Dataset
from qpsvm.kernels import Kernel
from qpsvm.kernels.supplied import NAMED
from qpsvm.text import Printable, Table, count, figure, json_ready


def parameters(kernel: Any) -> dict[str, Any]:
    """A kernel as the keywords of an estimator, which are also the options of the commands."""
    name = next((name for name, kind in NAMED.items() if type(kernel) is kind), None)
    return {"kernel": name, **asdict(kernel)} if name else {"kernel": kernel}


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Printable):
    """`scores[i, j]` is for `kernels[i]` and `Cs[i, j]`, over all held-out rows together.

    A score is the accuracy, or for regression the root mean squared error. It is NaN where a fit
    did not finish.
    """

    data: Dataset
    kernels: tuple[Kernel, ...]
    Cs: Array
    scores: Array
    fold: Array  # per row, the fold in which it was held out
    epsilon: float | None  # None for classes
    standardize: bool
    columns: Any  # of the data frame that X was, or None
    leave_one_out: bool = False

    @property
    def measure(self) -> str:
        return "accuracy" if self.epsilon is None else "RMS error"

    @cached_property
    def _ranked(self) -> list[tuple[int, int]]:
        """The finished cells, best first. Ties go to the smaller C, then to the earlier kernel."""
        loss = (-self.scores if self.epsilon is None else self.scores).T
        order = np.argsort(loss, axis=None, kind="stable")[: np.isfinite(loss).sum()]
        j, i = np.unravel_index(order, loss.shape)
        return list(zip(i.tolist(), j.tolist(), strict=True))

    @property
    def kernel(self) -> Kernel:
        return self.kernels[self._ranked[0][0]]

    @property
    def C(self) -> float:
        return float(self.Cs[self._ranked[0]])

    @property
    def score(self) -> float:
        return float(self.scores[self._ranked[0]])

    @property
    def params(self) -> dict[str, Any]:
        """The choice, as keywords for SVC or SVR."""
        tube = {} if self.epsilon is None else {"epsilon": self.epsilon}
        return parameters(self.kernel) | {"C": self.C} | tube

    @cached_property
    def estimator(self) -> Any:
        """The chosen machine, fitted to all the data, behind its scaler if there is one."""
        from pandas import DataFrame
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, StandardScaler

        from qpsvm import estimators

        model = (estimators.SVC if self.epsilon is None else estimators.SVR)(**self.params)
        X = self.data.X
        if self.columns is not None and X.ndim == 2:  # so that new frames are checked by name
            X = DataFrame(X, columns=self.columns)
        if self.standardize:
            densify = [FunctionTransformer(dense)] if issparse(X) else []
            model = make_pipeline(*densify, StandardScaler(), model)
        return model.fit(X, self.data.y)

    @cached_property
    def _slice(self) -> list[int]:
        """The kernels that differ from the chosen one at most in γ, by rising γ."""
        if "gamma" not in self.params:
            return [self._ranked[0][0]]
        settings = [parameters(kernel) for kernel in self.kernels]
        chosen = parameters(self.kernel)
        alike = [i for i, s in enumerate(settings) if s | {"gamma": chosen["gamma"]} == chosen]
        return sorted(alike, key=lambda i: settings[i]["gamma"])

    def heat_map(self) -> dict[str, Any]:
        """The arguments of `plots.plot_heat_map`, for the chosen kind of kernel."""
        rows, (i, j) = self._slice, self._ranked[0]
        gammas = [parameters(self.kernels[row]).get("gamma") for row in rows]
        return {
            "C": self.Cs[i],
            "gamma": gammas if gammas[0] else None,
            "scores": self.scores[rows].T,
            "label": f"cross-validated {self.measure}",
            "best": (j, rows.index(i)),
            "lower_is_better": self.epsilon is not None,
        }

    def notes(self) -> list[str]:
        notes = []
        i, j = self._ranked[0]
        last_C = j == self.Cs.shape[1] - 1 and j > 0
        outer_gamma = len(self._slice) > 2 and i in (self._slice[0], self._slice[-1])
        perfect = 1 if self.epsilon is None else 0
        if (last_C or outer_gamma) and self.score != perfect:
            name = "C" if last_C else "γ"
            notes.append(f"The best {name} is at the edge of the grid; try values beyond it.")
        X = self.data.X
        if "gamma" in self.params or self.params["kernel"] == "linear":
            spread = dense(X[:: X.shape[0] // 1000 + 1, :1000]).std(axis=0)
            # In a wide sparse table, rare features are small for a reason.
            comparable = not self.standardize and X.size > X.shape[0] * X.shape[1] / 2
            if comparable and spread.max() > 30 * spread[spread > 0].min(initial=np.inf):
                notes.append("The features differ greatly in spread. Try `standardize=True`.")
        if unfinished := int(np.isnan(self.scores).sum()):
            notes.append(
                f"Left out {count(unfinished, 'setting')} for which a fit did not finish. "
                "Standardise the data, or raise the time limit."
            )
        return notes

    def parts(self) -> list[str | Table]:
        scaled = ", standardised within each" if self.standardize else ""
        how = f"on {self.fold.max() + 1} folds{scaled}"
        if self.leave_one_out:
            how = "by leave-one-out" + (", standardised by all rows" if self.standardize else "")
        head = (
            f"{self.data.name}: {count(len(self.fold), 'point')}; "
            f"{count(self.scores.size, 'setting')} {how}"
        )
        best = dict(reversed(self._ranked))  # each kernel's best C
        rows = [
            [str(self.kernels[i]), figure(self.Cs[i, j], ".6g"), figure(self.scores[i, j], "#.4g")]
            for i, j in sorted(best.items())
        ]
        choice = (
            f"Best: K(x, z) = {self.kernel} with C = {self.C:g}; cross-validated {self.measure} "
            f"{self.score:#.4g}. The best of many scores flatters a little: test on other data."
        )
        table = Table([["K(x, z)", "best C", self.measure], *rows])
        return [head, table, "\n".join([choice, *self.notes()])]

    def to_dict(self) -> Any:
        grid = [
            {"kernel": str(kernel), "C": Cs, "scores": scores}
            for kernel, Cs, scores in zip(self.kernels, self.Cs, self.scores, strict=True)
        ]
        return json_ready(
            {"best": self.params | {"kernel": str(self.params["kernel"])}, "score": self.score}
            | {"measure": self.measure, "n_samples": len(self.fold), "folds": self.fold.max() + 1}
            | {"standardize": self.standardize, "grid": grid, "notes": self.notes()}
            | {"leave_one_out": self.leave_one_out}
        )
