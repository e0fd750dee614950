"""Quadratic programs as files for other solvers: QPS, MATLAB's .mat and NumPy's .npz."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array, dense
from qpsvm.datasets import listed
from qpsvm.errors import InputError, TooLarge
from qpsvm.files import sources
from qpsvm.files.names import tidy
from qpsvm.files.writing import PathLike, atomic
from qpsvm.qp import QP, Dense

ENTRY_LIMIT = 2 * 10**8  # stored entries of one matrix; a .mat variable must stay under 2 GB
_NO_BOUND = 0.999e20  # files write infinity as 1e20, and sometimes add a range to it


def qp_format(path: PathLike) -> str:
    """The suffix that says how to write a QP, checked."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".qps", ".mps", ".mat", ".npz"):
        raise InputError(f"{path} names no format for a QP. End it in .qps, .mps, .mat or .npz.")
    return suffix


def write_qp(qp: QP, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write the QP without rounding, in the format that the suffix names."""
    suffix = qp_format(path)
    stays_sparse = suffix != ".npz" and isinstance(qp.P, Dense) and sparse.issparse(qp.P.matrix)
    rows = max(qp.G.shape[0], qp.A.shape[0]) if suffix == ".npz" else 0
    if (entries := qp.n * max(rows, 0 if stays_sparse else qp.n)) > ENTRY_LIMIT:
        raise TooLarge(
            f"A matrix of this QP has {entries:,} entries; the limit is {ENTRY_LIMIT:,}. Export a "
            "primal formulation as .qps or .mat, which stays sparse, or use fewer rows."
        )
    parts = {name: getattr(qp, name) for name in ("q", "r", "G", "h", "A", "b", "lb", "ub")}
    P = qp.P.stored()
    parts["P"] = P = (P + P.T) / 2  # blocks from BLAS can differ in their last bit
    with atomic(path, inputs) as scratch, scratch.open("wb") as file:
        if suffix == ".npz":
            arrays: dict[str, Any] = {name: dense(part) for name, part in parts.items()}
            np.savez_compressed(file, **arrays)
        elif suffix == ".mat":
            from scipy.io import savemat

            parts |= {name: parts[name][:, None] for name in ("q", "h", "b", "lb", "ub")}
            savemat(file, parts)
        else:
            file.writelines(map(str.encode, _qps(qp, P)))


def _names(blocks: Mapping[str, slice], prefix: str) -> list[str]:
    """alpha_1, alpha_2, …; or x_1, x_2, … if MPS cannot spell some block's name."""
    if not all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) for name in blocks):
        blocks = {prefix: slice(0, max(block.stop for block in blocks.values()))}
    return [f"{name}_{k + 1}" for name, at in blocks.items() for k in range(at.stop - at.start)]


def _qps(qp: QP, P: Any) -> Iterator[str]:
    """Free-format MPS with a QUADOBJ section. HiGHS's writer would round to 15 digits."""
    variables = _names(qp.variables, "x")
    below, equal = _names(qp.inequalities, "G"), _names(qp.equalities, "A")
    equal = [f"{name}_eq" for name in equal] if set(equal) & set(below) else equal
    rows = ["objective", *below, *equal]
    yield "NAME qpsvm\nROWS\n N  objective\n"
    yield from (f" L  {name}\n" for name in below)
    yield from (f" E  {name}\n" for name in equal)

    def entries(column: str, names: list[str], at: Array, values: Array) -> str:
        pairs = zip(at.tolist(), values.tolist(), strict=True)
        return "".join([f"    {column}  {names[i]}  {value!r}\n" for i, value in pairs])

    yield "COLUMNS\n"
    matrix = sparse.vstack([sparse.csr_array(part) for part in (qp.G, qp.A)], format="csc")
    for j, name in enumerate(variables):
        span = slice(*matrix.indptr[j : j + 2])
        yield f"    {name}  objective  {float(qp.q[j])!r}\n"
        yield entries(name, rows, matrix.indices[span] + 1, matrix.data[span])
    sides = np.clip(np.r_[-qp.r, qp.h, qp.b], -1e30, 1e30)  # MPS holds the constant as −r
    yield "RHS\n" + entries("rhs", rows, np.flatnonzero(sides), sides[sides != 0])
    yield "BOUNDS\n"
    for name, low, high in zip(variables, qp.lb.tolist(), qp.ub.tolist(), strict=True):
        if low == -np.inf:
            yield f" {'FR' if high == np.inf else 'MI'} bound  {name}\n"
        else:
            yield f" LO bound  {name}  {low!r}\n"
        if high < np.inf:
            yield f" UP bound  {name}  {high!r}\n"
    yield "QUADOBJ\n"
    P = sparse.triu(P, format="csr") if sparse.issparse(P) else P
    for j, name in enumerate(variables):
        if sparse.issparse(P):
            span = slice(*P.indptr[j : j + 2])
            yield entries(name, variables, P.indices[span], P.data[span])
        else:
            at = j + np.flatnonzero(P[j, j:])
            yield entries(name, variables, at, P[j, at])
    yield "ENDATA\n"


