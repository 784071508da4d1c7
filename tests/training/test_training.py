import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dl2g_plugin
from dl2g_plugin import DL2GPipeline
from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.optimisers import Muon
from dl2g_plugin.training.stored import build_lsdm

OPTIONS = Path(__file__).parents[2] / "options"
BRIEF = [
    "train:total_iter=4",
    "train:warmup_iter=2",
    "datasets:train:batch_size_per_gpu=2",
    "datasets:val:num_samples=2",
    "logger:save_checkpoint_freq=2",
]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(stage, *overrides, flags=()):
    return basicsr.main(["train", "-opt", str(OPTIONS / f"{stage}.yml"), *flags, "--force_yml", *BRIEF, *overrides])


def weights(name, label=4):
    return torch.load(f"experiments/{name}/models/net_g_{label}.pth", weights_only=True)


def test_the_starters_run_in_any_order_and_export(pair, capsys):
    for stage in ("gcr", "lsdm", "dem"):
        assert train(stage) == 0
        log = Path("experiments", stage, "train.log").read_text()
        assert all(words in log for words in ("DEMO data", "iter 4/4", " left]", "untouched input"))
        early, late = (weights(stage, label)["params"] for label in (2, 4))
        assert not any(
            torch.equal(early[key], late[key]) for key in early if key.endswith(("head.weight", "conv_out.weight"))
        )
        assert Path("experiments", stage, "visualization", "4.png").is_file()

    stages = ["--dem", "experiments/dem", "--lsdm", "experiments/lsdm", "--gcr", "experiments/gcr/models/net_g_2.pth"]
    assert dl2g.main(["export", *stages, "-o", "mine"]) == 0
    mine = DL2GPipeline.from_pretrained("mine")
    for network, source in ((mine.dem, weights("dem", "best")), (mine.gcr, weights("gcr", 2))):
        assert all(
            torch.equal(value, source["params_ema"][key].half().float()) for key, value in network.named_parameters()
        )
    assert np.asarray(mine(pair.input).images[0]).shape == pair.input.shape

    capsys.readouterr()
    assert dl2g.main(["export", *stages, "-o", "mine"]) == 1
    assert dl2g.main(["export", *stages, "--dem", "experiments/gcr", "-o", "mixed"]) == 1
    assert "expected the weights of dem, but it holds gcr" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["dem", "lsdm"])
def test_a_resumed_run_equals_an_unbroken_one(stage):
    assert train(stage) == 0
    shutil.copytree(f"experiments/{stage}", "experiments/resumed")
    for late in ("training_states/4.state", "models/net_g_4.pth"):
        Path("experiments/resumed", late).unlink()
    assert train(stage, "name=resumed", flags=["--auto_resume"]) == 0
    assert "Resuming from iteration 2" in Path("experiments/resumed/train.log").read_text()
    for kind in ("params", "params_ema"):
        torch.testing.assert_close(weights("resumed")[kind], weights(stage)[kind], atol=0, rtol=0)


def test_a_second_run_of_the_same_name_destroys_nothing(capsys):
    assert train("dem") == 0
    before = Path("experiments/dem/models/net_g_4.pth").read_bytes()
    assert train("dem", "manual_seed=1") == 1
    assert "--auto_resume" in capsys.readouterr().err
    assert train("dem", "path:resume_state=experiments/dem/training_states/2.state") == 1
    assert train("dem", flags=["--auto_resume"]) == 0
    assert "already finished" in Path("experiments/dem/train.log").read_text()
    for change in ("train:optim_g:lr=1e-6", "train:scheduler:type=ConstantLR", "datasets:train:seed=5"):
        assert train("dem", change, flags=["--auto_resume"]) == 1
    shutil.rmtree("experiments/dem/training_states")
    assert train("dem", "manual_seed=1", flags=["--auto_resume"]) == 1
    assert Path("experiments/dem/models/net_g_4.pth").read_bytes() == before


def test_fine_tuning_starts_from_the_zoo(pipe):
    assert train("dem", "path:pretrain_network_g=dl2g-small", "train:optim_g:lr=1e-9") == 0
    tuned = weights("dem")["params"]
    assert all(torch.allclose(tuned[key], value, atol=1e-6) for key, value in pipe.dem.named_parameters())


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("network_g:width=8", "did you mean 'widths'"),
        ("train:optim_g:type=Adan", "did you mean 'Adam'"),
        ("model_type=DemModel", "did you mean 'DEMModel'"),
        ("datasets:train:dataroot_gt=nowhere", "nowhere: no such folder"),
        ("network_g:heads='5'", "network_g:heads must be a number without quotes"),
        ("train:optim_g={type: Adam, amsgrad: 'false'}", "amsgrad must be true or false"),
        ("network_g:heads=7", "multiple of heads"),
        ("network_g={_delete_: true, type: GCR}", "DEMModel trains a DEM"),
        ("path:pretrain_network_g=experiments/missing", "no such run"),
        ("diffusion:steps=3", "no use for"),
        ("datasets:val:holdout=0.2", "holdout belongs under train"),
        ("datasets:train:io_backend={type: memcached, sys_path: .}", "disk or lmdb"),
        ("val:metrics:p={type: calculate_psnr, test_y_chanel: true}", "did you mean 'test_y_channel'"),
        ("train:perceptual_opt={type: PerceptualLoss, criterion: l2}", "use VGGLoss"),
        ("train:mixed_precision=fp16", "fp16 needs a GPU"),
        ("num_gpu=2", "torchrun --nproc-per-node 2"),
        ("train:scheduler={type: CosineAnnealingRestartLR, periods: [2]}", "periods end before total_iter"),
        ("val:metrics:p={type: calculate_pnsr}", "did you mean 'calculate_psnr'"),
        ("train:loss_weights:rmse=1", "did you mean 'rms'"),
        ("train:optim_g:lr=1e30", "not finite"),
    ],
)
def test_mistakes_end_in_one_line(capsys, override, message):
    assert train("dem", "num_gpu=0", override, "logger:save_checkpoint_freq=4") == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not list(Path().rglob("*.pth"))


