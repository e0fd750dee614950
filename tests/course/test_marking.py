"""Marks for problems that were solved on paper."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pytest

import qpsvm
from qpsvm.cli import main

# α = (1/2, 1/4, 1/4, 0), w = (1, 0), b = 0 on the left; the same w and b with many α on the right.
WEDGE = {"X": [[1, 0], [-1, 1], [-1, -1], [3, 1]], "y": [1, -1, -1, 1]}
SQUARE = {"X": [[1, 1], [1, -1], [-1, 1], [-1, -1]], "y": [1, 1, -1, -1]}
THIRDS = {"X": [[1], [4], [7]], "y": [-1, 1, 1]}  # α = (2/9, 2/9, 0), w = 2/3, b = −5/3
# With C = 1/10 both α are at the bound, w = 1/5, and any b from −1 to 3/5 is optimal.
LOOSE = {"X": [[0], [2]], "y": [-1, 1], "C": 0.1}
RIGHT = "1/2 1/4 1/4 0;1 0;0"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def homework(data=WEDGE, students=("A",), problems=1, **head):
    common = {"C": None, "kernel": {"name": "linear"}} | data
    entries = [{"student": s, "problem": k + 1} | common for s in students for k in range(problems)]
    head |= {"format": "qpsvm homework", "version": 1, "problems": entries}
    Path("homework.json").write_text(json.dumps(head))
    return "homework.json"


def marked(rows, file=None, header="student;problem;alpha;w;b"):
    Path("answers.csv").write_text(f"{header}\n{rows}\n", encoding="utf-8")
    return qpsvm.mark(file or homework(), "answers.csv")


@pytest.mark.parametrize(
    ("data", "cells", "parts", "feedback"),
    [
        (WEDGE, RIGHT, [1, 1, 1], "All answers are right."),
        (THIRDS, "0,22 0,22 0;0,67;−1,67", [1, 1, 1], "All answers are right."),
        (THIRDS, "0.222 0.222 0;0.7;-1.8", [1, 1, 1], "b follows from your rounding"),
        (THIRDS, "0.2 0.2 0;0.8;-5/3", [1, 0, 1], "only 2/3 puts the margin at f = ±1"),
        (SQUARE, "1/2 0 1/2 0;1 0;0", [1, 1, 1], "All"),
        (SQUARE, "0 1/2 0 1/2;1 0;0", [1, 1, 1], "All"),
        (SQUARE, "0.17 0.33 0.167 0.333;1 0;0", [1, 1, 1], "All"),
        (SQUARE, "0.17 0.33 0.19 0.31;1 0;0", [0, 1, 1], "none of the optimal"),
        (SQUARE, "1/2 0 0 1/2;1 0;0", [0, 1, 1], "none of the optimal"),
        (SQUARE, "1 -1/2 1 -1/2;1 0;0", [0, 1, 1], "α₂ at point 2 is negative"),
        (LOOSE, "0.1 0.1;1/5;-1", [1, 1, 1], "All"),
        (LOOSE, "0.1 0.1;1/5;0.7", [1, 1, 0], "b should be"),
        (LOOSE, "0.5 0.5;1/5;0", [0, 1, 1], "point 1 is above its bound, 1/10"),
        (
            WEDGE,
            "1 1/2 1/2 0;2 0;-1",
            [0, 1, 1],
            "α is 2 times what it should be, and w and b follow",
        ),
        (WEDGE, "1 1/2 1/2 0;2 0;5", [0, 1, 0], "and b is wrong too"),
        (WEDGE, "1 1/2 1/2 0;3 0;0", [0, 0, 1], "and w is wrong too"),
        (WEDGE, "1/2 -1/4 -1/4 0;1 0;0", [0, 1, 1], "signs of the labels"),
        (
            WEDGE,
            "1/2 1/4 1/4 1;4 1;-12",
            [0, 1, 1],
            "point 4 lies outside the margin, so α₄ must be 0",
        ),
        (WEDGE, "1/2 1/2 0 0;;", [0, 0, 0], "at points 2 and 3, where it should be α₂ = 1/4 and"),
        (WEDGE, "0.33 0.33 0 0;2/3 -1/3;1/3", [0, 1, 1], "follow from your slip"),
        (WEDGE, "1 1/2 1/2 0;1 0;-1", [0, 1, 0], "b is wrong too"),  # it must follow from w
        (WEDGE, "1 1/2 1/2 0;;-1", [0, 0, 1], "b follows"),
        (WEDGE, "0.5 0.3 0.3 0.01;1.2 0;", [0, 0, 0], "w is wrong too"),
        (WEDGE, "0 0 0 0;0 0;1", [0, 0, 0], "w and b are wrong too"),
        (WEDGE, ";-1 0;", [0, 0, 0], "must point to the class +1, and α and b are missing"),
        (THIRDS, "2/9 2/9 0;2/3;5/3", [1, 1, 0], "wrong sign and should be −5/3"),
        (WEDGE, "1/2 1/4 1/4;1 0;0", [None, 1, 1], "α is still to be marked by hand"),
        (WEDGE, "1/2 1/4 1/4 0;#NAME?;7", [1, None, None], "w and b are still"),
        (WEDGE, "1/2 1/4 1/4 0;1;0;0", [None] * 3, "by hand"),
    ],
    ids=lambda value: value if isinstance(value, str) and ";" in value else "",
)
def test_parts(data, cells, parts, feedback):
    marks = marked(f"A;1;{cells}", homework(data))
    assert list(marks["A"].parts.values()) == parts
    assert feedback in marks["A"].feedback
    assert marks["A"].feedback.count(". ") == 0
    assert bool(marks.to_check) == (None in parts)


def test_the_extra_parts_follow_too():
    parts = ["alpha", "w", "b", "support", "objective", "width", "f"]
    file, header = homework(THIRDS, parts=parts), ";".join(["student", "problem", *parts])
    assert marked("A;1;2/9 2/9 0;2/3;-5/3;1 2;2/9;3;-5/3", file, header)["A"].marks == 7
    assert marked("A;1;2/9 2/9 0;1/2;-1;1 2;1/8;4;-1", file, header)["A"].marks == 6
    assert marked("A;1;2/9 2/9 0;2/3;-5/3;1 3;1/8;4;-1", file, header)["A"].marks == 3


def test_the_notation_decides_what_is_right():
    file = homework(THIRDS, notation={"preset": "w0"})
    assert marked("A;1;2/9 2/9 0;2/3;5/3", file, "student;problem;λ;w;w0")["A"].marks == 3
    feedback = marked("A;1;2/9 2/9 0;2/3;-5/3", file)["A"].feedback
    assert "w₀ has the wrong sign and should be 5/3, as the sheet has f(z) = w·z − w₀" in feedback
    assert marked("A;1;2/9 2/9 0;1;2", file)["A"].marks == 2
    # λ = 1/(nC) = 1/3 scales the multipliers, and leaves w and b alone.
    file = homework(THIRDS | {"C": 1}, notation={"penalty": "lambda"})
    assert marked("A;1;2/27 2/27 0;2/3;-5/3", file)["A"].marks == 3
    assert marked("A;1;1/9 1/9 0;1;-2", file)["A"].marks == 2
    assert "3 times" in marked("A;1;2/9 2/9 0;2/3;-5/3", file)["A"].feedback


def test_names_are_found_again_but_never_guessed():
    students = ["Élève, Un", "007", "=1+1", "Jürgen-Two", "Student 5", "Student 6"]
    typed = ["un eleve", "7", "'=1+1", "JÃ¼rgen-Two", "Studnet 5"]
    marks = marked("\n".join(f"{name};1;{RIGHT}" for name in typed), homework(students=students))
    assert [row.marks for row in marks.rows] == [3, 3, 3, 3, 0, 0]
    assert marks.to_check == [
        "Line 6: 'Studnet 5' is not on the roster, and was not marked. Is it Student 5?",
        "Student 5: The table has no answers.",
        "Student 6: The table has no answers.",
    ]
    marks.write("marks.csv")
    with open("marks.csv", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:4] == ["student", "marks", "out_of", "feedback"]
    assert [row[0] for row in rows[:3]] == ["Élève, Un", "007", "'=1+1"]


def test_rows_that_repeat_are_missing_or_stray():
    file = homework(students="ABC", problems=2)
    rows = f"A;1;{RIGHT}\n;2;{RIGHT}\nA;1;{RIGHT}\nB;1;{RIGHT}\nB;1;;;1\nB;3;{RIGHT}\nC;2;{RIGHT}"
    marks = marked(rows, file)
    assert [row.marks for row in marks.rows] == [6, 2, 3]
    assert marks.to_check == [
        "Line 7: B has no problem '3'.",
        "B: Problem 1, lines 5, 6, b: '0' and '1' are different answers to one part.",
        "B: The table has no row for problem 2.",
        "C: The table has no row for problem 1.",
    ]


def test_a_column_that_is_missing_waits():
    marks = marked("A;1 0;0", header="Name;W;B")
    assert list(marks["A"].parts.values()) == [None, 1, 1]
    assert "no column for alpha" in marks.to_check[0]


def test_a_workbook():
    book = openpyxl.Workbook()
    for row in (
        ["Homework 1"],
        ["student", "problem", "alpha", "w", "b"],
        [7, 1, "2/9 2/9 0", 2 / 3, -1.67],
        [8, 1, "2/9 2/9 0", datetime.date(2027, 2, 3), -5 / 3],
        [9, 1, "2/9 2/9 0", "#NAME?", -5 / 3],
    ):
        book.active.append(row)
    book.save("answers.xlsx")
    marks = qpsvm.mark(homework(THIRDS, ["007", "008", "009"]), "answers.xlsx")
    assert [row.parts["w (1)"] for row in marks.rows] == [1, None, None]
    assert "line 4, w: '2027-02-03' looks like a date" in marks.to_check[0]


def test_only_the_sheet_of_answers_is_read():
    book = openpyxl.Workbook()
    book.active.append([1, 2, 3])
    book.active["E2"] = "#REF!"
    answers = book.create_sheet("answers")
    answers.append(["student", "problem", "alpha", "w", "b"])
    answers.append(["A", "1", "2/9 2/9 0", "2/3"])
    answers.append(["B", "1", "2/9 2/9 0", "2/3", "=-5/3"])  # a formula saved without its value
    book.save("answers.xlsx")
    marks = qpsvm.mark(homework(THIRDS, "AB"), "answers.xlsx")
    assert [list(row.parts.values()) for row in marks.rows] == [[1, 1, 0], [1, 1, None]]


def test_marks_replace_marks_but_no_answers():
    marks = marked(f"A;1;{RIGHT}")
    marks.write("marks.csv")
    marks.write("marks.csv")
    with pytest.raises(qpsvm.InputError, match="is an answer table"):
        marks.write("answers.csv")
    assert RIGHT in Path("answers.csv").read_text()


def test_the_first_version_of_the_file_is_still_marked():
    here = Path(__file__).parent
    marks = qpsvm.mark(here / "version-1.json", here / "version-1.csv")
    assert [(row.marks, row.out_of) for row in marks.rows] == [(63, 63)]
    assert not marks.to_check


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("answers.csv homework.json", "Name that first"),
        ("homework.json homework.json", "no line that names the columns"),
        ("homework.json answers.csv -o answers.csv", "is an input"),
        ("homework.json answers.csv -o marks.xlsx", "End marks.xlsx in .csv"),
        ("new.json answers.csv", "Upgrade"),
        ("cut.json answers.csv", "damaged"),
        ("unknown.json answers.csv", "damaged"),
    ],
)
def test_refusals(command, message, capsys):
    marked(f"A;1;{RIGHT}")
    text = Path("homework.json").read_text()
    Path("new.json").write_text(text.replace('"version": 1', '"version": 2'))
    Path("cut.json").write_text(text[:-9])
    Path("unknown.json").write_text(text.replace('"X"', '"Z"'))
    assert main(["mark", *command.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("alpha", ["1/6", "0.17", "0.166", "0.2"])
def test_b_does_not_follow_from_a_multiplier_at_its_rounded_bound(alpha):
    # With λ = 1/6, points 3 and 4 are at the bound 1/6, and 2 and 5 are free: w = 1/2, b = 0.
    data = {"X": [[-3], [-2], [1], [-1], [2], [3]], "y": [-1, -1, -1, 1, 1, 1], "C": 1}
    file = homework(data, notation={"penalty": "lambda"})
    free = "5/48"
    for b, mark in ("0", 1), ("-3/2", 0):  # the second puts point 3 on the margin
        row = marked(f"A;1;0 {free} {alpha} {alpha} {free} 0;1/2;{b}", file)["A"]
        assert list(row.parts.values()) == [1, 1, mark]


def test_ends_with_a_dash_and_a_step_that_names_only_its_pair():
    # E = (1/2, −1/2) and η = 4, so α₁ and α₂ fall from 3/4 to 1/2.
    data = {"X": [[1, 0], [-1, 0], [0, 2], [0, -2]], "y": [1, -1, 1, -1], "C": 1, "kind": "smo"}
    data |= {"given": {"quarters": [3, 3, 1, 1], "b": 0}}
    file, header = homework(data, parts=["ends", "new_alpha"]), "student;ends;new_alpha"
    for ends in "0 - 1", "0–1", "[0, 1]":
        assert marked(f"A;{ends};a1 = a2 = 1/2", file, header)["A"].marks == 2
    assert marked("A;0 - 2;a1 = 1/2", file, header)["A"].marks == 0


def test_a_step_may_end_near_the_bound_that_the_optimum_reaches():
    # α₁ and α₂ move to 1/5, which is also the bound 1/4 cut short. Then w = (3/5, −4/5).
    data = {"X": [[1, 0], [-1, 1], [-2, 0], [2, 0]], "y": [1, -1, 1, -1], "C": 1, "kind": "smo"}
    data |= {"given": {"quarters": [3, 3, 1, 1], "b": 0}}
    file = homework(data, notation={"penalty": "lambda"}, parts=["new_alpha", "new_b"])
    assert marked("A;1/5 1/5 1/16 1/16;2/5", file, "student;new_alpha;new_b")["A"].marks == 2
