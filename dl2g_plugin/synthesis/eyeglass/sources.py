"""What a lens reflects: lamps, windows, screens, sky and whole scenes.

A source is a square of radiance with a peak near 1, grey or RGB. It spans -2 to 2 half-widths of the lens as the
front surface mirrors it, so its middle falls on the middle of the lens.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.synthesis.fields import blur, fractal_noise, log_uniform, luminance, per_channel, smooth_noise

SPAN = 2.0
_FINE = ("spots", "ring", "tubes", "filaments", "strokes", "glitter", "glints", "lifted")  # Defocus would ruin these.


@dataclass(frozen=True)
class Surroundings:
    """Optional real material to reflect: equirectangular float32 HDR panoramas, uint8 photos, and the float32
    luminance that was lifted from real lenses, each a square laid out like a source.
    """

    panoramas: Sequence[np.ndarray] = field(default_factory=tuple)
    photos: Sequence[np.ndarray] = field(default_factory=tuple)
    reflections: Sequence[np.ndarray] = field(default_factory=tuple)


class Painter:
    """Paints sources of one size from one random generator."""

    def __init__(self, rng: np.random.Generator, size: int, surroundings: Surroundings) -> None:
        self.rng, self.size, self.shape, self.surroundings = rng, size, (size, size), surroundings
        self.axis = np.linspace(-SPAN, SPAN, size, dtype=np.float32)
        self.pixel = 2 * SPAN / size

    def softbox(self) -> np.ndarray:
        rng = self.rng
        x, y = self._placed()
        width = log_uniform(rng, 0.1, 0.8)
        height = width * log_uniform(rng, 0.35, 1.5)
        shape = self._box(x, y, width, height)
        if rng.random() < 0.4:  # An umbrella or an octagonal box.
            shape = self._edge((1 - np.hypot(x / width, y / height)) * min(width, height))
        return shape * self._uneven(0.4)

    def window(self) -> np.ndarray:
        rng = self.rng
        x, y = self._placed()
        width, height = log_uniform(rng, 0.15, 1.1), log_uniform(rng, 0.1, 0.7)
        panes = self._stripes(x, width * rng.uniform(0.3, 1.1), rng.uniform(0.6, 0.92))
        panes *= self._stripes(y, height * log_uniform(rng, 0.25, 2.5), rng.uniform(0.7, 0.95))
        return self._box(x, y, width, height) * panes * self._uneven(0.7)

    def screen(self) -> np.ndarray:
        rng = self.rng
        x, y = self._placed()
        width = log_uniform(rng, 0.2, 0.9)
        shape = per_channel(self._box(x, y, width, width * rng.uniform(0.5, 0.8)))
        if self.surroundings.photos and rng.random() < 0.4:
            return shape * (0.15 + self._photo_crop())
        panels = rng.uniform(0.15, 1, (*rng.integers(6, 24, 2), 1)) ** 0.6 * rng.uniform(0.6, 1, 3)
        content = cv2.resize(panels.astype(np.float32), self.shape, interpolation=cv2.INTER_NEAREST)
        return shape * content * per_channel(1 - rng.uniform(0, 0.5) * self._stripes(y, rng.uniform(0.05, 0.15), 0.4))

    def ring(self) -> np.ndarray:
        x, y = self._placed()
        radius = log_uniform(self.rng, 0.12, 0.6)
        distance = np.abs(np.hypot(x, y * self.rng.uniform(0.9, 1.3)) - radius)
        return self._edge(radius * self.rng.uniform(0.1, 0.25) - distance) * self._uneven(0.3)

    def spots(self) -> np.ndarray:
        """A flash, the sun, or a scatter of small lamps."""
        rng = self.rng
        radiance = np.zeros(self.shape, np.float32)
        middle, radius = self._place(), log_uniform(rng, 0.018, 0.11)
        for _ in range(1 if rng.random() < 0.4 else rng.integers(2, 9)):
            x, y = (self.axis - float(value) for value in middle + rng.normal(0, [0.35, 0.2]))
            size = radius * log_uniform(rng, 0.6, 1.4)
            distance = np.hypot(x / log_uniform(rng, 0.8, 2), y[:, None])
            radiance += self._edge(size - distance) * log_uniform(rng, 0.25, 1)
        return radiance

    def tubes(self) -> np.ndarray:
        """Rows of ceiling lights."""
        rng = self.rng
        x, y = self._placed(tilt=0.4)
        rows = self._stripes(y, rng.uniform(0.15, 0.6), rng.uniform(0.12, 0.4))
        lamps = self._stripes(x, rng.uniform(0.25, 1.2), rng.uniform(0.4, 0.9))
        return rows * lamps * self._box(x, y, rng.uniform(0.3, 1.2), rng.uniform(0.08, 0.5)) * self._uneven(0.6)

    def filaments(self) -> np.ndarray:
        """Strip lights, strings of bulbs and glinting edges, which the lens draws out into thin curves."""
        rng = self.rng
        field = smooth_noise(rng, self.shape, rng.uniform(3, 9), log_uniform(rng, 0.4, 2.5))
        lines = np.clip(1 - np.abs(field) / rng.uniform(0.08, 0.2), 0, 1)
        beads = np.clip(smooth_noise(rng, self.shape, rng.uniform(15, 50)) + rng.uniform(-0.3, 1.5), 0, 1)
        return lines * beads * np.clip(self.glow() * 3 - 0.8, 0, 1)

    def strokes(self) -> np.ndarray:
        """A few thin, nearly parallel lines: the edges of blinds, rails and ceiling tubes."""
        rng = self.rng
        x, y = self._placed(tilt=1.0)
        y = y * (1 + rng.normal(0, 0.3) * x) + rng.normal(0, 0.5) * x * x
        period = log_uniform(rng, 0.12, 0.6)
        lines = self._stripes(y, period, rng.uniform(0.025, 0.07) / period)
        return lines * self._box(x, y, rng.uniform(0.15, 0.9), period * rng.uniform(0.6, 2.2)) * self._uneven(0.5)

    def glitter(self) -> np.ndarray:
        """Crowds of tiny lights: sun through leaves, a chandelier, a far row of windows."""
        rng = self.rng
        grains = smooth_noise(rng, self.shape, rng.uniform(28, 75), log_uniform(rng, 0.6, 1.6))
        return np.clip(grains + self.glow() * 2.5 - rng.uniform(2.2, 3.4), 0, 1.5) * np.clip(self.glow() * 4, 0, 1)

    def glints(self) -> np.ndarray:
        """Specks and dashes, finer than a pixel and far brighter than skin: sunlit edges, and lamps across a hall."""
        rng, sheet = self.rng, np.zeros((3 * self.size,) * 2, np.uint8)
        count, length = round(log_uniform(rng, 2, 30)), log_uniform(rng, 0.02, 0.6)
        starts = self._place() + rng.normal(0, 1, (count, 2)) * rng.uniform(0.1, [0.5, 0.3])
        angles = rng.uniform(0, np.pi) + rng.normal(0, log_uniform(rng, 0.03, 0.8), count)
        steps = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(0.3, 1, (count, 1)) * length / count**0.3
        lines = (np.stack([starts - steps, starts + steps], 1) + SPAN) * (3 / self.pixel)
        width = max(1, round(log_uniform(rng, 0.02, 0.08) * 3 / self.pixel))
        for start, end in lines.round().astype(int).tolist():
            cv2.line(sheet, start, end, int(rng.integers(70, 256)), width)
        return cv2.resize(sheet, self.shape, interpolation=cv2.INTER_AREA).astype(np.float32) / 255

    def flash(self) -> np.ndarray:
        """A flash on a smeared lens: a blown point in a glow, often drawn out along the smear."""
        rng = self.rng
        x, y = self._placed(tilt=1.5)
        radius = log_uniform(rng, 0.03, 0.12)
        glow = 1 / (1 + (x * x + y * y) / radius**2) ** rng.uniform(1, 2)
        smear = np.exp(-np.minimum(np.abs(x) / rng.uniform(0.1, 0.4) + (y / radius) ** 2, 30))
        return glow + smear * rng.uniform(0, 0.3)

    def sky(self) -> np.ndarray:
        """Sky above a skyline of roofs or trees; turned on its side, a bright wall or a doorway."""
        rng = self.rng
        _, y = self._placed(tilt=0.2 if rng.random() < 0.55 else 3)
        skyline = fractal_noise(rng, self.shape, rng.uniform(3, 14)) * log_uniform(rng, 0.02, 0.4)
        return np.clip((skyline - y - 0.05) / log_uniform(rng, 0.03, 0.6), 0, 1) * self._uneven(0.5)

    def patches(self) -> np.ndarray:
        """A source broken up by whatever stands in front of it."""
        rng = self.rng
        level = fractal_noise(rng, self.shape, log_uniform(rng, 5, 22)) + self.glow() * 3.5 - rng.uniform(1.9, 3)
        return np.clip(level * log_uniform(rng, 0.6, 5), 0, 1) * self._uneven(0.6) * self._box(*self._placed(), 1.3, 1)

    def glow(self) -> np.ndarray:
        """A source far out of focus."""
        x, y = self._placed(tilt=0.6)
        width = log_uniform(self.rng, 0.2, 0.9)
        return np.exp(-np.minimum((x / width) ** 2 + (y / (width * log_uniform(self.rng, 0.35, 1.2))) ** 2, 30))

    def veil(self) -> np.ndarray:
        """A bright room or an overcast sky, over the whole lens."""
        return self._uneven(0.9)

    def scene(self) -> np.ndarray:
        """A view into an HDR panorama or a photo; without either, clutter."""
        rng, panoramas = self.rng, self.surroundings.panoramas
        if panoramas and rng.random() < 0.5:
            view = self._panorama_view(panoramas[int(rng.integers(len(panoramas)))])
        elif self.surroundings.photos:
            view = (self._photo_crop() + 1e-3) ** rng.uniform(1, 2.5)  # Undoes the compression of its highlights.
        else:
            view = per_channel(np.exp(fractal_noise(rng, self.shape, rng.uniform(4, 14)) * rng.uniform(0.8, 1.6)))
        if rng.random() < 0.4:
            view = view * per_channel(self.glow() ** 0.5)
        on_lens = luminance(view)[self.size * 3 // 8 : self.size * 5 // 8 : 2, self.size // 4 : self.size * 3 // 4 : 2]
        return np.minimum(view / (float(np.percentile(on_lens, 97)) + 1e-4), 12)

    def lifted(self) -> np.ndarray:
        """A real reflection, moved and resized; without any, patches."""
        rng, reflections = self.rng, self.surroundings.reflections
        if not reflections:
            return self.patches()
        light = reflections[int(rng.integers(len(reflections)))]
        zoom = self.size / len(light) * log_uniform(rng, 0.75, 1.35)
        matrix = cv2.getRotationMatrix2D((len(light) / 2,) * 2, rng.normal(0, 12), zoom)
        matrix[:, 2] += (self.size - len(light)) / 2 + rng.normal(0, 0.2, 2) / self.pixel
        return np.maximum(cv2.warpAffine(light / light.max(), matrix, self.shape, flags=cv2.INTER_CUBIC), 0)

    def lettering(self) -> np.ndarray:
        """A lit sign."""
        rng, sign = self.rng, np.zeros(self.shape, np.uint8)
        height = rng.uniform(0.3, 0.8) / self.pixel
        left, top = (self._place() + SPAN) / self.pixel
        for row in range(rng.integers(1, 3)):
            word = "".join(map(chr, rng.integers(65, 91, rng.integers(3, 7))))
            corner = round(left - 0.4 * height * len(word)), round(top + (1.3 * row + 0.3) * height)
            stroke = 1 + int(height * rng.uniform(0.05, 0.25))
            cv2.putText(sign, word, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 22, 255, stroke, cv2.LINE_AA)
        return sign.astype(np.float32) / 255

    def rosette(self) -> np.ndarray:
        """A fan of wedges: a rose window, a fanlight, a ribbed dome."""
        x, y = self._placed()
        distance, radius = np.hypot(x, y), log_uniform(self.rng, 0.3, 0.9)
        wedges = np.clip(np.cos(np.arctan2(y, x) * int(self.rng.integers(4, 11))) * 3 + 1.5, 0, 1)
        return wedges * self._edge(np.minimum(radius - distance, distance - 0.15 * radius))

    def _panorama_view(self, panorama: np.ndarray) -> np.ndarray:
        rng, (height, width) = self.rng, panorama.shape[:2]
        # A 50 mm lens of base curve 1 to 8 dioptres mirrors about 15 to 85 degrees.
        pixels = rng.uniform(25, 85) / 2 / 360 * width
        columns, rows = np.meshgrid(self.axis * pixels, self.axis * pixels)
        rows = np.clip(rows + height * rng.uniform(0.3, 0.55), 0, height - 1)
        return cv2.remap(panorama, columns + rng.uniform(0, width), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def _photo_crop(self) -> np.ndarray:
        photo = self.surroundings.photos[int(self.rng.integers(len(self.surroundings.photos)))]
        side = max(1, int(min(photo.shape[:2]) * self.rng.uniform(0.5, 1)))
        top, left = (self.rng.integers(length - side + 1) for length in photo.shape[:2])
        return to_linear(cv2.resize(photo[top : top + side, left : left + side], self.shape))

    def _place(self) -> np.ndarray:
        return self.rng.normal([0, -0.12], [0.5, 0.33])

    def _placed(self, tilt: float = 0.15) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates about a random place on the lens, tilted and sheared by perspective."""
        left, top = self._place().tolist()
        angle, shear = self.rng.normal(0, tilt), self.rng.normal(0, 0.2)
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        x, y = self.axis - left, (self.axis - top)[:, None]
        return x * cos + y * (sin + shear * cos), y * cos - x * sin

    def _edge(self, depth: np.ndarray) -> np.ndarray:
        """Coverage from the distance inside a shape."""
        return np.clip(depth / self.pixel + 0.5, 0, 1)

    def _box(self, x: np.ndarray, y: np.ndarray, half_width: float, half_height: float) -> np.ndarray:
        return self._edge(np.minimum(half_width - np.abs(x), half_height - np.abs(y)))

    def _stripes(self, position: np.ndarray, period: float, duty: float) -> np.ndarray:
        phase = position / period + self.rng.random()
        return self._edge((duty / 2 - np.abs(phase - np.floor(phase) - 0.5)) * period)

    def _uneven(self, most: float) -> np.ndarray:
        rng = self.rng
        noise = (
            fractal_noise(rng, self.shape, rng.uniform(3, 12))
            if rng.random() < 0.6
            else smooth_noise(rng, self.shape, 3)
        )
        return np.exp(noise * rng.uniform(0.1, most) - 0.3 * most)

    def paint(self, name: str) -> np.ndarray:
        """The named source in RGB, defocused, at a random strength where 1 is a white card."""
        source, rng = SOURCES[name], self.rng
        radiance = source.paint(self)
        if rng.random() < 0.35:  # Leaves, blinds or furniture in front of it.
            gaps = fractal_noise(rng, self.shape, log_uniform(rng, 10, 32)) * log_uniform(rng, 0.3, 1.5)
            gaps = np.clip(gaps + rng.uniform(0.3, 1), 0, 1.3)
            radiance = radiance * (gaps if radiance.ndim == 2 else per_channel(gaps))
        if rng.random() < 0.15:  # The photographer, or a light stand.
            x, y = self._placed()
            shadow = 1 - 0.9 * self._box(x, y - 1, rng.uniform(0.04, 0.25), 1.1)
            radiance = radiance * (shadow if radiance.ndim == 2 else per_channel(shadow))
        defocus = log_uniform(rng, 0.003, 0.03 if name in _FINE else 0.09)
        radiance = blur(radiance, defocus / self.pixel) * log_uniform(rng, *source.strength)
        return per_channel(radiance) if radiance.ndim == 2 else radiance


