"""Loading a pipeline from a zoo name, a folder or a Hub id, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from diffusers import DiffusionPipeline
from diffusers.utils import logging
from huggingface_hub import snapshot_download
from safetensors import SafetensorError, safe_open

from dl2g_plugin.errors import InputError
from dl2g_plugin.zoo.catalogue import BUNDLED, locate

_HUB_ARGUMENTS = ("revision", "cache_dir", "token", "local_files_only", "force_download")


class ZooPipeline(DiffusionPipeline):
    """A diffusers pipeline whose components are this package's own classes."""

    networks: ClassVar[tuple[str, ...]]  # The components that have weights.

    @classmethod
    def download(cls, pretrained_model_name: str, **kwargs: Any) -> str:
        """Fetch a Hub repository's configs and safetensors. The stock method would look for our modules in it."""
        arguments = {key: kwargs[key] for key in _HUB_ARGUMENTS if key in kwargs}
        return str(snapshot_download(pretrained_model_name, allow_patterns=["*.json", "*.safetensors"], **arguments))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> Self:
        """Load a zoo model, a pipeline folder or a Hub repository. Missing weights are an error."""
        name = pretrained_model_name_or_path
        source = locate(name if isinstance(name, str) else Path(name))
        folder = Path(source).expanduser()
        if not folder.is_dir():
            if not isinstance(source, str) or source.count("/") != 1 or source[0] in "./~" or folder.parent.is_dir():
                raise InputError(f"{name}: not a folder, a Hub id (owner/name) or a zoo model ({', '.join(BUNDLED)})")
            folder = Path(cls.download(source, **kwargs))
        if not (folder / cls.config_name).is_file():
            raise InputError(f"{name}: not a pipeline folder, since it has no {cls.config_name}")

        index = cls.load_config(folder)
        stored = {
            part: _stored_keys(folder / part)
            for part in cls.networks
            if part not in kwargs and index.get(part, [None])[0] is not None
        }
        with _without_progress_bars():
            pipeline = super().from_pretrained(str(folder), **{**kwargs, "use_safetensors": True})
        for part, keys in stored.items():
            network = getattr(pipeline, part)
            # diffusers only warns of these, and leaves them uninitialised.
            if missing := sorted(network.state_dict().keys() - keys):
                raise InputError(
                    f"{folder / part}: the weights are incomplete: {len(missing)} missing, such as {missing[0]}"
                )
            network.to(memory_format=torch.channels_last)
        return pipeline


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    enabled = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            logging.enable_progress_bar()


def _stored_keys(folder: Path) -> set[str]:
    keys = set()
    for path in folder.glob("*.safetensors"):
        try:
            with safe_open(path, "pt") as weights:
                keys.update(weights.keys())
        except SafetensorError as error:
            raise InputError(f"{path}: the weights are incomplete or damaged ({error})") from error
    if not keys:
        raise InputError(f"{folder}: the weights are incomplete: there is no .safetensors file")
    return keys
