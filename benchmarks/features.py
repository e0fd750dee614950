"""Every command and public function on a small and a large input, beside its peer.

Each group yields jobs: (what, input, ours, the peer's name, the peer). A job may have no peer.
"""

import pickle
import shutil
import subprocess
import sys
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import highspy
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import io, linalg
from sklearn import datasets, svm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.metrics import pairwise_kernels
from sklearn.preprocessing import StandardScaler

import qpsvm
from benchmarks.measure import best_of
from benchmarks.page import ratio, seconds, table
from qpsvm import plots

RBF = qpsvm.RBF(0.5)
NO_PEER = "–", None
# What a scikit-learn user would run. Each script takes a LIBSVM file.
READ = (
    "import sys, sklearn.datasets as d; X, y = d.load_svmlight_file(sys.argv[1]); X = X.toarray()"
)
FIT = f"{READ}; from sklearn.svm import SVC; model = SVC(gamma=0.5).fit(X, y)"
DRAW = (
    f"{FIT}; from sklearn.inspection import DecisionBoundaryDisplay as D; "
    "ax = D.from_estimator(model, X).ax_; ax.scatter(*X.T, c=y); "
    "ax.figure.savefig('a.png', dpi=200)"
)
SEARCH = (
    f"{READ}; from sklearn.svm import SVC; from sklearn.model_selection import GridSearchCV; "
    "GridSearchCV(SVC(gamma=0.5), {'C': [1, 10, 100]}).fit(X, y)"
)
CVXPY = (
    f"{READ}; import cvxpy as cp; w, b = cp.Variable(X.shape[1]), cp.Variable(); "
    "loss = cp.sum(cp.pos(1 - cp.multiply(2 * y - 1, X @ w + b))); "
    "cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve('CLARABEL')"
)


def points(n, d=2):
    """Two classes of two overlapping clouds each."""
    X, y = datasets.make_classification(n, d, n_redundant=0, flip_y=0.02, random_state=n + d)
    return X.round(5), y


def write_data(folder, n, d):
    """The same points as a LIBSVM file and as a table."""
    X, y = points(n, d)
    rows, csv = folder / f"{n}-{d}.txt", folder / f"{n}-{d}.csv"
    datasets.dump_svmlight_file(X, y, str(rows), zero_based=False)
    pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(csv, index=False)
    return rows.name, csv.name


def commands(folder):
    """Whole processes, start-up included."""

    def run(*words):
        return partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)

    def ours(line):
        return run(sys.executable, "-m", "qpsvm", *line.split())

    def script(code, source):
        return run(sys.executable, "-c", code, source)

    def libsvm(line):
        name, *words = line.split()
        return (name, run(name, *words)) if shutil.which(name) else NO_PEER

    rbf = "--kernel rbf --gamma 0.5"
    for n in 200, 15_000:
        (rows, csv), size = write_data(folder, n, 4), f"{n:,} × 4"
        train, predict = libsvm(f"svm-train -g 0.5 {rows} m"), libsvm(f"svm-predict {rows} m out")
        yield "`train`", size, ours(f"train {rows} {rbf} -o m.qpsvm"), *train
        yield "`predict`", size, ours(f"predict m.qpsvm {rows} -o out.csv"), *predict
        yield "`train`, CSV", size, ours(f"train {csv} {rbf} -o c.qpsvm"), *NO_PEER
        yield "`predict`, CSV", size, ours(f"predict c.qpsvm {csv} -o out.csv"), *NO_PEER
        ours(f"train {rows} {rbf} -o m.libsvm")()
        yield "`audit`", size, ours(f"audit {rows} --model-file m.libsvm --tol 0.01"), *NO_PEER
        yield "`solve`", size, ours(f"solve {rows}"), "CVXPY", script(CVXPY, rows)
        yield "`export`", size, ours(f"export {rows} -o a.qps"), *NO_PEER
    for n in 200, 3000:
        rows, size = write_data(folder, n, 2)[0], f"{n:,} × 2"
        yield "`plot`", size, ours(f"plot {rows} {rbf} -o a.png"), "sklearn", script(DRAW, rows)
        tune = ours(f"tune {rows} {rbf} -C 1,10,100")
        yield "`tune`", size, tune, "GridSearchCV", script(SEARCH, rows)
        yield "`path`", size, ours(f"path {rows} {rbf} --max-C 1000"), *NO_PEER
        yield "`solve --leave-one-out`", size, ours(f"solve {rows} {rbf} --leave-one-out"), *NO_PEER
    fit = script(f"{READ}; import qpsvm; qpsvm.SVC(gamma=0.5).fit(X, y)", "200-2.txt")
    yield "a script with `SVC.fit`", "200 × 2", fit, "sklearn", script(FIT, "200-2.txt")
    yield "`compare`", "200 × 2", ours("compare 200-2.txt"), "CVXPY", script(CVXPY, "200-2.txt")
    yield "`derive`", "5 × 1", ours("derive five-points --kernel poly -C 100"), *NO_PEER
    yield "`exercise`", "3 problems", ours("exercise --formulation hard,soft,kernel"), *NO_PEER
    (folder / "class.csv").write_text("student\n" + "".join(f"S{k}\n" for k in range(60)))
    yield "`exercise --roster`", "60 students", ours("exercise --roster class.csv -o hw"), *NO_PEER
    yield "`mark`", "60 students", ours("mark hw/homework.json hw/key.csv"), *NO_PEER
    yield "`grade`", "basic cases", ours("grade smo --groups basic"), *NO_PEER


