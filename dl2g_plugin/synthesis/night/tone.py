"""How a phone turns linear light into a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import blur, luminance, per_channel, pick

_BLUE = np.array([-0.9, 0.0, 0.9])


@dataclass(frozen=True)
class Tone:
    cast: np.ndarray  # White balance is often far off at night, in the shadows too.
    gamma: float
    black: float  # The level that is crushed to zero.
    knee: float  # The level above which highlights roll off.
    contrast: float
    saturation: float
    local: float  # How much bright neighbourhoods are darkened, as night modes do.

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Tone":
        return cls(
            cast=np.exp(rng.normal(0, 0.04, 3) + _BLUE * pick(rng, {0.0: 3, rng.normal(0.1, 0.45): 2})),
            gamma=rng.uniform(1.7, 2.4),
            black=rng.uniform(0, 0.055),
            knee=rng.uniform(0.45, 0.97),
            contrast=rng.uniform(-0.1, 0.45),
            saturation=0.0 if rng.random() < 0.02 else rng.uniform(0.85, 1.4),
            local=rng.uniform(0, 0.35) * (rng.random() < 0.3),
        )

    def develop(self, light: np.ndarray) -> np.ndarray:
        """Float RGB, nearly all in [0, 1]."""
        light = cv2.transform(light, np.diag(self.cast))
        if self.local:
            around = blur(luminance(np.minimum(light[4::8, 4::8], 1.5)), 2.5)
            light = light * per_channel(cv2.resize(((around + 0.15) / 0.25) ** -self.local, light.shape[1::-1]))
        level = np.clip(light, 1e-7, (2 - self.knee) ** self.gamma) ** (1 / self.gamma)
        over = np.maximum(level - self.knee, 0)
        level -= over * over * (0.25 / (1 - self.knee))
        level += level * (1 - level) * (level - 0.35) * (2 * self.contrast)
        mix = self.saturation * np.eye(3) + (1 - self.saturation) * np.array([0.299, 0.587, 0.114])
        return cv2.transform(level, np.column_stack([mix, np.full(3, -self.black)]) / (1 - self.black))
