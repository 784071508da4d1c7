import shutil

import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.evaluate_flare import evaluate_flare_folder


@pytest.fixture
def data(write_flare_pairs, tmp_path):
    return write_flare_pairs(tmp_path / "test", 3)


def test_the_inputs_as_results_score_as_the_inputs_and_the_targets_perfectly(data):
    scores = evaluate_flare_folder(data / "input", data, lpips=None)
    assert list(scores.result) == ["psnr", "ssim", "g_psnr", "s_psnr"]
    assert scores.result == scores.input
    perfect = evaluate_flare_folder(data / "gt", data, lpips=None)
    assert list(perfect.result.values()) == [100, 1, 100, 100]
    assert perfect.input == scores.input


def test_a_plain_folder_of_ground_truth_will_do(data, capsys):
    expected = evaluate_flare_folder(data / "input", data, lpips=None).result
    scores = evaluate_flare_folder(data / "input", data / "gt", lpips=None)
    assert (scores.count, scores.result, scores.input) == (3, {key: expected[key] for key in ("psnr", "ssim")}, {})
    assert main(["evaluate", str(data / "input"), str(data / "gt"), "--protocol", "flare7k", "--lpips", "none"]) == 0
    assert f"{expected['psnr']:.4f}" in capsys.readouterr().out


def test_histogram_matching_is_off_by_default_and_labelled_everywhere(data, tmp_path, capsys):
    command = ["evaluate", str(data / "input"), str(data), "--lpips", "none"]
    assert main(command) == 0
    plain = capsys.readouterr().out
    assert "protocol flare7k" in plain
    assert "_hm" not in plain
    out = tmp_path / "scores"
    assert main([*command, "--histogram-matching", "pooled", "-o", str(out)]) == 0
    assert "sees the ground truth" in capsys.readouterr().out
    assert "histogram matching (pooled)" in (out / "summary.txt").read_text()
    header, first, *_ = (out / "scores.csv").read_text("utf-8-sig").splitlines()
    assert all(column.endswith("_hm") for column in header.split(",")[1:])
    assert (out / first.split(",")[0]).name == "000000_hm.png"
    assert (out / first.split(",")[0]).is_file()
    assert main([*command, "--histogram-matching", "pooled", "--protocol", "native"]) == 1


def test_results_are_paired_by_name_and_must_have_the_targets_size(data, tmp_path):
    results = shutil.copytree(data / "input", tmp_path / "results")
    (results / "input_000001.png").rename(results / "input_000007.png")
    with pytest.raises(InputError, match=r"gt_000001\.png has no partner"):
        evaluate_flare_folder(results, data, lpips=None)
    (results / "input_000007.png").unlink()
    Image.fromarray(np.zeros((8, 9, 3), np.uint8)).save(results / "000001.jpg")
    with pytest.raises(InputError, match=r"000001\.jpg is 9x8"):
        evaluate_flare_folder(results, data, lpips=None)
