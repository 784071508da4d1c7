"""Reruns, dry runs, and the report that covers them."""

import csv
import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.photos.batch import Team, run_batch
from dl2g_plugin.photos.processing import Edit, Face

IN, OUT = Path("in"), Path("out")


def rows(out=OUT):
    with (out / "report.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def listed(out=OUT):
    return [(row["file"], row["status"]) for row in rows(out)]


def snapshot(folder=OUT):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def never(view):
    pytest.fail("the edit was called")


def test_the_worst_come_first_with_their_shares(create, correction):
    def edit(*shares):
        return Edit([Face(None, EyeShares(*values)) for values in shares], [correction] * any(map(any, shares)))

    create(*(f"in/{name}.png" for name in "abcdef"))
    (IN / "g.png").touch()
    edits = iter([edit(()), edit(), edit((0.2,)), edit((0.9,)), edit((0.5, 0.1, 0.3)), edit((0.1,), (0.6, 0.4, 0.9))])
    batch = run_batch([IN], OUT, lambda view: next(edits))
    assert batch.report == OUT / "report.html"
    assert [[row[key] for key in ("file", "status", "faces", "glare", "invented", "note")] for row in rows()] == [
        ["g.png", "error", "", "", "", "the file is empty"],
        ["f.png", "review", "2", "0.6", "0.4", ""],
        ["e.png", "review", "1", "0.5", "0.1", ""],
        ["d.png", "fixed", "1", "0.9", "0.0", ""],
        ["c.png", "fixed", "1", "0.2", "0.0", ""],
        ["b.png", "no-face", "0", "0.0", "0.0", ""],
        ["a.png", "clean", "1", "0.0", "0.0", ""],
    ]


def test_whole_photos_are_ordered_by_how_much_changed(create):
    create("in/a.png", "in/b.png", "in/c.png")
    shifts = iter([0, -0.2, -0.4])
    run_batch([IN], OUT, lambda view: Edit(None, [Correction(0, 0, np.full(view.shape, next(shifts), np.float32))]))
    assert listed() == [("c.png", "fixed"), ("b.png", "fixed"), ("a.png", "clean")]
    assert [float(row["change"]) for row in rows()] == pytest.approx([0.4, 0.2, 0], abs=0.005)


def test_names_are_never_formulas_and_still_open_their_files(create, darken):
    rng, letters = np.random.default_rng(0), list("=+-@\t\r\n ,;\"'<>&#%é眼a1")
    names = {"".join(rng.choice(letters, 4)) + ".png" for _ in range(40)} | {"=1+1/x.png", "plain name.png"}
    create(*(IN / name for name in names))
    run_batch([IN], OUT, darken)
    files = [row["file"] for row in rows()]
    assert {OUT / file for file in files} == {OUT / name for name in names}
    assert all(file[0].isalnum() or file.startswith("./") for file in files)
    assert "plain name.png" in files


def test_a_name_that_is_not_unicode_does_not_spoil_the_report(create, darken):
    create(os.fsdecode(b"in/caf\xe9.png"))
    run_batch([IN], OUT, darken)
    assert listed() == [("caf\\udce9.png", "fixed")]
    assert 'href="./caf%E9.png"' in (OUT / "report.html").read_text("utf-8")


def test_the_report_names_no_folder_outside_the_batch(create, darken, tmp_path):
    create("in/a.jpg", "in/c.png")
    (IN / "b.jpg").touch()
    (OUT / "c.png").mkdir(parents=True)
    run_batch([IN.absolute()], OUT.absolute(), darken)
    assert listed() == [("b.jpg", "error"), ("c.png", "error"), ("a.jpg", "fixed")]
    assert not any(tmp_path.name.encode() in data for data in snapshot().values())


def test_a_run_stopped_at_any_write_ends_as_an_unbroken_one(create, darken, monkeypatch):
    create("in/a.png", "in/day/b.jpg")
    fsync, writes = os.fsync, []
    monkeypatch.setattr(os, "fsync", writes.append)
    run_batch([IN], Path("unbroken"), darken, layers=True)
    for allowed in range(len(writes)):
        left, out = iter(range(allowed)), Path(f"stopped{allowed}")

        def stop(descriptor, left=left):
            if next(left, None) is None:
                raise KeyboardInterrupt

        monkeypatch.setattr(os, "fsync", stop)
        with pytest.raises(KeyboardInterrupt):
            run_batch([IN], out, darken, layers=True)
        monkeypatch.setattr(os, "fsync", fsync)
        written = {path: path.stat().st_ino for path in (out / "a.png", out / "day/b.jpg") if path.exists()}
        (out / f".{'0' * 32}.part").touch()
        run_batch([IN], out, darken, layers=True)
        assert snapshot(out) == snapshot(Path("unbroken"))
        assert written == {path: path.stat().st_ino for path in written}


def test_a_full_disk_is_reported_and_a_rerun_mends_it(create, darken, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    create("in/a.png")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        batch = run_batch([IN], OUT, darken)
    assert (batch.report, batch.report_error) == (None, f"{OUT / 'report.html'}: No space left on device")
    run_batch([IN], OUT, darken)
    assert listed() == [("a.png", "fixed")]


def test_the_report_follows_the_output_folder(create, darken):
    create("in/a.png", "in/b.png", "more/c.png")
    (IN / "broken.png").touch()
    run_batch([IN], OUT, darken)
    run_batch([Path("more")], OUT, darken)
    run_batch([IN / "b.png"], OUT, lambda view: Edit([], []), overwrite=True)
    assert listed() == [("broken.png", "error"), ("a.png", "fixed"), ("c.png", "fixed"), ("b.png", "no-face")]
    (IN / "broken.png").unlink()
    (OUT / "c.png").unlink()
    batch = run_batch([IN], OUT, never)
    assert [(result.status, result.record.status) for result in batch.results] == [
        ("skipped", "fixed"),
        ("skipped", "no-face"),
    ]
    assert listed() == [("a.png", "fixed"), ("b.png", "no-face")]
    assert len(list(OUT.glob(".dl2g/*.jpg"))) == 2


def test_results_without_a_record_are_kept_and_get_a_row(create, darken):
    create("in/a.png", "in/b.png")
    run_batch([IN], OUT, darken)
    shutil.rmtree(OUT / ".dl2g")
    (OUT / "b.png").write_bytes(b"retouched")
    assert {result.status for result in run_batch([IN], OUT, darken).results} == {"skipped"}
    assert [(row["status"], "differs" in row["note"]) for row in rows()] == [("fixed", False), ("fixed", True)]
    assert (OUT / "b.png").read_bytes() == b"retouched"


def test_a_dry_run_writes_only_the_report_and_blocks_nothing(create, darken):
    create("in/a.png")
    run_batch([IN], OUT, darken, dry_run=True)
    run_batch([IN], OUT, never, dry_run=True)
    assert (listed(), (OUT / "a.png").exists()) == ([("a.png", "fixed")], False)
    assert "detected only" in rows()[0]["note"]
    assert run_batch([IN], OUT, darken).results[0].status == "fixed"
    finished = snapshot()
    run_batch([IN], OUT, never, dry_run=True, overwrite=True)
    assert snapshot() == finished
    with pytest.raises(InputError, match="must be a folder"):
        run_batch([IN / "a.png"], Path("b.png"), never, dry_run=True)


def test_someone_elses_report_is_not_replaced(create, darken):
    create("in/a.png", "out/other.png")
    (OUT / "report.csv").write_text("my invoices")
    with pytest.raises(InputError, match=r"report\.csv: is not dl2g's report"):
        run_batch([IN], OUT, never)
    with pytest.raises(InputError, match="would overwrite the input"):
        run_batch([IN, OUT / "report.csv"], OUT, never, overwrite=True)
    run_batch([IN / "a.png"], OUT / "named.png", darken)
    assert {path.name for path in OUT.iterdir()} == {"other.png", "named.png", "report.csv"}
    assert (OUT / "report.csv").read_text() == "my invoices"


def test_processes_that_see_different_photos_stop(create):
    create("in/a.png")
    with pytest.raises(InputError, match="different photos"):
        run_batch([IN], OUT, never, team=Team(0, 2, lambda value: [value, "another listing"]))


def test_a_preview_shows_its_face_before_and_after(create, picture, correction):
    create("in/a.png")
    face = Face(np.array([[30.0, 25], [50, 25]]), EyeShares())
    (result,) = run_batch([IN], OUT, lambda view: Edit([face], [correction])).results
    before, after = np.split(np.asarray(Image.open(OUT / result.record.preview_files[0])).astype(int), 2)
    assert np.abs(before - picture[11:39, 12:68]).mean() < 3
    assert (before - after)[14, 28] == pytest.approx([26, 51, 38], abs=5)
