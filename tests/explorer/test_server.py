import io
import json
import math
import re

import numpy as np
import pytest
from matplotlib.path import Path
from sklearn.svm import SVC
from starlette.testclient import TestClient

import qpsvm
from qpsvm import datasets
from qpsvm.cli import main
from qpsvm.explorer import replies, server
from qpsvm.explorer.scene import FORMULATIONS, MOST_POINTS, Scene, drawable, opening

VIEW = [-4, 4, -3, 3]
TWO = qpsvm.Dataset(np.array([[-1.0, 0], [1, 0]]), np.array([-1, 1]))


def scene(data=TWO, step=None, **model):
    start = opening(qpsvm.KernelDual(drawable(data)), "smo")
    start["model"] |= model
    return json.loads(json.dumps(start | {"view": VIEW, "step": step}))


@pytest.fixture(scope="module")
def client():
    with TestClient(server.create_app(scene()), base_url="http://127.0.0.1:8000") as client:
        yield client


def frame(client, *arguments, **options):
    reply = client.post("/frame", json=scene(*arguments, **options))
    assert reply.status_code == 200, reply.text
    return reply.json()


def rings(path):
    """An SVG path of the page as polygons in the units of the data."""
    found = [np.array(re.split("[ ,]", ring), float) for ring in path.rstrip("Z").split("M")[1:]]
    return [ring.reshape(-1, 2) * [8, -6] + [-4, 3] for ring in found]


def inside(path, Z):
    return sum(Path(ring).contains_points(Z).astype(int) for ring in rings(path)) % 2 == 1


@pytest.mark.parametrize("backend", ["smo", "cvxopt", "osqp", "cvxpy"])
@pytest.mark.parametrize("form", FORMULATIONS)
def test_every_choice_finds_the_margin_of_two_points(client, form, backend):
    got = frame(client, formulation=form, backend=backend, hard=form == "HardMarginPrimal")
    assert got["status"] == "optimal"
    assert got["sentence"].startswith(f"{form} through {backend}")
    assert got["weights"] == pytest.approx([0.5, 0.5])
    assert rings(got["shapes"]["above"])[0][:, 0].min() == pytest.approx(1, abs=1e-3)
    assert rings(got["shapes"]["below"])[0][:, 0].max() == pytest.approx(-1, abs=1e-3)


def test_the_regions_are_those_of_libsvm(client):
    data = datasets.load("circles")  # the region of +1 is a hole in that of −1
    shapes = frame(client, data, kernel="rbf", gamma=2, C=10)["shapes"]
    Z = np.random.default_rng(0).normal(size=(500, 2)).clip(-2.9, 2.9)
    f = SVC(gamma=2, C=10, tol=1e-8).fit(data.X, data.y).decision_function(Z)
    for name, excess in ("positive", f), ("above", f - 1), ("below", -f - 1):
        clear = abs(excess) > 0.02
        assert (inside(shapes[name], Z) == (excess > 0))[clear].all()


def test_w_zero_draws_no_contours_of_noise(client):
    data = qpsvm.Dataset(np.array([[-1.0, -0.3], [0.1, 0.03], [1, 0.3]]), np.array([1, -1, 1]))
    shapes = frame(client, data, backend="cvxopt")["shapes"]
    assert len(rings(shapes["positive"])) == 1
    assert shapes["above"] == shapes["below"] == ""


def test_crossing_hulls_give_their_common_point(client):
    X = np.array([[0.0, 0], [2, 2], [0, 2], [2, 0]])
    got = frame(client, qpsvm.Dataset(X, np.array([1, 1, -1, -1])), hard=True)
    assert got["status"] == "infeasible"
    assert got["weights"] == [0.5] * 4
    assert got["shapes"]["common"] == pytest.approx([5 / 8, 2 / 6])


@pytest.mark.parametrize("X", [[[0.0], [1], [2], [3], [4], [5]], [[1.0, 1]] * 6])
def test_flat_hulls_are_drawn(client, X):
    got = frame(client, qpsvm.Dataset(np.array(X), np.array([1, 1, -1, 1, 1, 1])), hard=True)
    assert got["shapes"]["hullAbove"].startswith("M")


def test_an_indefinite_kernel_gives_a_direction(client):
    data = datasets.load("overlap")
    got = frame(client, data, kernel="sigmoid")
    d = np.array(got["weights"]) * data.signs
    assert got["status"] == "nonconvex"
    assert d @ np.tanh(data.X @ data.X.T + 1) @ d < 0


