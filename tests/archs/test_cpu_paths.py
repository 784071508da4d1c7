import pytest
import torch
from torch.nn import functional

from dl2g_plugin import FGRNet
from dl2g_plugin.archs import cpu_paths


@pytest.mark.parametrize("gathering", ["ordinary", "released"])
def test_strips_give_what_the_whole_map_gives(gathering, scrambled, monkeypatch):
    torch.manual_seed(0)
    network, image = scrambled(FGRNet([16, 32], [2, 2], gathering=gathering)), torch.rand(2, 3, 48, 80)
    whole = network(image).detach()
    monkeypatch.setattr(cpu_paths, "_STRIP_VALUES", 18_000)  # Leaves a shorter last strip.
    with torch.no_grad():
        assert (network(image) - whole).abs().mean() < 1e-6


def test_a_token_layer_is_a_linear_one_in_both_directions():
    layer, tokens = cpu_paths.TokenLinear(8, 12), torch.rand(2, 30, 40, 8, requires_grad=True)
    outputs = layer(tokens), functional.linear(tokens, layer.weight, layer.bias)
    torch.testing.assert_close(*outputs)
    gradients = (torch.autograd.grad(output.square().mean(), [tokens, *layer.parameters()]) for output in outputs)
    torch.testing.assert_close(*gradients)
