"""The cost model: how many seconds each kind of work is forecast to take.

The rates are rough figures for one core. They serve to refuse a hopeless run and to share effort
between two methods. They are constants, never measured at run time, so that the clock does not
decide what is computed. The last bits of SMO and DCD do depend on them, through when they change
method.
"""

DENSE_FLOP = 1 / 3e10  # in a BLAS product or a dense Cholesky factorisation
SPARSE_FLOP = 1 / 3e9  # in a sparse LDLᵀ factorisation
MATRIX_ENTRY = 1e-9  # one entry's trip to memory and back
SPARSE_ENTRY = 7e-8  # one entry of a sparse KKT matrix, in one interior-point iteration
VECTOR_ENTRY = 3e-8  # the vector work on one variable or constraint, in one ADMM iteration
PYTHON_ROUND = 1e-4  # the interpreter's share of a few dozen numpy calls
PAIR_STEP = 2e-7  # one step of SMO on a typical working set


def kernel_entry(nonzeros: float) -> float:
    """One float32 kernel value from the compiled loop, for points with so many non-zeros."""
    return 1.5e-11 * (nonzeros + 16)


def pair_steps(steps: int, row_bytes: int) -> float:
    """One round of SMO, on a working set whose rows of the Hessian have this size."""
    return PYTHON_ROUND + steps * (4e-8 + 1e-10 * row_bytes)


def smo(n: int) -> float:
    """A whole run of SMO on n variables, at best: when few points are support vectors."""
    return 2e-11 * n**2


def coordinate_step(entries: float, dense: bool) -> float:
    """One step of coordinate descent, on a row with so many stored entries."""
    return 2e-8 + entries * (4e-10 if dense else 1e-9)


def newton_run(order: float, entries: float, width: int) -> float:
    """A whole run of the semismooth Newton method, on systems of this order.

    It takes some 40 steps, and builds their matrix from rows with so many entries.
    """
    step = PYTHON_ROUND + 1.5e-11 * order**3 + 3 * MATRIX_ENTRY * (order**2 + width)
    return 40 * step + 1.5e-10 * order * entries * min(order, entries)


def factorise_face(free: float, rank: float) -> float:
    """Building and factorising the Hessian of the free variables, for an active-set pivot."""
    return 2 * PYTHON_ROUND + 2e-8 * free * rank + 5e-11 * free * rank**2


def interior_point(flops: float, rows: int) -> float:
    """A whole run of CVXOPT: 25 iterations, each with a factorisation of so many flops.

    `rows` counts the variables and the inequalities.
    """
    return 25 * (flops * DENSE_FLOP + 10 * VECTOR_ENTRY * rows)


def chunks(n: int, entries: int) -> float:
    """A whole run in chunks, on n rows whose features have so many entries in all.

    A round brings in a few hundred rows, solves a small QP, and passes over the features.
    """
    return (5 + n / 500) * (0.03 + 2 * MATRIX_ENTRY * entries + 3 * VECTOR_ENTRY * n)
