"""The kinds of question that a sheet can hold. Each invents, answers and writes itself."""

from qpsvm.derivations.questions.base import Question
from qpsvm.derivations.questions.changes import Add, Move, Remove
from qpsvm.derivations.questions.kernels import IsKernel
from qpsvm.derivations.questions.leaving import LeaveOneOut
from qpsvm.derivations.questions.many import ManyOptima
from qpsvm.derivations.questions.path import Breakpoints
from qpsvm.derivations.questions.smo import SmoStep
from qpsvm.derivations.questions.solving import Dual, Hard, Kernelised, Soft

_ALL: tuple[type[Question], ...] = (
    *(Hard, Soft, Dual, Kernelised),
    *(Remove, Add, Move, LeaveOneOut, Breakpoints, SmoStep, IsKernel, ManyOptima),
)
KINDS = {question.kind: question for question in _ALL}
