"""What the models of DEM, LSDM and GCR have in common."""

import hashlib

from torch import Tensor

from dl2g_plugin.pipelines.masks import feather
from dl2g_plugin.pipelines.stages import StageResults, Stages
from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.datasets.variation import varied
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.stored import StoredStage, load_stage
from dl2g_plugin.zoo.catalogue import CATALOGUE


class EyeglassModel(StageModel):
    """A stage that runs after the earlier ones, which are frozen."""

    stages: Stages  # All stages up to this one, which has its averaged weights.

    def frozen(self, stage: str) -> StoredStage | None:
        """An earlier stage, unless the options leave it out."""
        if not (source := self.opt["path"][f"pretrain_network_{stage}"]):
            return None
        stored = load_stage(source, stage)
        values = (tensor.numpy().tobytes() for tensor in stored.network.state_dict().values())
        self.fingerprints[stage] = hashlib.sha256(b"".join(values)).hexdigest()
        if source in CATALOGUE:
            self.bundled.add(stage)
        stored.network.to(self.device)
        return stored

    def varied(self, batch: Sample) -> Sample:
        return varied(batch)

    def run(self, stages: Stages, batch: Sample) -> StageResults:
        given = batch.get("edit_mask") if stages.edit_region == "lenses" else None
        with self.accelerator.autocast():
            return stages(batch["lq"], None if given is None else feather(given))

    def restore(self, batch: Sample) -> Tensor:
        return self.run(self.stages, batch).final