def files(folder):
    """Data, models and QPs, to and from the disk."""

    def pandas_read(path):
        frame = pd.read_csv(path)
        return frame.pop("label").to_numpy(), frame.to_numpy()

    def highs_read(path):
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(path))
        return highs

    for n in 200, 40_000:
        rows, csv = (folder / name for name in write_data(folder, n, 20))
        size, data = f"{n:,} × 20", qpsvm.read(csv)
        yield "`read`, CSV", size, partial(qpsvm.read, csv), "pandas", partial(pandas_read, csv)
        peer = partial(datasets.load_svmlight_file, rows)
        yield "`read`, LIBSVM", size, partial(qpsvm.read, rows), "sklearn", peer
        peer = partial(StandardScaler().fit_transform, data.X)
        yield "`standardized`", size, data.standardized, "sklearn", peer
    for name in "iris", "digits":
        peer = getattr(datasets, f"load_{name}")
        yield "`datasets.load`", name, partial(qpsvm.datasets.load, name), "sklearn", peer
    for n in 200, 8000:
        model, size = qpsvm.SVC().fit(*points(n, 100)), f"{n:,} × 100"
        path, pickled = folder / "a.qpsvm", folder / "a.pickle"

        def dump(model=model, pickled=pickled):
            pickled.write_bytes(pickle.dumps(model.model_))

        def load(pickled=pickled):
            return pickle.loads(pickled.read_bytes())

        yield "`save_model`", size, partial(qpsvm.save_model, model, path), "pickle", dump
        yield "`load_model`", size, partial(qpsvm.load_model, path), "pickle", load
    for n in 30, 1200:
        qp, size = qpsvm.KernelDual(*points(n), kernel=RBF).qp, f"{n:,} variables"
        mps, mat = folder / "a.mps", folder / "a.mat"
        qpsvm.write_qp(qp, mps)
        peer = partial(highs_read(mps).writeModel, str(folder / "b.mps"))
        yield "`write_qp`, MPS", size, partial(qpsvm.write_qp, qp, mps), "HiGHS", peer
        yield "`read_qp`, MPS", size, partial(qpsvm.read_qp, mps), "HiGHS", partial(highs_read, mps)
        qpsvm.write_qp(qp, mat)
        peer = partial(io.loadmat, mat)
        yield "`read_qp`, .mat", size, partial(qpsvm.read_qp, mat), "loadmat", peer


def kernels(folder):
    """Gram matrices, and the test of one."""

    def least_eigenvalue(X, **kernel):
        return np.linalg.eigvalsh(pairwise_kernels(X, **kernel))[0]

    def spectrum(texts):
        counts = CountVectorizer(analyzer="char", ngram_range=(4, 4)).fit_transform(texts)
        return (counts @ counts.T).toarray()

    def diffusion(graph, n):
        return qpsvm.Diffusion(graph, 1.0)(np.arange(n))

    def heat_kernel(graph, n):
        adjacency = np.zeros((n, n))
        adjacency[tuple(graph.arcs.T)] = 1
        return linalg.expm(adjacency - np.diag(adjacency.sum(axis=1)))

    rbf = {"metric": "rbf", "gamma": 0.5}
    sigmoid = {"metric": "sigmoid", "gamma": 0.1, "coef0": 0}
    peers = {
        "Linear": (qpsvm.Linear(), {"metric": "linear"}),
        "Polynomial": (qpsvm.Polynomial(3), {"metric": "poly", "gamma": 1}),
        "RBF": (RBF, rbf),
        "Sigmoid": (qpsvm.Sigmoid(0.1, 0), sigmoid),
        "Normalized": (qpsvm.Normalized(qpsvm.Linear()), {"metric": "cosine"}),
    }
    random = np.random.default_rng(0)
    for n, d in (100, 5), (3000, 200):
        X, size = points(n, d)[0] / d**0.5, f"{n:,} × {d}"
        for name, (kernel, options) in peers.items():
            peer = partial(pairwise_kernels, X, **options)
            yield f"`{name}`", size, partial(kernel, X), "sklearn", peer
        for name in "RBF", "Sigmoid":
            kernel, options = peers[name]
            check, peer = partial(qpsvm.check_kernel, kernel, X), partial(least_eigenvalue, X)
            yield f"`check_kernel`, {name}", size, check, "eigvalsh", partial(peer, **options)
        yield "`Fisher`", size, partial(qpsvm.Fisher.fitted(X), X), *NO_PEER
        texts = ["".join(row) for row in random.choice(list("acgt"), (n, 100))]
        ours, peer = partial(qpsvm.Spectrum(4), texts), partial(spectrum, texts)
        yield "`Spectrum`", f"{n:,} strings", ours, "sklearn", peer
        ring = [(k, (k + 1) % 12) for k in range(12)]
        graphs = [qpsvm.Graph(ring, row) for row in random.integers(0, 4, (n, 12))]
        ours = partial(qpsvm.WeisfeilerLehman(), graphs)
        yield "`WeisfeilerLehman`", f"{n:,} graphs", ours, *NO_PEER
    for n in 30, 1000:
        graph = qpsvm.Graph([(k, (k + step) % n) for k in range(n) for step in (1, 7)])
        ours, peer = partial(diffusion, graph, n), partial(heat_kernel, graph, n)
        yield "`Diffusion`", f"{n:,} nodes", ours, "expm", peer


