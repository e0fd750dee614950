"""Graphs: is a molecule mutagenic?

python examples/mutag.py --data FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from nested import nested_accuracy

import qpsvm


def read_graphs(folder):
    """The TU format numbers the nodes of all graphs in one run, from 1."""
    edges, owner, labels, y = (
        np.loadtxt(folder / f"{folder.name}_{part}.txt", int, delimiter=",")
        for part in ("A", "graph_indicator", "node_labels", "graph_labels")
    )
    graphs = []
    for number in range(1, len(y) + 1):
        nodes, own = np.flatnonzero(owner == number), owner[edges[:, 0] - 1] == number
        graphs.append(qpsvm.Graph(edges[own] - 1 - nodes[0], labels[nodes]))
    return graphs, y


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="see docs/data.md")
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    kernels = [qpsvm.WeisfeilerLehman(depth) for depth in range(1, 6)]
    print(nested_accuracy(*read_graphs(options.data / "graphs/MUTAG"), kernels, options.repeats))


if __name__ == "__main__":
    main()
