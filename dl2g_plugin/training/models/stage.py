"""What all our models have in common."""

from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from accelerate import Accelerator
from basicsr.models.base_model import BaseModel
from basicsr.utils import get_root_logger
from basicsr.utils.registry import ARCH_REGISTRY, LOSS_REGISTRY
from torch import Tensor, nn

from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import write_checkpoint
from dl2g_plugin.training.datasets.replay import ReplayPool
from dl2g_plugin.training.datasets.samples import Sample, Seeded
from dl2g_plugin.training.migrations import is_no_longer_bundled
from dl2g_plugin.training.optimisers import OPTIMISERS, build_schedule
from dl2g_plugin.training.options import ModelOptions, Paths, Validation
from dl2g_plugin.training.schema import construct, entries, require_known
from dl2g_plugin.training.stored import NETWORKS, load_weights
from dl2g_plugin.training.validation import Validator

_SCALER_PATIENCE = 50
_NEW_RUN = "start a run of another name from its weights, with path:pretrain_network_g"
_DIVERGED = f"lower train:optim_g:lr and {_NEW_RUN}"
_REBUILDING_OPTIONS = ("network_g", "diffusion", "edit_region")


class StageModel(BaseModel):
    """One network with its averaged copy, optimiser and schedule. A stage adds `losses` and `restore`."""

    stage: ClassVar[str]
    uses_diffusion: ClassVar[bool] = True
    default_loss_weights: ClassVar[dict[str, float]]

    def __init__(self, opt: dict[str, Any]) -> None:
        # BasicSR's own parser adds keys of its own, so only ours are checked here.
        ours = {key: opt[key] for key in ModelOptions.model_fields if key in opt}
        ours["path"] = {key: value for key, value in (opt.get("path") or {}).items() if key in Paths.model_fields}
        ours = ModelOptions.check(ours, "options")
        ours["path"] = (opt.get("path") or {}) | ours["path"]
        opt = {"num_gpu": 0, "is_train": True, "dist": False} | opt | ours
        super().__init__(opt)
        self.bad_steps = 0
        self.fingerprints: dict[str, str] = {}
        self.bundled: set[str] = set()  # Frozen stages that come from the zoo, whose weights a release may replace.
        train = opt["train"]
        if [(train["perceptual_opt"] or {}).get(key) for key in ("type", "criterion")] == ["PerceptualLoss", "l2"]:
            raise InputError(
                "train:perceptual_opt: the l2 criterion of BasicSR's PerceptualLoss is broken; use VGGLoss"
            )
        if (train["gan_opt"] or {}).get("type") in ("GANLoss", "MultiScaleGANLoss"):
            raise InputError("train:gan_opt: BasicSR's GAN losses need a network_d; use CriticLoss, which has its own")
        weights = self.default_loss_weights if train["loss_weights"] is None else train["loss_weights"]
        require_known(weights, self.default_loss_weights, "train:loss_weights: unknown loss")
        self.named_losses = {
            key.removesuffix("_opt"): construct(entries(LOSS_REGISTRY), train[key], f"train:{key}").to(self.device)
            for key in ("pixel_opt", "perceptual_opt", "gan_opt")
            if train[key]
        }
        self.loss_weights = {name: w for name, w in weights.items() if w} | dict.fromkeys(self.named_losses, 1.0)
        if not self.loss_weights:
            raise InputError("train: every loss is switched off")

        self.net_g = construct(entries(ARCH_REGISTRY), opt["network_g"], "network_g")
        if not isinstance(self.net_g, NETWORKS[self.stage]):
            names = " or a ".join(arch.__name__ for arch in NETWORKS[self.stage])
            raise InputError(f"network_g: {type(self).__name__} trains a {names}")
        if opt["diffusion"] and not self.uses_diffusion:
            raise InputError(f"diffusion: {type(self.net_g).__name__} has no use for this section")
        self.initialise(self.net_g)
        if opt["path"]["pretrain_network_g"]:
            self._load_pretrained(opt["path"])
        self.net_g.to(self.device).to(memory_format=torch.channels_last)
        self.net_g_ema = deepcopy(self.net_g).eval().requires_grad_(False)
        self.optimizers = [construct(OPTIMISERS, train["optim_g"], "train:optim_g", self.net_g.parameters())]
        self.schedulers = [build_schedule(self.optimizers[0], train["scheduler"], train["total_iter"])]
        self.pool = ReplayPool(**train["replay"], device=self.device) if train["replay"] else None
        self._measure = torch.compile(self._terms, dynamic=False) if train["compile"] else self._terms

    def initialise(self, network: Any) -> None:
        """Adjust the first weights of a new network."""

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The unweighted terms under the names of `default_loss_weights`, then the picture made and its target."""
        raise NotImplementedError

    def restore(self, batch: Sample) -> Tensor:
        """What the averaged weights make of `lq`."""
        raise NotImplementedError

    def varied(self, batch: Sample) -> Sample:
        """Replayed pairs, changed so that they are not the same each time."""
        return batch

    def _load_pretrained(self, paths: dict[str, Any]) -> None:
        source, own = paths["pretrain_network_g"], self.net_g.state_dict()
        if is_no_longer_bundled(self.net_g, source):
            get_root_logger().warning(f"The LSDM of {source} is a ConvDenoiser, so this UNet2DModel starts afresh.")
            return
        stored = load_weights(source, self.stage, paths["param_key_g"])
        fitting = {key: stored[key] for key in own if getattr(stored.get(key), "shape", None) == own[key].shape}
        misfits = sorted((own.keys() | stored.keys()) - fitting.keys())
        if misfits and (paths["strict_load_g"] or not fitting):
            raise InputError(f"{source}: {len(misfits)} tensors do not fit network_g, such as {misfits[0]}")
        self.net_g.load_state_dict(fitting, strict=False)
        get_root_logger().info(f"Starting from {len(fitting)} of {len(own)} tensors of {source}")

    @cached_property
    def accelerator(self) -> Accelerator:
        """A plain one, for callers who drive the model themselves and never call `prepare`."""
        return Accelerator(cpu=self.device.type == "cpu")

    def prepare(self, accelerator: Accelerator) -> None:
        """Hand the network to Accelerate, for mixed precision and several processes."""
        self.accelerator = accelerator
        self.net_g, self.optimizers[0] = accelerator.prepare(self.net_g, self.optimizers[0])

    def feed_data(self, *batches: Sample) -> None:
        """Take the batches of one optimiser step."""
        self.batches = [
            {
                key: _channels_last(value.to(self.device, non_blocking=True))
                for key, value in batch.items()
                if isinstance(value, Tensor)
            }
            for batch in batches
        ]

    def optimize_parameters(self, current_iter: int) -> None:
        train, accelerator, logged = self.opt["train"], self.accelerator, []
        for batch in self.batches:
            with nullcontext() if batch is self.batches[-1] else accelerator.no_sync(self.net_g):
                total, terms = self._measure(self._replayed(batch))
                accelerator.backward(total / len(self.batches))
            logged.append(terms)
        norm = accelerator.clip_grad_norm_(self.net_g.parameters(), train["max_grad_norm"] or torch.inf)
        self.optimizers[0].step()
        self.optimizers[0].zero_grad()
        # The average starts short, so that a brief run is not dominated by its first weights.
        self.model_ema(min(train["ema_decay"], current_iter / (current_iter + 9)))
        # Reading a number waits for a GPU, so that comes last.
        means = torch.stack(logged).mean(0).tolist()
        self.log_dict = {f"l_{name}": mean for name, mean in zip(self.loss_weights, means, strict=True)}
        # With fp16 the scaler skips such a step, and a few are normal while it finds its scale.
        self.bad_steps = 0 if norm.isfinite() else self.bad_steps + 1
        if self.bad_steps > (_SCALER_PATIENCE if accelerator.scaler else 0):
            raise InputError(f"the loss is not finite at iteration {current_iter}; {_DIVERGED}")

    @torch.no_grad()
    def model_ema(self, decay: float = 0.999) -> None:
        """BasicSR's leaves out the buffers, and takes the tensors one at a time."""
        averages, current = ([*net.parameters(), *net.buffers()] for net in (self.net_g_ema, self.net_g))
        ours, theirs = ([tensor for tensor in tensors if tensor.is_floating_point()] for tensors in (averages, current))
        torch._foreach_lerp_(ours, theirs, 1 - decay)
        for average, tensor in zip(averages, current, strict=True):
            if not tensor.is_floating_point():
                average.copy_(tensor)

    def _replayed(self, batch: Sample) -> Sample:
        if self.pool is None:
            return batch
        self.pool.add(batch)
        return self._drawn(self.pool)

    def _drawn(self, pool: ReplayPool) -> Sample:
        # Compiled, the variation would be worked out anew for each of the warp's 16 taps.
        return {key: _channels_last(value) for key, value in self.varied(pool.draw()).items()}

    def _terms(self, batch: Sample) -> tuple[Tensor, Tensor]:
        """The weighted sum, and the terms in the order of `loss_weights`."""
        terms, picture, target = self.losses(batch)
        for name, loss in self.named_losses.items():
            with self.accelerator.autocast():
                value = loss(picture, target)
            # BasicSR's perceptual loss gives a pair, either of which may be None.
            parts = value if isinstance(value, tuple) else (value,)
            terms[name] = torch.stack([part for part in parts if part is not None]).sum()
        weighted = torch.stack([weight * terms[name].float() for name, weight in self.loss_weights.items()])
        return weighted.sum(), torch.stack([terms[name].detach().float() for name in self.loss_weights])

    def weights(self) -> dict[str, Any]:
        """The content of a `net_g_<iter>.pth`."""
        network: nn.Module = self.get_bare_model(self.net_g)
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise InputError(f"the weights are not finite, and were not saved; {_DIVERGED}")
        options = {key: self.opt[key] for key in _REBUILDING_OPTIONS}
        return {
            "params": network.state_dict(),
            "params_ema": self.net_g_ema.state_dict(),
            "stage": self.stage,
        } | options

    def training_state(self) -> dict[str, Any]:
        scaler = self.accelerator.scaler
        return self.weights() | {
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "schedulers": [scheduler.state_dict() for scheduler in self.schedulers],
            "scaler": scaler.state_dict() if scaler else None,
            "optim_g": self.opt["train"]["optim_g"],
            "scheduler": self.opt["train"]["scheduler"],
            "earlier_stages": self.fingerprints,
            "critic": self.named_losses["gan"].state_dict() if "gan" in self.named_losses else None,
        }

    def save(self, epoch: int, current_iter: int) -> None:
        """For BasicSR's own loop, which names the folders, and calls the last save -1."""
        label = "latest" if current_iter == -1 else current_iter
        write_checkpoint(self.weights(), Path(self.opt["path"]["models"], f"net_g_{label}.pth"))
        if current_iter != -1:
            state = self.training_state() | {"epoch": epoch, "iter": current_iter}
            write_checkpoint(state, Path(self.opt["path"]["training_states"], f"{label}.state"))

    def validation(self, dataloader: Any, current_iter: int, tb_logger: Any = None, save_img: bool = False) -> None:
        """For BasicSR's own loop."""
        metrics = Validation.check({"metrics": (self.opt.get("val") or {}).get("metrics") or {}}, "val")["metrics"]
        if scores := Validator(Seeded(dataloader.dataset, 0), metrics)(self):
            self.metric_results = scores.result
            get_root_logger().info(f"Validation at {current_iter:,}: {scores.result}; untouched input: {scores.input}")

    def resume_training(self, resume_state: dict[str, Any]) -> None:
        ours, earlier = self.training_state(), dict(resume_state.get("earlier_stages") or {})
        for stage in self.bundled & earlier.keys():
            if earlier[stage] != self.fingerprints[stage]:
                get_root_logger().warning(f"The run began on another {stage}, and goes on with this release's.")
                earlier[stage] = self.fingerprints[stage]
        resume_state = resume_state | {"earlier_stages": earlier}
        for key in ("stage", "optim_g", "scheduler", "earlier_stages", *_REBUILDING_OPTIONS):
            if resume_state.get(key) != ours[key]:
                raise InputError(f"cannot resume, since {key} has changed; {_NEW_RUN}")
        super().resume_training(resume_state)
        self.get_bare_model(self.net_g).load_state_dict(resume_state["params"])
        self.net_g_ema.load_state_dict(resume_state["params_ema"])
        if "gan" in self.named_losses and resume_state.get("critic"):
            try:
                self.named_losses["gan"].load_state_dict(resume_state["critic"])
            except RuntimeError:
                raise InputError(f"cannot resume, since gan_opt has changed; {_NEW_RUN}") from None
        if self.accelerator.scaler and resume_state["scaler"]:
            self.accelerator.scaler.load_state_dict(resume_state["scaler"])


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
