"""Filling BasicSR's registries with our classes and the user's."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from basicsr.utils.registry import ARCH_REGISTRY, DATASET_REGISTRY, LOSS_REGISTRY, METRIC_REGISTRY, MODEL_REGISTRY

from dl2g_plugin.errors import InputError
from dl2g_plugin.training import schema
from dl2g_plugin.training.critic import CriticLoss
from dl2g_plugin.training.datasets.flare import (
    FlareTemplateDataset,
    PairedFlareDataset,
    SyntheticFlareDataset,
    SyntheticGhostDataset,
)
from dl2g_plugin.training.datasets.glare import SyntheticGlareDataset
from dl2g_plugin.training.datasets.paired import PairedGlareDataset
from dl2g_plugin.training.flare_metrics import FLARE_METRICS
from dl2g_plugin.training.models.dem import DEMModel
from dl2g_plugin.training.models.fgrnet import FGRNetModel
from dl2g_plugin.training.models.gcr import GCRModel
from dl2g_plugin.training.models.ghosts import GhostModel
from dl2g_plugin.training.models.lsdm import LSDMModel
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.perceptual import VGGLoss, calculate_lpips
from dl2g_plugin.training.stored import ARCHS


def register() -> None:
    """Make BasicSR's `build_network`, `build_dataset` and `build_model` find our classes. Safe to call twice."""
    for registry, entries in (
        (ARCH_REGISTRY, ARCHS),
        (DATASET_REGISTRY, (SyntheticGlareDataset, PairedGlareDataset)),
        (DATASET_REGISTRY, (SyntheticFlareDataset, SyntheticGhostDataset, FlareTemplateDataset, PairedFlareDataset)),
        (MODEL_REGISTRY, (DEMModel, LSDMModel, GCRModel, FGRNetModel, GhostModel)),
        (LOSS_REGISTRY, (VGGLoss, CriticLoss)),
        (METRIC_REGISTRY, (calculate_lpips, *FLARE_METRICS)),
    ):
        for entry in entries:
            if entry.__name__ not in registry or registry.get(entry.__name__) is not entry:
                registry.register(entry)


def import_modules(names: Sequence[str]) -> None:
    """Load users' own classes, from the current folder too. An option file has no way to ask for this."""
    if names:
        sys.path.append(str(Path.cwd()))
    for name in names:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            raise InputError(f"--import {name}: {error}") from error


def is_stock_model(options: dict[str, Any]) -> bool:
    """Whether an option file names a registered model that is not one of our stages."""
    if "model_type" not in options:
        return False
    models = schema.entries(MODEL_REGISTRY)
    schema.require_known([options["model_type"]], models, "model_type: unknown model")
    return not issubclass(models[options["model_type"]], StageModel)
