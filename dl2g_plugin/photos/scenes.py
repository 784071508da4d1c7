"""Folders of scenes for synthetic lenses to reflect, and for synthetic flare to fall on."""

from pathlib import Path

import cv2
import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import resize
from dl2g_plugin.photos.reading import read_photo
from dl2g_plugin.photos.sources import source_files
from dl2g_plugin.synthesis.eyeglass.sources import Surroundings
from dl2g_plugin.synthesis.night.scenery import Backdrops


def load_surroundings(panoramas: str | Path | None, photos: str | Path | None) -> Surroundings:
    """Radiance `.hdr` panoramas from one folder and ordinary photos from another. Either may be `None`."""
    files = scene_files(photos) if photos else []
    return Surroundings(_load_panoramas(panoramas), [resize(read_photo(path).view, 192, 192) for path in files])


def scene_files(source: str | Path) -> list[Path]:
    """The photos in a folder; for `demo`, scikit-image's public-domain rocket and astronaut."""
    return source_files(source, ["rocket.jpg", "astronaut.png"])


def load_backdrops(files: list[Path], panoramas: str | Path | None, size: int) -> Backdrops:
    """Scenes for night pairs of side `size`. Photos are kept in memory, a little larger than that."""

    def reduced(path: Path) -> np.ndarray:
        photo = read_photo(path).view
        scale = min(1, 1.25 * size / min(photo.shape[:2]))
        return resize(photo, round(photo.shape[1] * scale), round(photo.shape[0] * scale))

    return Backdrops.of(list(map(reduced, files)), _load_panoramas(panoramas))


def _load_panoramas(folder: str | Path | None) -> list[np.ndarray]:
    files = sorted(Path(folder).rglob("*.hdr")) if folder else []
    if folder and not files:
        raise InputError(f"{folder}: not a folder with .hdr panoramas in it")
    return [_read_panorama(path) for path in files]


def _read_panorama(path: Path) -> np.ndarray:
    stored = np.fromfile(path, np.uint8)
    panorama = cv2.imdecode(stored, cv2.IMREAD_UNCHANGED) if stored.size else None
    if panorama is None or panorama.dtype != np.float32:
        raise InputError(f"{path}: not a Radiance HDR file")
    width = min(panorama.shape[1], 2048)
    return resize(cv2.cvtColor(panorama, cv2.COLOR_BGR2RGB), width, width // 2)
