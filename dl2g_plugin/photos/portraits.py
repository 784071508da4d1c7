"""Folders of face photos, read as raw material for synthetic pairs."""

import csv
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import cv2
import numpy as np
from platformdirs import user_cache_path

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import eye_distance
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.photos.reading import read_photo
from dl2g_plugin.photos.sources import source_files

# No glasses; clean lenses; lenses with a trace of glare; lenses with glare; sunglasses; not to be used.
LABELS = ("none", "clear", "faint", "glare", "dark", "skip")
_MARGIN = 2.3  # Eye distances kept on each side of the midpoint of the eyes.


@dataclass(frozen=True)
class Portrait:
    """The largest face of a photo, cropped without turning."""

    name: str
    image: np.ndarray
    eyes: np.ndarray
    eyewear: str | None = None  # One of LABELS, once known.
    lenses: Sequence[np.ndarray] = field(default_factory=tuple)  # Outlines in face coordinates.
    own_glare: np.ndarray | None = None  # uint8 mask, in the default eye band, of glare that the photo may have.
    lifted: np.ndarray | None = None  # The linear luminance that DEM took from the default eye band, if it has glare.


def face_files(source: str | Path) -> list[Path]:
    """The photos in a folder; for `demo`, scikit-image's public-domain astronaut."""
    return source_files(source, ["astronaut.png"])


def read_labels(tables: Iterable[str | Path]) -> dict[str, str]:
    """Eyewear by file name, from CSV files with the columns `file` and `eyewear`. A later table overrules."""
    labels = {}
    for table in tables:
        try:
            rows = csv.DictReader(Path(table).read_text("utf-8-sig").splitlines(), restval="")
        except UnicodeDecodeError as error:
            raise InputError(f"{table}: not UTF-8 text; save it as CSV UTF-8") from error
        if not {"file", "eyewear"} <= set(rows.fieldnames or ()):
            raise InputError(f"{table}: the first line must name the columns file and eyewear, between commas")
        for row in filter(lambda row: row["file"].strip(), rows):
            if (label := row["eyewear"].strip().lower()) not in LABELS:
                raise InputError(f"{table}, line {rows.line_num}: {label!r} is not one of {', '.join(LABELS)}")
            labels[Path(row["file"].strip().replace("\\", "/")).name] = label
    return labels


def load_portrait(path: Path, largest_eye_distance: float) -> Portrait | None:
    """The photo's largest face, reduced to at most the given size, or `None` if it shows no face."""
    photo = read_photo(path).view
    eyes = remembered_eyes(photo)
    if not eyes.size:
        return None
    reach = _MARGIN * eye_distance(eyes)
    left, top = np.maximum(eyes.mean(0) - reach, 0).astype(int)
    right, bottom = np.ceil(eyes.mean(0) + reach).astype(int)
    image, eyes = photo[top:bottom, left:right].copy(), eyes - [left, top]
    if (scale := largest_eye_distance / eye_distance(eyes)) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        eyes = (eyes + 0.5) * scale - 0.5
    return Portrait(path.name, image, eyes)


def remembered_eyes(photo: np.ndarray) -> np.ndarray:
    """The largest face's eyes, or an empty array. Finding them is slow, so they are cached under the pixels' hash."""
    key = hashlib.sha256(str(photo.shape).encode() + photo.tobytes()).hexdigest()
    entry = user_cache_path("dl2g") / "eyes" / f"{key}.npy"
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=entry.parent, delete=False) as stream:
            np.save(stream, next(iter(find_eyes(photo)), np.empty((0, 2))))
        Path(stream.name).replace(entry)
    return np.load(entry)
