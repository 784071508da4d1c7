"""What the bundled flare model must do, on flare that its synthesiser does not make."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from dl2g_plugin import FlarePipeline
from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.imaging.colour import to_linear, to_srgb, to_uint8
from dl2g_plugin.metrics.psnr import psnr


@pytest.fixture(scope="module")
def flare_pipe():
    return FlarePipeline.from_pretrained("fgrnet-small")


@pytest.fixture(scope="module")
def night():
    """A dusk scene with a lamp, the same with a glow and a streak, and the lamp's pixels."""
    light = to_linear(data.rocket()) * 0.35
    y, x = np.mgrid[-140:287, -210:430].astype(np.float32)
    distance, across = np.hypot(x, y), y - 0.45 * x
    light += (8 * (distance < 9) + 0.3 * np.exp(-distance / 12))[..., None]
    flare = 0.2 * np.exp(-distance / 70) + 0.6 * np.exp(-((across / (4 + distance / 25)) ** 2) - distance / 160)
    return to_uint8(to_srgb(light)), to_uint8(to_srgb(light + flare[..., None] * [0.9, 0.95, 1])), distance < 7


def test_flare_goes_and_the_lamp_stays_bright(flare_pipe, night):
    clean, flared, lamp = night
    result = np.asarray(flare_pipe(flared).images[0])
    assert psnr(result, clean) > psnr(flared, clean) + 8
    assert result[lamp].mean() > 245


@pytest.mark.parametrize("photo", [data.astronaut, data.rocket, data.coffee, data.chelsea])
def test_a_photo_without_flare_is_all_but_unchanged(flare_pipe, photo):
    assert psnr(np.asarray(flare_pipe(photo()).images[0]), photo()) >= 45


def test_a_violet_ghost_across_from_a_lamp_fades(flare_pipe):
    light = to_linear(data.coffee()) * 0.04
    y, x = np.mgrid[:400, :600].astype(np.float32)
    distance = np.hypot(x - 150, y - 100)
    light += (8 * (distance < 12) + 0.3 * np.exp(-distance / 14))[..., None]
    discs = sum(np.clip((radius - np.hypot(x - 3 * at, y - 2 * at)) / 4, 0, 1) for at, radius in ((120, 45), (150, 25)))
    clean, haunted = (to_uint8(to_srgb(light + discs[..., None] * tint)) for tint in (0, np.array([0.06, 0.02, 0.2])))
    assert psnr(np.asarray(flare_pipe(haunted).images[0]), clean) > psnr(haunted, clean) + 3


def test_the_command_uses_it_by_default(flare_pipe, night, tmp_path):
    Image.fromarray(night[1]).save(tmp_path / "night.png")
    assert dl2g.main(["deflare", str(tmp_path / "night.png"), "-o", str(tmp_path / "out")]) == 0
    expected = np.asarray(flare_pipe(night[1]).images[0]).astype(int)
    assert np.abs(np.asarray(Image.open(tmp_path / "out" / "night.png")) - expected).max() <= 1


def test_it_can_be_fine_tuned(write_flare_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split in ("train", "val"):
        write_flare_pairs(Path("datasets", "flare-pairs", split), 1, size=256)
    options = str(Path(__file__).parents[2] / "options" / "pairs" / "fgrnet.yml")
    assert basicsr.main(["train", "-opt", options, "--force_yml", "train:total_iter=1"]) == 0
    count = len(FlarePipeline.from_pretrained("fgrnet-small").fgrnet.state_dict())
    assert f"from {count} of {count} tensors" in Path("experiments/pairs_fgrnet/train.log").read_text()
