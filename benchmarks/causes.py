"""How often `grade` names the true cause, over the solvers of zoo.py."""

import argparse
import textwrap
from dataclasses import dataclass

import qpsvm
from benchmarks.page import DOCS, replace_section, table
from benchmarks.zoo import FAULTY, SOUND, Specimen

PAGE = DOCS / "auditing.md"
GROUPS = "basic,planted,degenerate"  # those that a correct solver passes


@dataclass(frozen=True)
class Outcome:
    specimen: Specimen
    card: object

    @property
    def headline(self):
        return self.card.smallest.fault if self.card.smallest else "passed"

    def _false(self, trial):
        """The causes that a trial states, and that the solver does not have."""
        causes = trial.audit.causes if trial and trial.audit is not None else ()
        return {c.name for c in causes} - {*self.specimen.causes, *self.specimen.also_true}

    @property
    def false(self):
        return self._false(self.card.smallest)

    @property
    def false_anywhere(self):
        """The same over the headline and every failed case."""
        return self.false.union(*map(self._false, self.card.trials.values()))

    @property
    def named(self):
        causes = self.specimen.causes
        return bool(causes) and set(causes) <= set(self.headline.split(", "))


def graded(specimen, groups=GROUPS, **options):
    # A long time limit, so that a busy machine gives the same table.
    card = qpsvm.grade(specimen.fit, groups=groups, gap=specimen.gap, time_limit=20, **options)
    return Outcome(specimen, card)


def section(faulty, sound):
    rows = [
        {
            "base": outcome.specimen.base,
            "the fault": outcome.specimen.fault,
            "headline": outcome.headline.partition(":")[0],
            "that is": "FALSE" if outcome.false else "true" if outcome.named else "no claim",
        }
        for outcome in faulty
    ]
    named, false = sum(o.named for o in faulty), sum(bool(o.false_anywhere) for o in faulty)
    failed, passed = sum(not o.card for o in faulty), sum(bool(o.card) for o in sound)
    summary = (
        f"`grade` fails {failed} of these {len(faulty)} solvers, and names the true cause for "
        f"{named} ({100 * named / len(faulty):.0f} %). It states a false cause for {false}, in the "
        f"headline or for any case. It passes {passed} of {len(sound)} sound solvers: "
        f"{', '.join(o.specimen.base for o in sound)}. The groups are "
        f"{GROUPS.replace(',', ', ')}, and solvers that take subgradients are judged at "
        "`gap=1e-3`. `python -m benchmarks.causes --write` makes this table."
    )
    return f"{table(rows)}\n\n{textwrap.fill(summary, 100, break_on_hyphens=False)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"update {PAGE.name}")
    write = parser.parse_args().write
    text = section([graded(one) for one in FAULTY], [graded(one) for one in SOUND])
    print(text)
    if write:
        PAGE.write_text(replace_section(PAGE.read_text("utf-8"), "causes", text), "utf-8")
