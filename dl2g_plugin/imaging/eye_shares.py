"""How much of a face's eyes was under glare, and how much was invented."""

from dataclasses import dataclass

import numpy as np

from dl2g_plugin.imaging.band import face_coordinates

_EYE = (0.25, 0.12)  # Half the width and height of an open eye, in eye distances.
_IRIS = (0.1, 0.1)
_REVIEW = 0.2
_DRIFT = 0.15  # How far up or down glare that hides an eye can push the point that is found for it.
_MOSTLY = 0.6


@dataclass(frozen=True)
class EyeShares:
    """Shares from 0 to 1: of both eyes together, and of the iris that fared worse."""

    glare: float = 0.0
    invented: float = 0.0
    iris_invented: float = 0.0

    @property
    def needs_review(self) -> bool:
        """Whether enough of an iris was invented for someone to check it."""
        return self.iris_invented >= _REVIEW

    @classmethod
    def measure(cls, eyes: np.ndarray, glare: np.ndarray, invented: np.ndarray) -> "EyeShares":
        """From boolean HxW masks of a picture with these eyes."""
        points = face_coordinates(glare.shape, eyes)

        def share(mask: np.ndarray, radii: tuple[float, float], *centres: tuple[float, float]) -> float:
            area = np.any([np.square((points - centre) / radii).sum(2) <= 1 for centre in centres], axis=0)
            return float(mask[area].sum() / max(1, area.sum()))

        both = [(-0.5, 0.0), (0.5, 0.0)]
        irises = [share(invented, _IRIS, centre) for centre in both]
        nearby = [share(invented, _IRIS, (x, y)) for x, _ in both for y in (-_DRIFT, _DRIFT)]
        iris = max(irises + [found for found in nearby if found >= _MOSTLY])
        return cls(share(glare | invented, _EYE, *both), share(invented, _EYE, *both), iris)
