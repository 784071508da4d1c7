"""The size and the cost of each FGRNet configuration, for model_zoo.md."""

from collections.abc import Iterator

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.table import duration
from benchmarks.timing import Bench
from dl2g_plugin import FGRNet, FlarePipeline
from dl2g_plugin.archs.precision import fast_precision

_UNITS = {"no SFEM": (False, False), "SRU": (True, False), "FEU": (False, True), "SRU + FEU": (True, True)}


def network_rows(bench: Bench) -> Iterator[str]:
    columns = ["Network", "Parameters", "Multiply-adds", *bench.precisions]
    yield f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|"
    small, paper = dict(FlarePipeline.from_pretrained("fgrnet-small").fgrnet.config), {"size": bench.sized(512, 128)}
    small.pop("_use_default_values", None)
    for name, config in (("small", small), ("paper", paper)):
        for label, (sru, feu) in _UNITS.items():
            yield _row(bench, f"`{name}`, {label}", FGRNet.from_config(config | {"sru": sru, "feu": feu}))
    yield _row(bench, "The Flare7K++ Uformer", FGRNet(depths=[2] * 5, sru=False, feu=False, **paper))


@torch.no_grad()
def _row(bench: Bench, label: str, network: FGRNet) -> str:
    network = network.eval().to(bench.device).to(memory_format=torch.channels_last)
    image = torch.rand(1, network.config.size, network.config.size, 3, device=bench.device).permute(0, 3, 1, 2)

    def run() -> None:
        with fast_precision(bench.device, torch.float32):
            network(image)

    times = map(duration, bench.time(run, 15 if network.config.backbone == "conv" else 1).seconds.values())
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # The fused kernel is not counted.
        network.requires_grad_(False)(image)
    sizes = f"{network.num_parameters() / 1e6:.2f} M | {counter.get_total_flops() / 2e9:.2f} G"
    return f"| {label} | {sizes} | {' | '.join(times)} |"