def fits(folder):
    """The estimators that the other sections time only at a large size."""
    for n in 20, 80, 3000:
        X, size = points(n, 6)[0], f"{n:,} × 6"
        for name in "SVR", "OneClassSVM":
            ours, peer = (partial(getattr(m, name)().fit, X, np.sin(X[:, 0])) for m in (qpsvm, svm))
            yield f"`{name}.fit`", size, ours, "sklearn", peer


def figures(folder):
    """From a result to a PNG of 1,500 pixels across; and the pages."""

    def drawn(plot, *given, **options):
        figure, ax = plots.new_figure()
        plot(*given, ax=ax, **options)
        plots.write(figure, BytesIO())

    def display(model, X, y):
        ax = Figure((7.5, 5.2), layout="constrained").subplots()
        DecisionBoundaryDisplay.from_estimator(model, X, ax=ax, xlabel="x1", ylabel="x2")
        ax.legend(*ax.scatter(*X.T, c=y).legend_elements())
        ax.figure.savefig(BytesIO(), dpi=200)

    for n in 200, 5000:
        (X, y), size = points(n), f"{n:,} × 2"
        solution = qpsvm.solve(qpsvm.KernelDual(X, y, kernel=RBF))
        peer = "DecisionBoundaryDisplay", partial(display, svm.SVC(gamma=0.5).fit(X, y), X, y)
        yield "`plot_margin`", size, partial(drawn, plots.plot_margin, solution), *peer
        model = qpsvm.SVC(gamma=0.5).fit(X, y)
        yield "`plot_regions`", size, partial(drawn, plots.plot_regions, model, X, y), *peer
    for n in 40, 1000:
        (X, y), size = points(n), f"{n:,} × 2"
        for name in "sweep", "alpha_path", "lift", "hulls", "smo_step", "convergence", "agreement":
            ours = partial(drawn, getattr(plots, f"plot_{name}"), X, y)
            yield f"`plot_{name}`", size, ours, *NO_PEER
        for name in "separators", "geometry":
            ours = partial(drawn, getattr(plots, f"plot_{name}"), X + 8 * y[:, None], y)
            yield f"`plot_{name}`", size, ours, *NO_PEER
        C = np.geomspace(0.01, 100, round(n**0.5))
        ours = partial(drawn, plots.plot_heat_map, C, C, np.sin(np.log(np.outer(C, C))))
        yield "`plot_heat_map`", f"{len(C)} × {len(C)}", ours, *NO_PEER
        ours = partial(plots.animate_smo, X, y, folder / "a.gif", steps=5)
        yield "`animate_smo`, 5 steps", size, ours, *NO_PEER
        outliers = qpsvm.solve(qpsvm.OneClassDual(X, nu=0.1, kernel=RBF))
        yield "`plot_clusters`", size, partial(drawn, plots.plot_clusters, outliers), *NO_PEER
        ours = partial(qpsvm.write_report, qpsvm.compare(X, y), folder / "a.html")
        yield "`write_report`", size, ours, *NO_PEER


GROUPS = commands, files, kernels, fits, figures


def measured(what, size, ours, peer_name, peer):
    time = best_of(ours, runs=20, seconds=0.4)[0]
    peer_time = peer and best_of(peer, runs=20, seconds=0.4)[0]
    return {
        "work": what,
        "input": size,
        "qpsvm": seconds(time),
        "peer": f"{peer_name}, {seconds(peer_time)}" if peer else "–",
        "× peer": ratio(peer_time / time) if peer else "–",
    }


def features(folder):
    """A table for each group. The inputs are generated, so `folder` is not read."""
    with TemporaryDirectory() as scratch:
        tables = [table([measured(*job) for job in group(Path(scratch))]) for group in GROUPS]
    return "\n\n".join(tables)
