"""Strength, modes, chosen faces, eyes by hand, and the shares of the eyes."""

import numpy as np
import pytest
import torch

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import scored_region
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair


def run(pipe, image, seed=0, **options):
    output = pipe(image, generator=torch.Generator().manual_seed(seed), **options)
    return np.asarray(output.images[0]).astype(int), output.faces[0]


@pytest.fixture(scope="module")
def glared(face, eyes):
    return lambda seed: render_pair(face, eyes, np.random.default_rng(seed), sources=["softbox", "window"])


def test_strength_scales_the_fix(pipe, pair):
    none, half, whole = (run(pipe, pair.input, strength=strength)[0] - pair.input for strength in (0, 0.5, 1))
    assert whole.any() and not none.any()
    assert np.abs(half - whole / 2).max() <= 1


def test_subtract_only_darkens_and_leaves_a_hidden_eye_alone(pipe, pair, glared):
    result, _ = run(pipe, pair.input, mode="subtract")
    assert (result <= pair.input).all()
    assert psnr(result.astype(np.uint8), pair.target) > psnr(pair.input, pair.target) + 2
    assert np.array_equal(result, run(pipe, pair.input, seed=1, mode="subtract")[0])
    _, (face,) = run(pipe, glared(9).input, mode="subtract")
    lost = face.lost_mask > 0.5
    assert lost.any() and np.array_equal(face.gcr[lost], face.input[lost])
    assert face.shares.invented == 0 < face.shares.glare


def test_detect_measures_and_changes_nothing(pipe, glared):
    photo = glared(9).input
    result, (face,) = run(pipe, photo, mode="detect")
    assert np.array_equal(result, photo)
    assert (face.correction, face.shares) == (None, run(pipe, photo)[1][0].shares)


@pytest.mark.parametrize(("seed", "hidden"), [(0, False), (1, False), (5, True), (12, True), (28, True)])
def test_a_hidden_iris_is_sent_to_review(pipe, eyes, glared, seed, hidden):
    pair = glared(seed)
    assert EyeShares.measure(eyes, pair.glare > 0, pair.lost > 0).needs_review == hidden
    assert run(pipe, pair.input)[1][0].shares.needs_review == hidden


def test_shares_count_the_eyes_and_nothing_else():
    eyes, (left, forehead) = np.array([[50.0, 60], [150, 60]]), np.zeros((2, 120, 200), bool)
    left[:, :100], forehead[:30] = True, True
    assert EyeShares.measure(eyes, np.ones_like(left), left) == EyeShares(1, pytest.approx(0.5, abs=0.01), 1)
    assert EyeShares.measure(eyes, forehead, forehead) == EyeShares()


def test_a_chosen_face_gets_the_fix_that_it_gets_among_all(pipe, pair):
    photo = np.hstack([pair.input] * 2)
    (both, _), (one, faces) = run(pipe, photo), run(pipe, photo, faces=[2])
    region = scored_region(photo.shape, faces[1].eyes)
    assert [face.correction is None for face in faces] == [True, False]
    assert np.array_equal(one[region], both[region])
    assert np.array_equal(*(picture[scored_region(photo.shape, faces[0].eyes)] for picture in (one, photo)))


def test_eyes_by_hand_add_a_missed_face_and_replace_a_found_one(pipe, pair, eyes):
    crop, corner = np.s_[85:123, 65:195], np.array([65, 85])
    assert run(pipe, pair.input[crop])[1] == []
    for given in (eyes - corner, [(eyes - corner)[::-1]]):
        result, _ = run(pipe, pair.input[crop], eyes=given)
        assert psnr(result.astype(np.uint8), pair.target[crop]) > psnr(pair.input[crop], pair.target[crop]) + 3
    (face,) = run(pipe, pair.input, eyes=eyes + 2)[1]
    assert np.array_equal(face.eyes, eyes + 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": float("nan")}, "strength"),
        ({"mode": "fast"}, "mode must be"),
        ({"faces": [0]}, "from 1 up"),
        ({"faces": 1}, "a list"),
        ({"faces": [1], "aligned": True}, "aligned"),
        ({"eyes": [1, 2, 3]}, "two"),
        ({"eyes": [5, 5, 5, 5]}, "apart"),
        ({"eyes": [5, 5, np.inf, 5]}, "two"),
        ({"eyes": [100, 5, 140, 5]}, "outside the photo, which is 30x20"),
        ({"eyes": [5, 5, 14000, 5]}, "outside the photo"),
    ],
)
def test_bad_controls_are_named(pipe, options, message):
    with pytest.raises(InputError, match=message):
        pipe(np.zeros((20, 30, 3), np.uint8), **options)
