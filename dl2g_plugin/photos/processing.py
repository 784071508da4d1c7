"""Apply an edit to one photo, and write its layers, its result and its record, in that order."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.enlarging import SmoothChange
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.photos import layers
from dl2g_plugin.photos.editing import corrected_pixels
from dl2g_plugin.photos.encoding import encode
from dl2g_plugin.photos.formats import format_named
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.planning import Task
from dl2g_plugin.photos.previews import compare
from dl2g_plugin.photos.reading import blaming, decode
from dl2g_plugin.photos.records import Outcome, Record, Records, digest
from dl2g_plugin.photos.writing import write_atomically

_DRY_RUN = "detected only: no result was written"
_DIFFERS = "the existing result was kept, and differs from the one described here"


@dataclass(frozen=True)
class Face:
    eyes: np.ndarray | None  # `None` if the picture is just this face's eyes.
    shares: EyeShares


@dataclass(frozen=True)
class Edit:
    """What was found in one photo, and what to change."""

    faces: Sequence[Face] | None  # `None` for a job that edits the whole photo.
    corrections: Iterable[Correction] | SmoothChange
    note: str = ""


@dataclass(frozen=True)
class Processor:
    """`records` is `None` for a result without a report. A `dry_run` writes everything but results."""

    job: str
    records: Records | None
    overwrite: bool
    with_layers: bool
    dry_run: bool

    def keeps(self, task: Task) -> bool:
        """Whether the task has a result that must stay."""
        return task.destination.is_file() and (self.dry_run or not self.overwrite)

    def is_done(self, task: Task) -> bool:
        """Whether nothing that was asked for is missing."""
        if self.records is None:
            return self.keeps(task) and not self.with_layers
        record = self._earlier(task)
        if record is None or not self.with_layers or record.status in ("clean", "no-face"):
            return record is not None
        return record.has_layers and task.layers.is_dir()

    def run(self, task: Task, photo: Photo, edit: Edit) -> Record:
        earlier, keep = self._earlier(task), self.keeps(task)
        with blaming(task.source):
            after = corrected_pixels(photo, edit.corrections) if edit.corrections else photo.upright
            if after is not photo.upright and not cv2.norm(after, photo.upright, cv2.NORM_INF):
                after = photo.upright
            data, notes = (None, [_DRY_RUN]) if self.dry_run and not keep else _encoded(task, photo, after, edit)
            record, pictures = _described(self.job, task, photo, after, edit)
        with blaming(task.destination):
            differs = keep and data != task.destination.read_bytes()
            if differs and self.with_layers and (earlier or self.records is None):
                raise FileExistsError("was made with other settings; --overwrite redoes it with layers")
            if not keep:
                self._clear(task)
            has_layers = self.with_layers and after is not photo.upright and not differs
            if has_layers:
                _write_layers(task, photo, after, data, with_flare=edit.faces is None)
            if data is not None and not keep:
                write_atomically(task.destination, data)
            size = None if data is None else task.destination.stat().st_size
            note = "; ".join(filter(None, [_DIFFERS * differs, edit.note, *notes]))
            record = replace(record, note=note, size=size, has_layers=has_layers)
            if self.records:
                self.records.forget(task.name)
                self.records.save(record, pictures)
        return record

    def fail(self, task: Task, cause: str) -> Record:
        """The record of an error. That of a result which is being kept is not given up for it."""
        record = Record(task.name, digest(task.origin), "error", self.job, note=cause)
        if self.records and not self._earlier(task):
            with suppress(OSError):  # The error may be a full disk.
                self.records.forget(task.name)
                self.records.save(record)
        return record

    def _earlier(self, task: Task) -> Record | None:
        """The task's record, if it stays and is true of the result as that is now."""
        record = self.records.load(task.name) if self.records else None
        if record is None or record.status == "error":
            return None
        if self.keeps(task):
            return record if record.size == task.destination.stat().st_size else None
        return record if self.dry_run and not self.overwrite and record.size is None else None

    def _clear(self, task: Task) -> None:
        """Remove what described an earlier result, so that a kill cannot leave it beside the new one."""
        record = self.records.load(task.name) if self.records else None
        if self.with_layers or (record and record.has_layers):
            for name in layers.NAMES:
                (task.layers / name).unlink(missing_ok=True)
        if self.records:
            self.records.forget(task.name)


def _encoded(task: Task, photo: Photo, after: np.ndarray, edit: Edit) -> tuple[bytes, list[str]]:
    # Only a change of suffix asks for another format; a misnamed file keeps its true one.
    wanted = format_named(task.destination)
    file_format = wanted if wanted and wanted != format_named(task.source) else photo.format
    if after is photo.upright and file_format == photo.format:
        return photo.data, []
    return encode(photo, after, file_format, everywhere=edit.faces is None)


def _write_layers(task: Task, photo: Photo, after: np.ndarray, data: bytes | None, with_flare: bool) -> None:
    if data and photo.format == "JPEG" and (written := decode(data)).format == "JPEG":
        after = written.upright  # Compression has moved the pixels a little.
    for name, layer in layers.encode_layers(photo, after, with_flare):
        if not (task.layers / name).exists():
            write_atomically(task.layers / name, layer)


def _described(job: str, task: Task, photo: Photo, after: np.ndarray, edit: Edit) -> tuple[Record, list[bytes]]:
    faces = edit.faces or []
    views = [compare(photo, after, face.eyes, _caption(number, face.shares)) for number, face in enumerate(faces, 1)]
    views = views or [compare(photo, after)]
    status: Outcome = "no-face" if edit.faces is not None and not faces else "clean"
    if after is not photo.upright:
        status = "review" if any(face.shares.needs_review for face in faces) else "fixed"
    change, previews = max(view.change for view in views), [view.preview for view in views]
    record = Record(task.name, digest(task.origin), status, job, digest(photo.data), change=change, previews=previews)
    if edit.faces is not None:
        glare = max((face.shares.glare for face in faces), default=0.0)
        invented = max((face.shares.invented for face in faces), default=0.0)
        record = replace(record, faces=len(faces), glare=glare, invented=invented)
    return record, [view.jpeg for view in views]


def _caption(number: int, shares: EyeShares) -> str:
    glare = f": {shares.glare:.0%} of the eyes under glare, {shares.invented:.0%} invented" * bool(shares.glare)
    return f"Face {number}{glare}" + ". Check the irises." * shares.needs_review
