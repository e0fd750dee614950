"""The mixture of The Elements of Statistical Learning, where the best possible error is known.

python examples/mixture.py --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import qpsvm


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="see docs/data.md")
    options = parser.parse_args()
    train = pd.read_csv(options.data / "toy2d/esl_mixture.csv")
    # prob is P(y = 1 | x), and marginal is the weight of x.
    lattice = pd.read_csv(options.data / "toy2d/esl_mixture_grid.csv")

    def error(says_one):
        """The expected error: no test sample is needed where the distribution is known."""
        return lattice.marginal @ np.where(says_one, 1 - lattice.prob, lattice.prob)

    print(f"Bayes error: {error(lattice.prob > 0.5):.3f}")
    for kernel in "linear", "rbf":
        search = qpsvm.tune(train[["x1", "x2"]], train.y, kernel=kernel, folds=10)
        says_one = search.estimator.predict(lattice[["x1", "x2"]]) == 1
        print(f"K(x, z) = {search.kernel}, C = {search.C:g}: test error {error(says_one):.3f}")


if __name__ == "__main__":
    main()
