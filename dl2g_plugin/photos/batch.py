"""Run an edit over files and folders, in one process or several."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos import records, report
from dl2g_plugin.photos.listing import RECORDS
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.planning import Task, identity, plan_batch
from dl2g_plugin.photos.processing import Edit, Processor
from dl2g_plugin.photos.reading import blaming, read_photo
from dl2g_plugin.photos.records import Outcome, Record, Records
from dl2g_plugin.photos.writing import partial_files

Status = Outcome | Literal["skipped"]
_Decoded = tuple[Photo, np.ndarray] | None  # With its view. `None` if there is nothing left to do.
_Examined = tuple[Photo, Edit] | Exception | None
_FAULTS = (InputError, OSError, MemoryError)  # These cost one photo, not the batch.


@dataclass(frozen=True)
class FileResult:
    """What became of one photo in this run.

    For an error, `message` is one line with the file and the cause. Otherwise it says what the result could not
    keep, and is usually empty. `record` is the photo's row in the report, an earlier run's if it was skipped.
    """

    source: Path
    destination: Path
    status: Status
    faces: int = 0
    message: str = ""
    record: Record | None = None


@dataclass(frozen=True)
class BatchResult:
    """A result for each photo, in order; the number of files that were not photos; the report, or why it failed."""

    results: list[FileResult]
    passed_over: int
    report: Path | None = None
    report_error: str = ""


@dataclass(frozen=True)
class Team:
    """The processes that share a batch. `gather` waits for all of them, and gives each one every one's value."""

    rank: int = 0
    size: int = 1
    gather: Callable[[Any], list[Any]] = lambda value: [value]


def run_batch(
    inputs: Sequence[Path],
    out: Path,
    edit: Callable[[np.ndarray], Edit],
    *,
    job: str = "restore",
    overwrite: bool = False,
    layers: bool = False,
    dry_run: bool = False,
    team: Team | None = None,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """Edit the photos in `inputs`, which are files or folders, and write the results and a report under `out`.

    `edit` gets each photo upright, as sRGB uint8 HxWx3, and must not write to it. `on_result` gets each result and
    the number of photos in this process's share. Unusable arguments raise `InputError` before `edit` is first called.
    An `InputError` or `OSError` after that, from `edit` too, becomes the result of that one photo.
    """
    team = team or Team()
    plan = plan_batch(inputs, out, job, overwrite=overwrite, with_layers=layers)
    if dry_run and plan.to_file:
        raise InputError(f"{out}: detecting writes only a report, so the output must be a folder")
    folders = {out / RECORDS, plan.tasks[0].out, *(task.destination.parent for task in plan.tasks)}
    folders.update(task.layers for task in plan.tasks if layers)
    leftovers = [file for folder in folders for file in partial_files(folder)]
    if len(set(team.gather(records.digest("\0".join(task.name for task in plan.tasks))))) > 1:
        raise InputError("the processes found different photos; every machine must see the same input folder")

    processor = Processor(job, None if plan.to_file else Records(out), overwrite, layers, dry_run)
    share, mine = _share(plan.tasks, team), {}
    # The other thread mutes warnings too, and only an outer block is sure to restore the filters after both.
    with warnings.catch_warnings(action="ignore"):
        for task, result in _results(share, edit, processor):
            mine[task.name] = result
            if on_result:
                on_result(result, len(share))
    named = {name: result for part in team.gather(mine) for name, result in part.items()}
    results = [named[task.name] for task in plan.tasks]

    for file in leftovers:  # Only now, when one that another run was still writing is gone.
        file.unlink(missing_ok=True)
    if plan.to_file:
        return BatchResult(results, plan.passed_over)
    error = team.gather("" if team.rank else _write_report(out, plan.tasks, results))[0]
    return BatchResult(results, plan.passed_over, None if error else out / report.PAGE, error)


def _share(tasks: list[Task], team: Team) -> list[Task]:
    """Names that differ only in case go to one process, which can then tell whether they collide."""
    places: dict[str, int] = {}
    return [task for task in tasks if places.setdefault(task.name.casefold(), len(places)) % team.size == team.rank]


def _results(
    tasks: list[Task], edit: Callable[[np.ndarray], Edit], processor: Processor
) -> Iterator[tuple[Task, FileResult]]:
    """While this thread finds one photo's edit, another writes the last photo and then, given time, reads the next.

    So at most two photos are in memory, and whichever thread has less to do takes the reading.
    """
    namesakes: dict[str, Path] = {}

    def read(task: Task) -> _Decoded:
        if processor.is_done(task):
            return None
        photo = read_photo(task.source)
        with blaming(task.source):
            return photo, photo.view

    def examine(fetch: Callable[[], _Decoded]) -> _Examined:
        try:
            decoded = fetch()
            return (decoded[0], edit(decoded[1])) if decoded else None
        except _FAULTS as error:
            return error

    def write(task: Task, examined: _Examined) -> tuple[Task, FileResult]:
        return task, _written(task, examined, namesakes.setdefault(task.name.casefold(), task.destination), processor)

    ahead: Future[_Decoded] | None = None
    writing: Future[tuple[Task, FileResult]] | None = None
    with ThreadPoolExecutor(1) as helper:
        for task, following in zip_longest(tasks, tasks[1:]):
            fetch = ahead.result if ahead else partial(read, task)
            ahead = helper.submit(read, following) if following else None
            try:
                examined = examine(fetch)
            finally:  # After Ctrl-C too, which would otherwise wait for that photo to be decoded.
                if ahead and ahead.cancel():
                    ahead = None
            if writing:
                yield writing.result()
            writing = helper.submit(write, task, examined)
            del examined
        if writing:
            yield writing.result()


def _written(task: Task, examined: _Examined, first: Path, processor: Processor) -> FileResult:
    """`first` is the batch's earliest result whose name differs from this one's in case at most."""
    source, destination = task.source, task.destination
    try:
        # Only the disk knows whether it tells A.jpg from a.jpg, and only once the first exists.
        if first != destination and destination.exists() and identity(first) == identity(destination):
            raise InputError(f"its result would replace {first}, as this disk ignores case")
        if isinstance(examined, Exception):
            raise examined
        if examined is None:
            earlier = processor.records.load(task.name) if processor.records else None
            return FileResult(source, destination, "skipped", record=earlier)
        kept = processor.keeps(task)
        record = processor.run(task, *examined)
        status: Status = "skipped" if kept else record.status
        return FileResult(source, destination, status, record.faces or 0, "" if kept else record.note, record)
    except _FAULTS as error:
        error.__traceback__ = None  # It would hold the photo until the garbage collector comes.
        cause = "out of memory" if isinstance(error, MemoryError) else str(error).removeprefix(f"{source}: ")
        # The report may be passed on, so it names no folder outside the batch.
        record = processor.fail(task, cause.replace(str(destination), "its result").replace(str(first), first.name))
        return FileResult(source, destination, "error", message=f"{source}: {cause}", record=record)


def _write_report(out: Path, tasks: list[Task], results: list[FileResult]) -> str:
    """Cover earlier runs too. Returns the cause of a failure."""
    try:
        rows = Records(out).current({task.origin for task in tasks})
        rows += [result.record for result in results if result.record]  # A full disk saves no record of its errors.
        report.write_report(out, {row.name: row for row in rows}.values())
    except OSError as error:
        return f"{out / report.PAGE}: {error.strerror}"
    return ""
