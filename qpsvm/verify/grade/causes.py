"""A solver's faults, named from all its wrong answers together.

On a few rows almost any mistake can fit by chance. One that the solver really makes fits most of
its wrong answers.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from qpsvm.verify.audit.hypotheses import Cause, distinct
from qpsvm.verify.audit.multipliers import free_rows
from qpsvm.verify.audit.result import Audit
from qpsvm.verify.grade.trials import Trial

_HARD_ON_ALL = "scaling"  # the group that sound solvers fail too, for reasons of their own
_IN_THE_KERNEL = "other-kernel", "other-gamma"  # these show only under the kernel that has them
# These show only where three or more different α are free.
_IN_FREE_ROWS = "ridge", "scaled-matrix", "stopped-early", "wrong-support"
_ENOUGH_CASES = 3  # for a mistake that fits them all, although no single one proves it
# Some mistakes need not fit most wrong answers, but each must fit this share. A fault in α, for
# one, may leave α right and b wrong in a few cases.
_LEAST_SHARE = 0.25

Found = dict[tuple[str, str], int]  # (part, name) → the number of wrong answers that it fits


def name_causes(groups: dict[str, dict[str, Trial]]) -> None:
    """Give each wrong trial those causes that hold for the solver as a whole, and no others."""
    wrong = {
        (group, name): trial.audit
        for group, trials in groups.items()
        for name, trial in trials.items()
        if trial.audit is not None and trial.audit.wrong and trial.audit.reading
        if not trial.audit.refusal
    }
    ordinary = [audit for (group, _), audit in wrong.items() if group != _HARD_ON_ALL]
    witnesses = ordinary or list(wrong.values())
    found = _common(witnesses)
    for (group, name), audit in wrong.items():
        known = tuple(_in_the_light_of(found, audit.explanations, len(witnesses)))
        groups[group][name] = replace(groups[group][name], audit=replace(audit, known=known))


def _in_the_light_of(found: Found, causes: Iterable[Cause], total: int) -> Iterable[Cause]:
    """The causes that were found, as facts. Where none was for a part, its others are suspects."""
    for cause in causes:
        if fits := found.get((cause.part, cause.name)):
            yield replace(cause, certain=True, cases=(fits, total) if total > 1 else None)
        elif total == 1 and not any(part == cause.part for part, _ in found):
            yield replace(cause, certain=False)


def _common(audits: list[Audit]) -> Found:
    """For each part of the answer, the mistake that explains it, if one does."""
    fits: dict[tuple[str, str], set[Audit]] = defaultdict(set)
    proven = set()
    for audit in audits:
        for cause in audit.explanations:
            fits[cause.part, cause.name].add(audit)
            if cause.certain:
                proven.add((cause.part, cause.name))

    # A fault that we cannot name often spoils b too, so b's being wrong would only mislead.
    unexplained = [audit for audit in audits if not (audit.explanations or audit.nearly)]
    if len(unexplained) > _LEAST_SHARE * len(audits):
        fits.pop(("b", "b-wrong"), None)

    found = {}
    for part in "signs", "model", "b":
        rivals = {name: cases for (of, name), cases in fits.items() if of == part}
        # "b-wrong" says only that b is at fault, so it is the last resort.
        for name in sorted(rivals, key=lambda name: (name == "b-wrong", -len(rivals[name]), name)):
            cases = rivals[name]
            others = (rivals[other] for other in rivals.keys() - {name, "b-wrong"})
            unrivalled = len(cases) >= _ENOUGH_CASES and not any(cases <= more for more in others)
            told_apart = (part, name) in proven or unrivalled
            if told_apart and 2 * len(cases) > len(_could_show(part, name, cases, audits)):
                found[part, name] = len(cases)
                break
    return found


def _could_show(part: str, name: str, cases: set[Audit], audits: list[Audit]) -> list[Audit]:
    """The wrong answers that a mistake has to answer for, given the `cases` that it fits."""
    if part == "b":
        in_b = [a for a in audits if any(cause.part == "b" for cause in a.explanations)]
        return in_b if len(in_b) > _LEAST_SHARE * len(audits) else audits
    audits = [a for a in audits if a in cases or not _only_in_b(a)]
    if name in _IN_FREE_ROWS and len(cases) > max(1, _LEAST_SHARE * len(audits)):
        return [audit for audit in audits if audit in cases or _free_numbers(audit) > 2]
    if name in _IN_THE_KERNEL:
        kernels = {type(audit.problem.kernel) for audit in cases}
        return [audit for audit in audits if type(audit.problem.kernel) in kernels]
    return audits


def _free_numbers(audit: Audit) -> int:
    assert audit.reading
    return distinct(audit.reading.answer.alpha[free_rows(audit.reading.answer)])


def _only_in_b(audit: Audit) -> bool:
    return {cause.part for cause in audit.explanations} == {"b"}
