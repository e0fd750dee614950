"""The quick parsers against the libraries that they stand in for, on sound and damaged text."""

import random
from io import BytesIO

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import qpsvm
from qpsvm.files import delimited, sparse_rows
from qpsvm.files.plain import plain_columns

NUMBERS = ["0", "1", "-2", "+3", "0.1", "-.5", "7.", "1e-3", "2E+2", "0.30000000000000004"]


def by_sklearn(text):
    try:
        X, y, qid = load_svmlight_file(BytesIO(text), zero_based=True, query_id=True)
    except ValueError:
        return None
    return (X, y, qid) if np.isfinite(np.r_[X.data, y]).all() else None


def test_sparse_rows_are_read_as_by_scikit_learn(monkeypatch):
    monkeypatch.setattr(sparse_rows, "_BLOCK", 20)
    rng, read = random.Random(0), 0
    for _ in range(600):
        text, qid = "", rng.choice(["", "", " qid:4"])
        for _ in range(3):
            indices = sorted(rng.sample(range(12), rng.randrange(4)))
            pairs = "".join(f" {k}:{rng.choice(NUMBERS)}" for k in indices)
            text += rng.choice(NUMBERS) + qid + pairs + rng.choice(["\n", " \r\n", " # 1:x\n\n"])
        at = rng.choice([k for k, c in enumerate(text) if c not in "qid:"])
        harm = rng.choice(["", "\t", " ", ":", "-", ".", "e999", "nan", "\n", " 3:1", " 5", "é"])
        raw = (text[:at] + harm + text[at:]).encode()
        ours, theirs = sparse_rows.parse_rows(raw), by_sklearn(raw)
        if ours is None:
            assert theirs is None or b"qid" in raw, raw  # which reads qidé:4 as a qid
            continue
        read += 1
        assert ours[0].toarray().tolist() == theirs[0].toarray().tolist(), raw
        assert (list(ours[1]), list(ours[2])) == (list(theirs[1]), list(theirs[2])), raw
    assert 150 < read < 450


def outcome(path):
    try:
        data = qpsvm.read(path, drop_missing=True)
    except qpsvm.InputError as error:
        return str(error)
    return data.X.tolist(), data.y.tolist(), data.y.dtype, data.feature_names, data.notes


def test_numpy_and_pandas_read_a_table_alike(tmp_path, monkeypatch):
    rng, path, taken = random.Random(0), tmp_path / "a.csv", []
    odd = ["", " ", "NA", " NA", "?", "nan", "inf", "True", '"1"', "1_0", "0x1", "1,5", "#", "1 2"]
    odd += ["9007199254740993", " 4 ", "1d3", "-0", "\n", "1.10"]

    def watched(*given):
        taken.append(columns := plain_columns(*given))
        return columns

    for _ in range(200):
        classes = rng.choice([["a", "b"], ["1", "-1"], ["1.1", "1.10"], ["0.0", "1"], ["x", " X"]])
        rows = [[*rng.choices(NUMBERS, k=2), rng.choice(classes)] for _ in range(8)]
        if rng.random() < 0.7:
            rng.choice(rows)[rng.randrange(3)] = rng.choice(odd)
        sep, end = rng.choice([",", ", ", ";", "\t", " "]), rng.choice(["\n", "\r\n"])
        header = rng.choice([[], [["u", "v", "class"]], [["# a title"], ['"u"', "v", "y"]]])
        path.write_bytes((end.join(map(sep.join, header + rows)) + rng.choice(["", end])).encode())
        monkeypatch.setattr(delimited, "plain_columns", watched)
        quick = outcome(path)
        monkeypatch.setattr(delimited, "plain_columns", lambda *_: None)
        assert quick == outcome(path), path.read_bytes()
    assert sum(columns is not None for columns in taken) > 50


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (" x x 1.2.3", "Line 9,"),
        (" x x 1e", "Line 9,"),
        (" x z 1", "'x z' has an unknown name"),
        (" y x 1", "'y x' is given twice"),
    ],
)
def test_a_fault_among_plain_mps_lines_is_named(tmp_path, line, words):
    head = "NAME a\nROWS\n N c\nCOLUMNS\n x c 1\n y c 1\nQUADOBJ\n x y 1\n"
    (path := tmp_path / "a.mps").write_text(f"{head}{line}\n y y 2\nENDATA\n")
    with pytest.raises(qpsvm.InputError, match=words):
        qpsvm.read_qp(path)
