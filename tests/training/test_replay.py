from pathlib import Path

import pytest
import torch

from dl2g_plugin.cli import basicsr
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.datasets.replay import ReplayPool
from dl2g_plugin.training.datasets.variation import varied

CPU = torch.device("cpu")


def numbered(start, count, side=4):
    numbers = torch.arange(start, start + count)
    return {"lq": numbers.float().view(-1, 1, 1, 1).expand(-1, 3, side, side), "eyewear": numbers}


@pytest.mark.parametrize(("size", "count"), [(5, 2), (6, 3), (3, 7)])
def test_a_pool_gives_whole_pairs_and_only_the_latest(size, count):
    torch.manual_seed(0)
    pool, added = ReplayPool(size, 200, CPU), []
    for start in range(1, 30, count):
        pool.add(numbered(start, count))
        added += list(range(start, start + count))[:size]
        batch = pool.draw()
        assert set(batch["eyewear"].tolist()) == set(added[-size:])
        assert batch["lq"].dtype == torch.float32
        assert torch.equal(batch["lq"].mean((1, 2, 3)), batch["eyewear"].float())


def test_a_pool_refuses_pairs_of_another_size():
    pool = ReplayPool(4, 2, CPU)
    pool.add(numbered(0, 2))
    with pytest.raises(InputError, match="one size"):
        pool.add(numbered(0, 2, side=6))


@pytest.mark.parametrize("seed", range(3))
def test_variation_moves_glare_and_its_mask_together_and_adds_none(seed):
    torch.manual_seed(seed)
    target, mask = torch.rand(32, 3, 40, 80) * 0.4, torch.zeros(32, 1, 40, 80)
    mask[:16, :, 10:25, 8:30] = 1
    masks = torch.cat([mask, mask, 0 * mask], 1)
    batch = varied({"lq": target + 0.4 * mask, "gt": target, "masks": masks, "eyewear": torch.arange(32)})
    batch["masks"] = batch["masks"][:, 1:2]
    added = (batch["lq"] - batch["gt"]).mean(1, keepdim=True)
    assert torch.equal(batch["lq"][16:], batch["gt"][16:])
    assert added[batch["masks"] > 0.9].min() > 0.05
    assert added[batch["masks"] == 0].abs().max() < 0.15
    assert 0 < (batch["masks"][:16, 0, 17, 60] > 0.5).sum() < 16  # Some are mirrored.
    assert torch.equal(batch["eyewear"], torch.arange(32))


def test_variation_does_not_show_what_glare_had_burnt_out():
    def shown(face):
        torch.manual_seed(0)
        return varied({"lq": torch.ones_like(face), "gt": face, "masks": torch.ones_like(face)})["lq"]

    assert (shown(torch.rand(32, 3, 20, 40)) - shown(torch.zeros(32, 3, 20, 40))).abs().max() < 1e-4


@pytest.mark.parametrize("stage", ["dem", "lsdm"])
def test_a_run_trains_on_replayed_batches(stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes, draw = [], ReplayPool.draw
    monkeypatch.setattr(ReplayPool, "draw", lambda pool: sizes.append(len((batch := draw(pool))["lq"])) or batch)
    options = ["train:total_iter=2", "datasets:train:batch_size_per_gpu=1", "datasets:val:num_samples=1"]
    file = Path(__file__).parents[2] / "options" / f"{stage}.yml"
    assert (
        basicsr.main(["train", "-opt", str(file), "--force_yml", *options, "train:replay={size: 4, batch_size: 3}"])
        == 0
    )
    assert sizes == [3, 3]
