"""Which files in a folder are photos."""

from collections.abc import Iterable
from pathlib import Path

from dl2g_plugin.photos.formats import format_named

# The folders that a batch makes beside its results.
LAYERS = "layers"
RECORDS = ".dl2g"  # Hidden, so that nothing takes the previews for photos.

Inputs = str | Path | Iterable[str | Path]


def as_paths(inputs: Inputs) -> list[Path]:
    return [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]


def list_files(folder: Path) -> list[Path]:
    """Everything under `folder` but its folders, sorted. Links to folders are not followed.

    The layers that a batch wrote there are left out, so that its results can be the input of another.
    """
    layers = {records.with_name(LAYERS) for records in folder.rglob(RECORDS)}
    files = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return sorted(path for path in files if layers.isdisjoint(path.parents))


def is_photo(relative: Path) -> bool:
    """Whether a path below an input folder has a photo's suffix and is not hidden."""
    return format_named(relative) is not None and not any(part.startswith(".") for part in relative.parts)


def list_photos(folder: Path) -> list[Path]:
    """The photos under `folder`, sorted, without hidden files."""
    return [path for path in list_files(folder) if is_photo(path.relative_to(folder))]
