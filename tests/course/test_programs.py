import csv
import json

from qpsvm.cli import main

SMO = """
import numpy as np

def fit(X, y, C, K):
    alpha = np.zeros(len(y))
    while True:
        b = y - K @ (alpha * y)
        up, down = np.where(y > 0, C - alpha, alpha), np.where(y > 0, alpha, C - alpha)
        i, j = np.where(up > 0, b, -np.inf).argmax(), np.where(down > 0, b, np.inf).argmin()
        if b[i] - b[j] < 1e-5:
            return alpha, (b[i] + b[j]) / 2
        step = (b[i] - b[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        alpha[[i, j]] += min(step, up[i], down[j]) * y[[i, j]] * [1, -1]
"""


def test_a_folder_of_submissions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {
        "=broken.py": "def fit(:\n",
        "right/code/svm.py": SMO,
        "right/notes.py": "",
        "skips.py": "def fit(X, y, C, kernel):\n    raise NotImplementedError('late\\udc80')\n",
        "twice/a.py": SMO,
        "twice/b.py": SMO,
        "late.ipynb": "{}",
        "__pycache__/x.py": "",
    }
    for name, text in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    assert (
        main(["grade", "in/", "--groups", "basic", "-o", "marks.csv", "--gradescope", "out"]) == 0
    )
    assert "late.ipynb is neither" in capsys.readouterr().out
    with open("marks.csv", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:4] == ["student", "marks", "out_of", "feedback"]
    expected = {"'=broken": "0", "right": "7", "skips": "0", "twice": "0"}
    assert [row[:3] for row in rows] == [[name, marks, "7"] for name, marks in expected.items()]
    reasons = "SyntaxError", "All 7", "skipped (late\ufffd)", "a.py and b.py"
    for row, reason in zip(rows, reasons, strict=True):
        assert reason in row[3]
    assert [bool(row[-1]) for row in rows] == [True, False, False, True]
    assert json.loads((tmp_path / "out/right/results.json").read_text())["score"] == 7


def test_gradescope_gets_a_test_for_each_case(tmp_path):
    (tmp_path / "svm.py").write_text(SMO.replace("alpha, (b[i]", "alpha, -(b[i]"))
    path = tmp_path / "results.json"
    assert main(["grade", str(tmp_path), "--groups", "basic", "--gradescope", str(path)]) == 0
    results = json.loads(path.read_text())
    assert 0 <= results["score"] == sum(test["score"] for test in results["tests"]) < 7
    assert [test["max_score"] for test in results["tests"]] == [1] * 7
    assert "sign" in results["output"]
    assert all((test["status"] == "failed") == bool(test["output"]) for test in results["tests"])
