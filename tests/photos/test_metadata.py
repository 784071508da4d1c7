import struct
from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin
from PIL.ExifTags import IFD
from PIL.PngImagePlugin import PngInfo

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b"<x:xmpmeta><dc:title>Ada</dc:title></x:xmpmeta>"
XMP_WITH_THUMBNAIL = XMP.replace(b"<dc:", b"<xmp:Thumbnails>\nstale</xmp:Thumbnails><dc:")
IPTC = b"\x1c\x02\x78\x00\x07Caption"
RESOURCES = b"8BIM\x04\x0c\0\0\0\0\0\x05stale\0" + b"8BIM\x04\x04\x02ab\0\0\0\0\x0c" + IPTC


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


@pytest.fixture
def exif():
    """EXIF with a lens, a position and, as cameras write it, a thumbnail in a second directory."""
    tags, thumbnail = Image.Exif(), BytesIO()
    tags.update({271: "Maker", IFD.Exif: {42036: "85 mm", IFD.Interop: {1: "R98"}}, IFD.GPSInfo: {1: "N"}})
    Image.new("RGB", (8, 8)).save(thumbnail, "JPEG", comment="stale")
    tiff = bytearray(tags.tobytes()[6:])
    struct.pack_into(">I", tiff, 10 + 12 * len(tags), len(tiff))
    tiff += struct.pack(">H HHII HHII I", 2, 513, 4, 1, len(tiff) + 30, 514, 4, 1, thumbnail.tell(), 0)
    return b"Exif\0\0" + tiff + thumbnail.getvalue()


@pytest.mark.parametrize("second", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("first", [".jpg", ".png", ".tif", ".webp"])
def test_metadata_is_kept_without_thumbnails(tmp_path, picture, exif, restore, first, second):
    path, text = tmp_path / f"a{first}", PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP_WITH_THUMBNAIL.decode())
    if first == ".tif":
        tags = Image.Exif()
        tags.load(exif)
        tags[700] = XMP_WITH_THUMBNAIL
        exif = tags.tobytes()
    Image.fromarray(picture).save(
        path, exif=exif, xmp=XMP_WITH_THUMBNAIL, pnginfo=text, icc_profile=ICC, dpi=(300, 300)
    )
    fixed = restore(path, second)
    image = Image.open(fixed.path)
    tags = image.getexif()
    assert (tags[271], tags.get_ifd(IFD.Exif)[42036], tags.get_ifd(IFD.GPSInfo)[1]) == ("Maker", "85 mm", "N")
    assert (image.info["xmp"], image.info["icc_profile"]) == (XMP, ICC)
    if ".webp" not in (first, second):
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert b"stale" in fixed.before.data
    assert b"stale" not in fixed.after.data
    assert not tags.get_ifd(IFD.IFD1)


def test_jpeg_keeps_iptc_and_any_number_of_other_segments(tmp_path, picture, restore):
    path = tmp_path / "a.jpg"
    Image.fromarray(picture).save(path)
    others = b"".join(segment(0xE9, b"private %d" % n) for n in range(60)) + segment(0xFE, b"comment")
    photoshop = b"".join(segment(0xED, b"Photoshop 3.0\0" + part) for part in (RESOURCES[:14], RESOURCES[14:]))
    data = path.read_bytes()
    path.write_bytes(data[:20] + segment(0xE0, b"JFXX\0stale") + others + photoshop + data[20:])
    fixed = restore(path)
    assert IptcImagePlugin.getiptcinfo(Image.open(fixed.path)) == {(2, 120): b"Caption"}
    assert others in fixed.after.data
    assert b"stale" not in fixed.after.data
    assert fixed.after.data.count(b"JFIF") == 1


def test_16_bit_tiff_keeps_iptc(tmp_path, picture, restore):
    tags = [(33723, "I", 3, np.frombuffer(IPTC, "<u4").tolist()), (34377, "B", len(RESOURCES), RESOURCES)]
    tifffile.imwrite(tmp_path / "a.tif", picture.astype(np.uint16) * 257, extratags=tags, resolution=(240, 240))
    fixed = restore(tmp_path / "a.tif")
    image = Image.open(fixed.path)
    assert IptcImagePlugin.getiptcinfo(image) == {(2, 120): b"Caption"}
    assert image.info["dpi"] == (240, 240)
    assert b"stale" not in fixed.after.data


def test_16_bit_png_keeps_metadata_and_orientation(tmp_path, picture, restore):
    path, text, exif = tmp_path / "a.png", PngInfo(), Image.Exif()
    text.add_text("Author", "Ada")
    exif[274] = 6
    Image.fromarray(picture[..., 0].astype(np.uint16) * 257).save(path, pnginfo=text, exif=exif, dpi=(254, 254))
    fixed = restore(path)
    image = Image.open(fixed.path)
    assert (image.text, image.getexif()[274], image.info["dpi"]) == ({"Author": "Ada"}, 6, (254, 254))
    assert fixed.after.view.shape == (101, 75, 3)
    assert cv2.imread(str(fixed.path), cv2.IMREAD_UNCHANGED).dtype == np.uint16


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_damaged_exif_does_not_stop_the_fix(tmp_path, picture, exif, restore, suffix):
    for damaged in (b"Exif\0\0nonsense", exif[:12], exif[:30]):
        Image.fromarray(picture).save(tmp_path / f"a{suffix}", exif=damaged, quality=95)
        assert restore(tmp_path / f"a{suffix}").error.mean() < 0.5
