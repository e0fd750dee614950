import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example, and return the figures that it printed."""

    def run(name, pattern, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(figure) for figure in re.findall(pattern, capsys.readouterr().out)]

    return run


def test_deskewing_stands_a_slanted_stroke_upright_in_the_middle():
    images = np.zeros((2, 15, 15), np.float32)
    images[0, range(2, 9), range(1, 8)] = 1
    expected = np.zeros_like(images)
    expected[0, 4:11, 7] = 1
    deskew = runpy.run_path(str(EXAMPLES / "digits.py"))["deskew"]
    assert deskew(images) == pytest.approx(expected, abs=1e-5)


def test_digits(run, tmp_path):
    X, y = load_digits(n_class=3, return_X_y=True)
    np.savez(
        path := tmp_path / "digits.npz",
        X_train=X[::4],
        y_train=y[::4],
        X_test=X[1::4],
        y_test=y[1::4],
    )
    errors = run("digits.py", r"([\d.]+)% test error", path)
    assert len(errors) == 3
    assert max(errors) < 3


@pytest.mark.parametrize(("name", "least"), [("promoters.py", 85), ("mutag.py", 80)])
def test_strings_and_graphs_beat_their_larger_class_by_far(run, data_dir, name, least):
    assert run(name, r"Accuracy ([\d.]+)", "--data", data_dir, "--repeats", 1)[0] > least


def test_the_mixture_comes_near_its_bayes_error(run, data_dir):
    bayes, linear, rbf = run("mixture.py", r"error:? ([\d.]+)", "--data", data_dir)
    assert bayes == 0.210
    assert bayes < rbf < 0.25 < linear


def test_svmguide1_reaches_the_accuracy_of_the_libsvm_guide(run, data_dir):
    (accuracy,) = run("grid_search.py", r"accuracy ([\d.]+)", "--data", data_dir, "--alone")
    assert accuracy == pytest.approx(96.9, abs=0.3)
