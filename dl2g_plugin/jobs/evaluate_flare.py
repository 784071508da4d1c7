"""Scoring flare removal under the protocol of Flare7K++."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import save_png
from dl2g_plugin.jobs.score_sheets import Evaluation, Progress, prepare, write_scores
from dl2g_plugin.metrics.flare import flare_scores
from dl2g_plugin.metrics.histogram import match_histogram
from dl2g_plugin.metrics.means import PairScores, mean_scores
from dl2g_plugin.photos.flare_sets import by_number, find_flare_pairs
from dl2g_plugin.photos.paired import PairFiles, read_same_size, require_partners, size_of
from dl2g_plugin.photos.reading import read_photo

PROTOCOL = "flare7k"


def evaluate_flare_folder(
    results: Path,
    data: Path,
    out: Path | None = None,
    *,
    lpips: str | None = "alex",
    histogram_matching: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a folder of results against a test set, or against a folder that holds only ground truth."""
    if (data / "input").is_dir():
        pairs = find_flare_pairs(data)
    else:
        pairs = [PairFiles(name, path, path, None) for name, path in sorted(by_number(data).items())]
    found = by_number(results)
    require_partners({str(data): {pair.name: pair.target for pair in pairs}, str(results): found})

    def read_result(files: PairFiles, image: np.ndarray) -> np.ndarray:
        if (result := read_photo(found[files.name]).view).shape != image.shape:
            raise InputError(f"{found[files.name]} is {size_of(result)}, but {files.target} is {size_of(image)}")
        return result

    return evaluate_flare(read_result, pairs, out, lpips, histogram_matching, progress)


def evaluate_flare(
    restore: Callable[[PairFiles, np.ndarray], np.ndarray],
    pairs: list[PairFiles],
    out: Path | None,
    lpips: str | None,
    histogram_matching: str | None,
    progress: Progress | None,
) -> Evaluation:
    """Score what `restore` makes of each input. A pair whose input is its target's own file has no input."""
    prepare(out, lpips)
    scores, label = [], "_hm" if histogram_matching else ""
    for files in pairs:
        paths = list(filter(None, dict.fromkeys([files.input, files.target, files.mask])))
        pictures = dict(zip(paths, read_same_size(paths), strict=True))
        image, target, mask = (
            pictures[files.input],
            pictures[files.target],
            pictures[files.mask] if files.mask else None,
        )
        result, inputs = restore(files, image), [image] if files.input != files.target else []
        shown = [*inputs, result]
        if histogram_matching:
            shown = [match_histogram(picture, target, histogram_matching) for picture in shown]
        *untouched, ours = (
            {name + label: value for name, value in measured.items()}
            for measured in (flare_scores(picture, target, mask, lpips) for picture in shown)
        )
        scores.append(PairScores(ours, untouched[0] if inputs else {}, bool(inputs) and np.array_equal(image, target)))
        if out:
            save_png(np.hstack([*shown, target]), out / "comparisons", files.name + label)
        if progress:
            progress(len(pairs))
    count, after, before = mean_scores(scores)
    masks = "the mask files" if pairs[0].mask else "none, so no G-PSNR or S-PSNR"
    evaluation = Evaluation(count, PROTOCOL, masks, after, before, len(pairs) - count, 0, histogram_matching)
    if out:
        write_scores(evaluation, [files.name + label for files in pairs], scores, out)
    return evaluation
