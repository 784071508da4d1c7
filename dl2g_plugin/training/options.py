"""What an option file may say, field by field."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from dl2g_plugin.archs.fgrnet import PAPER_SIZE
from dl2g_plugin.archs.ghost_net import GHOST_SIZE
from dl2g_plugin.pipelines.masks import EditRegion
from dl2g_plugin.training.datasets.options import BY_TYPE, Datasets, NightOptions
from dl2g_plugin.training.schema import Location, Section, Typed
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL

FolderName = Annotated[str, Field(pattern=r"^[^/\\:]*[^/\\:.]$")]
Gpus = Annotated[NonNegativeInt | Literal["auto"], Field(description="0 uses the CPU.")]


class Paths(Section):
    pretrain_network_g: Location | None = Field(default=None, description="Weights to start from.")
    param_key_g: Literal["params", "params_ema"] = Field(default="params_ema", description="Which of a file's two.")
    strict_load_g: bool = Field(default=True, description="False starts tensors that do not fit afresh.")
    resume_state: Location | None = Field(default=None, description="A .state file to continue from.")
    pretrain_network_dem: Location | None = Field(
        default=DEFAULT_MODEL, description="The frozen DEM, for later stages."
    )
    pretrain_network_lsdm: Location | None = Field(default=DEFAULT_MODEL, description="The frozen LSDM, for GCR.")


class Patches(Section):
    per_image: PositiveInt = Field(default=1, description="Patches cut from each pair, each with its own timestep.")
    focus: bool = Field(default=True, description="Cut them where DEM is wrong, rather than anywhere.")
    first_step_share: float = Field(default=0.4, ge=0, le=1, description="The share that is given pure noise.")
    weakened_share: float = Field(default=0, ge=0, le=1, description="The share in which DEM's work is partly undone.")


class Replay(Section):
    size: PositiveInt = Field(description="How many of the latest pairs are kept on the training device.")
    batch_size: PositiveInt = Field(description="Pairs drawn from them for each batch of new ones.")


class Train(Section):
    total_iter: PositiveInt = Field(description="Optimiser steps.")
    optim_g: Typed = Field(description="Adam, AdamW or Muon, with its arguments.")
    scheduler: Typed = Field(default=Typed(type="LinearDecayLR"), description="LinearDecayLR or one of BasicSR's.")
    warmup_iter: int = Field(default=-1, description="Steps over which the learning rate rises from zero.")
    ema_decay: float = Field(default=0.995, ge=0, lt=1, description="Of the weights that are validated and exported.")
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = Field(default="auto", description="auto: native bf16.")
    accumulation_steps: PositiveInt = Field(default=1, description="Batches to an optimiser step.")
    max_grad_norm: PositiveFloat | None = Field(default=1.0, description="Gradients are clipped to this norm.")
    loss_weights: dict[str, NonNegativeFloat] | None = Field(default=None, description="Replaces the stage's own.")
    pixel_opt: Typed | None = Field(default=None, description="A registered loss of result and target, in addition.")
    perceptual_opt: Typed | None = Field(default=None, description="Another, such as VGGLoss.")
    gan_opt: Typed | None = Field(default=None, description="Another, such as CriticLoss.")
    patches: Patches = Patches()
    replay: Replay | None = Field(default=None, description="Show each pair several times, to keep a GPU busy.")
    compile: bool = Field(default=False, description="Compile the losses with torch.compile, which pays on a GPU.")

    @field_validator("mixed_precision", mode="before")
    @classmethod
    def _no_is_a_word(cls, value: Any) -> Any:
        return "no" if value is False else value  # YAML reads a bare no as false.


class Metric(Typed):
    better: Literal["higher", "lower"] | None = None

    @model_validator(mode="after")
    def _distances_fall(self) -> "Metric":
        self.better = self.better or ("lower" if self.type.endswith(("_lpips", "_niqe")) else "higher")
        return self


class Validation(Section):
    val_freq: PositiveInt = Field(default=1000, description="Steps between validations.")
    save_img: bool = Field(default=True, description="Write a sheet of inputs, results and targets.")
    metrics: dict[str, Metric] = Field(default={}, description="Registered metrics. The first picks the best weights.")


class Logger(Section):
    print_freq: PositiveInt = Field(default=100, description="Steps between lines in the log.")
    save_checkpoint_freq: PositiveInt = Field(default=1000, description="Steps between checkpoints.")
    use_tb_logger: bool = Field(default=True, description="Write TensorBoard curves and pictures.")


class ModelOptions(Section):
    """What a stage's model reads."""

    network_g: Typed = Field(description="The network that is trained.")
    diffusion: dict[str, Any] = Field(default={}, description="Formulation's and PatchAveragingScheduler's arguments.")
    edit_region: EditRegion = Field(default="glare", description="What the stages may change.")
    path: Paths = Paths()
    train: Train


