"""The mixture of The Elements of Statistical Learning, where the best possible error is known.

python examples/mixture.py esl_mixture.csv esl_mixture_grid.csv
"""

import argparse

import numpy as np
import pandas as pd

import qpsvm


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("points", help="a table of x1, x2 and y")
    parser.add_argument("lattice", help="a table of x1, x2, prob = P(y = 1 | x) and marginal")
    options = parser.parse_args()
    train, lattice = pd.read_csv(options.points), pd.read_csv(options.lattice)

    def error(says_one):
        """The expected error: no test sample is needed where the distribution is known."""
        return lattice.marginal @ np.where(says_one, 1 - lattice.prob, lattice.prob)

    print(f"Bayes error: {error(lattice.prob > 0.5):.3f}")
    for kernel in "linear", "rbf":
        search = qpsvm.tune(train[["x1", "x2"]], train.y, kernel=kernel, folds=10)
        says_one = search.estimator.predict(lattice[["x1", "x2"]].to_numpy()) == 1
        print(f"K(x, z) = {search.kernel}, C = {search.C:g}: test error {error(says_one):.3f}")


if __name__ == "__main__":
    main()
