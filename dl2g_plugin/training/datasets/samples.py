"""What a sample holds, and how any dataset's samples reach the loop.

`lq` and `gt` are 3xHxW sRGB in [0, 1]. `masks` has the lens, glare and lost planes, and `eyewear` is an index into
`EYEWEAR`. `known` is 0 where the target is not to be trusted, and `region` is 1 where validation scores. `edit_mask`,
if there is one, is the eye area as a file gave it. A flare sample has instead the `gamma` that
encodes it, and perhaps its `flare` layer or its coloured `flare_mask`. A dataset need give only `lq` and `gt`.
"""

import random
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from dl2g_plugin.archs.dem import EYEWEAR
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.photos.paired import changed_pixels

Sample = dict[str, Tensor]


def share_of(files: list[Path], opt: dict[str, Any]) -> list[Path]:
    """The photos of a dataset's phase, if some are held out for validation."""
    if not opt["holdout"]:
        return files
    if len(files) < 2:
        raise InputError(f"{opt['dataroot_gt']}: training and validation need a photo each, and there is one")
    files = sorted(files, key=lambda path: zlib.crc32(path.name.encode(errors="replace")))
    held = min(len(files) - 1, max(2, round(len(files) * opt["holdout"])))
    return files[:held] if opt["phase"] == "val" else files[held:]


def as_tensors(planes: dict[str, np.ndarray], mirrored: bool) -> Sample:
    """float32 CxHxW tensors from HxW or HxWxC arrays."""
    direction = -1 if mirrored else 1
    return {
        key: torch.from_numpy(np.atleast_3d(plane)[:, ::direction].astype(np.float32, order="C")).permute(2, 0, 1)
        for key, plane in planes.items()
    }


def derived_masks(image: np.ndarray, target: np.ndarray, lens: np.ndarray | None = None) -> np.ndarray:
    """The HxWx3 masks of a real uint8 pair. Without a lens mask, the lenses are wherever glare is near."""
    glare = changed_pixels(image, target)
    if lens is None:
        lens = cv2.dilate(glare.astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
    return np.dstack([lens, glare, glare & (image.mean(-1) > 240)])


def completed(sample: dict[str, Any]) -> Sample:
    image, target = sample["lq"], sample["gt"]
    if image.shape != target.shape:
        names = sample.get("lq_path", "lq"), sample.get("gt_path", "gt")
        raise InputError(f"{names[0]} is {tuple(image.shape)}, but {names[1]} is {tuple(target.shape)}")
    tensors = {key: value for key, value in sample.items() if isinstance(value, Tensor)}
    if "gamma" in tensors:
        return tensors
    if "masks" not in tensors:
        pictures = (to_uint8(picture.permute(1, 2, 0).numpy()) for picture in (image, target))
        tensors |= as_tensors({"masks": derived_masks(*pictures)}, mirrored=False)
    everywhere = torch.ones_like(image[:1])
    return {"known": everywhere, "region": everywhere, "eyewear": torch.tensor(EYEWEAR.index("clear"))} | tensors


class Seeded(Dataset):
    """Indexed by `(position, index)`. The global generators are seeded from the position first, so a dataset's
    augmentation does not depend on workers or on where a run resumed.

    Being defined here, it also makes a spawned worker import this package before BasicSR.
    """

    def __init__(self, dataset: Any, seed: int) -> None:
        self.dataset, self.seed = dataset, seed

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: tuple[int, int]) -> Sample | InputError:
        position, index = key
        seed = int(np.random.SeedSequence([self.seed, position]).generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (BasicSR's datasets draw from it)
        torch.default_generator.manual_seed(seed)
        try:
            return completed(self.dataset[index])
        except InputError as error:
            return error  # Raised in a worker, it would arrive wrapped in a traceback.


def collate(samples: list[Any]) -> Sample | InputError:
    return next((sample for sample in samples if isinstance(sample, InputError)), None) or default_collate(samples)


def checked(batch: Sample | InputError) -> Sample:
    if isinstance(batch, InputError):
        raise batch
    return batch
