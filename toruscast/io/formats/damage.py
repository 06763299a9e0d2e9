"""Turn a library's complaint about a file into a message for its sender."""

from collections.abc import Iterator
from contextlib import contextmanager
from warnings import catch_warnings

from toruscast.errors import InputError


@contextmanager
def blaming_the_file(
    kind: str, errors: tuple[type[BaseException], ...] = (Exception,)
) -> Iterator[None]:
    """The libraries have no one error for a damaged file."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"The {kind} is damaged or cut short ({cause}); send it again.") from None
