"""Averaging scores over a set of pairs."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple


class PairScores(NamedTuple):
    result: dict[str, float]
    input: dict[str, float]
    glare_free: bool  # The input equals the target.


def mean_scores(pairs: Sequence[PairScores]) -> tuple[int, dict[str, float], dict[str, float]]:
    """The number of pairs averaged, and the means of their results and of their inputs. NaNs are passed over.

    Glare-free pairs are left out unless there are no others: their boundless PSNR would swamp the rest.
    """
    counted = [pair for pair in pairs if not pair.glare_free] or pairs
    result, untouched = (
        {name: fmean([row[name] for row in rows if not math.isnan(row[name])] or [math.nan]) for name in rows[0]}
        for rows in ([pair.result for pair in counted], [pair.input for pair in counted])
    )
    return len(counted), result, untouched
