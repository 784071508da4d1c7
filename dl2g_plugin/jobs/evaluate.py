"""Scoring results against ground truth. `dl2g evaluate` and `basicsr test` both end here."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.metrics.means import PairScores, mean_scores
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

Restorer = Callable[[PairFiles, Pair], tuple[np.ndarray, bool]]  # The result, and whether a face was found.
Progress = Callable[[int], None]


@dataclass(frozen=True)
class Evaluation:
    """The means of the per-picture scores, of the results and of the untouched inputs."""

    count: int
    protocol: str
    mask: str  # What the `_mask` scores cover.
    result: dict[str, float]
    input: dict[str, float]
    glare_free: int
    no_face: int
    histogram_matching: str | None = None

    def table(self) -> str:
        lines = [f"{self.count} pairs, protocol {self.protocol}, mask: {self.mask}"]
        if self.glare_free:
            lines.append(f"{self.glare_free} more have no glare, and are left out of the means")
        if self.no_face:
            lines.append(f"no face was found in {self.no_face}, so their result is the input; see `aligned`")
        if self.histogram_matching:
            lines.append(f"histogram matching ({self.histogram_matching}) was used, which sees the ground truth")
        columns = {"result": self.result} | ({"input": self.input} if self.input else {})
        lines.append(f"{'':16}" + "".join(f"{heading:>9}" for heading in columns))
        lines += [f"{name:16}" + "".join(f"{scores[name]:9.4f}" for scores in columns.values()) for name in self.result]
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

    def read_result(files: PairFiles, pair: Pair) -> tuple[np.ndarray, bool]:
        result = read_photo(found[files.name]).view
        if not PROTOCOLS[protocol] and result.shape != pair.target.shape:
            raise InputError(f"{found[files.name]} is {size_of(result)}, but {files.target} is {size_of(pair.target)}")
        return result, True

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


def prepare(out: Path | None, lpips: str | None) -> None:
    """Fail now if the folder is taken, or LPIPS's weights are out of reach."""
    if out:
        require_empty(out)
    if lpips:
        lpips_network(lpips)


def write_scores(evaluation: Evaluation, names: list[str], scores: list[PairScores], out: Path) -> None:
    (out / "summary.txt").write_text(evaluation.table() + "\n")
    with (out / "scores.csv").open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as stream:
        table = csv.writer(stream)
        table.writerow(["file", *evaluation.result, *(f"input_{name}" for name in evaluation.input)])
        for name, (ours, untouched, _) in zip(names, scores, strict=True):
            values = ("" if math.isnan(value) else f"{value:.6f}" for value in (*ours.values(), *untouched.values()))
            # With its folder and suffix, a name cannot be taken for a formula, a number or a date.
            table.writerow([f"comparisons/{name}.png", *values])


def save_png(picture: np.ndarray, folder: Path, name: str) -> None:
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, compress_level=1)
