import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import qpsvm


def boundary(X, gamma, nu):
    return qpsvm.solve(qpsvm.OneClassDual(X, nu=nu, kernel=qpsvm.RBF(gamma)))


def test_two_rings_are_two_clusters():
    X, ring = make_circles((200, 100), noise=0.05, factor=0.3, random_state=0)
    solution = boundary(X, 8, 0.1)
    found = qpsvm.clusters(solution)
    assert ((found < 0) == (solution.predict(X) < 0)).all()
    assert (found == ring)[found >= 0].mean() > 0.95


@pytest.mark.parametrize("gamma", [0.3, 2, 10])
def test_clusters_are_those_of_all_segments(gamma):
    X = np.random.default_rng(0).normal(size=(40, 2))
    solution = boundary(X, gamma, 0.1)
    found = qpsvm.clusters(solution)
    X, t = X[found >= 0], np.linspace(0, 1, 17)[:, None, None, None]
    inside = solution.predict((t * X[:, None] + (1 - t) * X).reshape(-1, 2)) > 0
    expected = connected_components(inside.reshape(17, len(X), -1).all(axis=0))[1]
    assert adjusted_rand_score(expected, found[found >= 0]) == 1


def test_one_point_is_one_cluster_and_other_kernels_are_refused():
    assert qpsvm.clusters(boundary([[1.0]], 1, 0.5)).tolist() == [0]
    with pytest.raises(qpsvm.InputError, match="RBF"):
        qpsvm.clusters(qpsvm.solve(qpsvm.OneClassDual([[1.0], [2.0]])))
