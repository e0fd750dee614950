"""Strings: is a stretch of E. coli DNA a promoter?

python examples/promoters.py --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from nested import nested_accuracy

import qpsvm


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="see docs/data.md")
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    y, _, sequences = np.char.strip(
        np.loadtxt(options.data / "strings/promoters.data", str, delimiter=",")
    ).T
    kernels = [qpsvm.Normalized(qpsvm.Spectrum(k)) for k in range(2, 8)]
    print(nested_accuracy(sequences, y, kernels, options.repeats))


if __name__ == "__main__":
    main()
