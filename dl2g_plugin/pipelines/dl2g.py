"""The eyeglass pipeline: faces, eye bands, DEM, LSDM, GCR, and the correction back."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from diffusers import SchedulerMixin, UNet2DModel
from diffusers.utils import BaseOutput
from einops import rearrange
from torch import Tensor

from dl2g_plugin.archs.dem import DEM, EYEWEAR
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.archs.precision import has_native_bf16
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.imaging.carry import carry
from dl2g_plugin.imaging.colour import to_float, to_uint8
from dl2g_plugin.imaging.correction import Correction, apply_corrections
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.pipelines.images import OUTPUT_TYPES, as_pictures, gather
from dl2g_plugin.pipelines.loading import ZooPipeline
from dl2g_plugin.pipelines.lsdm import DEFAULT_STEPS, RESIDUAL_SCALE, StepCallback, sample_details
from dl2g_plugin.pipelines.masks import GLARE_THRESHOLD, edit_mask, worth_editing
from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

_FACES_A_BATCH = 16


@dataclass(frozen=True)
class FaceResult:
    """What happened to one face. Pictures are float32 HxWx3 in [0, 1], and masks HxW, all in the aligned eye band."""

    eyewear: str  # "none", "clear" or "dark". Only clear glasses are edited.
    input: np.ndarray
    dem: np.ndarray
    lsdm: np.ndarray
    gcr: np.ndarray  # The final result. A stage that is left out passes the previous one on.
    mask: np.ndarray  # Where the face was edited.
    lens_mask: np.ndarray
    glare_mask: np.ndarray
    lost_mask: np.ndarray  # Where glare hid the face, so that detail was invented rather than recovered.
    eyes: np.ndarray | None = None  # 2x2, (x, y) in the upright photo. `None` for an aligned input.
    correction: Correction | None = None  # What was added to the upright photo. `None` if the face was left alone.


@dataclass
class DL2GPipelineOutput(BaseOutput):
    """One entry for each input in every field."""

    images: Any
    face_found: list[bool]
    faces: list[list[FaceResult]]


class DL2GPipeline(ZooPipeline):
    """Removes reflections from eyeglasses.

    Args:
        dem: Estimates the glare and the masks.
        lsdm: The patch denoiser, or `None` to leave that stage out.
        gcr: The refiner, or `None` to leave that stage out.
        scheduler: Samples the LSDM. A stock DDIM, DDPM, DPM-Solver++ or UniPC scheduler is wrapped.
        band: The eye band that the networks were trained on, as the fields of `BandLayout`.
        residual_scale: The size of LSDM's residual, as in training.
        default_steps: Diffusion steps, unless a call says otherwise.
        glare_threshold: The probability above which a pixel counts as glare.
    """

    networks = ("dem", "lsdm", "gcr")
    _optional_components = ["lsdm", "gcr"]  # noqa: RUF012 (diffusers declares it so)

    def __init__(
        self,
        dem: DEM,
        lsdm: UNet2DModel,
        gcr: GCR,
        scheduler: PatchAveragingScheduler,
        band: dict[str, Any] | None = None,
        residual_scale: float = RESIDUAL_SCALE,
        default_steps: int = DEFAULT_STEPS,
        glare_threshold: float = GLARE_THRESHOLD,
    ) -> None:
        super().__init__()
        for network in filter(None, (dem, lsdm, gcr)):
            network.eval()
        self.register_modules(dem=dem, lsdm=lsdm, gcr=gcr, scheduler=self._wrapped(scheduler))
        self.register_to_config(
            band=band or asdict(BandLayout()),
            residual_scale=residual_scale,
            default_steps=default_steps,
            glare_threshold=glare_threshold,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, self._wrapped(value) if name == "scheduler" else value)

    def _wrapped(self, scheduler: SchedulerMixin) -> PatchAveragingScheduler:
        if isinstance(scheduler, PatchAveragingScheduler):
            return scheduler
        return (vars(self).get("scheduler") or PatchAveragingScheduler()).with_solver(scheduler)

    def __call__(
        self,
        image: Any,
        *,
        aligned: bool = False,
        num_inference_steps: int | None = None,
        generator: torch.Generator | Sequence[torch.Generator] | None = None,
        output_type: str = "pil",
        return_dict: bool = True,
        callback_on_step_end: Callable[..., dict[str, Tensor] | None] | None = None,
    ) -> Any:
        """Restore one picture or several, each of any size.

        Args:
            image: PIL images, HxWxC arrays or CxHxW tensors, alone, in a list or as a batch. Floats lie in [0, 1].
            aligned: Run the three stages on the picture as given, without looking for faces.
            num_inference_steps: Diffusion steps.
            generator: The source of noise, or one for each picture.
            output_type: `pil`, `np` or `pt`.
            return_dict: `False` returns the fields of `DL2GPipelineOutput` as a tuple.
            callback_on_step_end: Called as `(pipeline, step, timestep, {"latents": canvas})`. It may return
                that dictionary with another canvas.
        """
        if output_type not in OUTPUT_TYPES:
            raise InputError(f"output_type must be one of {', '.join(OUTPUT_TYPES)}, not {output_type!r}")
        pictures = as_pictures(image)
        generators = generator if isinstance(generator, Sequence) else [generator] * len(pictures)
        if len(generators) != len(pictures):
            raise InputError(f"got {len(generators)} generators for {len(pictures)} pictures")

        def on_step(step: int, timestep: Tensor, canvas: Tensor) -> Tensor:
            answer = callback_on_step_end and callback_on_step_end(self, step, timestep, {"latents": canvas})
            return (answer or {}).get("latents", canvas)

        images, faces = [], []
        for picture, noise in zip(pictures, generators, strict=True):
            photo = picture.rgb()
            faces.append(self.examine(photo, aligned, num_inference_steps, noise, on_step))
            corrected = apply_corrections(photo, [face.correction for face in faces[-1] if face.correction])
            images.append(picture.output(corrected, output_type))
        output = DL2GPipelineOutput(gather(images, output_type), [bool(found) for found in faces], faces)
        return output if return_dict else output.to_tuple()

    def examine(
        self,
        photo: np.ndarray,
        aligned: bool = False,
        steps: int | None = None,
        generator: torch.Generator | None = None,
        on_step: StepCallback | None = None,
    ) -> list[FaceResult]:
        """Every face of an upright RGB array with its correction, which is not yet applied."""
        if aligned:
            (face,) = self._run_stages(to_float(photo)[None], False, steps, generator, on_step)
            return [replace(face, correction=Correction(0, 0, face.gcr - face.input) if face.mask.any() else None)]
        layout, faces = BandLayout(**self.config.band), []
        found = find_eyes(photo if photo.dtype == np.uint8 else to_uint8(photo))
        for start in range(0, len(found), _FACES_A_BATCH):
            batch = found[start : start + _FACES_A_BATCH]
            bands = np.stack([to_float(cut_band(photo, eyes, layout)).clip(0, 1) for eyes in batch])
            for eyes, face in zip(batch, self._run_stages(bands, True, steps, generator, on_step), strict=True):
                correction = carry(photo, eyes, layout, face.input, face.gcr - face.input) if face.mask.any() else None
                faces.append(replace(face, eyes=eyes, correction=correction))
        return faces

    @torch.no_grad()
    def _run_stages(
        self,
        bands: np.ndarray,
        gated: bool,
        steps: int | None,
        generator: torch.Generator | None,
        on_step: StepCallback | None,
    ) -> list[FaceResult]:
        """The three stages on BxHxWx3 pictures. If `gated`, only clear glasses with visible glare are edited."""
        config, device = self.config, self.dem.device
        steps = config.default_steps if steps is None else steps
        image = rearrange(torch.from_numpy(bands).to(device), "b h w c -> b c h w")
        with torch.autocast(device.type, torch.bfloat16, self.dem.dtype == torch.float32 and has_native_bf16(device)):
            estimate = self.dem(image)
            coarse = estimate.restored.clamp(0, 1)
            mask = edit_mask(estimate.mask_logits, config.glare_threshold)
            if gated:
                mask = mask * worth_editing(estimate, image, mask)[:, None, None, None]
            detailed = coarse
            if self.lsdm is not None:
                detailed = sample_details(
                    self.lsdm, self.scheduler, coarse, image, mask, steps, config.residual_scale, generator, on_step
                )
            refined = image + mask * (detailed - image)
            if self.gcr is not None and mask.any():
                refined = self.gcr(detailed, image, mask).clamp(0, 1)
        if not refined.isfinite().all():
            raise InputError("the networks gave values that are not finite: the weights are damaged, or need float32")
        # A black-and-white photo must not gain colour.
        grey = (image.amax(1) - image.amin(1)).amax((1, 2)) <= 2.5 / 255
        refined = torch.where(grey[:, None, None, None], image + (refined - image).mean(1, keepdim=True), refined)

        stages = rearrange(torch.stack([image, coarse, detailed, refined]), "s b c h w -> b s h w c").cpu().numpy()
        masks = torch.cat([mask, estimate.mask_logits.sigmoid()], 1).cpu().numpy()
        eyewear = [EYEWEAR[index] for index in estimate.eyewear_logits.argmax(1).tolist()]
        return [FaceResult(worn, *results, *maps) for worn, results, maps in zip(eyewear, stages, masks, strict=True)]
