"""What a caller may ask of the eyeglass pipeline, checked once for the pipeline and the command."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import eye_distance
from dl2g_plugin.pipelines.images import check_strength

Mode = Literal["full", "subtract", "detect"]

_CLOSEST_EYES = 4


def check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"mode must be one of {', '.join(get_args(Mode))}, not {mode!r}")


@dataclass(frozen=True)
class Controls:
    """The arguments of the same names in `DL2GPipeline.__call__`."""

    strength: float = 1.0
    mode: Mode = "full"
    faces: Collection[int] | None = None
    eyes: Any = None
    aligned: bool = False

    def __post_init__(self) -> None:
        check_strength(self.strength)
        check_mode(self.mode)
        faces = [] if self.faces is None else self.faces
        if not (isinstance(faces, Collection) and all(isinstance(n, Integral) and n >= 1 for n in faces)):
            raise InputError(f"faces must be a list of numbers from 1 up, not {self.faces!r}")
        if (self.given_eyes() or self.faces is not None) and self.aligned:
            raise InputError("an aligned picture is one face, so neither faces nor eyes can be given with it")

    def edits(self, number: int) -> bool:
        """Whether the face of this number may change."""
        return self.mode != "detect" and self.strength > 0 and (self.faces is None or number in self.faces)

    def given_eyes(self) -> list[np.ndarray]:
        """Each pair as 2x2, the picture's left eye first. Those of a face on its side stay in the order given."""
        try:
            pairs = np.array([] if self.eyes is None else self.eyes, float).reshape(-1, 2, 2)
        except (TypeError, ValueError):
            pairs = np.full((1, 2, 2), np.nan)
        if not (np.isfinite(pairs).all() and all(eye_distance(pair) >= _CLOSEST_EYES for pair in pairs)):
            raise InputError(f"eyes must be two (x, y) points a face, in pixels and apart, not {self.eyes!r}")
        return [pair[::-1] if pair[0, 0] - pair[1, 0] > abs(pair[0, 1] - pair[1, 1]) else pair for pair in pairs]

    def with_given_eyes(self, found: list[np.ndarray], shape: tuple[int, ...]) -> list[np.ndarray]:
        """A given pair replaces a found one on the same face, or else comes last, so faces keep their numbers."""
        faces, (height, width) = list(found), shape[:2]
        for pair in self.given_eyes():
            inside = ((pair >= 0) & (pair < (width, height))).all(1)
            if not inside.any() or eye_distance(pair) > max(width, height):  # The edge may cut one eye off.
                raise InputError(f"the eyes {pair.tolist()} lie outside the photo, which is {width}x{height}")
            same = (n for n, eyes in enumerate(faces) if np.linalg.norm((eyes - pair).mean(0)) < eye_distance(pair))
            place = next(same, len(faces))
            faces[place : place + 1] = [pair]
        return faces