class Options(ModelOptions):
    """A file for `basicsr train`."""

    name: FolderName = Field(description="The run's folder under ./experiments.")
    model_type: str = Field(description="DEMModel, LSDMModel, GCRModel, FGRNetModel or GhostModel.")
    num_gpu: Gpus = "auto"
    scale: Literal[1] = 1
    manual_seed: NonNegativeInt = Field(default=0, description="Decides the first weights, the data order and noise.")
    datasets: Datasets
    val: Validation = Validation()
    logger: Logger = Logger()

    @model_validator(mode="after")
    def _data_suits_the_model(self) -> "Options":
        eyeglasses = dict.fromkeys(("DEMModel", "LSDMModel", "GCRModel"), ("Flare", "Ghost"))
        # GhostNet needs the middle of a whole picture, which a crop has lost.
        wrong = (eyeglasses | {"FGRNetModel": ("Glare",), "GhostModel": ("Glare", "Flare")}).get(self.model_type, ())
        for data in filter(None, (self.datasets.train, self.datasets.val)):
            if data["type"] in BY_TYPE and any(word in data["type"] for word in wrong):
                raise ValueError(f"datasets:{data['phase']}:type: {self.model_type} cannot use a {data['type']}")
        made = self.datasets.train
        size = getattr(self.network_g, "size", GHOST_SIZE if self.model_type == "GhostModel" else PAPER_SIZE)
        # A night scene fills its picture, as a reduced photo does. The other datasets give crops.
        if issubclass(BY_TYPE.get(made["type"], object), NightOptions) and made["gt_size"] != size:
            raise ValueError(f"datasets:train:gt_size is {made['gt_size']}, but network_g:size is {size}")
        return self


class TestedStages(Section):
    """Each is a run's folder, a checkpoint, a pipeline folder or a zoo name. One that is not given is left out."""

    pretrain_network_dem: Location | None = None
    pretrain_network_lsdm: Location | None = None
    pretrain_network_gcr: Location | None = None
    pretrain_network_fgrnet: Location | None = None
    pretrain_network_ghosts: Location | None = None


class TestSet(Section):
    dataroot: Location = Field(description="A folder of pairs, in the layout of ReyeR, SHIQ or Flare7K++.")
    use_masks: bool = Field(default=False, description="With `aligned`, give the model the files in mask/.")


class TestOptions(Section):
    """A file for `basicsr test`."""

    name: FolderName = Field(description="The folder under ./results.")
    num_gpu: Gpus = "auto"
    manual_seed: NonNegativeInt = Field(default=0, description="Decides the noise.")
    path: TestedStages
    datasets: dict[FolderName, TestSet] = Field(min_length=1)
    aligned: bool = Field(default=False, description="Run the stages on the whole picture, without finding faces.")
    steps: PositiveInt | None = Field(default=None, description="Diffusion steps; by default the model's own.")
    protocol: Literal["dl2g", "native", "flare7k"] | None = Field(default=None, description="By default the paper's.")
    lpips: Literal["alex", "vgg", "none"] = "alex"
    histogram_matching: Literal["per-channel", "pooled"] | None = Field(default=None, description="Sees the target.")

    @model_validator(mode="after")
    def _fits_the_task(self) -> "TestOptions":
        flare = bool(self.path.pretrain_network_fgrnet)
        self.protocol = self.protocol or ("flare7k" if flare else "dl2g")
        if flare != (self.protocol == "flare7k") or (self.histogram_matching and not flare):
            raise ValueError("the protocol flare7k and histogram_matching go with path:pretrain_network_fgrnet")
        return self
