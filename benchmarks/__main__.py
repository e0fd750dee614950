"""Time qpsvm beside its peers, and write the results into docs/speed.md.

python -m benchmarks --data FOLDER              # everything
python -m benchmarks --data FOLDER rbf small    # these sections; the rest of the page stays
"""

import argparse
import platform
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np

import qpsvm
from benchmarks import agreement, classes, estimators, features, linear, page, parametric, solvers
from benchmarks.data import generated
from qpsvm.kernels.threads import cores

SECTIONS = {
    section.__name__: section
    for section in [
        *(estimators.rbf, estimators.other, estimators.small, estimators.batch, estimators.family),
        *(agreement.agreement, linear.liblinear, classes.classes, classes.tune),
        *(solvers.linear, solvers.compare, solvers.memory, solvers.startup),
        features.features,
        *(parametric.path, parametric.leave_one_out),
    ]
}


def machine():
    from llvmlite import binding

    packages = "numba", "scikit-learn", "scikit-learn-intelex", "cvxpy"
    return (
        f"Measured on {cores()} cores ({platform.machine()}, {binding.get_host_cpu_name()}) with "
        f"Python {platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in packages)}."
    )


def warm_up():
    """Load, or compile, every compiled routine before any clock runs."""
    for n, d in (50, 2), (3000, 2), (2000, 100):
        X, y = generated(n, d, curved=True)
        for C in 1, 1e4:
            qpsvm.SVC(C=C).fit(X, y).predict(X)
        qpsvm.SVC().fit(X, np.arange(n) % 3)


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}. Use {', '.join(SECTIONS)}.")
    if not (arguments.data / "libsvm").is_dir():
        parser.error(f"{arguments.data} has no libsvm folder. docs/speed.md gives the layout.")
    warnings.filterwarnings("ignore", module="sklearn|daal4py|onedal|cvxpy")
    warm_up()
    page.write("machine", machine())
    for name in arguments.sections or SECTIONS:
        began = time.monotonic()
        page.write(name, text := SECTIONS[name](arguments.data))
        print(f"\n## {name} ({time.monotonic() - began:.0f} s)\n\n{text}\n", flush=True)


if __name__ == "__main__":
    main()
