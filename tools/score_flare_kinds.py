"""Score a flare model on each kind of synthetic flare alone, over held-out photos and with unseen templates."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from dl2g_plugin import FlarePipeline
from dl2g_plugin.imaging.colour import to_srgb, to_uint8
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.photos.scenes import load_backdrops, scene_files
from dl2g_plugin.synthesis.flare.ghosts import render_ghosts
from dl2g_plugin.synthesis.flare.glare import render_glare
from dl2g_plugin.synthesis.night.scenery import render_scenery
from dl2g_plugin.training.datasets.samples import share_of

SIDE, COUNT = 256, 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="the folder of backgrounds")
    parser.add_argument("--holdout", type=float, default=0.05, help="the share that training held out")
    parser.add_argument("--model", default="fgrnet-small")
    parser.add_argument("--sheet", type=Path, help="a picture to write, of inputs above their results")
    args = parser.parse_args()

    pipeline = FlarePipeline.from_pretrained(args.model)
    files = share_of(scene_files(args.photos), {"holdout": args.holdout, "phase": "val", "dataroot_gt": args.photos})
    backdrops, scores, shown = (
        load_backdrops(files, None, SIDE),
        {"glare": [], "ghosts": []},
        {"glare": [], "ghosts": []},
    )
    for index in range(COUNT):
        rng = np.random.default_rng([3, index])
        glare, shift = render_glare(rng, SIDE), rng.integers(-60, 61, 2)
        lamp, compound = (np.roll(layer, shift, (1, 0)) for layer in (glare.light_source, glare.compound))
        scene = render_scenery(rng, backdrops, [], SIDE)
        scene *= min(1, 0.04 / scene.mean())  # Night.
        ghosts = render_ghosts(rng, SIDE, source=tuple(2 * shift / SIDE))
        target = to_uint8(to_srgb(scene + lamp))
        for kind, light in (("glare", compound), ("ghosts", lamp + ghosts)):
            image = to_uint8(to_srgb(scene + light))
            result = np.asarray(pipeline(image).images[0])
            scores[kind].append([psnr(image, target), psnr(result, target)])
            shown[kind].append(np.vstack([image, result]))
    for kind, rows in scores.items():
        means = " to ".join(f"{value:.2f} dB" for value in np.mean(rows, 0))
        print(f"{kind}, {COUNT} pairs: {means}; {(np.diff(rows) > 2).sum()} gain over 2 dB")
    if args.sheet:
        Image.fromarray(np.vstack([np.hstack(pictures[:7]) for pictures in shown.values()])).save(args.sheet)


if __name__ == "__main__":
    main()
