"""What each stage adds (the paper's Table 4), or quality against time, on aligned eye bands of held-out faces."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.imaging.band import BandLayout, face_coordinates
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.metrics.perceptual import lpips
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.metrics.ssim import ssim
from dl2g_plugin.training.datasets.glare import SyntheticGlareDataset

LEFT_OUT = {"DEM": ("lsdm", "gcr"), "DEM + GCR": ("lsdm",), "DEM + LSDM": ("gcr",), "All stages": ()}
CURVE = [(1, 64), (1, 48), (1, 16), (2, 48), (4, 48)]  # Steps and stride.
LAYOUT = BandLayout()
FROM_EYES = [
    np.linalg.norm(face_coordinates((LAYOUT.height, LAYOUT.width), LAYOUT.eyes) - (x, 0), axis=-1) for x in (-0.5, 0.5)
]


def scores(result: np.ndarray, target: np.ndarray, masks: np.ndarray) -> list[float]:
    """PSNR, SSIM, LPIPS and CIEDE2000 on the lenses, then LPIPS round the eyes that glare hides (NaN if none)."""
    lens, _, lost = masks.transpose(2, 0, 1) > 127
    hidden = np.any([(reach < 0.2) & (lost[reach < 0.1].mean() > 0.5) for reach in FROM_EYES], 0)
    colour = deltaE_ciede2000(rgb2lab(result[lens]), rgb2lab(target[lens])).mean()
    on_lenses, on_eyes = (lpips(result, target, "vgg", mask) for mask in (lens, hidden))
    return [psnr(result, target, lens), ssim(result, target, lens), on_lenses, colour, on_eyes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces")
    parser.add_argument("--model", default="dl2g-small")
    parser.add_argument("--beside", help="another model to score, such as a larger DEM alone")
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--labels", action="append", default=[])
    parser.add_argument("--curve", action="store_true", help="vary the steps and the stride instead of the stages")
    parser.add_argument("--hidden-eyes", action="store_true", help="aim the glare of every pair at an eye")
    parser.add_argument("--sheet", type=Path, help="a picture to write, of the pairs with a hidden eye")
    args = parser.parse_args()

    options = {"eyewear_labels": args.labels, "num_samples": args.count, "negatives": False, "seed": 2027}
    options |= {"hidden_eyes": 1} if args.hidden_eyes else {}
    samples = SyntheticGlareDataset({"dataroot_gt": args.faces, **options})
    pairs = [[to_uint8(sample[key].permute(1, 2, 0).numpy()) for key in ("lq", "gt", "masks")] for sample in samples]
    if args.curve:
        pipelines = {f"{steps} steps, stride {stride}": (args.model, (), steps, stride) for steps, stride in CURVE}
    else:
        pipelines = {name: (args.model, left_out, None, None) for name, left_out in LEFT_OUT.items()}
    if args.beside:
        pipelines[args.beside] = (args.beside, (), None, None)
    results, seconds = {"Untouched input": [image for image, _, _ in pairs]}, {"Untouched input": 0.0}
    for name, (model, left_out, steps, stride) in pipelines.items():
        pipeline = DL2GPipeline.from_pretrained(model, **dict.fromkeys(left_out))
        if stride:
            pipeline.scheduler = pipeline.scheduler.from_config(pipeline.scheduler.config, patch_stride=stride)
        noise, start = torch.Generator().manual_seed(0), time.process_time()
        output = pipeline(results["Untouched input"], aligned=True, num_inference_steps=steps, generator=noise)
        seconds[name] = (time.process_time() - start) / len(pairs)
        results[name] = [np.asarray(image) for image in output.images]

    print("| | PSNR | SSIM | LPIPS | CIEDE2000 | LPIPS, hidden eyes | CPU ms |")
    for name, images in results.items():
        rows = np.array([scores(image, target, masks) for image, (_, target, masks) in zip(images, pairs, strict=True)])
        means = np.ma.masked_invalid(rows).mean(0).filled(np.nan)
        print(
            f"| {name} |", "{:.2f} | {:.4f} | {:.4f} | {:.3f} | {:.4f}".format(*means), f"| {seconds[name] * 1e3:.0f} |"
        )
    hidden = np.flatnonzero(np.isfinite(rows[:, -1]))
    print(f"{len(hidden)} of {len(pairs)} pairs have a hidden eye")
    if args.sheet:
        columns = [*results.values(), [target for _, target, _ in pairs]]
        Image.fromarray(np.hstack([np.vstack([column[n] for n in hidden[:12]]) for column in columns])).save(args.sheet)


if __name__ == "__main__":
    main()
