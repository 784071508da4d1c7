import tempfile

import jpeglib
import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.processing import Edit


def assert_only_touched_blocks_differ(source, result, touched):
    before, after = jpeglib.read_dct(source), jpeglib.read_dct(result)
    assert np.array_equal(before.qt, after.qt)
    assert np.array_equal(before.samp_factor, after.samp_factor)
    for name, factors in zip(["Y", "Cb", "Cr", "K"], before.samp_factor, strict=False):
        differs = (getattr(before, name) != getattr(after, name)).any(axis=(2, 3))
        blocks = np.argwhere(touched) // (8 * before.samp_factor.max(axis=0) // factors)
        differs[tuple(blocks.T)] = False
        assert not differs.any()


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    ("mode", "options"),
    [*(("RGB", {"subsampling": n}) for n in range(3)), ("RGB", {"keep_rgb": True}), ("CMYK", {})],
)
def test_blocks_away_from_the_edit_keep_their_coefficients(
    tmp_path, picture, touched, restore, mode, options, progressive
):
    path = tmp_path / "a.jpg"
    Image.fromarray(picture).convert(mode).save(path, quality=95, progressive=progressive, **options)
    fixed = restore(path)
    assert_only_touched_blocks_differ(path, fixed.path, touched)
    assert fixed.after.mode == mode
    assert fixed.error[touched].mean() < 2
    assert not fixed.error[50:].any()


@pytest.mark.parametrize("sampling", ["4:4:4", "4:4:0", "4:2:2", "4:2:0", "4:1:1"])
def test_overlapping_corrections_up_to_the_edges(tmp_path, picture, restore, sampling):
    path, rng = tmp_path / "a.jpg", np.random.default_rng(1)
    jpeg = jpeglib.from_spatial(picture)
    jpeg.samp_factor = sampling
    jpeg.write_spatial(str(path), qt=95)
    for _ in range(4):
        touched, corrections = np.zeros(picture.shape[:2], bool), []
        for top, left in rng.integers((75, 101), size=(3, 2)):
            corrections.append(Correction(left, top, np.full_like(picture[top:, left:][:40, :60], -0.1, np.float32)))
            touched[corrections[-1].window] = True
        fixed = restore(path, corrections=corrections)
        assert_only_touched_blocks_differ(path, fixed.path, touched)
        assert fixed.error[touched].mean() < 2


def test_ycck(tmp_path, picture, touched, restore):
    path = tmp_path / "a.jpg"
    ycck = np.dstack([Image.fromarray(255 - picture).convert("YCbCr"), np.full(picture.shape[:2], 235, np.uint8)])
    # Pillow inverts what it stores, and Adobe's marker then declares the components to be YCCK.
    Image.frombytes("CMYK", (101, 75), (255 - ycck).tobytes()).save(path, quality=95)
    data = bytearray(path.read_bytes())
    data[data.index(b"Adobe") + 11] = 2
    path.write_bytes(data)
    assert restore(path).error[touched].mean() < 2


def test_multi_picture_file_keeps_its_main_picture_and_says_so(tmp_path, picture, restore):
    path, image = tmp_path / "a.jpg", Image.fromarray(picture)
    image.save(path, "MPO", save_all=True, append_images=[image.reduce(2)], quality=95)
    fixed = restore(path)
    assert Image.open(fixed.path).format == "JPEG"
    assert b"MPF\0" not in fixed.after.data
    assert fixed.error.mean() < 0.5
    assert fixed.message == "written as JPEG with the main picture only"


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 2}, {"restart_marker_blocks": 3}])
def test_the_black_plate_is_written(tmp_path, picture, touched, restore, options):
    path, inks = tmp_path / "a.jpg", np.zeros((75, 101, 4), np.uint8)
    inks[..., 3] = 255 - picture[..., 0]
    Image.frombytes("CMYK", (101, 75), inks.tobytes()).save(path, quality=95, **options)
    fixed = restore(path)
    assert_only_touched_blocks_differ(path, fixed.path, touched)
    added = (fixed.after.pixels.astype(int) - fixed.before.pixels)[touched].mean(0)
    assert added == pytest.approx([0, 0, 0, 42], abs=2)


@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:2", "4:2:0", "4:4:0", "4:1:1", "grey"])
def test_a_change_to_the_whole_photo_keeps_its_tables_and_metadata(tmp_path, picture, restore, sampling):
    path, grey = tmp_path / "a.jpg", sampling == "grey"
    jpeg = jpeglib.from_spatial(picture[..., :1].copy() if grey else picture)
    if not grey:
        jpeg.samp_factor = sampling
    jpeg.write_spatial(str(path), qt=np.random.default_rng(0).integers(1, 6, (1 if grey else 2, 8, 8), np.uint16))
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"\xff\xfe\0\6note\xff\xdb", 1))
    fixed = restore(path, corrections=[Correction(0, 0, np.full(picture.shape, -0.1, np.float32))], faces=None)
    assert_only_touched_blocks_differ(path, fixed.path, np.ones(picture.shape[:2], bool))
    assert fixed.error.mean() < 1
    assert fixed.after.info["comment"] == b"note"


@pytest.mark.parametrize("room", [0.5, 1.5], ids=["for the original", "for the result"])
def test_a_full_temporary_folder_costs_one_photo_and_leaves_nothing(tmp_path, picture, restore, monkeypatch, room):
    resource = pytest.importorskip("resource")
    path, scratch = tmp_path / "a.jpg", tmp_path / "scratch"
    Image.fromarray(picture).save(path, quality=90)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    noise = Correction(0, 0, np.random.default_rng(0).uniform(-0.3, 0.3, picture.shape).astype(np.float32))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (round(room * path.stat().st_size), limits[1]))
    try:
        (result,) = run_batch([path], tmp_path / "b.jpg", lambda view: Edit([], [noise])).results
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.status, list(scratch.iterdir())) == ("error", [])
    assert "the temporary folder is full" in result.message
    assert restore(path).error.mean() < 1


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}, {"qtables": [[300] + [2] * 63]}])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_result_is_about_as_large_as_its_original(tmp_path, picture, touched, restore, mode, options, capfd):
    path = tmp_path / "a.jpg"
    Image.fromarray(picture).convert(mode).save(path, **options or {"quality": 95})
    capfd.readouterr()
    fixed = restore(path, corrections=[Correction(30, 20, np.full((1, 1, 3), -0.01, np.float32))])
    assert not capfd.readouterr().err
    assert_only_touched_blocks_differ(path, fixed.path, touched)
    assert fixed.path.stat().st_size < 1.05 * path.stat().st_size
