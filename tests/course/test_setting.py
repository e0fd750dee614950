import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

import qpsvm
from qpsvm.cli import main
from qpsvm.course.roster import read_roster

NAMES = ["Müller, A_1 & 50%", "=1+1", r"../\input{x} $a$", "CON", "con/"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("student\nOne, A\nTwo, B\n", ["One, A", "Two, B"]),
        ("A One\nB Two\n", ["A One", "B Two"]),
        ("Course 7;;\n\nLast name, first name;ID\nOne, A;1\n;\nTwo, B;2\n", ["One, A", "Two, B"]),
        ('\ufeffStudent ID,e-mail\r\n007,a\r\n"1e5",b\r\nNA,c\r\n', ["007", "1e5", "NA"]),
        ("First name,Last name,ID\nA,One,1\nA,Two,2\n,Three,3\n", ["A One", "A Two", "Three"]),
        ("Nachname;Vorname\nOne;A\nOne;B\n", ["One A", "One B"]),
        ("Student,HW\n  Points Possible,9\nA One,1\nB Sum,2\nTotal:,3\n", ["A One", "B Sum"]),
        ("Surname,ID\nOne,1\nTwo,2\n", ["One", "Two"]),
        ("A One\t1\nB Two\t2\n", ["A One", "B Two"]),
        ("A One,1\nB Two,2\n", ["A One", "B Two"]),
        ("Student\nStudent 1\nStudent B\n", ["Student 1", "Student B"]),
    ],
)
def test_rosters(text, names):
    Path("class.csv").write_bytes(text.encode())
    assert read_roster("class.csv")[0] == names


def test_problems_are_distinct_alike_and_stay_when_a_student_joins():
    students = [f"S{k}" for k in range(12)]
    homework = qpsvm.set_homework(students, "dual")
    entries = json.loads(homework.to_json())["problems"]
    assert len({frozenset(map(tuple, entry["X"])) for entry in entries}) == 12
    rows = []
    for entry in entries:  # LIBSVM does the homework, to two decimals
        peer = SVC(C=1e6, kernel="linear", tol=1e-9).fit(entry["X"], entry["y"])
        assert len(peer.support_) == 3
        alpha = np.bincount(peer.support_, abs(peer.dual_coef_[0]), 4)
        parts = alpha, peer.coef_[0], peer.intercept_
        rows.append([entry["student"], "1", *(" ".join(f"{v:.2f}" for v in p) for p in parts)])
    qpsvm.files.write_csv("answers.csv", ["student", "problem", "alpha", "w", "b"], rows)
    assert [row.marks for row in qpsvm.mark(homework, "answers.csv").rows] == [3] * 12
    fewer = qpsvm.set_homework(students[:3], "dual")
    assert json.loads(fewer.to_json())["problems"] == entries[:3]


def test_a_question_that_is_taken_is_not_set_again():
    from random import Random

    from qpsvm.course.setting import _like
    from qpsvm.derivations.exercises import Recipe

    recipe = Recipe.of("dual", Random(0), None, None)
    pilots = [recipe.invent(Random(0))]
    first = _like(pilots, recipe, Random(1), set())
    assert (
        not _like(pilots, recipe, Random(1), first.fingerprints).fingerprints & first.fingerprints
    )


def test_names_stay_text_and_nothing_is_overwritten(capsys):
    with open("class.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["name"], *([name] for name in NAMES)])
    command = "exercise --roster class.csv --questions dual -o hw"
    assert main(command.split()) == 0
    files = ["1-Müller-A-1-50", "2-1-1", "3-input-x-a", "4-CON", "5-con"]
    assert sorted(path.stem for path in Path("hw/sheets").iterdir()) == files
    header, *rows = table("hw/answers.csv")
    assert header == ["student", "problem", "alpha", "w", "b"]
    assert rows[:2] == [[NAMES[0], "1", "", "", ""], ["'=1+1", "1", "", "", ""]]
    assert "Its solution" not in Path("hw/sheets.tex").read_text("utf-8")
    assert Path("hw/worked-key.tex").read_text("utf-8").count("Its solution") == 5
    if shutil.which("pdflatex") and shutil.which("pdftotext"):
        for name in "sheets", "key", "worked-key":
            subprocess.run(["pdflatex", "-halt-on-error", f"hw/{name}.tex"], check=True, input=b"")
        for name in "sheets", "key":
            text = subprocess.check_output(["pdftotext", f"{name}.pdf", "-"], encoding="utf-8")
            assert NAMES[2] in text
            assert text.count("\f") == (5 if name == "sheets" else 1)

    shutil.copy("hw/key.csv", "hw/answers.csv")
    assert main([*command.split(), "--format", "html"]) == 0
    assert "<svg" in Path("hw/sheets.html").read_text("utf-8")
    assert main([*command.split(), "--seed", "1"]) == 2
    assert "Write to another folder" in capsys.readouterr().err
    assert main(["mark", "hw/homework.json", "hw/answers.csv", "-o", "marks.csv"]) == 0
    assert [row[1] for row in table("marks.csv")[1:]] == ["3"] * 5


@pytest.mark.parametrize(
    ("roster", "options", "message"),
    [
        ("name\nA\na\n", "-o hw", "'a' twice"),
        ("name\n", "-o hw", "0 students"),
        ("name,id\nA,1\n,2\n", "-o hw", "Line 3"),
        ("\n".join(map(str, range(401))), "-o hw --questions kernel", "the limit is 400"),
        ("name\nA\n", "", "Name that with -o"),
        ("name\nA\n", "-o class.csv", "is a file"),
        ("name\nA\n", "-o hw --parts eta", "a part 'eta'"),
        ("name\nA\n", "-o hw --standardize", "A roster takes only"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(roster, options, message, capsys):
    Path("class.csv").write_text(roster)
    assert main(["exercise", "--roster", "class.csv", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert not Path("hw").exists()


def test_a_name_is_not_taken_for_the_heading(tmp_path):
    names = ["Student D", "Student E", "Noe", "Student F"]
    (tmp_path / "class.csv").write_text("\n".join(names))
    assert list(qpsvm.set_homework(tmp_path / "class.csv").questions) == names
