"""LSDM, the local structure-aware diffusion model: what its denoiser sees, and how it is sampled.

It diffuses the residual between the clean image and DEM's estimate, so it starts from DEM's quality and needs few
steps. It is conditioned on both the estimate and the input.
"""

from collections.abc import Callable

import torch
from diffusers import UNet2DModel
from diffusers.utils.torch_utils import randn_tensor
from torch import Tensor

from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

RESIDUAL_SCALE = 0.1  # A residual of this size is 1 to the diffusion.
DEFAULT_STEPS = 2

StepCallback = Callable[[int, Tensor, Tensor], Tensor]


def condition(estimate: Tensor, image: Tensor) -> Tensor:
    """The six channels that go before the noisy residual: the estimate, and the light that DEM took away."""
    return torch.cat([(estimate - 0.45) * 4, (image - estimate) * 8], 1)


def sample_details(
    denoiser: UNet2DModel,
    scheduler: PatchAveragingScheduler,
    estimate: Tensor,
    image: Tensor,
    mask: Tensor,
    steps: int,
    residual_scale: float = RESIDUAL_SCALE,
    generator: torch.Generator | None = None,
    on_step: StepCallback | None = None,
) -> Tensor:
    """Algorithm 2: `estimate` with details filled in wherever `mask` is above zero.

    `on_step(index, timestep, canvas)` follows each step and returns the canvas to go on with.
    """
    scheduler = scheduler.from_config(scheduler.config)  # Solvers keep state.
    scheduler.set_timesteps(steps, estimate.device)
    if not (active := mask > 0).any():
        return estimate
    known = condition(estimate, image)
    canvas = randn_tensor(estimate.shape, generator, estimate.device, torch.float32) * scheduler.init_noise_sigma
    for index, timestep in enumerate(scheduler.timesteps):

        def denoise(patches: Tensor, timestep: Tensor = timestep) -> Tensor:
            return denoiser(patches.to(denoiser.dtype, memory_format=torch.channels_last), timestep).sample

        inputs = torch.cat([known, scheduler.scale_model_input(canvas, timestep)], 1)
        prediction = scheduler.average_patches(denoise, inputs, active)
        with torch.autocast(canvas.device.type, enabled=False):
            canvas = scheduler.step(prediction, timestep, canvas, generator).prev_sample
        if on_step:
            canvas = on_step(index, timestep, canvas)
    return torch.where(active, estimate + canvas * residual_scale, estimate).clamp(0, 1)
