"""How a problem reaches a backend: on features or a Gram matrix, whole or in chunks."""

from functools import cached_property

import numpy as np

from qpsvm import backends, cost
from qpsvm.arrays import EPS
from qpsvm.backends import Backend, Cost
from qpsvm.errors import TooLarge
from qpsvm.formulations import Dual, Formulation, KernelDual
from qpsvm.problem import Problem
from qpsvm.qp import QP
from qpsvm.solving.chunks import MOST_WHOLE, divisible
from qpsvm.solving.options import Options
from qpsvm.solving.reductions import AsGiven, CentredFeatures, Chain, Representation, StoredGram
from qpsvm.solving.stating import Statement, Statements

_WIDEST_PRIMAL = 2000  # features; beyond this a chunk's rows cost too much to make dense
_SECOND_CHANCE = 0.2  # the share of the time limit that the whole QP may cost after chunks failed


class Route:
    """One formulation's way to one backend. Raises TooLarge if its QP cannot even be stated."""

    def __init__(
        self, formulation: Formulation, backend: Backend, options: Options, shared: Statements
    ) -> None:
        problem = formulation.problem
        rows = len(problem.sign)
        if type(formulation) is Dual and not problem.explicit and rows > MOST_WHOLE:
            # Its features would be a factor of the Gram matrix, which P only multiplies out again.
            formulation = KernelDual.of(problem)
        self.formulation, self.backend, self.options = formulation, backend, options
        self.shared = shared
        # Chunks start from zero, and have no count of iterations to hold to.
        steered = options.start is not None or options.max_iterations is not None
        large = rows > (options.chunk_size or MOST_WHOLE)
        self.divisible = large and not (backend.matrix_free or steered)
        self.statement = self._stated(stored=not (self.divisible or backend.matrix_free))
        if self.divisible and not self._has_chunks():
            self.divisible, self.statement = False, self._stated(stored=True)

    @property
    def via_dual(self) -> bool:
        """Whether the backend cannot take the formulation's QP, and is given the dual instead."""
        return self.statement.qp is not None and not self.backend.accepts(self.statement.qp)

    @property
    def is_the_dual(self) -> bool:
        """Whether the backend gets the textbook dual, as it may from other formulations too."""
        qp, statement = self.statement.qp, self.statement
        if qp is None or statement.fault or not statement.confirmed:
            return False
        return self.via_dual or (statement.textbook and "w" not in qp.variables)

    def qp_of(self, chain: Chain, stated: QP | None = None) -> QP:
        """What the backend is to solve under these reductions."""
        if self.via_dual:
            return chain.reduced.stated_dual()
        return stated or self.formulation.state(chain.reduced)

    @cached_property
    def chunks_first(self) -> bool:
        """Whether chunks promise to be quicker than the whole QP, or are all that fits."""
        if not self.divisible:
            return False
        chain = self.statement.chain
        if self.options.chunk_size or isinstance(chain.representation, AsGiven):
            return True
        whole = self.backend.cost(self.qp_of(chain, self.statement.qp))
        try:
            self.options.admit(whole, self.backend)
        except TooLarge:
            return True
        return not 0 < whole.seconds < cost.chunks(len(chain.reduced.sign), chain.reduced.X.size)

    def affordable_whole(self) -> Statement | None:
        """The whole QP, if the caller has not asked for chunks and it costs little."""
        if self.options.chunk_size:
            return None
        # A backend without a forecast is taken to be no quicker than an interior point.
        dual, options = self.formulation.problem.dual, self.options
        seconds = max(b.cost(dual).seconds for b in (self.backend, backends.get("cvxopt")))
        if seconds > _SECOND_CHANCE * options.time_limit:
            return None
        try:
            whole = self._stated(stored=True)
            options.admit(self.backend.cost(self.qp_of(whole.chain, whole.qp)), self.backend)
        except TooLarge:
            return None
        return whole

    def _has_chunks(self) -> bool:
        chain, qp = self.statement.chain, self.statement.qp
        if qp is None or self.via_dual or divisible(qp):
            return True
        narrow = chain.reduced.X.shape[1] <= _WIDEST_PRIMAL
        return self.statement.textbook and "margin" in qp.inequalities and narrow

    def _stated(self, stored: bool) -> Statement:
        return self.shared.state(self.formulation, self._representation(stored), self.options)

    def _representation(self, stored: bool) -> Representation:
        problem, options, gram = self.formulation.problem, self.options, self.shared.gram
        on_features = self.formulation.needs_features or _gram_loses_digits(problem, options.tol)
        if on_features and problem.explicit:
            return CentredFeatures()
        if not on_features and not stored:
            return AsGiven()
        n = problem.X.shape[0]
        with self.shared.lock:
            thin = on_features and n > MOST_WHOLE and gram.thin_factor() is not None
        if not thin:
            # A Gram matrix is about to be stored and perhaps factorised: forecast before that.
            seconds = n**3 * cost.DENSE_FLOP if on_features else 0
            options.admit(Cost(seconds, 32.0 * n * n), self.backend)
            if stored or n > _WIDEST_PRIMAL:
                options.admit(self.backend.cost(problem.dual), self.backend)
        return StoredGram(gram, factored=on_features)


def _gram_loses_digits(problem: Problem, tol: float) -> bool:
    """Whether to hold even a kernel's Gram matrix as FFᵀ: it is free, or C·K is too large."""
    if problem.kernel.is_linear or not problem.explicit:
        return problem.explicit
    return bool(tol < EPS * problem.C.max() * problem.Q.diagonal().sum() < np.inf)
