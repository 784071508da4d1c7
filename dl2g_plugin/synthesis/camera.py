"""A camera, from linear light to the 8-bit file. It comes after compositing, so added light is no sharper or
cleaner than the rest of the picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_srgb, to_uint8
from dl2g_plugin.synthesis.fields import blur, log_uniform, luminance, per_channel


@dataclass(frozen=True)
class Camera:
    """One exposure's settings. It records an input and its target with the very same grain."""

    softness: float
    sharpening: float
    grain: np.ndarray | None
    grey: bool
    jpeg_quality: int | None

    @classmethod
    def random(cls, rng: np.random.Generator, shape: tuple[int, ...]) -> "Camera":
        grain = None
        if rng.random() < 0.4:
            grain = per_channel(rng.standard_normal(shape[:2], dtype=np.float32))
            grain += (
                cv2.resize(
                    rng.standard_normal((shape[0] // 3 + 1, shape[1] // 3 + 1, 3), dtype=np.float32), shape[1::-1]
                )
                * 0.5
            )
            grain *= log_uniform(rng, 0.002, 0.016)
        return cls(
            softness=rng.uniform(0.3, 0.9) if rng.random() < 0.2 else 0.0,
            sharpening=rng.uniform(0.1, 0.9) if rng.random() < 0.5 else 0.0,
            grain=grain,
            grey=rng.random() < 0.03,
            jpeg_quality=int(rng.triangular(45, 90, 98)) if rng.random() < 0.65 else None,
        )

    def develop(self, light: np.ndarray) -> np.ndarray:
        """The noiseless float sRGB picture of linear light."""
        picture = to_srgb(blur(light, self.softness))
        return per_channel(luminance(picture)) if self.grey else picture

    def store(self, picture: np.ndarray) -> np.ndarray:
        """A developed picture as uint8, after grain, sharpening and JPEG with subsampled chroma."""
        if self.grain is not None:
            picture = picture + (per_channel(luminance(self.grain)) if self.grey else self.grain)
        if self.sharpening:
            picture = cv2.addWeighted(picture, 1 + self.sharpening, blur(picture, 0.8), -self.sharpening, 0)
        stored = to_uint8(picture)
        if self.jpeg_quality is None:
            return stored
        _, data = cv2.imencode(
            ".jpg", cv2.cvtColor(stored, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
        )
        return cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
