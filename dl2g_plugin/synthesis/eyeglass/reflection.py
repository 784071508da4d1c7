"""The light that the two surfaces of each coated lens mirror towards the camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas
from dl2g_plugin.synthesis.eyeglass.sources import SOURCES, SPAN, Painter, Surroundings
from dl2g_plugin.synthesis.fields import blur, colourise, fractal_noise, log_uniform, per_channel, pick, smooth_noise

# Relative linear reflectance head on, and at a slant, where an interference coating's colour drifts.
_COATINGS = {
    ((1, 1, 1), (1, 1, 1)): 8.0,  # Bare.
    ((0.72, 0.85, 1), (0.85, 0.9, 1)): 2.2,  # Bare, under sky or a screen.
    ((0.28, 1, 0.42), (0.45, 0.9, 0.8)): 1.5,  # Green.
    ((0.65, 1, 0.3), (0.9, 0.9, 0.5)): 0.6,  # Gold-green.
    ((0.2, 0.9, 0.9), (0.5, 0.55, 1)): 0.7,  # Cyan.
    ((0.2, 0.35, 1), (0.6, 0.4, 1)): 1.3,  # Blue.
    ((0.32, 0.12, 1), (0.8, 0.3, 0.9)): 1.1,  # Blue-cut violet.
    ((0.8, 0.5, 1), (1, 0.6, 0.8)): 0.8,  # Single-layer purple.
}
LENS_HALF_WIDTH = 0.4


def reflect(
    canvas: FaceCanvas,
    lenses: Sequence[np.ndarray],
    surroundings: Surroundings,
    rng: np.random.Generator,
    sources: Sequence[str] | None = None,
) -> np.ndarray:
    """HxWx3 reflected light, where 1 is a white card, before it is cut to the lenses' outlines."""
    painter = Painter(rng, int(np.clip(canvas.scale * 2, 96, 640)), surroundings)
    frequencies = (
        dict.fromkeys(sources, 1.0) if sources else {name: source.frequency for name, source in SOURCES.items()}
    )
    world = painter.paint(pick(rng, frequencies))
    for _ in range(pick(rng, {0: 5, 1: 4, 2: 1})):
        world = world + painter.paint(pick(rng, frequencies)) * rng.uniform(0.3, 1)

    coating = _coating(rng)
    surfaces = [(1.0, 1.0, np.zeros(2), coating)]
    if rng.random() < 0.6:
        # The back surface curves differently by the prescription: a minus lens mirrors a smaller copy.
        size = log_uniform(rng, 0.25, 1.5)
        shift = rng.normal(0, [0.3, 0.2])
        surfaces.append((size, rng.uniform(0.3, 0.95), shift, coating if rng.random() < 0.7 else _coating(rng)))

    light = np.zeros((*canvas.shape, 3), np.float32)
    wrap, bend = rng.normal(0.1, 0.35), rng.normal(0, 0.12, 3).tolist()
    seen = [blur(world, 0.5 / size - 0.5) for size, *_ in surfaces]
    for side, lens in zip((-1, 1), lenses, strict=True):
        window, x, y = canvas.around(lens)
        if not x.size:
            continue
        # Both lenses show the same world the same way round, displaced by the frame's wrap.
        middle_x, middle_y = (lens.max(0) / 2 + lens.min(0) / 2).tolist()
        u, v = (x - middle_x) / LENS_HALF_WIDTH, (y - middle_y) / LENS_HALF_WIDTH
        slant = per_channel(np.clip(np.hypot(u + 0.4 * side, v + rng.normal(0, 0.4)) - 0.5, 0, 1))
        across = u * (1 + bend[0] * v + bend[1] * side * u) + side * wrap + rng.normal(0, 0.1)
        down = v + bend[2] * u * u + rng.normal(0, 0.06)
        exposure = log_uniform(rng, 0.6, 1.2) if rng.random() < 0.88 else log_uniform(rng, 0.01, 0.4)
        reflected = np.zeros((*x.shape, 3), np.float32)
        for (size, share, shift, (head_on, slanted)), image in zip(surfaces, seen, strict=True):
            columns = ((across + float(shift[0]) * side) / size / SPAN + 1) * (painter.size - 1) / 2
            rows = ((down + float(shift[1])) / size / SPAN + 1) * (painter.size - 1) / 2
            mirrored = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            reflected += mirrored * (head_on + (slanted - head_on) * slant) * (share * exposure)
        if rng.random() < 0.15:  # Smudges.
            reflected *= per_channel(np.exp(fractal_noise(rng, x.shape, 6) * 0.3))
        light[window] = reflected
    if sources is None and rng.random() < 0.22:
        light = light * (rng.random() < 0.7) + colourise(_along_the_rim(canvas, lenses, rng), coating[1])
    return light


def over_an_eye(canvas: FaceCanvas, rng: np.random.Generator) -> np.ndarray:
    """HxWx3 light, as from `reflect`, that lies on one eye. The other lens shows it elsewhere, or not at all."""
    radius, squareness, ragged = log_uniform(rng, 0.04, 0.2), log_uniform(rng, 2, 6), rng.uniform(0, 0.2)
    half_sides = radius * np.array([log_uniform(rng, 0.9, 1.8), log_uniform(rng, 0.7, 1.2)])
    softness, glow, side = log_uniform(rng, 0.1, 1.0), log_uniform(rng, 0.02, 0.4), rng.choice([-0.5, 0.5])
    centres = [(side, 0) + rng.normal(0, 0.3, 2) * half_sides]
    if rng.random() < 0.45:
        centres.append(centres[0] + (-2 * side, 0) + rng.normal(0, [0.28, 0.1]))
    light = np.zeros(canvas.shape, np.float32)
    for centre in centres:
        window, x, y = canvas.around(centre + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.9)
        if x.size:
            across, down = np.abs(x - centre[0]) / half_sides[0], np.abs(y - centre[1]) / half_sides[1]
            reach = (across**squareness + down**squareness) ** (1 / squareness)
            core = np.clip((1 - reach + fractal_noise(rng, x.shape, 12) * ragged) / softness + 0.5, 0, 1)
            light[window] += core**2 + glow * np.exp(-np.minimum(reach, 30))
    return colourise(light * log_uniform(rng, 1, 5), _coating(rng)[0].clip(0.05) ** 0.5)


def _coating(rng: np.random.Generator) -> np.ndarray:
    """The RGB reflectance head on and at a slant, times the colour of the lamps."""
    colours = np.array(pick(rng, _COATINGS)) ** rng.uniform(0.5, 1.6)
    colours *= np.exp(rng.normal(0, 0.1) * np.array([1, 0, -1]) + rng.normal(0, 0.05, 3))
    colours /= colours.max(1, keepdims=True) ** 0.6 * colours.mean(1, keepdims=True) ** 0.4
    if rng.random() < 0.3:  # A narrow reflection band lies outside sRGB, where a channel turns negative.
        colours -= rng.uniform(0, 0.2) * (colours.max(1, keepdims=True) - colours)
    return colours.astype(np.float32)


def _along_the_rim(canvas: FaceCanvas, lenses: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A source at the edge of the lens's view, of which only a crescent shows."""
    offset = rng.normal([0, 0.04], [0.08, 0.06])
    crescent = blur(1 - canvas.shifted(canvas.fill(lenses), offset), canvas.scale * log_uniform(rng, 0.005, 0.03))
    broken = np.clip(smooth_noise(rng, canvas.shape, 3 * canvas.shape[1] / canvas.scale) + 0.3, 0, 1)
    return crescent * broken * log_uniform(rng, 0.15, 1.5)
