import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import dl2g_plugin
from dl2g_plugin import DEM
from dl2g_plugin.cli import basicsr
from dl2g_plugin.errors import InputError
from dl2g_plugin.training import processes
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.options import Datasets
from dl2g_plugin.training.validation import Validator

OPTIONS = Path(__file__).parents[2] / "options"
BRIEF = ["train:total_iter=3", "train:warmup_iter=-1", "datasets:train:batch_size_per_gpu=1", "num_gpu=0"]


@pytest.fixture(autouse=True)
def pairs(tmp_path, monkeypatch, write_pairs):
    monkeypatch.chdir(tmp_path)
    write_pairs(Path("datasets/pairs/train"), 3)
    write_pairs(Path("datasets/pairs/val"), 2, seed=1)


def train(*overrides, flags=(), stage="dem"):
    file = str(OPTIONS / "pairs" / f"{stage}.yml")
    return basicsr.main(["train", "-opt", file, *flags, "--force_yml", "name=run", *BRIEF, *overrides])


def log(name="run"):
    return Path("experiments", name, "train.log").read_text()


def state(step, name="run"):
    return torch.load(f"experiments/{name}/training_states/{step}.state")


def test_a_bad_validation_pair_is_found_before_training(capsys):
    Path("datasets/pairs/val/gt/00001.png").write_bytes(b"x")
    assert train("logger:print_freq=1") == 1
    assert "00001.png" in capsys.readouterr().err
    assert "[iter" not in log()


def test_a_bad_training_pair_loses_no_steps():
    path = Path("datasets/pairs/train/gt/00001.png")  # The last in this seed's order.
    whole = path.read_bytes()
    path.write_bytes(b"x")
    assert train() == 1
    path.write_bytes(whole)
    assert train(flags=["--auto_resume"]) == 0
    assert "Resuming from iteration 2" in log()


def test_a_signal_cuts_validation_short_and_resuming_makes_up_for_it(monkeypatch):
    measure, calls = Validator._measure, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGTERM)
        return measure(*arguments)

    monkeypatch.setattr(Validator, "_measure", interrupted)
    assert train() == 130
    assert (len(calls), state(3)["validation_due"]) == (3, True)
    assert train(flags=["--auto_resume"]) == 0
    assert log().count("Validation at 3 on 2 pairs") == 1


def test_glare_free_pairs_stay_out_of_the_validation_mean():
    Path("datasets/pairs/val/specular/00001.png").write_bytes(Path("datasets/pairs/val/gt/00001.png").read_bytes())
    assert train("val:metrics:psnr:type=calculate_psnr") == 0
    assert "on 1 pairs" in log()
    assert "inf" not in log()


def test_lpips_picks_the_lowest(stand_in_trunks):
    loss = "train:perceptual_opt={type: VGGLoss, layer_weights: {relu1_1: 1}, vgg_type: vgg16}"
    assert train("val:metrics:lpips:type=calculate_lpips", loss) == 0
    assert state(3)["best"] < 0
    assert "l_perceptual" in log()


def test_only_the_debug_flag_changes_the_intervals():
    assert train("name=debugged", flags=["--local-rank=0", "--launcher", "pytorch"]) == 0
    assert train(flags=["--debug"]) == 0
    assert (log("debugged").count("[iter"), log("debug_run").count("[iter")) == (1, 3)


def test_gradients_are_clipped():
    adam = "train:optim_g={_delete_: true, type: Adam, lr: 1e-3}"
    assert train(adam, "train:total_iter=1", "train:max_grad_norm=1e-4", "train:mixed_precision=no") == 0
    averages = [entry["exp_avg"].flatten() for entry in state(1)["optimizers"][0]["state"].values()]
    assert torch.cat(averages).norm().item() == pytest.approx(1e-5, rel=0.01)


def test_lsdm_is_not_resumed_on_another_dem(capsys):
    options = ["diffusion={prediction_type: v_prediction, solver: unipc}", "path:pretrain_network_dem=dl2g-small"]
    assert train(*options, stage="lsdm") == 0
    assert train(*options, "path:pretrain_network_dem=null", flags=["--auto_resume"], stage="lsdm") == 1
    assert "earlier_stages has changed" in capsys.readouterr().err


def test_buffers_reach_the_average(monkeypatch):
    from basicsr.utils.registry import ARCH_REGISTRY

    class Counting(DEM):
        def __init__(self):
            super().__init__([8], [1], 1)
            self.register_buffer("calls", torch.tensor(0))

        def forward(self, image):
            self.calls += self.training
            return super().forward(image)

    monkeypatch.setitem(ARCH_REGISTRY._obj_map, "Counting", Counting)
    assert train("network_g={_delete_: true, type: Counting}", "path:pretrain_network_g=null") == 0
    assert state(3)["params_ema"]["calls"] == 3


def test_a_stock_dataset_loads_in_a_spawned_worker():
    dl2g_plugin.register()
    data = {
        "type": "PairedImageDataset",
        "dataroot_lq": "datasets/pairs/val/specular",
        "dataroot_gt": "datasets/pairs/val/gt",
    }
    dataset = seeded_dataset(Datasets.check({"train": data, "val": data}, "")["val"], 0)
    (batch,) = torch.utils.data.DataLoader(dataset, sampler=[(0, 1)], num_workers=1, multiprocessing_context="spawn")
    assert torch.equal(batch["lq"][0], dataset[0, 1]["lq"])


def test_processes_that_did_not_join_are_an_error(monkeypatch):
    monkeypatch.setattr(processes, "launched_processes", lambda: 2)
    with pytest.raises(InputError, match="2 processes were launched, but 1 joined"):
        processes.start_accelerator(0, "no")


def test_without_basicsr_the_command_says_what_to_do():
    script = "import sys, dl2g_plugin.cli.basicsr as c; sys.modules['basicsr'] = None; c.main(['train', '-opt', 'x'])"
    (line,) = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()
    assert "Python 3.11 or 3.12" in line
