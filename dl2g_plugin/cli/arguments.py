"""Types of command-line arguments."""

import argparse
from collections.abc import Callable


def natural(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**63):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def up_to(limit: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= float(text) <= limit:
            raise argparse.ArgumentTypeError(f"expected a number from 0 to {limit:g}, not {text!r}")
        return float(text)

    return number


def face_numbers(text: str) -> list[int]:
    if not all(part.strip().isdecimal() and int(part) > 0 for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"expected numbers from 1 up, such as 1,3, not {text!r}")
    return [int(part) for part in text.split(",")]


def eye_points(text: str) -> list[float]:
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected four numbers, X1,Y1,X2,Y2, not {text!r}") from None
    return [x1, y1, x2, y2]
