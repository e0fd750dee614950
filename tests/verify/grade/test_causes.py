"""Causes over a whole scorecard. benchmarks/causes.py runs all of these solvers."""

import pytest

import qpsvm
from benchmarks.causes import Outcome, graded
from benchmarks.zoo import FAULTY, SOUND, smo

BY_FAULT = {specimen.fault: specimen for specimen in FAULTY}


@pytest.mark.parametrize(
    "fault",
    [
        "averages b over all support vectors",
        "standardises the features",
        "learns b as a constant feature",
    ],
)
def test_the_true_cause_is_named_on_data_that_prove_it(fault):
    outcome = graded(BY_FAULT[fault], "basic,planted", size=16)
    assert (outcome.named, outcome.false_anywhere) == (True, set())
    smallest = outcome.card.smallest
    assert "of the solver's" in str(outcome.card)
    assert len(smallest.problem.sign) < 6
    given = smallest.audit.given
    alone = qpsvm.audit(smallest.problem, alpha=given.alpha, b=given.b, tol=1e-3)
    assert tuple(cause.name for cause in alone.causes) == outcome.specimen.causes
    assert Outcome(BY_FAULT["drops the ½"], outcome.card).false


def test_an_unknown_fault_is_given_no_false_cause():
    outcome = graded(BY_FAULT["updates its errors wrongly"], "basic,degenerate")
    assert not outcome.card
    assert outcome.false_anywhere == set()


def test_two_faults_are_both_named():
    def fit(X, y, C, K):
        alpha, b = smo(2 * K, y, C)
        return alpha, -b

    card = qpsvm.grade(fit, groups="planted", size=16, time_limit=60)
    assert card.smallest.fault == "half-dropped, b-sign"


def test_a_sound_subgradient_solver_passes_by_its_objective():
    assert graded(SOUND[-1], "basic").card.passed
