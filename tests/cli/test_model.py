"""--model and its options, through the commands that share them."""

import json

import pytest

import qpsvm
from qpsvm.cli import main
from qpsvm.datasets import load

BLOBS, WINE = load("blobs"), load("wine").standardized()


@pytest.mark.parametrize(
    ("arguments", "formulation"),
    [
        ("blobs --model squared-slack -C 3", qpsvm.SquaredSlackDual(BLOBS, C=3)),
        ("blobs --model svr --epsilon 1/4", qpsvm.RegressionDual(BLOBS, epsilon=0.25)),
        (
            "blobs --model one-class --nu 0.2 --kernel rbf --gamma 1",
            qpsvm.OneClassDual(BLOBS, nu=0.2, kernel="rbf"),
        ),
        ("blobs --model ranking -C 2", qpsvm.RankingDual(BLOBS, C=2)),
        ("wine --standardize --model weston-watkins", qpsvm.WestonWatkinsDual(WINE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_compare_and_solve_state_the_model(arguments, formulation, capsys):
    expected = qpsvm.solve(formulation).objective
    for command in "compare --backends cvxopt,cvxpy", "solve --formulation dual":
        assert main(f"{command} {arguments} --json".split()) == 0
        assert json.loads(capsys.readouterr().out)["objective"] == pytest.approx(expected)


def test_ranking_takes_an_ordinal_label_within_groups(tmp_path, capsys):
    # Within each shop the grade rises with x. Across the shops it falls.
    (path := tmp_path / "shops.csv").write_text(
        "shop,x,grade\na,1,mid\na,2,top\nb,8,low\nb,9,mid\n"
    )
    options = "--model ranking --label grade --classes low,mid,top --group shop -C 10 --json"
    assert main(["solve", str(path), *options.split()]) == 0
    assert json.loads(capsys.readouterr().out)["w"] == pytest.approx([1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--nu 0.2", "or one-class"),
        ("--model svr --hard", "--hard does nothing"),
        ("--model one-class -C 2", "--C does nothing"),
        ("--model one-class --nu 0", "(0, 1]"),
        ("--model svr --formulation hard", "no hard margin"),
    ],
)
def test_options_that_do_not_fit_the_model(arguments, message, capsys):
    assert main(["solve", "blobs", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
