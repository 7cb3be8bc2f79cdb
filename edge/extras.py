"""Optional parts of the install."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import EdgeError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: turns a missing library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgeError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the project\'s folder'
        ) from error
