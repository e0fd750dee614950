import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import qpsvm
from qpsvm import Dual, HardMarginPrimal, KernelDual, SoftMarginPrimal

X, Y = np.array([[1.0, 2], [3, 0], [0, 1]]), np.array([1, -1, 1])


def test_the_primals_are_the_textbook_matrices():
    margins = [[-1, -2, -1], [3, 0, 1], [0, -1, -1]]
    hard, soft = HardMarginPrimal(X, Y).qp, SoftMarginPrimal(X, Y, C=5).qp
    assert np.array_equal(hard.P, np.diag([1, 1, 0]))
    assert np.array_equal(hard.G, margins)
    assert hard.h.tolist() == soft.h.tolist() == [-1] * 3
    assert np.array_equal(soft.G, np.c_[margins, -np.eye(3)])
    assert soft.q.tolist() == [0, 0, 0, 5, 5, 5]
    assert soft.lb.tolist() == [-np.inf] * 3 + [0] * 3


@pytest.mark.parametrize("form", [Dual, KernelDual])
def test_the_duals_are_the_textbook_matrices(form):
    qp = form(X, Y, C=5).qp
    assert np.array_equal(qp.P, [[5, -3, 2], [-3, 9, 0], [2, 0, 1]])
    assert np.array_equal([qp.q, qp.A[0], qp.lb, qp.ub], [[-1] * 3, Y, [0] * 3, [5] * 3])


@pytest.mark.parametrize("backend", ["cvxopt", "osqp", "cvxpy", "smo"])
@pytest.mark.parametrize("form", [HardMarginPrimal, SoftMarginPrimal, Dual, KernelDual])
def test_five_points(form, backend):
    options = {"kernel": qpsvm.Polynomial(2, 1, 1)} | ({} if form.hard else {"C": 100})
    s = qpsvm.solve(form([1, 2, 4, 5, 6], [1, 1, -1, -1, 1], **options), backend)
    z = np.linspace(0, 7, 8)
    assert s.optimal
    assert s.alpha == pytest.approx([0, 5 / 2, 0, 22 / 3, 29 / 6], abs=1e-8)
    assert (s.b, s.objective) == pytest.approx((9, 22 / 3), abs=1e-8)
    assert s.decision_function(z) == pytest.approx(2 / 3 * z**2 - 16 * z / 3 + 9, abs=1e-8)
    assert s.support.tolist() == [1, 3, 4]
    assert s.run.via == ("dual" if backend == "smo" and form.hard is not None else None)
    assert s.raw_gap < 1e-6  # the backend found it, not the refinement


@pytest.mark.parametrize(
    ("data", "labels", "options", "message"),
    [
        ([[1], [np.nan]], [0, 1], {}, "NaN in row 1, column 0"),
        (sparse.csr_array([[0, np.inf], [1, 0]]), [0, 1], {}, "infinite value in row 0, column 1"),
        ([[1], [2]], [0, np.nan], {}, "missing in row 1"),
        ([[1], [2]], ["a", None], {}, "missing in row 1"),
        ([[1], [2]], [1, 1], {}, "only one class"),
        ([[1], [2], [3]], [0, 1, 2], {}, "3 classes"),
        ([[1], [2]], [0, 1, 1], {}, "2 rows"),
        ([], [], {}, "one row per point"),
        ([["a"], ["b"]], [0, 1], {}, "real numbers"),
        ([[1e200], [2]], [0, 1], {}, "Rescale"),
        ([[1], [2]], [0, 1], {"C": 0}, "must be positive"),
        ([[1], [2]], [0, 1], {"C": np.nan}, "must be positive"),
        ([[1], [2]], [0, 1], {"weights": [1, -1]}, "weights"),
        ([[1, 2], [0, 1]], [0, 1], {"kernel": "precomputed"}, "symmetric"),
        ([[1, 2, 3], [0, 1, 3]], [0, 1], {"kernel": "precomputed"}, "square"),
    ],
)
def test_bad_input_names_its_cause(data, labels, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        Dual(data, labels, **options)


def test_inputs_are_neither_modified_nor_kept():
    data, labels = X.copy(), Y.copy()
    report = qpsvm.compare(data, labels)
    assert np.array_equal(data, X)
    assert np.array_equal(labels, Y)
    data[:] = 0
    assert np.array_equal(report.problem.X, X)


def test_names_come_from_a_data_frame():
    frame = pd.DataFrame({"size": [1, 2, 5], "kind": ["small", "small", "big"]})
    s = qpsvm.solve(Dual(frame[["size"]], frame["kind"]))
    assert s.problem.data.feature_names == ("size",)
    assert s.w[0] < 0  # "small" is later in sorted order, so it is +1
    assert s.predict([0, 9]).tolist() == ["small", "big"]


@pytest.mark.parametrize("kernel", [None, qpsvm.RBF(0.5)])
def test_weights_equal_repeated_rows_and_sparse_equals_dense(kernel):
    data = qpsvm.datasets.load("overlap")
    counts = 1 + np.arange(60) % 3
    repeated = qpsvm.solve(KernelDual(data.rows(np.repeat(np.arange(60), counts)), kernel=kernel))
    report = qpsvm.compare(sparse.csr_array(data.X), data.y, kernel=kernel, weights=counts)
    assert report.verdict == "agree"
    assert report.solution.objective == pytest.approx(repeated.objective, rel=1e-10)
