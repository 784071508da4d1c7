import itertools

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from dl2g_plugin.imaging.correction import Correction

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".bmp"]


def in_mode(picture, mode):
    image = Image.fromarray(picture)
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(np.random.default_rng(0).integers(0, 4, picture.shape[:2], np.uint8) * 85))
    return image.convert(mode)


def deepened(picture):
    return picture.astype(np.uint16) * 256 + np.random.default_rng(0).integers(0, 256, picture.shape, np.uint16)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        *itertools.product([".png", ".tif"], ["L", "LA", "RGB", "RGBA"], [{}]),
        *itertools.product([".tif"], ["RGB", "CMYK"], [{"compression": "tiff_lzw"}]),
        *itertools.product([".webp"], ["RGB", "RGBA"], [{"lossless": True}, {"quality": 80}]),
        *itertools.product([".bmp"], ["L", "RGB"], [{}]),
    ],
)
def test_mode_alpha_and_untouched_pixels_are_kept(tmp_path, picture, touched, restore, suffix, mode, options):
    path = tmp_path / f"a{suffix}"
    in_mode(picture, mode).save(path, **options)
    fixed = restore(path)
    before, after = Image.open(path), Image.open(fixed.path)
    assert (after.format, after.mode, fixed.message) == (before.format, mode, "")
    assert np.array_equal(np.array(before)[~touched], np.array(after)[~touched])
    assert np.array_equal(before.convert("RGBA").getchannel("A"), after.convert("RGBA").getchannel("A"))
    if mode.startswith("L"):
        assert (fixed.before.view.astype(int) - fixed.after.view)[touched] == pytest.approx(42, abs=1)
    else:
        assert fixed.error.max() <= 1


@pytest.mark.parametrize(
    ("suffix", "options"), [(".png", {}), (".png", {"transparency": 0}), (".tif", {}), (".bmp", {})]
)
def test_palette_is_kept(tmp_path, picture, touched, restore, suffix, options):
    path, image = tmp_path / f"a{suffix}", Image.fromarray(picture).convert("P")
    image.paste(0, (30, 20, 34, 24))
    image.save(path, **options)
    fixed = restore(path)
    assert Image.open(fixed.path).mode == "P"
    before, after = (np.array(Image.open(file).convert("RGBA")) for file in (path, fixed.path))
    assert np.array_equal(before[~touched], after[~touched])
    assert np.array_equal(before[..., 3], after[..., 3])
    assert fixed.error.max() <= 26  # Half a step of the web palette.


def test_key_colour_stays_transparent_under_the_edit(tmp_path, picture, restore):
    picture[20:24, 30:34] = 255
    Image.fromarray(picture).save(tmp_path / "a.png", transparency=(255, 255, 255))
    alpha = Image.open(restore(tmp_path / "a.png").path).convert("RGBA").getchannel("A")
    assert np.array_equal(np.array(alpha) == 0, picture[..., 0] == 255)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_no_colour_appears_in_a_grey_photo(tmp_path, picture, touched, restore, suffix, mode):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(picture).convert("L").convert(mode).save(path)
    fixed = restore(path)
    assert np.array_equal(np.ptp(fixed.after.view, axis=2), np.ptp(fixed.before.view, axis=2))
    assert (fixed.before.view.astype(int) - fixed.after.view)[touched].mean() == pytest.approx(42, abs=2)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bits_stay(tmp_path, picture, touched, restore, suffix, channels):
    path, pixels = tmp_path / f"a{suffix}", deepened(np.dstack([picture, picture])[..., :channels])
    cv2.imwrite(str(path), pixels)
    fixed = restore(path, corrections=[Correction(22, 14, np.full((24, 34, 3), -100 / 65535, np.float32))])
    pixels[touched, :3] -= 100
    assert np.array_equal(np.atleast_3d(cv2.imread(str(fixed.path), cv2.IMREAD_UNCHANGED)), pixels)


