"""Getting a zoo model's files, checked against the catalogue."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from dl2g_plugin.errors import InputError, naming_download
from dl2g_plugin.folders import new_folder
from dl2g_plugin.zoo.catalogue import WEIGHTS, Entry


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fetch(entry: Entry, **hub_arguments: Any) -> Path:
    """The folder of a model: in the package, or in the Hub's cache, from which it loads offline the next time."""
    folder = WEIGHTS / entry.name
    hub_arguments["revision"] = entry.revision
    for name, expected in entry.files.items():
        if entry.repository:
            with naming_download(f"{entry.name} ({entry.origin}, {name})"):
                path = Path(hf_hub_download(entry.repository, name, **hub_arguments))
            folder = path.parents[name.count("/")]
        if sha256(folder / name) != expected:
            if entry.repository:
                (folder / name).resolve().unlink()  # So that the next attempt downloads it again.
                (folder / name).unlink(missing_ok=True)
            cure = "try again" if entry.repository else "reinstall dl2g-plugin"
            raise InputError(f"{entry.name}: {name} does not match its SHA-256 in the catalogue; {cure}")
    return folder


def download(entry: Entry, out: Path) -> None:
    """Copy a model into a new or empty folder."""
    with new_folder(out) as staging:
        source = fetch(entry)
        for name in entry.files:
            (staging / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, staging / name)
