"""Building any registered dataset, with the checks that BasicSR's paired dataset lacks."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from basicsr.data import build_dataset
from basicsr.data.paired_image_dataset import PairedImageDataset
from basicsr.utils import FileClient
from basicsr.utils.registry import DATASET_REGISTRY

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.paired import by_name, read_same_size, require_partners, size_of
from dl2g_plugin.training.datasets.samples import Seeded
from dl2g_plugin.training.schema import entries, require_known


def seeded_dataset(options: dict[str, Any], seed: int) -> Seeded:
    require_known([options["type"]], entries(DATASET_REGISTRY), f"datasets:{options['phase']}: unknown type")
    dataset = _checked_pairs(options) if options["type"] == PairedImageDataset.__name__ else build_dataset(options)
    if not len(dataset):
        raise InputError(f"datasets:{options['phase']}: the dataset is empty")
    return Seeded(dataset, seed)


def _checked_pairs(options: dict[str, Any]) -> PairedImageDataset:
    """BasicSR crops pictures of different sizes to fit, and names no file when one is corrupt. So read each once."""
    roots = {key: Path(options[f"dataroot_{key}"]) for key in ("lq", "gt")}
    lmdb = options["io_backend"].get("type") == "lmdb"
    if lmdb:
        require_partners({str(root): _lmdb_keys(root) for root in roots.values()})
    elif not options["meta_info_file"]:
        targets = {options["filename_tmpl"].format(name): path for name, path in by_name(roots["gt"]).items()}
        require_partners({str(roots["lq"]): by_name(roots["lq"]), str(roots["gt"]): targets})
    try:
        dataset = build_dataset(options)
    except (AssertionError, ValueError) as error:
        raise InputError(f"{roots['lq']} and {roots['gt']}: {error}") from error
    dataset.paths.sort(key=lambda paths: paths["gt_path"])  # It lists files in the disk's order.

    client = (
        FileClient("lmdb", db_paths=[str(root) for root in roots.values()], client_keys=list(roots)) if lmdb else None
    )
    for paths in dataset.paths:
        if client:
            pictures = [
                _decode(client.get(paths["gt_path"], key), root / paths["gt_path"]) for key, root in roots.items()
            ]
            if pictures[0].shape != pictures[1].shape:
                raise InputError(
                    f"{roots['lq'] / paths['gt_path']} is {size_of(pictures[0])}, its target {size_of(pictures[1])}"
                )
        else:
            pictures = read_same_size(Path(paths[f"{key}_path"]) for key in roots)
        if options["phase"] == "train" and min(pictures[0].shape[:2]) < options["gt_size"]:
            raise InputError(f"{paths['gt_path']} is {size_of(pictures[0])}, smaller than gt_size")
    for database in client.client._client.values() if client else ():
        database.close()  # LMDB opens a folder only once in a process.
    return dataset


def _lmdb_keys(root: Path) -> dict[str, Path]:
    keys = (line.split(".")[0] for line in (root / "meta_info.txt").read_text().splitlines())
    return {key: root / key for key in keys}


def _decode(data: bytes | None, name: Path) -> np.ndarray:
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if picture is None:
        raise InputError(f"{name}: missing or damaged")
    return picture
