import json

from qpsvm.cli import main


def test_the_starter_runs_fails_and_is_never_overwritten(tmp_path, capsys):
    path = tmp_path / "my svm.py"
    assert main(["grade", str(path), "--starter"]) == 0
    path.write_text(edited := path.read_text("utf-8") + "# mine\n", "utf-8")
    assert main(["grade", str(path), "--starter"]) == 2
    assert path.read_text("utf-8") == edited
    capsys.readouterr()
    assert main(["grade", f"{path}:fit", "--groups", "basic", "--json"]) == 1
    card = json.loads(capsys.readouterr().out)
    assert card["counts"] == {"wrong": 7}
    assert len(card["smallest"]["y"]) == 2


def test_a_file_may_import_its_neighbour_and_need_not_load(tmp_path, capsys):
    (tmp_path / "neighbour.py").write_text("def fit(X, y):\n    return None\n")
    (path := tmp_path / "solver.py").write_text("from neighbour import fit as mine\n")
    assert main(["grade", f"{path}:mine", "--groups", "unsolvable"]) == 0
    path.write_text("import qpsvm\nqpsvm.grade(__file__)\n")
    assert main(["grade", str(path)]) == 2
    assert "calls grade itself" in capsys.readouterr().err
    path.write_text("x = 1\n1 / 0\n")
    assert main(["grade", str(path)]) == 2
    assert "ZeroDivisionError: division by zero (solver.py, line 2)" in capsys.readouterr().err
