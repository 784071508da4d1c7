import itertools

import pytest
import torch

from dl2g_plugin import DEM
from dl2g_plugin.archs.dem import degradation, invert
from dl2g_plugin.archs.window_attention import WindowAttention


@pytest.mark.parametrize("shifted", [False, True])
def test_window_attention_equals_attention_pixel_by_pixel(shifted):
    torch.manual_seed(0)
    layer, features, shift = WindowAttention(4, 1, 4, shifted), torch.randn(2, 8, 12, 4), 2 * shifted
    layer.position_bias.data.normal_()
    result, pixels = layer(features)[1], list(itertools.product(range(8), range(12)))
    query, (key, value) = layer.query(features[1]), layer.key_value(features[1]).chunk(2, -1)
    for y, x in pixels[::5]:
        near = [
            (v, u) for v, u in pixels if ((v + shift) // 4, (u + shift) // 4) == ((y + shift) // 4, (x + shift) // 4)
        ]
        logits = [query[y, x] @ key[v, u] / 2 + layer.position_bias[(y - v + 3) * 7 + x - u + 3, 0] for v, u in near]
        attended = torch.stack(logits).softmax(0) @ torch.stack([value[place] for place in near])
        torch.testing.assert_close(result[y, x], layer.project(attended))


def test_an_untrained_uformer_dem_takes_any_size_and_starts_at_a_map_of_one():
    image = torch.rand(1, 3, 20, 45)
    estimate = DEM([8, 16, 32], [1, 2, 1], offset=None, backbone="uformer")(image)
    assert not estimate.log_degradation.any()
    torch.testing.assert_close(estimate.restored, image, atol=2e-4, rtol=0)


def test_the_papers_map_is_capped_over_black_and_inverts_elsewhere():
    image, clean = torch.tensor([0.5, 0.5, 0.0]), torch.tensor([0.0, 0.1, 0.0])
    ratio = degradation(image, clean, None)
    assert ratio[:2].tolist() == pytest.approx([16, 4.995], abs=1e-3)
    assert ratio[2] > 0
    assert invert(image, ratio, None).tolist() == pytest.approx([1 / 32, 0.1, 0], abs=2e-4)
