"""QP solvers behind one protocol. Each imports its library only when it solves."""

from qpsvm.backends.cvxopt import CVXOPT
from qpsvm.backends.cvxpy import CVXPY
from qpsvm.backends.dcd import DCD
from qpsvm.backends.osqp import OSQP
from qpsvm.backends.protocol import Answer, Backend, Claim, Cost, Settings
from qpsvm.backends.smo import SMO
from qpsvm.errors import InputError

__all__ = [
    "BUILT_IN",
    "OURS",
    "Answer",
    "Backend",
    "Claim",
    "Cost",
    "Settings",
    "get",
    "register_backend",
]

_REGISTERED: dict[str, Backend] = {b.name: b for b in (CVXOPT(), OSQP(), CVXPY(), SMO(), DCD())}
OURS = tuple(_REGISTERED)
BUILT_IN = ("cvxopt", "osqp", "cvxpy", "smo")  # those that take any kernel, which `compare` runs


def register_backend(backend: Backend) -> None:
    """Let `backend.name` stand for the backend wherever a name is taken."""
    if backend.name.lower() in OURS:
        raise InputError(f"{backend.name!r} is a built-in backend. Give yours another name.")
    _REGISTERED[backend.name.lower()] = backend


def is_name(text: str) -> bool:
    """Whether the text names a backend."""
    name = text.strip().lower()
    return name in _REGISTERED or name.startswith("cvxpy:")


def get(backend: str | Backend) -> Backend:
    """The backend of this name; a Backend stands for itself."""
    if isinstance(backend, Backend):
        return backend
    name = str(backend).strip().lower()
    if name.startswith("cvxpy:"):
        return CVXPY.using(name.removeprefix("cvxpy:"))
    if name not in _REGISTERED:
        raise InputError(
            f"There is no backend {backend!r}. Use {', '.join(_REGISTERED)} or cvxpy:NAME, or pass "
            "an instance of qpsvm.Backend."
        )
    return _REGISTERED[name]
