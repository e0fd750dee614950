"""The option that the teaching commands share. `as_notation` reads its value."""

from typing import Annotated, TypeAlias

from cyclopts import Parameter

NotationOption: TypeAlias = Annotated[
    str | None,
    Parameter(
        help="The letters, signs and legend words of your course: a TOML file, or one of the "
        "presets bishop, esl, libsvm, pegasos, platt, theta and w0."
    ),
]
