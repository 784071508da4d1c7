import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.errors import InputError
from dl2g_plugin.zoo.catalogue import WEIGHTS

IMAGE = np.random.default_rng(0).random((20, 30, 3))


def run(pipe):
    return pipe(IMAGE, aligned=True, generator=torch.Generator().manual_seed(0), output_type="np").images


@pytest.fixture
def saved(tiny_pipe, tmp_path):
    tiny_pipe.save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


def test_save_pretrained_round_trips(tiny_pipe, saved, tmp_path):
    loaded = DL2GPipeline.from_pretrained(saved)
    np.testing.assert_allclose(run(loaded), run(tiny_pipe), atol=0.01)
    loaded.register_to_config(formulation={"steps": 3}, glare_threshold=0.9)
    loaded.save_pretrained(tmp_path / "again")
    assert np.array_equal(run(DL2GPipeline.from_pretrained(str(tmp_path / "again"))), run(loaded))


def test_stages_can_be_left_out(saved, tmp_path):
    DL2GPipeline.from_pretrained(saved, lsdm=None, gcr=None).save_pretrained(tmp_path / "dem")
    (face,) = DL2GPipeline.from_pretrained(tmp_path / "dem")(IMAGE, aligned=True).faces[0]
    np.testing.assert_allclose(face.gcr, face.dem, atol=1e-6)


@pytest.mark.parametrize("stage", ["dem", "lsdm", "gcr"])
@pytest.mark.parametrize("damage", ["tensor", "truncated", "file"])
def test_incomplete_weights_are_an_error(saved, stage, damage):
    path = saved / stage / "diffusion_pytorch_model.safetensors"
    if damage == "tensor":
        save_file({key: value.clone() for key, value in list(load_file(path).items())[1:]}, path)
    elif damage == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    else:
        path.unlink()
    with pytest.raises(InputError, match=f"{stage}.*incomplete"):
        DL2GPipeline.from_pretrained(saved)


@pytest.mark.parametrize("name", ["dl2g-smal", "./missing", "/no/such/folder"])
def test_a_wrong_name_is_an_error_without_asking_the_hub(name):
    with pytest.raises(InputError, match=f"{name}: not a folder.*dl2g-small"):
        DL2GPipeline.from_pretrained(name)


def test_a_hub_id_loads_from_the_hub_cache(saved, tmp_path):
    expected, repository, commit = run(DL2GPipeline.from_pretrained(saved)), tmp_path / "models--owner--model", "a" * 40
    (repository / "snapshots").mkdir(parents=True)
    saved.rename(repository / "snapshots" / commit)
    loaded = DL2GPipeline.from_pretrained("owner/model", revision=commit, cache_dir=tmp_path, local_files_only=True)
    assert np.array_equal(run(loaded), expected)


def test_bundled_weights_are_small_fp16_safetensors():
    files = list(WEIGHTS.rglob("*.safetensors"))
    assert len(files) == 5
    assert sum(path.stat().st_size for path in files) < 30e6
    assert {tensor.dtype for path in files for tensor in load_file(path).values()} == {torch.float16, torch.int64}


def test_help_needs_no_torch_and_restoring_no_basicsr():
    script = """
import sys, dl2g_plugin.cli.dl2g, dl2g_plugin.cli.basicsr
assert "torch" not in sys.modules
import dl2g_plugin.jobs.restore, dl2g_plugin.jobs.demo, dl2g_plugin.jobs.synth
assert not {"basicsr", "mmengine", "dl2g_plugin.training"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_saved_weights_are_as_readable_as_their_config(saved):
    assert len({path.stat().st_mode for path in saved.glob("*/*")}) == 1


def test_weights_of_another_shape_are_an_error(saved):
    config = saved / "gcr" / "config.json"
    config.write_text(config.read_text().replace("16", "32"))
    with pytest.raises(InputError, match="shape"):
        DL2GPipeline.from_pretrained(saved)
