"""Measure how little a flare model changes photos that have no flare."""

import argparse

import numpy as np

from dl2g_plugin import FlarePipeline
from dl2g_plugin.metrics.psnr import CEILING, psnr
from dl2g_plugin.photos.reading import read_photo
from dl2g_plugin.photos.scenes import scene_files
from dl2g_plugin.training.datasets.samples import share_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder")
    parser.add_argument("--holdout", type=float, default=0, help="use only the share that training held out")
    parser.add_argument("--model", default="fgrnet-small")
    args = parser.parse_args()

    pipeline = FlarePipeline.from_pretrained(args.model)
    files = share_of(scene_files(args.photos), {"holdout": args.holdout, "phase": "val", "dataroot_gt": args.photos})
    photos = (read_photo(path).view for path in files)
    scores = np.array([psnr(np.asarray(pipeline(photo).images[0]), photo) for photo in photos])
    print(f"{len(files)} photos: {(scores == CEILING).sum()} untouched, median {np.median(scores):.1f} dB")
    print("The most changed:", ", ".join(f"{files[n].name} {scores[n]:.1f} dB" for n in np.argsort(scores)[:5]))


if __name__ == "__main__":
    main()
