"""Trained stages, from whatever holds them: a checkpoint, a run's folder, a pipeline folder or a zoo name."""

from dataclasses import asdict, dataclass, fields
from inspect import signature
from pathlib import Path
from typing import Any, get_args

import torch
from basicsr.utils.registry import ARCH_REGISTRY
from diffusers import ModelMixin
from torch import Tensor

from dl2g_plugin.archs.checkpoint_files import read_checkpoint, read_weights
from dl2g_plugin.archs.dem import DEM
from dl2g_plugin.archs.fgrnet import FGRNet
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.archs.ghost_net import GhostNet
from dl2g_plugin.errors import InputError
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.pipelines.loading import ZooPipeline
from dl2g_plugin.pipelines.lsdm import LSDM, Denoiser, Formulation
from dl2g_plugin.schedulers.patch_averaging import SOLVERS, PatchAveragingScheduler
from dl2g_plugin.training.schema import construct, entries, require_known, require_unquoted
from dl2g_plugin.zoo.catalogue import CATALOGUE

NETWORKS: dict[str, tuple[Any, ...]] = {
    "dem": (DEM,),
    "lsdm": get_args(Denoiser),
    "gcr": (GCR,),
    "fgrnet": (FGRNet,),
    "ghosts": (GhostNet,),
}
ARCHS = [arch for archs in NETWORKS.values() for arch in archs]
_FORMULATION_KEYS = [field.name for field in fields(Formulation)]
_SCHEDULER_KEYS = list(signature(PatchAveragingScheduler).parameters)

Source = str | Path


@dataclass(frozen=True)
class StoredStage:
    """A frozen network with its averaged weights, and the options that it was trained under."""

    network: ModelMixin
    diffusion: dict[str, Any]
    edit_region: str


def _checkpoint_file(source: Source) -> Path | None:
    if source in CATALOGUE:
        return None
    if not (path := Path(source)).exists():
        raise InputError(f"{source}: no such run, checkpoint, pipeline folder or zoo model")
    if (path / "options.yml").is_file():
        if not (best := path / "models" / "net_g_best.pth").exists():
            raise InputError(f"{source}: the run has not reached its first validation; name a checkpoint in models/")
        return best
    return path if path.is_file() else None


def load_stage(source: Source, stage: str) -> StoredStage:
    if path := _checkpoint_file(source):
        content = read_checkpoint(path)
        if (found := content.get("stage", "no stage of ours")) != stage:
            raise InputError(f"{path}: expected the weights of {stage}, but it holds {found}")
        with torch.random.fork_rng(devices=[]):
            classes = entries(ARCH_REGISTRY) | {cls.__name__: cls for cls in ARCHS}
            network = construct(classes, content["network_g"], str(path))
        network.load_state_dict(content["params_ema"])
        diffusion, region = content["diffusion"], content["edit_region"]
    else:
        flare = stage in FlarePipeline.networks
        pipeline = (FlarePipeline if flare else DL2GPipeline).from_pretrained(source)
        if (network := getattr(pipeline, stage)) is None:
            raise InputError(f"{source}: the pipeline has no {stage}")
        diffusion, region = {}, "all"
        if not flare:
            diffusion = {key: pipeline.scheduler.config[key] for key in _SCHEDULER_KEYS} | pipeline.config.formulation
            region = pipeline.config.edit_region
    return StoredStage(network.eval().requires_grad_(False).to(memory_format=torch.channels_last), diffusion, region)


def load_weights(source: Source, stage: str, key: str) -> dict[str, Tensor]:
    """Weights to start from. Any BasicSR checkpoint or bare state dictionary will do."""
    if (path := _checkpoint_file(source)) is None:
        return load_stage(source, stage).network.state_dict()
    return read_weights(path, key)


def build_lsdm(denoiser: Denoiser, diffusion: dict[str, Any]) -> LSDM:
    """From the `diffusion` section of an option file."""
    require_known(diffusion, [*_FORMULATION_KEYS, *_SCHEDULER_KEYS], "diffusion: unknown key")
    for part in (Formulation, PatchAveragingScheduler):
        require_unquoted(part, diffusion, "diffusion")
    try:
        formulation = Formulation(**{key: value for key, value in diffusion.items() if key in _FORMULATION_KEYS})
        scheduler = PatchAveragingScheduler(
            **{key: value for key, value in diffusion.items() if key in _SCHEDULER_KEYS}
        )
        require_unquoted(SOLVERS[scheduler.config.solver], diffusion.get("solver_options") or {}, "solver_options")
        scheduler.set_timesteps(formulation.steps)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"diffusion: {error}") from error
    if (denoiser.config.in_channels, denoiser.config.out_channels) != (formulation.channels, 3):
        raise InputError(f"network_g: this denoiser needs in_channels {formulation.channels} and out_channels 3")
    return LSDM(denoiser, scheduler, formulation)


def assemble(
    dem: Source | None,
    lsdm: Source | None,
    gcr: Source | None,
    fgrnet: Source | None = None,
    ghosts: Source | None = None,
) -> ZooPipeline:
    """A pipeline of the stages that are given. It edits the region that the last of them was trained on."""
    if fgrnet and (dem or lsdm or gcr):
        raise InputError("a pipeline has either an FGRNet or the eyeglass stages, not both")
    if ghosts and not fgrnet:
        raise InputError("a GhostNet works on an FGRNet's result, so name one too, such as fgrnet-small")
    if fgrnet:
        remover = load_stage(ghosts, "ghosts").network if ghosts else None
        return FlarePipeline(load_stage(fgrnet, "fgrnet").network, ghosts=remover)
    sources = {"dem": dem, "lsdm": lsdm, "gcr": gcr}
    stored = {stage: load_stage(source, stage) for stage, source in sources.items() if source}
    scheduler, formulation = PatchAveragingScheduler(), Formulation()
    if lsdm:
        sampler = build_lsdm(stored["lsdm"].network, stored["lsdm"].diffusion)
        scheduler, formulation = sampler.scheduler, sampler.formulation
    return DL2GPipeline(
        **{stage: stored[stage].network if stage in stored else None for stage in sources},  # type: ignore[arg-type]
        scheduler=scheduler,
        formulation=asdict(formulation),
        edit_region=next((stage.edit_region for stage in reversed(stored.values())), "all"),
    )
