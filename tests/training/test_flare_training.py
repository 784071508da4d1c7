from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from skimage.metrics import structural_similarity

import dl2g_plugin
from dl2g_plugin.cli import basicsr, dl2g
from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.evaluate_flare import evaluate_flare_folder
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.samples import collate
from dl2g_plugin.training.losses import dissimilarity
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import Options

OPTIONS = Path(__file__).parents[2] / "options"
TINY = ["network_g:widths=[16,16,16]", "network_g:depths=[1,1,1]", "network_g:size=128", "datasets:train:gt_size=64"]
STARTER = [*TINY, "datasets:train:gt_size=128"]
PAPER_RUNS = sorted((OPTIONS / "paper" / "flare").rglob("*.yml"))


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    """The papers' folders, with our own templates in them."""
    dl2g_plugin.register()
    root = tmp_path_factory.mktemp("flare") / "datasets"
    assert dl2g.main(["synth", "flare", "-o", str(root / "PBFG"), "-n", "2", "--size", "96"]) == 0
    for theirs, ours in {
        "Flare7K/Scattering_Flare/Compound_Flare": "glare/compound_glare",
        "Flare7K/Scattering_Flare/Light_Source": "glare/light_source",
        "Flare7K/Reflective_Flare": "flare",
        "Flare-R/Compound_Flare": "glare/compound_glare",
        "Flare-R/Light_Source": "glare/light_source",
    }.items():
        (root / "Flare7Kpp" / theirs).mkdir(parents=True)
        for path in (root / "PBFG" / ours).iterdir():
            (root / "Flare7Kpp" / theirs / path.name).write_bytes(path.read_bytes())
    (root / "Flickr24K").mkdir()
    for index in range(3):
        Image.fromarray(data.rocket()[::4, index::4]).save(root / "Flickr24K" / f"{index}.jpg")
    return root


def build(path, overrides):
    from basicsr.models import build_model

    options = Options.check(read_option_file(path, overrides), str(path))
    torch.manual_seed(0)
    return build_model(options | {"num_gpu": 0}), seeded_dataset(options["datasets"]["train"], 0)


@pytest.mark.parametrize("path", PAPER_RUNS, ids=lambda path: path.stem)
def test_each_paper_run_takes_an_adam_step_on_the_published_layouts(path, datasets, stand_in_trunks, monkeypatch):
    monkeypatch.chdir(datasets.parent)
    model, dataset = build(path, TINY if path.stem != "fgrnet" else ["datasets:train:gt_size=128"])
    before = [parameter.clone() for parameter in model.net_g.parameters()]
    model.feed_data(collate([dataset[index, index] for index in range(2)]))
    model.optimize_parameters(1)
    assert {"l_l1", "l_flare_l1", "l_recomposed_l1", "l_perceptual"} <= model.log_dict.keys()
    assert ("l_ssim" in model.log_dict) == (path.stem != "uformer_flare7kpp")
    moved = max((new - old).abs().max() for new, old in zip(model.net_g.parameters(), before, strict=True))
    assert moved.item() == pytest.approx(1e-4, rel=0.05)


def test_the_true_layers_have_almost_no_loss(datasets, stand_in_trunks, monkeypatch):
    monkeypatch.chdir(datasets.parent)
    model, dataset = build(OPTIONS / "paper" / "flare" / "fgrnet.yml", TINY)
    batch = collate([dataset[index, index] for index in range(4)])
    model.net_g = lambda image, with_flare: torch.cat([batch["gt"], batch["flare"]], 1)
    terms, _, _ = model.losses(batch)
    assert max(terms.values()) < 2e-3


def test_the_ssim_loss_is_wangs_away_from_the_border():
    image = np.pad(data.rocket()[:96, :96] / 255, ((16, 16), (16, 16), (0, 0))).astype(np.float32)
    other = image * np.random.default_rng(0).uniform(0.6, 1, image.shape).astype(np.float32)
    settings = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1, "channel_axis": 2}
    _, expected = structural_similarity(image, other, full=True, **settings)
    loss = dissimilarity(*(torch.from_numpy(picture).permute(2, 0, 1)[None] for picture in (image, other)))
    assert loss.item() == pytest.approx(1 - expected.mean(), abs=1e-4)


def test_template_folders_of_unequal_length_or_unknown_layout_are_refused(datasets, tmp_path):
    options = {"type": "FlareTemplateDataset", "phase": "train", "name": "x", "dataroot_gt": "demo"}
    options["templates"] = [{"dataroot": str(tmp_path)}]
    with pytest.raises(InputError, match="expected one of the folders"):
        seeded_dataset(options, 0)
    for folder, count in (("Compound_Flare", 2), ("Light_Source", 1)):
        (tmp_path / folder).mkdir()
        for index in range(count):
            Image.new("RGB", (8, 8)).save(tmp_path / folder / f"{index}.png")
    with pytest.raises(InputError, match="has 2 pictures, but"):
        seeded_dataset(options, 0)


