"""The jobs on files, through Python and through the command."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks import inputs
from benchmarks.table import row
from benchmarks.timing import Bench
from dl2g_plugin import DL2GPipeline, FlarePipeline
from dl2g_plugin.jobs.deflare import deflare_files
from dl2g_plugin.jobs.restore import restore_files
from dl2g_plugin.photos.batch import BatchResult

_JOBS: dict[str, Callable[..., BatchResult]] = {"restore": restore_files, "deflare": deflare_files}
_QUALITY = 92


def batch_rows(bench: Bench) -> Iterator[str]:
    size, seed = bench.sized((6000, 4000), (900, 600)), bench.seed
    scene, night = partial(inputs.scene, size, seed=seed), partial(inputs.night, size, seed)
    for job, label, draw, icc, clean, by_command in (
        ("restore", "a half-length portrait", partial(scene, size[1] // 2), None, False, True),
        ("restore", "a headshot", partial(scene, size[1]), None, False, False),
        ("restore", "a clean face", partial(scene, size[1] // 2, glare=False), None, True, True),
        ("deflare", "flare", night, None, False, True),
        ("deflare", "flare, in Display P3", night, inputs.display_p3(), False, False),
        ("deflare", "no flare", partial(night, flare=False), None, True, False),
    ):
        _fill_folder(draw(), bench.sized(10, 3), icc)
        pillow = bench.seconds(lambda: Image.open("in/0.jpg").save("copy.jpg", quality=_QUALITY), 5)
        timing, target = bench.in_each_precision(partial(_pace, bench, job, clean)), f"{2 if clean else 5}x, 2 GB"
        yield row(f"`{job}_files`, each 24 MP JPEG with {label}", timing, pillow, target)
        if by_command:
            _fill_folder(None, count := bench.sized(20, 1))
            timing = bench.command("dl2g", *_arguments(bench, job)) / count
            yield row(f"`dl2g {job}`, each of {count} such files, start-up included", timing, pillow, "2 GB")


def scaling_rows(bench: Bench) -> Iterator[str]:
    seed, sizes = bench.seed, bench.sized([(1897, 1265), (6000, 4000)], [(600, 400), (900, 600)])
    restore = DL2GPipeline.from_pretrained("dl2g-small").to(bench.device)
    deflare = FlarePipeline.from_pretrained("fgrnet-small").to(bench.device)
    for label, pipeline, photos in (
        ("Glare, 24 MP against 2.4 MP", restore, (inputs.scene(size, size[1] // 2, seed) for size in sizes)),
        ("Flare, 24 MP against 2.4 MP", deflare, (inputs.night(size, seed) for size in sizes)),
        ("Glare, 20 faces against 2", restore, (inputs.group(faces, seed) for faces in (2, bench.sized(20, 4)))),
    ):
        usual, tenfold = (bench.time(partial(pipeline, photo), 3) for photo in photos)
        yield row(label, tenfold, usual, "11x")
    for job, photo in _small_photos(seed):
        timings = []
        for count in bench.sized((2, 20), (1, 2)):
            _fill_folder(photo, count)
            timings.append(bench.time(partial(_run, bench, job), 3))
        yield row(f"`{job}_files`, 20 JPEGs of 512 px against 2", timings[1], timings[0], "11x")


def start_rows(bench: Bench) -> Iterator[str]:
    python = Path(sys.executable).name
    imports = bench.command(python, "-c", "import torch; from diffusers import DiffusionPipeline", repeats=3)
    for job, photo in _small_photos(bench.seed):
        _fill_folder(photo, 1)
        timing = bench.command("dl2g", *_arguments(bench, job), repeats=3)
        yield row(f"`dl2g {job}`, one 512 px JPEG from a cold start", timing, imports, "1.5x")
    yield row("`dl2g --help`", bench.command("dl2g", "--help", repeats=5), None, "200 ms")


def _small_photos(seed: int) -> list[tuple[str, np.ndarray]]:
    return [("restore", inputs.portrait(512, seed)), ("deflare", inputs.night((512, 512), seed))]


def _fill_folder(photo: np.ndarray | None, count: int, icc: bytes | None = None) -> None:
    """Put `count` copies of a photo, or of the last one given, in ./in."""
    if photo is not None:
        Image.fromarray(photo).save("photo.jpg", quality=_QUALITY, icc_profile=icc)
    for folder in ("in", "out"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("in").mkdir()
    for index in range(count):
        shutil.copy("photo.jpg", f"in/{index}.jpg")


def _arguments(bench: Bench, job: str) -> list[str]:
    return [job, "in", "-o", "out", "--overwrite", "--device", str(bench.device)]


def _run(bench: Bench, job: str, clean: bool = False, **options: object) -> None:
    batch = _JOBS[job](["in"], "out", device=str(bench.device), overwrite=True, **options)
    statuses = {result.status for result in batch.results}
    assert statuses <= ({"clean"} if clean else {"fixed", "review"}), f"this seed's photos came out as {statuses}"


def _pace(bench: Bench, job: str, clean: bool) -> float:
    """The median time from one result to the next. The last has no other work beside it, and is left out."""
    marks: list[float] = []
    _run(bench, job, clean, on_result=lambda *_: marks.append(bench.clock()))
    return median(np.diff(marks[:-1]))
