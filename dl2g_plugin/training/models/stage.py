"""What the three stages' models have in common."""

from copy import deepcopy
from inspect import signature
from typing import Any, ClassVar

import torch
from accelerate import Accelerator
from basicsr.models.base_model import BaseModel
from basicsr.utils.registry import ARCH_REGISTRY
from torch import Tensor, nn

from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import load_network
from dl2g_plugin.training.optimisers import OPTIMISERS, SCHEDULES, linear_decay
from dl2g_plugin.training.options import suggestion

Batch = dict[str, Tensor]


def construct(table: dict[str, Any], options: dict[str, Any], where: str, *args: Any) -> Any:
    """Call the entry of `table` that `options["type"]` names, with the other options as arguments."""
    name, arguments = options["type"], {key: value for key, value in options.items() if key != "type"}
    if name not in table:
        raise InputError(f"{where}: unknown type {name!r}; {suggestion(name, table)}")
    known = signature(table[name]).parameters
    for key in arguments.keys() - known.keys():
        raise InputError(f"{where}: {name} has no argument {key!r}; {suggestion(key, known)}")
    try:
        return table[name](*args, **arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: {error}") from error


class StageModel(BaseModel):
    """One network with its averaged copy, optimiser and schedule. A stage adds `losses` and `restore`."""

    stage: ClassVar[str]
    default_loss_weights: ClassVar[dict[str, float]]

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        train = opt["train"]
        for name in train["loss_weights"].keys() - self.default_loss_weights.keys():
            raise InputError(
                f"train:loss_weights: unknown loss {name!r}; {suggestion(name, self.default_loss_weights)}"
            )
        self.loss_weights = self.default_loss_weights | train["loss_weights"]

        self.net_g = construct(dict(iter(ARCH_REGISTRY)), opt["network_g"], "network_g")
        self.initialise(self.net_g)
        if source := opt["path"]["pretrain_network_g"]:
            try:
                self.net_g.load_state_dict(load_network(source, self.stage).state_dict())
            except RuntimeError as error:
                raise InputError(f"{source}: its weights are for another network than network_g describes") from error
        self.net_g.to(self.device).to(memory_format=torch.channels_last)
        self.net_g_ema = deepcopy(self.net_g).eval().requires_grad_(False)

        self.optimizers = [construct(OPTIMISERS, train["optim_g"], "train:optim_g", self.net_g.parameters())]
        schedule = train["scheduler"]
        if SCHEDULES.get(schedule["type"]) is linear_decay:
            schedule = {**schedule, "total_iter": train["total_iter"]}
        self.schedulers = [construct(SCHEDULES, schedule, "train:scheduler", self.optimizers[0])]

    def initialise(self, network: nn.Module) -> None:
        """Adjust the first weights of a new network."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The unweighted terms of the loss, under the names of `default_loss_weights`."""
        raise NotImplementedError

    def restore(self, batch: Batch) -> Tensor:
        """The result of all stages up to this one, with the averaged weights."""
        raise NotImplementedError

    def prepare(self, accelerator: Accelerator) -> None:
        """Hand the network to Accelerate, for mixed precision and several processes."""
        self.accelerator = accelerator
        self.net_g, self.optimizers[0] = accelerator.prepare(self.net_g, self.optimizers[0])

    def feed_data(self, data: Batch) -> None:
        self.batch = {
            key: value.to(self.device, memory_format=torch.channels_last if value.ndim == 4 else torch.preserve_format)
            for key, value in data.items()
        }

    def optimize_parameters(self, current_iter: int) -> None:
        train, accelerator = self.opt["train"], self.accelerator
        terms = self.losses(self.batch)
        accelerator.backward(sum(self.loss_weights[name] * term for name, term in terms.items()))
        norm = accelerator.clip_grad_norm_(self.net_g.parameters(), train["max_grad_norm"])
        if accelerator.scaler is None and not norm.isfinite():  # With fp16, the scaler skips such a step.
            raise InputError(f"the loss is not finite at iteration {current_iter}; lower train:optim_g:lr")
        self.optimizers[0].step()
        self.optimizers[0].zero_grad()
        # The average starts short, so that a brief run is not dominated by its first weights.
        self.model_ema(min(train["ema_decay"], current_iter / (current_iter + 9)))
        self.log_dict = {f"l_{name}": term.item() for name, term in terms.items()}

    def weights(self) -> dict[str, Any]:
        """The content of a `net_g_<iter>.pth`."""
        return {
            "params": self.get_bare_model(self.net_g).state_dict(),
            "params_ema": self.net_g_ema.state_dict(),
            "stage": self.stage,
            "network_g": self.opt["network_g"],
            "diffusion": self.opt["diffusion"],
        }

    def training_state(self) -> dict[str, Any]:
        scaler = self.accelerator.scaler
        return self.weights() | {
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "schedulers": [scheduler.state_dict() for scheduler in self.schedulers],
            "scaler": scaler.state_dict() if scaler else None,
        }

    def resume_training(self, resume_state: dict[str, Any]) -> None:
        if resume_state["network_g"] != self.opt["network_g"]:
            raise InputError("network_g differs from that of the run to resume; give this run another name")
        super().resume_training(resume_state)
        self.get_bare_model(self.net_g).load_state_dict(resume_state["params"])
        self.net_g_ema.load_state_dict(resume_state["params_ema"])
        if self.accelerator.scaler and resume_state["scaler"]:
            self.accelerator.scaler.load_state_dict(resume_state["scaler"])
