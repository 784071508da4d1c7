import math

import numpy as np
import pytest
import torch

from dl2g_plugin.metrics.flare import flare_scores, glare_psnr, streak_psnr
from dl2g_plugin.metrics.histogram import match_histogram
from dl2g_plugin.metrics.perceptual import lpips_network

BLACK = np.zeros((40, 60, 3), np.uint8)


def test_each_colour_of_the_mask_scores_its_own_errors():
    mask, result = BLACK.copy(), BLACK + 200
    for rows, colour, error in ((np.s_[:10], (255, 255, 0), 5), (np.s_[10:15], (255, 0, 0), 51)):
        mask[rows], result[rows] = colour, error
    mask[15:20], mask[20:25] = (0, 0, 255), (0, 0, 0)
    assert glare_psnr(result, BLACK, mask) == pytest.approx(20 * math.log10(51))
    assert streak_psnr(result, BLACK, mask) == pytest.approx(20 * math.log10(5))


def test_a_soft_mask_weights_the_error_before_squaring_and_an_empty_one_has_no_score():
    mask = np.full_like(BLACK, (0, 51, 0))
    assert glare_psnr(BLACK + 255, BLACK, mask) == pytest.approx(10 * math.log10(5))
    assert math.isnan(streak_psnr(BLACK + 255, BLACK, mask))  # Green above red does not wrap round.


def test_lpips_is_given_pictures_from_0_to_1(stand_in_trunks):
    pictures = np.random.default_rng(0).integers(0, 256, (2, 40, 60, 3), np.uint8)
    ours = flare_scores(*pictures, None, "alex")["lpips_alex"]
    first, second = torch.from_numpy(pictures).permute(0, 3, 1, 2)[:, None] / 255
    assert ours == pytest.approx(lpips_network("alex")(first, second).item(), rel=1e-5)


def test_matching_per_channel_undoes_a_colour_cast_and_pooled_matching_only_a_shared_curve():
    target = np.random.default_rng(0).integers(0, 100, (40, 60, 3), np.uint8)
    cast = target + np.array([0, 40, 90], np.uint8)
    assert np.array_equal(match_histogram(cast, target, "per-channel"), target)
    assert np.array_equal(match_histogram(target * 2, target, "pooled"), target)
    assert np.abs(match_histogram(cast, target, "pooled").astype(int) - target).mean() > 10
