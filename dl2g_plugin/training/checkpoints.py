"""A run's files, and loading one stage from whatever holds it.

`models/net_g_<iter>.pth` has BasicSR's `params` and `params_ema`, and the `stage`, `network_g` and `diffusion`
options that rebuild the network. `training_states/<iter>.state` has all that a resumed run needs.
"""

import pickle
from pathlib import Path
from typing import Any

import torch
from diffusers import ModelMixin, UNet2DModel

from dl2g_plugin.archs.dem import DEM
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.errors import InputError
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

FORMAT_VERSION = 1
NETWORKS: dict[str, Any] = {"dem": DEM, "lsdm": UNet2DModel, "gcr": GCR}


def write_checkpoint(content: dict[str, Any], path: Path) -> None:
    """Write under another name first, so that a kill never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    torch.save({"format_version": FORMAT_VERSION, **content}, partial)
    partial.replace(path)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load tensors and plain data only; nothing in the file can run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError) as error:
        raise InputError(f"{path}: not a checkpoint, or a damaged one") from error
    if not isinstance(content, dict) or "format_version" not in content:
        raise InputError(f"{path}: not a checkpoint written by dl2g-plugin")
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: written by a later release of dl2g-plugin; upgrade to open it")
    return content


def latest_state(run: Path) -> Path | None:
    states = (path for path in (run / "training_states").glob("*.state") if path.stem.isdigit())
    return max(states, key=lambda path: int(path.stem), default=None)


def _stage_checkpoint(source: str | Path, stage: str) -> dict[str, Any] | None:
    """The checkpoint that a file or a run's folder stands for; `None` for a pipeline."""
    path = Path(source)
    if (path / "options.yml").is_file():
        path = path / "models" / "net_g_best.pth"
        if not path.exists():
            raise InputError(f"{source}: the run has not reached its first validation; name a checkpoint in models/")
    if path.suffix != ".pth" and not path.is_file():
        return None
    content = read_checkpoint(path)
    if content.get("stage") != stage:
        raise InputError(
            f"{path}: expected {stage.upper()} weights, but it holds {str(content.get('stage', 'no stage')).upper()}"
        )
    return content


def load_network(source: str | Path, stage: str) -> ModelMixin:
    """One stage's frozen, averaged weights, from a checkpoint, a run's folder, a pipeline folder or a zoo name."""
    content = _stage_checkpoint(source, stage)
    if content is None:
        network = getattr(DL2GPipeline.from_pretrained(source), stage)
        if network is None:
            raise InputError(f"{source}: the pipeline has no {stage.upper()}")
    else:
        network = NETWORKS[stage](**{key: value for key, value in content["network_g"].items() if key != "type"})
        network.load_state_dict(content["params_ema"])
    return network.eval().requires_grad_(False).to(memory_format=torch.channels_last)


def load_scheduler(source: str | Path) -> PatchAveragingScheduler:
    """The scheduler that the LSDM in `source` was trained with."""
    content = _stage_checkpoint(source, "lsdm")
    if content is None:
        return DL2GPipeline.from_pretrained(source).scheduler
    return PatchAveragingScheduler(**content["diffusion"])
