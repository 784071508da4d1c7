import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from dl2g_plugin import DL2GPipeline, FlarePipeline
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.imaging.correction import apply_corrections
from dl2g_plugin.imaging.enlarging import SmoothChange


def noise(height, width, channels=3):
    return np.random.default_rng(0).integers(60, 200, (height, width, channels), np.uint8)


def with_network(pipe, monkeypatch, function):
    monkeypatch.setattr(pipe.fgrnet, "forward", lambda image, with_flare: function(image))
    return pipe


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (37, 50), (128, 128), (700, 130), (90, 5000), (600, 800)])
@pytest.mark.parametrize("shift", [-10, 10])
def test_a_signed_change_reaches_every_pixel_at_any_size(tiny_flare_pipe, monkeypatch, size, shift):
    pipe, photo = with_network(tiny_flare_pipe, monkeypatch, lambda image: image + shift / 255), noise(*size)
    assert np.array_equal(pipe(photo).images[0], photo.astype(int) + shift)


@pytest.mark.parametrize("size", [(200, 1500), (1500, 200)])
def test_tiles_that_disagree_leave_no_seam(tiny_flare_pipe, monkeypatch, size):
    shifts = iter([-0.1, -0.2] * 9)
    pipe = with_network(tiny_flare_pipe, monkeypatch, lambda image: image + next(shifts))
    result = pipe(np.full((*size, 3), 0.5, np.float32), output_type="np").images[0]
    assert np.ptp(result) == pytest.approx(0.1, abs=0.01)
    assert max(np.abs(np.diff(result, axis=axis)).max() for axis in (0, 1)) < 0.5 / 255


def test_fine_detail_under_a_veil_gets_its_contrast_back():
    rng = np.random.default_rng(0)
    clean = cv2.resize(rng.uniform(0.1, 0.9, (64, 64, 3)), (1024, 1024)) + rng.uniform(-0.1, 0.1, (1024, 1024, 3))
    clean = clean.astype(np.float32)
    veiled = 0.4 + 0.6 * clean
    before, after = (cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA) for picture in (veiled, clean))
    result = apply_corrections(veiled, SmoothChange.fit(before, after - before).corrections(veiled))
    plain = veiled + cv2.resize(after - before, (1024, 1024))
    assert np.abs(result - clean).mean() < 0.4 * np.abs(plain - clean).mean()


def test_strength_scales_the_change(tiny_flare_pipe, monkeypatch):
    pipe, photo = with_network(tiny_flare_pipe, monkeypatch, lambda image: image - 20 / 255), noise(40, 60)
    for strength in (0, 0.5, 2):
        assert np.array_equal(pipe(photo, strength=strength).images[0], photo - 20 * strength)
    for strength in (-1, 3, float("nan")):
        with pytest.raises(InputError, match="strength"):
            pipe(photo, strength=strength)


def test_the_flare_layer_and_the_result_add_up_to_the_photo(tiny_flare_pipe, monkeypatch):
    pipe, photo = with_network(tiny_flare_pipe, monkeypatch, lambda image: image - 0.1), noise(40, 60)
    output = pipe(photo, return_flare=True, output_type="np")
    np.testing.assert_allclose(to_linear(output.images[0]) + to_linear(output.flares[0]), to_linear(photo), atol=0.003)
    assert pipe(photo).flares is None


def test_a_change_too_faint_to_see_is_not_made(tiny_flare_pipe, monkeypatch):
    pipe, photo = with_network(tiny_flare_pipe, monkeypatch, lambda image: image - 0.9 / 255), noise(40, 60)
    images, found = pipe(photo, return_dict=False)
    assert np.array_equal(images[0], photo)
    assert found == [False]


def test_lists_tensors_alpha_and_grey_keep_their_form(tiny_flare_pipe):
    rgba, grey = noise(20, 30, 4), noise(25, 20, 1)
    first, second, third = tiny_flare_pipe([Image.fromarray(rgba), grey, grey.repeat(3, 2)]).images
    assert np.array_equal(np.asarray(first)[..., 3], rgba[..., 3])
    assert not np.array_equal(first, rgba)
    assert second.mode == "L"
    assert np.array_equal(np.dstack([second] * 3), third)
    assert tiny_flare_pipe(torch.rand(2, 3, 20, 30), output_type="pt").images.shape == (2, 3, 20, 30)


def test_values_that_are_not_finite_are_an_error(tiny_flare_pipe, monkeypatch):
    with pytest.raises(InputError, match="not finite"):
        with_network(tiny_flare_pipe, monkeypatch, lambda image: image * torch.nan)(noise(8, 8))


def test_it_is_saved_and_loaded_and_not_mistaken_for_the_other_pipeline(tiny_flare_pipe, tmp_path):
    tiny_flare_pipe.save_pretrained(tmp_path)
    photo = noise(40, 60)
    loaded = FlarePipeline.from_pretrained(tmp_path)(photo, output_type="np").images
    np.testing.assert_allclose(loaded, tiny_flare_pipe(photo, output_type="np").images, atol=1.1 / 255)
    with pytest.raises(InputError, match="for `dl2g deflare`"):
        DL2GPipeline.from_pretrained(tmp_path)
    with pytest.raises(InputError, match="for `dl2g restore`"):
        FlarePipeline.from_pretrained("dl2g-small")
