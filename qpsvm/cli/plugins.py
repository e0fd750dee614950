"""A backend of the user's own, named on the command line."""

from qpsvm import backends
from qpsvm.errors import InputError
from qpsvm.files.plugins import load_plugin, place_and_name


def backend_named(text: str) -> str | backends.Backend:
    """The backend that FILE.py:NAME defines. Any other text is a name, and stands for itself."""
    place, name = place_and_name(text.strip(), "")
    if not place.endswith(".py"):
        return text
    try:
        found = load_plugin(place, name) if name else None
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{place} could not be loaded ({type(error).__name__}: {error}). Run it by itself to "
            "see where."
        ) from None
    if not isinstance(found, backends.Backend):
        raise InputError(f"{text} is no qpsvm.Backend. Name your subclass, as {place}:NAME.")
    return found