@pytest.mark.parametrize(
    "diffusion",
    [{"sees_input": "false"}, {"steps": "2"}, {"clip_sample": "false"}, {"solver_options": {"thresholding": "false"}}],
)
def test_quoted_values_under_diffusion_are_named(diffusion):
    with pytest.raises(InputError, match=f"{next(iter(diffusion))}.* without quotes"):
        build_lsdm(None, diffusion)


def test_accumulating_two_half_batches_equals_one_whole():
    plain = ["train:optim_g={_delete_: true, type: Adam, lr: 1e-3}", "train:total_iter=1", "train:warmup_iter=-1"]
    plain.append("network_g={widths: [10], depths: [0]}")  # No batch statistics, which depend on the batch.
    assert train("dem", *plain, "datasets:train:batch_size_per_gpu=4", "name=whole") == 0
    assert train("dem", *plain, "train:accumulation_steps=2", "name=halves") == 0
    whole, halves = (
        torch.load(f"experiments/{name}/training_states/1.state")["optimizers"][0]["state"]
        for name in ("whole", "halves")
    )
    gradients = [torch.cat([entry["exp_avg"].flatten() for entry in state.values()]) for state in (whole, halves)]
    assert (gradients[0] - gradients[1]).norm() < 0.02 * gradients[0].norm()


@pytest.mark.parametrize(
    "schedule", ["{type: MultiStepLR, milestones: [3], gamma: 0.5}", "{type: CosineAnnealingRestartLR, periods: [4]}"]
)
def test_basicsrs_losses_schedulers_and_metrics_go_by_name(schedule):
    named = [
        f"train:scheduler={schedule}",
        "train:pixel_opt={type: CharbonnierLoss, loss_weight: 2}",
        "val:metrics:ssim={type: calculate_ssim, crop_border: 0}",
        "val:val_freq=2",
    ]
    assert train("dem", *named) == 0
    log = Path("experiments/dem/train.log").read_text()
    assert "l_pixel" in log
    assert "Validation at 4 on 2 pairs: ssim 0." in log
    curves = EventAccumulator("experiments/dem/tb_logger").Reload().Tags()
    assert {"losses/l_pixel", "metrics/ssim"} <= set(curves["scalars"])
    assert curves["images"] == ["validation"]
    assert train("dem", *named, "name=again", "path:resume_state=experiments/dem/training_states/2.state") == 0
    torch.testing.assert_close(weights("again")["params"], weights("dem")["params"], atol=0, rtol=0)


def test_the_best_checkpoint_is_kept_and_not_the_last(monkeypatch):
    from basicsr.utils.registry import METRIC_REGISTRY

    values = iter([0, 30, 0, 10, 0, 20, 0, 15, 0])  # A trial, then result and input at each validation.
    monkeypatch.setitem(METRIC_REGISTRY._obj_map, "scripted", lambda img, img2: next(values))
    metric = "val:metrics:m={type: scripted, better: lower}"
    assert train("dem", metric, "val:val_freq=1", "datasets:val:num_samples=1") == 0
    torch.testing.assert_close(weights("dem", "best")["params_ema"], weights("dem", 2)["params_ema"], atol=0, rtol=0)


def test_a_run_in_progress_is_not_joined(capsys):
    Path("experiments/dem").mkdir(parents=True)
    with FileLock("experiments/dem/.lock"):
        assert train("dem") == 1
    assert "in progress" in capsys.readouterr().err


def test_a_checkpoint_cannot_run_code(capsys):
    class Trap:
        def __reduce__(self):
            return Path("ran").touch, ()

    torch.save({"params": Trap()}, "trap.pth")
    assert train("dem", "path:pretrain_network_g=trap.pth") == 1
    assert "trap.pth: not a checkpoint" in capsys.readouterr().err
    assert not Path("ran").exists()


def test_basicsrs_build_model_gives_a_model_that_trains():
    from basicsr.data import build_dataset
    from basicsr.models import build_model

    dl2g_plugin.register()
    network = {"type": "DEM", "widths": [8], "depths": [1], "heads": 1}
    training = {"total_iter": 2, "optim_g": {"type": "Adam", "lr": 1e-3}}
    folders = {"models": "models", "training_states": "states"}
    model = build_model({"model_type": "DEMModel", "network_g": network, "train": training, "path": folders})
    dataset = build_dataset({"type": "SyntheticGlareDataset", "name": "demo", "dataroot_gt": "demo"})
    model.feed_data(torch.utils.data.default_collate([dataset[0]]))
    model.optimize_parameters(1)
    assert model.get_current_log()["l_rms"] > 0
    model.validation(torch.utils.data.DataLoader(torch.utils.data.Subset(dataset, [0])), 1, None)
    assert model.metric_results["psnr"] > 10
    model.save(epoch=0, current_iter=1)
    assert torch.load("models/net_g_1.pth")["params"]["head.weight"].any()


def test_muon_fits_a_convolution():
    torch.manual_seed(0)
    student, teacher = (torch.nn.Conv2d(16, 16, 3) for _ in range(2))
    optimiser, image, losses = Muon(student.parameters(), lr=5e-3), torch.randn(8, 16, 10, 10), []
    for _ in range(120):
        loss = (student(image) - teacher(image).detach()).square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < 0.02 * losses[0]
