"""--certificate, which `compare` and `solve` share."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qpsvm.cli.model import ModelOptions
from qpsvm.errors import InputError
from qpsvm.text.words import in_flags

if TYPE_CHECKING:
    from qpsvm.datasets import Dataset


def check_certifiable(
    path: Path | None, inputs: list[str | None], model: ModelOptions, data: "Dataset"
) -> None:
    """Refuse a certificate that cannot be written now, not after the solve."""
    if path is None:
        return
    from qpsvm import files
    from qpsvm.verify.certificate import require_certifiable

    files.check_output(path, inputs)
    files.check_ending(path, "JSON", ".json")
    if model.model != "svc" or model.no_intercept:
        other = "one without an intercept" if model.no_intercept else model.model
        raise InputError(
            f"A certificate covers only the usual classifier, not {other}. Leave out "
            "--certificate; --exact proves the optimum of any model."
        )
    require_certifiable(data.X, data.y, model.kernel_for(data))


def save_certificate(result: Any, path: Path | None) -> None:
    """Write the certificate if one was asked for, and say how to check it."""
    if path is None:
        return
    from qpsvm import check_certificate
    from qpsvm.verify.certificate import write_certificate

    try:
        claim = write_certificate(result, path)
    except InputError as error:
        if getattr(result, "status", None) in ("optimal", "repaired"):
            raise  # exit code 0 would promise the file
        print(f"{path} is not written. {in_flags(error)}", file=sys.stderr)
        return
    command = shlex.join(["python", check_certificate.__file__, str(path)])
    print(f"Wrote {path}: {claim}.", file=sys.stderr)
    print(f"Its checker is one file, to be handed on with it: {command}", file=sys.stderr)
