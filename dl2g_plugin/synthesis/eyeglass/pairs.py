"""A face with and without glare, and the exact masks that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.synthesis.camera import Camera
from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas
from dl2g_plugin.synthesis.eyeglass.frames import random_lenses, wear_glasses
from dl2g_plugin.synthesis.eyeglass.reflection import over_an_eye, reflect
from dl2g_plugin.synthesis.eyeglass.sources import Surroundings
from dl2g_plugin.synthesis.fields import blur, log_uniform, luminance, per_channel

VISIBLE = 5 / 255  # Glare counts as such where it moves a channel by this much.
BLOWN = 0.94  # Under glare this bright, the face is lost.
_FAINTEST = 5e-4  # A reflection with less energy than this missed the lenses, and is drawn again.
_TRIES = 4
_SKIN = 0.2


@dataclass(frozen=True)
class GlarePair:
    """uint8 RGB pictures, and float32 masks in [0, 1], all of one size."""

    input: np.ndarray
    target: np.ndarray
    lens: np.ndarray
    glare: np.ndarray
    lost: np.ndarray  # Where glare clips the picture or drowns its detail.


def render_pair(
    photo: np.ndarray,
    eyes: np.ndarray,
    rng: np.random.Generator,
    *,
    lenses: Sequence[np.ndarray] | None = None,
    glare: bool = True,
    surroundings: Surroundings | None = None,
    sources: Sequence[str] | None = None,
    hide_an_eye: bool = False,
    sunglasses: bool = False,
) -> GlarePair:
    """Photograph a face with and without reflections in its glasses.

    Args:
        photo: A clean uint8 RGB picture of any size.
        eyes: The (x, y) of the eye on the picture's left, then of the other one.
        rng: Decides everything: the same state gives the same pair.
        lenses: The two outlines of the glasses that the face wears, in face coordinates. With `None`, glasses are
            drawn. With an empty list, the face stays as it is.
        glare: `False` makes a negative, whose input equals its target.
        surroundings: Panoramas and photos to reflect, besides the built-in sources.
        sources: The names in `SOURCES` to draw from; by default all but the `UNSEEN`.
        hide_an_eye: Add a light that burns out an iris or a whole eye.
        sunglasses: Draw dark lenses. Their reflections belong to the picture, so the pair is a negative.
    """
    canvas = FaceCanvas(photo.shape, eyes)
    face = to_linear(photo)
    light = _white_card(face, canvas)
    if lenses is None:
        outlines = random_lenses(rng)
        face, lenses = wear_glasses(face, canvas, outlines, light, rng, sunglasses).clip(0, 1), list(outlines)
    lens = canvas.fill(lenses)
    camera = Camera.random(rng, photo.shape)
    clean = camera.develop(face)
    target = camera.store(clean)
    if not (glare and len(lenses)):
        return GlarePair(target, target, lens * (not sunglasses), np.zeros_like(lens), np.zeros_like(lens))

    for _ in range(_TRIES):
        added = reflect(canvas, lenses, surroundings or Surroundings(), rng, sources)
        if hide_an_eye:
            added = added * rng.random() ** 2 + over_an_eye(canvas, rng)
        added *= per_channel(lens * float(light.mean()))
        if np.square(np.minimum(added, 0.5)).sum() > _FAINTEST * canvas.scale**2:
            break
    added = blur(added, rng.triangular(0.1, 0.3, 0.7))
    if rng.random() < 0.4:  # Bloom arises in the camera, so it spills over the frame.
        added += blur(added, canvas.scale * log_uniform(rng, 0.015, 0.05)) * rng.uniform(0.03, 0.2)
    shiny = camera.develop(_lit(face, added, rng))
    if sunglasses:
        picture, nothing = camera.store(shiny), np.zeros_like(lens)
        return GlarePair(picture, picture, nothing, nothing, nothing)

    mask = np.maximum.reduce(cv2.split(np.abs(shiny - clean))) > VISIBLE
    glare_level = luminance(added)
    lost = mask & (((luminance(shiny) > BLOWN) & (glare_level > 0.15)) | (glare_level > 6 * luminance(face) + 0.12))
    return GlarePair(camera.store(shiny), target, lens, mask.astype(np.float32), lost.astype(np.float32))


def _lit(face: np.ndarray, added: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sum of two lights, through a tone curve that the face itself has already been through."""
    power = rng.uniform(0.45, 1.2) if rng.random() < 0.3 else 1  # Below 1, glare lifts shadows less.
    under = face
    if power != 1:
        under, added = cv2.pow(face, power), added * (power * _SKIN ** (power - 1))
    shoulder = rng.random()  # From a hard clip to a soft one.
    lit = under + added * (1 - shoulder) + (1 - under) * (1 - np.exp(-np.maximum(added, -0.5))) * shoulder
    # The two powers do not cancel exactly, and a pixel without glare must not change.
    return lit if power == 1 else np.where(added == 0, face, cv2.pow(np.maximum(lit, 0), 1 / power))


def _white_card(face: np.ndarray, canvas: FaceCanvas) -> np.ndarray:
    """A guess at the scene's light from the skin round the eyes. The floor keeps glare on dark skin as bright."""
    window, x, _ = canvas.around(np.array([[-0.7, -0.3], [0.7, 0.5]]))
    level = float(luminance(face[window]).mean()) if x.size else 0.3
    return np.full(3, np.clip(0.3 + 1.6 * level, 0.35, 1.1), np.float32)