@pytest.mark.parametrize("hard", [False, True])
def test_smo_climbs_to_the_known_optimum(client, hard):
    def at(k):
        return frame(client, datasets.load("five-points"), k, kernel="poly", C=100, hard=hard)

    first, third, last = at(0), at(3), at(10**6)
    assert first["weights"] == [0] * 5
    assert third["status"] == "inaccurate"
    moved = np.flatnonzero(np.subtract(third["weights"], at(2)["weights"]))
    assert sorted(third["step"]["pair"]) == moved.tolist()
    assert (np.diff(last["step"]["objectives"]) > -1e-9).all()
    assert last["weights"] == pytest.approx([0, 5 / 2, 0, 22 / 3, 29 / 6], abs=1e-5)
    assert last["status"] == "optimal"


def test_pair_steps_alone_can_end_certified(client):
    last = frame(client, datasets.load("overlap"), 10**6)
    assert (last["status"], len(last["step"]["pair"])) == ("optimal", 2)


def test_a_clipped_step_stops_at_the_corner_of_the_box(client):
    step = frame(client, step=1, C=0.25)["step"]  # unclipped, both α would be ½
    assert (step["after"], step["unclipped"]) == ([1, 1], [2, 2])
    assert step["segment"] == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("model", {"C": -1}, "C"),
        ("model", {"C": "nan"}, "C"),
        ("model", {"C": None}, "malformed"),
        ("model", {"kernel": "precomputed"}, "Use linear"),
        ("model", {"kernel": "poly", "degree": 11}, "up to 10"),
        ("model", {"backend": "cvxpy:SCS"}, "Use cvxopt"),
        ("model", {"formulation": "HardMarginPrimal"}, "cannot state"),
        ("data", {"points": []}, "Add a point of class -1 and one of class 1"),
        ("data", {"points": [{"x": [0, 0], "y": 1}] * (MOST_POINTS + 1)}, "takes 500"),
        ("data", {"points": [{"x": [0], "y": 1}]}, "one number per feature"),
        ("data", {"points": [{"x": ["inf", 0], "y": y} for y in (1, -1)]}, "infinite"),
    ],
)
def test_a_bad_scene_gets_a_message(client, part, change, message):
    sent = scene()
    sent[part] |= change
    reply = client.post("/frame", json=sent)
    assert reply.status_code == 422
    assert message in reply.json()["error"]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 422), (b"[]", 422), (b" " * (server.MOST_BYTES + 1), 413)],
    ids=["not JSON", "not a scene", "too long"],
)
def test_a_bad_body_is_refused(client, body, status):
    assert client.post("/frame", content=body).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "other.test:8000"}, 403),
        ({"host": "127.0.0.1.other.test"}, 403),
        ({"origin": "http://other.test"}, 403),
        ({"origin": "http://127.0.0.1:8001"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert client.get("/start", headers=headers).status_code == status
    assert client.post("/frame", json=scene(), headers=headers).status_code == status


def test_it_listens_on_loopback_and_names_a_busy_port():
    with server.listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(qpsvm.InputError, match=f"port {port}"):
            server.listen(port)


def test_exported_data_read_back_unchanged():
    data = datasets.load("blobs")
    data = qpsvm.Dataset(data.X / 7, np.where(data.y > 0, "50%", "$x_1$"), ("<b>", "a, b"))
    sent = scene(data)
    back = replies.read_upload("mine.csv", replies.export(Scene.parse(sent), "csv"))
    assert json.loads(json.dumps(back)) == sent["data"] | {"name": "mine.csv"}


@pytest.mark.parametrize("name", ["../a.csv", "a." + "x" * 300, "a.\0"], ids=range(3))
def test_the_name_of_an_upload_is_no_path(name):
    assert replies.read_upload(name, b"x,y\n0.5,a\n1.5,b\n")["name"] == name


def test_the_figure_of_inseparable_data_is_their_witness():
    from matplotlib.image import imread

    sent = scene(datasets.load("xor"), hard=True)
    assert imread(io.BytesIO(replies.export(Scene.parse(sent), "png"))).shape[1] == 1500


def test_of_many_features_the_first_two_are_shown_and_it_says_so():
    iris = datasets.load("iris").rows(np.arange(100))
    start = opening(qpsvm.Dual(drawable(iris), C=math.inf), "osqp")
    assert start["data"]["points"][0] == {"x": [5.1, 3.5], "y": -1}
    assert "first two of 4" in start["data"]["note"]
    assert start["model"]["hard"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris", "--classes"),
        ("breast-cancer", "takes 500"),
        ("--backend none", "Use cvxopt"),
        ("--model svr", "usual classifier"),
        ("--port 70000", "no port"),
    ],
)
def test_the_command_refuses_before_it_serves(arguments, message, capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # restored afterwards
    assert main(["explore", "--no-browser", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
