from dataclasses import astuple

import cv2
import numpy as np
import pytest

from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.synthesis.eyeglass.sources import SOURCES, UNSEEN, Painter, Surroundings

LAYOUT = BandLayout()


@pytest.fixture(scope="module")
def band(face, eyes):
    return cut_band(face, eyes, LAYOUT)


def render(band, seed, **options):
    return render_pair(band, LAYOUT.eyes, np.random.default_rng(seed), **options)


def test_the_seed_decides_the_pair(band):
    assert all(map(np.array_equal, astuple(render(band, 1)), astuple(render(band, 1))))
    assert not np.array_equal(render(band, 1).input, render(band, 2).input)


def test_masks_describe_the_difference(band):
    pairs = [render(band, seed) for seed in range(60)]
    for pair in pairs:
        difference = (pair.input.astype(int) - pair.target).mean(-1)
        distance = cv2.distanceTransform((pair.lens == 0).astype(np.uint8), cv2.DIST_C, 3)
        assert not difference[distance > 28].any()  # Bloom, then a JPEG block and its neighbour's chroma.
        assert not pair.glare[distance > 9].any()
        assert (pair.lost <= pair.glare).all()
        assert np.abs(difference[pair.glare == 0]).mean() < 1
        if pair.glare.sum() > 50:
            assert difference[pair.glare > 0].mean() > 1
    assert np.mean([pair.glare.sum() > 50 for pair in pairs]) > 0.8
    assert 0.2 < np.mean([pair.lost.any() for pair in pairs]) < 0.9


def test_light_that_is_aimed_at_an_eye_hides_an_iris(band):
    columns, rows = LAYOUT.eyes.round().astype(int).T
    hidden = [render(band, seed, hide_an_eye=True).lost[rows, columns].sum() for seed in range(40)]
    assert np.mean(np.equal(hidden, 1)) > 0.6


def test_light_is_added_in_linear_space_so_that_dark_pixels_rise_most():
    stripes = np.full((80, 160, 3), 20, np.uint8)
    stripes[:, np.arange(160) // 8 % 2 == 0] = 170
    outline = [np.array([[0, -0.5], [side, -0.5], [side, 0.5], [0, 0.5]]) for side in (-1, 1)]
    pairs = [render(stripes, seed, lenses=outline, sources=["veil"]) for seed in range(5)]
    rise = np.mean([pair.input.astype(int) - pair.target for pair in pairs], 0)[20:50]
    assert rise[:, 60].mean() > 2.5 * rise[:, 52].mean() > 0


def test_negatives_have_glasses_and_no_glare(band):
    pair = render(band, 0, glare=False)
    assert np.array_equal(pair.input, pair.target)
    assert pair.lens.sum() > 1000
    assert not pair.glare.any()
    assert not render(band, 0, lenses=[]).lens.any()


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_finite_light(name):
    rng = np.random.default_rng(0)
    panorama, photo = rng.random((32, 64, 3), np.float32) * 50, rng.integers(0, 256, (20, 30, 3), np.uint8)
    real = Surroundings([panorama], [photo], [np.pad(np.ones((9, 9), np.float32), 20)])
    for surroundings in (real, Surroundings()):
        lights = np.stack([Painter(rng, 96, surroundings).paint(name) for _ in range(12)])
        assert (lights.shape[1:], lights.dtype) == ((96, 96, 3), np.float32)
        assert 0 <= lights.min() < 0.02 < lights.max() < 100 or name in ("veil", "scene")
        assert np.isfinite(lights).all()


@pytest.mark.parametrize("zoom", [0.4, 4])
def test_small_and_large_faces(face, eyes, zoom):
    photo = cv2.resize(face, None, fx=zoom, fy=zoom)
    pair = render_pair(photo, eyes * zoom, np.random.default_rng(0), sources=["window"])
    assert pair.input.shape == photo.shape
    assert 0.3 < pair.lens.sum() / (43 * zoom) ** 2 < 1.3
    assert pair.glare.any()


def test_a_face_cut_by_the_edge(face):
    pair = render_pair(face, np.array([[-40.0, 100], [10, 100]]), np.random.default_rng(0), sources=["veil"])
    assert pair.glare[:, :30].any()
    assert not pair.glare[:, 60:].any()


def test_unseen_sources_are_drawn_only_when_asked_for(band, monkeypatch):
    painted, paint = set(), Painter.paint
    monkeypatch.setattr(Painter, "paint", lambda self, name: painted.add(name) or paint(self, name))
    for seed in range(100):
        render(band, seed)
    assert painted == SOURCES.keys() - set(UNSEEN)
    assert render(band, 0, sources=UNSEEN).glare.any()
