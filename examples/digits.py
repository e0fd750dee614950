"""Handwritten digits: deskewing, smoothing and virtual support vectors.

    python examples/digits.py usps.npz

The file holds X_train, y_train, X_test and y_test, with one square image a row. Every choice is
made by cross-validation on the training images; the test images only measure the result.
"""

import argparse
import time

import numpy as np
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

import qpsvm

COMPONENTS = 80  # principal components keep the distances between images, at a tenth of the cost
SMOOTHING = 0, 0.5, 0.75, 1  # in pixels
SHIFTS = (0, 1), (0, -1), (1, 0), (-1, 0)


def as_images(X, background):
    """Squares with ink above 0, and a border into which they can be moved."""
    side = round(X.shape[1] ** 0.5)
    images = (X - background).astype(np.float32).reshape(-1, side, side)
    return np.pad(images, [(0, 0), (2, 2), (2, 2)])


def deskew(images):
    """Centre the ink, and shear each image until its rows and columns are uncorrelated."""
    middle = (images.shape[1] - 1) / 2
    row, column = np.indices(images.shape[1:], np.float32) - middle
    ink, *moments = (np.tensordot(images, m) for m in (row**0, row, column, row**2, row * column))
    y, x, yy, xy = moments / np.maximum(ink, 1e-9)
    slant = (xy - x * y) / np.maximum(yy - y * y, 1e-3)
    upright = np.empty_like(images)
    for k, image in enumerate(images):
        origin = y[k], x[k] - slant[k] * middle
        shear = [[1, 0], [slant[k], 1]]
        ndimage.affine_transform(image, shear, origin, output=upright[k], order=1)
    return upright


def features(images, smoothing):
    """Blur, scale to length 1 so that bold and faint strokes match, and project."""
    blur = FunctionTransformer(
        lambda X: ndimage.gaussian_filter(X, smoothing, axes=(1, 2)).reshape(len(X), -1)
    )
    project = PCA(min(COMPONENTS, images[0].size, len(images)), svd_solver="covariance_eigh")
    return make_pipeline(blur, Normalizer(), project).fit(images)


def choose(images, y, smoothings, rows):
    """The best smoothing and its search, on at most `rows` of the training images."""
    rows = np.random.RandomState(0).permutation(len(y))[:rows]
    searches = {}
    for smoothing in smoothings:
        X = features(images[rows], smoothing).transform(images[rows])
        searches[smoothing] = qpsvm.tune(X, y[rows], kernel="rbf", C=[3, 10], gamma=[1, 2, 4, 8])
    return max(searches.items(), key=lambda item: item[1].score)


def machines(train, y, test, rows):
    """Yields each stage's name, settings, fitted machine and test features."""
    for name, smoothings in ("plain", [0]), ("deskewed and smoothed", SMOOTHING):
        if name != "plain":
            train, test = deskew(train), deskew(test)
        smoothing, search = choose(train, y, smoothings, rows)
        settings = f"smoothing {smoothing}, C = {search.C:g}, γ = {search.kernel.gamma:g}"
        to_vectors = features(train, smoothing).transform
        model = qpsvm.SVC(**search.params).fit(to_vectors(train), y)
        yield name, settings, model, to_vectors(test)

    # The support vectors hold all that the machine knows, so only they are worth shifting.
    support = train[model.support_]
    X = np.vstack([to_vectors(np.roll(support, by, axis=(1, 2))) for by in [(0, 0), *SHIFTS]])
    model = qpsvm.SVC(**search.params).fit(X, np.tile(y[model.support_], 1 + len(SHIFTS)))
    yield "with virtual support vectors", settings, model, to_vectors(test)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="an .npz file of digits")
    parser.add_argument("--rows", type=int, default=10_000, help="training images for the search")
    options = parser.parse_args()
    data, start = np.load(options.path), time.monotonic()
    background = data["X_train"].min()
    train, test = (as_images(data[key], background) for key in ("X_train", "X_test"))
    for name, settings, model, X in machines(train, data["y_train"], test, options.rows):
        wrong = model.predict(X) != data["y_test"]
        print(
            f"{name}: {wrong.mean():.2%} test error ({wrong.sum()} of {len(X):,}); {settings}; "
            f"{len(model.support_):,} support vectors; after {time.monotonic() - start:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
