from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.deflare import deflare_files


@pytest.fixture
def photo(tmp_path, monkeypatch, tiny_flare_pipe):
    monkeypatch.chdir(tmp_path)
    tiny_flare_pipe.save_pretrained("model")
    Image.fromarray(data.rocket()[::2, ::2]).save("a.png")
    return data.rocket()[::2, ::2]


def deflared(*options):
    assert main(["deflare", "a.png", "-o", "out", "--model", "model", "--overwrite", *options]) == 0
    return np.asarray(Image.open("out/a.png")).astype(int)


def test_one_path_needs_no_list(tiny_flare_pipe, face, tmp_path):
    tiny_flare_pipe.save_pretrained(tmp_path / "model")
    Image.fromarray(face).save(tmp_path / "b.png")
    batch = deflare_files(str(tmp_path / "b.png"), tmp_path / "one", model=tmp_path / "model")
    assert [result.destination for result in batch.results] == [tmp_path / "one" / "b.png"]


def test_the_file_is_what_the_pipeline_gives_and_subtract_is_its_darkening_part(photo, tiny_flare_pipe):
    full = deflared("--layers")
    assert np.abs(full - tiny_flare_pipe(photo).images[0]).max() <= 1
    assert {path.name for path in Path("out/layers/a.png").iterdir()} == {"mask.png", "correction.png", "flare.png"}
    assert (full > photo).any()
    assert np.array_equal(deflared("--mode", "subtract"), np.minimum(full, photo))


def test_no_strength_copies_and_detect_writes_no_photo(photo):
    (copied,) = deflare_files(["a.png"], "out", model="model", strength=0).results
    (found,) = deflare_files(["a.png"], "found", model="model", mode="detect").results
    assert (copied.status, copied.destination.read_bytes()) == ("clean", Path("a.png").read_bytes())
    assert (found.status, found.destination.exists(), found.record.faces) == ("fixed", False, None)
    with pytest.raises(InputError, match="mode must be"):
        deflare_files(["a.png"], "out", model="model", mode="fast")
