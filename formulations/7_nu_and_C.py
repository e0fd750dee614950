# %% [markdown]
# # ν and C
#
# $C$ is hard to guess. It has units, and says nothing about how many points will break the margin.
# The ν-SVM asks for that share instead, and finds the price that produces it. The classifiers are
# the same ones: only the dial differs.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

notes = qpsvm.derive("nu")
data = datasets.load("overlap")
n = len(data.y)

# %%
notes.sections(
    "The primal problem",
    "The Lagrangian and its saddle point",
    "Stationarity",
    "The dual problem",
    "The KKT conditions",
    "Recovering the classifier",
    "What ν counts",
)

# %% [markdown]
# The two shares hold $\nu$ between them. They differ only by points on the margin, which are few.

# %%
found, shares = {}, {}
print("   ν  with slack  support vectors")
for nu in 0.2, 0.3, 0.45, 0.8:
    found[nu] = qpsvm.solve(qpsvm.NuDual(data, nu=nu), "cvxopt")
    shares[nu] = sum(found[nu].slack > 0) / n, len(found[nu].support) / n
    print(f"{nu:4}{shares[nu][0]:12.3f}{shares[nu][1]:17.3f}")

# %%
notes.sections("The equivalent C")

# %% [markdown]
# Solve the soft margin at that $C$, and the same $w/\rho$ comes back. A larger $\nu$ is a smaller
# $C$.

# %%
usual = {}
for nu, solution in found.items():
    C = 1 / solution.rho
    usual[nu] = qpsvm.solve(qpsvm.Dual(data, C=C), "cvxopt")
    w = solution.w / solution.rho
    print(f"ν = {nu:4}: w/ρ = {w.round(4)};  C = {C:.4f}: w = {usual[nu].w.round(4)}")

# %% [markdown]
# ## Reduced hulls
#
# The hard margin finds the closest points of the two convex hulls. Here the hulls overlap. But each
# class carries $\nu n/2$ in all, and no point more than 1, so $w$ is a multiple of the difference
# between two weighted means in which no weight exceeds $2/(\nu n)$. Such means fill a smaller hull,
# which shrinks towards the centre of its class as $\nu$ grows. The dual finds the closest points of
# these reduced hulls. Here they are for $\nu = 0.3$, and then for $\nu = 0.8$.

# %%
for nu in 0.3, 0.8:
    ax = plots.plot_hulls(found[nu])

# %% [markdown]
# ## Slip: "any ν between 0 and 1 will do"
#
# If $\nu$ is too small, the reduced hulls still meet. The closest points then coincide, and $w = 0$
# classifies nothing. If it is too large for the smaller class, there is no optimum at all.

# %%
small = qpsvm.solve(qpsvm.NuDual(data, nu=0.1), "cvxopt")
print(f"ν = 0.1: ρ = {small.rho:g}, ‖w‖ = {np.linalg.norm(small.w):.6f}")
unequal = data.rows(np.r_[np.flatnonzero(data.y < 0), np.flatnonzero(data.y > 0)[:10]])
try:
    qpsvm.NuDual(unequal, nu=0.6)
except qpsvm.InputError as error:
    refusal = str(error)
print("30 points against 10:", refusal.split(". ")[-1])
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. On a line, $x = 1$ has the label $+1$ and $x = -1$ has $-1$. For $\nu = 1/2$, find $\alpha$,
#    $w$, $\rho$ and the equivalent $C$.
# 2. The classes have 90 and 10 points. Which $\nu$ are feasible?
# 3. Multiply every point by 10, and keep $\nu$. What happens to $\alpha$, and to the equivalent
#    $C$?
#
# <details><summary>Answers</summary>
#
# 1. The two equalities force $\alpha = (1/2, 1/2)$. So $w = 1$, $\rho = 1$ and $C = 1$.
# 2. Those up to 0.2.
# 3. The dual's objective is only multiplied by 100, so $\alpha$ stays. Then $\rho$ grows by that
#    factor, and $C$ shrinks by it: $\nu$ has no units.
#
# </details>
