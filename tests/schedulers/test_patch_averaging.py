import numpy as np
import pytest
import torch
from diffusers import DPMSolverMultistepScheduler, EulerDiscreteScheduler

from dl2g_plugin import PatchAveragingScheduler
from dl2g_plugin.schedulers.patch_averaging import SOLVERS


def sample(scheduler, predict):
    generator = torch.Generator().manual_seed(0)
    canvas = torch.randn(2, 3, 37, 50, generator=generator)
    scheduler.set_timesteps(5)
    for timestep in scheduler.timesteps:
        prediction = predict(lambda x, t=timestep: torch.tanh(x) * (0.3 + t / 2000), canvas)
        extra = {} if type(scheduler) is SOLVERS["unipc"] else {"generator": generator}
        canvas = scheduler.step(prediction, timestep, canvas, **extra).prev_sample
    return canvas


@pytest.mark.parametrize("window", ["tent", "uniform"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_pointwise_denoiser_samples_as_without_patches(solver, window):
    patched = PatchAveragingScheduler(solver, patch_size=16, patch_stride=10, patch_window=window)
    stock = SOLVERS[solver].from_config(patched.config)
    expected = sample(stock, lambda denoise, canvas: denoise(canvas))
    torch.testing.assert_close(sample(patched, patched.average_patches), expected, atol=1e-5, rtol=0)
    assert expected.std() > 0.01


def test_any_canvas_is_fully_covered():
    rng = np.random.default_rng(0)
    for _ in range(40):
        size = int(rng.integers(4, 20))
        scheduler = PatchAveragingScheduler(patch_size=size, patch_stride=int(rng.integers(2, size + 1)))
        canvas = torch.rand(1, 2, *rng.integers(1, 45, 2))
        torch.testing.assert_close(scheduler.average_patches(lambda patches: patches, canvas), canvas)


def test_overlapping_predictions_are_averaged():
    scheduler = PatchAveragingScheduler(patch_size=4, patch_stride=2, patch_window="uniform")
    numbered = scheduler.average_patches(lambda x: x + torch.arange(2).view(2, 1, 1, 1), torch.zeros(1, 1, 4, 6))
    assert numbered[0, 0, 0].tolist() == [0, 0, 0.5, 0.5, 1, 1]


def test_patches_that_miss_the_mask_are_skipped():
    scheduler, seen = PatchAveragingScheduler(patch_size=8, patch_stride=8), []
    mask = torch.zeros(2, 1, 16, 32, dtype=torch.bool)
    mask[1, 0, 3, 12] = True
    result = scheduler.average_patches(lambda x: seen.append(len(x)) or x, torch.ones(2, 1, 16, 32), mask)
    assert seen == [1]
    assert result.sum() == result[1, 0, :8, 8:16].sum() == 64


@pytest.mark.parametrize("solver", SOLVERS.values())
def test_a_stock_scheduler_inherits_the_noise_schedule(solver):
    ours = PatchAveragingScheduler()
    stock = solver.from_config(ours.config)
    assert (stock.config.prediction_type, stock.config.timestep_spacing) == ("sample", "trailing")
    assert torch.equal(stock.alphas_cumprod, ours.inner.alphas_cumprod)


def test_wrapping_keeps_the_solvers_own_settings(tmp_path):
    ours = PatchAveragingScheduler(patch_stride=16)
    ours.with_solver(DPMSolverMultistepScheduler.from_config(ours.config, solver_order=3)).save_pretrained(tmp_path)
    loaded = PatchAveragingScheduler.from_pretrained(tmp_path)
    assert (loaded.config.solver, loaded.config.patch_stride) == ("dpmsolver++", 16)
    assert loaded.inner.config.solver_order == 3
    with pytest.raises(ValueError, match="EulerDiscreteScheduler is not supported"):
        ours.with_solver(EulerDiscreteScheduler())


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("steps", [1, 2, 61])
def test_any_step_count_starts_from_pure_noise_and_reaches_an_oracles_target(solver, steps):
    scheduler, target, canvas = PatchAveragingScheduler(solver), torch.full((1, 1, 2, 2), 3.0), torch.randn(1, 1, 2, 2)
    scheduler.set_timesteps(steps)
    assert (len(scheduler.timesteps), scheduler.timesteps[0]) == (steps, 999)
    for timestep in scheduler.timesteps:
        canvas = scheduler.step(target, timestep, canvas).prev_sample
    torch.testing.assert_close(canvas, target, atol=0.05, rtol=0)


@pytest.mark.parametrize("arguments", [{"solver": "euler"}, {"patch_stride": 65}, {"patch_window": "hann"}])
def test_bad_settings_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        PatchAveragingScheduler(**arguments)


@pytest.mark.parametrize("solver", SOLVERS)
def test_training_noise_does_not_depend_on_the_solver(solver):
    scheduler, (clean, noise), timesteps = (
        PatchAveragingScheduler(solver),
        torch.randn(2, 3, 1, 2, 2),
        torch.tensor([0, 100, 800]),
    )
    scheduler.set_timesteps(2)
    expected = SOLVERS["ddpm"].from_config(scheduler.config).add_noise(clean, noise, timesteps)
    torch.testing.assert_close(scheduler.add_noise(clean, noise, timesteps), expected)


def test_solver_options():
    unipc = PatchAveragingScheduler("unipc", solver_options={"solver_order": 3})
    assert type(PatchAveragingScheduler.from_config(unipc.config, solver="ddim").inner) is SOLVERS["ddim"]
    with pytest.raises(ValueError, match="solver_ordre"):
        PatchAveragingScheduler(solver_options={"solver_ordre": 3})
    with pytest.raises(ValueError, match="zero terminal SNR"):
        PatchAveragingScheduler(prediction_type="epsilon", solver_options={"rescale_betas_zero_snr": True})
