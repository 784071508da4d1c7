"""Folders of face photos, read as raw material for synthetic pairs."""

import csv
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import cv2
import numpy as np
import torch
from platformdirs import user_cache_path
from skimage import data

from dl2g_plugin.archs.dem import DEM, EYEWEAR
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import BandLayout, cut_band, eye_distance
from dl2g_plugin.imaging.colour import to_float, to_linear
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.imaging.lenses import lens_outlines
from dl2g_plugin.photos.listing import list_photos
from dl2g_plugin.photos.reading import read_photo

DEMO = "demo"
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
    if source == DEMO:
        return [Path(data.data_dir) / "astronaut.png"]
    if not Path(source).is_dir():
        raise InputError(f"{source}: no such folder")
    if files := list_photos(Path(source)):
        return files
    raise InputError(f"{source}: the folder holds no photos")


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


@torch.no_grad()
def inspect(portrait: Portrait, label: str | None, dem: DEM | None) -> Portrait:
    """The portrait with its eyewear settled. A trained DEM supplies a missing label, and traces real lenses.

    Glasses whose lenses cannot be traced are labelled `skip`. Without a DEM, an unlabelled face counts as bare.
    """
    if label in ("none", "dark", "skip"):
        return replace(portrait, eyewear=label)
    if dem is None:
        return replace(portrait, eyewear="skip" if label else "none")
    layout = BandLayout()
    band = to_float(cut_band(portrait.image, portrait.eyes, layout))
    estimate = dem(torch.from_numpy(band).permute(2, 0, 1)[None].to(dem.device))
    if label is None and (seen := EYEWEAR[estimate.eyewear_logits.argmax()]) != "clear":
        return replace(portrait, eyewear=seen)
    lens = estimate.mask_logits[0, 0].sigmoid().cpu().numpy()
    restored = estimate.restored[0].clamp(0, 1).permute(1, 2, 0).cpu().numpy()
    removed = np.abs(band - restored).max(2)
    if label is None:
        label = "glare" if (removed > 0.06).mean() > 0.003 else "faint"
    suspect = {"clear": np.zeros_like(lens, bool), "faint": removed > 0.025, "glare": lens > 0.3}[label]
    own_glare = cv2.dilate(suspect.astype(np.uint8), np.ones((5, 5), np.uint8))
    lenses = lens_outlines(lens, layout)
    lifted = None if label == "clear" else np.maximum((to_linear(band) - to_linear(restored)).mean(2), 0)
    return replace(portrait, eyewear=label if lenses else "skip", lenses=lenses, own_glare=own_glare, lifted=lifted)
