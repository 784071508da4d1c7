import numpy as np
import pytest

from dl2g_plugin.errors import InputError
from dl2g_plugin.synthesis.fields import per_channel
from dl2g_plugin.synthesis.flare.augmentation import AUGMENTATIONS, compose, remove_floor
from dl2g_plugin.synthesis.flare.pupils import iris

SIZE = 64
GREY, BLACK = np.full((80, 90, 3), 160, np.uint8), np.zeros((96, 96, 3), np.uint8)


def disc(radius, level):
    return per_channel((iris(96, radius) > 0.5).astype(np.uint8) * level)


GLARE, LAMP = np.maximum(disc(12, 120), disc(6, 255)), disc(6, 255)


def pairs(name, count, background=GREY, glare=GLARE, lamp=LAMP, ghost=None):
    settings = AUGMENTATIONS[name]
    return [compose(background, glare, lamp, ghost, np.random.default_rng(n), SIZE, settings) for n in range(count)]


@pytest.mark.parametrize("name", AUGMENTATIONS)
@pytest.mark.parametrize("shape", [(1, 1), (10, 200), (64, 64), (300, 70)])
def test_any_background_gives_a_seeded_pair_of_the_size_asked(name, shape):
    background = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    for pair, again in zip(pairs(name, 3, background), pairs(name, 3, background), strict=True):
        assert 1.8 <= pair.gamma <= 2.2 and np.array_equal(pair.input, again.input)
        for picture in (pair.input, pair.target, pair.flare):
            assert (picture.shape, picture.dtype) == ((SIZE, SIZE, 3), np.float32)
            assert 0 <= picture.min() <= picture.max() <= 1


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_the_lamp_stays_in_the_target_and_the_rest_adds_up(name):
    for pair in pairs(name, 10):
        lamp = pair.target == 1
        assert pair.input[lamp.all(2)].mean() > 0.85 and not pair.flare[lamp.all(2)].any()
        summed = (pair.target**pair.gamma + pair.flare**pair.gamma).clip(0, 1)
        assert np.allclose(summed[~lamp], pair.input[~lamp] ** pair.gamma, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "shift", "smallest"), [("pbfg", 12.5, 0.7), ("pbfg-release", 28.1, 0.7), ("flare7kpp", 20, 0.8)]
)
def test_the_lamp_moves_and_scales_within_the_published_range(name, shift, smallest):
    lamps = [np.argwhere((pair.target == 1).all(2)) for pair in pairs(name, 100, BLACK)]
    assert np.abs([lamp.mean(0) - 31.5 for lamp in lamps]).max() == pytest.approx(shift, abs=1.5)
    scales = np.sqrt(
        [len(lamp) / LAMP[..., 0].astype(bool).sum() for lamp in lamps if 0 < lamp.min() < lamp.max() < 63]
    )
    assert (scales.min(), scales.max()) == pytest.approx((smallest, 1.5), abs=0.05)


@pytest.mark.parametrize(
    ("name", "noise", "tinted"), [("pbfg", 0.057, True), ("pbfg-release", 0.004, False), ("flare7kpp", 0.004, False)]
)
def test_noise_and_gain(name, noise, tinted):
    scenes = np.array([pair.target**pair.gamma for pair in pairs(name, 100, GREY, BLACK, BLACK)])
    assert np.median(scenes[..., 0].std((1, 2))) == pytest.approx(noise, rel=0.45)
    assert (np.ptp(scenes.mean((1, 2)), axis=1).mean() > 0.02) == tinted


@pytest.mark.parametrize(
    ("name", "flare", "background"), [("pbfg", True, False), ("pbfg-release", True, True), ("flare7kpp", False, False)]
)
def test_where_the_offset_goes(name, flare, background):
    made = pairs(name, 20, BLACK, BLACK, BLACK)
    assert any(pair.flare.any() for pair in made) == flare
    assert any((pair.target > 0).mean() > 0.9 for pair in made) == background


def test_a_ghost_of_another_size_joins_the_flare_only():
    (plain,), (haunted,) = pairs("flare7kpp", 1), pairs("flare7kpp", 1, ghost=disc(30, 80)[::2, ::2])
    assert np.array_equal(plain.target, haunted.target) and haunted.flare.sum() > 1.5 * plain.flare.sum()


def test_the_floor_is_removed_by_channel_and_a_vertical_streak_survives():
    flare = np.full((8, 8, 3), (0.1, 0.2, 0.3), np.float32)
    flare[:, 4] = 0.5
    expected = np.zeros_like(flare)
    expected[:, 4] = 0.5
    assert np.allclose(remove_floor(flare), expected, atol=1e-6)


def test_a_light_source_of_another_size_is_refused():
    with pytest.raises(InputError, match="96x96 and 90x80"):
        pairs("pbfg", 1, lamp=GREY)
