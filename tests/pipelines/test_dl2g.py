import cv2
import numpy as np
import pytest
import torch
from diffusers import DDPMScheduler
from PIL import Image
from skimage import data

from dl2g_plugin import DL2GPipeline, PatchAveragingScheduler
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import face_to_image, scored_region, transform
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.schedulers.patch_averaging import SOLVERS
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def restore(pipe, image, **options):
    return np.asarray(pipe(image, generator=seeded(), **options).images[0])


@pytest.mark.parametrize("zoom", [0.7, 1.3, 4])
def test_the_bundled_model_removes_glare_and_touches_nothing_else(pipe, face, eyes, zoom):
    photo, eyes, gains = cv2.resize(face, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), eyes * zoom, []
    region = scored_region(photo.shape, eyes)
    for seed in range(5):
        pair = render_pair(photo, eyes, np.random.default_rng(seed), sources=["softbox", "window"])
        result = restore(pipe, pair.input)
        gains.append(psnr(result, pair.target, region) - psnr(pair.input, pair.target, region))
        changed = np.argwhere((result != pair.input).any(-1))[:, ::-1]
        assert (np.abs(transform(np.linalg.inv(face_to_image(eyes)), changed)) < [1.4, 0.9]).all()
    assert np.mean(gains) > 4


def test_a_face_without_glasses_is_untouched(pipe, face):
    output = pipe(face)
    assert np.array_equal(output.images[0], face)
    assert output.face_found == [True]
    assert (output.faces[0][0].eyewear, output.faces[0][0].correction) == ("none", None)


@pytest.mark.parametrize("photo", [data.rocket(), np.zeros((1, 1, 3), np.uint8)], ids=["rocket", "one pixel"])
def test_no_face_is_reported_and_nothing_changes(pipe, photo):
    images, face_found, faces = pipe(photo, return_dict=False)
    assert np.array_equal(images[0], photo)
    assert (face_found, faces) == ([False], [[]])


def test_every_face_is_restored(pipe, pair):
    tile = np.s_[30:190, 50:210]
    photo, target = (np.tile(image[tile], (3, 6, 1)) for image in (pair.input, pair.target))
    output = pipe(photo)
    assert len(output.faces[0]) == 18
    for face in output.faces[0]:
        region = scored_region(photo.shape, face.eyes)
        assert psnr(np.asarray(output.images[0]), target, region) > psnr(photo, target, region) + 3


def test_stages_and_masks_are_offered(pipe, pair):
    (face,) = pipe(pair.input).faces[0]
    stages = [face.input, face.dem, face.lsdm, face.gcr]
    assert all(stage.shape == (80, 160, 3) for stage in stages)
    assert not any(map(np.array_equal, stages, stages[1:]))
    assert np.array_equal(face.gcr[face.mask == 0], face.input[face.mask == 0])
    assert face.lens_mask.sum() > face.lost_mask.sum()
    assert face.glare_mask.max() > 0.9


def test_all_input_and_output_types_agree(pipe, pair):
    expected, floats = restore(pipe, Image.fromarray(pair.input)), pair.input / 255
    tensor = torch.from_numpy(floats).float().permute(2, 0, 1)
    for image in (pair.input, floats, floats[None], pair.input.astype(np.uint16) * 257, tensor, tensor[None], [tensor]):
        assert psnr(restore(pipe, image), expected) > 55
    arrays, tensors = (pipe([floats] * 2, output_type=kind).images for kind in ("np", "pt"))
    assert (arrays.shape, tensors.shape) == ((2, 256, 256, 3), (2, 3, 256, 256))
    assert np.array_equal(arrays[0, 200:], floats[200:].astype(np.float32))
    assert [image.shape for image in pipe([floats, floats[:9]], output_type="np").images] == [
        (256, 256, 3),
        (9, 256, 3),
    ]


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA"])
def test_mode_and_alpha_are_kept(pipe, face, eyes, mode):
    strong = render_pair(face, eyes, np.random.default_rng(6), sources=["softbox"])  # Plain to see in grey too.
    image = Image.fromarray(strong.input).convert(mode)
    if "A" in mode:
        image.putalpha(77)
    (result,) = pipe(image).images
    assert result.mode == mode
    assert result.tobytes() != image.tobytes()
    assert "A" not in mode or result.getchannel("A").getextrema() == (77, 77)


