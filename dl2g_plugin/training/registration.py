"""The classes that this plugin adds to BasicSR's registries."""

from basicsr.utils.registry import ARCH_REGISTRY, DATASET_REGISTRY, MODEL_REGISTRY
from diffusers import UNet2DModel

from dl2g_plugin.archs.dem import DEM
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.training.datasets.glare import SyntheticGlareDataset
from dl2g_plugin.training.models.dem import DEMModel
from dl2g_plugin.training.models.gcr import GCRModel
from dl2g_plugin.training.models.lsdm import LSDMModel


def register() -> None:
    """Make BasicSR's `build_network`, `build_dataset` and `build_model` find our classes. Safe to call twice."""
    for registry, classes in (
        (ARCH_REGISTRY, (DEM, UNet2DModel, GCR)),
        (DATASET_REGISTRY, (SyntheticGlareDataset,)),
        (MODEL_REGISTRY, (DEMModel, LSDMModel, GCRModel)),
    ):
        for cls in classes:
            if cls.__name__ not in registry or registry.get(cls.__name__) is not cls:
                registry.register(cls)
