import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from skimage import data

from dl2g_plugin.imaging.band import resize
from dl2g_plugin.imaging.colour import to_float, to_linear
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.enlarging import SmoothChange
from dl2g_plugin.photos import profiles
from dl2g_plugin.photos.editing import corrected_pixels
from dl2g_plugin.photos.matrix_profiles import matrix_profile
from dl2g_plugin.photos.profiles import add_levels, native_change, render
from dl2g_plugin.photos.reading import read_photo

D50 = (0.9642, 1, 0.8249)
# Gamma, and the red, green and blue primaries in XYZ under D50.
SPACES = {
    "Adobe RGB": (2.2, [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)]),
    "P3": (2.2, [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]),
    "ProPhoto": (1.8, [(0.7977, 0.2880, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)]),
}


def profile(gamma, primaries=None, black=0):
    """A matrix profile, or a grey one without primaries."""

    def xyz(values):
        return b"XYZ " + struct.pack(">4x3i", *(round(value * 65536) for value in values))

    curve = b"curv" + struct.pack(">4xIH2x", 1, round(gamma * 256))
    if black:
        light = black + (1 - black) * np.linspace(0, 1, 256) ** gamma
        curve = b"curv" + struct.pack(">4xI", 256) + (light * 65535).astype(">u2").tobytes()
    tags = {b"wtpt": xyz(D50)} | ({} if primaries else {b"kTRC": curve})
    for letter, primary in zip([b"r", b"g", b"b"], primaries or [], strict=False):
        tags |= {letter + b"XYZ": xyz(primary), letter + b"TRC": curve}
    table, body, start = len(tags).to_bytes(4), b"", 132 + 12 * len(tags)
    for name, value in tags.items():
        table, body = table + name + struct.pack(">II", start + len(body), len(value)), body + value
    kind = b"mntr" + (b"RGB " if primaries else b"GRAY") + b"XYZ "
    header = struct.pack(">I4xI12s12x4s28x12s48x", start + len(body), 0x02100000, kind, b"acsp", xyz(D50)[8:])
    return header + table + body


@pytest.mark.parametrize("black", [0, 0.01, 0.3])
@pytest.mark.parametrize("space", SPACES)
def test_wide_gamut_is_shown_as_pillow_shows_it(space, black, monkeypatch):
    colour = np.random.default_rng(0).integers(256, size=(300, 200, 3), dtype=np.uint8)
    icc = profile(*SPACES[space], black)
    if black:  # Or Pillow would interpolate in a coarse table.
        monkeypatch.setattr(profiles, "_FLAGS", profiles._FLAGS | ImageCms.Flags.NOOPTIMIZE)
    ours = profiles.render(colour, icc)
    monkeypatch.setattr(profiles, "matrix_profile", lambda icc: None)
    assert np.abs(profiles.render(colour, icc).astype(int) - ours).max() <= 2


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_wide_gamut_gets_the_same_visible_fix(tmp_path, picture, touched, restore, space, suffix):
    path, icc = tmp_path / f"a{suffix}", profile(*SPACES[space])
    (tmp_path / "space.icc").write_bytes(icc)
    wide = ImageCms.profileToProfile(Image.fromarray(picture), ImageCms.createProfile("sRGB"), f"{tmp_path}/space.icc")
    if suffix == ".tif":
        tifffile.imwrite(path, np.array(wide).astype(np.uint16) * 257, iccprofile=icc)
    else:
        wide.save(path, icc_profile=icc, quality=98, subsampling=0)
    fixed = restore(path)
    assert np.abs(fixed.before.view.astype(int) - picture).mean() < 1.5
    assert fixed.error[touched].mean() < 1.5
    assert not fixed.error[50:].any()
    assert fixed.after.icc == icc


@pytest.mark.parametrize("space", SPACES)
def test_colours_outside_srgb_are_not_clipped(tmp_path, touched, restore, space):
    Image.new("RGB", (101, 75), (20, 220, 20)).save(tmp_path / "a.png", icc_profile=profile(*SPACES[space]))
    pixels = restore(tmp_path / "a.png").after.pixels
    assert (pixels[~touched] == (20, 220, 20)).all()
    assert pixels[touched][:, 0].max() <= 20  # The nearest green in sRGB has a red of about 100.
    assert pixels[touched][:, 1].max() < 190


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("vivid", [(255, 140, 10), (20, 60, 240)])
def test_darkening_a_vivid_colour_leaves_no_cast(space, vivid):
    colour, icc = np.array([[vivid]], np.uint8), profile(*SPACES[space])
    view = render(colour, icc)
    result = add_levels(colour, native_change(colour, to_float(view) * -0.9, icc))
    # Not exactly: the dimmed colour keeps its own hue, which the view had clipped.
    assert np.abs(render(result, icc) - view * 0.1).max() < 14


