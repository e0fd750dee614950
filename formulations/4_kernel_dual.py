# %% [markdown]
# # The kernel dual
#
# No line separates a ring from its centre. Add a third feature, the squared distance from the
# middle, and a plane does. The boundary is linear in the features and curved in the original space.

# %%
import matplotlib.pyplot as plt
import numpy as np

import qpsvm
from qpsvm import datasets, plots

np.set_printoptions(precision=4, suppress=True)
five = datasets.load("five-points")
problem = qpsvm.KernelDual(five, kernel=qpsvm.Polynomial(degree=2), C=100)
solution = qpsvm.solve(problem, "cvxopt")
notes = qpsvm.derive(problem)
ax = plots.plot_lift(datasets.load("circles"))

# %%
notes.sections("The kernel trick", "Which functions are kernels")

# %% [markdown]
# Now an example that is small enough for paper: five points on a line, with one class on both sides
# of the other. No threshold separates them, but a parabola can. Lift each point $x$ to $(x, x^2)$,
# and a straight line in that plane does it. The line cuts the curve twice, and below those two
# places the class changes.

# %%
ax = plots.plot_lift(five, C=100, height=lambda X: X[:, 0] ** 2)
label = ax.set_ylabel("x²")

# %% [markdown]
# The kernel $(uv + 1)^2$ makes the same lift, up to a factor and a constant, without computing it.

# %%
notes.sections("The data and their QP", "The solution")

# %%
ax = plots.plot_margin(solution)

# %% [markdown]
# ## The trick changes nothing but the cost
#
# The primal on the explicit features finds the same classifier. Its weights, times the factors in
# $\phi$, are the coefficients of the parabola. But the number of features explodes with the
# dimension and the degree, while the kernel stays one inner product and one power.

# %%
features = problem.problem.kernel.features(five.X)
explicit = qpsvm.solve(qpsvm.SoftMarginPrimal(features, five.y, C=100), "cvxopt")
print("f from the features:", explicit.decision_function(features))
print("f from the kernel:  ", solution.decision_function(five.X))
for d, degree in (2, 2), (256, 2), (256, 5):
    size = qpsvm.Polynomial(degree).feature_count(d)
    print(f"{d} dimensions, degree {degree}: {size:,} features")

# %% [markdown]
# ## The width of an RBF kernel
#
# With $K(u, v) = \exp(-\gamma \Vert u - v\Vert^2)$, each support vector adds a bump of width about
# $1/\sqrt\gamma$. A small $\gamma$ gives a nearly straight boundary. A large one wraps it
# around single points, and makes nearly all of them support vectors: the data are memorised. Choose
# $\gamma$ and $C$ together, by cross-validation.

# %%
axes = plots.plot_sweep(datasets.load("moons"), kernel=[qpsvm.RBF(g) for g in (0.05, 2, 80)], C=10)

# %% [markdown]
# ## Slip: tanh taken for a valid kernel
#
# $\tanh(\gamma u \cdot v + r)$ appears in most lists of kernels, but its Gram matrix can have
# negative eigenvalues, so no features produce it. What matters is the curvature of the dual along
# directions that keep $\sum_i \alpha_i y_i = 0$. Here one of them curves the wrong way, and qpsvm
# refuses to call any point optimal.

# %%
tanh = qpsvm.KernelDual(five, kernel=qpsvm.Sigmoid(gamma=0.2, coef0=-3), C=10)
print("eigenvalues of K:", np.linalg.eigvalsh(tanh.problem.kernel(five.X)))
try:
    qpsvm.solve(tanh)
except qpsvm.NotConvex as error:
    direction = error.witness.direction
curvature = direction @ (tanh.qp.P @ direction)
print(f"along a unit direction d with y·d = {abs(direction @ five.y):.0f}: dᵀQd = {curvature:.4f}")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Where does the classifier of the five points change its sign? Classify $z = 3$ and $z = 7$.
# 2. The corners $(\pm1, \pm1)$ have the product of their coordinates as label. Under
#    $(u \cdot v + 1)^2$, all four multipliers are equal. Find them, and $f$.
# 3. Is $K(u, v) = \Vert u - v\Vert^2$ a kernel? Try two points.
#
# <details><summary>Answers</summary>
#
# 1. At $4 \pm \sqrt{5/2}$, about 2.42 and 5.58. So 3 is in the class $-1$, and 7 in $+1$.
# 2. $K$ is 9 on the diagonal and 1 elsewhere, so $\alpha_i = 1/8$, $b = 0$ and $f(z) = z_1 z_2$.
# 3. No. Their Gram matrix has zeros on its diagonal, and so a negative eigenvalue.
#
# </details>
