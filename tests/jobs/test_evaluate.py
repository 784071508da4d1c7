import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.evaluate import evaluate_folder

TEST_FILE = str(Path(__file__).parents[2] / "options" / "test" / "dl2g-small.yml")


@pytest.fixture
def pairs(write_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_pairs(Path("datasets/pairs/test"), 2)


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_basicsr_test_and_dl2g_evaluate_agree(pairs, stand_in_trunks, capsys):
    assert basicsr.main(["test", "-opt", TEST_FILE]) == 0
    out = Path("results/dl2g-small/test")
    assert dl2g.main(["evaluate", str(out / "visualization"), str(pairs), "--protocol", "native", "-o", "again"]) == 0
    assert capsys.readouterr().out.count((out / "summary.txt").read_text()) == 2
    first, _ = table = rows(out / "scores.csv")
    assert rows("again/scores.csv") == table
    names = [metric + region for region in ("", "_mask") for metric in ("psnr", "ssim", "lpips_alex")]
    assert list(first) == ["file", *names, *(f"input_{name}" for name in names)]
    pictures = [np.asarray(Image.open(pairs / kind / "00000.png")) for kind in ("gt", "specular")]
    assert float(first["input_psnr"]) == pytest.approx(peak_signal_noise_ratio(*pictures))
    assert float(first["psnr_mask"]) > float(first["input_psnr_mask"]) + 2
    assert Image.open(out / first["file"]).size == (768, 256)
    assert basicsr.main(["test", "-opt", TEST_FILE]) == 1  # It would replace the results.


def test_names_stay_text_in_a_spreadsheet(pairs):
    for path in list(pairs.glob("*/00000.png")):
        path.rename(path.with_name("=1+1.png"))
    evaluate_folder(pairs / "specular", pairs, Path("out"), lpips=None)
    assert all(row["file"].startswith("comparisons/") for row in rows("out/scores.csv"))


def test_the_papers_protocol_squashes_and_the_native_one_does_not(pairs):
    for path in pairs.glob("*/*.png"):
        Image.open(path).crop((0, 0, 200, 150)).save(path)
    shutil.rmtree(pairs / "mask")
    native, squashed = (evaluate_folder(pairs / "specular", pairs, protocol=p, lpips=None) for p in ("native", "dl2g"))
    assert native.result == native.input != squashed.input == squashed.result
    assert native.mask == "where input and target differ"
    assert native.input["psnr_mask"] < native.input["psnr"] - 5


def test_shiqs_masks_score_but_are_never_given(write_pairs, pairs, capsys):
    shiq = write_pairs(Path("shiq"), 1, shiq=True)
    Path("mine").mkdir()
    shutil.copy(shiq / "00000_D.png", "mine/00000_A.png")
    assert evaluate_folder(Path("mine"), shiq, lpips=None).result["psnr_mask"] == 100
    leak = ["aligned=true", "datasets:test={dataroot: shiq, use_masks: true}"]
    assert basicsr.main(["test", "-opt", TEST_FILE, "--force_yml", *leak]) == 1
    assert "give the answer away" in capsys.readouterr().err


def test_a_missing_or_misshapen_result_is_named(pairs):
    results = shutil.copytree(pairs / "specular", Path("mine"))
    Image.new("RGB", (9, 9)).save(results / "00001.png")
    with pytest.raises(InputError, match=r"00001\.png is 9x9"):
        evaluate_folder(results, pairs, protocol="native", lpips=None)
    (results / "00001.png").unlink()
    with pytest.raises(InputError, match=r"00001\.png has no partner in mine"):
        evaluate_folder(results, pairs, lpips=None)


def test_pictures_without_a_face_or_without_glare_are_counted(pairs, capsys):
    for path in pairs.glob("*/00001.png"):
        Image.new("RGB", (99, 50), "grey").save(path)
    assert basicsr.main(["test", "-opt", TEST_FILE, "--force_yml", "lpips=none", "protocol=dl2g"]) == 0
    summary = capsys.readouterr().out
    assert all(words in summary for words in ("1 pairs", "1 more have no glare", "no face was found in 1"))