def is_qp(source: PathLike) -> bool:
    """Whether a file holds a QP rather than data, going by its name and an .npz file's keys."""
    name = re.sub(r"\.(gz|bz2|xz)$", "", str(source).lower())
    if name.endswith(".npz") and Path(source).is_file():
        with sources.damaged(source), np.load(source) as archive:
            return {"P", "q"} <= set(archive.files)
    return name.endswith((".qps", ".mps", ".mat"))


def read_qp(source: PathLike) -> QP:
    """A QPS or MPS file, or a .mat or .npz file with P, q and either G, h, A, b or l ≤ Ax ≤ u."""
    raw = sources.read_bytes(source)
    if raw.startswith(b"PK"):
        with sources.damaged(source, MemoryError):
            sources.members(raw)
            parts = dict(np.load(BytesIO(raw), allow_pickle=False))
    elif raw.startswith(b"MATLAB 7.3"):
        raise InputError(f"{source} is in MATLAB's HDF5 format. Save it with save(..., '-v7').")
    elif raw.startswith(b"MATLAB"):
        from scipy.io import matlab

        with sources.damaged(source, matlab.MatReadError, TypeError, IndexError, MemoryError):
            stored = matlab.loadmat(BytesIO(raw), spmatrix=False)
        parts = {k: v for k, v in stored.items() if k[0] != "_"}
    else:
        parts = _from_mps(sources.as_utf8(raw)[0], source)
    if not {"P", "q"} <= set(parts):
        raise InputError(f"{source} holds {listed(list(parts))}. A QP needs at least P and q.")
    with sources.damaged(source, TypeError, IndexError):
        return _assemble(parts)


def _assemble(given: dict[str, Any]) -> QP:
    parts: dict[str, Any] = {}
    for name in given.keys() & {"P", "q", "r", "G", "h", "A", "b", "lb", "ub", "l", "u"}:
        if sparse.issparse(value := given[name]):
            value.check_format()
        if 0 in np.shape(value):
            continue
        if np.iscomplexobj(value):
            raise InputError(f"{name} is complex. A QP takes real numbers.")
        if name in "PGA":
            value = (sparse.csr_array if sparse.issparse(value) else np.atleast_2d)(value)
        else:
            value = dense(value).squeeze()
        parts[name] = value = value.astype(float)
        bound = name in ("lb", "ub", "l", "u", "h")
        values = value.data if sparse.issparse(value) else value
        if np.isnan(values).any() or (not bound and np.isinf(values).any()):
            raise InputError(f"{name} holds NaN or an infinite value. Repair the file.")
        if bound:
            parts[name] = np.where(abs(value) >= _NO_BOUND, np.copysign(np.inf, value), value)
    if "P" not in parts or "q" not in parts:
        raise InputError("P or q is empty. A QP needs at least one variable.")
    P = parts["P"]
    if P.shape[0] != P.shape[1] or abs(P - P.T).max() > 1e-10 * abs(P).max():
        raise InputError("P is not square and symmetric. Save all of it, not one triangle.")
    parts["P"] = (P + P.T) / 2
    two_sided = "l" in parts or "u" in parts
    for matrix, side in ("Gh", "Ab"):
        if (matrix in parts) != (side in parts or (two_sided and matrix == "A")):
            raise InputError(f"The file has only one of {matrix} and {side}. Save both.")
    if two_sided:
        if "G" in parts or "b" in parts:
            raise InputError("The file has l ≤ Ax ≤ u beside G or b. Save one of the two forms.")
        parts |= _one_sided(parts)
    return QP(**{name: part for name, part in parts.items() if name not in ("l", "u")})


