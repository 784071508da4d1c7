from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import dl2g_plugin
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.photos.portraits import read_labels
from dl2g_plugin.synthesis.eyeglass.canvas import FaceCanvas
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.training.datasets.glare import SyntheticGlareDataset
from dl2g_plugin.training.datasets.sampler import step_batches


def test_basicsr_builds_our_classes():
    dl2g_plugin.register()
    dl2g_plugin.register()
    from basicsr.archs import build_network
    from basicsr.data import build_dataset

    assert isinstance(build_network({"type": "DEM"}), dl2g_plugin.DEM)
    assert isinstance(build_network({"type": "GCR"}), dl2g_plugin.GCR)
    dataset = build_dataset({"type": "SyntheticGlareDataset", "name": "demo", "dataroot_gt": "demo"})
    assert dataset[0]["lq"].shape == (3, 80, 160)


def test_samples_depend_on_their_index_alone_and_include_negatives():
    dataset = SyntheticGlareDataset({"dataroot_gt": "demo", "num_samples": 60})
    samples = list(dataset)
    assert all(torch.equal(value, samples[7][key]) for key, value in dataset[7].items())
    negatives = [sample for sample in samples if torch.equal(sample["lq"], sample["gt"])]
    assert 3 < len(negatives) < 25
    assert not any(sample["masks"][1:].any() for sample in negatives)
    assert all((sample["eyewear"] == 1) == sample["masks"][0].any() for sample in samples)


@pytest.mark.parametrize(("tight", "shape"), [(False, (80, 160)), (True, (48, 128))])
def test_hidden_eyes_are_lost_and_a_tight_band_keeps_the_lenses(tight, shape):
    options = {"dataroot_gt": "demo", "num_samples": 30, "negatives": False, "tight": tight}
    usual, hidden = (list(SyntheticGlareDataset(options | {"hidden_eyes": share})) for share in (0, 1))
    assert {plane.shape[1:] for sample in hidden for plane in sample.values() if plane.ndim} == {shape}
    assert np.mean([sample["masks"][0].sum() for sample in usual]) > 0.6 * 56**2 * 0.8
    lost = [np.mean([sample["masks"][2].sum() > 10 for sample in samples]) for samples in (usual, hidden)]
    assert lost[0] < 0.7 < 0.85 < lost[1]


def test_real_lenses_stay_on_their_outlines_when_the_face_is_stretched(tmp_path, face, eyes):
    worn = render_pair(face, eyes, np.random.default_rng(11), glare=False)
    Image.fromarray(worn.input).save(tmp_path / "clean.png")
    dataset = SyntheticGlareDataset({"dataroot_gt": str(tmp_path), "num_samples": 12, "tight": True})
    (portrait,) = dataset.portraits["faint"]
    painted = FaceCanvas(portrait.image.shape, portrait.eyes).fill(portrait.lenses)
    dataset.portraits["faint"] = [replace(portrait, image=np.dstack([to_uint8(painted * 0.8)] * 3))]
    for sample in dataset:
        bright, lens = sample["gt"][1] > sample["gt"][1].max() / 2.2, sample["masks"][0] > 0.5
        assert (bright & lens).sum() > 0.93 * (bright | lens).sum()


def test_validation_photos_are_kept_out_of_training(tmp_path, face):
    for index in range(6):
        Image.fromarray(face).save(tmp_path / f"{index}.png")
    train, val = (
        {
            p.name
            for p in SyntheticGlareDataset({"dataroot_gt": str(tmp_path), "holdout": 0.05, "phase": phase}).portraits[
                "none"
            ]
        }
        for phase in ("train", "val")
    )
    assert (len(train), len(val), len(train | val)) == (4, 2, 6)


def test_worn_glasses_are_traced_and_their_own_glare_stays_out_of_the_loss(tmp_path, face, eyes, pair):
    Image.fromarray(render_pair(face, eyes, np.random.default_rng(11), glare=False).input).save(tmp_path / "clean.png")
    Image.fromarray(pair.input).save(tmp_path / "shiny.png")
    dataset = SyntheticGlareDataset({"dataroot_gt": str(tmp_path), "num_samples": 60})
    assert {label: [p.name for p in faces] for label, faces in dataset.portraits.items()} == {
        "faint": ["clean.png"],
        "glare": ["shiny.png"],
    }
    shiny = [sample for sample in dataset if sample["known"].mean() < 0.9]
    assert shiny
    assert all((sample["masks"][0] * sample["known"][0]).sum() < 5 for sample in shiny)


def test_labels_as_a_spreadsheet_saves_them(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("file,eyewear\nfaces\\a.jpg, Clear\n,\nb.jpg,none\n", "utf-8-sig", newline="\r\n")
    assert read_labels([table]) == {"a.jpg": "clear", "b.jpg": "none"}
    table.write_text("file,eyewear\na.jpg,shiny\n")
    with pytest.raises(InputError, match="line 2: 'shiny'"):
        read_labels([table])
    table.write_text("file,eyewear\né.jpg,none\n", "cp1252")
    with pytest.raises(InputError, match="not UTF-8"):
        read_labels([table])


def test_batches_are_full_shared_out_and_resumable():
    ranks = [list(step_batches(24, 4, range(9), 0, rank, 2)) for rank in (0, 1)]
    assert sorted(index for batches in ranks for batch in batches[:3] for _, index in batch) == list(range(24))
    assert list(step_batches(24, 4, range(5, 9), 0, 1, 2)) == ranks[1][5:]
    assert [len(batch) for batch in step_batches(3, 8, range(2), 0)] == [8, 8]
