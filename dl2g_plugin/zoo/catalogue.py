"""The models that can be loaded by name, as `catalogue.json` lists them."""

import json
from dataclasses import dataclass
from pathlib import Path

from dl2g_plugin.errors import InputError

DEFAULT_MODEL = "dl2g-small"
DEFAULT_FLARE_MODEL = "fgrnet-small"
DEFAULT_LICENCE = "cc-by-nc-sa-4.0"  # Of dl2g-small and of the published flare data. It passes on to what they train.
FLARE_LICENCE = "cc-by-sa-4.0"  # Of fgrnet-small. Its share-alike term forbids adding a non-commercial one.
CATALOGUE_FILE = Path(__file__).with_name("catalogue.json")
WEIGHTS = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Entry:
    """A pipeline that is bundled in `weights/<name>`, or is the Hub `repository` at the commit `revision`."""

    name: str
    task: str
    licence: str
    size: int  # Bytes.
    files: dict[str, str]  # The SHA-256 of each file, by its path in the pipeline folder.
    repository: str | None = None
    revision: str | None = None

    @property
    def origin(self) -> str:
        return f"{self.repository}@{self.revision}" if self.repository else "bundled"


CATALOGUE = {entry["name"]: Entry(**entry) for entry in json.loads(CATALOGUE_FILE.read_bytes())}


def lookup(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(f"{name}: no such model; the zoo has {', '.join(CATALOGUE)}")
    return CATALOGUE[name]


def markdown_table() -> str:
    """The table at the top of model_zoo.md."""
    rows = [f"| `{e.name}` | {e.task} | {e.size / 1e6:.1f} MB | {e.licence} | {e.origin} |" for e in CATALOGUE.values()]
    return "\n".join(["| Model | Task | Size | Licence | From |", "|---|---|---|---|---|", *rows])
