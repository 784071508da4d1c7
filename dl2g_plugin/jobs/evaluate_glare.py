"""Scoring the removal of eyeglass glare."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import save_png
from dl2g_plugin.jobs.score_sheets import Evaluation, Progress, prepare, write_scores
from dl2g_plugin.metrics.means import PairScores, mean_scores
from dl2g_plugin.metrics.scores import score
from dl2g_plugin.photos.paired import (
    Pair,
    PairFiles,
    by_name,
    changed_pixels,
    find_pairs,
    read_pair,
    require_partners,
    size_of,
    squash,
)
from dl2g_plugin.photos.reading import read_photo

PROTOCOLS = {"dl2g": 256, "native": None}  # The size that pictures are squashed to.

Restorer = Callable[[PairFiles, Pair], tuple[np.ndarray, bool]]  # The result, and whether a face was found.


def evaluate_glare_folder(
    results: Path,
    data: Path,
    out: Path | None = None,
    *,
    protocol: str = "dl2g",
    lpips: str | None = "alex",
    progress: Progress | None = None,
) -> Evaluation:
    """Score a folder of results, each named after its pair or its pair's input."""
    pairs, found = find_pairs(data), by_name(results)
    names = {pair.name for pair in pairs}
    found = {name if name in names else name.removesuffix("_A"): path for name, path in found.items()}
    require_partners({str(data): {pair.name: pair.input for pair in pairs}, str(results): found})

    def read_result(files: PairFiles, pair: Pair) -> tuple[np.ndarray, bool]:
        result = read_photo(found[files.name]).view
        if not PROTOCOLS[protocol] and result.shape != pair.target.shape:
            raise InputError(f"{found[files.name]} is {size_of(result)}, but {files.target} is {size_of(pair.target)}")
        return result, True

    return evaluate_glare(read_result, pairs, out, protocol=protocol, lpips=lpips, progress=progress)


def evaluate_glare(
    restore: Restorer,
    pairs: list[PairFiles],
    out: Path | None,
    *,
    protocol: str,
    lpips: str | None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score what `restore` makes of each pair. `out` gets `scores.csv`, `summary.txt` and `comparisons/`."""
    if protocol not in PROTOCOLS:
        raise InputError(f"the protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    prepare(out, lpips)
    scores, no_face = [], 0
    for files in pairs:
        pair = read_pair(files, PROTOCOLS[protocol])
        result, face_found = restore(files, pair)
        result, no_face = squash(result, PROTOCOLS[protocol]), no_face + (not face_found)
        mask = changed_pixels(pair.input, pair.target) if pair.mask is None else pair.mask
        ours, untouched = (score(picture, pair.target, mask, lpips) for picture in (result, pair.input))
        scores.append(PairScores(ours, untouched, np.array_equal(pair.input, pair.target)))
        if out:
            save_png(np.hstack([pair.input, result, pair.target]), out / "comparisons", files.name)
        if progress:
            progress(len(pairs))
    described = "the mask files" if pairs[0].mask else "where input and target differ"
    count, after, before = mean_scores(scores)
    evaluation = Evaluation(count, protocol, described, after, before, len(pairs) - count, no_face)
    if out:
        write_scores(evaluation, [files.name for files in pairs], scores, out)
    return evaluation
