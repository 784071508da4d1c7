"""Files through the real networks."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.imaging.band import BandLayout, cut_band, face_to_image, scored_region, transform
from dl2g_plugin.imaging.orientation import turn_back
from dl2g_plugin.jobs.restore import restore_files
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.pipelines.dl2g import DL2GPipeline


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch, pipe):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(DL2GPipeline, "from_pretrained", lambda model: pipe)  # Loaded once.


def shown(path):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)))


def restored(photo, **options):
    Image.fromarray(photo).save("a.bmp")
    (result,) = restore_files(["a.bmp"], "out", overwrite=True, **options).results
    return result, shown(result.destination)


def placed(zoom, x=0, y=0):
    return np.array([[zoom, 0, x], [0, zoom, y]], float)


@pytest.mark.parametrize(
    ("matrix", "size"),
    [
        pytest.param(placed(0.47), (120, 120), id="20 px between the eyes"),
        pytest.param(placed(0.93, 2000), (4000, 240), id="1% of the long side"),
        pytest.param(placed(7, -616, -546), (574, 574), id="filling the frame"),
        pytest.param(cv2.getRotationMatrix2D((128, 110), 40, 1), (256, 256), id="tilted left"),
        pytest.param(cv2.getRotationMatrix2D((128, 110), -40, 1), (256, 256), id="tilted right"),
        pytest.param(placed(1, -90), (166, 256), id="cut by the side"),
        pytest.param(placed(1, 0, -90), (256, 166), id="cut by the top"),
        pytest.param(placed(1), (256, 148), id="cut by the bottom"),
    ],
)
def test_a_face_is_fixed_once_without_a_seam(pair, eyes, matrix, size):
    photo, target = (cv2.warpAffine(image, matrix, size, flags=cv2.INTER_CUBIC) for image in (pair.input, pair.target))
    (result, fixed), eyes = restored(photo), transform(matrix, eyes)
    region = scored_region(photo.shape, eyes)
    assert (result.status, result.faces) == ("fixed", 1)
    assert psnr(fixed, target, region) > psnr(photo, target, region) + 4
    change = np.abs(fixed.astype(int) - photo).max(2)
    assert (np.abs(transform(np.linalg.inv(face_to_image(eyes)), np.argwhere(change)[:, ::-1])) < [1.4, 0.9]).all()
    rim = (cv2.erode((change > 0).astype(np.uint8), np.ones((3, 3), np.uint8)) == 0) & (change > 0)
    assert np.median(change[rim]) <= 2  # The fix fades out, so no box shows.


def test_sixty_faces_are_each_fixed_once(pair):
    tile = np.s_[50:170, 75:185]
    result, fixed = restored(np.tile(pair.input[tile], (6, 10, 1)), mode="subtract")  # A third of the time.
    assert (result.faces, len(result.record.previews)) == (60, 60)
    for face in fixed.reshape(6, 120, 10, 110, 3).swapaxes(1, 2).reshape(60, 120, 110, 3):
        assert psnr(face, pair.target[tile]) > psnr(pair.input[tile], pair.target[tile]) + 4


def test_every_orientation_and_place_in_the_batch_gives_one_result(pair, tmp_path):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        Image.fromarray(turn_back(pair.input[:200], orientation)).save(f"{orientation}.png", exif=exif)
    Image.new("RGB", (1, 1)).save("one pixel.png")
    *turned, tiny = restore_files([tmp_path], "out").results
    assert ({result.status for result in turned}, tiny.status) == ({"fixed"}, "no-face")
    assert len({shown(result.destination).tobytes() for result in turned}) == 1


def test_the_command_passes_on_every_control(pair, eyes, capsys):
    Image.fromarray(np.hstack([pair.input] * 2)).save("two.png")
    Image.fromarray(pair.input[85:123]).save("strip.png")
    Image.fromarray(cut_band(pair.input, eyes, BandLayout())).save("band.png")

    def change(name, *options):
        assert main(["restore", name, "-o", "out", "--overwrite", *options]) == 0
        return shown(f"out/{name}").astype(int) - shown(name)

    whole = change("two.png")
    assert np.abs(change("two.png", "--strength", "0.5") - whole / 2).max() <= 1
    assert change("two.png", "--mode", "subtract").max() == 0 < whole.max()
    assert sorted(half.any() for half in np.hsplit(change("two.png", "--faces", "2,3", "--layers"), 2)) == [False, True]
    assert "no face 3" in capsys.readouterr().err
    assert shown("out/layers/two.png/mask.png").any()
    assert not change("strip.png").any()
    assert change("strip.png", "--eyes", ",".join(map(str, (eyes - (0, 85)).ravel()))).any()
    assert change("band.png", "--aligned").any()
    assert main(["restore", "two.png", "-o", "found", "--mode", "detect"]) == 0
    assert "found: 1 with glare\nReport: " in capsys.readouterr().out
    with Path("found/report.csv").open() as file:
        assert [(row["status"], row["faces"]) for row in csv.DictReader(file)] == [("fixed", "2")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(". --eyes 1,1,9,1", "one file"), ("a.png --eyes 2000,1,2100,1", "outside"), ("a.png --aligned", "too large")],
)
def test_controls_that_do_not_fit_the_input_are_named(capsys, arguments, message):
    Image.new("L", (1100, 1000)).save("a.png")
    assert main(["restore", *arguments.split(), "-o", "out"]) == 1
    assert message in capsys.readouterr().err


def test_progress_shows_the_time_left(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    Image.new("L", (8, 8)).save("a.png")
    assert main(["restore", "a.png", "-o", "out"]) == 0
    assert "0:00:00" in capsys.readouterr().err
