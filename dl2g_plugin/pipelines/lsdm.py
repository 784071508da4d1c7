"""LSDM, the local structure-aware diffusion model: what its denoiser sees, and how it is sampled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import torch
from diffusers import UNet2DModel
from diffusers.utils.torch_utils import randn_tensor
from torch import Tensor

from dl2g_plugin.archs.denoiser import ConvDenoiser
from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

Denoiser: TypeAlias = UNet2DModel | ConvDenoiser
StepCallback = Callable[[int, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Formulation:
    """What LSDM diffuses and what it is given.

    Args:
        residual_scale: Diffuse the clean image less DEM's estimate, in units of this size, so that few steps are
            needed. `None` diffuses the image itself in [-1, 1], as the paper does.
        sees_input: Condition on the light that DEM took away, as well as on its estimate.
        sees_mirror: Condition on the mirror image of all that too, which shows each patch the other eye.
        steps: Sampling steps, unless a call says otherwise.
    """

    residual_scale: float | None = 0.1
    sees_input: bool = True
    steps: int = 2
    sees_mirror: bool = False

    @property
    def channels(self) -> int:
        """The denoiser's input channels: the condition, then the noisy canvas."""
        return 3 + 3 * (1 + self.sees_input) * (1 + self.sees_mirror)

    def condition(self, estimate: Tensor, image: Tensor) -> Tensor:
        """Of whole pictures, before patches are cut."""
        given = torch.cat([(estimate - 0.45) * 4, (image - estimate) * 8], 1) if self.sees_input else estimate * 2 - 1
        return torch.cat([given, given.flip(-1)], 1) if self.sees_mirror else given

    def encode(self, clean: Tensor, estimate: Tensor) -> Tensor:
        return clean * 2 - 1 if self.residual_scale is None else (clean - estimate) / self.residual_scale

    def decode(self, canvas: Tensor, estimate: Tensor) -> Tensor:
        return (canvas + 1) / 2 if self.residual_scale is None else estimate + canvas * self.residual_scale


@dataclass(frozen=True)
class LSDM:
    """A denoiser with all that is needed to sample from it."""

    denoiser: Denoiser
    scheduler: PatchAveragingScheduler
    formulation: Formulation

    def sample(
        self,
        estimate: Tensor,
        image: Tensor,
        mask: Tensor,
        generator: torch.Generator | None = None,
        on_step: StepCallback | None = None,
    ) -> Tensor:
        """Algorithm 2: `estimate` with details filled in wherever `mask` is above zero.

        `on_step(index, timestep, canvas)` follows each step and returns the canvas to go on with.
        """
        scheduler = self.scheduler.from_config(self.scheduler.config)  # Solvers keep state.
        scheduler.set_timesteps(self.formulation.steps, estimate.device)
        if not (active := mask > 0).any():
            return estimate
        given = self.formulation.condition(estimate, image)
        canvas = randn_tensor(estimate.shape, generator, estimate.device, torch.float32) * scheduler.init_noise_sigma
        for index, timestep in enumerate(scheduler.timesteps):
            inputs = torch.cat([given, scheduler.scale_model_input(canvas, timestep)], 1)
            prediction = scheduler.average_patches(partial(self._denoise, timestep=timestep), inputs, active)
            with torch.autocast(canvas.device.type, enabled=False):
                canvas = scheduler.step(prediction, timestep, canvas, generator).prev_sample
            if on_step:
                canvas = on_step(index, timestep, canvas)
        return torch.where(active, self.formulation.decode(canvas, estimate), estimate).clamp(0, 1)

    def _denoise(self, patches: Tensor, timestep: Tensor) -> Tensor:
        return self.denoiser(patches.to(self.denoiser.dtype, memory_format=torch.channels_last), timestep).sample
