"""Loading a pipeline from a zoo name, a folder or a Hub id, whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import torch
from diffusers import DiffusionPipeline
from diffusers.utils import logging
from huggingface_hub import HfApi, snapshot_download
from safetensors import SafetensorError, safe_open

from dl2g_plugin.errors import InputError, naming_download
from dl2g_plugin.zoo.catalogue import CATALOGUE
from dl2g_plugin.zoo.files import fetch

CARD = "README.md"
_LIBRARIES = ("dl2g_plugin", "diffusers")
_COMMANDS = {"DL2GPipeline": "restore", "FlarePipeline": "deflare"}
_HUB_ARGUMENTS = ("revision", "cache_dir", "token", "local_files_only", "force_download")


class ZooPipeline(DiffusionPipeline):
    """A diffusers pipeline whose components are this package's own classes."""

    networks: ClassVar[tuple[str, ...]]  # The components that have weights.
    model_card: bytes | None = None

    @classmethod
    def download(cls, pretrained_model_name: str, **kwargs: Any) -> str:
        """Fetch a Hub repository's configs and safetensors. The stock method would look for our modules in it."""
        with naming_download(pretrained_model_name):
            patterns = ["*.json", "*.safetensors", CARD]
            return str(snapshot_download(pretrained_model_name, allow_patterns=patterns, **_for_hub(kwargs)))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> Self:
        """Load a zoo model, a pipeline folder or a Hub repository. Missing weights are an error."""
        name = pretrained_model_name_or_path
        folder = Path(name).expanduser()
        if isinstance(name, str) and name in CATALOGUE:
            folder = fetch(CATALOGUE[name], **_for_hub(kwargs))
        elif not folder.is_dir():
            if not isinstance(name, str) or name.count("/") != 1 or name[0] in "./~" or folder.parent.is_dir():
                raise InputError(f"{name}: not a folder, a Hub id (owner/name) or a zoo model ({', '.join(CATALOGUE)})")
            folder = Path(cls.download(name, **kwargs))
        if not (folder / cls.config_name).is_file():
            raise InputError(f"{name}: not a pipeline folder, since it has no {cls.config_name}")

        index = cls.load_config(folder)
        if (kind := index.get("_class_name")) in _COMMANDS and kind not in (base.__name__ for base in cls.__mro__):
            raise InputError(f"{name} is a {kind}, which is for `dl2g {_COMMANDS[kind]}`")
        for part, entry in index.items():
            # diffusers would import whichever module the index names.
            if isinstance(entry, list) and entry[0] is not None and entry[0].partition(".")[0] not in _LIBRARIES:
                raise InputError(f"{name}: its {part} comes from {entry[0]!r}, and only our own classes are loaded")
        stored = {
            part: _stored_keys(folder / part)
            for part in cls.networks
            if part not in kwargs and index.get(part, [None])[0] is not None
        }
        try:
            with _without_progress_bars():
                pipeline = super().from_pretrained(str(folder), **{**kwargs, "use_safetensors": True})
        except ValueError as error:
            raise InputError(f"{name}: {str(error).split('. If ')[0]}") from error
        for part, keys in stored.items():
            network = getattr(pipeline, part)
            # diffusers only warns of these, and leaves them uninitialised.
            if missing := sorted(network.state_dict().keys() - keys):
                raise InputError(
                    f"{folder / part}: the weights are incomplete: {len(missing)} missing, such as {missing[0]}"
                )
            network.to(memory_format=torch.channels_last)
            network.register_to_config(_name_or_path="")
        # diffusers records the local path, which would be published with the pipeline.
        pipeline.register_to_config(_name_or_path="")
        if (folder / CARD).is_file():
            pipeline.model_card = (folder / CARD).read_bytes()
        return pipeline

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """As in diffusers, and with the model card, which carries the weights' licence."""
        if kwargs.pop("push_to_hub", False):
            raise InputError("call push_to_hub(repo_id) after saving, which keeps the model card")
        if not kwargs.get("safe_serialization", True):
            raise InputError("pipelines are saved as safetensors only, since loading never unpickles")
        with _without_progress_bars():
            super().save_pretrained(save_directory, **kwargs)
        for weights in Path(save_directory).glob("*/*.safetensors"):  # They are written for their owner alone.
            shutil.copymode(Path(save_directory, self.config_name), weights)
        if self.model_card:
            Path(save_directory, CARD).write_bytes(self.model_card)

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, token: str | None = None, **commit: Any) -> str:
        """Publish the pipeline with its own card, which the stock method would replace with a blank one."""
        api = HfApi(token=token)
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
            return api.upload_folder(repo_id=repo_id, folder_path=folder, **commit)


def _for_hub(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: arguments[key] for key in _HUB_ARGUMENTS if key in arguments}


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
