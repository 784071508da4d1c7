from pathlib import Path

import pytest

from dl2g_plugin.errors import InputError
from dl2g_plugin.training import options
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import Options

OPTIONS = Path(__file__).parents[2] / "options"


def load(path, *overrides):
    return Options.check(read_option_file(path, overrides), str(path))


@pytest.mark.parametrize("path", [path for path in OPTIONS.rglob("*.yml") if path.stem != "common"], ids=str)
def test_shipped_files_are_valid(path):
    if path.parent.name == "test":
        assert any(options.TestOptions.check(read_option_file(path), str(path))["path"].values())
    elif "flare" in path.relative_to(OPTIONS).parts or path.stem.startswith("fgrnet"):
        assert load(path)["model_type"] == "FGRNetModel"
    elif path.stem.startswith("ghosts"):
        assert load(path)["model_type"] == "GhostModel"
    else:
        assert load(path)["model_type"] == path.stem.split("_")[0].upper() + "Model"


def test_real_pairs_are_never_validated_on_the_training_folder():
    with pytest.raises(InputError, match="datasets: val: dataroot: Field required"):
        load(OPTIONS / "pairs" / "dem.yml", "datasets:val=null")


def test_nothing_in_a_file_or_an_override_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    (tmp_path / "code.py").write_text("raise SystemExit('ran')")
    (tmp_path / "a.yml").write_text("custom_imports: {imports: [code]}\ntext: '{{$SECRET:x}} {{fileDirname}}'")
    merged = read_option_file(tmp_path / "a.yml", ["b=[__import__('os').getcwd()]"])
    assert (merged["text"], merged["b"]) == ("{{$SECRET:x}} {{fileDirname}}", ["__import__('os').getcwd()"])
    with pytest.raises(InputError, match="could not determine a constructor"):
        read_option_file(tmp_path / "a.yml", ["b=!!python/object/apply:os.getcwd []"])
    (tmp_path / "b.yml").write_text("_base_: code.py")
    with pytest.raises(InputError, match=r"code\.py"):
        read_option_file(tmp_path / "b.yml")


def test_merge_keys_work_after_basicsr_has_altered_pyyaml(tmp_path):
    from basicsr.utils.options import ordered_yaml

    ordered_yaml()
    (tmp_path / "a.yml").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")
    assert read_option_file(tmp_path / "a.yml")["b"] == {"x": 1, "y": 3}


def test_one_line_moves_training_and_validation_to_a_folder():
    datasets = load(OPTIONS / "dem.yml", "datasets:train:dataroot_gt=my faces")["datasets"]
    assert [(data["dataroot_gt"], data["holdout"]) for data in datasets.values()] == [("my faces", 0.05)] * 2


def test_paths_may_start_at_home_and_one_table_needs_no_list():
    data = load(OPTIONS / "dem.yml", "datasets:train={dataroot_gt: ~/faces, eyewear_labels: a.csv}")["datasets"][
        "train"
    ]
    assert (Path(data["dataroot_gt"]), data["eyewear_labels"]) == (Path.home() / "faces", ["a.csv"])


def test_bases_overrides_and_numbers(tmp_path):
    (tmp_path / "base.yml").write_text("a: {lr: 3e-5, keep: 1}\nb: {x: 1}")
    (tmp_path / "child.yml").write_text("_base_: base.yml\na: {more: 1e5}\nb: {_delete_: true, y: 2}")
    merged = read_option_file(tmp_path / "child.yml", ["a:keep=-1", "c=x=y", "d=null", "e={_delete_: true}"])
    assert merged == {"a": {"lr": 3e-5, "keep": -1, "more": 1e5}, "b": {"y": 2}, "c": "x=y", "d": None, "e": {}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (tmp_path / "dem.yml").write_text((OPTIONS / "dem.yml").read_text(), encoding, newline="\r\n")
    assert load(tmp_path / "dem.yml") == load(OPTIONS / "dem.yml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
        ("a: 1\na: 2", "line 2: the key 'a' appears twice"),
        ("_base_: bad.yml", "inherits from itself"),
        ("", "key: value"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    (tmp_path / "bad.yml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yml.*{message}"):
        read_option_file(tmp_path / "bad.yml")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train:total_itr=5", "train: unknown key 'total_itr'; did you mean 'total_iter'"),
        ("train:total_iter=0", "train:total_iter: .*greater than 0"),
        ("datasets:val:batchsize_per_gpu=1", "did you mean 'batch_size_per_gpu'"),
        ("name=../elsewhere", "name"),
        ("train", "section:key=value"),
    ],
)
def test_bad_options_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load(OPTIONS / "dem.yml", override)
