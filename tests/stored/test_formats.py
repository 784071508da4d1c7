"""Files written by earlier releases. They are never regenerated: a new format gets a new folder."""

from pathlib import Path

import numpy as np
import pytest
import torch

from dl2g_plugin import DL2GPipeline, FlarePipeline
from dl2g_plugin.cli import basicsr, dl2g


@pytest.fixture(params=["v1"])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(__file__).with_name(request.param)


def test_a_pipeline_gives_the_same_picture(stored):
    image = np.linspace(0.2, 0.8, 8 * 8 * 3).reshape(8, 8, 3)
    pipe, generator = DL2GPipeline.from_pretrained(stored / "pipeline"), torch.Generator().manual_seed(0)
    (result,) = pipe(image, aligned=True, generator=generator, output_type="np").images
    np.testing.assert_allclose(result, np.load(stored / "output.npy"), atol=0.005)  # bf16 or fp32, by the hardware.
    assert np.abs(result - image).max() > 0.03


def test_a_flare_pipeline_gives_the_same_picture(stored):
    image = np.linspace(0.2, 0.8, 8 * 8 * 3).reshape(8, 8, 3)
    (result,) = FlarePipeline.from_pretrained(stored / "flare_pipeline")(image, output_type="np").images
    np.testing.assert_allclose(result, np.load(stored / "flare_output.npy"), atol=0.005)
    assert np.abs(result - image).max() > 0.03


def test_a_checkpoint_exports(stored):
    assert dl2g.main(["export", "--dem", str(stored / "net_g_2.pth"), "-o", "out"]) == 0
    expected = {key: value.half().float() for key, value in torch.load(stored / "net_g_2.pth")["params_ema"].items()}
    torch.testing.assert_close(
        DL2GPipeline.from_pretrained("out").dem.state_dict(), expected, atol=0, rtol=0, check_dtype=False
    )


def test_a_training_state_resumes_under_its_option_file(stored):
    resume = f"path:resume_state={stored / '2.state'}"
    assert basicsr.main(["train", "-opt", str(stored / "options.yml"), "--force_yml", resume]) == 0
    assert "Resuming from iteration 2" in Path("experiments/stored/train.log").read_text()
    assert torch.load("experiments/stored/training_states/4.state")["optimizers"][0]["state"][0]["step"] == 4


def test_the_networks_that_came_with_0_3_give_the_same_pictures():
    stored = Path(__file__).with_name("v1_0.3")
    image = np.linspace(0.2, 0.8, 8 * 8 * 3).reshape(8, 8, 3)
    image[1, 1:3] = 1
    (result,) = DL2GPipeline.from_pretrained(stored / "pipeline")(image, aligned=True, output_type="np").images
    np.testing.assert_allclose(result, np.load(stored / "output.npy"), atol=0.005)
    assert np.abs(result - image).max() > 0.03

    night = np.full((32, 32, 3), 0.2)
    night[4:8, 4:8] = 1
    with_ghosts, without = (
        FlarePipeline.from_pretrained(stored / "flare_pipeline", **left_out)(night, output_type="np").images[0]
        for left_out in ({}, {"ghosts": None})
    )
    np.testing.assert_allclose(with_ghosts, np.load(stored / "flare_output.npy"), atol=0.005)
    assert np.abs(with_ghosts - without).max() > 0.03
