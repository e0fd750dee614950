import pytest

from qpsvm.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("derive --formulation hard", "The hard-margin SVM"),
        ("derive --formulation dual --hard", "need not have a maximum"),
        ("derive --formulation kernel --kernel rbf --format latex", r"\end{document}"),
        ("derive --model squared-slack --formulation dual", "Q + I/(2C)"),
        ("derive five-points --kernel poly -C 100 --format markdown", r"\frac{16}{3}z + 9"),
        ("exercise --seed 3 -C 2 --key -", "Its solution is"),
        ("exercise five-points --kernel poly --hard", "α₁ = α₃ = 0"),
    ],
)
def test_prints(command, expected, capsys):
    assert main(command.split()) == 0
    assert expected in capsys.readouterr().out


def test_the_sheet_and_the_key_are_separate_files(tmp_path, capsys):
    command = "exercise --formulation hard,soft,kernel -o sheet.md --key key.tex --plot key.svg"
    assert main(command.split()) == 0
    assert not capsys.readouterr().out
    assert "Its solution is" not in (tmp_path / "sheet.md").read_text("utf-8")
    assert (tmp_path / "key.tex").read_text("utf-8").count("Its solution is") == 3
    assert (tmp_path / "key.svg").stat().st_size


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("derive five-points --hard -o a.md", 4, "not separable"),
        ("derive -o a.docx", 2, "End it in"),
        ("derive --standardize", 2, "need data"),
        ("derive --model svr", 2, "no derivation"),
        ("derive --formulation soft --hard", 2, "Derive hard"),
        ("exercise -o a.md --key ./a.md", 2, "overwrite"),
        ("exercise -o a.md --key missing/b.md", 2, "does not exist"),
        ("exercise --formulation hard,sof", 2, "'sof'"),
    ],
)
def test_refuses_and_writes_nothing(command, code, message, tmp_path, capsys):
    assert main(command.split()) == code
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_data_file_is_never_overwritten(tmp_path):
    (tmp_path / "a.txt").write_text(rows := "x,y\n0,a\n1,b\n")
    assert main(["derive", "a.txt", "-o", "a.txt"]) == 2
    assert (tmp_path / "a.txt").read_text() == rows
