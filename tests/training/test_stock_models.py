import subprocess
import sys
from pathlib import Path

import pytest
import torch

SR = """
name: sr
model_type: SRModel
scale: 1
num_gpu: 0
manual_seed: 0
datasets:
  train:
    <<: &data {type: PairedImageDataset, dataroot_gt: pairs/gt, dataroot_lq: pairs/specular, io_backend: {type: disk}}
    name: train
    gt_size: 16
    use_hflip: true
    use_rot: false
    batch_size_per_gpu: 2
    num_worker_per_gpu: 0
network_g: {type: Mine}
train:
  optim_g: {type: Adam, lr: 3e-5}
  scheduler: {type: MultiStepLR, milestones: [100]}
  pixel_opt: {type: L1Loss}
  total_iter: 4
logger: {print_freq: 1, save_checkpoint_freq: 2, use_tb_logger: false}
"""
MINE = """
import torch
from basicsr.utils.registry import ARCH_REGISTRY

@ARCH_REGISTRY.register()
class Mine(torch.nn.Conv2d):
    def __init__(self):
        super().__init__(3, 3, 1)
"""


@pytest.fixture
def project(write_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(Path("pairs"), 3)  # Three pairs in batches of two would stop BasicSR's own command half way.
    Path("sr.yml").write_text(SR)
    Path("mine.py").write_text(MINE)


def test_a_stock_model_with_a_users_network_trains_to_the_end_and_resumes_on_a_cpu(project):
    # BasicSR's loop changes global state, so it gets a process of its own.
    script = """
from dl2g_plugin.cli.basicsr import main
command = ["train", "-opt", "sr.yml", "--import", "mine"]
assert main(command) == 0
assert main(command) == 1
assert main([*command, "--auto_resume", "--force_yml", "train:total_iter=6"]) == 0
assert main([*command, "--force_yml", "name=big", "datasets:train:batch_size_per_gpu=8"]) == 1
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "holds an earlier run" in run.stderr
    assert "larger than the dataset" in run.stderr
    states = [torch.load(f"experiments/sr/training_states/{step}.state")["optimizers"][0] for step in (4, 6)]
    assert [state["state"][0]["step"] for state in states] == [4, 6]
    assert states[0]["param_groups"][0]["lr"] == 3e-5
