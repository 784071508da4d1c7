import errno
import os
from pathlib import Path
from threading import Event, Timer

import numpy as np
import pytest
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.eye_shares import EyeShares
from dl2g_plugin.photos.batch import run_batch
from dl2g_plugin.photos.processing import Edit, Face
from dl2g_plugin.photos.reading import read_photo

FACE = Face(None, EyeShares())


def contents(folder):
    """Every file but those of the report."""
    files = {file.relative_to(folder).as_posix(): file for file in Path(folder).rglob("*") if file.is_file()}
    return {name: file.read_bytes() for name, file in files.items() if not name.startswith(("report.", ".dl2g/"))}


def statuses(batch):
    return [result.status for result in batch.results]


def never(view):
    pytest.fail("the edit was called")


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (Edit([], []), "no-face"),
        (Edit([FACE] * 2, []), "clean"),
        (Edit([FACE], [Correction(3, 4, np.zeros((9, 9, 3), np.float32))]), "clean"),
    ],
)
def test_nothing_to_change_gives_a_byte_identical_copy(create, edit, status):
    create("in/a.jpg", "in/a.png", "in/a.tif", "in/a.webp")
    batch = run_batch([Path("in")], Path("out"), lambda view: edit)
    assert contents("out") == contents("in")
    assert {(result.status, result.faces) for result in batch.results} == {(status, len(edit.faces))}


def test_names_and_tree_are_kept_and_other_files_counted(create, darken):
    names = ["A.JPG", "a.jpeg", "a.png", "day 1/眼镜.jpg", "day 1/more/نظارة.tif", "x" * 250 + ".jpg"]
    create(*(f"in/{name}" for name in names), "in/.hidden.jpg", "in/.cache/b.jpg", "single.jpg")
    for name in ("in/a.xmp", "in/a.NEF", "in/clip.mov", "single.xmp"):
        Path(name).touch()
    calls, inputs = [], [Path("in"), Path("single.jpg"), Path("single.xmp"), Path("in/a.png")]
    batch = run_batch(inputs, Path("out"), darken, on_result=lambda *call: calls.append(call))
    assert set(contents("out")) == {*names, "single.jpg"}
    assert (statuses(batch), batch.passed_over) == (["fixed"] * 7, 6)
    assert calls == [(result, 7) for result in batch.results]


def test_bad_files_do_not_stop_the_batch(create, darken):
    create("in/d.jpg")
    Path("in/a.jpg").write_text("not a photo")
    Path("in/b.jpg").write_bytes(Path("in/d.jpg").read_bytes()[:-200])
    Path("in/c.jpg").symlink_to("gone.jpg")
    batch = run_batch([Path("in")], Path("out"), darken)
    assert statuses(batch) == ["error", "error", "error", "fixed"]
    assert all(result.message.count(str(result.source)) == 1 for result in batch.results[:3])
    assert set(contents("out")) == {"d.jpg"}


def test_a_photo_is_written_while_the_next_is_edited(create, darken, monkeypatch):
    create("in/a.png", "in/b.png")
    edits, second = [], Event()

    def edit(view):
        edits.append(view)
        if len(edits) == 2:
            second.set()
        return darken(view)

    monkeypatch.setattr(os, "fsync", lambda descriptor: second.wait(60) or pytest.fail("the writing came first"))
    assert statuses(run_batch([Path("in")], Path("out"), edit)) == ["fixed"] * 2


def test_ctrl_c_finishes_the_photo_being_written_and_reads_no_more(create, darken, monkeypatch):
    create("in/a.png", "in/b.png", "in/c.png")
    edits, read, interrupted = [], [], Event()

    def edit(view):
        edits.append(view)
        if len(edits) == 2:
            Timer(0.3, interrupted.set).start()
            raise KeyboardInterrupt
        return darken(view)

    monkeypatch.setattr(os, "fsync", lambda descriptor: interrupted.wait(60))
    monkeypatch.setattr("dl2g_plugin.photos.batch.read_photo", lambda path: read.append(path.name) or read_photo(path))
    with pytest.raises(KeyboardInterrupt):
        run_batch([Path("in")], Path("out"), edit)
    assert set(contents("out")) == {"a.png"}
    assert "c.png" not in read


def test_rerun_does_only_what_is_missing_and_does_not_read_results_back(create, darken):
    create("in/a.jpg", "in/b.jpg")
    inputs, out = [Path("in")], Path("in/fixed").absolute()
    run_batch(inputs, out, darken)
    first = contents(out)
    (out / "b.jpg").unlink()
    batch = run_batch(inputs, out, darken)
    assert (statuses(batch), batch.passed_over, contents(out)) == (["skipped", "fixed"], 0, first)
    assert statuses(run_batch(inputs, out, never)) == ["skipped", "skipped"]
    assert statuses(run_batch(inputs, out, lambda view: Edit([FACE], []), overwrite=True)) == ["clean", "clean"]
    assert (out / "a.jpg").read_bytes() == Path("in/a.jpg").read_bytes()


