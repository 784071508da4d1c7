"""Real processes, killed and resumed."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.metrics.psnr import psnr

OPTIONS = Path(__file__).parents[2] / "options"
BASICSR = str(Path(sys.executable).with_name("basicsr"))
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
LAUNCHERS = {
    "torchrun": "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} --no-python",
    "accelerate": "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port} --no_python",
}
# Records what each rank saw and ended with. It can also hang in the middle of writing a training state.
SPY = """
import os, pathlib, time, torch
from dl2g_plugin.training.models.stage import StageModel

optimize, replace = StageModel.optimize_parameters, pathlib.Path.replace

def spy(self, step):
    optimize(self, step)
    weights = sum(p.double().sum().item() for p in self.net_g_ema.parameters())
    with open(f"{self.opt['name']}.{os.environ.get('RANK', 0)}.txt", "a") as log:
        print(step, self.batches[0]["lq"].sum().item(), weights, file=log)

def hang(self, target):
    if target.name == os.environ.get("HANG_AT"):
        pathlib.Path("hanging").touch()
        time.sleep(100)
    return replace(self, target)

StageModel.optimize_parameters, pathlib.Path.replace = spy, hang
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spy.py").write_text(SPY)


@pytest.fixture
def start():
    started = []

    def run(file, *overrides, launcher=None, **environment):
        prefix = [sys.executable, "-m", *LAUNCHERS[launcher].format(port=free_port()).split()] if launcher else []
        command = [BASICSR, "train", "-opt", str(OPTIONS / file), "--import", "spy", "--auto_resume", "--force_yml"]
        env = os.environ | ENVIRONMENT | environment
        started.append(subprocess.Popen([*prefix, *command, *overrides], env=env, start_new_session=True))
        return started[-1]

    yield run
    for process in started:
        kill(process)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill(process):
    if process.poll() is None:
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def wait_for(name, process):
    deadline = time.monotonic() + 120
    while not Path(name).exists():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


def weights(name):
    checkpoint = torch.load(f"experiments/{name}/models/net_g_latest.pth")
    return {key: checkpoint[key] for key in ("params", "params_ema")}


def test_a_run_stopped_in_every_way_ends_with_the_weights_of_an_unbroken_one(start):
    tiny = [
        "network_g={widths: [16, 16], depths: [1, 1], heads: 2}",
        "datasets:train={batch_size_per_gpu: 2, num_worker_per_gpu: 1, inspector: null}",
        "datasets:val:num_samples=1",
        "train={total_iter: 60, warmup_iter: 3, accumulation_steps: 2}",
        "logger={save_checkpoint_freq: 4, use_tb_logger: false}",
    ]
    unbroken = start("dem.yml", *tiny, "name=unbroken")

    process = start("dem.yml", *tiny, HANG_AT="8.state")
    wait_for("hanging", process)
    kill(process)
    for number in (signal.SIGINT, signal.SIGTERM):
        Path("dem.0.txt").unlink()
        process = start("dem.yml", *tiny)
        wait_for("dem.0.txt", process)
        os.killpg(process.pid, number)  # As a terminal does, to the workers too.
        assert process.wait(60) == 130
        last_step = Path("dem.0.txt").read_text().splitlines()[-1].split()[0]
        assert Path(f"experiments/dem/training_states/{last_step}.state").exists()
    assert (start("dem.yml", *tiny).wait(120), unbroken.wait(120)) == (0, 0)
    assert Path("experiments/dem/train.log").read_text().count("Resuming") == 3
    torch.testing.assert_close(weights("dem"), weights("unbroken"), atol=0, rtol=0)


def test_from_a_folder_of_pairs_to_a_restored_photo(start, write_pairs):
    for split, count, seed in (("train", 8, 0), ("val", 3, 1), ("test", 1, 7)):
        write_pairs(Path("datasets/pairs", split), count, seed)
    brief = ["train:total_iter=4", "datasets:train:batch_size_per_gpu=2", "logger:save_checkpoint_freq=2"]

    process = start("pairs/dem.yml", *brief, launcher="torchrun", HANG_AT="4.state")
    wait_for("hanging", process)
    kill(process)
    for stage, launcher in (("dem", "torchrun"), ("lsdm", "accelerate"), ("gcr", "torchrun")):
        assert start(f"pairs/{stage}.yml", *brief, launcher=launcher).wait(180) == 0
        first, second = (np.loadtxt(f"pairs_{stage}.{rank}.txt") for rank in (0, 1))
        assert (first[:, 1] != second[:, 1]).all()
        assert (first[:, 2] == second[:, 2]).all()
        log = Path(f"experiments/pairs_{stage}/train.log").read_text()
        assert log.count("in 2 process(es)") == log.count("Validation at 4 on 3 pairs") == (2 if stage == "dem" else 1)
    steps = np.loadtxt("pairs_dem.1.txt")
    assert steps[:, 0].tolist() == [1, 2, 3, 4, 3, 4]
    assert np.array_equal(steps[2:4], steps[4:])

    assert basicsr.main(["test", "-opt", str(OPTIONS / "test" / "pairs.yml"), "--force_yml", "lpips=none"]) == 0
    assert dl2g.main(["export", *(f"--{s}=experiments/pairs_{s}" for s in ("dem", "lsdm", "gcr")), "-o", "mine"]) == 0
    photo, target = (Image.open(f"datasets/pairs/test/{kind}/00000.png") for kind in ("specular", "gt"))
    result = np.asarray(
        DL2GPipeline.from_pretrained("mine")(photo, generator=torch.Generator().manual_seed(0)).images[0]
    )
    assert psnr(result, np.asarray(target)) > psnr(np.asarray(photo), np.asarray(target)) + 1
    assert psnr(result, np.asarray(Image.open("results/pairs/test/visualization/00000.png"))) > 50
