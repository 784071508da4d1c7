"""Time restoring through Python and through the command, beside the paper's recipe, in one run."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from diffusers import UNet2DModel
from PIL import Image
from skimage import data

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.jobs.restore import restore_files
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.training.option_files import read_option_file

PAPER_PATCHES = 169 * 100  # One 256x256 picture: 13 x 13 patches at each of 100 steps.


def seconds(job: Callable[[], object], repeats: int) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def file_seconds(name: str, run: Callable[..., object], small: np.ndarray, large: np.ndarray) -> dict[str, float]:
    """A job on folders of JPEGs, beside Pillow, and its command from a cold start."""
    rows = {}
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for label, photo, count in (("512 px", small, 20), ("24 MP", large, 4)):
            (folder / label).mkdir()
            for index in range(count):
                Image.fromarray(photo).save(folder / label / f"{index}.jpg", quality=92)
            job = partial(run, [folder / label], folder / "out", device="cpu", overwrite=True)
            rows[f"Folder of {label} JPEGs, each file"] = seconds(job, 2) / count
        rows["Pillow opening and saving a 24 MP JPEG"] = seconds(
            lambda: Image.open(folder / "24 MP" / "0.jpg").save(folder / "copy.jpg", quality=92), 3
        )
        command = [Path(sys.executable).with_name("dl2g"), name, folder / "512 px" / "0.jpg", "-o", folder / "out"]
        job = partial(subprocess.run, [*command, "--overwrite", "--device", "cpu"], check=True, capture_output=True)
        rows[f"`dl2g {name}`, one 512 px JPEG from a cold start"] = seconds(job, 2)
    return rows


def portrait(side: int) -> np.ndarray:
    """Glare over both lenses, so that few patches are skipped."""
    photo = cv2.resize(data.astronaut()[:256, 96:352], (side, side), interpolation=cv2.INTER_CUBIC)
    return render_pair(photo, find_eyes(photo)[0], np.random.default_rng(0), sources=["veil"]).input


@torch.no_grad()
def paper_seconds() -> float:
    network = read_option_file(Path(__file__).parents[1] / "options" / "paper" / "lsdm.yml")["network_g"]
    denoiser = UNet2DModel(**{key: value for key, value in network.items() if key != "type"}).eval()
    return seconds(partial(denoiser, torch.randn(16, 6, 64, 64), 500), 2) / 16 * PAPER_PATCHES


def main() -> None:
    pipeline, small = DL2GPipeline.from_pretrained("dl2g-small"), portrait(512)
    large = cv2.copyMakeBorder(portrait(2000), 1000, 1000, 2000, 2000, cv2.BORDER_REPLICATE)
    group = np.tile(small[60:380, 100:420], (4, 5, 1))
    assert all(face.correction for faces in pipeline([small, large, group]).faces for face in faces)
    band = cut_band(small, find_eyes(small)[0], BandLayout())
    warm = seconds(partial(pipeline, small), 15)
    rows = {
        "Python, 512 px portrait": warm,
        "Python, one aligned eye band": seconds(partial(pipeline, band, aligned=True), 15),
        "Python, 20 faces in 2 MP, each face": seconds(partial(pipeline, group), 3) / 20,
        "Python, 24 MP headshot": seconds(partial(pipeline, large), 3),
    }
    rows |= file_seconds("restore", restore_files, small, large)
    rows["The paper's recipe in fp32, extrapolated from 16 patches"] = paper = paper_seconds()
    for label, value in rows.items():
        print(f"| {label} | {value:.3f} s |")
    print(f"A 512 px portrait is {paper / warm:,.0f} times faster than the paper's recipe.")


if __name__ == "__main__":
    main()
