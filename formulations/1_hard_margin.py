# %% [markdown]
# # The hard margin
#
# Many lines separate the two classes below. Suppose that each point may be off by some noise, and
# draw a disc around it. As the discs grow, they rule out every line but one: the line that stays
# farthest from all points. This lesson finds it with a quadratic program (QP).

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

np.set_printoptions(precision=4, suppress=True)
notes = qpsvm.derive("hard")
data = datasets.load("blobs")
X, y = data.X, data.y
ax = plots.plot_separators(data)

# %%
notes.sections("Distance to a plane")

# %%
ax = plots.plot_geometry(data)

# %%
notes.sections("The primal problem")

# %% [markdown]
# ## A reminder: Lagrange multipliers
#
# Minimise $J(u)$ subject to $g(u) \ge 0$. If the constraint is in the way, then at the optimum
# every direction that lowers $J$ breaks it, so the two gradients point the same way:
# $\nabla J = \alpha \nabla g$ with $\alpha \ge 0$. If it is not in the way, $\nabla J = 0$, which
# is the same equation with $\alpha = 0$. Either way $\alpha g(u) = 0$, and $u$ is a stationary
# point of the Lagrangian $J - \alpha g$.
#
# The multiplier is a price: tighten the constraint by a little, and the minimum rises by $\alpha$
# times as much. Here $u$ is the point nearest the origin with $u_1 + u_2 \ge c$.


# %%
def nearest(c):
    return qpsvm.solve(qpsvm.QP(P=np.eye(2), q=0, G=[[-1, -1]], h=-c), "cvxopt")


for c in -1, 1, 3:
    found, step = nearest(c), 0.01
    rate = (nearest(c + step).objective - nearest(c - step).objective) / (2 * step)
    print(f"c = {c:2}: u = {abs(found.x)}, α = {found.point.z[0]:.3f}, rise = {abs(rate):.3f}")

# %%
notes.sections("The Lagrangian and its saddle point", "The matrices")

# %% [markdown]
# ## Solving it
#
# `problem.qp` holds these matrices for our data. The solver returns $w$ and $b$, and one
# multiplier for each point. Most are zero: only the few points on the margin are in the way.

# %%
problem = qpsvm.HardMarginPrimal(data)
solution = qpsvm.solve(problem, "cvxopt")
print(f"G has shape {problem.qp.G.shape}; w = {solution.w}, b = {solution.b:.4f}")
print(f"support vectors {solution.support}, α = {solution.alpha[solution.support]}")

alone = qpsvm.solve(qpsvm.HardMarginPrimal(data.rows(solution.support)), "cvxopt")
print(f"from those points alone: w = {alone.w}, b = {alone.b:.4f}")

# %% [markdown]
# ## Slip: dropping the ½
#
# Minimising $\Vert w\Vert^2$ finds the same plane, so the slip goes unnoticed. But every price
# doubles, and the usual formula $w = \sum_i \alpha_i y_i x_i$ then gives twice the true $w$. With
# a soft margin the plane changes too, since the slip amounts to halving $C$.

# %%
qp = problem.qp
doubled = qpsvm.solve(qpsvm.QP(2 * np.asarray(qp.P), qp.q, qp.G, qp.h), "cvxopt")
rebuilt = (doubled.point.z * y) @ X
print(f"w from the solver {doubled.x[:-1]}, from its multipliers {rebuilt}")

# %% [markdown]
# ## Slip: +b against −b
#
# We write $f(x) = w \cdot x + b$, as scikit-learn does. Other texts write $w \cdot x - b$, and
# LIBSVM stores $\rho = -b$. Both work; taking $b$ from one and the formula from the other does
# not. Data centred on the origin hide the slip, because $b$ is then small. Move them, and it shows.

# %%
errors = {}
for shift in 0, 3:
    moved = qpsvm.solve(qpsvm.HardMarginPrimal(X + shift, y), "cvxopt")
    scores = (X + shift) @ moved.w
    errors[shift] = [int(sum(np.sign(scores + b) != y)) for b in (moved.b, -moved.b)]
    print(f"shift {shift}: b = {moved.b:6.3f}; errors with +b and with −b: {errors[shift]}")

# %% [markdown]
# ## When there is no such plane
#
# If some point lies in the convex hulls of both classes, it would have to be on both sides of any
# separating plane. qpsvm returns such a point as its evidence. The next lesson removes the
# obstacle.

# %%
try:
    qpsvm.solve(qpsvm.HardMarginPrimal(datasets.load("overlap")))
except qpsvm.NotSeparable as error:
    witness = error.witness
ax = plots.plot_margin(witness)
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. The point $(2, 2)$ has the label $+1$, and $(0, 0)$ has $-1$. Find $w$, $b$ and the width of
#    the margin from a sketch.
# 2. Add the point $(3, 4)$ with the label $+1$. What changes? What if you add $(1, 1)$ instead?
# 3. Multiply every point of a separable problem by 10. What happens to $w$, $b$ and $\alpha$?
#
# <details><summary>Answers</summary>
#
# 1. $w = (1/2, 1/2)$ and $b = -1$; the width is $2\sqrt2$, the distance between the points.
# 2. Nothing, since $f(3, 4) = 5/2$ is beyond the margin. With $(1, 1)$, $w = (1, 1)$ and $b = -1$.
# 3. $w$ is divided by 10 and $\alpha$ by 100, and $b$ stays.
#
# </details>
