"""Algorithm 2 of DL2G: diffusion over overlapping patches of one canvas."""

from collections.abc import Callable
from inspect import signature
from itertools import product
from typing import Any

import torch
from diffusers import (
    ConfigMixin,
    DDIMScheduler,
    DDPMScheduler,
    DPMSolverMultistepScheduler,
    SchedulerMixin,
    UniPCMultistepScheduler,
)
from diffusers.configuration_utils import register_to_config
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.errors import InputError

SOLVERS: dict[str, Any] = {
    "ddim": DDIMScheduler,
    "ddpm": DDPMScheduler,
    "dpmsolver++": DPMSolverMultistepScheduler,
    "unipc": UniPCMultistepScheduler,
}
_PATCHES_A_CALL = 32


def patch_starts(length: int, size: int, stride: int) -> list[int]:
    """Where patches begin along one side. The last is flush with the edge, so every pixel is covered."""
    return [*range(0, length - size, stride), length - size]


class PatchAveragingScheduler(SchedulerMixin, ConfigMixin):
    """Averages a denoiser's predictions over patches, then takes one step of a stock solver on the whole canvas.

    The noise schedule is at the top level of the config, so `Other.from_config(scheduler.config)` keeps it.

    Args:
        solver: `ddim`, `ddpm`, `dpmsolver++` or `unipc`.
        patch_size: The side of a patch in pixels.
        patch_stride: The distance between patches.
        patch_window: `uniform` as in the paper, or `tent`, which fades patches out and hides seams at long strides.
        solver_options: Further arguments of the solver, such as `solver_order`.

    The other arguments are the solver's, as in diffusers.
    """

    order = 1

    @register_to_config
    def __init__(
        self,
        solver: str = "ddim",
        patch_size: int = 64,
        patch_stride: int = 48,
        patch_window: str = "tent",
        num_train_timesteps: int = 1000,
        beta_start: float = 1e-4,
        beta_end: float = 0.02,
        beta_schedule: str = "squaredcos_cap_v2",
        prediction_type: str = "sample",
        timestep_spacing: str = "trailing",
        clip_sample: bool = False,
        solver_options: dict[str, Any] | None = None,
    ) -> None:
        if solver not in SOLVERS:
            raise InputError(f"solver must be one of {', '.join(SOLVERS)}, not {solver!r}")
        if not 0 < patch_stride <= patch_size:
            raise InputError(f"patch_stride must be from 1 to patch_size ({patch_size}), not {patch_stride}")
        if patch_window not in ("tent", "uniform"):
            raise InputError(f"patch_window must be tent or uniform, not {patch_window!r}")
        accepted = signature(SOLVERS[solver].__init__).parameters
        shared = {key: value for key, value in self.config.items() if key in accepted}
        options = solver_options or {}
        if unknown := options.keys() - {key for cls in SOLVERS.values() for key in signature(cls.__init__).parameters}:
            raise InputError(f"solver_options: no solver takes {', '.join(sorted(unknown))}")
        if options.get("rescale_betas_zero_snr") and prediction_type == "epsilon":
            raise InputError("with zero terminal SNR, predicted noise says nothing of the picture; use v_prediction")
        # After a change of solver, the options that only the previous one had are passed over.
        self.inner = SOLVERS[solver](**shared, **{key: value for key, value in options.items() if key in accepted})

    def register_to_config(self, **values: Any) -> None:
        # `from_config` drops the values listed under this key, and another class would use its own defaults instead.
        values.pop("_use_default_values", None)
        super().register_to_config(**values)

    def with_solver(self, stock: SchedulerMixin) -> "PatchAveragingScheduler":
        """These patches round a stock scheduler, with all of its settings."""
        name = next((name for name, cls in SOLVERS.items() if type(stock) is cls), None)
        if name is None:
            supported = ", ".join(cls.__name__ for cls in SOLVERS.values())
            raise InputError(f"{type(stock).__name__} is not supported; use one of {supported}")
        ours, theirs = signature(type(self).__init__).parameters, signature(type(stock).__init__).parameters
        settings = {key: value for key, value in stock.config.items() if key in theirs}
        options = {key: value for key, value in settings.items() if key not in ours and value != theirs[key].default}
        shared = {key: value for key, value in settings.items() if key in ours}
        return self.from_config(self.config, **shared, solver=name, solver_options=options or None)

    @property
    def timesteps(self) -> Tensor:
        return self.inner.timesteps

    @property
    def init_noise_sigma(self) -> float:
        return self.inner.init_noise_sigma

    def set_timesteps(self, num_inference_steps: int, device: torch.device | str | None = None) -> None:
        """Start a new sampling run."""
        if not 1 <= num_inference_steps <= self.config.num_train_timesteps:
            raise InputError(f"num_inference_steps must be from 1 to {self.config.num_train_timesteps}")
        self.inner.set_timesteps(num_inference_steps, device=device)
        # For some counts, rounding in trailing spacing adds a last timestep of -1.
        self.inner.timesteps = self.inner.timesteps[:num_inference_steps]

    def scale_model_input(self, sample: Tensor, timestep: Tensor) -> Tensor:
        return self.inner.scale_model_input(sample, timestep)

    def add_noise(self, original_samples: Tensor, noise: Tensor, timesteps: Tensor) -> Tensor:
        """At training timesteps. The multistep solvers' own method knows only those of the current sampling run."""
        signal = self.inner.alphas_cumprod.to(noise.device)[timesteps].reshape(-1, *[1] * (noise.ndim - 1))
        return signal.sqrt() * original_samples + (1 - signal).sqrt() * noise

    def step(self, model_output: Tensor, timestep: Tensor, sample: Tensor, generator: Any = None, **kwargs: Any) -> Any:
        """One step of the solver on the whole canvas, given the averaged prediction."""
        if "generator" in signature(self.inner.step).parameters:
            kwargs["generator"] = generator
        return self.inner.step(model_output, timestep, sample, **kwargs)

    def average_patches(
        self, denoise: Callable[[Tensor], Tensor], canvas: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """The float32 per-pixel average of `denoise` over the patches of a BxCxHxW canvas of any size.

        With a boolean Bx1xHxW `mask`, patches that miss it are skipped, and pixels in no other patch are zero.
        """
        size, stride = self.config.patch_size, self.config.patch_stride
        height, width = canvas.shape[-2:]
        padding = (0, max(size - width, 0), 0, max(size - height, 0))
        canvas = functional.pad(canvas, padding, mode="replicate") if any(padding) else canvas
        tops, lefts = (patch_starts(length, size, stride) for length in canvas.shape[-2:])
        places = [
            (index, slice(None), slice(top, top + size), slice(left, left + size))
            for index, top, left in product(range(len(canvas)), tops, lefts)
        ]
        if mask is not None:
            mask = mask.cpu()
            if not (places := [place for place in places if mask[place].any()]):
                raise InputError("the mask is empty, so there is nothing to denoise")

        ramp = torch.arange(size, device=canvas.device) + 0.5
        ramp = torch.minimum(ramp, size - ramp) if self.config.patch_window == "tent" else torch.ones_like(ramp)
        window = ramp[:, None] * ramp
        weight = torch.zeros_like(canvas[:, :1], dtype=torch.float32)
        total = weight[:0]
        for start in range(0, len(places), _PATCHES_A_CALL):
            chunk = places[start : start + _PATCHES_A_CALL]
            predictions = denoise(torch.stack([canvas[place] for place in chunk])).float() * window
            if start == 0:
                total = weight.repeat(1, predictions.shape[1], 1, 1)
            for place, prediction in zip(chunk, predictions, strict=True):
                total[place] += prediction
                weight[place] += window
        return (total / weight.clamp(min=1e-8))[..., :height, :width]
