"""The paths that only a GPU takes. Without one, these tests are skipped."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from dl2g_plugin import DL2GPipeline, FlarePipeline
from dl2g_plugin.archs.precision import FULL_PRECISION
from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.synthesis.night.pairs import render_night_pair

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

OPTIONS = Path(__file__).parents[1] / "options"
BRIEF = ["train:warmup_iter=2", "datasets:train:batch_size_per_gpu=2", "datasets:val:num_samples=2"]


@pytest.fixture(params=["restore", "deflare"])
def job(request, pair, backdrops):
    """A command, its pipeline on the CPU, and a picture that it changes."""
    if request.param == "restore":
        return "restore", DL2GPipeline.from_pretrained("dl2g-small"), pair.input
    night, _ = render_night_pair(backdrops, np.random.default_rng(0), 256)
    return "deflare", FlarePipeline.from_pretrained("fgrnet-small"), night


@pytest.mark.parametrize("precision", ["fp32", "autocast", "float16", "bfloat16"])
def test_a_gpu_gives_the_picture_of_a_cpu(job, precision, monkeypatch):
    _, pipeline, picture = job
    monkeypatch.setenv(FULL_PRECISION, "1")
    expected = np.asarray(pipeline(picture).images[0])
    monkeypatch.setenv(FULL_PRECISION, "1" if precision == "fp32" else "0")
    pipeline.to("cuda", {"float16": torch.float16, "bfloat16": torch.bfloat16}.get(precision, torch.float32))
    result = np.asarray(pipeline(picture).images[0])
    assert psnr(result, expected) > max(45 if precision in ("fp32", "float16") else 40, psnr(picture, expected) + 10)


def test_the_commands_run_on_a_gpu(job, tmp_path):
    command, pipeline, picture = job
    Image.fromarray(picture).save(tmp_path / "in.png")
    assert dl2g.main([command, str(tmp_path / "in.png"), "-o", str(tmp_path / "out.png"), "--device", "cuda"]) == 0
    assert psnr(np.asarray(Image.open(tmp_path / "out.png")), np.asarray(pipeline(picture).images[0])) > 40


@pytest.mark.parametrize("precision", ["no", "bf16", "fp16"])
@pytest.mark.parametrize("stage", ["dem", "lsdm", "gcr", "fgrnet", "ghosts"])
def test_each_starter_trains_and_resumes(stage, precision, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["train", "-opt", str(OPTIONS / f"{stage}.yml"), "--auto_resume", "--force_yml", *BRIEF]
    command += [f"train:mixed_precision={precision}", "train:replay={size: 8, batch_size: 4}"]
    for steps in (6, 12):
        assert basicsr.main([*command, f"train:total_iter={steps}"]) == 0
    (run,) = Path("experiments").iterdir()
    assert f"on cuda, mixed precision: {precision}" in (run / "train.log").read_text()
    early, late = (torch.load(run / f"models/net_g_{steps}.pth")["params"] for steps in (6, 12))
    assert not all(torch.equal(early[key], late[key]) for key in early if key.endswith("weight"))


def test_a_compiled_run_under_torchrun_is_stored_like_any_other(tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "1", "--no-python"]
    program = [sys.executable, "-c", "from dl2g_plugin.cli.basicsr import main; raise SystemExit(main())"]
    options = ["train:total_iter=4", "train:compile=true", "network_g={widths: [16, 20], depths: [1, 1]}", *BRIEF]
    command = [*launcher, *program, "train", "-opt", str(OPTIONS / "dem.yml"), "--force_yml", *options]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert dl2g.main(["export", "--dem", str(tmp_path / "experiments/dem"), "-o", str(tmp_path / "mine")]) == 0
    assert DL2GPipeline.from_pretrained(tmp_path / "mine").dem.config.widths == [16, 20]
