"""The key names in the published checkpoints of FGRNet and of the Flare7K++ Uformer."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from dl2g_plugin.errors import InputError

_LEVELS = 4
_UNUSED = re.compile(r"\.fusion\.|relative_position_index$")
_WHOLE = {"body.stem.0": "input_proj.proj.0", "body.output": "output_proj.proj.0"}
_STAGES = {"body.bottleneck": "conv"}
for _level in range(_LEVELS):  # Their decoder counts from the bottom.
    _WHOLE[f"body.down.{_level}"] = f"dowsample_{_level}.conv.0"
    _WHOLE[f"body.up.{_level}"] = f"upsample_{_LEVELS - 1 - _level}.deconv.0"
    _STAGES[f"body.encoder.{_level}"] = f"encoderlayer_{_level}"
    _STAGES[f"body.decoder.{_level}"] = f"decoderlayer_{_LEVELS - 1 - _level}"
_IN_BLOCK = {
    "attention.0": "norm1",
    "attention.1.query": "attn.qkv.to_q",
    "attention.1.key_value": "attn.qkv.to_kv",
    "attention.1.project": "attn.proj",
    "attention.1": "attn",
    "feed_forward.0": "norm2",
    "feed_forward.1": "mlp.fc1",
    "feed_forward.3": "mlp.fc2",
    "sfem.sru": "sfem.S.gn",
    "sfem.feu.narrow": "sfem.F.conv1.0",
    "sfem.feu.mix": "sfem.F.fu.conv_layer",
    "sfem.feu.widen": "sfem.F.conv2",
}


def published_name(key: str) -> str:
    """Their name for one of our tensors."""
    layer, _, tensor = key.rpartition(".")
    if layer in _WHOLE:
        return f"{_WHOLE[layer]}.{tensor}"
    stage = next(stage for stage in _STAGES if layer.startswith(stage))
    position, _, part = layer.removeprefix(f"{stage}.").partition(".")
    tensor = tensor.replace("position_bias", "relative_position_bias_table")
    return f"{_STAGES[stage]}.blocks.{int(position) - 1}.{_IN_BLOCK[part]}.{tensor}"


def infer_config(stored: Mapping[str, Any], source: str) -> dict[str, Any]:
    """FGRNet's arguments, from the keys and shapes of a checkpoint."""
    stem = stored.get("input_proj.proj.0.weight")
    if not isinstance(stem, Tensor) or stem.ndim != 4:
        raise InputError(f"{source}: not a checkpoint of the published FGRNet or of the Flare7K++ Uformer")

    def depth(stage: str) -> int:
        blocks = (re.match(rf"{_STAGES[f'body.{stage}']}\.blocks\.(\d+)\.", key) for key in stored)
        return max(1, len({match[1] for match in blocks if match}))

    return {
        "widths": [len(stem) << level for level in range(_LEVELS + 1)],
        "depths": [*(depth(f"encoder.{level}") for level in range(_LEVELS)), depth("bottleneck")],
        "decoder_depths": [depth(f"decoder.{level}") for level in range(_LEVELS)],
        "sru": any(".sfem.S." in key for key in stored),
        "feu": any(".sfem.F." in key for key in stored),
    }


def renamed(stored: Mapping[str, Any], ours: Mapping[str, Tensor], source: str) -> dict[str, Tensor]:
    """The stored tensors under the names and in the shapes of `ours`. Every key that does not fit is listed."""
    names = {published_name(key): key for key in ours}

    def fits(name: str) -> bool:
        shape = ours[names[name]].shape
        return getattr(stored[name], "shape", None) == ((*shape, 1, 1) if _is_pointwise(name) else shape)

    faults = {
        "missing": [name for name in names if name not in stored],
        "unexpected": [name for name in stored if name not in names and not _UNUSED.search(name)],
        "of another shape": [name for name in names if name in stored and not fits(name)],
    }
    if any(faults.values()):
        listed = "; ".join(f"{kind}: {', '.join(keys)}" for kind, keys in faults.items() if keys)
        raise InputError(f"{source}: the tensors do not fit FGRNet; {listed}")
    return {key: stored[name].reshape(ours[key].shape).float() for name, key in names.items()}


def _is_pointwise(name: str) -> bool:
    """Whether they store as a 1x1 kernel what we hold as a matrix or a vector."""
    return ".sfem.S." in name or (".sfem.F." in name and name.endswith("weight"))
