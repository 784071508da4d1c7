"""Training LSDM."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from dl2g_plugin.archs.blocks import zeroed
from dl2g_plugin.errors import InputError
from dl2g_plugin.pipelines.lsdm import DEFAULT_STEPS, RESIDUAL_SCALE, condition, sample_details
from dl2g_plugin.pipelines.masks import edit_mask
from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler
from dl2g_plugin.training.checkpoints import load_network
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.stage import Batch, StageModel, construct

_FIRST_STEP_SHARE = 0.4  # Every sampling run starts from pure noise, and that step decides the most.


class LSDMModel(StageModel):
    """Algorithm 1 on one patch of each pair, drawn where the frozen DEM is wrong, with a timestep of its own."""

    stage = "lsdm"
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        self.dem = load_network(opt["path"]["pretrain_network_dem"], "dem").to(self.device)
        name = PatchAveragingScheduler.__name__
        self.diffusion = construct({name: PatchAveragingScheduler}, {**opt["diffusion"], "type": name}, "diffusion")
        if self.diffusion.config.prediction_type != "sample":
            raise InputError("diffusion:prediction_type: LSDMModel trains the denoiser to predict the sample")

    def initialise(self, network: nn.Module) -> None:
        if (network.config.in_channels, network.config.out_channels) != (9, 3):  # type: ignore[union-attr]
            raise InputError("network_g: the LSDM denoiser needs in_channels 9 and out_channels 3")
        zeroed(network.get_submodule("conv_out"))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad(), self.accelerator.autocast():
            estimate = self.dem(batch["lq"]).restored.clamp(0, 1)
        residual = (batch["gt"] - estimate) * batch["known"]
        planes = torch.cat([condition(estimate, batch["lq"]), residual / RESIDUAL_SCALE, batch["known"]], 1)
        given, clean, known = self._patches(planes, residual.square().sum(1)).split([6, 3, 1], 1)

        last = self.diffusion.config.num_train_timesteps - 1
        timesteps = torch.randint(last + 1, (len(clean),), device=self.device)
        timesteps[torch.rand_like(timesteps, dtype=torch.float32) < _FIRST_STEP_SHARE] = last
        noisy = self.diffusion.add_noise(clean, torch.randn_like(clean), timesteps)
        inputs = torch.cat([given, noisy], 1).contiguous(memory_format=torch.channels_last)
        return image_losses((self.net_g(inputs, timesteps).sample - clean) * known * RESIDUAL_SCALE)

    def _patches(self, planes: Tensor, interest: Tensor) -> Tensor:
        """From each image, a patch somewhere round a pixel drawn in proportion to `interest`."""
        size, (height, width) = self.diffusion.config.patch_size, planes.shape[-2:]
        pixels = torch.multinomial(interest.flatten(1) + 1e-9, 1).cpu()
        corners = torch.cat([pixels // width, pixels % width], 1) - torch.randint(size, (len(planes), 2))
        corners = corners.clamp(torch.tensor(0), torch.tensor([height - size, width - size]).clamp(min=0))
        return torch.stack(
            [plane[:, y : y + size, x : x + size] for plane, (y, x) in zip(planes, corners.tolist(), strict=True)]
        )

    def restore(self, batch: Batch) -> Tensor:
        image, estimate = batch["lq"], self.dem(batch["lq"])
        coarse, mask = estimate.restored.clamp(0, 1), edit_mask(estimate.mask_logits)
        return sample_details(self.net_g_ema, self.diffusion, coarse, image, mask, DEFAULT_STEPS)