def test_a_grey_photo_gains_no_colour(pipe, pair):
    result = restore(pipe, Image.fromarray(pair.input).convert("L").convert("RGB"))
    assert not np.ptp(result, axis=2).any()


def test_a_sideways_photo_is_restored_as_it_is_displayed(pipe, pair):
    stored = Image.fromarray(np.rot90(pair.input))
    stored.getexif()[0x0112] = 6
    assert np.array_equal(np.rot90(restore(pipe, stored), -1), restore(pipe, pair.input))


def test_the_seed_decides_the_result(tiny_pipe):
    image = np.random.default_rng(0).random((37, 70, 3))

    def run(*seeds):
        return tiny_pipe([image] * len(seeds), aligned=True, generator=[*map(seeded, seeds)], output_type="np").images

    assert np.array_equal(run(1)[0], run(2, 1)[1])
    assert not np.array_equal(run(1), run(2))


@pytest.mark.parametrize("solver", SOLVERS)
def test_stock_schedulers_can_be_swapped_in(pair, solver):
    pipe = DL2GPipeline.from_pretrained("dl2g-small")
    pipe.scheduler = SOLVERS[solver].from_config(pipe.scheduler.config)
    assert isinstance(pipe.scheduler, PatchAveragingScheduler)
    assert pipe.scheduler.config.solver == solver
    assert psnr(restore(pipe, pair.input, num_inference_steps=4), pair.target) > psnr(pair.input, pair.target) + 3


def test_a_scheduler_can_be_given_when_loading(pipe):
    stock = DDPMScheduler.from_config(pipe.scheduler.config)
    assert DL2GPipeline.from_pretrained("dl2g-small", scheduler=stock).scheduler.config.solver == "ddpm"


def test_the_callback_sees_every_step_and_may_replace_the_canvas(tiny_pipe):
    steps = []

    def erase(pipeline, step, timestep, values):
        steps.append((step, int(timestep)))
        return {"latents": torch.zeros_like(values["latents"])}

    output = tiny_pipe(np.full((8, 8, 3), 0.5), aligned=True, num_inference_steps=2, callback_on_step_end=erase)
    assert steps == [(0, 999), (1, 499)]
    assert np.array_equal(output.faces[0][0].lsdm, output.faces[0][0].dem)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ("photo.jpg", {}, "not str"),
        (np.full((8, 8, 3), 255.0), {}, r"\[0, 1\]"),
        (np.full((8, 8, 3), np.nan), {}, r"\[0, 1\]"),
        (np.zeros((3, 8, 8), np.uint8), {}, "HxWxC"),
        (np.zeros((8, 8, 3), np.uint8), {"output_type": "latent"}, "output_type"),
        (np.zeros((8, 8, 3), np.uint8), {"num_inference_steps": 0, "aligned": True}, "num_inference_steps"),
    ],
)
def test_bad_input_is_named(pipe, image, options, message):
    with pytest.raises(ValueError, match=message):
        pipe(image, **options)


def test_a_result_that_is_not_finite_is_an_error(tiny_pipe):
    tiny_pipe.gcr.head.bias.data[0] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        tiny_pipe(np.zeros((8, 8, 3)), aligned=True)


@pytest.mark.parametrize("white", [True, np.uint8(1), np.uint8(255), 1.0])
def test_a_given_mask_decides_what_changes(tiny_pipe, white):
    image, mask = np.full((20, 40, 3), [0.3, 0.4, 0.5], np.float32), np.zeros((20, 40), type(white))
    mask[:, :5] = white
    (result,) = tiny_pipe(image, aligned=True, mask=mask, output_type="np").images
    assert (result != image).any((0, 2)).tolist() == [True] * 11 + [False] * 29
