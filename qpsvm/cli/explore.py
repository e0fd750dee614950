"""`qpsvm explore`."""

import logging
import os
import webbrowser
from threading import Thread

from qpsvm.cli.data import DataOptions
from qpsvm.cli.model import Form, ModelOptions
from qpsvm.errors import InputError


def explore(
    source: str = "blobs",
    /,
    *,
    data: DataOptions = DataOptions(),
    model: ModelOptions = ModelOptions(),
    formulation: Form | None = None,
    backend: str = "smo",
    port: int = 0,
    no_browser: bool = False,
) -> None:
    """Drag points in the browser, and watch the margin, α and the verdict follow.

    The page takes up to 500 points of two classes, with one or two features. Only this machine
    can reach it. Ctrl-C stops the server.

    Example: qpsvm explore moons --kernel rbf -C 10

    Parameters
    ----------
    source
        A data file, or a built-in name as for compare.
    formulation
        The hard or soft primal, the dual or the kernel dual. By default the primal for the linear
        kernel, and otherwise the kernel dual.
    backend
        cvxopt, osqp, cvxpy or smo.
    port
        The port on 127.0.0.1. By default any that is free.
    no_browser
        Print the address without opening it.
    """
    if model.model != "svc" or model.no_intercept:
        other = "--no-intercept" if model.no_intercept else f"--model {model.model}"
        raise InputError(f"The explorer has only the usual classifier. Leave out {other}.")
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # at this size threads only hinder the browser
    from qpsvm.explorer import scene, server

    shown = scene.drawable(model.load(source, data))
    start = scene.opening(model.formulation(shown, formulation), backend)
    with server.listen(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        print(f"The explorer is at {address} (Ctrl-C stops it).", flush=True)
        if not no_browser:  # a text browser would not return until it was closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        logging.getLogger("qpsvm").setLevel(logging.WARNING)  # no progress line for every drag
        server.serve(server.create_app(start), listener)
