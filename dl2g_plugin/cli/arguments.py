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
