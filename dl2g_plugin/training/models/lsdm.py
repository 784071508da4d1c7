"""Training LSDM."""

from typing import Any, ClassVar

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import zeroed
from dl2g_plugin.errors import InputError
from dl2g_plugin.pipelines.stages import Stages
from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.eyeglass import EyeglassModel
from dl2g_plugin.training.schema import require_known
from dl2g_plugin.training.stored import build_lsdm


class LSDMModel(EyeglassModel):
    """Algorithm 1 on random patches, each with a timestep of its own. The losses compare what the denoiser predicts."""

    stage = "lsdm"
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        dem = self.frozen("dem")
        self.lsdm = build_lsdm(self.net_g_ema, self.opt["diffusion"])
        self.stages = Stages(dem.network if dem else None, self.lsdm, edit_region=self.opt["edit_region"])
        self.earlier = Stages(self.stages.dem, edit_region="all")
        self.predicts = self.lsdm.scheduler.config.prediction_type
        require_known([self.predicts], ("sample", "epsilon", "v_prediction"), "diffusion: unknown prediction_type")
        for name in ("perceptual", "gan"):
            if self.predicts != "sample" and name in self.named_losses:
                raise InputError(f"train:{name}_opt compares pictures, so it needs diffusion:prediction_type: sample")

    def initialise(self, network: Any) -> None:
        """A denoiser of residuals starts by predicting none. One of pictures gets the paper's Kaiming weights."""
        if build_lsdm(network, self.opt["diffusion"]).formulation.residual_scale is not None:
            zeroed(network.conv_out)
            return
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(zeroed(layer).weight)  # type: ignore[arg-type]

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        formulation, scheduler, patches = self.lsdm.formulation, self.lsdm.scheduler, self.opt["train"]["patches"]
        estimate = _weakened(self.run(self.earlier, batch).coarse, batch["lq"], patches["weakened_share"])
        residual = (batch["gt"] - estimate) * batch["known"]
        planes = torch.cat(
            [estimate, estimate + residual, batch["known"], formulation.condition(estimate, batch["lq"])], 1
        )
        interest = residual.square().sum(1) if patches["focus"] else None
        estimate, picture, known, given = self._patches(planes, interest, patches["per_image"]).tensor_split(
            [3, 6, 7], 1
        )

        last = scheduler.config.num_train_timesteps - 1
        timesteps = torch.randint(last + 1, (len(picture),), device=self.device)
        timesteps = timesteps.where(torch.rand(len(picture), device=self.device) >= patches["first_step_share"], last)
        clean, noise = formulation.encode(picture, estimate), torch.randn_like(picture)
        inputs = torch.cat([given, scheduler.add_noise(clean, noise, timesteps)], 1)
        prediction = self.net_g(inputs.contiguous(memory_format=torch.channels_last), timesteps).sample
        if self.predicts == "sample":
            prediction, target = formulation.decode(prediction, estimate), picture
        else:
            target = noise if self.predicts == "epsilon" else scheduler.add_noise(noise, -clean, timesteps)
        error = (prediction - target) * known
        return image_losses(error), target + error, target

    def _patches(self, planes: Tensor, interest: Tensor | None, count: int) -> Tensor:
        """`count` patches of each image: anywhere, or round pixels drawn in proportion to `interest`."""
        size, (batch, _, height, width) = self.lsdm.scheduler.config.patch_size, planes.shape
        if min(height, width) < size:
            raise InputError(f"the training pictures are {width}x{height}, smaller than diffusion:patch_size")
        if interest is None:
            tops, lefts = (
                torch.randint(side - size + 1, (batch, count), device=self.device) for side in (height, width)
            )
        else:
            totals = (interest.flatten(1) + 1e-9).cumsum(1)
            pixels = torch.searchsorted(totals, torch.rand(batch, count, device=self.device) * totals[:, -1:])
            tops = (pixels // width - torch.randint_like(pixels, size)).clamp(0, height - size)
            lefts = (pixels % width - torch.randint_like(pixels, size)).clamp(0, width - size)
        images, span = torch.arange(batch, device=self.device), torch.arange(size, device=self.device)
        rows, columns = (tops[..., None] + span)[..., None], (lefts[..., None] + span)[..., None, :]
        return rearrange(planes[images[:, None, None, None], :, rows, columns], "b n h w c -> (b n) c h w")


def _weakened(estimate: Tensor, image: Tensor, share: float) -> Tensor:
    """With up to 60% of the glare put back, unevenly, in some pictures: DEM leaves more of real glare than of ours."""
    if not share:
        return estimate
    chosen = torch.rand(len(image), 1, 1, 1, device=image.device) < share
    amount = torch.rand(len(image), 1, 5, 10, device=image.device) * torch.rand_like(image[:, :1, :1, :1]) * 0.6
    return estimate.lerp(image, functional.interpolate(amount * chosen, image.shape[-2:], mode="bilinear"))
