"""The words of the figures, which a notation may replace."""

from collections.abc import Mapping

from qpsvm.errors import InputError

WORDS = (
    "class", "boundary", "margins", "support vector", "free SV", "bounded SV", "slack",
)  # fmt: skip


def checked_words(words: object) -> dict[str, str]:
    """A copy of a table of translations. A misspelt key would silently leave English behind."""
    if not isinstance(words, Mapping) or not all(isinstance(v, str) for v in words.values()):
        raise InputError('words must be a table of texts, with lines such as slack = "Schlupf".')
    if unknown := [key for key in words if key not in WORDS]:
        raise InputError(f"No figure says {unknown[0]!r}. The words are: {'; '.join(WORDS)}.")
    return dict(words)
