"""Eye bands with synthetic glare, made on demand from a folder of faces."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from basicsr.utils import get_root_logger
from torch.utils.data import Dataset

from dl2g_plugin.archs.dem import EYEWEAR
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import BandLayout, between, cut_band, face_to_image, resize, scored_region, transform
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.photos.inspection import inspect
from dl2g_plugin.photos.portraits import Portrait, face_files, load_portrait, read_labels
from dl2g_plugin.photos.scenes import load_surroundings
from dl2g_plugin.photos.sources import DEMO
from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas, offset_outline
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.synthesis.eyeglass.reflection import LENS_HALF_WIDTH
from dl2g_plugin.synthesis.eyeglass.sources import SPAN
from dl2g_plugin.synthesis.eyeglass.variety import regraded
from dl2g_plugin.synthesis.fields import log_uniform, pick
from dl2g_plugin.training.datasets.options import SyntheticOptions
from dl2g_plugin.training.datasets.samples import Sample, as_tensors, share_of
from dl2g_plugin.training.stored import load_stage

# How often each kind of sample is drawn: (the face's own eyewear, the eyewear drawn on it, it has glare to remove).
_MIX = {
    ("none", "clear", True): 47.0,
    ("clear", None, True): 10.0,
    ("faint", None, True): 12.0,
    ("none", "clear", False): 15.0,
    ("clear", None, False): 4.0,
    ("glare", None, False): 1.5,
    ("none", None, False): 5.5,
    ("dark", None, False): 2.0,
    ("none", "dark", False): 3.0,
}
_MIRRORED = ("scene", "sky", "veil", "softbox", "spots")  # Sunglasses often show a whole view.
_DOUBT = 0.7
_WORTH_LIFTING = 2.5  # The least light on a lens, summed over its pixels.
_TIGHT = BandLayout(width=128, height=48)
_TIGHT_EYE_ROWS = (14, 25)


class SyntheticGlareDataset(Dataset):
    """Sample `i` depends only on the options and on `i`."""

    def __init__(self, opt: dict[str, Any]) -> None:
        self.opt = opt = SyntheticOptions.check(opt, "dataset")
        self.layout = BandLayout()
        self.portraits = self._load_portraits()
        glary = (face for label in ("faint", "glare") for face in self.portraits.get(label, ()))
        self.surroundings = replace(
            load_surroundings(opt["dataroot_panoramas"], opt["dataroot_scenes"]),
            reflections=[light for face in glary for light in _reflections(face, self.layout)],
        )
        self.mix = {
            kind: weight for kind, weight in _MIX.items() if kind[0] in self.portraits and (kind[2] or opt["negatives"])
        }
        if not any(glare for _, _, glare in self.mix):
            raise InputError(
                f"{opt['dataroot_gt']}: no {opt['phase']} photo shows a face with no glasses or clean ones"
            )

    def _load_portraits(self) -> dict[str, list[Portrait]]:
        opt, logger = self.opt, get_root_logger()
        if opt["dataroot_gt"] == DEMO:
            logger.info(
                f"{opt['name']}: built-in DEMO data, a single public-domain face. It shows that training runs and "
                "cannot give a useful model. Set datasets:train:dataroot_gt to a folder of face photos."
            )
        labels = read_labels(opt["eyewear_labels"])
        dem = load_stage(opt["inspector"], "dem").network if opt["inspector"] else None
        files, portraits = self._files(), defaultdict(list)
        logger.info(f"{opt['name']}: finding the faces in {len(files):,} photos")
        for path in files:
            if portrait := load_portrait(path, 1.5 * self.layout.eye_distance):
                portrait = inspect(portrait, labels.get(path.name), dem)
                portraits[str(portrait.eyewear)].append(portrait)
        counts = ", ".join(f"{label} {len(faces):,}" for label, faces in sorted(portraits.items()))
        logger.info(f"{opt['name']}: faces by eyewear: {counts or 'no face found'}")
        return dict(portraits)

    def _files(self) -> list[Path]:
        files = face_files(self.opt["dataroot_gt"])
        return files if self.opt["dataroot_gt"] == DEMO else share_of(files, self.opt)

    def __len__(self) -> int:
        return self.opt["num_samples"]

    def __getitem__(self, index: int) -> Sample:
        if not 0 <= index < len(self):
            raise IndexError(index)
        rng = np.random.default_rng([self.opt["seed"], index])
        layout = replace(_TIGHT, eye_row=rng.uniform(*_TIGHT_EYE_ROWS)) if self.opt["tight"] else self.layout
        label, drawn, glare = pick(rng, self.mix)
        portrait = self.portraits[label][rng.integers(len(self.portraits[label]))]

        shot, stretch = _shot(layout, rng), log_uniform(rng, 0.88, 1.14)
        found = portrait.eyes + _detector_error(rng) @ face_to_image(portrait.eyes)[:2, :2].T
        to_shot = between(found, shot.eyes, stretch)
        eyes = transform(to_shot, portrait.eyes)
        to_face = np.linalg.inv(face_to_image(eyes)) @ to_shot @ face_to_image(portrait.eyes)
        pair = render_pair(
            regraded(cut_band(portrait.image, found, shot, stretch), rng),
            eyes,
            rng,
            lenses=None if drawn else [transform(to_face, lens) for lens in portrait.lenses],
            glare=glare or drawn == "dark",
            sunglasses=drawn == "dark",
            sources=_MIRRORED if drawn == "dark" else None,
            surroundings=self.surroundings,
            hide_an_eye=rng.random() < self.opt["hidden_eyes"],
        )

        known = np.ones((layout.height, layout.width), np.float32)
        if portrait.own_glare is not None:
            warp = between(found, layout.eyes, stretch) @ between(self.layout.eyes, portrait.eyes)
            known -= cv2.warpAffine(portrait.own_glare, warp[:2], known.shape[::-1])
        masks = cv2.resize(cv2.merge([pair.lens, pair.glare, pair.lost]), known.shape[::-1])
        if label == "faint":  # It may have glare that DEM missed, which must not be learnt as part of a face.
            known *= 1 - _DOUBT * masks[..., 0] * (1 - cv2.dilate(masks[..., 1], None))
        planes = {
            "lq": to_float(resize(pair.input, layout.width, layout.height)),
            "gt": to_float(resize(pair.target, layout.width, layout.height)),
            "masks": masks,
            "known": known,
            "region": known * scored_region(known.shape, layout.eyes),
        }
        worn = drawn or ("clear" if portrait.lenses else label)
        return as_tensors(planes, mirrored=rng.choice([-1, 1]) < 0) | {"eyewear": torch.tensor(EYEWEAR.index(worn))}


def _reflections(portrait: Portrait, layout: BandLayout) -> Iterator[np.ndarray]:
    """The real glare on each lens that has enough, laid out like a source."""
    assert portrait.lifted is not None
    canvas = FaceCanvas(portrait.lifted.shape, layout.eyes)
    side = round(2 * SPAN * LENS_HALF_WIDTH * layout.eye_distance)
    for lens in portrait.lenses:
        light = portrait.lifted * canvas.fill([offset_outline(lens, -0.02)])
        if light.sum() > _WORTH_LIFTING:
            middle = transform(canvas.matrix, (lens.min(0) + lens.max(0)) / 2).round()
            yield cv2.warpAffine(light, np.column_stack([np.eye(2), side // 2 - middle]), (side, side))


def _detector_error(rng: np.random.Generator) -> np.ndarray:
    """How far each found eye is from the true one, in eye distances. Glare makes the points drift."""
    return (rng.normal(0, 0.025, (2, 2)) + rng.normal(0, 0.025, 2)) * (2 if rng.random() < 0.15 else 1)


def _shot(layout: BandLayout, rng: np.random.Generator) -> BandLayout:
    """The size at which a pair is photographed, from a webcam's to a studio's. It is then resized like any photo."""
    zoom = pick(rng, {1.0: 3, rng.uniform(0.9, 1.15): 3, log_uniform(rng, 0.42, 0.9): 1.5, rng.uniform(1.15, 1.6): 1.5})
    unit = math.gcd(layout.width, layout.height)
    return layout.resized(*(side // unit * round(unit * zoom) for side in (layout.width, layout.height)))
