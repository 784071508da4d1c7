"""What the commands print besides their results: progress and errors."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dl2g_plugin.errors import InputError
from dl2g_plugin.launcher import is_first_process


def run_command(program: str, command: Callable[[], int]) -> int:
    """The command's exit status. What the user can mend is printed as one line, without a traceback."""
    try:
        return command()
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else error
        print(f"{program}: error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        return 130


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int], None]]:
    """A bar with the time left, on a terminal only. Yields a function of the total, to call after each item."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        console=console, transient=True, disable=not (console.is_terminal and is_first_process())
    ) as progress:
        task = progress.add_task(description, total=None)

        def advance(total: int) -> None:
            if progress.finished:  # The next set of a test.
                progress.reset(task)
            progress.update(task, total=total, advance=1)

        yield advance
