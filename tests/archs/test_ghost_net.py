import pytest
import torch

from dl2g_plugin import GhostNet
from dl2g_plugin.archs.ghost_net import ghost_axes


def test_ghost_axes_run_from_a_lamp_through_the_middle():
    night = torch.full((1, 3, 128, 128), 0.1)
    assert not ghost_axes(night).any()
    assert not ghost_axes(torch.ones_like(night)).any()
    night[..., 20:28, 36:44] = 1
    narrow = ghost_axes(night)[0, 0]
    assert narrow[104, 88] > 0.6
    assert narrow[104, 40] < 0.02


@pytest.mark.parametrize("size", [(32, 32), (50, 90), (20, 70)])
def test_whatever_its_weights_only_a_picture_with_a_lamp_changes(scrambled, size):
    network = scrambled(GhostNet([8, 16], [1, 1], 2, 32))
    images = torch.rand(2, 3, *size, generator=torch.Generator().manual_seed(0)) * 0.9
    images[1, :, :6, :6] = 1
    assert [torch.equal(*pair) for pair in zip(network(images).scene, images, strict=True)] == [True, False]


def test_a_size_that_the_levels_cannot_halve_is_refused():
    with pytest.raises(ValueError, match="multiple of 16, not 100"):
        GhostNet(size=100)
