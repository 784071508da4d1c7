import cv2
import numpy as np
import pytest

from dl2g_plugin.imaging.band import BandLayout, cut_band, face_to_image, scored_region, transform
from dl2g_plugin.imaging.carry import carry, snap_to_edges
from dl2g_plugin.imaging.colour import to_float, to_linear, to_srgb, to_uint8
from dl2g_plugin.imaging.correction import apply_corrections
from dl2g_plugin.imaging.lenses import lens_outlines
from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas
from dl2g_plugin.synthesis.eyeglass.frames import random_lenses

LAYOUT = BandLayout()


def random_eyes(rng, side):
    angle, distance = rng.uniform(-0.6, 0.6), np.exp(rng.uniform(np.log(20), np.log(250)))
    return rng.uniform(0, side, 2) + np.outer([-0.5, 0.5], [np.cos(angle), np.sin(angle)]) * distance


def test_the_band_puts_the_eyes_in_their_place():
    rng = np.random.default_rng(0)
    ramps = np.dstack(np.meshgrid(np.arange(600.0), np.arange(600.0))).astype(np.float32)
    for _ in range(10):
        eyes = random_eyes(rng, 100) + 250
        band = cut_band(ramps, eyes, LAYOUT)
        found = cv2.remap(band, LAYOUT.eyes[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        np.testing.assert_allclose(found, eyes, atol=0.15)


def test_a_correction_stays_in_the_photo_and_near_the_eyes():
    rng = np.random.default_rng(1)
    photo = rng.integers(0, 256, (300, 300, 3), np.uint8)
    for _ in range(25):
        eyes = random_eyes(rng, 300)
        band = to_float(cut_band(photo, eyes, LAYOUT))
        result = apply_corrections(photo, [carry(photo, eyes, LAYOUT, band, -0.5 * band)])
        changed = np.argwhere((result != photo).any(-1))[:, ::-1]
        assert len(changed)
        assert (np.abs(transform(np.linalg.inv(face_to_image(eyes)), changed)) < [1.7, 1]).all()


def test_no_change_gives_no_correction(face, eyes):
    band = to_float(cut_band(face, eyes, LAYOUT))
    assert carry(face, eyes, LAYOUT, band, np.zeros_like(band)) is None


def test_a_sharp_reflection_leaves_no_outline_on_a_large_face():
    eyes, clean = np.array([[400.0, 300], [800, 300]]), np.full((600, 1200, 3), 90, np.uint8)
    photo = cv2.circle(clean.copy(), (400, 300), 70, (150, 190, 170), -1)
    band, target = (to_float(cut_band(image, eyes, LAYOUT)) for image in (photo, clean))
    result = apply_corrections(photo, [carry(photo, eyes, LAYOUT, band, target - band)])
    assert np.abs(result.astype(int) - clean).max() <= 6  # The reflection was 100 levels high.


def test_a_soft_change_takes_the_glares_sharp_edge_but_a_painted_eye_stays():
    band, glare = np.full((80, 160, 3), 0.3, np.float32), np.zeros((80, 160, 3), np.float32)
    glare[20:60, 20:60], glare[20:60, 100:140] = 0.3, 0.7
    soft = cv2.GaussianBlur(-glare, None, 1)
    soft[35:45, 115:125] -= 0.2
    snapped = snap_to_edges(band + glare, soft)
    assert np.abs(snapped + glare)[:, :80].max() < 0.7 * np.abs(soft + glare)[:, :80].max()
    assert np.array_equal(snapped[25:55, 105:135], soft[25:55, 105:135])


def test_fine_detail_survives_under_a_veil():
    eyes = np.array([[400.0, 300], [800, 300]])
    clean = np.random.default_rng(0).integers(80, 100, (600, 1200, 3), np.uint8)
    band = to_float(cut_band(clean + 40, eyes, LAYOUT))
    result = apply_corrections(clean + 40, [carry(clean + 40, eyes, LAYOUT, band, np.full_like(band, -40 / 255))])
    assert np.array_equal(result[200:400, 300:900], clean[200:400, 300:900])


def test_the_scored_region_has_its_documented_size():
    region = scored_region((400, 400), np.array([[149.5, 199.5], [249.5, 199.5]]))
    assert (region.any(0).sum(), region.any(1).sum()) == (250, 120)


def test_outlines_are_recovered_from_a_lens_mask():
    canvas = FaceCanvas((LAYOUT.height, LAYOUT.width), LAYOUT.eyes)
    mask = canvas.fill(random_lenses(np.random.default_rng(0)))
    assert np.abs(canvas.fill(lens_outlines(mask, LAYOUT)) - mask).sum() < 0.06 * mask.sum()
    mask[:, 80:] = 0
    assert lens_outlines(mask, LAYOUT) == []


def test_every_level_survives_linear_light():
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(to_uint8(to_srgb(to_linear(levels))), levels)
    assert to_linear(levels)[8, 0] == pytest.approx(0.21586, abs=1e-5)
