import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from diffusers import UNet2DModel
from PIL import Image
from skimage import data
from torchvision.models import alexnet
from torchvision.models.vgg import cfgs, make_layers

from dl2g_plugin import DEM, GCR, DL2GPipeline, FGRNet, FlarePipeline, PatchAveragingScheduler
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.metrics import trunks
from dl2g_plugin.metrics.perceptual import lpips_network
from dl2g_plugin.photos.scenes import load_backdrops, scene_files
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.synthesis.night.pairs import render_night_pair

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
    return render_pair(face, eyes, np.random.default_rng(4), sources=["softbox"])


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


@pytest.fixture
def tiny_flare_pipe(scrambled):
    """A random network that changes every pixel."""
    torch.manual_seed(0)
    return FlarePipeline(scrambled(FGRNet([16, 16, 16], [1, 1, 1], backbone="conv", size=128)))


@pytest.fixture(scope="session")
def backdrops():
    return load_backdrops(scene_files("demo"), None, 256)


@pytest.fixture(scope="session")
def write_flare_pairs(backdrops):
    """Writes night pairs as the Flare7K++ test sets have them. The masks' top is glare and their left a streak."""

    def write(root, count, size=64):
        mask = np.zeros((size, size, 3), np.uint8)
        mask[: size // 2], mask[:, : size // 4] = (255, 255, 0), (255, 0, 0)
        for index in range(count):
            made = render_night_pair(backdrops, np.random.default_rng(index), size)
            for role, picture in zip(("input", "gt", "mask"), (*made, mask), strict=True):
                (root / role).mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture).save(root / role / f"{role}_{index:06}.png")
        return root

    return write


@pytest.fixture(scope="session")
def write_pairs(face, eyes):
    """Writes synthetic pairs of the astronaut in ReyeR's layout, or in SHIQ's."""

    def write(root, count, seed=0, shiq=False):
        for index in range(count):
            made = render_pair(face, eyes, np.random.default_rng([seed, index]), sources=["softbox", "window"])
            mask = (made.glare if shiq else made.lens > 0.5).astype(np.uint8) * 255
            for folder, letter, picture in (
                ("specular", "A", made.input),
                ("gt", "D", made.target),
                ("mask", "T", mask),
            ):
                path = root / f"{index:05}_{letter}.png" if shiq else root / folder / f"{index:05}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture).save(path, compress_level=1)
        return root

    return write


@pytest.fixture
def stand_in_trunks(monkeypatch):
    """Seeded random ImageNet networks, to test the wiring without a download. Returns the names asked for."""
    asked = []

    def feature_weights(name):
        asked.append(name)
        torch.manual_seed(0)
        layers = alexnet().features if name == "alexnet" else make_layers(cfgs[{"vgg16": "D", "vgg19": "E"}[name]])
        return layers.state_dict()

    monkeypatch.setattr(trunks, "feature_weights", feature_weights)
    lpips_network.cache_clear()
    yield asked
    lpips_network.cache_clear()


@pytest.fixture(autouse=True)
def _fresh_accelerate():
    """Accelerate allows one precision in a process."""
    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)