def test_full_disk_leaves_the_earlier_result_and_no_partial_file(create, darken, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    create("in/a.png", "in/b.png", "out/a.png")
    earlier = contents("out")
    monkeypatch.setattr(os, "fsync", full)
    batch = run_batch([Path("in")], Path("out"), darken, overwrite=True)
    assert all(result.message.endswith("No space left on device") for result in batch.results)
    assert (statuses(batch), contents("out")) == (["error", "error"], earlier)


@pytest.mark.parametrize(
    ("inputs", "out", "cause"),
    [
        ("in", "in", "would overwrite the input"),
        ("in", "in/sub/..", "would overwrite the input"),
        ("in", "link", "would overwrite the input"),
        ("in", "hard", "would overwrite the input"),
        ("in/a.jpg", "in", "would overwrite the input"),
        ("in/a.jpg", "in/a.jpg", "would overwrite the input"),
        ("soft", "in", "would overwrite the input"),
        ("other in/sub", "in", "would overwrite the input"),
        ("in other", "out", "would both be written to"),
        ("in/a.jpg other/a.jpg", "out", "would both be written to"),
        ("in missing", "out", "missing: No such file"),
        ("notes.txt", "out", "no JPEG"),
        ("in", "out.jpg", "must be a folder"),
        ("in", "notes.txt", "must be a folder"),
        ("in/a.jpg", "out.gif", "must be a folder, or end in"),
        ("in", "notes.txt/out", "Not a directory"),
    ],
)
def test_doomed_batch_is_refused_before_any_edit(create, inputs, out, cause):
    create("in/a.jpg", "in/sub/b.jpg", "other/a.jpg", "other/sub/b.jpg")
    Path("notes.txt").touch()
    Path("link").symlink_to("in")
    for folder in ("hard", "soft"):
        Path(folder).mkdir()
    Path("hard/a.jpg").hardlink_to("in/a.jpg")
    Path("soft/a.jpg").symlink_to("../in/a.jpg")
    before = contents(".")
    with pytest.raises(InputError, match=cause):
        run_batch([Path(name) for name in inputs.split()], Path(out), never, overwrite=True)
    assert contents(".") == before


def test_names_that_the_output_disk_cannot_tell_apart(create, darken):
    create("one/A.jpg", "two/a.jpg")
    Path("out").mkdir()
    if not Path("OUT").exists():
        Path("out/a.jpg").symlink_to("A.jpg")  # Stands in for a disk that ignores case.
    batch = run_batch([Path("one"), Path("two")], Path("out"), darken, overwrite=True)
    assert statuses(batch) == ["fixed", "error"]


@pytest.mark.parametrize("options", [{}, {"overwrite": True}, {"dry_run": True}])
def test_one_command_neither_claims_nor_replaces_the_others_results(create, darken, options):
    create("in/a.png")
    run_batch([Path("in")], Path("out"), darken)
    with pytest.raises(InputError, match="holds the work of dl2g restore"):
        run_batch([Path("in")], Path("out"), never, job="deflare", **options)


def test_results_with_layers_are_the_input_of_the_other_command(create, darken):
    create("in/a.png", "in/day/layers/b.png")
    run_batch([Path("in")], Path("out"), darken, layers=True)
    run_batch([Path("out")], Path("final"), darken, job="deflare")
    assert set(contents("final")) == {"a.png", "day/layers/b.png"}


def test_a_nested_photo_is_redone_in_its_own_place(create, darken):
    create("in/a.png", "in/day/a.png")
    run_batch([Path("in")], Path("out"), darken)
    fixed = contents("out")
    run_batch([Path("in/day/a.png")], Path("out"), lambda view: Edit([FACE], []), overwrite=True)
    assert contents("out") == {"a.png": fixed["a.png"], "day/a.png": Path("in/day/a.png").read_bytes()}


def test_a_moved_photo_is_known_and_another_of_its_name_is_not_taken_for_it(create, darken, picture):
    create("card1/a.bmp", "moved/a.bmp", "card2/a.bmp")
    Image.fromarray(picture[::-1]).save("card2/a.bmp")
    run_batch([Path("card1")], Path("out"), darken)
    assert statuses(run_batch([Path("moved")], Path("out"), never)) == ["skipped"]
    with pytest.raises(InputError, match="result of another photo"):
        run_batch([Path("card2")], Path("out"), never)


def test_overwriting_spares_a_report_that_is_not_ours(create):
    create("in/a.png", "out/b.png")
    Path("out/report.csv").write_text("my notes")
    with pytest.raises(InputError, match="not dl2g's report"):
        run_batch([Path("in")], Path("out"), never, overwrite=True)


def test_clean_photo_is_still_converted(create):
    create("a.png")
    (result,) = run_batch([Path("a.png")], Path("new/b.webp"), lambda view: Edit([FACE], [])).results
    assert (result.status, result.destination) == ("clean", Path("new/b.webp"))
    assert Image.open("new/b.webp").format == "WEBP"
