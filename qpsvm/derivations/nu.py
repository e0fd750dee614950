"""What ν means, and the C that gives the same classifier."""

from qpsvm.derivations.board import Board
from qpsvm.derivations.statement import BALANCE, TOTAL, Statement


def shares(board: Board) -> None:
    board.section("What ν counts")
    board.say(
        "The multipliers add up to $νn$, and none exceeds 1. So at least $νn$ of them are "
        "positive. A point with slack has $αᵢ = 1$, so at most $νn$ points have any:"
    )
    board.show('"share of points with slack"  ≤ ν ≤  "share of support vectors"')
    board.say(
        "The factor $½(1 + yᵢ)$ is 1 in the class $+1$ and 0 in the other. So the two "
        "equalities give each class half of the total:"
    )
    board.step("Σᵢ ½(1 + yᵢ)αᵢ = Σᵢ ½(1 − yᵢ)αᵢ = ½νn", BALANCE, TOTAL)
    board.say(
        "A class can carry $½νn$ only if it has that many points. The dual is therefore "
        "feasible exactly when $ν$ is at most twice the share of the smaller class."
    )


def equivalent_C(board: Board, svm: Statement) -> None:
    board.section("The equivalent C")
    board.say(
        "Hold $ρ$ at its optimal value, and suppose that it is positive. Divide $w$, $b$ and $ξ$ "
        "by $ρ$, which moves no plane. The constraints become those of the soft margin, and so "
        "does the objective, apart from a constant and a positive factor:"
    )
    board.show(
        board.claim(f"[{svm.constraint}]/ρ = yᵢ((w/ρ)·xᵢ{svm.bias}/ρ) − 1 + ξᵢ/ρ"),
        board.claim(f"[{svm.objective}]/ρ² = ½‖w/ρ‖² + (1/ρ) Σᵢ (ξᵢ/ρ) − νn/ρ"),
    )
    board.say(
        "So the same classifier minimises $½‖w‖² + C Σᵢ ξᵢ$ for $C = 1/ρ$, with the multipliers "
        "$αᵢ/ρ$. On classes that overlap, a small $ν$ gives $ρ = 0$ and $w = 0$, and then no $C$ "
        "corresponds to it."
    )
