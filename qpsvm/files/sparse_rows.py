"""LIBSVM's rows `label index:value …` as a sparse matrix.

scikit-learn has a reader too, but importing it takes longer than `svm-train` needs for a whole fit.
"""

import re
from io import BytesIO

import numpy as np
from scipy import sparse

from qpsvm.arrays import Array

_NUMBER = rb"[-+.\deE]++"
_ROWS = re.compile(rb"(?:\s*+%b(?:[ \t]++\+?\d++:%b)*+[ \t\r]*+(?:\n|\Z))*+" % (_NUMBER, _NUMBER))
_AS_SPACES = bytes.maketrans(b":\r\n", b"   ")
_QID = re.compile(rb"(?m)^([ \t]*[^\s:]+)[ \t]+qid:([-+]?\d{1,18})(?!\S)")
_BLOCK = 2**18  # bytes that are parsed at once; Ctrl-C is heard between them
_HIGHEST = 2**53  # past this an index is far beyond any limit, and need not be exact


def parse_rows(text: bytes) -> tuple[sparse.csr_array, Array, Array] | None:
    """X with feature k in column k, the labels, and the qid of each row that has one.

    None unless every line has a number as its label, rising indices and finite values.
    """
    if b"#" in text:
        text = re.sub(rb"#.*", b"", text)
    qid = []
    if b"qid:" in text:
        qid = [int(number) for _, number in _QID.findall(text)]
        text = _QID.sub(rb"\1", text)
    stream, blocks, counts = BytesIO(text), [np.zeros(0)], []
    while lines := stream.readlines(_BLOCK):
        block = b"".join(lines).strip()
        if not _ROWS.fullmatch(block):
            return None
        try:
            if block:
                blocks.append(np.loadtxt([block.translate(_AS_SPACES)], ndmin=1))
        except ValueError:
            return None
        counts += [line.count(b":") for line in lines if not line.isspace()]
    numbers, starts = np.concatenate(blocks), np.cumsum([0, *counts])
    if not np.isfinite(numbers).all():
        return None
    labels_at = 2 * starts[:-1] + np.arange(len(counts))
    pairs = np.delete(numbers, labels_at)
    indices, values = pairs[::2].clip(max=_HIGHEST).astype(np.int64), pairs[1::2].copy()
    X = sparse.csr_array((values, indices, starts), (len(counts), indices.max(initial=0) + 1))
    return (X, numbers[labels_at], np.array(qid, np.int64)) if X.has_canonical_format else None
