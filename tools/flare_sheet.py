"""Lay out a flare model's worst results: input, result, target, and twice the error round mid-grey."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dl2g_plugin import FlarePipeline
from dl2g_plugin.imaging.band import resize
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.photos.flare_sets import find_flare_pairs
from dl2g_plugin.photos.paired import read_same_size

SIDE = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a folder with input/ and gt/")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the picture to write")
    parser.add_argument("--model", default="fgrnet-small")
    parser.add_argument("--count", type=int, default=10)
    args = parser.parse_args()

    pipeline, rows = FlarePipeline.from_pretrained(args.model), []
    for files in find_flare_pairs(args.pairs):
        image, target = read_same_size([files.input, files.target])
        result = np.asarray(pipeline(image).images[0])
        error = cv2.addWeighted(result, 2, target, -2, 128)
        row = np.hstack([resize(picture, SIDE, SIDE) for picture in (image, result, target, error)])
        before, after = psnr(image, target), psnr(result, target)
        cv2.putText(
            row, f"{files.name} {before:.1f} > {after:.1f}", (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 255, 0)
        )
        rows.append((after, row))
    print(f"Mean PSNR of {len(rows)} pairs: {np.mean([score for score, _ in rows]):.3f} dB")
    worst = [row for _, row in sorted(rows, key=lambda item: item[0])[: args.count]]
    worst += [np.zeros_like(worst[0])] * (len(worst) % 2)
    Image.fromarray(np.hstack([np.vstack(worst[::2]), np.vstack(worst[1::2])])).save(args.out, compress_level=1)


if __name__ == "__main__":
    main()
