"""Writing synthetic glare pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import require_empty, save_png
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.photos.inspection import inspect
from dl2g_plugin.photos.portraits import Portrait, face_files, load_portrait, read_labels
from dl2g_plugin.photos.scenes import load_surroundings
from dl2g_plugin.photos.sources import DEMO
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.synthesis.eyeglass.pairs import GlarePair, render_pair
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL

_LARGEST_EYE_DISTANCE = 256  # A portrait of about 1,200 px.


@dataclass(frozen=True)
class GlareRecipe:
    """What pairs are made from."""

    faces: str | Path = DEMO
    seed: int = 0
    negatives: float = 0.1  # The share of pairs without glare.
    labels: Sequence[str | Path] = ()  # Eyewear tables. The bundled DEM judges the faces that they leave out.
    panoramas: str | Path | None = None
    scenes: str | Path | None = None
    usable: Sequence[str] = ("none", "clear", "faint")  # The eyewear of the faces to use.
    sources: Sequence[str] | None = None  # What the lenses reflect, as for `render_pair`.


def glare_pairs(recipe: GlareRecipe) -> Iterator[tuple[Portrait, GlarePair]]:
    """Endless pairs, going round the usable faces in order. Bare faces get drawn glasses."""
    files, labels = face_files(recipe.faces), read_labels(recipe.labels)
    surroundings = load_surroundings(recipe.panoramas, recipe.scenes)
    dem = DL2GPipeline.from_pretrained(DEFAULT_MODEL).dem
    index = 0
    while True:
        for path in files:
            portrait = load_portrait(path, _LARGEST_EYE_DISTANCE)
            if portrait and (portrait := inspect(portrait, labels.get(path.name), dem)).eyewear in recipe.usable:
                rng = np.random.default_rng([recipe.seed, index])
                lenses, glare = portrait.lenses or None, rng.random() >= recipe.negatives
                pair = render_pair(
                    portrait.image,
                    portrait.eyes,
                    rng,
                    lenses=lenses,
                    glare=glare,
                    surroundings=surroundings,
                    sources=recipe.sources,
                )
                yield portrait, pair
                index += 1
        if not index:
            raise InputError(f"{recipe.faces}: no photo shows a face with no glasses or clean ones")


def write_glare_pairs(recipe: GlareRecipe, count: int, out: Path) -> Iterator[Path]:
    """Write `count` pairs as PNGs in `specular/`, `gt/`, `mask/`, `glare/` and `lost/`, yielding each input's path."""
    require_empty(out)
    for index, (_, pair) in enumerate(islice(glare_pairs(recipe), count)):
        masks = {"mask": pair.lens, "glare": pair.glare, "lost": pair.lost}
        pictures = {"specular": pair.input, "gt": pair.target} | {name: to_uint8(mask) for name, mask in masks.items()}
        paths = {folder: save_png(picture, out / folder, f"{index:06}") for folder, picture in pictures.items()}
        yield paths["specular"]
