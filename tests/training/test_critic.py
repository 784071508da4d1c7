from pathlib import Path

import pytest
import torch
from torch.nn import functional

from dl2g_plugin.cli import basicsr
from dl2g_plugin.training.critic import CriticLoss


def blurred_on_the_left(seed):
    target = torch.rand(4, 3, 16, 32, generator=torch.Generator().manual_seed(seed))
    result = target.clone()
    result[..., :12] = functional.avg_pool2d(target, 3, 1, 1)[..., :12]
    return result.requires_grad_(), target


def test_the_critic_learns_to_see_blur_and_pushes_only_where_the_result_is_wrong():
    torch.manual_seed(0)
    critic = CriticLoss(loss_weight=2, width=8, lr=3e-3)
    values = [critic(*blurred_on_the_left(seed)).item() for seed in range(60)]
    assert values[0] == pytest.approx(0.69, abs=0.05)
    assert values[-1] < 0.3

    result, target = blurred_on_the_left(99)
    critic(result, target).backward()
    assert not result.grad[..., 14:].any()
    assert (result.grad[..., :12] * result.numel()).square().mean().sqrt() == pytest.approx(2, rel=0.1)
    before, after = (picture[..., :12].diff().abs().mean() for picture in (result, result - 200 * result.grad))
    against = (result + 200 * result.grad)[..., :12].diff().abs().mean()
    assert after > 1.05 * max(before, against)  # A step down the gradient restores contrast.


def test_a_perfect_result_gets_no_push():
    result = torch.rand(2, 3, 16, 16, requires_grad=True)
    CriticLoss(width=8)(result, result.detach()).backward()
    assert not result.grad.any()


def test_one_overflow_does_not_ruin_the_critic():
    critic, (result, target) = CriticLoss(width=8), blurred_on_the_left(0)
    critic(result / (result > 0.4), target)
    assert critic(result, target).item() == pytest.approx(0.69, abs=0.05)


def test_a_resumed_run_goes_on_with_its_critic(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["train", "-opt", str(Path(__file__).parents[2] / "options/lsdm.yml"), "--auto_resume", "--force_yml"]
    command += ["datasets:train:batch_size_per_gpu=1", "datasets:val:num_samples=1", "train:scheduler:type=ConstantLR"]
    command += ["train:gan_opt={type: CriticLoss, width: 8}", "network_g={widths: [16, 20], depths: [1, 1]}"]
    for name, steps in (("whole", 4), ("broken", 2), ("broken", 4)):
        assert basicsr.main([*command, f"name={name}", f"train:total_iter={steps}"]) == 0
    whole, broken = (torch.load(f"experiments/{name}/models/net_g_4.pth")["params"] for name in ("whole", "broken"))
    assert all(torch.equal(whole[key], broken[key]) for key in whole)

    assert basicsr.main([*command, "name=broken", "train:total_iter=6", "train:gan_opt:width=4"]) == 1
    assert "gan_opt has changed" in capsys.readouterr().err
    assert basicsr.main([*command, "name=broken", "train:total_iter=6", "train:gan_opt:lr=1e-6"]) == 0
    critic = torch.load("experiments/broken/training_states/6.state")["critic"]
    assert critic["_extra_state"]["param_groups"][0]["lr"] == 1e-6
    assert basicsr.main([*command, "name=other", "train:gan_opt:type=GANLoss"]) == 1
    assert "use CriticLoss" in capsys.readouterr().err
