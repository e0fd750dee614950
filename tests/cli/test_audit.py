import json

import numpy as np
import pandas as pd
import pytest

import qpsvm
from qpsvm.cli import main

FIVE = ["audit", "five-points", "--kernel", "poly", "-C", "100"]
ALPHA = np.array([0, 5 / 2, 0, 22 / 3, 29 / 6])


def test_exit_codes_and_json(capsys):
    assert main([*FIVE, "--alpha", "0,5/2,0,22/3,29/6", "--b", "9"]) == 0
    assert "Verdict: agree" in capsys.readouterr().out
    assert main([*FIVE, "--alpha", "0,5/2,0,22/3,29/6", "--b", "-9", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["causes"][0]["name"] == "b-sign"
    assert main(["audit", "five-points", "--hard", "--w", "-1", "--b", "3"]) == 4
    assert main(FIVE) == 2


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, ALPHA),
        lambda path: np.savetxt(path, ALPHA[None], delimiter=",", header="my alphas"),
        lambda path: np.save(path, ALPHA),
        lambda path: path.write_text(json.dumps(ALPHA.tolist(), indent=1)),
        lambda path: pd.Series(ALPHA).to_csv(path, index=False),
        lambda path: pd.Series(ALPHA).to_csv(path),
        lambda path: pd.DataFrame({"name": list("ab cd"), "Alpha": ALPHA, "y": 1}).to_csv(path),
        lambda path: main(["solve", *FIVE[1:], "--backend", "cvxopt", "--points", str(path)]),
    ],
)
def test_alpha_as_people_save_it(tmp_path, write):
    write(path := tmp_path / "alpha.npy")
    assert main([*FIVE, "--alpha", str(path)]) == 0


@pytest.mark.parametrize("text", ["", "a,b\n1,2\n", "1\n2\nthree\n4\n5\n", "1\n2\n", "1/0"])
def test_a_file_that_holds_no_alpha(tmp_path, text):
    (path := tmp_path / "alpha.csv").write_text(text)
    assert main([*FIVE, "--alpha", str(path)]) == 2


def test_support_rows_the_gap_and_other_models(capsys):
    assert main([*FIVE, "--support", "1,3,4", "--coef", "5/2,-22/3,29/6", "--b", "9"]) == 0
    assert main([*FIVE, "--alpha", "0,5/2,0,22/3,29/6", "--no-intercept"]) == 1
    near = [*FIVE, "--alpha", "0,5/2,0,22/3,29/6", "--b", "9.0001"]
    assert (main([*near, "--gap", "0.01"]), main([*near, "--gap", "1e-4"])) == (0, 1)
    assert "passes at --gap 0.002" in capsys.readouterr().out
    assert main([*near, "--gap", "0.01", "--tol", "0.01"]) == 2
    # With ν = 0.4, α sums to 2, and the two points nearest the origin take it all.
    one_class = ["audit", "five-points", "--model", "one-class", "--nu", "0.4"]
    assert main([*one_class, "--alpha", "1,1,0,0,0", "--b", "-7"]) == 0
    assert main([*one_class, "--alpha", "1,0,1,0,0"]) == 1


def test_a_history(tmp_path, capsys):
    np.savetxt(path := tmp_path / "steps.csv", [0 * ALPHA, ALPHA, ALPHA / 2], delimiter=",")
    assert main([*FIVE, "--history", str(path)]) == 1
    assert "Step 2 (history[2]) lowers the dual" in capsys.readouterr().out


def test_a_libsvm_model_of_heart_scale(tmp_path, data_dir):
    svmutil = pytest.importorskip("libsvm.svmutil", reason="needs the extra `libsvm`")
    data, path = str(data_dir / "libsvm" / "heart_scale"), str(tmp_path / "heart.model")
    svmutil.svm_save_model(path, svmutil.svm_train(*svmutil.svm_read_problem(data), "-c 4 -q"))
    assert main(["audit", data, "--model-file", path]) == 0
    assert main(["audit", data, "--model-file", path, "-C", "4"]) == 0
    assert main(["audit", data, "--model-file", path, "-C", "1"]) == 1
    for options in "-s 1", "-s 2", "-s 3 -p 0.3", "-s 4":
        model = svmutil.svm_train(*svmutil.svm_read_problem(data), f"{options} -q")
        svmutil.svm_save_model(path, model)
        assert main(["audit", data, "--model-file", path]) == 0
    assert main(["audit", data, "--model-file", path, "--epsilon", "0.01"]) == 1
    model = svmutil.svm_train(*svmutil.svm_read_problem(data), "-s 1 -n 0.1 -q")
    svmutil.svm_save_model(path, model)
    assert main(["audit", data, "--model-file", path]) == 2
    assert main(["audit", data, "--model-file", path, "--tol", "0.2"]) == 0


@pytest.mark.parametrize(
    ("training", "auditing"),
    [(["--model", "nu-svc"], []), (["--no-intercept"], ["--no-intercept"])],
)
def test_our_own_libsvm_files_pass(tmp_path, training, auditing):
    data, model = tmp_path / "three.svm", str(tmp_path / "m.libsvm")
    y = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, 3)) + np.diag([1, 2, 4])[y]
    data.write_text("".join(f"{c} 1:{u} 2:{v} 3:{w}\n" for c, (u, v, w) in zip(y, X, strict=True)))
    assert main(["train", str(data), "--kernel", "rbf", "-o", model, *training]) == 0
    audit = ["audit", str(data), "--model-file", model]
    assert main([*audit, *auditing]) == 0
    qpsvm.save_model(qpsvm.load_model(model), ours := tmp_path / "m.qpsvm")
    qpsvm.save_model(qpsvm.load_model(ours), model)
    assert main([*audit, *auditing]) == 0
    assert main(audit if auditing else [*audit, "--no-intercept"]) == (1 if auditing else 2)


def test_a_model_in_our_own_format_is_named_as_such(tmp_path, capsys):
    assert main(["train", "overlap", "-o", model := str(tmp_path / "m.qpsvm")]) == 0
    assert main(["audit", "overlap", "--model-file", model]) == 2
    assert "is no LIBSVM model" in capsys.readouterr().err
