"""Writing trained networks as a pipeline folder."""

from pathlib import Path

from huggingface_hub import ModelCardData

from dl2g_plugin import __version__
from dl2g_plugin.archs.fgrnet import FGRNet
from dl2g_plugin.folders import new_folder
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.pipelines.loading import ZooPipeline
from dl2g_plugin.zoo.catalogue import DEFAULT_LICENCE, FLARE_LICENCE

_CARD = """---
{metadata}
---

# {name}

{summary}, exported by dl2g-plugin {version}.

```python
from dl2g_plugin import {pipeline}

pipe = {pipeline}.from_pretrained("{name}")  # This folder, or this repository's id.
fixed = pipe(photo).images[0]{hint}
```

| Stage | Network | Parameters |
|---|---|---|
{stages}

{caution}
"""
_WORDS = {
    DL2GPipeline: {
        "summary": "Removes reflections from eyeglasses. It is a DL2G pipeline (Yi et al., CVPR 2025)",
        "hint": "  # For a model trained on whole pictures, add aligned=True.",
        "caution": "Where glare hides an eye, the model invents one. Do not use its results for identity documents.",
    },
    FlarePipeline: {
        "summary": "Removes lens flare from night photos. It is an FGRNet (Zhu and Lee, ICCV 2025)",
        "hint": "",
        "caution": "The model cannot always tell flare from real haze or beams of light, and may remove those too.",
    },
}
_TAGS = {DL2GPipeline: ["dl2g", "reflection-removal"], FlarePipeline: ["fgrnet", "flare-removal"]}


def export_pipeline(
    out: Path,
    dem: str | Path | None = None,
    lsdm: str | Path | None = None,
    gcr: str | Path | None = None,
    licence: str | None = None,
    fgrnet: str | Path | None = None,
    ghosts: str | Path | None = None,
) -> None:
    """Write the averaged weights of the eyeglass stages or of the flare networks as fp16 safetensors, with a card.

    Each is a run's folder (its best checkpoint), a `net_g_*.pth`, a pipeline folder or a zoo name.
    """
    from dl2g_plugin.training.stored import assemble  # Importing a checkpoint needs no BasicSR.

    with new_folder(out) as staging:
        pipeline = assemble(dem, lsdm, gcr, fgrnet, ghosts)
        for name in pipeline.networks:
            if network := getattr(pipeline, name):
                network.half()
        _save(pipeline, staging, out.resolve().name, licence or (FLARE_LICENCE if fgrnet else DEFAULT_LICENCE))


def import_checkpoint(
    checkpoint: Path, out: Path, gathering: str | None = None, licence: str = DEFAULT_LICENCE
) -> None:
    """Write a published FGRNet or Flare7K++ Uformer as a pipeline folder, at its own precision."""
    with new_folder(out) as staging:
        pipeline = FlarePipeline(FGRNet.from_checkpoint(checkpoint, gathering))
        _save(pipeline, staging, out.resolve().name, licence)


def _save(pipeline: ZooPipeline, folder: Path, name: str, licence: str) -> None:
    kind = type(pipeline)
    rows = [
        f"| {stage.upper()} | `{type(network).__name__}` | {network.num_parameters():,} |"
        for stage in pipeline.networks
        if (network := getattr(pipeline, stage))
    ]
    metadata = ModelCardData(license=licence, pipeline_tag="image-to-image", tags=_TAGS[kind]).to_yaml()
    facts = {"metadata": metadata, "name": name, "version": __version__, "pipeline": kind.__name__}
    pipeline.model_card = _CARD.format(**facts, **_WORDS[kind], stages="\n".join(rows)).encode(errors="replace")
    pipeline.save_pretrained(folder)
