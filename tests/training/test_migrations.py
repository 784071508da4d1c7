"""Option files and states of earlier releases, which had other bundled weights, options and synthetic pairs."""

from pathlib import Path

import pytest
import torch
import yaml

from dl2g_plugin.cli import basicsr

UNET = {"type": "UNet2DModel", "in_channels": 9, "block_out_channels": [8], "norm_num_groups": 2}
UNET |= {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "add_attention": False}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fine_tune(steps):
    options = {
        "name": "old",
        "model_type": "LSDMModel",
        "network_g": UNET,
        "path": {"pretrain_network_g": "dl2g-small"},
    }
    options["datasets"] = {"train": {"dataroot_gt": "demo", "batch_size_per_gpu": 1}}
    options["datasets"]["val"] = {"num_samples": 1}
    options["train"] = {"total_iter": steps, "optim_g": {"type": "Adam", "lr": 1e-6}}
    Path("old.yml").write_text(yaml.safe_dump(options))
    assert basicsr.main(["train", "-opt", "old.yml", "--auto_resume"]) == 0
    return Path("experiments/old/train.log").read_text()


def test_a_unet_starts_afresh_and_resumes_on_a_newer_bundled_dem():
    assert "starts afresh" in fine_tune(1)
    path = Path("experiments/old/training_states/1.state")
    torch.save(torch.load(path, weights_only=True) | {"earlier_stages": {"dem": "0" * 64}}, path)
    log = fine_tune(2)
    assert "began on another dem" in log
    assert "iter 2/2" in log


def test_a_run_that_finished_before_an_option_was_added_is_still_finished():
    fine_tune(1)
    state = torch.load(path := Path("experiments/old/training_states/1.state"), weights_only=True)
    del state["data"]["tight"], state["data"]["hidden_eyes"]
    torch.save(state, path)
    assert "had already finished" in fine_tune(1)


def test_a_best_score_from_other_validation_pairs_is_measured_again():
    fine_tune(1)
    state = torch.load(path := Path("experiments/old/training_states/1.state"), weights_only=True)
    torch.save(state | {"best": 99.0}, path)
    fine_tune(2)
    assert torch.load(path.with_stem("2"), weights_only=True)["best"] == pytest.approx(state["best"], abs=0.1)
