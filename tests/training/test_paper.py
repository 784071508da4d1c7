"""The published sizes, for one real optimiser step each."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import dl2g_plugin
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.training import stored
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.samples import collate
from dl2g_plugin.training.models import eyeglass
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import Options

OPTIONS = Path(__file__).parents[2] / "options"
RUNS = ["dem", "lsdm", "gcr", "ablations/lsdm_alone", "ablations/gcr_after_dem"]


@pytest.fixture(scope="module")
def runs(write_pairs, tmp_path_factory):
    """Each run after one step, by its folder. They stay in memory, since their files would fill gigabytes."""
    dl2g_plugin.register()
    from basicsr.models import build_model

    root, trained = write_pairs(tmp_path_factory.mktemp("pairs"), 1), {}
    small = [f"datasets:train:dataroot={root}", "datasets:train:size=64", "train:patches:per_image=1"]
    with pytest.MonkeyPatch.context() as patch:
        for module in (eyeglass, stored):
            patch.setattr(module, "load_stage", lambda source, _: trained[source][0])
        for name in RUNS:
            quick = ["diffusion:steps=1"] * (name == "gcr")
            options = Options.check(read_option_file(OPTIONS / "paper" / f"{name}.yml", small + quick), name)
            torch.manual_seed(0)
            model = build_model(options | {"num_gpu": 0})
            before = [parameter.clone() for parameter in model.net_g.parameters()]
            model.feed_data(collate([seeded_dataset(options["datasets"]["train"], 0)[0, 0]]))
            model.optimize_parameters(1)
            moved = max((new - old).abs().max() for new, old in zip(model.net_g_ema.parameters(), before, strict=True))
            result = stored.StoredStage(model.net_g_ema, options["diffusion"], options["edit_region"])
            trained[f"experiments/{options['name']}"] = result, moved, model.optimizers[0].defaults
        yield trained


def test_the_sizes_are_the_published_ones(runs):
    dem, lsdm, gcr = (runs[f"experiments/paper_{name}"][0].network for name in ("dem", "lsdm", "gcr"))
    assert sum(parameter.numel() for parameter in dem.body.parameters()) == 50_880_946
    assert lsdm.num_parameters() == 42_036_227
    assert (gcr.within.project.in_features, gcr.within.heads) == (512, 8)
    weight = lsdm.mid_block.resnets[0].conv1.weight
    assert weight.std().item() == pytest.approx((2 / weight[0].numel()) ** 0.5, rel=0.02)  # Kaiming.


def test_each_run_takes_an_adam_step_of_the_published_size(runs):
    assert len(runs) == 5
    for _, moved, adam in runs.values():
        assert (adam["lr"], tuple(adam["betas"])) == (3e-5, (0.9, 0.999))
        assert moved.item() == pytest.approx(3e-5, rel=0.05)


def test_sampling_is_as_published(runs):
    pipe = stored.assemble(None, "experiments/paper_lsdm", None)
    config = pipe.scheduler.config
    assert (config.patch_size, config.patch_stride, config.prediction_type) == (64, 16, "epsilon")
    torch.testing.assert_close(pipe.scheduler.inner.betas, torch.linspace(1e-4, 0.02, 1000))
    pipe.scheduler.set_timesteps(pipe.config.formulation["steps"])
    assert pipe.scheduler.timesteps.tolist() == list(range(999, 0, -10))


@pytest.mark.parametrize("row", ["paper", "paper_dem", "paper_dem_lsdm", "paper_lsdm", "paper_dem_gcr"])
def test_each_row_of_table_4_restores_a_small_image_in_two_steps(runs, pair, row):
    pipe = stored.assemble(*read_option_file(OPTIONS / "test" / f"{row}.yml")["path"].values())
    present = [name for name in DL2GPipeline.networks if getattr(pipe, name) is not None]
    assert present == (row.split("_")[1:] or ["dem", "lsdm", "gcr"])
    image, mask = pair.input[80:120, 90:150], np.zeros((40, 60), bool)
    mask[10:20, 10:20] = True
    given = Image.fromarray(mask) if "gcr" in present else None
    (result,) = pipe(image, aligned=True, mask=given, num_inference_steps=2, output_type="np").images
    assert result.shape == image.shape
    change = np.abs(result - image.astype(np.float32) / 255)
    assert 0 < change.max() <= 1
    assert given is None or not change[:, 30:].any()
