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
notes.sections(
    "A step for two multipliers",
    "Clipping",
    "The same step in E, L and H",
    "Choosing the pair, and stopping",
)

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
# Here is the step as you would code it. Given only the pairs that the solver chose, it reproduces
# each of the solver's steps.


# %%
def take_step(alpha, b, i, j):
    """The new α and b after the best move of the pair i, j."""
    E = K @ (alpha * y) + b - y
    eta = K[i, i] + K[j, j] - 2 * K[i, j]  # positive, as no two points here are equal
    if y[i] != y[j]:
        L, H = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
    else:
        L, H = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
    new = alpha.copy()
    new[j] = np.clip(alpha[j] + y[j] * (E[i] - E[j]) / eta, L, H)
    new[i] += y[i] * y[j] * (alpha[j] - new[j])
    g = b - E - K @ ((new - alpha) * y)
    free = [k for k in (i, j) if 1e-12 < new[k] < C - 1e-12]
    return new, g[free or [i, j]].mean()


alpha, b, agreed = np.zeros(len(y)), 0.0, 0
for step in steps:
    alpha, b = take_step(alpha, b, step.i, step.j)
    agreed += np.allclose(alpha, step.x)
print(f"{agreed} of {len(steps)} steps agree")

# %% [markdown]
# ## Slip: stopping when nothing moves
#
# The simplified SMO of many courses visits each point that breaks its KKT condition, gives it a
# random partner, and stops after a few passes in which nothing changed. That shows that those pairs
# were stuck, not that all are. Only the violation decides. We run it with 100 seeds.


# %%
def simplified_smo(seed, patience):
    random, n = np.random.RandomState(seed), len(y)
    alpha, b, idle = np.zeros(n), 0.0, 0
    while idle < patience:
        idle += 1
        for i in range(n):
            surplus = y[i] * (K[i] @ (alpha * y) + b) - 1
            if (surplus < -1e-3 and alpha[i] < C) or (surplus > 1e-3 and alpha[i] > 0):
                new, new_b = take_step(alpha, b, i, (i + random.randint(1, n)) % n)
                if abs(new - alpha).max() > 1e-5:
                    alpha, b, idle = new, new_b, 0
    return alpha


short = {}
for patience in 1, 3, 30:
    reached = np.array([-problem.qp.objective(simplified_smo(k, patience)) for k in range(100)])
    short[patience] = sum(reached < 0.999 * optimum)
    print(
        f"stop after {patience:2} idle passes: {short[patience]:2} runs end over 0.1 % short, "
        f"the worst at D = {reached.min():.4f} of {optimum:.4f}"
    )

# %% [markdown]
# More patience makes the failure rarer, but no run can tell whether it has failed. Computing the
# violation costs one more pass, and settles the question.

# %% [markdown]
# ## Many cheap steps or a few dear ones
#
# An interior-point method needs few iterations, and factorises a matrix in each. SMO needs many,
# and each costs a pass over the points. On large kernel problems, the cheap steps win.

# %%
ax = plots.plot_convergence(datasets.load("moons"), kernel=qpsvm.RBF(2), C=C)
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. On a line, $x_1 = 2$ has the label $+1$ and $x_2 = 0$ has $-1$. From $\alpha = 0$ and $b = 0$,
#    with $C = 1$, find $E_1$, $E_2$, $\eta$, $L$ and $H$, and the new $\alpha$ and $b$.
# 2. Repeat the step with $C = 1/4$.
# 3. From $\alpha = 0$, why can a pair with equal labels not move?
#
# <details><summary>Answers</summary>
#
# 1. $E = (-1, 1)$, $\eta = 4$, $L = 0$ and $H = 1$. Both multipliers become $1/2$, and $b = -1$.
# 2. Now $H = 1/4$ clips both to $1/4$. Neither is free, and the mean of $0$ and $-1$ is $b = -1/2$.
# 3. Their sum must stay 0, so $L = H = 0$.
#
# </details>
