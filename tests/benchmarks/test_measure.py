"""The benchmark's own check of accuracy, and its writing of the page."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_iris

from benchmarks.measure import coefficients, violations
from benchmarks.page import replace_section


@pytest.mark.parametrize(
    ("task", "options"),
    [("SVC", {"C": 2}), ("SVR", {"C": 2, "epsilon": 0.2}), ("OneClassSVM", {"nu": 0.3})],
)
def test_the_check_passes_libsvm_s_answer_and_fails_another_problem_s(task, options):
    X, y = load_iris(return_X_y=True)
    models = [getattr(svm, task)(gamma=g, tol=1e-5, **options).fit(X, y) for g in (0.5, 1)]
    right, wrong = violations(
        task, X, y, options | {"gamma": 0.5}, [coefficients(m, 150) for m in models]
    )
    assert right < 2e-5 < 1e-2 < wrong
    assert np.isfinite(right)


def test_a_section_is_replaced_and_the_rest_of_the_page_stays():
    page = "a\n<!-- x -->\nold\n<!-- /x -->\n<!-- y -->\nkept\n<!-- /y -->"
    assert replace_section(page, "x", r"new \1") == page.replace("old", r"new \1")
    with pytest.raises(ValueError, match="markers"):
        replace_section(page, "z", "")
