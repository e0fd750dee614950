"""What the page shows: points, a model and a view. It travels whole with every request."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from qpsvm import backends
from qpsvm.arrays import as_matrix, dense
from qpsvm.datasets import Dataset
from qpsvm.errors import InputError, TooLarge
from qpsvm.formulations import Formulation
from qpsvm.kernels import Kernel, Polynomial
from qpsvm.kernels.supplied import NAMED, for_data
from qpsvm.problem import Problem, classification
from qpsvm.solution import Solution
from qpsvm.solving import Options, attempt
from qpsvm.text.words import in_flags
from qpsvm.verify.compare import FORMULATIONS as COMPARED

MOST_POINTS = 500
HIGHEST_DEGREE = 10
SECONDS_A_RUN = 2.0
EXAMPLES = "blobs", "overlap", "moons", "circles", "xor", "five-points"
KERNELS: dict[str, Any] = {name: NAMED[name] for name in ("linear", "poly", "rbf", "sigmoid")}
FORMULATIONS: dict[str, type[Formulation]] = {form.__name__: form for form in COMPARED}


@dataclass(frozen=True)
class Task:
    """A problem as plain values, which can key a cache and cross to another process."""

    name: str
    features: tuple[str, ...]
    label: str
    classes: tuple[str, ...]  # the names of −1 and +1
    rows: tuple[int, ...]  # each point's number: as in the file, and then counting on
    points: tuple[tuple[float, ...], ...]
    sides: tuple[bool, ...]  # True for +1
    kernel: Kernel
    C: float

    @property
    def labels(self) -> list[str]:
        return [self.classes[side] for side in self.sides]

    def problem(self) -> Problem:
        if missing := [name for name in self.classes if name not in self.labels]:
            raise InputError(f"Add a point of class {' and one of class '.join(missing)}.")
        X, y = np.array(self.points), np.array(self.labels)
        data = Dataset(X, y, self.features, self.label, self.name, positive=self.classes[1])
        data = replace(data, source_rows=np.array(self.rows))
        return classification(data, None, self.kernel, self.C)


@dataclass(frozen=True)
class Scene:
    """A request leaves out the parts that its answer does not depend on."""

    task: Task
    formulation: str
    backend: str
    view: tuple[float, ...]  # left, right, bottom, top; with one feature, f(x) runs upward
    step: int | None  # how many SMO steps to show, or None for the optimum
    row: int | None  # of the selected point

    @classmethod
    def parse(cls, sent: Any) -> "Scene":
        try:
            model = {"formulation": "KernelDual", "backend": "smo", "hard": False, "C": 1}
            model |= sent["model"]
            return cls(
                _task(sent["data"], model),
                _one_of(FORMULATIONS, str(model["formulation"])),
                _one_of(backends.BUILT_IN, str(model["backend"])),
                _view(*map(float, sent.get("view", (0, 1, 0, 1)))),
                None if sent.get("step") is None else max(0, int(sent["step"])),
                None if sent.get("row") is None else int(sent["row"]),
            )
        except InputError:
            raise
        except (LookupError, AttributeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The request is malformed ({error!r}). Reload the page.") from None


def run(formulation: Formulation, backend: str) -> Solution:
    """One run of a solvable problem, certified or not."""
    return attempt(formulation, backends.get(backend), Options(time_limit=SECONDS_A_RUN))


def _task(data: Any, model: Any) -> Task:
    _check_size(len(data["points"]))
    features, classes = (tuple(map(str, data[key])) for key in ("features", "classes"))
    points = tuple(tuple(map(float, point["x"])) for point in data["points"])
    if len(features) not in (1, 2) or any(len(x) != len(features) for x in points):
        raise ValueError("each point needs one number per feature, of which there are one or two")
    if len(classes) != 2 or classes[0] == classes[1]:
        raise ValueError("there must be two classes")
    family = _one_of(KERNELS, model["kernel"])
    given = {k: float(model[k]) for k in _settings(family) if model.get(k) is not None}
    kernel = for_data(family, as_matrix(points or [0]), **given)
    _check_kernel(kernel)
    C = math.inf if model["hard"] else float(model["C"])
    sides = tuple(point["y"] > 0 for point in data["points"])
    name = str(data["name"]) + (" (edited)" if data.get("edited") else "")
    rows = tuple(int(point.get("row", k)) for k, point in enumerate(data["points"]))
    return Task(name, features, str(data["label"]), classes, rows, points, sides, kernel, C)


def _settings(family: str) -> list[str]:
    return [field.name for field in fields(KERNELS[family])]


def _view(left: float, right: float, bottom: float, top: float) -> tuple[float, ...]:
    if not (0 < right - left < math.inf and 0 < top - bottom < math.inf):
        raise InputError("The view is empty or endless. Press Fit.")
    return left, right, bottom, top


def _one_of(names: Collection[str], name: str) -> str:
    if name not in names:
        raise InputError(f"The explorer has no {name!r}. Use {', '.join(names)}.")
    return name


def _check_size(n: int) -> None:
    if n > MOST_POINTS:
        raise TooLarge(
            f"There are {n:,} points, and the explorer takes {MOST_POINTS}. Use fewer, or draw "
            "them all with `qpsvm plot`."
        )


def _check_kernel(kernel: Kernel) -> None:
    if type(kernel) not in KERNELS.values():
        raise InputError(f"The explorer has no kernel {kernel}. Use {', '.join(KERNELS)}.")
    if isinstance(kernel, Polynomial) and kernel.degree > HIGHEST_DEGREE:
        raise TooLarge(f"The explorer takes degrees up to {HIGHEST_DEGREE}. Lower the degree.")


def drawable(data: Dataset) -> Dataset:
    """The data, if they are few enough. Of more than two features it keeps the first two."""
    if data.precomputed:
        raise InputError("A precomputed kernel has no points to drag. Use `qpsvm plot`.")
    X = as_matrix(data.X)
    n, d = X.shape
    _check_size(n)
    names = tuple(data.feature_name(k) for k in range(min(d, 2)))
    if data.scale is not None:  # the page shows, and exports, the numbers that are solved
        names = tuple(f"{name} (standardised)" for name in names)
    note = f"Only the first two of {d:,} features are used. Choose others with --features A,B."
    notes = (*data.notes, note) if d > 2 else data.notes
    return replace(data, X=dense(X[:, :2]), feature_names=names, mean=None, scale=None, notes=notes)


def page_data(data: Dataset) -> dict[str, Any]:
    """A `drawable` data set as the page holds it."""
    points = zip(data.numbers().tolist(), dense(data.X).tolist(), data.signs.tolist(), strict=True)
    names = [
        str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in data.classes.tolist()
    ]
    return {
        "name": data.name,
        "features": data.feature_names,
        "label": data.label_name,
        "classes": names,
        "points": [{"row": row, "x": x, "y": y} for row, x, y in points],
        "notes": [in_flags(note) for note in data.notes],
    }


def opening(formulation: Formulation, backend: str) -> dict[str, Any]:
    """All that the page starts from: the data, the state of its controls, and what they offer."""
    problem, kernel = formulation.problem, formulation.problem.kernel
    _check_kernel(kernel)
    family = next(name for name, kind in KERNELS.items() if type(kernel) is kind)
    defaults = vars(for_data(family, problem.data.X))
    model = {
        # None keeps a setting at its default, which may follow the data as they are edited.
        **dict.fromkeys(_settings("poly")),
        **{name: value for name, value in vars(kernel).items() if value != defaults[name]},
        "kernel": family,
        "C": 1.0 if problem.hard else float(problem.C[0]),
        "hard": problem.hard,
        "formulation": _one_of(FORMULATIONS, formulation.name),
        "backend": _one_of(backends.BUILT_IN, backend.strip().lower()),
    }
    return {"data": page_data(problem.data), "model": model, "choices": _choices()}


def _choices() -> dict[str, Any]:
    return {
        "examples": EXAMPLES,
        "kernels": {name: _settings(name) for name in KERNELS},
        "formulations": {name: form.hard for name, form in FORMULATIONS.items()},
        "backends": backends.BUILT_IN,
        "mostPoints": MOST_POINTS,
    }
