import io
import json
import math
import mimetypes
import re

import numpy as np
import pytest
from matplotlib.path import Path
from sklearn.svm import SVC
from starlette.testclient import TestClient

import qpsvm
from qpsvm import datasets
from qpsvm.cli import main
from qpsvm.explorer import exports, server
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
    got = frame(client, data, kernel="sigmoid", gamma=1, coef0=1)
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
    back = exports.read_upload("mine.csv", exports.export(Scene.parse(sent), "csv"))
    assert json.loads(json.dumps(back)) == sent["data"] | {
        "name": "mine.csv",
        "notes": back["notes"],
    }


@pytest.mark.parametrize("name", ["../a.csv", "a." + "x" * 300, "a.\0"], ids=range(3))
def test_the_name_of_an_upload_is_no_path(name):
    assert exports.read_upload(name, b"x,y\n0.5,a\n1.5,b\n")["name"] == name


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("xor", {"hard": True}),
        ("overlap", {"kernel": "sigmoid", "gamma": 1, "coef0": 1}),
        ("five-points", {"kernel": "sigmoid", "gamma": 0.1}),
    ],
)
def test_the_figure_of_a_problem_without_an_optimum_is_its_witness(client, name, model):
    from matplotlib.image import imread

    sent = scene(datasets.load(name), **model)
    assert client.post("/frame", json=sent).json()["status"] in ("infeasible", "nonconvex")
    assert imread(io.BytesIO(exports.export(Scene.parse(sent), "png"))).shape[1] == 1500


def test_of_many_features_the_first_two_are_shown_and_it_says_so():
    iris = datasets.load("iris").rows(np.arange(100))
    start = opening(qpsvm.Dual(drawable(iris), C=math.inf), "osqp")
    assert start["data"]["points"][0] == {"row": 0, "x": [5.1, 3.5], "y": -1}
    assert "first two of 4" in start["data"]["notes"][-1]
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


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid", "poly"])
def test_defaults_are_the_commands(client, kernel, capsys):
    main(f"compare overlap --kernel {kernel} --backends smo,cvxopt --json".split())
    printed = json.loads(capsys.readouterr().out)
    got = frame(client, datasets.load("overlap"), kernel=kernel)
    assert (got["kernel"], got["status"]) == (printed["kernel"], printed["status"])
    if printed["objective"]:
        assert f"Objective {printed['objective']:.8g};" in got["summary"]


@pytest.mark.parametrize(
    "classes", [("+", "-"), ("-", "+"), ("not 3", "3"), ("10", "9"), ("=b", "@a")]
)
def test_exported_classes_keep_their_names_and_their_signs(classes, tmp_path):
    sent = scene(datasets.load("blobs"))
    sent["data"]["classes"] = list(classes)
    written = exports.export(Scene.parse(sent), "csv")
    assert not re.search(rb"(^|,)[=@]", written)
    back = exports.read_upload("mine.csv", written)
    assert (back["classes"], back["points"]) == (list(classes), sent["data"]["points"])
    (tmp_path / "mine.csv").write_bytes(written)
    other = qpsvm.read(tmp_path / "mine.csv", positive=classes[0])
    assert other.signs.tolist() == [-point["y"] for point in back["points"]]


def test_scripts_run_where_the_system_calls_them_text(monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    client = TestClient(server.create_app(scene()), base_url="http://127.0.0.1:8000")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")


def test_every_step_of_the_replay_is_large_enough_to_see(client):
    for k in 1, 30, 600:
        step = frame(client, datasets.load("five-points"), k, kernel="poly", C=100)["step"]
        before, after = np.array(step["before"]), np.array(step["after"])
        assert abs(after - before).max() > 0.2
        assert ((np.r_[before, after] >= 0) & (np.r_[before, after] <= 1)).all()
        assert all(old != new for old, new in re.findall(r"(\S+) → (\S+\d)", step["text"]))


def test_rounding_noise_prints_as_zero(client):
    X = np.array([[0.1, 0.7], [0.1, -0.3], [-0.1, 0.3], [-0.1, -0.7]])
    data = qpsvm.Dataset(X * [3, 1], np.array([1, 1, -1, -1]))
    for backend in "smo", "cvxopt", "osqp":
        got = frame(client, data, C=100, backend=backend)
        assert "b = 0; w = (3.33333, 0);" in got["summary"]
    tiny = frame(client, qpsvm.Dataset(TWO.X + np.array([0, 1]), TWO.y), C=1e-15)
    assert "w = (2e-15, 0)" in tiny["summary"]


def test_the_path_and_a_left_out_point_by_hand(client):
    # Without 1, the boundary lies midway between −1 and 4. The hard margin of all has α = ½.
    sent = scene(qpsvm.Dataset(np.array([[-1.0], [1], [4]]), np.array([-1, 1, 1])), C=10)
    assert client.post("/path", json=sent).json()["breakpoints"][-1]["shown"] == "1/2"
    said = [client.post("/left-out", json=sent | {"row": k}).json()["sentence"] for k in range(3)]
    assert "class would be empty" in said[0]
    assert "misclassified: y·f(x) = −0.2. Width 2 → 5." in said[1]
    assert "nothing changes" in said[2]
