import csv
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qpsvm import files
from qpsvm.errors import InputError


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def rows():
        yield from [[1]] * 100_000
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.write_csv(path, ["a"], rows())
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out.csv"])


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (real := tmp_path / "real").touch(mode=0o600)
    (link := tmp_path / "link.png").symlink_to(real)
    with files.atomic(link) as scratch:
        assert scratch.suffix == ".png"
        scratch.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_refusals(tmp_path):
    (source := tmp_path / "in.csv").write_text("data")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    causes = dict.fromkeys(["in.csv", "soft", "hard"], "is an input")
    for name, cause in (causes | {"no/out.csv": "does not exist", ".": "is a folder"}).items():
        with pytest.raises(InputError, match=cause):
            files.write_csv(tmp_path / name, ["a"], [], inputs=["iris", None, source])
    assert source.read_text() == "data"


@given(st.text('=+-@;,\t\r\n "a1', max_size=6))
def test_text_cannot_become_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "formula.csv"
    files.write_csv(path, [text, "b"], [["x", text]])
    for separator in ",;\t":
        with path.open(newline="") as file:
            for row in csv.reader(file, delimiter=separator):
                assert not any(re.match(r" *([=@]|[+-](?!1))", cell) for cell in row)


def test_numbers_stay_numbers(capsys):
    files.write_csv("-", ["a", "b"], [[-0.1, "-1"], ["=1+1", None]])
    assert capsys.readouterr().out == "a,b\n-0.1,-1\n'=1+1,\n"
