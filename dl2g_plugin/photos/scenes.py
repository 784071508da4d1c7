"""Folders of scenes for synthetic lenses to reflect."""

from pathlib import Path

import cv2
import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import resize
from dl2g_plugin.photos.reading import list_photos, read_photo
from dl2g_plugin.synthesis.eyeglass.sources import Surroundings


def load_surroundings(panoramas: str | Path | None, photos: str | Path | None) -> Surroundings:
    """Radiance `.hdr` panoramas from one folder and ordinary photos from another. Either may be `None`."""
    panorama_files = sorted(Path(panoramas).rglob("*.hdr")) if panoramas else []
    photo_files = list_photos(Path(photos)) if photos else []
    for folder, files, kind in ((panoramas, panorama_files, ".hdr panoramas"), (photos, photo_files, "photos")):
        if folder and not files:
            raise InputError(f"{folder}: not a folder with {kind} in it")
    return Surroundings(
        [_read_panorama(path) for path in panorama_files],
        [resize(read_photo(path).view, 192, 192) for path in photo_files],
    )


def _read_panorama(path: Path) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    panorama = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if panorama is None or panorama.dtype != np.float32:
        raise InputError(f"{path}: not a Radiance HDR file")
    width = min(panorama.shape[1], 2048)
    return resize(cv2.cvtColor(panorama, cv2.COLOR_BGR2RGB), width, width // 2)
