from pathlib import Path

import pytest
import torch

from dl2g_plugin.archs.checkpoint_files import read_checkpoint
from dl2g_plugin.errors import InputError


def test_an_old_format_checkpoint_opens_or_says_what_to_do(tmp_path):
    torch.save({"weight": torch.ones(2)}, path := tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    try:
        assert read_checkpoint(path)["weight"].all()
    except InputError as error:
        assert "save it again" in str(error)


@pytest.mark.parametrize("zipped", [False, True])
def test_no_format_can_run_code(tmp_path, zipped):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"params": Trap()}, path := tmp_path / "trap.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError):
        read_checkpoint(path)
    assert list(tmp_path.iterdir()) == [path]
