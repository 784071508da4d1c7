"""Batches in real processes: killed and rerun, and shared by a launcher."""

import csv
import gc
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.restore import restore_files
from dl2g_plugin.jobs.teams import launched_team
from dl2g_plugin.photos.photo import Photo

ENVIRONMENT = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
# The command, noting who writes each file. It can also die just before one is given its name.
SPY = """
import os, pathlib, signal, sys
from dl2g_plugin.cli.dl2g import main

replace = pathlib.Path.replace

def spy(self, target):
    if target.name == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    with open("writes.txt", "a") as log:
        print(os.environ.get("RANK", 0), target.name, file=log)
    return replace(self, target)

pathlib.Path.replace = spy
sys.exit(main())
"""
COMMAND = ["spy.py", "restore", "in", "-o", "out"]


@pytest.fixture
def names(tmp_path, monkeypatch, pair, face):
    """A mixed folder whose first file is broken."""
    monkeypatch.chdir(tmp_path)
    Path("spy.py").write_text(SPY)
    Path("in").mkdir()
    Path("in/00.jpg").write_text("not a photo")
    names = [f"{n:02}.{('jpg', 'png', 'tif', 'webp')[n % 4]}" for n in range(1, 13)]
    for n, name in enumerate(names):
        Image.fromarray((pair.input, face, face[190:])[n % 3]).save(f"in/{name}", quality=95)
    return names


def writes():
    return [line.split() for line in Path("writes.txt").read_text().splitlines()]


def photos_in_memory():
    return sum(type(thing) is Photo for thing in gc.get_objects())


def assert_complete(names):
    with Path("out/report.csv").open() as file:
        statuses = {row["file"]: row["status"] for row in csv.DictReader(file)}
    assert statuses == {"00.jpg": "error", **dict(zip(names, ["fixed", "clean", "no-face"] * 4, strict=True))}
    assert sorted(path.name for path in Path("out").iterdir()) == [".dl2g", *names, "report.csv", "report.html"]


def test_a_killed_batch_is_finished_with_nothing_done_twice_and_flat_memory(names):
    killed = subprocess.run([sys.executable, *COMMAND], env=ENVIRONMENT | {"DIE_AT": names[3]}, capture_output=True)
    assert (killed.returncode, len(list(Path("out").glob(".*.part")))) == (-signal.SIGKILL, 1)
    gc.collect()
    held = [photos_in_memory()]

    def count_photos(result, total):
        if result.source.name == names[-2]:
            held.append(photos_in_memory())

    batch = restore_files(["in"], "out", on_result=count_photos)
    assert [result.status == "skipped" for result in batch.results[1:]] == [True] * 3 + [False] * 9
    assert_complete(names)
    assert held[1] - held[0] <= 2  # The photo in hand, and the one being read.


def test_two_processes_share_the_batch_and_leave_one_report(names):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    run = subprocess.run([sys.executable, *torchrun, *COMMAND], env=ENVIRONMENT, capture_output=True, text=True)
    assert run.returncode != 0  # For the broken file, which must not cut the other process short.
    assert run.stdout.count("4 fixed, 4 copied unchanged (no glare found)") == 1
    assert_complete(names)
    assert sorted(rank for rank, name in writes() if name in names) == ["0"] * 6 + ["1"] * 6
    assert [rank for rank, name in writes() if name.startswith("report")] == ["0", "0"]


def test_a_world_size_without_a_launcher_is_named(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.delenv("RANK", raising=False)
    with pytest.raises(InputError, match="WORLD_SIZE is set"):
        launched_team()


def test_an_empty_world_size_counts_as_unset_and_a_garbled_one_is_named(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "")
    assert launched_team().size == 1
    monkeypatch.setenv("WORLD_SIZE", "two")
    with pytest.raises(InputError, match="WORLD_SIZE must be a whole number"):
        launched_team()
