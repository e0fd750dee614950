import json
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm
from qpsvm.errors import InputError

# Written by release 0.1.0. Never write it again: every later release must open it as it is.
VERSION_1 = Path(__file__).with_name("version-1.qpsvm")
RNG = np.random.default_rng(1)
X, Z = RNG.normal(5, 2, size=(2, 30, 3))
TWO, MANY = np.where(X[:, 0] > X[:, 1], "b", "a"), np.digitize(X[:, 0], [4, 5, 6])
MIXED = 0.5 * qpsvm.RBF(0.1) + qpsvm.Normalized(qpsvm.Polynomial()) * qpsvm.Linear()


def reloaded(fitted, folder):
    qpsvm.save_model(fitted, folder / "model")
    return qpsvm.load_model(folder / "model")


@pytest.mark.parametrize(
    "kernel", [qpsvm.Linear(), qpsvm.Polynomial(), MIXED], ids=["x·z", "poly", "mixed"]
)
@pytest.mark.parametrize(
    ("form", "y"),
    [
        ("KernelDual", [TWO]),
        ("SquaredSlackDual", [TWO]),
        ("RegressionDual", [X[:, 0] * X[:, 1]]),
        ("OneClassDual", []),
        ("RankingDual", [TWO == "a"]),
        ("WestonWatkinsDual", [MANY]),
    ],
)
def test_every_solution_survives_saving(tmp_path, form, y, kernel):
    solution = qpsvm.solve(
        getattr(qpsvm, form)(X[:14], *[v[:14] for v in y], kernel=kernel), "cvxopt"
    )
    model = reloaded(solution, tmp_path)
    f = model.decision_function(Z)
    assert np.array_equal(f, qpsvm.files.as_model(solution).decision_function(Z))
    exact = form != "WestonWatkinsDual"  # which scores one class at a time
    assert f == pytest.approx(solution.decision_function(Z), rel=0, abs=0 if exact else 1e-9)
    assert np.array_equal(model.predict(Z), solution.predict(Z))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_estimators_keep_every_bit(tmp_path, kernel, store):
    for machine, y in [
        (qpsvm.SVC(kernel=kernel), TWO),
        (qpsvm.SVC(kernel=kernel, decision_function_shape="ovo"), MANY),
        (qpsvm.SVC(kernel=kernel, decision_function_shape="ovo", multi_class="dag"), MANY),
        (qpsvm.SVR(kernel=kernel), X[:, 0]),
        (qpsvm.SVR(kernel=kernel, epsilon=100), X[:, 0]),
        (qpsvm.OneClassSVM(kernel=kernel), None),
    ]:
        model = reloaded(machine.fit(store(X), y), tmp_path)
        f = getattr(machine, "decision_function", machine.predict)(store(Z))
        assert np.array_equal(model.decision_function(store(Z)), f)
        assert np.array_equal(model.predict(store(Z)), machine.predict(store(Z)))


@pytest.mark.parametrize("kernel", ["rbf", MIXED], ids=["rbf", "mixed"])
def test_many_classes_keep_every_bit(tmp_path, kernel):
    machine = qpsvm.SVC(kernel=kernel, decision_function_shape="ovo", C=0.01)
    machine.fit(np.random.default_rng(2).normal(5, 2, (360, 3)), np.arange(360) % 20)
    f = reloaded(machine, tmp_path).decision_function(Z)
    assert np.array_equal(f, machine.decision_function(Z))


def test_a_pipeline_keeps_its_scaling_and_names(tmp_path):
    frame = pd.DataFrame(X, columns=["u", "v", "w"])
    pipeline = make_pipeline(StandardScaler(), qpsvm.SVC()).fit(frame, TWO)
    model = reloaded(pipeline, tmp_path)
    shuffled = frame.assign(extra=1)[["w", "extra", "u", "v"]]
    assert np.array_equal(model.decision_function(shuffled), pipeline.decision_function(frame))
    with pytest.raises(InputError, match="no column v"):
        model.predict(frame[["u", "w"]])


@pytest.mark.parametrize("y", [TWO, MANY], ids=["two", "many"])
def test_a_precomputed_kernel_keeps_every_bit(tmp_path, y):
    machine = qpsvm.SVC(kernel="precomputed", decision_function_shape="ovo").fit(X @ X.T, y)
    model = reloaded(machine, tmp_path)
    assert model.kernel == qpsvm.Precomputed()
    assert np.array_equal(model.decision_function(Z @ X.T), machine.decision_function(Z @ X.T))
    # A reader that knows only the first keys of version 1 finds the same f.
    old = qpsvm.load_model(altered(tmp_path / "old", {"precomputed": False}, tmp_path / "model"))
    assert old.decision_function(Z @ X.T) == pytest.approx(model.decision_function(Z @ X.T))


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    for fitted, cause in [
        (qpsvm.SVC(), "no fitted model"),
        (qpsvm.SVC(kernel=lambda A, B: A @ B.T).fit(X, TWO), "no code"),
        (qpsvm.SVC(probability=True).fit(X, TWO), "probabilities"),
    ]:
        with pytest.raises(InputError, match=cause):
            reloaded(fitted, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_version_1_still_opens():
    model, z = qpsvm.load_model(VERSION_1), np.arange(8.0)
    assert model.decision_function(z) == pytest.approx(2 * z**2 / 3 - 16 * z / 3 + 9, abs=1e-7)
    assert (model.predict([3, 7]).tolist(), model.feature_names) == (["no", "yes"], ("x",))


def altered(path, head=(), source=VERSION_1, **arrays):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | dict(head))
        for name, array in arrays.items():
            np.save(buffer := BytesIO(), array)
            members[f"{name}.npy"] = buffer.getvalue()
        for name, content in members.items():
            new.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"head": {"version": 2}}, "version 2.*Upgrade"),
        ({"head": {"format": "other"}}, "is no model"),
        ({"head": {"kernel": {"name": "eval"}}}, "damaged"),
        ({"head": {"kernel": 3}}, "damaged"),
        ({"head": {"classes": ["one"]}}, "do not fit"),
        ({"coef": np.ones(9)}, "do not fit"),
        ({"coef": np.array([print] * 3)}, "damaged"),
        ({"mean": [np.nan]}, "damaged"),
    ],
)
def test_foreign_and_newer_files(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        qpsvm.load_model(altered(tmp_path / "model", **change))


@given(st.data())
def test_damage_is_noticed_or_harmless(tmp_path_factory, data):
    raw, path = VERSION_1.read_bytes(), tmp_path_factory.getbasetemp() / "damaged"
    at = data.draw(st.integers(0, len(raw) - 1))
    path.write_bytes(raw[:at])
    with pytest.raises(InputError):
        qpsvm.load_model(path)
    path.write_bytes(raw[:at] + bytes([raw[at] ^ 0x55]) + raw[at + 1 :])
    try:
        model = qpsvm.load_model(path)
    except InputError:
        return
    assert model.decision_function([3]) == qpsvm.load_model(VERSION_1).decision_function([3])


@pytest.mark.parametrize("pixels", [True, False])
def test_only_what_shrinks_is_compressed(tmp_path, pixels):
    X = np.random.default_rng(0).normal(size=(60, 50))
    X = 1.0 * (X > 0) if pixels else X
    machine = qpsvm.SVC().fit(X, np.arange(60) % 2)
    qpsvm.save_model(machine, path := tmp_path / "m.qpsvm")
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo("support_vectors.npy")
    assert member.compress_type == (zipfile.ZIP_DEFLATED if pixels else zipfile.ZIP_STORED)
    assert (qpsvm.load_model(path).support_vectors == machine.model_.support_vectors).all()
