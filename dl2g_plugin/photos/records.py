"""What the report says of each photo, kept beside the results so that a rerun still knows it."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Literal

from dl2g_plugin.photos.listing import RECORDS
from dl2g_plugin.photos.writing import write_atomically

Outcome = Literal["error", "review", "fixed", "no-face", "clean"]  # Worst first.


@dataclass(frozen=True)
class Preview:
    """A face, or the whole photo. If it `changed`, its picture has the result below the original."""

    width: int
    height: int
    changed: bool
    caption: str = ""


@dataclass(frozen=True)
class Record:
    """One row of the report. Shares run from 0 to 1, and are those of the photo's worst face."""

    name: str  # The path below the output folder.
    origin: str  # A digest of the input folder, whose path is nobody else's business.
    status: Outcome
    job: str  # The command that made it.
    original: str = ""  # A digest of the input file, by which it is known if its folder moves.
    faces: int | None = None
    glare: float | None = None
    invented: float | None = None
    change: float | None = None  # Root mean square, in the preview that changed most.
    note: str = ""
    size: int | None = None  # Of the result, if there is one.
    has_layers: bool = False
    previews: Sequence[Preview] = field(default=(), repr=False)

    @property
    def preview_files(self) -> list[str]:
        """Relative to the output folder."""
        return [f"{RECORDS}/{digest(self.name)}-{index}.jpg" for index in range(len(self.previews))]


def digest(path: str | bytes | Path) -> str:
    """A short, safe name for any path or content."""
    return sha256(os.fsencode(path)).hexdigest()[:24]


@dataclass(frozen=True)
class Records:
    """The records of one output folder. Each has its own file, so processes need no lock."""

    out: Path

    def load(self, name: str) -> Record | None:
        return _read(self._path(name))

    def save(self, record: Record, pictures: Sequence[bytes] = ()) -> None:
        for name, picture in zip(record.preview_files, pictures, strict=True):
            write_atomically(self.out / name, picture)
        write_atomically(self._path(record.name), json.dumps(asdict(record)).encode())

    def forget(self, name: str) -> None:
        record = self.load(name)
        for path in (self._path(name), *(self.out / file for file in (record.preview_files if record else ()))):
            path.unlink(missing_ok=True)

    def current(self, origins: Iterable[Path]) -> list[Record]:
        """All records, after forgetting those whose result is gone or, if they have none, whose original is."""
        folders, records = {digest(origin): origin for origin in origins}, []
        for record in filter(None, map(_read, sorted((self.out / RECORDS).glob("*.json")))):
            folder = folders.get(record.origin) if record.size is None else self.out
            if folder is None or os.path.lexists(folder / record.name):
                records.append(record)
            else:
                self.forget(record.name)
        return records

    def _path(self, name: str) -> Path:
        return self.out / RECORDS / f"{digest(name)}.json"


def _read(path: Path) -> Record | None:
    try:
        fields = json.loads(path.read_bytes())
        return Record(**fields | {"previews": [Preview(**preview) for preview in fields["previews"]]})
    except (OSError, ValueError, TypeError, KeyError):
        return None  # The photo is examined again.
