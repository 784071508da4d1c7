"""Assembling trained stages into a pipeline folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dl2g_plugin.jobs.folders import require_empty
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.training.checkpoints import load_network, load_scheduler


def export_pipeline(dem: str | Path, lsdm: str | Path, gcr: str | Path, out: Path) -> None:
    """Write the averaged weights of three stages to a new folder, as fp16 safetensors.

    Each stage is a run's folder (its best checkpoint), a `net_g_*.pth`, a pipeline folder or a zoo name.
    """
    require_empty(out)
    networks = {
        stage: load_network(source, stage).half() for stage, source in {"dem": dem, "lsdm": lsdm, "gcr": gcr}.items()
    }
    pipeline = DL2GPipeline(**networks, scheduler=load_scheduler(lsdm))
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out) as staging:
        pipeline.save_pretrained(staging)
        # The index moves last, so an interrupted export is never taken for a pipeline.
        for part in sorted(Path(staging).iterdir(), key=Path.is_file):
            part.rename(out / part.name)
