"""How FlarePipeline adds a GhostNet's change to FGRNet's."""

import numpy as np
import pytest
import torch

from dl2g_plugin import FlarePipeline, GhostNet
from dl2g_plugin.errors import InputError


@pytest.fixture
def darkening(tiny_flare_pipe, monkeypatch):
    """Builds a pipeline whose two networks take away so many levels, and lists what the second is given."""

    def build(glare, ghosts, logit=20.0):
        pipe, seen = FlarePipeline(tiny_flare_pipe.fgrnet, ghosts=GhostNet([8], [1], 2, 16)), []
        monkeypatch.setattr(pipe.fgrnet, "forward", lambda image, with_flare: image - glare / 255)
        sure = torch.full((1, 1, 16, 16), logit)
        monkeypatch.setattr(pipe.ghosts, "forward", lambda image: seen.append(image) or (image - ghosts / 255, sure))
        return pipe, seen

    return build


def flat(height, width):
    return np.full((height, width, 3), (100, 120, 140), np.uint8)


@pytest.mark.parametrize("size", [(60, 60), (90, 200), (200, 90)])
def test_the_ghost_network_sees_the_whole_result_of_fgrnet_once(darkening, size):
    pipe, seen = darkening(10, 6)
    assert np.array_equal(pipe(flat(*size), strength=0.5).images[0], flat(*size) - 8)
    assert [round(float(image.mean()) * 255) for image in seen] == [110]


@pytest.mark.parametrize(("glare", "ghosts", "change"), [(0.9, 0.9, 0), (10, 0.9, 10), (0.9, 10, 10)])
def test_each_faint_change_is_dropped_on_its_own(darkening, glare, ghosts, change):
    output = darkening(glare, ghosts)[0](flat(40, 60))
    assert np.array_equal(output.images[0], flat(40, 60) - change)
    assert output.flare_found == [bool(change)]


def test_an_even_chance_of_ghosts_changes_nothing(darkening):
    assert darkening(0, 30, logit=0.0)[0](flat(40, 60)).flare_found == [False]


def test_a_panorama_has_no_middle_for_ghosts_to_point_at(darkening):
    assert np.array_equal(darkening(10, 6)[0](flat(40, 200)).images[0], flat(40, 200) - 10)


def test_damaged_ghost_weights_are_an_error(darkening):
    with pytest.raises(InputError, match="not finite"):
        darkening(10, float("nan"))[0](flat(40, 60))


def test_it_is_saved_and_loaded_and_can_be_left_out(tiny_flare_pipe, scrambled, tmp_path):
    ghosts = scrambled(GhostNet([8], [1], 2, 16))
    FlarePipeline(tiny_flare_pipe.fgrnet, ghosts=ghosts).save_pretrained(tmp_path)
    assert torch.equal(FlarePipeline.from_pretrained(tmp_path).ghosts.head.weight, ghosts.head.weight)
    assert FlarePipeline.from_pretrained(tmp_path, ghosts=None).ghosts is None
