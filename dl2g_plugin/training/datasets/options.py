"""What the `datasets` section of an option file may say."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from dl2g_plugin.archs.ghost_net import GHOST_SIZE
from dl2g_plugin.training.schema import Location, Section
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class DatasetOptions(Section):
    type: str = "SyntheticGlareDataset"
    name: str = Field(default="training", description="What the log calls the data.")
    phase: Literal["train", "val"] = Field(default="train", description="Set from the section's name.")
    scale: Literal[1] = Field(default=1, description="BasicSR's datasets expect it.")
    batch_size_per_gpu: PositiveInt = Field(default=8, description="Pairs a batch in each process.")
    num_worker_per_gpu: NonNegativeInt = Field(default=0, description="Loader processes; 0 loads between steps.")


class MadeOptions(DatasetOptions):
    """Of any dataset that makes its pairs on demand."""

    dataroot_gt: Location = Field(description="A folder of clean photos, or `demo`.")
    holdout: float = Field(default=0, ge=0, lt=1, description="The share of the photos kept for validation.")
    negatives: bool = Field(default=True, description="Also give pictures that need no change.")
    num_samples: PositiveInt = Field(default=4_000_000, description="How many different pairs there are.")
    seed: NonNegativeInt = Field(default=0, description="Chooses the pairs.")


class SyntheticOptions(MadeOptions):
    eyewear_labels: Annotated[list[Location], BeforeValidator(_listed)] = Field(
        default=[], description="CSV files with the columns file and eyewear."
    )
    inspector: Location | None = Field(default=DEFAULT_MODEL, description="The DEM that finds and traces real glasses.")
    dataroot_panoramas: Location | None = Field(default=None, description="A folder of .hdr panoramas to reflect.")
    dataroot_scenes: Location | None = Field(default=None, description="A folder of photos to reflect.")
    tight: bool = Field(default=False, description="Show little but the lenses, in half of the band's pixels.")
    hidden_eyes: float = Field(default=0.03, ge=0, le=1, description="The share of glare that is aimed at an eye.")


class NightOptions(MadeOptions):
    gt_size: int = Field(default=256, ge=32, description="The side of a pair.")
    dataroot_panoramas: Location | None = Field(default=None, description="A folder of .hdr panoramas, as more scenes.")


class GhostOptions(NightOptions):
    gt_size: int = Field(default=GHOST_SIZE, ge=32, description="The side of a pair.")


class TemplateSource(Section):
    dataroot: Location = Field(description="A folder of templates, in the layout of PBFG, Flare7K or Flare-R.")
    ratio: PositiveFloat = Field(default=1, description="How often it is drawn, relative to the other sources.")
    ghosts: bool = Field(default=True, description="Add one of its ghosts, if it has any.")


class TemplateOptions(MadeOptions):
    templates: list[TemplateSource] = Field(min_length=1, description="Where the flare comes from.")
    recipe: Literal["pbfg", "pbfg-release", "flare7kpp"] = Field(default="pbfg", description="Whose augmentation.")
    gt_size: PositiveInt = Field(default=512, description="The side of a pair.")
    negatives: Literal[False] = Field(default=False, description="The papers put flare on every picture.")


class PairedFlareOptions(DatasetOptions):
    dataroot: Location = Field(description="A folder with input/, gt/ and perhaps mask/.")
    gt_size: PositiveInt = Field(default=512, description="The side of a training crop.")
    use_hflip: bool = Field(default=True, description="Mirror half of the training pairs.")


class PairedOptions(DatasetOptions):
    dataroot: Location = Field(description="A folder of pairs, in the layout of ReyeR or of SHIQ.")
    view: Literal["band", "whole"] = Field(default="band", description="The aligned eye band, or the whole picture.")
    size: PositiveInt = Field(default=256, description="The side that a whole picture is squashed to.")
    use_hflip: bool = Field(default=True, description="Mirror half of the training pairs.")
    use_masks: bool = Field(default=True, description="Give GCR the files in mask/ instead of DEM's prediction.")


class BasicSRPairedOptions(DatasetOptions):
    dataroot_gt: Location
    dataroot_lq: Location
    io_backend: dict[str, Any] = Field(default={"type": "disk"})
    meta_info_file: Location | None = None
    filename_tmpl: str = "{}"
    gt_size: PositiveInt = 256
    use_hflip: bool = True
    use_rot: bool = False


class OtherOptions(DatasetOptions):
    model_config = ConfigDict(extra="allow")


BY_TYPE: dict[str, type[DatasetOptions]] = {
    "SyntheticGlareDataset": SyntheticOptions,
    "PairedGlareDataset": PairedOptions,
    "SyntheticFlareDataset": NightOptions,
    "SyntheticGhostDataset": GhostOptions,
    "FlareTemplateDataset": TemplateOptions,
    "PairedFlareDataset": PairedFlareOptions,
    "PairedImageDataset": BasicSRPairedOptions,
}
_MADE = [name for name, options in BY_TYPE.items() if issubclass(options, MadeOptions)]


class Datasets(Section):
    train: dict[str, Any]
    val: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _complete(self) -> "Datasets":
        """Validation is set up like training, but never takes over its folders unless it takes photos out of them."""
        train, val = {"type": "SyntheticGlareDataset", **self.train}, self.val or {}
        if "holdout" in val:
            raise ValueError("holdout belongs under train, and then holds for both")
        inherited = dict(train) if val.get("type", train["type"]) == train["type"] else {}
        if inherited.get("type") not in _MADE:
            inherited = {
                key: value for key, value in inherited.items() if not key.startswith(("dataroot", "meta_info"))
            }
        elif "dataroot_gt" in val:
            inherited["holdout"] = 0
        else:
            train["holdout"] = inherited["holdout"] = train.get("holdout") or 0.05
        if val.get("type", train["type"]) in _MADE:
            inherited |= {"num_samples": 64, "negatives": False, "seed": 1}
        self.train, self.val = (
            BY_TYPE.get(str(values["type"]), OtherOptions).check({**values, "phase": phase}, phase)
            for phase, values in (("train", train), ("val", {**inherited, "name": "validation", **val}))
        )
        return self
