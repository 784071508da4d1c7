import math
from dataclasses import replace

import numpy as np
import pytest

from dl2g_plugin.synthesis.night import optics
from dl2g_plugin.synthesis.night.dirt import Dirt, Streak
from dl2g_plugin.synthesis.night.lamps import Lamp
from dl2g_plugin.synthesis.night.pairs import render_ghost_pair, render_night_pair
from dl2g_plugin.synthesis.night.scenery import Backdrops
from dl2g_plugin.synthesis.night.tone import Tone

WHITE = np.ones(3, np.float32)


@pytest.mark.filterwarnings("error")
def test_pairs_are_seeded_and_flare_adds_light(backdrops):
    gains = []
    for seed in range(60):
        image, target = render_night_pair(backdrops, np.random.default_rng(seed), 64)
        again, _ = render_night_pair(backdrops, np.random.default_rng(seed), 64)
        assert (image.shape, image.dtype) == ((64, 64, 3), np.uint8)
        assert np.array_equal(image, again)
        gains.append(image.mean() - target.mean())
    assert np.percentile(gains, 10) > 0
    assert np.median(gains) > 4


@pytest.mark.filterwarnings("error")
def test_ghost_pairs_are_seeded_and_ghosts_add_light(backdrops):
    for seed in range(12):
        image, target = render_ghost_pair(backdrops, np.random.default_rng(seed), 64)
        assert np.array_equal(image, render_ghost_pair(backdrops, np.random.default_rng(seed), 64)[0])
        assert image.mean() > target.mean()
        assert np.array_equal(*render_ghost_pair(backdrops, np.random.default_rng(seed), 64, ghosts=False))


@pytest.mark.parametrize("stretch", [0.6, 1, 1.7])
def test_ghosts_lie_on_the_line_from_the_lamp_through_the_middle_of_any_oblong(stretch):
    lamp = np.array([0.3, 0.35])
    y, x = (np.mgrid[:128, :128] + 0.5) / 128 - 0.5
    across = (x * (lamp[1] - 0.5) - y * (lamp[0] - 0.5)) / 0.25
    lights = [optics.ghosts(np.random.default_rng(seed), lamp, 128, stretch).sum(2) for seed in range(4)]
    assert np.median([abs((light**4 * across).sum() / (light**4).sum()) for light in lights]) < 0.02


def test_a_pair_without_flare_is_one_picture_twice(backdrops):
    for seed in range(10):
        assert np.array_equal(*render_night_pair(backdrops, np.random.default_rng(seed), 48, flare=False))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("shape", [(1, 1), (3, 200)])
def test_any_photo_will_do_as_a_backdrop(level, shape):
    backdrops = Backdrops.of([np.full((*shape, 3), level, np.uint8)], [np.zeros((8, 16, 3), np.float32)])
    pictures = [render_night_pair(backdrops, np.random.default_rng(seed), 32)[0] for seed in range(12)]
    assert len({picture.tobytes() for picture in pictures}) > 6


@pytest.mark.parametrize("seed", range(8))
def test_a_streak_runs_through_its_lamp_at_its_angle(seed):
    rng = np.random.default_rng(seed)
    lamp = Lamp.random(rng, 128, 1.0, WHITE, 1.0, off_frame=False)
    lamp = replace(lamp, points=np.zeros((1, 2)))
    streak = replace(Streak.random(rng, 1.0), bend=0.0, rays=np.array([[0, 0, 0.01, 1]]))
    light = streak.render(lamp, 128, rng).sum(2)
    y, x = (np.mgrid[:128, :128] + 0.5) / 128 - lamp.centre[::-1, None, None]
    across, along = y * math.cos(streak.angle) - x * math.sin(streak.angle), np.hypot(x, y)
    assert light[np.abs(across) < 0.02 + 0.12 * along].sum() > 0.98 * light.sum() > 0


def test_a_lamp_beyond_the_edge_sheds_flare_but_is_not_seen():
    rng, light = np.random.default_rng(0), np.zeros((64, 64, 3), np.float32)
    lamps = [Lamp.random(rng, 64, 1.0, WHITE, 1.0, off_frame=True) for _ in range(40)]
    hidden = [lamp for lamp in lamps if np.abs(lamp.centre - 0.5).max() > 0.6 + 2 * lamp.radius]
    for lamp in hidden:
        lamp.draw(light, rng)
    assert not light.any()
    assert np.median([Dirt.random(rng).scatter([lamp], 64, rng).max() for lamp in hidden]) > 0.01


@pytest.mark.parametrize("seed", range(20))
def test_tone_curves_rise_to_white(seed):
    tone = replace(Tone.random(np.random.default_rng(seed)), local=0.0, cast=np.ones(3))
    levels = tone.develop(np.geomspace(1e-5, 20, 200, dtype=np.float32)[None, :, None].repeat(3, 2))[0, :, 1]
    assert (np.diff(levels) >= -1e-6).all()
    assert levels[-1] == pytest.approx(1, abs=1e-4)
