import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.jobs.synth_flare import flare_template
from dl2g_plugin.synthesis.flare.prescriptions import bundled_lenses

LAYERS = ["compound_glare", "glow", "light_source", "shimmer", "starburst", "streak"]
SINGLET = "radius,thickness,index,abbe,semi_diameter\nstop,5,,,8\n60,4,1.52,64,15\n-400,,,,15\n"


def synth(out, *options):
    return main(["synth", "flare", "-o", str(out), "--count", "2", "--size", "64", *map(str, options)])


def pictures(out):
    return {path.relative_to(out).as_posix(): np.array(Image.open(path)) for path in out.rglob("*.*")}


def test_templates_are_written_in_pbfgs_layout(tmp_path, capsys):
    assert synth(tmp_path) == 0
    assert "Wrote 2 templates" in capsys.readouterr().out
    written, folders = pictures(tmp_path), ["flare", *(f"glare/{layer}" for layer in LAYERS)]
    assert written.keys() == {f"{folder}/00000{index}.png" for folder in folders for index in range(2)}
    for picture in written.values():
        assert picture.shape == (64, 64, 3) and picture.any()
        assert not picture[[0, -1]].any() and not picture[:, [0, -1]].any()
    compound, *layers = (written[f"glare/{layer}/000000.png"] / 255 for layer in LAYERS)
    assert np.allclose(sum(layer**2.2 for layer in layers).clip(0, 1) ** (1 / 2.2), compound, atol=2 / 255)


def test_a_template_depends_only_on_the_seed_and_its_number(tmp_path):
    synth(tmp_path, "--seed", 7)
    written = pictures(tmp_path)
    for seed, index in ((7, 1), (7, 0), (8, 1)):
        for folder, picture in flare_template(seed, index, 64, bundled_lenses()).items():
            assert np.array_equal(written[f"{folder}/000001.png"], picture) == ((seed, index) == (7, 1))


def test_a_users_lens_changes_only_the_ghosts(tmp_path):
    (tmp_path / "mine.csv").write_text(SINGLET)
    assert synth(tmp_path / "a") == synth(tmp_path / "b", "--lens", tmp_path / "mine.csv") == 0
    theirs = pictures(tmp_path / "b")
    for name, picture in pictures(tmp_path / "a").items():
        assert np.array_equal(picture, theirs[name]) == name.startswith("glare")


def test_a_folder_in_use_is_refused(tmp_path, capsys):
    (tmp_path / "mine.txt").touch()
    assert synth(tmp_path) == 1
    assert "new or empty folder" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", 8], "size must be from 64"),
        (["--count", -1], "count must be"),
        (["--seed", -1], "seed must be"),
        (["--lens", "mine.csv", "gone.csv"], "gone.csv: No such file"),
        (["--lens", "pinhole.csv"], "no ghost of the lens pinhole"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(SINGLET)
    (tmp_path / "pinhole.csv").write_text(SINGLET.replace(",15", ",0.001"))
    assert synth("out", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()
