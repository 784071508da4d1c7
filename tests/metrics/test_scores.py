import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from lpips import LPIPS
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torchvision.transforms.functional import gaussian_blur

from dl2g_plugin.errors import InputError
from dl2g_plugin.metrics import trunks
from dl2g_plugin.metrics.perceptual import lpips, lpips_network
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.metrics.ssim import ssim
from dl2g_plugin.training.perceptual import VGGLoss


def test_psnr_agrees_with_scikit_image_whole_and_masked():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 8, 8, 3), np.uint8)
    mask = np.zeros((8, 8), bool)
    mask[:3] = True
    assert psnr(first, second) == pytest.approx(peak_signal_noise_ratio(first, second))
    assert psnr(first, second, mask) == pytest.approx(peak_signal_noise_ratio(first[:3], second[:3]))
    assert psnr(first, first) == 100


def test_ssim_agrees_with_scikit_image_whole_and_masked(pair):
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2, "full": True}
    expected, index = structural_similarity(pair.input, pair.target, **options)
    assert ssim(pair.input, pair.target) == pytest.approx(expected, abs=1e-9)
    assert ssim(pair.input, pair.target, pair.glare > 0) == pytest.approx(index[pair.glare > 0].mean(), abs=1e-9)


def test_lpips_is_the_packages_own_number_on_the_trunk_it_was_given(pair, stand_in_trunks):
    with warnings.catch_warnings(action="ignore"), patch("torch.load", partial(torch.load, weights_only=False)):
        reference = LPIPS(net="alex", pnet_rand=True, verbose=False)
    for name, value in trunks.feature_weights("alexnet").items():
        next(p for key, p in reference.net.named_parameters() if key.endswith(f".{name}")).data = value
    tensors = [torch.from_numpy(image).permute(2, 0, 1)[None] / 127.5 - 1 for image in (pair.input, pair.target)]
    assert lpips(pair.input, pair.target) == pytest.approx(reference(*tensors).item(), rel=1e-4)
    assert lpips(pair.input, pair.target, mask=pair.glare > 0) > 5 * lpips(pair.input, pair.target)


@pytest.mark.parametrize(("net", "message"), [("alex", "alexnet"), ("vgg", "VGG-16")])
def test_lpips_never_falls_back_to_random_weights(pair, monkeypatch, net, message):
    def unreachable(*args, **kwargs):
        raise OSError("no network")

    monkeypatch.setattr(trunks, "hf_hub_download", unreachable)
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", unreachable)
    with pytest.raises(InputError, match=f"could not download.*{message}.*no network"):
        lpips(pair.input, pair.target, net)


@pytest.mark.skipif(
    not isinstance(try_to_load_from_cache(filename="model.safetensors", **trunks.VGG16), str),
    reason="VGG-16 is not in the Hub's cache",
)
def test_lpips_vgg_gives_the_reference_value():
    photo = np.ascontiguousarray(data.astronaut()[::2, ::2])
    blurred = gaussian_blur(torch.from_numpy(photo).permute(2, 0, 1), 7).permute(1, 2, 0).numpy()
    assert lpips(photo, blurred, "vgg") == pytest.approx(0.2490, abs=0.002)
    lpips_network.cache_clear()


@pytest.mark.parametrize("vgg_type", ["vgg16", "vgg19"])
def test_the_vgg_loss_compares_the_named_layer(stand_in_trunks, vgg_type):
    loss = VGGLoss({"conv1_1": 2.0, "conv1_2": 0.0}, vgg_type, "l2")
    result = torch.rand(1, 3, 8, 8, requires_grad=True)
    scaled = result / torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    expected = torch.nn.functional.conv2d(scaled, trunks.feature_weights(vgg_type)["0.weight"], padding=1)
    value = loss(result, torch.zeros_like(result))
    assert value.item() == pytest.approx(2 * expected.square().mean().item(), rel=1e-4)
    value.backward()
    assert result.grad.any()
