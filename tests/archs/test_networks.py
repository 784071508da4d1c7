import pytest
import torch

from dl2g_plugin import DEM, GCR, FGRNet, GhostNet
from dl2g_plugin.archs.blocks import TransformerBlock
from dl2g_plugin.archs.dem import degradation, invert
from dl2g_plugin.archs.denoiser import ConvDenoiser
from dl2g_plugin.pipelines.lsdm import Formulation


def denoised(network, image):
    formulation = Formulation(sees_mirror=True)
    inputs = torch.cat([formulation.condition(image, image**0.5), image - 0.5], 1)
    return formulation.decode(network(inputs, torch.tensor(500)).sample, image)


def beside_a_lamp(network, image):
    lit = image * 0.5
    lit[..., :4, :4] = 1
    return image + (network(lit).scene - lit)


NETWORKS = {
    "ConvDenoiser": (lambda: ConvDenoiser([8, 16, 16], [1, 1, 1], 2), denoised),
    "additive DEM": (lambda: DEM([8, 16], [1, 1], 2, additive=True), lambda network, image: network(image).restored),
    "DEM": (lambda: DEM([8, 16, 16], [1, 1, 1], 2), lambda network, image: network(image).restored),
    "GCR": (lambda: GCR([8, 16, 16], 2), lambda network, image: network(image, image, (image[:, :1] > 0.9).float())),
    "GhostNet": (
        lambda: GhostNet([8, 16], [1, 1], 2, 32),
        beside_a_lamp,
    ),
    "FGRNet": (
        lambda: FGRNet([16] * 3, [1] * 3, backbone="conv", size=128),
        lambda network, image: network(image)[:, :3],
    ),
}


@pytest.fixture(params=NETWORKS)
def network(request):
    torch.manual_seed(0)
    build, run = NETWORKS[request.param]
    return build(), run


@pytest.mark.parametrize("size", [(1, 1), (37, 50), (80, 160)])
def test_an_untrained_network_returns_its_input_at_any_size(network, size):
    image = torch.rand(2, 3, *size)
    torch.testing.assert_close(network[1](network[0], image), image)


def test_images_in_a_batch_do_not_affect_each_other(network, scrambled):
    net, run = scrambled(network[0]), network[1]
    image = torch.rand(3, 3, 24, 40)
    torch.testing.assert_close(run(net, image)[1:2], run(net, image[1:2]), atol=1e-5, rtol=0)


def test_save_and_load(network, scrambled, tmp_path):
    net, run = scrambled(network[0]), network[1]
    net.save_pretrained(tmp_path)
    image = torch.rand(1, 3, 16, 16)
    assert torch.equal(run(type(net).from_pretrained(tmp_path), image), run(net, image))


def test_bf16_autocast_gives_float32_close_to_fp32(network, scrambled):
    net, run = scrambled(network[0]), network[1]
    image = torch.rand(1, 3, 16, 32)
    with torch.autocast("cpu", torch.bfloat16):
        half = run(net, image)
    torch.testing.assert_close(half, run(net, image), atol=0.03, rtol=0.03)


def test_the_degradation_map_inverts_exactly_and_is_bounded_over_black():
    image, clean = torch.rand(2, 1000, generator=torch.Generator().manual_seed(0))
    image[:2], clean[:2] = torch.tensor([1.0, 0.0]), 0.0
    ratio = degradation(image, clean, 0.05)
    torch.testing.assert_close(invert(image, ratio, 0.05), clean)
    assert ratio[:2].tolist() == pytest.approx([21, 1])


def test_dem_restores_by_dividing_by_its_map(scrambled):
    image = torch.rand(1, 3, 16, 16)
    estimate = scrambled(DEM([8], [1], 2))(image)
    torch.testing.assert_close((estimate.restored + 0.05) * estimate.log_degradation.exp(), image + 0.05)
    assert estimate.mask_logits.shape == (1, 3, 16, 16)


def test_gcr_keeps_the_input_outside_the_mask_and_copes_with_a_full_one(scrambled):
    gcr, (restored, image) = scrambled(GCR([8, 16], 2)), torch.rand(2, 3, 3, 16, 32)
    mask = torch.zeros(3, 1, 16, 32)
    mask[1, ..., :16], mask[2] = 1, 1
    result = gcr(restored, image, mask)
    assert torch.equal(result[0], image[0])
    assert torch.equal(result[1, ..., 16:], image[1, ..., 16:])
    assert (result[2] - restored[2]).abs().max() < 0.2
    result.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in gcr.parameters())


@pytest.mark.parametrize("changed", [0, 1], ids=["LSDM result", "input"])
def test_gcr_eyes_attend_to_distant_skin_of_both_images(scrambled, changed):
    gcr, images = scrambled(GCR([8, 16], 2)), torch.rand(2, 1, 3, 8, 256)
    mask = torch.zeros(1, 1, 8, 256)
    mask[..., :8] = 1
    other = images.clone()
    other[changed, ..., 128:] = 0  # Far beyond the reach of the convolutions.
    assert not torch.equal(gcr(*images, mask)[..., :8], gcr(*other, mask)[..., :8])


def test_hidden_context_takes_no_attention():
    block, tokens, context = TransformerBlock(8, 2), torch.rand(2, 3, 8), torch.rand(2, 4, 8)
    visible = torch.tensor([[True, True, False, False], [False] * 4])
    other = torch.where(visible[..., None], context, torch.rand(2, 4, 8))
    torch.testing.assert_close(block(tokens, context, visible), block(tokens, other, visible))


def test_the_denoiser_ignores_pure_noise_and_reads_a_cleaner_canvas(scrambled):
    denoiser, inputs = scrambled(ConvDenoiser([8], [1], 2)), torch.rand(1, 15, 8, 8)
    other = torch.cat([inputs[:, :12], torch.randn(1, 3, 8, 8)], 1)
    first, later = ([denoiser(x, torch.tensor(step)).sample for x in (inputs, other)] for step in (999, 100))
    torch.testing.assert_close(*first)
    assert not torch.allclose(*later, atol=1e-3)


def test_the_mirror_puts_each_eye_over_the_other():
    estimate, image = torch.rand(2, 1, 3, 4, 10)
    given = Formulation(sees_mirror=True).condition(estimate, image)
    assert torch.equal(given[:, 6:, :, 2], given[:, :6, :, 7])
