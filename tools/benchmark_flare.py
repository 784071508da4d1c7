"""Time deflaring through Python and through the command, and each FGRNet configuration, in one run."""

from functools import partial

import cv2
import numpy as np
import torch
from benchmark import file_seconds, seconds
from skimage import data
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from dl2g_plugin import FGRNet, FlarePipeline
from dl2g_plugin.jobs.deflare import deflare_files
from dl2g_plugin.synthesis.night.pairs import render_night_pair
from dl2g_plugin.synthesis.night.scenery import Backdrops

AUTHORS_PRODUCTS = 70  # The authors' FGRNet takes as long at 512x512 as this many fp32 products of 2048x2048 matrices.
UNITS = {"no SFEM": (False, False), "SRU": (True, False), "FEU": (False, True), "SRU + FEU": (True, True)}


@torch.no_grad()
def print_network(label: str, network: FGRNet) -> None:
    network = network.eval().requires_grad_(False).to(memory_format=torch.channels_last)
    image = torch.rand(1, 3, network.config.size, network.config.size).contiguous(memory_format=torch.channels_last)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # The fused kernel is not counted.
        network(image)
    repeats, times = 15 if network.config.backbone == "conv" else 1, []
    for half in (False, True):
        with torch.autocast("cpu", torch.bfloat16, half):
            times.append(f"{seconds(partial(network, image), repeats):.3f} s")
    size = f"{network.num_parameters() / 1e6:.2f} M | {counter.get_total_flops() / 2e9:.2f} G"
    print(f"| {label} | {size} | {' | '.join(times)} |", flush=True)


def print_jobs(pipeline: FlarePipeline) -> None:
    small, _ = render_night_pair(Backdrops.of([data.rocket()], []), np.random.default_rng(0), 512)
    grain = np.random.default_rng(0).integers(0, 7, (4000, 6000, 1), np.uint8).repeat(3, 2)
    large = cv2.add(cv2.resize(small, (6000, 4000)), grain)
    assert all(pipeline([small, large]).flare_found)
    warm = seconds(partial(pipeline, small), 15)
    rows = {"Python, 512 px": warm, "Python, 24 MP": seconds(partial(pipeline, large), 2)}
    rows |= file_seconds("deflare", deflare_files, small, large)
    authors = AUTHORS_PRODUCTS * seconds(partial(torch.mm, *torch.rand(2, 2048, 2048)), 7)
    for label, value in (rows | {"The authors' FGRNet at 512 px, from matrix products": authors}).items():
        print(f"| {label} | {value:.3f} s |")
    print(f"A 512 px photo is {authors / warm:,.0f} times faster than the authors' FGRNet.", flush=True)


def main() -> None:
    pipeline = FlarePipeline.from_pretrained("fgrnet-small")
    print_jobs(pipeline)
    print("| Network | Parameters | Multiply-adds | fp32 | bf16 |")
    for name, config in (("small", pipeline.fgrnet.config), ("paper", {})):
        for label, (sru, feu) in UNITS.items():
            print_network(f"`{name}`, {label}", FGRNet.from_config(dict(config) | {"sru": sru, "feu": feu}))
    print_network("The Flare7K++ Uformer", FGRNet(depths=[2] * 5, sru=False, feu=False))


if __name__ == "__main__":
    main()
