"""Folders of glare pairs, in the layouts of ReyeR and SHIQ. Files are paired by name, never by position."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_mask
from dl2g_plugin.photos.listing import list_photos
from dl2g_plugin.photos.reading import read_photo

_CHANGED = 8  # Levels. Two real exposures differ a little everywhere.


@dataclass(frozen=True)
class PairFiles:
    name: str
    input: Path
    target: Path
    mask: Path | None
    mask_is_answer: bool = False  # The mask marks the glare itself, so it must not be given to a model.


@dataclass(frozen=True)
class Pair:
    """uint8 RGB pictures, and the boolean mask if there is a file for it."""

    input: np.ndarray
    target: np.ndarray
    mask: np.ndarray | None


def by_name(folder: Path) -> dict[str, Path]:
    """A folder's pictures by their path without its suffix, so that a JPEG can be the partner of a PNG."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files: dict[str, Path] = {}
    for path in list_photos(folder):
        if (first := files.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
            raise InputError(f"{path} and {first.name} have the same name, so they cannot be paired")
    if not files:
        raise InputError(f"{folder}: the folder holds no pictures")
    return files


def require_partners(groups: Mapping[str, Mapping[str, object]]) -> None:
    """Every group, keyed by where it was looked for, must have every name."""
    for files in groups.values():
        for place, partners in groups.items():
            if alone := sorted(files.keys() - partners.keys()):
                more = f" (nor have {len(alone) - 1} more)" if len(alone) > 1 else ""
                raise InputError(f"{files[alone[0]]} has no partner in {place}{more}")


def find_pairs(root: Path) -> list[PairFiles]:
    """The pairs in `specular/`, `gt/` and perhaps `mask/`; or else those named NNNNN_A, NNNNN_D and NNNNN_T."""
    if (root / "specular").is_dir() or (root / "gt").is_dir():
        folders = [root / "specular", root / "gt", *([root / "mask"] if (root / "mask").is_dir() else [])]
        return matched({str(folder): by_name(folder) for folder in folders})
    files = by_name(root)
    kinds = {kind: {name[:-2]: path for name, path in files.items() if name.endswith(f"_{kind}")} for kind in "ADT"}
    if not (kinds["A"] or kinds["D"]):
        raise InputError(
            f"{root}: expected the folders specular/ and gt/, or files named like 00001_A.png and 00001_D.png"
        )
    groups = {f"{root / '*'}_{kind}": group for kind, group in kinds.items() if group or kind != "T"}
    return matched(groups, mask_is_answer=True)


def matched(groups: dict[str, dict[str, Path]], mask_is_answer: bool = False) -> list[PairFiles]:
    """The pairs in two or three groups of files by name: inputs, targets and perhaps masks."""
    require_partners(groups)
    inputs, targets, *masks = groups.values()
    return [
        PairFiles(name, inputs[name], targets[name], masks[0][name] if masks else None, mask_is_answer)
        for name in sorted(inputs)
    ]


def read_pair(files: PairFiles, size: int | None = None) -> Pair:
    """Decode a pair, squashed to `size` by `size` if that is given."""
    paths = [files.input, files.target, *([files.mask] if files.mask else [])]
    image, target, *masks = read_same_size(paths)
    mask = squash(to_mask(masks[0]).astype(np.float32), size, cv2.INTER_AREA) > 0.5 if masks else None
    return Pair(squash(image, size), squash(target, size), mask)


def read_same_size(paths: Iterable[Path]) -> list[np.ndarray]:
    pictures = {path: read_photo(path).view for path in paths}
    first, expected = next(iter(pictures.items()))
    for path, picture in pictures.items():
        if picture.shape != expected.shape:
            raise InputError(f"{path} is {size_of(picture)}, but {first} is {size_of(expected)}")
    return list(pictures.values())


def size_of(picture: np.ndarray) -> str:
    return f"{picture.shape[1]}x{picture.shape[0]}"


def squash(picture: np.ndarray, size: int | None, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    """The paper's resizing: OpenCV's bicubic, whatever the aspect ratio."""
    return cv2.resize(picture, (size, size), interpolation=interpolation) if size else picture


def changed_pixels(image: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Where two uint8 pictures differ by more than noise."""
    return np.abs(cv2.blur(image.astype(np.float32) - target, (3, 3))).max(-1) > _CHANGED
