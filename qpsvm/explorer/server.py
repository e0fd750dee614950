"""The web application, and the loopback server that runs it. It keeps no state of the page's."""

import mimetypes
import os
import socket
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qpsvm import datasets
from qpsvm.errors import InputError, QPSVMError
from qpsvm.explorer import exports, replies, what_if
from qpsvm.explorer.scene import Scene, drawable, page_data
from qpsvm.text import json_ready

MOST_BYTES = 2_000_000
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def _refusal(headers: Headers) -> Response | None:
    """The error for a request that is too large or from another site; None for any other.

    Another site's script can reach loopback, directly or by DNS rebinding.
    """
    host = headers.get("host", "")
    name, _, port = host.partition(":")  # any port, so that `ssh -L` works
    local = name in ("127.0.0.1", "localhost") and (port or "80").isdigit()
    if not local or headers.get("origin", f"http://{host}") != f"http://{host}":
        return _error("The explorer answers only its own page, at 127.0.0.1 or localhost.", 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
        return _error(f"The explorer takes up to {MOST_BYTES / 1e6:g} MB, of stated length.", 413)
    return None


def _guarded(app: ASGIApp) -> ASGIApp:
    """Middleware that sends the refusals, and puts the security headers on every reply."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        try:
            await (refusal or app)(scope, receive, stamped)
        except (CancelledError, KeyboardInterrupt, BrokenWorkerProcess):  # Ctrl-C, or a crash
            # On this status the page asks again.
            await _error("The work was stopped before it ended.", 503)(scope, receive, stamped)

    return guard


def _error(message: object, status: int = 422) -> Response:
    return JSONResponse({"error": str(message)}, status)


async def _scene(request: Request) -> Scene:
    try:
        sent = await request.json()
    except (ValueError, RecursionError):
        raise InputError("The request is not JSON. Reload the page.") from None
    return Scene.parse(sent)


def create_app(opening: dict[str, Any]) -> Starlette:
    """The explorer, starting from `scene.opening(...)`."""
    # Windows takes these from its registry, where .js is often text, which browsers refuse to run.
    for suffix, kind in (".js", "text/javascript"), (".css", "text/css"), (".html", "text/html"):
        mimetypes.add_type(kind, suffix)
    # The solvers are not thread-safe, so each lane runs one job at a time. Verdicts and figures
    # take long, and go to another process so that a drag never waits for them.
    quick, slow = CapacityLimiter(1), CapacityLimiter(1)

    async def in_thread(job: Callable[..., Any], *arguments: Any) -> Any:
        return await to_thread.run_sync(job, *arguments, limiter=quick)

    async def in_process(job: Callable[..., Any], *arguments: Any) -> Any:
        return await to_process.run_sync(job, *arguments, limiter=slow, cancellable=True)

    async def start(request: Request) -> Response:
        return JSONResponse(opening)

    async def example(request: Request) -> Response:
        data = await in_thread(datasets.load, request.path_params["name"])
        return JSONResponse(page_data(drawable(data)))

    async def upload(request: Request) -> Response:
        name = request.query_params.get("name", "data.csv")
        return JSONResponse(await in_process(exports.read_upload, name, await request.body()))

    def answering(job: Callable[[Scene], Any], lane: Callable[..., Any]) -> Any:
        async def endpoint(request: Request) -> Response:
            return JSONResponse(json_ready(await lane(job, await _scene(request))))

        return endpoint

    async def export(request: Request) -> Response:
        if (kind := request.path_params["kind"]) not in exports.KINDS:
            raise HTTPException(404)
        content = await in_process(exports.export, await _scene(request), kind)
        return Response(content, media_type="application/octet-stream")

    async def refused(request: Request, error: Exception) -> Response:
        return _error(error)

    return Starlette(
        routes=[
            Route("/start", start),
            Route("/example/{name}", example),
            Route("/upload", upload, methods=["POST"]),
            Route("/frame", answering(replies.frame, in_thread), methods=["POST"]),
            Route("/left-out", answering(what_if.left_out, in_thread), methods=["POST"]),
            Route("/verdict", answering(replies.verdict, in_process), methods=["POST"]),
            Route("/path", answering(what_if.breakpoints, in_process), methods=["POST"]),
            Route("/export/{kind}", export, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(_guarded)],
        exception_handlers={QPSVMError: refused},
    )


def listen(port: int) -> socket.socket:
    """A socket on loopback; port 0 takes any that is free."""
    if not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}. Use 1 to 65535, or 0 for any free one.")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {reason}. Use another --port.") from None
    # Otherwise a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: Starlette, listener: socket.socket) -> None:
    """Run until Ctrl-C."""
    config = uvicorn.Config(
        app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
