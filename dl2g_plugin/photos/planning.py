"""Decide where each result goes, and refuse a batch that would lose a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos import layers, report
from dl2g_plugin.photos.formats import format_named, heif
from dl2g_plugin.photos.listing import LAYERS, is_photo, list_files
from dl2g_plugin.photos.reading import blaming
from dl2g_plugin.photos.records import Records, digest


@dataclass(frozen=True)
class Task:
    """One photo of a batch."""

    source: Path
    origin: Path  # The resolved folder that it was found in.
    out: Path
    name: str  # Of the result, below `out`.

    @property
    def destination(self) -> Path:
        return self.out / self.name

    @property
    def layers(self) -> Path:
        """The folder for its layers."""
        return self.out / LAYERS / self.name


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    passed_over: int  # Files that are not photos.
    to_file: bool  # The output is one file, and so has no report.


def plan_batch(inputs: Sequence[Path], out: Path, job: str, *, overwrite: bool, with_layers: bool) -> Plan:
    """Also creates the output folder."""
    files = [file for path in inputs for file in _files_of(path, out)]
    photos = [file for file in files if is_photo(Path(file.name))]
    if not photos:
        raise InputError(f"{', '.join(map(str, inputs))}: no JPEG, PNG, TIFF, WebP, HEIC or BMP photos found")
    with blaming(out):
        to_file = _names_a_file(out, inputs)
    tasks = _without_collisions([replace(photos[0], out=out.parent, name=out.name)] if to_file else photos)

    reports = [] if to_file else [out / report.TABLE, out / report.PAGE]
    results = {task.destination for task in tasks}
    extras = [task.layers / name for task in tasks for name in layers.NAMES if with_layers]
    sources = {identity(file.source): file.source for file in files}
    for path in (*sorted(results), *reports, *extras):
        if (key := identity(path)) and key in sources:
            raise InputError(f"{path}: would overwrite the input {sources[key]}; choose another output")
    for path in extras:
        if clash := results & {path, path.parent}:
            raise InputError(f"{clash.pop()}: is needed both for a result and for layers; rename that input")
    for path in reports:
        if path.exists() and not report.is_report(path):
            raise InputError(f"{path}: is not dl2g's report; move it, or choose another output")
    for task in () if to_file else tasks:
        _check_earlier_result(task, job, overwrite)
    with blaming(folder := tasks[0].out):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError("the folder is not writable")
    return Plan(tasks, len(files) - len(photos), to_file)


def identity(path: Path) -> tuple[int, int] | None:
    """What all names of one file share, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _files_of(path: Path, out: Path) -> list[Task]:
    """The files of one input, photos or not."""
    with blaming(path):
        if path.is_file():
            return [_task_of(path, out)]
        next(path.iterdir(), None)  # Says why a folder is missing or closed, where a search would just find nothing.
        root, results = path.resolve(), out.resolve()
        nested = root in results.parents
        names = (file.relative_to(path) for file in list_files(path))
        kept = (name for name in names if not (nested and results in (root / name).parents))
        return [Task(path / name, root, out, name.as_posix()) for name in kept]


def _task_of(file: Path, out: Path) -> Task:
    """A file that was a part of an earlier batch's tree goes to its old place, and any other to the top."""
    place = file.parent.resolve() / file.name
    for folder in place.parents:
        name = place.relative_to(folder).as_posix()
        if (record := Records(out).load(name)) and record.origin == digest(folder):
            return Task(file, folder, out, name)
    return Task(file, place.parent, out, file.name)


def _check_earlier_result(task: Task, job: str, overwrite: bool) -> None:
    """Refuse to pass off, or to lose, what the other command made or what was made of another photo."""
    record = Records(task.out).load(task.name)
    if record is None or (record.size is not None and not task.destination.exists()):
        return
    if record.job != job:
        raise InputError(
            f"{task.out}: holds the work of dl2g {record.job}; choose another output, and for both fixes give this "
            "folder as the input"
        )
    elsewhere = record.size is not None and record.origin != digest(task.origin) and not overwrite
    if elsewhere and task.source.is_file() and record.original != digest(task.source.read_bytes()):
        raise InputError(
            f"{task.destination}: is the result of another photo than {task.source}; choose another output"
        )


def _names_a_file(out: Path, inputs: Sequence[Path]) -> bool:
    if out.is_dir():
        return False
    if format_named(out) is None:
        if out.exists() or out.suffix.lower() in Image.registered_extensions():
            raise InputError("the output must be a folder, or end in .jpg, .png, .tif, .webp, .heic or .bmp")
        return False
    if len(inputs) > 1 or inputs[0].is_dir():
        raise InputError("the output must be a folder unless the input is one file")
    if format_named(out) == "HEIF":
        heif()
    return True


def _without_collisions(tasks: list[Task]) -> list[Task]:
    """Drop a photo that was given twice; refuse two photos with one destination."""
    taken: dict[Path, Task] = {}
    for task in tasks:
        source, destination = task.source, task.destination
        # A result replaces a link of its own name, so only links to folders matter.
        first = taken.setdefault(Path(os.path.realpath(destination.parent), destination.name), task).source
        if identity(first) != identity(source):
            raise InputError(f"{first} and {source} would both be written to {destination}; restore them separately")
    return list(taken.values())
