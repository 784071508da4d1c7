"""The error that the commands print as one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, folder, option or argument cannot be used. The message names it and the cause."""


@contextmanager
def naming_download(what: str) -> Iterator[None]:
    """Report a failed download in one line. Each HTTP library has exceptions of its own, with no common base."""
    try:
        yield
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(f"could not download {what}: {cause}") from error
