"""Drawn spectacles: frames, their shadows, and what lenses do to the face behind them. All of it is in the target."""

import cv2
import numpy as np

from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas, bar, offset_outline
from dl2g_plugin.synthesis.fields import blur, colourise, log_uniform, per_channel, pick, smooth_noise

_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_STYLES = {"plastic": 4.0, "translucent": 0.8, "metal": 3.0, "half-rim": 1.5, "rimless": 1.0}


def random_lenses(rng: np.random.Generator) -> np.ndarray:
    """Two lens outlines, 2x40x2 in face coordinates. Each starts at its temple and runs first along the bottom."""
    half_width = rng.uniform(0.32, 0.45)
    half_height = half_width * rng.triangular(0.42, 0.56, 1.0)
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    bottom = rng.uniform(2, 3.8)
    squareness = np.where(sin > 0, bottom, bottom + rng.uniform(0, 2))
    radius = (np.abs(cos) ** squareness + np.abs(sin) ** squareness) ** (-1 / squareness)
    x, y = radius * cos, radius * sin
    x = x * (1 - rng.uniform(0, 0.14) * y) + rng.uniform(0, 0.14) * (y > 0) * y * (x < 0) * -x  # Room for the nose.
    y = y * (1 + rng.uniform(-0.05, 0.14) * x) + rng.normal(-0.02, 0.07) * x  # From cat's eye to aviator.
    lens = np.stack([x * half_width + half_width + rng.uniform(0.09, 0.19), y * half_height], -1)
    pair = np.stack([lens * [-1, 1], lens])
    yaw, roll = rng.normal(0, 0.07) * (1 + (rng.random() < 0.3)), rng.normal(0, 0.025)
    pair[..., 0] = pair[..., 0] * (1 - np.clip(yaw, -0.25, 0.25) * 0.7 * pair[..., 0]) + yaw
    pair[..., 1] += roll * pair[..., 0] + rng.normal(0, 0.03) * pair[..., 0] ** 2
    pair[..., 1] += half_height * rng.triangular(-0.2, 0.25, 0.85)
    return pair


def wear_glasses(
    face: np.ndarray,
    canvas: FaceCanvas,
    lenses: np.ndarray,
    light: np.ndarray,
    rng: np.random.Generator,
    dark: bool = False,
) -> np.ndarray:
    """A linear-light face with spectacles round `lenses`. `light` is the RGB value of a white card beside it."""
    style = pick(rng, _STYLES)
    softness = rng.uniform(0.2, 0.6) * max(1.0, canvas.scale / 90)
    glass = canvas.fill(lenses)
    frame = blur(_frame_coverage(canvas, lenses, style, rng), softness)

    face = _cast_shadow(face, canvas, frame, rng)
    face = _look_through(face, canvas, lenses, glass, _tint(rng, dark), rng)
    if style in ("rimless", "half-rim") or rng.random() < 0.45:
        face = _add_ground_edge(face, canvas, lenses, light, softness, rng)

    opacity = rng.uniform(0.3, 0.75) if style == "translucent" else 1.0
    alpha = per_channel(frame ** rng.uniform(0.55, 1) * opacity)
    return face + (_material(canvas, frame, style, light, rng) - face) * alpha


def _frame_coverage(canvas: FaceCanvas, lenses: np.ndarray, style: str, rng: np.random.Generator) -> np.ndarray:
    thick = style in ("plastic", "translucent")
    width = rng.uniform(0.022, 0.062) if thick else log_uniform(rng, 0.007, 0.035)
    top, temple = np.maximum(-np.sin(_ANGLES), 0), np.maximum(np.cos(_ANGLES + 0.55), 0) ** 14
    brow = rng.uniform(0, 0.06) if style == "half-rim" else width * rng.uniform(0, 0.7)
    widths = width + brow * np.sqrt(top) + thick * rng.uniform(0, 0.08) * temple
    parts = []
    hinge, arm, turn = rng.integers(35, 40), width * rng.uniform(0.9, 1.8) + rng.uniform(0, 0.04), lenses[..., 0].mean()
    rise = rng.normal(-0.04, 0.1)
    for side, lens in zip((-1, 1), lenses, strict=True):
        outer = offset_outline(lens, widths)
        if style == "half-rim":
            parts.append(np.concatenate([outer[19:], lens[:18:-1]]))
        elif style != "rimless":
            parts.append(outer)
        reach = max(0.0, rng.uniform(0.03, 0.25) - 4 * side * turn)
        steps = np.array([[0, 0], [0.1, 0], [0.1 + reach, rise]]) * [side, 1]
        parts.append(bar(lens[hinge] + steps, arm * np.array([1, 1.1, 0.8])))
        if not thick and rng.random() < 0.6:  # A nose pad.
            oval = np.stack([np.cos(_ANGLES) * 0.014 + side * np.sin(_ANGLES) * 0.012, np.sin(_ANGLES) * 0.05], -1)
            parts.append(lens[18] + oval - [side * 0.03, 0])
    bridges = [rng.integers(21, 25)] + ([27] if not thick and rng.random() < 0.15 else [])
    for point in bridges:
        along = np.linspace(0, 1, 7)[:, None]
        arch = (
            lenses[0, point] * (1 - along) + lenses[1, point] * along - along * (1 - along) * [0, rng.uniform(0, 0.15)]
        )
        parts.append(bar(arch, width * rng.uniform(1, 1.8) + 0.006))
    return canvas.fill(parts, holes=lenses)


