import shutil

import lmdb
import numpy as np
import pytest
import torch
from PIL import Image

import dl2g_plugin
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.options import Datasets
from dl2g_plugin.training.datasets.samples import checked


@pytest.fixture
def root(write_pairs, tmp_path):
    return write_pairs(tmp_path / "pairs", 3)


def to_lmdb(folder):
    path, files = folder.with_suffix(".lmdb"), sorted(folder.iterdir())
    with lmdb.open(str(path), map_size=2**24) as database, database.begin(write=True) as writer:
        for file in files:
            writer.put(file.stem.encode(), file.read_bytes())
    (path / "meta_info.txt").write_text("".join(f"{file.name} (256,256,3) 1\n" for file in files))
    return path


def build(kind, root, phase="val", **extra):
    dl2g_plugin.register()
    options = {"type": "PairedGlareDataset", "dataroot": str(root), "view": "whole"}
    if kind != "ours":
        folders = [(to_lmdb if kind == "lmdb" else str)(root / name) for name in ("specular", "gt")]
        options = {"type": "PairedImageDataset", "io_backend": {"type": kind}, "gt_size": 64}
        options |= {"dataroot_lq": str(folders[0]), "dataroot_gt": str(folders[1])}
    return seeded_dataset(Datasets.check({"train": options | extra, "val": options | extra}, "")[phase], 0)


def load(*args, **options):
    dataset = build(*args, **options)
    return [checked(dataset[index, index]) for index in range(len(dataset))]


def tensor(path):
    return torch.from_numpy(np.array(Image.open(path))).permute(2, 0, 1) / 255


@pytest.mark.parametrize("kind", ["ours", "disk", "lmdb"])
def test_samples_hold_their_files(root, kind):
    sample = load(kind, root)[2]
    torch.testing.assert_close(sample["lq"], tensor(root / "specular" / "00002.png"))
    torch.testing.assert_close(sample["gt"], tensor(root / "gt" / "00002.png"))
    assert 0 < sample["masks"][1].sum() < 2500


@pytest.mark.parametrize("kind", ["ours", "disk", "lmdb"])
@pytest.mark.parametrize("fault", ["missing", "size", "corrupt", "empty"])
def test_each_fault_names_its_file(root, kind, fault):
    target = root / "gt" / "00001.png"
    if fault == "missing":
        target.rename(target.with_name("00009.png"))  # The counts still agree.
    elif fault == "size":
        Image.open(target).resize((300, 300)).save(target)
    elif fault == "corrupt":
        target.write_bytes(target.read_bytes()[:999])
    else:
        shutil.rmtree(root / "gt")
        (root / "gt").mkdir()
    with pytest.raises(InputError, match="gt" if fault == "empty" else "00001"):
        load(kind, root)


def test_pairing_is_by_name_whatever_the_suffix_or_the_clutter(root):
    Image.open(root / "specular" / "00000.png").save(root / "specular" / "00000.BMP")
    (root / "specular" / "00000.png").unlink()
    for clutter in (".DS_Store", "._00001.png", "Thumbs.db"):
        (root / "gt" / clutter).write_bytes(b"x")
    torch.testing.assert_close(load("ours", root)[0]["lq"], tensor(root / "specular" / "00000.BMP"))


def test_masks_are_given_for_reyer_and_only_taught_for_shiq(root, write_pairs, tmp_path):
    assert load("ours", root)[0]["edit_mask"].any()
    assert "edit_mask" not in load("ours", root, use_masks=False)[0]
    (sample,) = load("ours", write_pairs(tmp_path / "shiq", 1, shiq=True))
    assert "edit_mask" not in sample
    assert sample["masks"][0].any()
    torch.testing.assert_close(sample["gt"], tensor(tmp_path / "shiq" / "00000_D.png"))


def test_the_band_view_holds_both_lenses(root):
    sample = load("ours", root, view="band")[0]
    assert sample["lq"].shape == (3, 80, 160)
    assert min(half.sum() for half in sample["edit_mask"].chunk(2, -1)) > 400


def test_basicsrs_augmentation_follows_the_position(root):
    dataset = build("disk", root, "train")
    assert torch.equal(dataset[5, 0]["lq"], dataset[5, 0]["lq"])
    assert not torch.equal(dataset[5, 0]["lq"], dataset[6, 0]["lq"])
