"""Assembling trained stages into a pipeline folder."""

from pathlib import Path

from huggingface_hub import ModelCardData

from dl2g_plugin import __version__
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.training.stored import Source, assemble
from dl2g_plugin.zoo.catalogue import DEFAULT_LICENCE
from dl2g_plugin.zoo.files import new_folder

_CARD = """---
{metadata}
---

# {name}

Removes reflections from eyeglasses. It is a DL2G pipeline (Yi et al., CVPR 2025), exported by dl2g-plugin {version}.

```python
from dl2g_plugin import DL2GPipeline

pipe = DL2GPipeline.from_pretrained("{name}")  # This folder, or this repository's id.
fixed = pipe(photo).images[0]  # For a model trained on whole pictures, add aligned=True.
```

| Stage | Network | Parameters |
|---|---|---|
{stages}

Where glare hides an eye, the model invents one. Do not use its results for identity documents.
"""


def export_pipeline(
    out: Path,
    dem: Source | None = None,
    lsdm: Source | None = None,
    gcr: Source | None = None,
    licence: str = DEFAULT_LICENCE,
) -> None:
    """Write the stages' averaged weights to a new folder, as fp16 safetensors with a model card.

    Each stage is a run's folder (its best checkpoint), a `net_g_*.pth`, a pipeline folder or a zoo name.
    """
    with new_folder(out) as staging:
        pipeline = assemble(dem, lsdm, gcr)
        networks = {stage: network for stage in DL2GPipeline.networks if (network := getattr(pipeline, stage))}
        rows = []
        for stage, network in networks.items():
            network.half()
            rows.append(f"| {stage.upper()} | `{type(network).__name__}` | {network.num_parameters():,} |")
        metadata = ModelCardData(license=licence, pipeline_tag="image-to-image", tags=["dl2g", "reflection-removal"])
        card = _CARD.format(
            metadata=metadata.to_yaml(), name=out.resolve().name, version=__version__, stages="\n".join(rows)
        )
        pipeline.model_card = card.encode(errors="replace")
        pipeline.save_pretrained(staging)