def _one_sided(parts: dict[str, Any]) -> dict[str, Any]:
    """l ≤ Ax ≤ u as equalities, inequalities and, for the rows of an identity, bounds."""
    rows = sparse.csr_array(parts["A"])
    rows.eliminate_zeros()
    m, n = rows.shape
    low, high = (np.broadcast_to(parts.get(k, s * np.inf), m) for k, s in (("l", -1), ("u", 1)))
    lb, ub = (np.full(n, parts.get(k, s * np.inf)) for k, s in (("lb", -1), ("ub", 1)))
    unit = (np.diff(rows.indptr) == 1) & (rows.sum(axis=1) == 1)
    np.maximum.at(lb, rows[unit].indices, low[unit])
    np.minimum.at(ub, rows[unit].indices, high[unit])
    equal = ~unit & (low == high)
    above, below = ~unit & ~equal & (high < np.inf), ~unit & ~equal & (low > -np.inf)
    G = sparse.vstack([rows[above], -rows[below]], format="csr")
    h = np.r_[high[above], -low[below]]
    return {"G": G, "h": h, "A": rows[equal], "b": low[equal], "lb": lb, "ub": ub}


def _from_mps(text: bytes, source: PathLike) -> dict[str, Any]:
    import highspy

    if not re.search(rb"^\s*ENDATA", text[-4096:], re.MULTILINE | re.IGNORECASE):
        raise InputError(f"{source} is cut short, or is no QPS file: it does not end in ENDATA.")
    highs = highspy.Highs()
    with TemporaryDirectory() as folder:
        copy, log = Path(folder, "qp.mps"), Path(folder, "log")
        copy.write_bytes(text)
        options = {"log_to_console": False, "log_file": str(log), "small_matrix_value": 1e-12}
        for name, value in (options | {"large_matrix_value": np.inf}).items():
            highs.setOptionValue(name, value)
        failed = highs.readModel(str(copy)) == highspy.HighsStatus.kError
        highs.setOptionValue("log_file", "")
        complaints = re.findall(r"(?:WARNING|ERROR): +(.*)", log.read_text(errors="replace"))
    model = highs.getModel()
    lp, hessian = model.lp_, model.hessian_
    n, stored = lp.num_col_, lp.a_matrix_
    A = sparse.csc_array((stored.value_, stored.index_, stored.start_), (lp.num_row_, n))
    P = sparse.csc_array((n, n))
    if hessian.dim_:
        lower = sparse.csc_array((hessian.value_, hessian.index_, hessian.start_), (n, n))
        P = lower + sparse.tril(lower, -1).T
    # HiGHS skips what it cannot place and goes on, which would give the optimum of another QP.
    serious = [line for line in complaints if not _harmless(line, P, A)]
    if failed or serious:
        cause = tidy(serious[0]).replace(str(copy), "the file") if serious else "no reason given"
        raise InputError(f"{source} cannot be read as it stands ({cause}). Repair it or use .mat.")
    if any(kind != highspy.HighsVarType.kContinuous for kind in lp.integrality_):
        raise InputError(f"{source} has integer variables. Use a mixed-integer solver for it.")
    sign = -1 if lp.sense_ == highspy.ObjSense.kMaximize else 1
    if sign < 0:
        warnings.warn(f"{source} maximises; this QP minimises minus its objective.", stacklevel=3)
    sides = {"l": lp.row_lower_, "u": lp.row_upper_, "lb": lp.col_lower_, "ub": lp.col_upper_}
    return {
        "P": sign * P,
        "q": sign * np.array(lp.col_cost_),
        "r": sign * lp.offset_,
        "A": A,
    } | sides


def _harmless(complaint: str, P: Any, A: Any) -> bool:
    """Entries under 10⁻¹² may go if they are as small in every row and column, as in RBF's P."""
    if tiny := re.search(r"\|value.* in \[\S+, (\S+)\].*ignored", complaint):
        sizes = [P.diagonal()] if "Hessian" in complaint else [abs(A).max(axis=k) for k in (0, 1)]
        return all(float(tiny[1]) <= 1e-11 * dense(size).min() for size in sizes)
    return bool(re.search("fixed format|inconsistent bounds", complaint, re.IGNORECASE))
