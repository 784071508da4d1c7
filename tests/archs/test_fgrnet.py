import csv
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from dl2g_plugin import FGRNet, FlarePipeline
from dl2g_plugin.archs.sfem import SRU
from dl2g_plugin.cli.dl2g import main
from dl2g_plugin.errors import InputError

PUBLISHED = Path(__file__).with_name("published")


@cache
def published_weights(name):
    """The made-up weights that the golden outputs were computed with, under the authors' keys."""
    weights = {}
    for row in csv.DictReader((PUBLISHED / f"{name}_checkpoint_keys.tsv").read_text().splitlines(), delimiter="\t"):
        key, shape = row["key"], [int(side) for side in row["shape"].split("x")]
        if row["dtype"] == "int64":
            weights[key] = torch.zeros(shape, dtype=torch.int64)
            continue
        z = np.random.RandomState(zlib.crc32(f"{name}-a:{key}".encode())).standard_normal(shape)
        root = np.prod(shape[1:]) ** 0.5
        rules = [
            (key.endswith(".bias"), 0, 0.1),
            (key.endswith("bias_table"), 0, 1),
            (key.endswith("gn.weight"), 0, 0.5),
            (key.endswith(("norm1.weight", "norm2.weight")), 1, 0.2),
            (key.startswith("output_proj"), 0, 0.25 / root),
            (".sfem.F.fu." in key, 0, 0.5 / root),
            (True, 0, 1 / root),
        ]
        weights[key] = next(torch.from_numpy(mean + scale * z).float() for applies, mean, scale in rules if applies)
    return weights


def golden_error(network, name):
    golden = np.load(PUBLISHED / f"{name}_golden.npz")
    with torch.no_grad():
        return np.abs(network(torch.from_numpy(golden["input"])).numpy() - golden["output"]).max()


def narrow(weights):
    """The same keys at half the width, which is quicker to write and load."""
    halved = {}
    for key, value in weights.items():
        sides = [side // 2 if side >= 16 and side != 225 else side for side in value.shape]
        if key.endswith("bias_table"):
            sides[1] = max(1, value.shape[1] // 2)
        halved[key] = value[tuple(map(slice, sides))].clone()
    return halved


@pytest.mark.parametrize(("name", "wrapper"), [("fgrnet", "params_ema"), ("uformer", "params")])
def test_a_published_checkpoint_gives_its_golden_output_directly_and_once_imported(name, wrapper, tmp_path):
    torch.save({"params": {}, wrapper: published_weights(name)}, path := tmp_path / "net_g_last.pth")
    assert golden_error(FGRNet.from_checkpoint(path), name) <= 2e-5
    assert main(["zoo", "import", str(path), "-o", str(tmp_path / "pipeline")]) == 0
    assert golden_error(FlarePipeline.from_pretrained(tmp_path / "pipeline").fgrnet, name) <= 2e-5
    other = {"fgrnet": "ordinary", "uformer": "released"}[name]
    assert golden_error(FGRNet.from_checkpoint(path, gathering=other), name) > 0.1


def test_depths_are_read_from_the_keys(tmp_path):
    weights = narrow(published_weights("fgrnet"))
    for stage in ("conv", "decoderlayer_1"):
        block = {key: value for key, value in weights.items() if key.startswith(f"{stage}.blocks.1.")}
        weights |= {key.replace("blocks.1", "blocks.2"): value for key, value in block.items()}
    torch.save(weights, tmp_path / "bare.pth")
    config = FGRNet.from_checkpoint(tmp_path / "bare.pth").config
    assert (config.widths[0], config.depths, config.decoder_depths) == (16, [1, 2, 2, 2, 3], [1, 2, 3, 2])


def test_every_key_that_does_not_fit_is_listed(tmp_path):
    weights = narrow(published_weights("fgrnet"))
    del weights["conv.blocks.0.norm1.bias"], weights["output_proj.proj.0.bias"]
    weights |= {"extra.weight": torch.zeros(1), "conv.blocks.1.sfem.S.gn.bias": torch.zeros(256)}
    torch.save({"params": weights}, tmp_path / "odd.pth")
    with pytest.raises(InputError) as error:
        FGRNet.from_checkpoint(tmp_path / "odd.pth")
    assert str(error.value).endswith(
        "missing: conv.blocks.0.norm1.bias, output_proj.proj.0.bias; unexpected: extra.weight; "
        "of another shape: conv.blocks.1.sfem.S.gn.bias"
    )


@pytest.mark.parametrize(
    "content", [b"text", {"params": {"weight": torch.zeros(1)}}, {"params": torch.zeros(3)}, {1: 2}]
)
def test_importing_something_else_is_one_line_and_leaves_no_folder(content, tmp_path, capsys):
    path = tmp_path / "other.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    assert main(["zoo", "import", str(path), "-o", str(tmp_path / "out")]) == 1
    assert capsys.readouterr().err.startswith(f"dl2g: error: {path}: not a checkpoint")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ({}, 23_206_797),
        ({"sru": False}, 23_206_797 - 7_616),
        ({"feu": False}, 23_206_797 - 2_788_656),
        ({"sru": False, "feu": False, "depths": [2] * 5}, 20_473_888),
    ],
)
def test_the_sizes_are_the_published_ones(options, parameters):
    with torch.device("meta"):
        assert FGRNet(**options).num_parameters() == parameters


@pytest.mark.parametrize("backbone", ["uformer", "conv"])
@pytest.mark.parametrize("sru", [False, True])
@pytest.mark.parametrize("feu", [False, True])
def test_every_row_of_table_2_gives_six_channels_and_trains_every_parameter(backbone, sru, feu, scrambled):
    network = scrambled(FGRNet([16] * 3, [1, 2, 1], sru=sru, feu=feu, backbone=backbone, size=128))
    output = network(torch.rand(1, 3, 20, 45))
    assert output.shape == (1, 6, 20, 45)
    output.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    assert [any(unit in key for key in network.state_dict()) for unit in (".sru.", ".feu.")] == [sru, feu]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_sru_gate_is_right_in_half_precision(dtype):
    torch.manual_seed(0)
    unit, features = SRU(512), torch.randn(1, 8, 8, 512).to(dtype)
    unit.weight.data = (1 + 0.1 * unit.weight.data).to(dtype).float()
    exact = unit(features.float())
    torch.testing.assert_close(unit.to(dtype)(features), exact, atol=1e-5, rtol=0)


def test_the_sru_has_finite_gradients_on_a_flat_map():
    features = torch.ones(1, 8, 8, 32, requires_grad=True)
    SRU(32)(features).square().sum().backward()
    assert features.grad.isfinite().all()
