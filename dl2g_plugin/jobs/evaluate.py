"""Scoring results against ground truth. `dl2g evaluate` and `basicsr test` both end here."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.metrics.perceptual import lpips_network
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
from dl2g_plugin.zoo.files import require_empty

PROTOCOLS = {"dl2g": 256, "native": None}  # The size that pictures are squashed to.

Restorer = Callable[[PairFiles, Pair], np.ndarray]
Progress = Callable[[int], None]


@dataclass(frozen=True)
class Evaluation:
    """The means of the per-picture scores, of the results and of the untouched inputs."""

    count: int
    protocol: str
    mask: str  # What the `_mask` scores cover.
    result: dict[str, float]
    input: dict[str, float]

    def table(self) -> str:
        lines = [
            f"{self.count} pairs, protocol {self.protocol}, mask: {self.mask}",
            f"{'':16}{'result':>9}{'input':>9}",
        ]
        lines += [f"{name:16}{value:9.4f}{self.input[name]:9.4f}" for name, value in self.result.items()]
        return "\n".join(lines)


def evaluate_folder(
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

    def read_result(files: PairFiles, pair: Pair) -> np.ndarray:
        result = squash(read_photo(found[files.name]).view, PROTOCOLS[protocol])
        if result.shape != pair.target.shape:
            raise InputError(f"{found[files.name]} is {size_of(result)}, but {files.target} is {size_of(pair.target)}")
        return result

    return evaluate(read_result, pairs, out, protocol=protocol, lpips=lpips, progress=progress)


def evaluate(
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
    if out:
        require_empty(out)
    if lpips:
        lpips_network(lpips)  # Fail now if its weights are out of reach.
    after, before = [], []
    for files in pairs:
        pair = read_pair(files, PROTOCOLS[protocol])
        result = restore(files, pair)
        mask = changed_pixels(pair.input, pair.target) if pair.mask is None else pair.mask
        after.append(score(result, pair.target, mask, lpips))
        before.append(score(pair.input, pair.target, mask, lpips))
        if out:
            save_png(np.hstack([pair.input, result, pair.target]), out / "comparisons", files.name)
        if progress:
            progress(len(pairs))
    described = "the mask files" if pairs[0].mask else "where input and target differ"
    evaluation = Evaluation(len(pairs), protocol, described, _means(after), _means(before))
    if out:
        (out / "summary.txt").write_text(evaluation.table() + "\n")
        with (out / "scores.csv").open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as stream:
            table = csv.writer(stream)
            table.writerow(["file", *after[0], *(f"input_{name}" for name in before[0])])
            for files, ours, untouched in zip(pairs, after, before, strict=True):
                values = (
                    "" if math.isnan(value) else f"{value:.6f}" for value in (*ours.values(), *untouched.values())
                )
                # With its folder and suffix, a name cannot be taken for a formula, a number or a date.
                table.writerow([f"comparisons/{files.name}.png", *values])
    return evaluation


def save_png(picture: np.ndarray, folder: Path, name: str) -> None:
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, compress_level=1)


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    """A picture with an empty mask has no masked scores, and is left out of their means."""
    return {name: fmean([row[name] for row in rows if not math.isnan(row[name])] or [math.nan]) for name in rows[0]}
