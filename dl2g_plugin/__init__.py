"""Eyeglass glare and lens flare removal for BasicSR and diffusers. Names load on first use, for a quick import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dl2g_plugin.archs.dem import DEM
    from dl2g_plugin.archs.fgrnet import FGRNet
    from dl2g_plugin.archs.gcr import GCR
    from dl2g_plugin.archs.ghost_net import GhostNet
    from dl2g_plugin.pipelines.dl2g import DL2GPipeline
    from dl2g_plugin.pipelines.flare import FlarePipeline
    from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

__version__ = "0.4.0"
__all__ = ["DEM", "GCR", "DL2GPipeline", "FGRNet", "FlarePipeline", "GhostNet", "PatchAveragingScheduler", "register"]

_MODULES = {
    "DEM": "archs.dem",
    "FGRNet": "archs.fgrnet",
    "FlarePipeline": "pipelines.flare",
    "GCR": "archs.gcr",
    "GhostNet": "archs.ghost_net",
    "DL2GPipeline": "pipelines.dl2g",
    "PatchAveragingScheduler": "schedulers.patch_averaging",
}


def register() -> None:
    """Fill BasicSR's registries. Only the call needs BasicSR, and a second one is harmless."""
    from dl2g_plugin.training import registration

    registration.register()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
