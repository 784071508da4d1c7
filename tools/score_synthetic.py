"""Scores of the whole pipeline, face finding included, on synthetic pairs of a folder of held-out faces."""

import argparse
from itertools import islice

import numpy as np
import torch
from skimage.color import deltaE_ciede2000, rgb2lab

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.imaging.band import face_coordinates, scored_region
from dl2g_plugin.jobs.synth import GlareRecipe, glare_pairs
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.synthesis.eyeglass.pairs import GlarePair
from dl2g_plugin.synthesis.eyeglass.sources import UNSEEN

IRISES, IRIS_RADIUS = [(-0.5, 0), (0.5, 0)], 0.08
NOSE = (0, 0.35)  # Skin that neither hair, a beard nor a lens covers.
SEED = 2027  # One that training and its validation do not use.


def iris_differences(pair: GlarePair, result: np.ndarray, places: np.ndarray) -> list[list[float]]:
    """CIEDE2000 of the mean colour before and after, for each iris that is mostly under recoverable glare."""
    rows = []
    for centre in IRISES:
        iris = np.linalg.norm(places - centre, axis=-1) < IRIS_RADIUS
        if pair.glare[iris].mean() > 0.5 and pair.lost[iris].mean() < 0.1:
            true, *others = (rgb2lab(image[iris]).mean(0) for image in (pair.target, pair.input, result))
            rows.append([deltaE_ciede2000(true, colour) for colour in others])
    return rows


def report(name: str, scores: np.ndarray) -> None:
    if len(scores):
        before, after = scores.mean(0)
        print(f"| {name} | {len(scores)} | {before:.2f} | {after:.2f} | {after - before:+.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces")
    parser.add_argument("--model", default="dl2g-small")
    parser.add_argument("--count", type=int, default=370)
    parser.add_argument("--labels", action="append", default=[])
    parser.add_argument("--eyewear", nargs="+", default=["none", "clear"], help="bare faces get drawn glasses")
    parser.add_argument("--unseen", action="store_true", help="reflect only the sources that training leaves out")
    args = parser.parse_args()

    pipeline = DL2GPipeline.from_pretrained(args.model)
    recipe = GlareRecipe(args.faces, SEED, 0, args.labels, usable=args.eyewear, sources=UNSEEN if args.unseen else None)
    rows, irises, lightness, people = [], [], [], set()
    for portrait, pair in islice(glare_pairs(recipe), args.count):
        result = np.asarray(pipeline(pair.input, generator=torch.Generator().manual_seed(0)).images[0])
        region, places = (locate(result.shape, portrait.eyes) for locate in (scored_region, face_coordinates))
        if not pair.glare[region].any():
            continue
        rows.append([psnr(image, pair.target, region) for image in (pair.input, result)])
        irises += iris_differences(pair, result, places)
        lightness.append(np.median(rgb2lab(portrait.image[np.linalg.norm(places - NOSE, axis=-1) < 0.12])[:, 0]))
        people.add(portrait.name)

    scores = np.array(rows)
    before = scores[:, 0]
    report(f"All, of {len(people)} people", scores)
    report("Strong glare (input under 25 dB)", scores[before < 25])
    report("Medium glare (25 to 32 dB)", scores[(before >= 25) & (before < 32)])
    report("Weak glare (32 dB and over)", scores[before >= 32])
    darkest, _, lightest = np.array_split(scores[np.argsort(lightness)], 3)
    report("Darkest third of the faces", darkest)
    report("Lightest third", lightest)
    print(f"made worse by over 0.5 dB: {(scores[:, 1] < before - 0.5).sum()}")
    print(f"median CIEDE2000 of {len(irises)} irises, before and after: {np.median(irises, 0).round(2)}")


if __name__ == "__main__":
    main()
