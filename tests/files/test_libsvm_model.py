"""LIBSVM's model files, against LIBSVM itself."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpsvm
from qpsvm.errors import InputError

svmutil = pytest.importorskip("libsvm.svmutil", reason="needs the extra `libsvm`")

RNG = np.random.default_rng(0)
X, Z = (RNG.normal(size=(n, 3)).round(2) * (RNG.random((n, 3)) < 0.8) for n in (60, 40))
LABELS = {"up": [-1, 1], "down": [5, 2], "four": [7, 3, 9, 1]}


def labels(name):
    order = np.digitize(X[:, 0], [0] if len(LABELS[name]) == 2 else [-0.5, 0, 0.5])
    return np.array(LABELS[name])[order]


def by_libsvm(path):
    predicted, _, values = svmutil.svm_predict(
        [], Z.tolist(), svmutil.svm_load_model(str(path)), "-q"
    )
    return predicted, np.array(values)


# No ν-SVC of many classes: svmutil.svm_predict overruns its buffer on one.
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *product(LABELS, ["-t 0", "-t 1 -r 1", "-t 2 -b 1", "-t 3"]),
        *product(["down"], ["-s 1 -n 0.1", "-s 2", "-s 3"]),
    ],
)
def test_their_models_predict_alike_here_and_after_rewriting(tmp_path, name, options):
    svmutil.svm_save_model(
        str(path := tmp_path / "m"),
        svmutil.svm_train(labels(name).tolist(), X.tolist(), options + " -q"),
    )
    model, (predicted, values) = qpsvm.load_model(path), by_libsvm(path)
    assert model.predict(Z) == pytest.approx(predicted, abs=1e-9)
    assert abs(model.decision_function(Z)).ravel() == pytest.approx(abs(values).ravel(), abs=1e-9)
    qpsvm.save_model(model, tmp_path / "again.libsvm")
    assert by_libsvm(tmp_path / "again.libsvm")[0] == pytest.approx(predicted, abs=1e-9)


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.parametrize("kind", ["SVC", "SVR", "OneClassSVM"])
def test_our_models_predict_alike_there(tmp_path, name, kind):
    machine = (
        getattr(qpsvm, kind)(decision_function_shape="ovo")
        if kind == "SVC"
        else getattr(qpsvm, kind)()
    )
    qpsvm.save_model(machine.fit(X, labels(name)), tmp_path / "m.libsvm")
    predicted, values = by_libsvm(tmp_path / "m.libsvm")
    assert machine.predict(Z) == pytest.approx(predicted, abs=1e-9)
    ours = getattr(machine, "decision_function", machine.predict)(Z)
    assert ours.ravel() == pytest.approx(values.ravel(), abs=1e-9)


def test_what_the_format_cannot_hold_is_refused(tmp_path):
    data = qpsvm.Dataset(X, labels("up"))
    for problem, cause in [
        (qpsvm.Dual(data.standardized()), "no scaling"),
        (qpsvm.Dual(X, np.where(data.y > 0, "a", "b")), "whole numbers"),
        (qpsvm.KernelDual(data, kernel=2 * qpsvm.RBF()), "kernel"),
    ]:
        with pytest.raises(InputError, match=cause):
            qpsvm.save_model(qpsvm.solve(problem, "cvxopt"), tmp_path / "m.libsvm")
    assert not list(tmp_path.iterdir())


TEXT = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.25\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:0.5 2:1 \n-1 2:-1.25 \n"
)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    for end in range(len(TEXT)):
        (tmp_path / "m").write_text(TEXT[:end])
        with pytest.raises(InputError):
            qpsvm.load_model(tmp_path / "m")


@given(
    st.integers(0, len(TEXT)), st.sampled_from(["", " ", "\n", "9", "x", ":", "-", "nan", " 1:3"])
)
def test_a_changed_file_is_a_model_or_refused(tmp_path_factory, at, new):
    (path := tmp_path_factory.getbasetemp() / "changed").write_text(
        TEXT[:at] + new + TEXT[at + 1 :]
    )
    with suppress(InputError):
        model = qpsvm.load_model(path)
        assert np.isfinite(model.decision_function(np.ones((1, model.n_features)))).all()
