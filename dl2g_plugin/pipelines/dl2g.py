"""The eyeglass pipeline: faces, eye bands, DEM, LSDM, GCR, and the correction back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np
import torch
from diffusers import SchedulerMixin
from diffusers.utils import BaseOutput
from einops import rearrange
from torch import Tensor

from dl2g_plugin.archs.dem import DEM, EYEWEAR
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.archs.precision import fast_precision
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import BandLayout, cut_band, eye_distance
from dl2g_plugin.imaging.carry import carry, inner_lens, snap_to_edges
from dl2g_plugin.imaging.colour import is_grey, to_float, to_mask, to_uint8
from dl2g_plugin.imaging.correction import Correction, apply_corrections
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.imaging.grain import with_grain
from dl2g_plugin.imaging.outlines import without_outlines
from dl2g_plugin.pipelines.controls import Controls, Mode
from dl2g_plugin.pipelines.images import Picture, as_pictures, check_output_type, gather
from dl2g_plugin.pipelines.loading import ZooPipeline
from dl2g_plugin.pipelines.lsdm import LSDM, Denoiser, Formulation, StepCallback
from dl2g_plugin.pipelines.masks import GLARE_THRESHOLD, LOST_THRESHOLD, EditRegion, feather, probabilities, recoverable
from dl2g_plugin.pipelines.stages import Stages
from dl2g_plugin.schedulers.patch_averaging import PatchAveragingScheduler

_FACES_A_BATCH = 16
_LARGE_FACE = 2  # In a face this much larger than the band, edges and grain are too fine for the networks to draw.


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
    shares: EyeShares = field(default_factory=EyeShares)


@dataclass
class DL2GPipelineOutput(BaseOutput):
    """One entry for each input in every field."""

    images: Any
    face_found: list[bool]
    faces: list[list[FaceResult]]


class DL2GPipeline(ZooPipeline):
    """Removes reflections from eyeglasses.

    Args:
        dem: Estimates the glare and the masks. Like the next two, it may be `None`, which leaves its stage out.
        lsdm: The patch denoiser.
        gcr: The refiner.
        scheduler: Samples the LSDM. A stock DDIM, DDPM, DPM-Solver++ or UniPC scheduler is wrapped.
        band: The eye band that the networks were trained on, as the fields of `BandLayout`.
        formulation: What LSDM diffuses, and its default steps, as the fields of `Formulation`.
        edit_region: What may change: the predicted `glare`, the predicted `lenses`, or `all` of the picture.
        glare_threshold: The probability above which a pixel counts as glare.
    """

    networks = ("dem", "lsdm", "gcr")
    _optional_components = list(networks)  # noqa: RUF012 (diffusers declares it so)

    def __init__(
        self,
        dem: DEM,
        lsdm: Denoiser,
        gcr: GCR,
        scheduler: PatchAveragingScheduler,
        band: dict[str, Any] | None = None,
        formulation: dict[str, Any] | None = None,
        edit_region: str = "glare",
        glare_threshold: float = GLARE_THRESHOLD,
    ) -> None:
        super().__init__()
        if dem is None and lsdm is None:
            raise InputError("a pipeline needs a DEM or an LSDM")
        if edit_region not in get_args(EditRegion):
            raise InputError(f"edit_region must be one of {', '.join(get_args(EditRegion))}, not {edit_region!r}")
        for network in filter(None, (dem, lsdm, gcr)):
            network.eval()
        self.register_modules(dem=dem, lsdm=lsdm, gcr=gcr, scheduler=self._wrapped(scheduler))
        self.register_to_config(
            band=asdict(BandLayout(**band or {})),
            formulation=asdict(Formulation(**formulation or {})),
            edit_region=edit_region,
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
        mask: Any = None,
        strength: float = 1.0,
        mode: Mode = "full",
        faces: Collection[int] | None = None,
        eyes: Any = None,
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
            mask: With `aligned`, a picture for each input that is white on the eye area, in place of DEM's mask.
            strength: The share of the correction that is applied, from 0 to 2.
            mode: `full`; `subtract`, which takes light away and invents nothing; or `detect`, which changes nothing.
            faces: The faces to edit, numbered from 1 in the order of the output. By default all.
            eyes: For one picture, the two (x, y) points of each face that is missed or misplaced.
            num_inference_steps: Diffusion steps.
            generator: The source of noise, or one for each picture.
            output_type: `pil`, `np` or `pt`.
            return_dict: `False` returns the fields of `DL2GPipelineOutput` as a tuple.
            callback_on_step_end: Called as `(pipeline, step, timestep, {"latents": canvas})`. It may return
                that dictionary with another canvas.
        """
        check_output_type(output_type)
        pictures, controls = as_pictures(image), Controls(strength, mode, faces, eyes, aligned)
        if eyes is not None and len(pictures) > 1:
            raise InputError(f"eyes can be given for one picture, not for {len(pictures)}")
        generators = generator if isinstance(generator, Sequence) else [generator] * len(pictures)
        masks: Sequence[Picture | None] = [None] * len(pictures) if mask is None else as_pictures(mask)
        for name, given in (("generators", generators), ("masks", masks)):
            if len(given) != len(pictures):
                raise InputError(f"got {len(given)} {name} for {len(pictures)} pictures")
        if mask is not None and not aligned:
            raise InputError("a mask can be given only with aligned=True")

        def on_step(step: int, timestep: Tensor, canvas: Tensor) -> Tensor:
            answer = callback_on_step_end and callback_on_step_end(self, step, timestep, {"latents": canvas})
            return (answer or {}).get("latents", canvas)

        images, found = [], []
        for picture, marked, noise in zip(pictures, masks, generators, strict=True):
            photo, area = picture.rgb(), None if marked is None else to_mask(marked.rgb())
            found.append(
                self.examine(photo, controls, area, steps=num_inference_steps, generator=noise, on_step=on_step)
            )
            corrected = apply_corrections(photo, [face.correction for face in found[-1] if face.correction])
            images.append(picture.output(corrected, output_type))
        output = DL2GPipelineOutput(gather(images, output_type), [bool(results) for results in found], found)
        return output if return_dict else output.to_tuple()

    def examine(
        self,
        photo: np.ndarray,
        controls: Controls | None = None,
        mask: np.ndarray | None = None,
        *,
        steps: int | None = None,
        generator: torch.Generator | None = None,
        on_step: StepCallback | None = None,
    ) -> list[FaceResult]:
        """Every face of an upright RGB array with its correction, which is not yet applied."""
        controls, layout = controls or Controls(), BandLayout(**self.config.band)
        if self.dem is None and not (controls.aligned and controls.mode == "full"):
            raise InputError("this pipeline has no DEM to find the glare with: it takes only aligned pictures, in full")
        run = partial(self._run_stages, mode=controls.mode, steps=steps, generator=generator, on_step=on_step)
        if controls.aligned:
            if mask is not None and mask.shape != photo.shape[:2]:
                raise InputError(f"the mask is {mask.shape} pixels and its picture {photo.shape[:2]}")
            (face,) = run(to_float(photo)[None], mask)
            return [self._finished(photo, face, layout.resized(*photo.shape[1::-1]), controls, 1)]
        found = find_eyes(photo if photo.dtype == np.uint8 else to_uint8(photo))
        found = controls.with_given_eyes(found, photo.shape)
        faces: list[FaceResult] = []
        # Faces that were not chosen are run too, so that the choice does not change the noise that the others get.
        for start in range(0, len(found), _FACES_A_BATCH):
            batch = found[start : start + _FACES_A_BATCH]
            bands = np.stack([to_float(cut_band(photo, eyes, layout)).clip(0, 1) for eyes in batch])
            for eyes, face in zip(batch, run(bands, None, gated=True), strict=True):
                faces.append(self._finished(photo, replace(face, eyes=eyes), layout, controls, len(faces) + 1))
        return faces

    def _finished(
        self, photo: np.ndarray, face: FaceResult, layout: BandLayout, controls: Controls, number: int
    ) -> FaceResult:
        """`face` with its shares and its correction of the photo."""
        if not face.mask.any():
            return face
        edited, area = controls.edits(number), face.mask > 0.5
        invents = controls.mode == "detect" or (controls.mode == "full" and edited)
        glare, lost = face.glare_mask > self.config.glare_threshold, face.lost_mask > LOST_THRESHOLD
        face = replace(face, shares=EyeShares.measure(layout.eyes, area & (glare | lost), area & lost & invents))
        if not edited:
            return face
        correction = _correction(photo, face, layout, controls.strength, invents)
        if correction and controls.mode == "subtract":
            correction = correction.darkening()
        return replace(face, correction=correction)

    def _run_stages(
        self, bands: np.ndarray, marked: np.ndarray | None, mode: Mode, steps: int | None, **options: Any
    ) -> list[FaceResult]:
        config, device = self.config, self.device
        formulation = Formulation(**config.formulation | ({} if steps is None else {"steps": steps}))
        lsdm = None if self.lsdm is None or mode != "full" else LSDM(self.lsdm, self.scheduler, formulation)
        gcr = self.gcr if mode == "full" else None
        stages = Stages(self.dem, lsdm, gcr, config.edit_region, config.glare_threshold)
        image = rearrange(torch.from_numpy(bands).to(device), "b h w c -> b c h w")
        given = None if marked is None else feather(torch.from_numpy(marked).to(image)[None, None])
        with fast_precision(device, self.dtype):
            estimate, coarse, detailed, final, mask = stages(image, given, **options)
        if not final.isfinite().all():
            raise InputError("the networks gave values that are not finite: the weights are damaged, or need float32")
        seen = mask.expand_as(image) if estimate is None else probabilities(estimate.mask_logits, image)
        if mode == "subtract":
            final = image + (final - image).clamp(max=0) * recoverable(seen[:, 2:])
        # A black-and-white photo must not gain colour.
        grey = torch.tensor([is_grey(band) for band in bands], device=device)
        final = torch.where(grey[:, None, None, None], image + (final - image).mean(1, keepdim=True), final)

        pictures = rearrange(torch.stack([image, coarse, detailed, final]), "s b c h w -> b s h w c").cpu().numpy()
        masks = torch.cat([mask, seen], 1).cpu().numpy()
        eyewear = ["clear"] if estimate is None else [EYEWEAR[n] for n in estimate.eyewear_logits.argmax(1).tolist()]
        return [FaceResult(worn, *results, *maps) for worn, results, maps in zip(eyewear, pictures, masks, strict=True)]


def _correction(
    photo: np.ndarray, face: FaceResult, layout: BandLayout, strength: float, add_grain: bool
) -> Correction | None:
    change, eyes = face.gcr - face.input, face.eyes
    if eyes is None:
        return Correction(0, 0, change * strength)
    zoom = eye_distance(eyes) / layout.eye_distance
    large = zoom > _LARGE_FACE
    correction = carry(photo, eyes, layout, face.input, snap_to_edges(face.input, change) if large else change)
    if correction is None:
        return None
    if large:
        correction = without_outlines(photo, correction, inner_lens(face.lens_mask, eyes, layout, correction), zoom)
    correction = replace(correction, delta=correction.delta * strength)
    return with_grain(photo, eyes, correction) if large and add_grain else correction
