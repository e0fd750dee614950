# %% [markdown]
# # When correct solvers disagree
#
# Two solvers return different support vectors for the same data. Is one of them wrong? Often
# neither is. Every optimum has the same objective and the same $w$, so compare those first. This
# lesson shows three innocent reasons for a difference, and then a guilty one.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

np.set_printoptions(precision=4, suppress=True)

# %% [markdown]
# ## α is not unique
#
# Six points lie on the margin, and two would be enough to hold it. An interior-point method
# approaches the middle of the set of optima, and spreads the weight. SMO starts from zero and stops
# at the first optimum that it meets.

# %%
X, y = [[0, 1], [1, 1], [2, 1], [0, -1], [1, -1], [2, -1]], [1, 1, 1, -1, -1, -1]
spread, sparse = (qpsvm.solve(qpsvm.Dual(X, y, C=np.inf), name) for name in ("cvxopt", "smo"))
figure, axes = plt.subplots(1, 2, figsize=(8, 4), layout="constrained")
for found, ax in zip((spread, sparse), axes, strict=True):
    print(f"{found.run.backend:6} objective {found.objective:g}, support vectors {found.support}")
    plots.plot_margin(found, ax, title=found.run.backend, legend=False)

# %% [markdown]
# So ask of each point whether it is a support vector in every optimum, in some, or in none.
# `compare` does, and calls such runs equivalent.

# %%
report = qpsvm.compare(X, y, C=np.inf, backends=["cvxopt", "smo"]).to_dict()
print(f"{report['verdict']}: always {report['support_always']}, some {report['support_possible']}")

# %% [markdown]
# ## b is not unique
#
# Only a free multiplier, with $0 < \alpha_i < C$, pins $b$ down. With a small $C$ there may be
# none. Then moving the boundary adds as much slack in one class as it removes in the other, and a
# whole interval is optimal. qpsvm reports its midpoint; another solver may pick any other point.

# %%
x, y, C = np.array([1, 2, 9, -3, 0, 4]), np.array([1, 1, 1, -1, -1, -1]), 0.005
flat = qpsvm.solve(qpsvm.SoftMarginPrimal(x[:, None], y, C=C), "cvxopt")
(w,), (low, high) = flat.w, flat.b_interval
print(f"{len(flat.free)} free multipliers; b may lie from {low:g} to {high:g}")
costs = []
for b in low - 0.5, low, flat.b, high, high + 0.5:
    costs.append(w**2 / 2 + C * np.maximum(0, 1 - y * (w * x + b)).sum())
    print(f"b = {b:6.3f}: objective {costs[-1]:.7f}")

# %% [markdown]
# ## A cut-off decides
#
# Interior-point methods never return an exact zero, so programs count the multipliers above some
# cut-off. No fixed cut-off works. Multiplying the data by $s$ leaves the support vectors of a hard
# margin alone, and divides $\alpha$ by $s^2$. qpsvm instead finds which multipliers are exactly
# zero, by solving the KKT equations for a partition and checking it.

# %%
data, cutoff, counts = datasets.load("blobs"), 1e-5, []
for s in 1, 1000:
    found = qpsvm.solve(qpsvm.Dual(s * data.X, data.y, C=np.inf), "cvxopt")
    counts.append((len(found.support), sum(found.alpha > cutoff)))
    print(f"data × {s}: {counts[-1][0]} support vectors, {counts[-1][1]} with α > {cutoff:g}")

# %% [markdown]
# ## One of them is wrong
#
# To tell, you need no second solver. The KKT conditions hold at every optimum and nowhere else, so
# check them from the data. `audit` does that for anybody's $\alpha$ and $b$. It accepts both
# answers to the first problem and their average, and rejects a solver that dropped the ½.

# %%
X, y = spread.problem.X, spread.problem.sign
answers = {
    "cvxopt": spread.alpha,
    "smo": sparse.alpha,
    "their average": (spread.alpha + sparse.alpha) / 2,
    "the ½ dropped": 2 * sparse.alpha,
}
accepted = {}
for name, alpha in answers.items():
    accepted[name] = qpsvm.audit(X, y, alpha=alpha, b=spread.b, C=np.inf).optimal
    print(f"{name:14} {'optimal' if accepted[name] else 'not optimal'}")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. On the six points of the first figure, find an optimal $\alpha$ with exactly three support
#    vectors.
# 2. On a line, $x = 1$ has the label $+1$ and $x = -1$ has $-1$. Which $b$ are optimal at
#    $C = 1/4$?
# 3. Two solvers agree on $b$ to eight digits, and their $w$ differ in the second. Can both be
#    right?
#
# <details><summary>Answers</summary>
#
# 1. For example $(0, 1/2, 0, 1/4, 0, 1/4)$: the weighted means of the classes must face each other.
# 2. Both multipliers are at the bound and $w = 1/2$, which leaves $-1/2 \le b \le 1/2$.
# 3. No, since $w$ is unique. `audit` tells which is wrong.
#
# </details>
