"""The thresholds and budgets that can change a verdict, each with its reason.

Budgets count work and never seconds, so a busy machine gives the same verdict.
"""

from dataclasses import dataclass

# The default limit on each KKT violation, in margin units: about the square root of float64's
# precision, which leaves the other half of the digits to rounding.
CERTIFIED = 1e-8

# Margins within tol bound the gap. Where the whole objective is smaller than that bound they say
# nothing, so a relative gap above this is never certified.
LARGEST_GAP = 0.1

# A ν-SVM's w counts as zero if no score exceeds this many times the rounding of its terms.
FLAT = 32

# An answer is a solver's own if it passes at this tol as returned. It is LIBSVM's default, and
# the mark that `grade` sets for anybody's solver.
OWN = 1e-3

# A run in chunks goes on to this share of the mark, so that its answer passes with room to spare.
CHUNK_GOAL = 0.1

# Solvers measure residuals in different norms. A claimed accuracy is false only if it is missed
# by this factor, which no choice of norm explains. No claim is held to less than the floor.
CLAIM_SLACK = 100
CLAIM_FLOOR = 1e-12

# A QP that is not the textbook's is solved to the first accuracy. Its optimum must then be the
# problem's to within the second, far below the 1e-3 that a slip of 0.1 % moves a margin by. If
# the solve vouches for no better than the third, the formulation is undecided.
QP_ACCURACY = 1e-10
FORMULATION_RIGHT = 1e-7
FORMULATION_UNDECIDED = 1e-6
# Entries of two QPs that are this close, relative to their size, differ only by rounding.
SAME_ENTRY = 1e-13

# Compiled and plain scores may differ by this share of their terms: some 4,000 roundings.
KERNEL_MISMATCH = 1e-12
SAMPLED_VALUES = 2**17  # kernel values that numpy recomputes for each answer

# Other people's kernel code loses digits, as in ‖x‖² + ‖z‖² − 2x·z far from the origin. Negative
# curvature below this share of the entries is not held against it, but leaves convexity undecided.
SUPPLIED_KERNEL_NOISE = 1e-10
MOST_EXACT_CONVEXITY = 50  # variables, for elimination in fractions
MOST_BOUNDED_CONVEXITY = 4000  # variables, for a Cholesky factorisation with error bounds

# The error bound in floating point inverts the matrix of the free α, and passes over the kernel.
MOST_BOUNDED_FREE = 3000
MOST_BOUNDED_VALUES = 200_000_000


@dataclass(frozen=True)
class Budget:
    """What a proof in rational or ball arithmetic may take."""

    numbers: int  # entries of X, and kernel values
    free: int  # free support vectors, whose linear system is solved
    pivots: int  # corrections of the partition that it starts from


UNASKED = Budget(60_000, 60, 30)  # about a second at most, so any run may have it
FOR_WITNESS = Budget(60_000, 60, 200)  # spent once, on whether the hulls meet
FOR_SUPPORT = Budget(300_000, 120, 20)  # a few seconds, spent once on the support set
ON_REQUEST = Budget(4_000_000, 250, 500)

# Ball arithmetic tries these precisions in turn, for as long as bits × free α is within the limit.
BALL_BITS = 128, 512, 2048
MOST_BALL_BITS = 40_000
BALL_RADIUS = 1e-20  # relative; the twelve digits that are printed are then right

# Exact linear programs describe a set of optima in which at most this many α can vary.
MOST_TIES = 300
MOST_VARYING = 60
MOST_WITNESS_ROWS = 600  # for an exact point in both hulls

# `audit` passes this much unless told otherwise: what a general QP solver gives at tight settings.
AUDITED = 1e-6
# LIBSVM meets its tol on kernel values in single precision. That excuses at most this much more.
SINGLE_PRECISION = 1e-3
# A reference optimum that misses CERTIFIED still serves if it meets this share of the audit's tol.
REFERENCE_SHARE = 0.1
# It needs a proof once the terms of a margin pass this many tols, as they round by 0.2 % of tol.
REFERENCE_CANCELLATION = 1e13

# The finish. A certified answer with more free α than this is not worth a crossover, and nor is a
# large one at a loose tol. Otherwise it may make so many moves, plus a quarter of the rows.
MOST_CROSSED_FREE = 2000
LOOSE_TOL, MOST_CROSSED_LOOSELY = 1e-6, 1000
CROSSOVER_MOVES = 50
# Once the rounding of w passes this many tols, only a proof can vouch for its digits.
W_CANCELLATION = 1e3
MOST_SHARPENED = 200  # points up to which `solve` proves its support set, in about a millisecond
ON_THE_MARGIN = 1e-12  # a point this close to its margin is shown as on it, with no slack

# Two certified runs are at the same point if α and b agree to this share of their size.
SAME_POINT = 1e-6
AT_THE_CAP = 1e-12  # a hard margin's α this close to C, relatively, is C

# The path and leave-one-out. A value is past its limit if by more than so many roundings of its
# terms. Within the second factor of that, it is recomputed from the data before it is believed.
PIVOT_NOISE, PIVOT_DOUBT = 8, 10_000
SAME_BREAKPOINT = 100_000  # roundings of C, within which two changes are one
# A stretch of the path is walked again in shorter strides if its margins drift by more than the
# first and the second together. The path ends where rounding alone could move them by the third.
PATH_DRIFT, DRIFT_ROUNDINGS, PATH_ROUNDING = 1e-9, 16, 1e-4
ALPHA_DRIFT = 1e-6  # the same for α, as a share of the largest; it is less well conditioned
# Without a proof, a certified refit does not say on which side a row with a smaller margin lies.
CLOSE_CALL = 1e-6

# Hulls that a search leaves farther apart than this are not worth an attempt at a witness.
HULLS_APART = 1e-7
# At a distance δ between the hulls, Σα = 4/δ². Below this, rounding moves each margin by over 1e-3.
THINNEST_MARGIN = 1e-6

# A ray shows a bare QP infeasible or unbounded if its constraints hold to this share of their
# terms, and it gains at least the second share of its own.
RAY_SLACK, RAY_GAIN = 1e-12, 1e-9
