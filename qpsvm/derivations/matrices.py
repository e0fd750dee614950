"""The primal and the dual as the block matrices that a solver takes."""

from qpsvm.derivations.board import Board, D, N
from qpsvm.derivations.statement import HARD, NU, SQUARED, Statement


def primal(board: Board, svm: Statement) -> None:
    # For each block of variables: its size, and its entries in P, in q and in the margins' rows.
    blocks = {"w": (D, f"{svm.weight}I", "0", "−YX")}
    if svm.intercept:
        blocks["b"] = 1, "0", "0", svm.notation.minus.strip("+") + "y"
    if svm.loss is NU:
        blocks["ρ"] = 1, "0", "−νn", "e"
    if svm.loss is SQUARED:
        blocks["ξ"] = N, svm.times_cap("I", "2"), "0", "−I"
    elif svm.boxed:
        blocks["ξ"] = N, "0", svm.times_cap("e"), "−I"
    sizes, diagonal, q, margins = zip(*blocks.values(), strict=True)
    u = board.define(f"u = ({', '.join(blocks)})" if len(blocks) > 1 else "u = w")
    board.say(
        f"A solver minimises $½uᵀPu + qᵀu$ subject to $Gu ≤ h$ and $Au = b′$. Here ${u}$ and "
        "there are no equalities. Let $X$ have the points as rows, let $Y$ have the labels on its "
        "diagonal, and let $e$ be a vector of ones:"
    )
    P = [
        ", ".join(entry if j == k else "0" for j in range(len(blocks)))
        for k, entry in enumerate(diagonal)
    ]
    G, h = [", ".join(margins)], ["0" if svm.loss is NU else "−e"]
    if svm.boxed:
        G.append("0, " * (len(blocks) - 1) + "−I")
        h.append("0")
    rows = [N] * len(G)
    board.matrices(
        P=("; ".join(P), sizes, sizes),
        q=("; ".join(q), sizes, []),
        G=("; ".join(G), rows, sizes),
        h=("; ".join(h), rows, []),
    )
    board.say("Multiplying out gives back the problem:")
    board.show(
        board.claim(f"½uᵀPu + qᵀu = {svm.objective}"),
        board.claim(f"(h − Gu)ᵢ = {svm.constraint}"),
    )
    remarks = ["The multipliers that the solver returns for the margin constraints are $α$."]
    if svm.intercept:
        remarks.insert(0, "$P$ is singular, because $b$ is free of charge.")
    if svm.boxed:
        remarks.append("qpsvm keeps the second block of $G$ as the bounds $ξ ≥ 0$.")
    board.say(" ".join(remarks))


def dual(board: Board, svm: Statement, product: str) -> None:
    gram = board.define(f"Qᵢⱼ = yᵢyⱼ {product}")
    board.define(f"D(α) = {svm.dual(product)}")
    equalities = " and $Aα = b′$" if svm.equalities else ""
    board.say(
        f"A solver minimises $½αᵀPα + qᵀα$ subject to $Gα ≤ h${equalities}, so we hand it $−D$. "
        f"Let ${gram}$, and let $e$ be a vector of ones:"
    )
    P = "Q/λ" if svm.weight else "Q"
    if svm.loss is SQUARED:
        P += f" + {svm.per_cap('I', 2)}"
    G, h, rows, room = "−I", "0", [N], "α"
    if svm.loss not in (HARD, SQUARED):
        caps = svm.times_cap("e")
        G, h, rows, room = "−I; I", f"0; {caps}", [N, N], f"(α, {caps} − α)"
    q = "0" if svm.loss is NU else "−e"
    named = {"P": (P, [N], [N]), "q": (q, [N], []), "G": (G, rows, [N]), "h": (h, rows, [])}
    claims = ["½αᵀPα + qᵀα = −D(α)", f"h − Gα = {room}"]
    remarks = []
    # For each equality: its row of A, its entry of b′, and what it says is zero.
    lines = [("yᵀ", "0", "Σᵢ αᵢyᵢ")] if svm.intercept else []
    if svm.loss is NU:
        lines.append(("eᵀ", "νn", "Σᵢ αᵢ − νn"))
    if lines:
        A, b, zeros = zip(*lines, strict=True)
        named["A"] = "; ".join(A), [1] * len(A), [N]
        named["b′"] = "; ".join(b), [1] * len(A), []
        claims.append("Aα − b′ = " + (f"({', '.join(zeros)})" if len(A) > 1 else zeros[0]))
    if svm.intercept:
        remarks.append(
            f"The multiplier that the solver returns for $yᵀα = 0$ is ${svm.signed_b}$, which "
            "gives the intercept."
        )
    board.matrices(**named)
    board.say("Multiplying out gives back the problem:")
    board.show(*map(board.claim, claims))
    board.say(" ".join([*remarks, "qpsvm keeps the rows of $G$ as bounds on $α$."]))
