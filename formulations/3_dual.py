# %% [markdown]
# # The dual
#
# The primal asks where the plane is. The dual asks how hard each point pushes on it. Both have the
# same optimal value, but the dual has simpler constraints, and it sees the data only through inner
# products. We take the hard margin; the soft margin adds only $\alpha_i \le C$.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

np.set_printoptions(precision=4, suppress=True)
notes = qpsvm.derive("dual", C=np.inf)
data = datasets.load("blobs")

# %%
notes.sections(
    "The Lagrangian and its saddle point",
    "Stationarity",
    "The dual problem",
    "The KKT conditions",
    "Recovering the classifier",
)

# %% [markdown]
# ## The same answer from both sides
#
# The primal gets $\alpha$ as its multipliers, and the dual gets $b$ as its own.

# %%
primal = qpsvm.solve(qpsvm.HardMarginPrimal(data), "cvxopt")
dual = qpsvm.solve(qpsvm.Dual(data, C=np.inf), "cvxopt")
for name, found in ("primal", primal), ("dual", dual):
    alpha = found.alpha[found.support]
    print(
        f"{name:6} objective {found.objective:.6f}, w = {found.w}, b = {found.b:.4f}, α = {alpha}"
    )
ax = plots.plot_margin(dual, annotate="alpha")

# %% [markdown]
# ## What the multipliers mean
#
# Because $\sum_i \alpha_i y_i = 0$, both classes carry the same total weight. Divide by that total,
# and $w$ becomes the difference of two weighted means, one in each class's convex hull. The dual
# finds the closest such pair, and the boundary bisects the segment between them.

# %%
ax = plots.plot_hulls(data)

# %% [markdown]
# ## Slip: "w determines α"
#
# $\alpha$ determines $w$, but not the other way round. When more points lie on the margin than it
# takes to fix the plane, they can trade weight. On the corners of a square, either side can carry
# it all. Every feasible $\alpha$ with the optimal value is an optimum.

# %%
X, y = np.array([[-1, 1], [1, 1], [-1, -1], [1, -1]]), np.array([1, 1, -1, -1])
square = qpsvm.Dual(X, y, C=np.inf)
best = qpsvm.solve(square, "cvxopt").objective
optima = best * np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0.5, 0.5, 0.5, 0.5]])
print(f"the optimal value is {best:g}")
for alpha in optima:
    print(f"α = {alpha}: w = {(alpha * y) @ X}, D = {-square.qp.objective(alpha):g}")

# %% [markdown]
# ## Slip: "the dual always has a maximum"
#
# It has one exactly when the primal is feasible. Label the same square like a chessboard. The
# hulls cross, and their common point gives weights along which $D$ rises for ever. A solver that
# stops on this problem has only given up. A finite $C$ cuts the ray off.

# %%
crossed = qpsvm.Dual(X, [1, -1, -1, 1], C=np.inf)
try:
    qpsvm.solve(crossed)
except qpsvm.NotSeparable as error:
    ray = error.witness.weights
for t in 1, 100, 10_000:
    print(f"D({t} × {ray}) = {-crossed.qp.objective(t * ray):g}")

# %%
notes.sections("The matrices")

# %% [markdown]
# ## Slip: a maximising QP passed to a minimiser
#
# Some texts state a QP as "maximise $c + d^\top u + \frac12 u^\top R u$". For the dual, $d$ is all
# ones and $R = -Q$. Solvers minimise, so both signs must turn: $P = -R$ and $q = -d$. Turn neither,
# and the problem is not convex. Turn only $R$, and the solver reports success at $\alpha = 0$.

# %%
qp = qpsvm.Dual(data, C=1).qp
R, d = -np.asarray(qp.P), -qp.q
outcomes = {}
for name, P, q in ("R, d", R, d), ("−R, d", -R, d), ("−R, −d", -R, -d):
    try:
        u = qpsvm.solve(qpsvm.QP(P, q, A=qp.A, lb=qp.lb, ub=qp.ub), "cvxopt").x
        outcomes[name] = f"Σα = {abs(u.sum()):.4f}, D = {abs(qp.objective(u)):.4f}"
    except qpsvm.NotConvex:
        outcomes[name] = "refused: not convex"
    print(f"P, q = {name:7} {outcomes[name]}")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Two points with opposite labels lie a distance $d$ apart. Use the equality to write $D$ in one
#    variable, and maximise it.
# 2. Show that $\sum_i \alpha_i = \Vert w\Vert^2$ at the optimum of a hard margin.
# 3. On the square above, which $\alpha$ are optimal? Describe them all.
#
# <details><summary>Answers</summary>
#
# 1. Both multipliers equal some $a$, and $D = 2a - \frac12 a^2 d^2$ is largest at $a = 2/d^2$.
# 2. The objectives are equal: $\frac12 \Vert w\Vert^2 = \sum_i \alpha_i - \frac12 \Vert w\Vert^2$.
# 3. $(t, 1/2 - t, t, 1/2 - t)$ for $0 \le t \le 1/2$.
#
# </details>