@dataclass(frozen=True)
class Source:
    paint: Callable[[Painter], np.ndarray]
    frequency: float  # Zero keeps it out of training, to test a model on shapes that it has never seen.
    strength: tuple[float, float]  # Large sources add a veil that can be taken away; small ones clip.


SOURCES = {
    "softbox": Source(Painter.softbox, 1.2, (0.07, 1.8)),
    "window": Source(Painter.window, 1.2, (0.07, 1.8)),
    "screen": Source(Painter.screen, 0.7, (0.08, 1.2)),
    "ring": Source(Painter.ring, 0.25, (0.15, 2.5)),
    "spots": Source(Painter.spots, 1.3, (0.4, 8)),
    "tubes": Source(Painter.tubes, 0.7, (0.15, 2.5)),
    "filaments": Source(Painter.filaments, 0.7, (0.25, 2.5)),
    "strokes": Source(Painter.strokes, 1.2, (0.2, 2.0)),
    "glitter": Source(Painter.glitter, 1.3, (0.25, 3.0)),
    "glints": Source(Painter.glints, 2.2, (0.3, 3.0)),
    "flash": Source(Painter.flash, 0.9, (0.6, 5)),
    "sky": Source(Painter.sky, 1.2, (0.04, 0.6)),
    "patches": Source(Painter.patches, 2.2, (0.08, 1.6)),
    "glow": Source(Painter.glow, 1.0, (0.06, 0.7)),
    "veil": Source(Painter.veil, 1.3, (0.02, 0.2)),
    "scene": Source(Painter.scene, 2.2, (0.06, 0.9)),
    "lifted": Source(Painter.lifted, 2.6, (0.15, 2.2)),
    "lettering": Source(Painter.lettering, 0, (0.07, 1.8)),
    "rosette": Source(Painter.rosette, 0, (0.07, 1.8)),
}
UNSEEN = tuple(name for name, source in SOURCES.items() if not source.frequency)
