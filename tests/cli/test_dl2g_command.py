import re

import numpy as np
import pytest
from PIL import Image
from skimage import data

from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.metrics.psnr import psnr


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_demo(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    before, after, night_before, night_after = map(float, re.findall(r"([\d.]+) dB", capsys.readouterr().out))
    assert after > before + 6
    assert night_after > night_before + 6
    assert pixels(tmp_path / "dl2g-demo-flare.png").shape == (640, 960, 3)
    assert pixels(tmp_path / "dl2g-demo-glare.png").shape == (400, 960, 3)


def test_restore_a_folder_with_a_broken_file(tmp_path, pair, face, capsys):
    shoot, out = tmp_path / "shoot", tmp_path / "out"
    shoot.mkdir()
    for name, image in {"a.png": pair.input, "b.jpg": pair.input, "bare.jpg": face, "z.png": data.rocket()}.items():
        Image.fromarray(image).save(shoot / name, quality=95)
    (shoot / "broken.jpg").write_bytes((shoot / "b.jpg").read_bytes()[:2000])
    inputs = {path: path.read_bytes() for path in shoot.iterdir()}

    assert main(["restore", str(shoot), "-o", str(out)]) == 1
    printed = capsys.readouterr()
    assert len(printed.err.splitlines()) == 1
    assert "broken.jpg" in printed.err
    assert "2 fixed, 1 copied unchanged (no glare found), 1 copied unchanged (no face found), 1 failed" in printed.out
    assert inputs == {path: path.read_bytes() for path in shoot.iterdir()}
    for name in ("a.png", "b.jpg"):
        assert psnr(pixels(out / name), pair.target) > psnr(pixels(shoot / name), pair.target) + 2
    for name in ("bare.jpg", "z.png"):
        assert (out / name).read_bytes() == inputs[shoot / name]

    assert main(["restore", str(shoot / "a.png"), "-o", str(tmp_path / "alone.png")]) == 0
    assert (tmp_path / "alone.png").read_bytes() == (out / "a.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", ".", "--overwrite"], "a.png"),
        (["-o", "x", "--model", "nope"], "nope"),
        (["-o", "x", "--device", "gpu"], "gpu"),
    ],
)
def test_restore_refuses_in_one_line(tmp_path, pair, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(pair.input).save("a.png")
    assert main(["restore", "a.png", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert np.array_equal(pixels("a.png"), pair.input)


def test_synth_glare_is_seeded_and_replaces_nothing(tmp_path):
    def synth(name, *options):
        assert main(["synth", "glare", "-o", str(tmp_path / name), "-n", "2", *options]) == 0
        return {
            path.relative_to(tmp_path / name).as_posix(): path.read_bytes() for path in (tmp_path / name).glob("*/*")
        }

    first = synth("a")
    assert set(first) == {
        f"{kind}/00000{n}.png" for kind in ("specular", "gt", "mask", "glare", "lost") for n in (0, 1)
    }
    assert synth("b") == first != synth("c", "--seed", "1")
    negatives = synth("d", "--negatives", "1")
    assert negatives["specular/000000.png"] == negatives["gt/000000.png"]
    assert main(["synth", "glare", "-o", str(tmp_path / "a")]) == 1


def test_synth_glare_names_a_folder_without_faces(tmp_path, capsys):
    Image.fromarray(data.rocket()).save(tmp_path / "rocket.jpg")
    assert main(["synth", "glare", str(tmp_path), "-o", str(tmp_path / "out")]) == 1
    assert "no photo shows a face" in capsys.readouterr().err