def _material(
    canvas: FaceCanvas, frame: np.ndarray, style: str, light: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The frame's colour at every pixel, with its own highlights, which are not glare."""
    cells = canvas.shape[1] / canvas.scale
    wire = style in ("metal", "half-rim", "rimless")
    finish = pick(rng, {"black": 4.0, "tortoise": 0.5 if wire else 2.0, "colour": 1.5, "bright": 5.0 if wire else 0.4})
    if finish == "bright" or style == "translucent":
        colour = log_uniform(rng, 0.08, 0.8) * np.array([1, 0.75, 0.45]) ** rng.uniform(-0.2, 1.2)
    elif finish == "tortoise":
        colour = log_uniform(rng, 0.02, 0.12) * np.array([1, 0.33, 0.12])
    elif finish == "colour":
        colour = log_uniform(rng, 0.04, 0.6) * rng.uniform(0.05, 1, 3) ** 2
    else:
        colour = log_uniform(rng, 0.003, 0.04) * rng.uniform(0.7, 1.2, 3)
    mottle = 1.0 if finish in ("tortoise", "bright") else 0.35
    shade = np.exp(smooth_noise(rng, canvas.shape, cells * rng.uniform(3, 14)) * mottle * rng.uniform(0.4, 1.1))
    lit_edge = np.maximum(frame - canvas.shifted(frame, rng.normal([0, 0.015], 0.012)), 0)
    glints = np.maximum(smooth_noise(rng, canvas.shape, cells * rng.uniform(3, 12)) - rng.uniform(-0.2, 1.4), 0)
    shine = lit_edge * glints * log_uniform(rng, 0.1, 2.5)
    return colourise(shade, colour * light) + colourise(shine, light.mean() * rng.uniform(0.85, 1.15, 3))


def _cast_shadow(face: np.ndarray, canvas: FaceCanvas, frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    offset = np.array([rng.normal(0, 0.035), rng.uniform(0, 0.14)])
    shadow = blur(canvas.shifted(frame, offset), canvas.scale * log_uniform(rng, 0.01, 0.06)) * rng.uniform(0.1, 0.8)
    if rng.random() < 0.25:  # A minus lens spreads light into a bright arc beside the shadow.
        shadow = shadow - canvas.shifted(shadow, offset * 0.4 + [0, 0.04]) * rng.uniform(0.3, 1)
    return face * per_channel(1 - shadow)


def _tint(rng: np.random.Generator, dark: bool) -> np.ndarray:
    """The RGB share of the face's light that gets through: of sunglasses, or of clear and lightly tinted lenses."""
    tint = rng.uniform(0.85, 1.0) * np.array([1, 0.99, 0.9]) ** rng.random()
    if dark or rng.random() < 0.12:
        tint = (
            tint * (log_uniform(rng, 0.008, 0.11) if dark else rng.uniform(0.3, 1)) * rng.uniform([0.8, 0.6, 0.55], 1)
        )
    return tint.astype(np.float32)


def _look_through(
    face: np.ndarray,
    canvas: FaceCanvas,
    lenses: np.ndarray,
    glass: np.ndarray,
    tint: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Refraction, and the lens's loss of light and tint."""
    shrink = rng.triangular(-0.08, 0.03, 0.2)
    fading = rng.uniform(0, 0.45) * (rng.random() < 0.3)  # A graduated tint is darkest at the top.
    cut_in = rng.uniform(0.5, 3) * (rng.random() < 0.3)  # A minus lens shows what is beside the head.
    result = face.copy()
    for lens in lenses:
        window, x, y = canvas.around(lens)
        if x.size:
            centre_x, centre_y = (lens.mean(0) * [0.85, 0.5]).tolist()
            x, y = x + (x - centre_x) * shrink, y + (y - centre_y) * shrink
            x += np.copysign(np.maximum(np.abs(x) - 0.78, 0) * cut_in, x)
            columns, rows = (a * x + b * y + c for a, b, c in canvas.matrix[:2].tolist())
            behind = np.maximum(cv2.remap(face, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), 0)
            passed = np.exp(colourise(1 - fading * np.clip((y - centre_y) * 3, -1, 1), np.log(tint)))
            result[window] += (behind * passed - result[window]) * per_channel(glass[window])
    return result


def _add_ground_edge(
    face: np.ndarray,
    canvas: FaceCanvas,
    lenses: np.ndarray,
    light: np.ndarray,
    softness: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The lens's cut edge, which scatters light in some places and is dark in others."""
    depth = rng.uniform(0.006, 0.016) + rng.uniform(0, 0.025) * np.maximum(np.cos(_ANGLES - 0.3), 0) ** 2
    edge = blur(canvas.fill(lenses, holes=[offset_outline(lens, -depth) for lens in lenses]), softness)
    level = (smooth_noise(rng, canvas.shape, 3 * canvas.shape[1] / canvas.scale) + rng.normal(0, 0.6)) * edge
    darkened = face * per_channel(1 + np.clip(level * 0.5, -0.8, 0))
    return darkened + colourise(np.maximum(level, 0), light * rng.uniform(0.05, 0.35))
