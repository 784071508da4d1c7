"""Run an edit over files and folders."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.photos.editing import corrected_pixels
from dl2g_plugin.photos.formats import format_named
from dl2g_plugin.photos.planning import identity, plan_batch
from dl2g_plugin.photos.reading import blaming, read_photo
from dl2g_plugin.photos.writing import encode, write_atomically

Status = Literal["fixed", "clean", "no-face", "skipped", "error"]


@dataclass(frozen=True)
class Edit:
    """What was found in one photo, and what to change."""

    faces: int | None  # `None` for a job that looks for none.
    corrections: Iterable[Correction]


@dataclass(frozen=True)
class FileResult:
    """What became of one photo.

    For an error, `message` is one line with the file and the cause. Otherwise it says what the result could not
    keep, and is usually empty.
    """

    source: Path
    destination: Path
    status: Status
    faces: int = 0
    message: str = ""


@dataclass(frozen=True)
class BatchResult:
    """A result for each photo, in order, and the number of files that were not photos."""

    results: list[FileResult]
    passed_over: int


def run_batch(
    inputs: Sequence[Path],
    out: Path,
    edit: Callable[[np.ndarray], Edit],
    *,
    overwrite: bool = False,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """Edit the photos in `inputs`, which are files or folders, and write the results under `out`.

    `edit` gets each photo upright, as sRGB uint8 HxWx3, and must not write to it. `on_result` gets each result and
    the number of photos in the batch. Unusable arguments raise `InputError` before `edit` is first called. An
    `InputError` or `OSError` after that, from `edit` too, becomes the result of that one photo.
    """
    pairs, passed_over = plan_batch(inputs, out)
    results: list[FileResult] = []
    namesakes: dict[str, Path] = {}
    for source, destination in pairs:
        try:
            # Only the disk knows whether it tells A.jpg from a.jpg, and only once the first exists.
            first = namesakes.setdefault(str(destination).casefold(), destination)
            if first != destination and destination.exists() and identity(first) == identity(destination):
                raise InputError(f"{source}: its result would replace {first}, as this disk ignores case")
            if destination.is_file() and not overwrite:
                result = FileResult(source, destination, "skipped")
            else:
                result = _edit_file(source, destination, edit)
        except (InputError, OSError) as error:
            cause = str(error).removeprefix(f"{source}: ")
            result = FileResult(source, destination, "error", message=f"{source}: {cause}")
        results.append(result)
        if on_result:
            on_result(result, len(pairs))
    return BatchResult(results, passed_over)


def _edit_file(source: Path, destination: Path, edit: Callable[[np.ndarray], Edit]) -> FileResult:
    photo = read_photo(source)
    found = edit(photo.view)
    # Only a change of suffix asks for another format; a misnamed file keeps its true one.
    wanted = format_named(destination)
    file_format = wanted if wanted and wanted != format_named(source) else photo.format
    with blaming(source):
        pixels = corrected_pixels(photo, found.corrections) if found.corrections else photo.pixels
        changed = pixels is not photo.pixels and not np.array_equal(pixels, photo.pixels)
        data, notes = encode(photo, pixels, file_format) if changed or file_format != photo.format else (photo.data, [])
    with blaming(destination):
        write_atomically(destination, data)
    status: Status = "fixed" if changed else "no-face" if found.faces == 0 else "clean"
    return FileResult(source, destination, status, found.faces or 0, "; ".join(notes))
