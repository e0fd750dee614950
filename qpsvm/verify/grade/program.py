"""A solver in any language: a problem as JSON on its input, the answer as JSON on its output."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from qpsvm import clock
from qpsvm.errors import InputError, TooLarge
from qpsvm.files.model_file import describe_kernel
from qpsvm.problem import Problem
from qpsvm.text import json_ready
from qpsvm.verify.grade.arguments import arguments, model_of

MOST_GRAM_ROWS = 2000  # K is then about 80 MB of text
_KEPT_MB = 64  # of the end of what a program prints
_ANSWERS = {"alpha", "coef", "w"}
_FORM = 'It must print {"alpha": […], "b": …} or {"w": […], "b": …}'


@dataclass(frozen=True)
class Program:
    """A command that solves one problem each time it runs. docs/grading.md has the protocol.

    command: one line, split as a shell would split it but run without one, or a list of words.
    gram: whether its input includes the Gram matrix K.
    """

    command: str | Sequence[str]
    gram: bool = True

    @property
    def name(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.words)

    @property
    def words(self) -> list[str]:
        if not isinstance(self.command, str):
            return [os.fspath(word) for word in self.command]
        # On Windows a backslash is part of a path, and escapes nothing.
        line = self.command.replace("\\", "\\\\") if os.name == "nt" else self.command
        try:
            return [os.path.expanduser(word) for word in shlex.split(line)]
        except ValueError:
            raise InputError(f"The quotes in {self.command} do not pair up.") from None

    def require_installed(self) -> None:
        first = next(iter(self.words), "")
        if not shutil.which(first):
            raise InputError(
                f"There is no program {first!r} that can be run. Give its path, as ./my_svm, or "
                'put its interpreter first, as "Rscript my_svm.R".'
            )

    def require_room(self, problem: Problem) -> None:
        if self.gram and (n := len(problem.data.y)) > MOST_GRAM_ROWS:
            raise TooLarge(
                f"A case has {n:,} rows, and a program is sent K for at most {MOST_GRAM_ROWS:,}. "
                "Use fewer rows, or leave K out with `gram=False`."
            )

    def request(self, problem: Problem) -> bytes:
        """The program's input. An infinite C becomes null."""
        given = arguments(problem)
        K = given["kernel"](given["X"]) if self.gram else None
        if problem.task in ("binary", "one-class"):  # typed languages read labels as integers
            given["y"] = given["y"].astype(int)
        given |= {"kernel": describe_kernel(given["kernel"]), "model": model_of(problem)}
        given |= {"intercept": len(problem.c) > 0}
        whole = json_ready(given) | {"K": None if K is None else K.tolist()}
        return json.dumps(whole).encode() + b"\n"

    def answer(self, request: bytes) -> tuple[str, Any, float]:
        """Run it once: the outcome, its numbers or a sentence, and the seconds that it took."""
        with tempfile.TemporaryFile() as stdin:
            stdin.write(request)
            stdin.seek(0)
            began, pipe = clock.now(), subprocess.PIPE
            with (
                subprocess.Popen(self.words, stdin=stdin, stdout=pipe, stderr=pipe) as process,
                ThreadPoolExecutor() as readers,
            ):
                output, errors = readers.map(_tail, [process.stdout, process.stderr])
        seconds, reply = clock.now() - began, _last_reply(output)
        with suppress(TypeError, ValueError):  # the program's own time is an extra
            own = np.array(reply.get("seconds"), float).item()
            seconds = own if 0 <= own < seconds else seconds
        for key, outcome in ("skip", "skipped"), ("error", "refused"):
            if reply.get(key) and not any(reply.get(part) for part in _ANSWERS):
                return outcome, _last_words(" ".join(map(str, np.ravel(reply[key])))), seconds
        if process.returncode:
            said = _last_words(errors) or _last_words(output) or "no message"
            return "crashed", f"It exited with code {process.returncode}: {said}", seconds
        if output.split()[-1:] == ["null"]:
            return "refused", "It printed null", seconds
        if not _ANSWERS & reply.keys():
            return "crashed", f"{_FORM}, but printed: {_last_words(output) or 'nothing'}", seconds
        return "answered", reply, seconds


def _tail(stream: IO[bytes] | None) -> str:
    """The end of a stream. A program that prints without end must not fill the memory."""
    assert stream
    blocks = deque(iter(lambda: stream.read(2**20), b""), _KEPT_MB)
    return b"".join(blocks).decode(errors="replace")


def _last_reply(output: str) -> dict[str, Any]:
    """The last JSON object with one of our keys. Solvers print their progress around it."""
    decoder, end = json.JSONDecoder(), 0
    reply: dict[str, Any] = {}
    for start in re.finditer(r'\{\s*"', output):
        if start.start() < end:  # inside the object before
            continue
        try:
            found, end = decoder.raw_decode(output, start.start())
        except ValueError:
            continue
        # A line of progress may have an "error" too, and must not displace an answer.
        declines = found.keys() & {"skip", "error"} and not reply.keys() & _ANSWERS
        if declines or found.keys() & _ANSWERS:
            reply = found
    return reply


def _last_words(text: str) -> str:
    """Two lines: from the first that opens as an error message does, or else the last."""
    lines = text[-10_000:].strip().splitlines()
    first = next((k for k, line in enumerate(lines) if re.match(r"(?i)\w*error\b", line)), -2)
    return " ".join(" ".join(lines[first:][:2]).split())[:200].rstrip(".")
