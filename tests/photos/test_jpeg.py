import jpeglib
import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.imaging.correction import Correction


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
