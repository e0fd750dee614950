# %% [markdown]
# # Sequential minimal optimisation
#
# A general QP solver stores and factorises the dual's $n \times n$ matrix $Q$. SMO never does. It
# improves two multipliers at a time, in closed form, and each step reads two rows of $Q$. It takes
# two because one cannot move alone without breaking $\sum_k \alpha_k y_k = 0$.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots
from qpsvm.backends.smo import trace

np.set_printoptions(precision=4, suppress=True)
data, C = datasets.load("overlap").rows(np.arange(12)), 1
problem = qpsvm.Dual(data, C=C)
y, K = data.y, data.X @ data.X.T
steps = trace(problem.qp)
notes = qpsvm.derive("smo")

# %%
notes.sections("A step for two multipliers", "Clipping", "Choosing the pair, and stopping")

# %% [markdown]
# ## The real solver, step by step
#
# `trace` records the steps of qpsvm's own SMO. The dual objective rises at every step. The
# violation need not fall at every step, but it ends at zero.

# %%
print("step   i   j  clipped       D  violation")
for k, step in enumerate(steps[:8], 1):
    print(
        f"{k:4}{step.i:4}{step.j:4}  {step.clipped!s:7}{-step.objective:8.4f}{step.violation:11.4f}"
    )
optimum = qpsvm.solve(problem, "cvxopt").objective
print(f"after {len(steps)} steps D = {-steps[-1].objective:.6f}; CVXOPT finds {optimum:.6f}")

# %% [markdown]
# In the plane of its pair, a step moves along a diagonal of the box. Here is the first step that
# the box cuts short.

# %%
first = next(k for k, step in enumerate(steps, 1) if step.clipped)
axes = plots.plot_smo_step(data, C=C, step=first)

# %% [markdown]
# ## The formulas are the solver
#
# Given only the pairs that the solver chose, the formulas above reproduce each of its steps.

# %%
alpha, agreed = np.zeros(len(y)), 0
for step in steps:
    g = y - K @ (alpha * y)
    i, j = sorted([step.i, step.j], key=lambda k: -g[k])
    room_i = C - alpha[i] if y[i] > 0 else alpha[i]
    room_j = alpha[j] if y[j] > 0 else C - alpha[j]
    t = min((g[i] - g[j]) / (K[i, i] + K[j, j] - 2 * K[i, j]), room_i, room_j)
    alpha[i] += y[i] * t
    alpha[j] -= y[j] * t
    agreed += np.allclose(alpha, step.x)
print(f"{agreed} of {len(steps)} steps agree")

# %% [markdown]
# ## Slip: stopping when nothing moves
#
# A simplified SMO picks its pairs at random, and stops after a few passes in which nothing changed.
# That shows that those pairs were stuck, not that all are. Only the violation decides. Here the
# solver's first pair can do no more after its step, far from the optimum:

# %%
step = steps[0]
print(f"after one step D = {-step.objective:.4f} of {optimum:.4f}; violation {step.violation:.4f}")

# %% [markdown]
# ## Many cheap steps or a few dear ones
#
# An interior-point method needs few iterations, and factorises a matrix in each. SMO needs many,
# and each costs a pass over the points. On large kernel problems, the cheap steps win.

# %%
ax = plots.plot_convergence(datasets.load("moons"), kernel=qpsvm.RBF(2), C=C)
plt.show()
