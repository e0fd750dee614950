# %% [markdown]
# # The soft margin
#
# Real classes overlap, and then no hard margin exists. Even when one does, a single stray point
# can dictate it. So we let points break the margin, and charge them for it.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

notes = qpsvm.derive("soft")
data, C = datasets.load("overlap"), 1
X, y = data.X, data.y

# %%
notes.sections("The primal problem")

# %%
solution = qpsvm.solve(qpsvm.SoftMarginPrimal(data, C=C), "cvxopt")
ax = plots.plot_margin(solution)

# %% [markdown]
# ## What C does
#
# A small $C$ makes slack cheap: the margin widens, and many points share in deciding it. A large
# $C$ buys less slack with a narrower margin. $C$ has units: multiplying the data by $s$ has the
# same effect as multiplying $C$ by $s^2$, so scale the features before you choose it.

# %%
axes = plots.plot_sweep(data, C=[0.02, 1, 50])

# %% [markdown]
# ## The same problem as a loss
#
# For given $w$ and $b$, the cheapest slack is the hinge loss $\max(0, 1 - m)$ of the margin
# $m = y f(x)$. Put that in, and the constraints are gone:
#
# ```math
# J(w, b) = \frac12 \Vert w\Vert^2 + C \sum_i \max(0, 1 - y_i f(x_i))
# ```
#
# The 0–1 loss counts errors, but it is flat wherever it does not jump, so it shows no way down. The
# hinge and the logistic loss are convex and lie above it. Only the hinge is exactly zero beyond the
# margin, which is why most points have no say in an SVM, and all have one in logistic regression.

# %%
m = np.linspace(-2, 3, 501)
losses = {"0–1": m <= 0, "hinge": np.maximum(0, 1 - m), "logistic": np.log2(1 + np.exp(-m))}
figure, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
for (name, loss), dashes in zip(losses.items(), (":", "-", "--"), strict=True):
    ax.plot(m, loss, dashes, label=name, lw=2)
ax.set(xlabel="margin m = y f(x)", ylabel="loss")
legend = ax.legend()

# %% [markdown]
# $J$ has a kink wherever a point lies on the margin, so it has no gradient there. It does have
# *subgradients*: slopes of planes that touch $J$ from below. They are
# $(w - \sum_i \alpha_i y_i x_i, -\sum_i \alpha_i y_i)$, where $\alpha_i$ is $C$ for a margin
# below 1, zero for a margin above 1, and anything between at the kink.
#
# A short enough step against a subgradient may raise $J$, but it brings us nearer to every
# minimum. So steps that shrink to zero, yet add up to infinity, approach the optimum. It is the
# QP's optimum, because $J$ is the QP's objective at its best slack. Indeed, to say that zero is a
# subgradient is to state the KKT conditions, which we derive next. The descent never arrives
# exactly, and its $\alpha$ keep jumping between 0 and $C$ for the points on the margin.

# %%
w, b, excess = np.zeros(2), 0.0, {}
for k in range(1, 10_001):
    alpha = C * (y * (X @ w + b) < 1)
    w, b = w - (w - (alpha * y) @ X) / k, b + alpha @ y / k
    if k in (10, 100, 1000, 10_000):
        J = w @ w / 2 + C * np.maximum(0, 1 - y * (X @ w + b)).sum()
        excess[k] = J - solution.objective
        print(f"{k:6} steps: w = {w.round(3)}, b = {b:.3f}, J = {J:.4f}")
print(
    f"      the QP: w = {solution.w.round(3)}, b = {solution.b:.3f}, J = {solution.objective:.4f}"
)

# %%
notes.sections(
    "The Lagrangian and its saddle point",
    "Stationarity",
    "The dual problem",
    "The KKT conditions",
    "Recovering the classifier",
)

# %% [markdown]
# ## Slip: "ξ counts the errors"
#
# Slack measures how far a point falls short. A point inside the margin has slack and is classified
# correctly, and one far on the wrong side has much more than one unit. Minimising the count itself
# is not a convex problem; the sum of slacks is a convex bound on it.

# %%
errors, slack = sum(solution.margins < 0), solution.slack
print(f"{errors} errors, {sum(slack > 0)} points with slack, Σξ = {slack.sum():.2f}")

# %% [markdown]
# ## Slip: b from the wrong points
#
# The formula $b = y_s - w \cdot x_s$ holds for points on the margin. Two recipes apply it to
# others: one averages it over all support vectors, and one puts the boundary midway between the
# most extreme point of each class. Both are right for a hard margin. With slack, both use points
# that are not on the margin, and miss the optimum.

# %%
scores = X @ solution.w
recipes = {
    "free support vectors": np.mean((y - scores)[solution.free]),
    "all support vectors": np.mean((y - scores)[solution.support]),
    "midway between extremes": -(scores[y > 0].min() + scores[y < 0].max()) / 2,
}


def objective(b):
    return solution.w @ solution.w / 2 + C * np.maximum(0, 1 - y * (scores + b)).sum()


for name, b in recipes.items():
    print(f"{name:24} b = {b:7.4f}, objective {objective(b):.4f}")

# %% [markdown]
# ## Slip: squared slack with the box-constrained dual
#
# Some notes charge $C \sum_i \xi_i^2$ and then write the dual with $0 \le \alpha_i \le C$. But the
# box came from the linear price. With squares, stationarity gives $2C\xi_i = \alpha_i$: there is
# no upper bound, and $1/(2C)$ joins the diagonal of the dual's matrix instead.
# `qpsvm.derive("squared")` goes through the steps. Only that dual reaches the primal's optimum:

# %%
five, kernel = datasets.load("five-points"), qpsvm.Polynomial(degree=2)
pairing = {}
for form in qpsvm.SquaredSlackPrimal, qpsvm.SquaredSlackDual, qpsvm.KernelDual:
    found = pairing[form] = qpsvm.solve(form(five, kernel=kernel, C=100), "cvxopt")
    print(f"{form.__name__:19} b = {found.b:.3f}, objective {found.objective:.3f}")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. On a line, $x = 1$ has the label $+1$ and $x = -1$ has $-1$. With $b = 0$, write the objective
#    as a function of $w$, and minimise it for $C = 1/4$.
# 2. For those two points, from which $C$ on is the solution that of the hard margin?
# 3. A point has $y f(x) = 0.4$. Give its 0–1 loss, its hinge loss and its multiplier.
#
# <details><summary>Answers</summary>
#
# 1. $\frac12 w^2 + 2C \max(0, 1 - w)$ is least at $w = 2C = 1/2$.
# 2. From $C = 1/2$, which is the hard margin's multiplier.
# 3. It is classified correctly, so 0; the hinge loss is 0.6; it has slack, so $\alpha = C$.
#
# </details>