@pytest.mark.parametrize("layout", [{"byteorder": ">"}, {"tile": (32, 32), "compression": "zlib"}, {"bigtiff": True}])
def test_16_bit_tiff_layouts(tmp_path, picture, touched, restore, layout):
    pixels = deepened(picture)
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(pixels), extratags=[(274, "H", 1, 6)], **layout)
    fixed = restore(tmp_path / "a.tif")
    assert np.array_equal(tifffile.imread(fixed.path)[~touched], pixels[~touched])
    assert fixed.after.orientation == 1
    assert fixed.error.max() <= 1


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(SUFFIXES, 2)))
def test_another_suffix_converts(tmp_path, picture, restore, first, second):
    path, exif = tmp_path / f"a{first}", Image.Exif()
    exif[274] = 6
    Image.fromarray(picture).save(path, exif=exif)
    fixed = restore(path, second)
    assert Image.open(fixed.path).format == Image.registered_extensions()[second]
    assert fixed.error.mean() <= (2 if second == ".jpg" else 0)


def test_pages_and_channels_that_are_left_out_are_reported(tmp_path, picture, restore):
    tifffile.imwrite(tmp_path / "pages.tif", np.stack([picture, picture]))
    tifffile.imwrite(tmp_path / "mask.tif", np.dstack([picture, picture[..., 0]]), extrasamples=["unspecified"])
    for name in ("pages.tif", "mask.tif"):
        assert restore(tmp_path / name).message == "written as TIFF with the main picture only"


def test_conversion_says_what_it_lost(tmp_path, picture, restore):
    cv2.imwrite(str(tmp_path / "a.png"), deepened(np.array(in_mode(picture, "RGBA"))))
    assert restore(tmp_path / "a.png", ".jpg").message == "reduced to 8 bits; transparent parts filled with white"
    assert restore(tmp_path / "a.png", ".tif").after.pixels.dtype == np.uint16
    in_mode(picture, "CMYK").save(tmp_path / "b.tif")
    assert restore(tmp_path / "b.tif", ".png").message == "converted to sRGB"


@pytest.mark.parametrize(("true_format", "suffix"), [("PNG", ".webp"), ("JPEG", ".png"), ("WEBP", ".jpg")])
def test_misnamed_file_keeps_its_true_format(tmp_path, picture, restore, true_format, suffix):
    Image.fromarray(picture).save(tmp_path / f"a{suffix}", true_format, quality=95)
    fixed = restore(tmp_path / f"a{suffix}")
    assert Image.open(fixed.path).format == true_format
    assert fixed.error.mean() < 0.5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_pixel(tmp_path, restore, suffix):
    Image.new("RGB", (1, 1), (200, 150, 100)).save(tmp_path / f"a{suffix}")
    fixed = restore(tmp_path / f"a{suffix}", corrections=[Correction(0, 0, np.full((1, 1, 3), -0.2, np.float32))])
    assert fixed.error.max() <= 2


@pytest.mark.parametrize("deep", [False, True])
def test_heic(tmp_path, picture, touched, restore, deep):
    pillow_heif = pytest.importorskip("pillow_heif")
    exif = Image.Exif()
    exif.update({271: "Maker", 274: 6})
    pixels = np.rot90(deepened(picture) if deep else picture)
    source = pillow_heif.from_bytes("RGB;16" if deep else "RGB", pixels.shape[1::-1], pixels.tobytes())
    source.save(tmp_path / "a.heic", exif=exif.tobytes(), quality=90)
    fixed = restore(tmp_path / "a.heic")
    assert np.abs(fixed.before.view.astype(int) - picture).mean() < 3
    assert np.array_equal(fixed.before.pixels[~touched], fixed.after.pixels[~touched])
    assert (fixed.after.info["bit_depth"], fixed.after.exif[271]) == (10 if deep else 8, "Maker")
    assert fixed.error.max() <= 1
    assert restore(tmp_path / "a.heic", ".jpg").error.mean() < 2
