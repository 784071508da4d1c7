from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.processing import Edit
from dl2g_plugin.photos.reading import read_photo


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(".jpg", "RGB"), (".jpg", "CMYK"), (".png", "LA"), (".png", "P"), (".webp", "RGB"), (".tif", "16 bits")],
)
def test_the_correction_through_the_mask_rebuilds_the_result_exactly(tmp_path, picture, restore, suffix, mode):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif.update({274: 6, 315: "Private Name"})
    if mode == "16 bits":
        cv2.imwrite(str(path), picture.astype(np.uint16) * 255)
    else:
        Image.fromarray(picture).convert(mode).save(path, exif=exif)
    fixed = restore(path, layers=True)
    layer, mask = map(read_photo, sorted(fixed.layers.iterdir()))
    before, after, new = (photo.split(photo.upright)[0] for photo in (fixed.before, fixed.after, layer))
    assert np.array_equal(np.where(mask.pixels == 255, new, before), after)
    assert 0 < mask.pixels.mean() < 128
    assert mode == "CMYK" or np.array_equal(layer.pixels[..., -1:] > 0, mask.pixels > 0)
    assert b"Private" not in layer.data + mask.data


def test_the_flare_layer_is_the_light_that_was_taken_away(tmp_path, picture, touched, restore):
    Image.fromarray(picture).save(tmp_path / "a.png")
    fixed = restore(tmp_path / "a.png", faces=None, layers=True)
    flare = read_photo(fixed.layers / "flare.png").view
    np.testing.assert_allclose(to_linear(fixed.after.view) + to_linear(flare), to_linear(picture), atol=0.003)
    assert np.array_equal(flare.any(2), touched)


def test_layers_can_be_added_later_and_never_outlive_their_result(create, darken, correction):
    def run(edit=darken, **options):
        (result,) = run_batch([Path("a.png")], Path("out"), edit, **options).results
        return result.status, len(list(Path("out").glob("layers/a.png/*")))

    def darken_twice(view):
        return Edit([], [correction] * 2)

    create("a.png")
    assert run() == ("fixed", 0)
    assert run(darken_twice, layers=True) == ("error", 0)
    assert run(layers=True) == run(None, layers=True) == ("skipped", 2)
    assert run(darken_twice, overwrite=True) == ("fixed", 0)


def test_layers_replace_no_input_and_no_result(create, darken):
    create("in/a.png", "in/layers/a.png", "other/a.png", "out/layers/a.png/mask.png")
    with pytest.raises(InputError, match="both for a result and for layers"):
        run_batch([Path("in")], Path("new"), darken, layers=True)
    with pytest.raises(InputError, match="would overwrite the input"):
        run_batch([Path("other"), Path("out/layers")], Path("out"), darken, layers=True)
