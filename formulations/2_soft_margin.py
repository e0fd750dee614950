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
