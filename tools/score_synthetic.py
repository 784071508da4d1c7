"""Eye-band PSNR of the whole pipeline, face finding included, on synthetic pairs of a folder of held-out faces."""

import argparse
from itertools import islice

import numpy as np
import torch

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.imaging.band import scored_region
from dl2g_plugin.jobs.synth import GlareRecipe, glare_pairs
from dl2g_plugin.metrics.psnr import psnr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces")
    parser.add_argument("--model", default="dl2g-small")
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--labels", action="append", default=[])
    parser.add_argument("--panoramas")
    parser.add_argument("--scenes")
    parser.add_argument("--stages", action="store_true", help="also score DEM alone, and DEM with LSDM")
    args = parser.parse_args()

    full = DL2GPipeline.from_pretrained(args.model)
    pipelines = {"all stages": full}
    if args.stages:
        pipelines["DEM + LSDM"] = DL2GPipeline.from_pretrained(args.model, gcr=None)
        pipelines["DEM"] = DL2GPipeline.from_pretrained(args.model, lsdm=None, gcr=None)
    # A seed that training and its validation do not use.
    recipe = GlareRecipe(args.faces, 2027, 0.0, args.labels, args.panoramas, args.scenes, usable=("none", "clear"))
    rows, real = [], []
    for portrait, pair in islice(glare_pairs(recipe), args.count):
        results = [
            pipe(pair.input, generator=torch.Generator().manual_seed(0)).images[0] for pipe in pipelines.values()
        ]
        region = scored_region(pair.input.shape, portrait.eyes)
        rows.append([psnr(np.asarray(image), pair.target, region) for image in (pair.input, *results)])
        real.append(bool(portrait.lenses))

    scores, glasses = np.array(rows), np.array(real)
    before = scores[:, 0]
    groups = {
        "all": before > 0,
        "drawn glasses": ~glasses,
        "real glasses": glasses,
        "strong glare (input under 25 dB)": before < 25,
        "medium glare (25 to 32 dB)": (before >= 25) & (before < 32),
        "weak glare (32 dB and over)": before >= 32,
    }
    print(" | ".join(["pairs", "count", "input", *pipelines, "gain"]))
    for name, chosen in groups.items():
        if chosen.any():
            means = scores[chosen].mean(0)
            print(
                " | ".join([name, str(chosen.sum()), *(f"{mean:.2f}" for mean in means), f"{means[1] - means[0]:+.2f}"])
            )
    print(f"made worse by over 0.5 dB: {(scores[:, 1] < before - 0.5).sum()}")


if __name__ == "__main__":
    main()