@pytest.mark.parametrize("space", [*SPACES, "grey"])
def test_a_smooth_change_leaves_16_bits_smooth(space):
    along, icc = np.linspace(0, 1, 4000)[None, :, None], profile(*SPACES.get(space, [1.8]))
    ramp = ((np.array([0.3, 0.25, 0.2][: 3 if space in SPACES else 1]) + 0.1 * along) * 65535).astype(np.uint16)
    change = native_change(ramp, (-0.05 - 0.1 * along).repeat(3, 2).astype(np.float32), icc)
    assert np.abs(np.diff(change * 65535, axis=1)).max() < 16


@pytest.mark.parametrize("space", [*SPACES.values(), (1.0, SPACES["P3"][1])], ids=[*SPACES, "linear"])
def test_a_smooth_change_converted_at_its_own_size_matches_one_converted_at_every_pixel(tmp_path, space):
    Image.fromarray(data.coffee()).save(tmp_path / "a.png", icc_profile=profile(*space))
    photo = read_photo(tmp_path / "a.png")
    reduced = to_float(resize(photo.view, 128, 128))
    change = SmoothChange.fit(reduced, (reduced - 1) * reduced * np.linspace(0, 0.6, 128, dtype=np.float32)[:, None])
    quick, exact = (corrected_pixels(photo, edit).astype(int) for edit in (change, change.corrections(photo.view)))
    assert np.abs(exact - photo.pixels).mean() > 5
    assert np.abs(quick - exact).mean() < 0.7
    assert np.percentile(np.abs(quick - exact), 99) <= 4
    assert np.abs((quick - exact).mean((0, 1))).max() < 0.3  # No cast.


def test_a_parametric_curve_is_read():
    srgb = matrix_profile(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    np.testing.assert_allclose(srgb.curve.light, to_linear(np.linspace(0, 1, 65536)), atol=1e-4)
    np.testing.assert_allclose(srgb.to_srgb, np.eye(3), atol=1e-3)


@pytest.mark.parametrize(("channels", "icc"), [(1, profile(1.8)), (3, profile(*SPACES["P3"]))], ids=["L", "RGB"])
def test_a_profile_of_look_up_tables_gets_the_same_fix_in_8_bits(picture, channels, icc, monkeypatch):
    colour, delta = picture[..., :channels], np.full(picture.shape, -0.1, np.float32)
    exact = native_change(colour, delta, icc)
    monkeypatch.setattr(profiles, "matrix_profile", lambda icc: None)
    assert np.abs(native_change(colour, delta, icc) - exact).mean() < 1.5 / 255


@pytest.mark.parametrize(
    ("mode", "icc"), [("L", profile(1.8)), ("RGB", profile(*SPACES["ProPhoto"]))], ids=["L", "RGB"]
)
def test_grey_photo_with_a_profile(tmp_path, picture, touched, restore, mode, icc):
    Image.fromarray(picture).convert("L").convert(mode).save(tmp_path / "a.png", icc_profile=icc)
    fixed = restore(tmp_path / "a.png")
    assert not np.ptp(fixed.after.pixels, axis=2).any()
    assert (fixed.before.view.astype(int) - fixed.after.view)[touched] == pytest.approx(42, abs=2)


@pytest.mark.parametrize("icc", [b"damaged", profile(1.8)], ids=["damaged", "grey"])
def test_unusable_profile_is_taken_for_srgb_and_kept(tmp_path, picture, restore, icc):
    Image.fromarray(picture).save(tmp_path / "a.png", icc_profile=icc)
    fixed = restore(tmp_path / "a.png")
    assert np.array_equal(fixed.before.view, picture)
    assert fixed.after.icc == icc


@pytest.mark.parametrize("shift", [-0.3, 0.3])
def test_cmyk_reaches_what_colour_inks_alone_cannot(tmp_path, touched, restore, shift):
    Image.new("CMYK", (101, 75), (10, 40, 60, 120)).save(tmp_path / "a.tif")
    fixed = restore(tmp_path / "a.tif", corrections=[Correction(22, 14, np.full((24, 34, 3), shift, np.float32))])
    assert fixed.error.max() <= 1
    assert (np.sign(fixed.after.pixels[touched, 3] - 120.0) == -np.sign(shift)).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_adding_levels_rounds_and_clips_at_any_shape(dtype):
    rng, peak = np.random.default_rng(0), np.iinfo(dtype).max
    for shape in np.ndindex(5, 5, 4):
        colour = rng.integers(0, peak, np.add(shape, 1), dtype)
        change = rng.uniform(-1, 1, colour.shape).astype(np.float32)
        assert np.abs(add_levels(colour, change) - (colour + change * float(peak)).clip(0, peak)).max() < 0.51
