import json
import shlex

import pytest

import qpsvm
from qpsvm.cli import main
from qpsvm.datasets import load


def test_the_printed_command_trains_the_chosen_machine(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    grid = "--kernel rbf,poly --degree 2,3 -C 1,10 --gamma 1/4,1 --folds 3"
    assert main(shlex.split(f"tune moons --standardize {grid} --plot grid.png")) == 0
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert (tmp_path / "grid.png").stat().st_size
    assert main(command[1:]) == 0
    options = {"kernel": ["rbf", "poly"], "degree": [2, 3], "C": [1, 10], "gamma": [0.25, 1]}
    data = load("moons")
    expected = qpsvm.tune(data, standardize=True, folds=3, **options).estimator
    found = qpsvm.files.load_model(command[-1]).decision_function(data.X)
    assert found == pytest.approx(expected.decision_function(data.X), abs=1e-2)


def test_json_for_regression(capsys):
    assert main(shlex.split("tune overlap --model svr --kernel linear -C 0.1,1 --json")) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["score"] == min(result["grid"][0]["scores"])
    assert result["measure"] == "RMS error"


@pytest.mark.parametrize("arguments", ["-C 1,x", "--epsilon 1", "--plot grid.doc", "--folds 0"])
def test_bad_options(arguments, capsys):
    assert main(["tune", "blobs", *arguments.split()]) == 2
    assert "Error: " in capsys.readouterr().err
