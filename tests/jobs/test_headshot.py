"""A 24 MP headshot, whose eyes are fifteen times as far apart as in the band that the networks see."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from dl2g_plugin.imaging.colour import to_float, to_linear, to_srgb, to_uint8
from dl2g_plugin.imaging.correction import apply_corrections
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair

ZOOM, LEFT, TOP = 20, 28, 0
EYES = np.s_[1650:2500, 950:3050]


def fine(picture):
    green = picture[..., 1].astype(np.float32)
    return green - cv2.GaussianBlur(green, None, 2)


@pytest.fixture(scope="module")
def shot(pipe, face, eyes):
    """Lashes and grain under a sharp-edged veil on one lens, and a blown reflection on the other."""
    glasses = render_pair(face, eyes, np.random.default_rng(3), glare=False).target
    photo = cv2.resize(glasses[TOP:, LEFT : LEFT + 200], None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    photo = cv2.copyMakeBorder(photo, 0, 6000 - len(photo), 0, 0, cv2.BORDER_REPLICATE)
    rng, area = np.random.default_rng(0), np.s_[1200:3100, 950:3050]
    left, right = ((eyes - (LEFT, TOP)) * ZOOM - (EYES[1].start, EYES[0].start)).astype(int)
    veil, blown, lashes = np.zeros((3, 850, 2100), np.uint8)
    cv2.rectangle(veil, left - (170, 70), np.add(left, (130, 170)), 1, -1)
    cv2.rectangle(blown, np.add(right, (-130, 40)), np.add(right, (110, 190)), 1, -1)
    for x in range(-120, 100, 24):
        cv2.line(lashes, np.add(left, (x, 70)), np.add(left, (x - 10, 130)), 1, 2)
    photo[EYES][lashes > 0] //= 2
    photo[area] = (photo[area] + 4 * rng.standard_normal((1900, 2100, 1), np.float32) + 0.5).clip(0, 255)
    clean = photo[EYES].copy()
    light = veil[..., None] * np.float32([0.1, 0.25, 0.17]) + blown[..., None] * np.float32(2)
    photo[EYES] = to_uint8(to_srgb(to_linear(clean) + light))
    (found,) = pipe.examine(photo, generator=torch.Generator().manual_seed(0))
    result = apply_corrections(photo, [found.correction])[EYES]
    masks = {"veil": veil, "blown": blown, "lashes": lashes}
    return SimpleNamespace(size=photo[..., 0].size, clean=clean, input=photo[EYES], result=result, **masks)


def inside(mask, margin):
    return cv2.erode(mask, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0


def test_lashes_frames_and_grain_stay_as_sharp(shot):
    assert shot.size == 24_000_000
    before, after, true = map(fine, (shot.input, shot.result, shot.clean))
    for area in (~inside(1 - shot.lashes, 4), inside(shot.veil, 20), inside(1 - shot.veil - shot.blown, 20)):
        assert 0.95 * before[area].std() < after[area].std() < 1.2 * true[area].std()
        assert np.corrcoef(after[area], true[area])[0, 1] > 0.85


def test_no_halo_along_the_edge_of_the_glare(shot):
    error, glare = (cv2.blur(to_float(picture) - to_float(shot.clean), (5, 5)) for picture in (shot.result, shot.input))
    for mask in (shot.veil, shot.blown):
        edge = ~inside(mask, 15) & ~inside(1 - mask, 15)
        assert np.abs(error[edge]).mean() < 0.2 * np.abs(glare[mask > 0]).mean()


def test_the_outline_of_the_glare_is_erased_as_far_as_the_glare_is(shot):
    error, glare = (cv2.blur(to_float(picture) - to_float(shot.clean), (3, 3)) for picture in (shot.result, shot.input))
    steps = [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) for plane in (error, glare)]
    for mask, share in ((shot.veil, 0.3), (shot.blown, 0.15)):  # The networks leave a part of the veil.
        edge = (mask > 0) & ~inside(mask, 1)
        assert steps[0][edge].mean() < share * steps[1][edge].mean()


def test_what_is_filled_in_has_the_photos_grain(shot):
    filled = inside(shot.blown, 20)
    assert (shot.input[filled] == 255).all()
    assert fine(shot.result)[filled].std() == pytest.approx(fine(shot.clean)[filled].std(), rel=0.2)
