from pathlib import Path

import pytest

from dl2g_plugin import FlarePipeline
from dl2g_plugin.cli import basicsr, dl2g

STARTER = ["train", "-opt", str(Path(__file__).parents[2] / "options" / "ghosts.yml"), "--force_yml"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_starter_trains_and_exports_beside_an_fgrnet(capsys):
    short = ["train:total_iter=2", "datasets:train:batch_size_per_gpu=2", "datasets:val:num_samples=2"]
    assert basicsr.main([*STARTER, *short]) == 0
    assert dl2g.main(["export", "--ghosts", "experiments/ghosts", "-o", "alone"]) != 0
    assert "name one too" in capsys.readouterr().err
    assert dl2g.main(["export", "--fgrnet", "fgrnet-small", "--ghosts", "experiments/ghosts", "-o", "both"]) == 0
    assert FlarePipeline.from_pretrained("both").ghosts.head.weight.any()
    assert "`GhostNet`" in Path("both/README.md").read_text()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("datasets:train:gt_size=256", "network_g:size is 128"),
        ("datasets:train:type=SyntheticFlareDataset", "GhostModel cannot use a SyntheticFlareDataset"),
        ("network_g:heads=0", "heads"),
        ("network_g={widths: [], depths: []}", "widths and depths"),
        ("model_type=DEMModel", "cannot use a SyntheticGhostDataset"),
    ],
)
def test_an_unsuitable_option_is_named(capsys, override, message):
    assert basicsr.main([*STARTER, override]) != 0
    assert message in capsys.readouterr().err
