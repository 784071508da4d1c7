"""Reading option files as plain data: YAML that cannot run code, `_base_` inheritance, and overrides."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from mmengine import Config

from dl2g_plugin.errors import InputError


class _Loader(yaml.SafeLoader):
    """Private, because BasicSR alters PyYAML's shared loaders."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 3e-5 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+0123456789.")
)


def read_option_file(path: Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The file merged over its bases, then with each `section:key=value` override applied."""
    options = _read_with_bases(path, ())
    for override in overrides:
        keys, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--force_yml {override}: expected section:key=value")
        value = _parse(text, f"--force_yml {override}")
        for key in reversed(keys.strip().split(":")):
            value = {key: value}
        options = _merge(options, value, f"--force_yml {override}")
    _refuse_importing_backends(options.get("datasets"), path)
    return _without_delete_marks(options)


def _refuse_importing_backends(datasets: Any, path: Path) -> None:
    """BasicSR's other back ends import a module from a path that the file gives."""
    for name, data in datasets.items() if isinstance(datasets, dict) else ():
        backend = data.get("io_backend") if isinstance(data, dict) else None
        if isinstance(backend, dict) and backend.get("type") not in ("disk", "lmdb"):
            raise InputError(f"{path}: datasets:{name}:io_backend:type must be disk or lmdb")


def _without_delete_marks(value: Any) -> Any:
    """mmengine leaves the mark where the base had nothing to delete."""
    if not isinstance(value, dict):
        return value
    return {key: _without_delete_marks(item) for key, item in value.items() if key != "_delete_"}


def _read_with_bases(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path}: inherits from itself through _base_")
    options = _parse(path.read_bytes(), str(path))
    if not isinstance(options, dict):
        raise InputError(f"{path}: expected lines of `key: value`")
    bases = options.pop("_base_", [])
    merged: dict[str, Any] = {}
    for base in bases if isinstance(bases, list) else [bases]:
        merged = _merge(merged, _read_with_bases(path.parent / str(base), (*children, path.resolve())), str(path))
    return _merge(merged, options, str(path))


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{origin}: not UTF-8 or UTF-16 text") from error


def _merge(base: dict[str, Any], child: dict[str, Any], origin: str) -> dict[str, Any]:
    try:
        config = Config({"options": base})
        config.merge_from_dict({"options": child}, allow_list_keys=False)
    except TypeError as error:
        raise InputError(f"{origin}: {error}") from error
    return config.to_dict()["options"]
