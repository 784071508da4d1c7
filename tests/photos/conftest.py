"""A generated picture, and a stand-in for the networks that darkens one rectangle."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.imaging.correction import Correction, apply_corrections
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.processing import Edit, Face
from dl2g_plugin.photos.reading import read_photo

FACE = Face(None, EyeShares())


@pytest.fixture
def picture():
    """Smooth colour with grain, 75x101, so that no side is a whole number of JPEG blocks."""
    y, x = np.mgrid[:75, :101]
    smooth = np.dstack([110 + x, 100 + y, 190 - (x + y) / 2])
    return (smooth + np.random.default_rng(0).normal(0, 2, (75, 101, 1))).astype(np.uint8)


@pytest.fixture
def create(tmp_path, monkeypatch, picture):
    """Save the picture under each name, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def save(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(path)

    return save


@pytest.fixture
def correction():
    delta = np.zeros((30, 40, 3), np.float32)
    delta[3:-3, 3:-3] = np.array([-26, -51, -38]) / 255
    return Correction(left=19, top=11, delta=delta)


@pytest.fixture
def touched(picture, correction):
    mask = np.zeros(picture.shape[:2], bool)
    mask[correction.window] = correction.delta.any(axis=2)
    return mask


@pytest.fixture
def darken(correction):
    return lambda view: Edit([FACE], [correction])


@pytest.fixture
def restore(tmp_path, correction):
    """Correct one file. `error` is how far each pixel of the result looks from the corrected view."""

    def run(source, suffix=None, corrections=(correction,), faces=(FACE,), **options):
        out = tmp_path / "out" / (source.stem + (suffix or source.suffix))
        (result,) = run_batch(
            [source], out, lambda view: Edit(faces, list(corrections)), overwrite=True, **options
        ).results
        assert result.status == "fixed", result.message
        before, after = read_photo(source), read_photo(out)
        error = np.abs(after.view.astype(int) - apply_corrections(before.view, corrections))
        layers = out.parent / "layers" / out.name
        return SimpleNamespace(path=out, layers=layers, message=result.message, before=before, after=after, error=error)

    return run
