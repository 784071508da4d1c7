import struct
import subprocess
import sys
import tracemalloc
import zlib
from contextlib import nullcontext

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.enlarging import SmoothChange
from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.formats import heif
from dl2g_plugin.photos.listing import list_photos
from dl2g_plugin.photos.processing import Edit
from dl2g_plugin.photos.reading import read_photo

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


@pytest.mark.parametrize(("width", "cause"), [(20_001, "larger than 250 megapixels"), (20_000, None)])
def test_the_limit_is_exact_and_a_huge_jpeg_is_never_loaded(tmp_path, monkeypatch, width, cause):
    path, decoded = tmp_path / "a.jpg", []
    Image.new("L", (8, 8)).save(path)
    size = b"\xff\xc0\0\x0b\x08"
    path.write_bytes(path.read_bytes().replace(size + b"\0\x08\0\x08", size + struct.pack(">HH", 12_500, width)))
    monkeypatch.setattr("dl2g_plugin.photos.reading.decode", decoded.append)
    with pytest.raises(InputError, match=cause) if cause else nullcontext():
        read_photo(path)
    assert len(decoded) == (cause is None)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_memory_is_a_few_copies_of_the_pixels(tmp_path, picture, suffix):
    change, peaks = SmoothChange(*np.full((3, 8, 8, 3), -0.1, np.float32)), []
    for side in (1300, 2600):
        Image.fromarray(picture).resize((side, side), 0).save(path := tmp_path / f"{side}{suffix}")
        tracemalloc.start()
        batch = run_batch([path], tmp_path / "out", lambda view: Edit(None, change.corrections(view)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert batch.results[0].status == "fixed"
    assert (peaks[1] - peaks[0]) / (2600**2 - 1300**2) < 6 * 3  # Two float32 copies would take 24 bytes a pixel.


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
