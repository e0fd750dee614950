"""Time and memory of qpsvm.read on large tables, as ratios to pandas.read_csv in the same run.

python benchmarks/reading.py [MEGABYTES]
"""

import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import qpsvm

RNG = np.random.default_rng(0)


def table(values):
    frame = pd.DataFrame(values).add_prefix("f")
    return frame.assign(label=RNG.choice(["yes", "no"], len(frame)))


def with_gaps(frame):
    frame.loc[::100, "f0"] = np.nan
    return frame.assign(site="North, upper", remark=RNG.choice(["seen", None], len(frame)))


NUMBERS = RNG.normal(size=(2000, 20)).round(6)
TABLES = {
    "20 features": (table(NUMBERS), {}),
    "2 features": (table(NUMBERS[:, :2].round(3)), {}),
    "784 whole numbers": (table(RNG.integers(0, 256, (200, 784))), {}),
    "semicolons, decimal commas": (table(NUMBERS), {"sep": ";", "decimal": ","}),
    "quoted text, gaps": (with_gaps(table(NUMBERS[:, :8])), {}),
}


def write(path, frame, form, size):
    header, rows = frame.to_csv(index=False, **form).split("\n", 1)
    path.write_text(header + "\n" + rows * round(size / len(rows)))


def seconds(*jobs):
    """The best of five for each job, taken in turns."""
    times = np.zeros((5, len(jobs)))
    for turn, k in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[k]()
        times[turn, k] = time.perf_counter() - start
    return times.min(axis=0)


def peak(job):
    tracemalloc.start()
    job()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


if __name__ == "__main__":
    size = 1e6 * float(sys.argv[1] if len(sys.argv) > 1 else 100)
    print(f"{'':28}seconds  / pandas  time / tenth  memory / tenth")
    with TemporaryDirectory() as folder:
        paths = Path(folder, "whole.csv"), Path(folder, "tenth.csv")
        for name, (frame, form) in TABLES.items():
            write(paths[0], frame, form, size)
            write(paths[1], frame, form, size / 10)
            whole, tenth = (partial(qpsvm.read, path) for path in paths)
            ours, less, peer = seconds(whole, tenth, partial(pd.read_csv, paths[0], **form))
            memory = peak(whole) / peak(tenth)
            print(f"{name:28}{ours:7.2f}{ours / peer:10.1f}{ours / less:14.1f}{memory:16.1f}")
