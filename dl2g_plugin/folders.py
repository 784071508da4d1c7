"""The folders that jobs write their output into."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from dl2g_plugin.errors import InputError


def require_empty(folder: Path) -> None:
    """Refuse a folder in which writing could replace something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; name a new or empty folder")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A place to write a pipeline, which moves into `out` only once it is whole."""
    require_empty(out)
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent, prefix=".") as staging:
        yield Path(staging)
        out.mkdir(exist_ok=True)
        for part in sorted(Path(staging).iterdir(), key=lambda part: part.name == "model_index.json"):
            shutil.move(part, out / part.name)


def save_png(picture: np.ndarray, folder: Path, name: str) -> Path:
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, compress_level=1)
    return path
