"""The general derivation, from the distance to a plane to the matrices that a solver takes."""

from functools import lru_cache

from qpsvm.derivations import duality, matrices, nu
from qpsvm.derivations.board import Board, D, N, blank_board, symbols
from qpsvm.derivations.polynomials import feature_map, kernel_formula
from qpsvm.derivations.statement import HARD, HINGE, NU, SQUARED, Statement
from qpsvm.kernels import Kernel, Polynomial


@lru_cache
def theory(svm: Statement, form: str, kernel: Polynomial) -> Board:
    """The derivation that ends in the matrices of `form`: "primal", "dual" or "kernel"."""
    board = blank_board(svm.notation)
    _geometry(board, svm)
    _primal(board, svm)
    duality.lagrangian(board, svm)
    stationary = duality.stationarity(board, svm)
    duality.dual(board, svm, stationary)
    duality.conditions(board, svm, stationary)
    duality.recovery(board, svm)
    if svm.loss is NU:
        nu.shares(board)
        nu.equivalent_C(board, svm)
    _kernel_trick(board, svm)
    if form == "kernel":
        _kernels(board, kernel)
    board.section("The matrices")
    if form == "primal":
        matrices.primal(board, svm)
    else:
        matrices.dual(board, svm, "K(xᵢ, xⱼ)" if form == "kernel" else "xᵢ·xⱼ")
    return board


def _geometry(board: Board, svm: Statement) -> None:
    board.section("Distance to a plane")
    f, p = board.define(f"f(z) = w·z{svm.bias}"), board.define("p = z − f(z)w/‖w‖²")
    plane = "a plane" if svm.intercept else "a plane through the origin"
    board.say(
        f"We have $n$ points $xᵢ ∈ ℝᵈ$ with labels $yᵢ = ±1$, and classify by the sign of ${f}$. "
        f"The boundary $f = 0$ is {plane} with normal $w$. From any point $z$, walk along the "
        f"normal to ${p}$. Then ${board.claim('f(p) = 0')}$, so the distance from $z$ to the "
        "plane is"
    )
    board.step(f"‖z − p‖ = |w·z{svm.bias}|/‖w‖")
    upper, lower = f"f(u) = {svm.level}", f"f(v) = −{svm.level}"
    edges = (
        f"Multiplying {'$w$ and $b$' if svm.intercept else '$w$'} by a positive number moves no "
        "plane. We use that freedom to put the edges of the margin at $f = ±1$."
    )
    if svm.loss is NU:
        edges = "We put the edges of the margin at $f = ±ρ$, and leave $ρ$ to be found."
    board.say(
        f"{edges} Take a point on each edge, ${upper}$ and ${lower}$. The width of the margin is "
        "their distance along the normal:"
    )
    board.step(f"(w·u − w·v)/‖w‖ = (f(u) − f(v))/‖w‖ = {svm.width}", upper, lower)


def _primal(board: Board, svm: Statement) -> None:
    board.section("The primal problem")
    short = "A point may fall short of its edge by a slack $ξᵢ$"
    rule = f"{short}, and $C > 0$ sets the price:"
    if svm.loss is HARD:
        rule = "Every point must lie on its own side, outside the margin:"
    elif svm.loss is NU:
        rule = f"{short}, at the price 1. A larger $ρ$ is rewarded, at a rate set by $0 < ν ≤ 1$:"
    elif svm.weight:
        rule = f"{short}, and $λ > 0$ sets how much the margin counts against it:"
    board.say(
        f"{'For a given $ρ$, the' if svm.loss is NU else 'The'} widest margin has the shortest "
        "$w$. We minimise $½‖w‖²$, which has the same minimiser as $‖w‖$ and the simple gradient "
        f"$w$. {rule}"
    )
    slack = "" if svm.loss is HARD else " − ξᵢ"
    constraint = f"{svm.margin()} ≥ {svm.level}{slack}{svm.slack_bound}"
    board.show(['"minimise"', svm.objective], ['"subject to"', f"{constraint}  (i = 1, …, n)"])
    separable = "a plane separates the classes, that is, when their convex hulls do not meet"
    if not svm.intercept:
        separable = (
            "a plane through the origin separates the classes, that is, when the convex hull of "
            "the vectors $yᵢxᵢ$ misses the origin"
        )
    remarks = {
        HARD: f"It is feasible exactly when {separable}.",
        HINGE: "It is always feasible. At the optimum $ξᵢ = max(0, 1 − yᵢf(xᵢ))$, the hinge loss. "
        "A point is on the wrong side only if $ξᵢ > 1$, so $Σᵢ ξᵢ$ bounds the number of errors and "
        "does not count them.",
        SQUARED: "It is always feasible. It needs no constraint $ξᵢ ≥ 0$, since a negative slack "
        "would cost more than zero and satisfy less.",
        NU: "It is always feasible, but too large a $ν$ leaves it without a minimum. The dual "
        "will show when.",
    }
    board.say(f"This is a convex quadratic program (QP). {remarks[svm.loss]}")


def _kernel_trick(board: Board, svm: Statement) -> None:
    board.section("The kernel trick")
    kernel, weights = board.define("K(u, v) = φ(u)·φ(v)"), svm.weights("φ(xᵢ)")
    board.say(
        "The dual sees the points only through inner products. Replace each $x$ by features "
        f"$φ(x)$, and write ${kernel}$. Then ${weights}$, and neither training nor prediction "
        "needs $φ$ or $w$:"
    )
    dual = board.define(f"D(α) = {svm.dual_with(svm.norm)}")
    board.step(f"{dual} = {svm.dual('K(xᵢ, xⱼ)')}", weights)
    f = board.define(f"f(z) = w·φ(z){svm.bias}")
    board.step(f"{f} = {svm.expansion('φ(xᵢ)·φ(z)')} = {svm.expansion('K(xᵢ, z)')}", weights)


def _kernels(board: Board, kernel: Kernel) -> None:
    board.section("Which functions are kernels")
    example = Board(board.notation, n=N, u=board.scope["u"], v=board.scope["v"])
    identity = f"φ(u)·φ(v) = {kernel_formula(kernel)}"
    board.say("A kernel can be far cheaper than its features. In two dimensions, the map")
    board.show(example.define(str(feature_map(kernel, D))))
    board.say(f"has ${example.claim(identity)}$. For any $φ$ and any numbers $cᵢ$,")
    board.checked += example.checked
    board.scope["c"] = symbols("c", N)
    board.step("Σᵢ Σⱼ cᵢcⱼ K(xᵢ, xⱼ) = ‖Σᵢ cᵢφ(xᵢ)‖²")
    board.say(
        "So every Gram matrix $K(xᵢ, xⱼ)$ is positive semidefinite, and $D$ is concave. "
        "Conversely, every symmetric function with that property has a feature map, perhaps of "
        "infinite dimension, as $exp(−γ‖u − v‖²)$ does. The function $tanh(γ u·v + r)$ lacks "
        "the property: its dual need not be concave, and a KKT point then proves nothing."
    )