def test_validation_holds_its_backgrounds_out_of_training(datasets):
    overrides = [*STARTER, f"datasets:train:dataroot_gt={datasets / 'Flickr24K'}"]
    options = Options.check(read_option_file(OPTIONS / "fgrnet.yml", overrides), "")["datasets"]
    train, val = (set(seeded_dataset(options[phase], 0).dataset.files) for phase in ("train", "val"))
    assert (len(train), len(val), len(train | val)) == (1, 2, 3)


@pytest.mark.parametrize(
    ("file", "override", "cause"),
    [
        ("fgrnet", "datasets:train:type=SyntheticGlareDataset", "FGRNetModel cannot use a SyntheticGlareDataset"),
        ("dem", "datasets:train:type=SyntheticFlareDataset", "DEMModel cannot use a SyntheticFlareDataset"),
        ("fgrnet", "network_g:size=512", "gt_size is 256, but network_g:size is 512"),
        ("fgrnet", "network_g:widths=[16,0,32,32]", "positive multiples of 16"),
        ("fgrnet", "network_g:decoder_depths=[1]", "one fewer"),
    ],
)
def test_a_mistake_in_the_options_is_named(file, override, cause, datasets):
    with pytest.raises(InputError, match=cause):
        build(OPTIONS / f"{file}.yml", [override])


def test_the_starter_trains_on_its_demo_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = ["train:total_iter=2", "datasets:val:num_samples=2", "datasets:train:batch_size_per_gpu=2"]
    assert basicsr.main(["train", "-opt", str(OPTIONS / "fgrnet.yml"), "--force_yml", *STARTER, *quick]) == 0
    assert (tmp_path / "experiments" / "fgrnet" / "models" / "net_g_best.pth").is_file()


def test_ready_made_pairs_train_export_deflare_and_score_alike_everywhere(write_flare_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split in ("train", "val"):
        write_flare_pairs(Path("datasets", "flare-pairs", split), 4)
    quick = ["train:total_iter=60", "train:warmup_iter=1", "datasets:train:batch_size_per_gpu=4"]
    quick += ["path:pretrain_network_g=null", "train:optim_g:lr=1.5e-3"]
    assert basicsr.main(["train", "-opt", str(OPTIONS / "pairs" / "fgrnet.yml"), "--force_yml", *TINY, *quick]) == 0
    assert dl2g.main(["export", "--fgrnet", "experiments/pairs_fgrnet", "-o", "mine"]) == 0
    assert "license: cc-by-sa-4.0" in Path("mine/README.md").read_text()
    assert dl2g.main(["deflare", "datasets/flare-pairs/val/input", "-o", "out", "--model", "mine"]) == 0
    scores = evaluate_flare_folder(Path("out"), Path("datasets/flare-pairs/val"), lpips=None)
    assert scores.result["psnr"] > scores.input["psnr"] + 0.3
    assert f"(untouched input {scores.input['psnr']:.4f})" in Path("experiments/pairs_fgrnet/train.log").read_text()

    Path("test.yml").write_text(
        "name: t\nlpips: none\npath: {pretrain_network_fgrnet: mine}\n"
        "datasets: {real: {dataroot: datasets/flare-pairs/val}}"
    )
    assert basicsr.main(["test", "-opt", "test.yml"]) == 0
    rows = [line.split() for line in Path("results/t/real/summary.txt").read_text().splitlines()[2:]]
    # Files and arrays may round a half level differently.
    assert {name: float(result) for name, result, _ in rows} == pytest.approx(scores.result, abs=2e-3)


def test_registered_metrics_take_bgr_and_need_their_masks(datasets, write_flare_pairs, tmp_path, stand_in_trunks):
    from dl2g_plugin.training.validation import Validator

    root = write_flare_pairs(tmp_path, 2)
    names = {"psnr": "psnr", "ssim": "flare_ssim", "lpips_alex": "flare_lpips", "g_psnr": "g_psnr", "s_psnr": "s_psnr"}
    metrics = {name: {"type": f"calculate_{kind}"} for name, kind in names.items()}
    model, synthetic = build(OPTIONS / "fgrnet.yml", [*STARTER, "datasets:train:num_samples=1"])
    pairs = seeded_dataset({"type": "PairedFlareDataset", "phase": "val", "name": "v", "dataroot": str(root)}, 0)
    assert Validator(pairs, metrics)(model).input == pytest.approx(evaluate_flare_folder(root / "input", root).input)
    with pytest.raises(InputError, match="mask/"):
        Validator(synthetic, metrics).check_data(model.accelerator)
