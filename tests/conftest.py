import numpy as np
import pytest
import torch
from diffusers import UNet2DModel
from skimage import data

from dl2g_plugin import DEM, GCR, DL2GPipeline, PatchAveragingScheduler
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair

TINY_UNET = {
    "in_channels": 9,
    "out_channels": 3,
    "block_out_channels": [8, 8],
    "down_block_types": ["DownBlock2D"] * 2,
    "up_block_types": ["UpBlock2D"] * 2,
    "layers_per_block": 1,
    "norm_num_groups": 2,
    "add_attention": False,
}


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def face():
    """The astronaut's head and shoulders, 43 px between the eyes."""
    return np.ascontiguousarray(data.astronaut()[:256, 96:352])


@pytest.fixture(scope="session")
def eyes(face):
    return find_eyes(face)[0]


@pytest.fixture(scope="session")
def pair(face, eyes):
    return render_pair(face, eyes, np.random.default_rng(3), sources=["softbox"])


@pytest.fixture(scope="session")
def pipe():
    """The bundled model. Tests that change a pipeline load their own."""
    return DL2GPipeline.from_pretrained("dl2g-small")


@pytest.fixture
def scrambled():
    """Gives a network random weights everywhere, its zeroed head included."""

    def scramble(network):
        generator = torch.Generator().manual_seed(0)
        for parameter in network.parameters():
            parameter.data += 0.05 * torch.randn(parameter.shape, generator=generator)
        return network.eval()

    return scramble


@pytest.fixture
def tiny_pipe(scrambled):
    """Random networks that edit every pixel."""
    torch.manual_seed(0)
    dem = scrambled(DEM(widths=[8, 16], depths=[1, 1], heads=2))
    dem.head.bias.data[32:] = 5
    return DL2GPipeline(dem, UNet2DModel(**TINY_UNET), scrambled(GCR([8, 16], 2)), PatchAveragingScheduler())
