"""What every kind of question has: its answers, and its text on the sheet and in the key."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random
from typing import ClassVar, NamedTuple, Self, TypeAlias

from qpsvm.derivations.inventing import DENOMINATOR
from qpsvm.kernels import Kernel
from qpsvm.text.blocks import Block, Prose
from qpsvm.text.convention import Notation

Numbers: TypeAlias = Sequence[Fraction]


class Route(NamedTuple):
    """A way to get an answer from earlier ones, so that one slip costs one mark.

    `formula` takes the earlier answers' numbers. It returns None where it does not apply.
    """

    inputs: tuple[str, ...]
    formula: Callable[..., Numbers | None]
    unless: str = ""  # a part that closes this route once it is answered, lest a guess hit one


@dataclass(frozen=True)
class Answer:
    """The right answer to one part, in the lecturer's numbers."""

    name: str  # with formulas between dollar signs, in the usual letters
    values: Numbers
    routes: Sequence[Route] = ()
    among: int = 0  # if not 0, the values are a set of numbers from 1 to this, such as points
    interval: bool = False  # whether the values are its two ends
    unnamed: Numbers = ()  # the entries that a student leaves out, unless they are zero


@dataclass
class Pages:
    """One problem on the sheet and in the key, as they are being written."""

    notation: Notation
    sheet: list[Block] = field(default_factory=list)
    key: list[Block] = field(default_factory=list)
    asked: int = 0

    def state(self, *blocks: Block) -> None:
        """Put these on both."""
        self.sheet += blocks
        self.key += blocks

    def ask(self, question: str, answer: list[Block]) -> None:
        """Add the next lettered part. Its answer opens with a paragraph, and moves to the key."""
        letter = "abcdefghijkl"[self.asked]
        self.asked += 1
        self.sheet.append(Prose(f"({letter}) {question}"))
        self.key += [Prose(f"({letter}) {answer[0]}"), *answer[1:]]
        answer.clear()


@dataclass(frozen=True, eq=False)
class Question(ABC):
    """One problem of a sheet. Its fields are all that is needed to write and to mark it."""

    kind: ClassVar[str]

    @classmethod
    def denominator_for(cls, wanted: int) -> int:
        """A limit on the denominators under which there are this many different questions."""
        return DENOMINATOR

    @classmethod
    @abstractmethod
    def draw(cls, random: Random, C: float, kernel: Kernel, denominator: int) -> Self | None:
        """One attempt at a random question, whose fractions share at most this denominator."""

    @abstractmethod
    def answers(self, notation: Notation) -> dict[str, Answer]:
        """By column of the answer table, in the order in which they are worked out."""

    @abstractmethod
    def write(self, pages: Pages) -> None:
        """State the problem, and ask and answer its parts."""

    @property
    @abstractmethod
    def difficulty(self) -> Hashable:
        """What questions of this kind share if they take the same work."""

    @property
    @abstractmethod
    def fingerprints(self) -> set[Hashable]:
        """Two students could copy from each other if their questions share one of these."""
