import errno
from pathlib import Path
from unittest.mock import patch

from dl2g_plugin.cli.dl2g import main

OPTIONS = Path(__file__).parents[2] / "options"


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_option_file_is_written_and_a_second_run_is_harmless(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["options"]) == 0
    assert files_of(tmp_path / "options") == files_of(OPTIONS)
    Path("options/gcr.yml").unlink()
    Path("options/mine.yml").write_bytes(b"mine")
    assert main(["options"]) == 0
    assert files_of(tmp_path / "options") == files_of(OPTIONS) | {Path("mine.yml"): b"mine"}


def test_an_edited_file_is_kept_and_nothing_is_written(tmp_path, capsys):
    (tmp_path / "lsdm.yml").write_bytes(b"mine")
    assert main(["options", "-o", str(tmp_path)]) == 1
    assert "lsdm.yml differs" in capsys.readouterr().err
    assert main(["options", "-o", str(tmp_path / "lsdm.yml")]) == 1
    assert "lsdm.yml" in capsys.readouterr().err
    assert files_of(tmp_path) == {Path("lsdm.yml"): b"mine"}


def test_a_full_disk_leaves_no_half_file_to_block_the_next_run(tmp_path):
    with patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        assert main(["options", "-o", str(tmp_path)]) == 1
    assert not files_of(tmp_path)
    assert main(["options", "-o", str(tmp_path)]) == 0


def test_an_installation_without_the_files_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("dl2g_plugin.jobs.options._SHIPPED", tmp_path / "missing")
    assert main(["options", "-o", str(tmp_path)]) == 1
    assert "no option files" in capsys.readouterr().err
