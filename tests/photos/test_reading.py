import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.formats import heif
from dl2g_plugin.photos.reading import list_photos, read_photo

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".bmp"]


def test_listing_is_sorted_recursive_and_only_photos(tmp_path):
    photos = ["a.JPG", "b/c.jpeg", "d.png/e.tif"]
    for name in [*reversed(photos), "a.xmp", "a.CR3", "._a.JPG", ".cache/f.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_photos(tmp_path) == [tmp_path / name for name in photos]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_view_and_result_are_upright(tmp_path, picture, restore, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(picture).save(path, exif=exif, **{"quality": 95} if suffix == ".jpg" else {})
    fixed = restore(path)
    for file, photo in ((path, fixed.before), (fixed.path, fixed.after)):
        assert np.array_equal(photo.view, ImageOps.exif_transpose(Image.open(file)))
    assert fixed.error.mean() < 0.5


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_empty_and_truncated_files_are_one_line_errors(tmp_path, picture, suffix, share):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(picture).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=rf"^.*a\{suffix}: .+\Z"):
        read_photo(path)


def test_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.jpg: No such file"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_huge_photo_is_refused_from_its_header(tmp_path, side):
    path = tmp_path / "a.png"
    Image.new("L", (1, 1)).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])
    with pytest.raises(InputError, match="larger than 250 megapixels"):
        read_photo(path)


@pytest.mark.parametrize(
    ("shape", "dtype", "layout"),
    [
        ((8, 8), np.float32, {}),
        ((8, 8), np.uint16, {"photometric": "miniswhite"}),
        ((8, 8, 4), np.uint16, {"photometric": "separated"}),
        ((3, 8, 8), np.uint16, {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_unsupported_samples_are_refused_rather_than_mangled(tmp_path, shape, dtype, layout):
    tifffile.imwrite(tmp_path / "a.tif", np.ones(shape, dtype), **layout)
    with pytest.raises(InputError, match="not supported"):
        read_photo(tmp_path / "a.tif")


def test_heic_without_its_library_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    heif.cache_clear()
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(12))
    with pytest.raises(InputError, match=r"a\.heic: .*pip install pillow-heif"):
        read_photo(tmp_path / "a.heic")


def test_file_handling_does_not_import_torch():
    code = "import sys, dl2g_plugin.photos.batch; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
