"""What an option file may say, field by field. Unknown keys are errors."""

from difflib import get_close_matches
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from dl2g_plugin.errors import InputError
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL


def suggestion(word: str, known: Any) -> str:
    """The end of an error message about an unknown name."""
    close = get_close_matches(str(word), list(known), 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"


class Section(BaseModel):
    model_config = ConfigDict(protected_namespaces=(), coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggestion(key, cls.model_fields)}")
        return values

    @classmethod
    def check(cls, values: Any, where: str) -> dict[str, Any]:
        """`values` with the defaults filled in, or an `InputError` that names the first fault."""
        try:
            return cls.model_validate(values).model_dump()
        except ValidationError as error:
            fault = error.errors()[0]
            place = ":".join(map(str, fault["loc"]))
            raise InputError(
                ": ".join(filter(None, (where, place, fault["msg"].removeprefix("Value error, "))))
            ) from None


class Typed(BaseModel):
    """A class by name, with its own arguments."""

    model_config = ConfigDict(extra="allow")
    type: str


class DatasetOptions(Section):
    type: str = "SyntheticGlareDataset"
    name: str = Field(default="faces", description="What the log calls the data.")
    phase: Literal["train", "val"] = Field(default="train", description="Set from the section's name.")
    dataroot_gt: str = Field(description="A folder of face photos, or `demo`.")
    holdout: float = Field(default=0, ge=0, lt=1, description="The share of the photos that is kept for validation.")
    eyewear_labels: list[str] = Field(default=[], description="CSV files with the columns file and eyewear.")
    inspector: str | None = Field(
        default=DEFAULT_MODEL, description="The DEM that finds real glasses and traces their lenses."
    )
    dataroot_panoramas: str | None = Field(default=None, description="A folder of .hdr panoramas to reflect.")
    dataroot_scenes: str | None = Field(default=None, description="A folder of photos to reflect.")
    negatives: bool = Field(default=True, description="Also give faces without glasses, and glasses without glare.")
    num_samples: PositiveInt = Field(default=4_000_000, description="How many different pairs there are.")
    seed: NonNegativeInt = Field(default=0, description="Chooses the pairs.")
    batch_size_per_gpu: PositiveInt = Field(default=8, description="Pairs a step in each process.")
    num_worker_per_gpu: NonNegativeInt = Field(default=0, description="Loader processes; 0 synthesises between steps.")


class Datasets(Section):
    train: DatasetOptions
    val: DatasetOptions

    @model_validator(mode="before")
    @classmethod
    def _derive_validation(cls, values: Any) -> Any:
        """Validation is set up like training. Unless it has a folder of its own, it takes photos out of training."""
        if not (isinstance(values, dict) and isinstance(values.get("train"), dict)):
            return values
        train, val = values["train"], values.get("val") or {}
        if not isinstance(val, dict):
            return values
        if "dataroot_gt" not in val:
            train = {"holdout": 0.05, **train}
        defaults = {"name": "validation", "num_samples": 64, "negatives": False, "seed": 1}
        return {**values, "train": {**train, "phase": "train"}, "val": {**train, **defaults, **val, "phase": "val"}}


class Paths(Section):
    pretrain_network_g: str | None = Field(default=None, description="Weights to start from.")
    pretrain_network_dem: str = Field(default=DEFAULT_MODEL, description="The frozen DEM, for the later stages.")
    pretrain_network_lsdm: str = Field(default=DEFAULT_MODEL, description="The frozen LSDM, for GCR.")


class Train(Section):
    total_iter: PositiveInt = Field(description="Optimiser steps.")
    optim_g: Typed = Field(description="Adam, AdamW or Muon, with its arguments.")
    scheduler: Typed = Field(default=Typed(type="LinearDecayLR"), description="LinearDecayLR or one of BasicSR's.")
    warmup_iter: int = Field(default=-1, description="Steps over which the learning rate rises from zero.")
    ema_decay: float = Field(
        default=0.995, ge=0, lt=1, description="Of the averaged weights, which are validated and exported."
    )
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = Field(
        default="auto", description="auto: bf16 where it is native."
    )
    max_grad_norm: PositiveFloat = Field(default=1.0, description="Gradients are clipped to this norm.")
    loss_weights: dict[str, NonNegativeFloat] = Field(
        default={}, description="Overrules the weights of the stage's losses."
    )


class Validation(Section):
    val_freq: PositiveInt = Field(default=1000, description="Steps between validations.")
    save_img: bool = Field(default=True, description="Write a sheet of inputs, results and targets.")


class Logger(Section):
    print_freq: PositiveInt = Field(default=100, description="Steps between lines in the log.")
    save_checkpoint_freq: PositiveInt = Field(default=1000, description="Steps between checkpoints.")
    use_tb_logger: bool = Field(default=True, description="Write TensorBoard curves.")


class Options(Section):
    name: str = Field(pattern=r"^[^/\\:]*[^/\\:.]$", description="The run's folder under ./experiments.")
    model_type: str = Field(description="DEMModel, LSDMModel or GCRModel.")
    num_gpu: NonNegativeInt | Literal["auto"] = Field(default="auto", description="0 trains on the CPU.")
    manual_seed: NonNegativeInt = Field(
        default=0, description="Decides the first weights, the order of the data and the noise."
    )
    datasets: Datasets
    network_g: Typed = Field(description="The network that is trained.")
    diffusion: dict[str, Any] = Field(default={}, description="For LSDM: arguments of PatchAveragingScheduler.")
    path: Paths = Paths()
    train: Train
    val: Validation = Validation()
    logger: Logger = Logger()
