"""The `dl2g` command. Jobs are imported only when run, so `--help` answers at once."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dl2g_plugin import __version__
from dl2g_plugin.cli.reporting import progress_bar, run_command
from dl2g_plugin.zoo.catalogue import CATALOGUE, DEFAULT_LICENCE, DEFAULT_MODEL, lookup

if TYPE_CHECKING:
    from dl2g_plugin.photos.batch import FileResult

_OUTCOMES = {
    "fixed": "fixed",
    "clean": "copied unchanged (no glare found)",
    "no-face": "copied unchanged (no face found)",
    "skipped": "skipped (the result exists; --overwrite replaces it)",
    "error": "failed",
}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command("dl2g", lambda: args.run(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dl2g", description="Remove reflections from eyeglasses.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="write a before and after picture of a built-in sample")
    demo.add_argument("-o", "--out", type=Path, default=Path("demo"), help="a folder (default: demo)")
    demo.set_defaults(run=_demo)

    restore = commands.add_parser("restore", help="remove eyeglass glare from photos")
    restore.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="photos or folders of them")
    restore.add_argument("-o", "--out", type=Path, required=True, help="a folder; for one photo, also a file name")
    restore.add_argument("--overwrite", action="store_true", help="replace earlier results (never an input)")
    restore.add_argument("--model", default=DEFAULT_MODEL, help="a zoo name, pipeline folder or Hub id")
    restore.add_argument("--device", default="auto", help="such as cpu or cuda:1 (default: CUDA if there is one)")
    restore.add_argument("--seed", type=_natural, default=0, help="decides the detail that is invented (default: 0)")
    restore.set_defaults(run=_restore)

    synth = commands.add_parser("synth", help="write synthetic training data")
    glare = synth.add_subparsers(required=True, metavar="KIND").add_parser("glare", help="faces with and without glare")
    glare.add_argument("faces", nargs="?", default="demo", help="a folder of face photos (default: a built-in face)")
    glare.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    glare.add_argument("-n", "--count", type=_natural, default=16, help="pairs to write (default: 16)")
    glare.add_argument("--seed", type=_natural, default=0, help="the same seed gives the same pairs (default: 0)")
    glare.add_argument("--negatives", type=_share, default=0.1, help="the share without glare (default: 0.1)")
    glare.add_argument("--labels", action="append", default=[], metavar="CSV", help="eyewear by file name; repeatable")
    glare.add_argument("--panoramas", metavar="DIR", help=".hdr panoramas for the lenses to reflect")
    glare.add_argument("--scenes", metavar="DIR", help="photos for the lenses to reflect")
    glare.set_defaults(run=_synth_glare)

    export = commands.add_parser("export", help="assemble trained stages into a pipeline folder")
    for stage in ("dem", "lsdm", "gcr"):
        export.add_argument(f"--{stage}", metavar="RUN", help="a run's folder, a .pth file or a model")
    export.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    export.add_argument("--license", default=DEFAULT_LICENCE, help="for the model card (default: %(default)s)")
    export.set_defaults(run=_export)

    evaluate = commands.add_parser("evaluate", help="score a folder of results against ground truth")
    evaluate.add_argument("results", type=Path, help="a folder of restored pictures, named like their inputs")
    evaluate.add_argument("pairs", type=Path, help="a folder with specular/ and gt/, or one in SHIQ's layout")
    evaluate.add_argument("-o", "--out", type=Path, help="a new folder for per-picture scores and comparisons")
    evaluate.add_argument(
        "--protocol", choices=["dl2g", "native"], default="dl2g", help="at 256x256 (default), or at each picture's size"
    )
    evaluate.add_argument(
        "--lpips", choices=["alex", "vgg", "none"], default="alex", help="its network (default: alex)"
    )
    evaluate.set_defaults(run=_evaluate)

    zoo = commands.add_parser("zoo", help="trained models").add_subparsers(required=True, metavar="ACTION")
    zoo.add_parser("list", help="show sizes, hashes and licences").set_defaults(run=_zoo_list)
    download = zoo.add_parser("download", help="write a model to a folder")
    download.add_argument("name")
    download.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    download.set_defaults(run=_zoo_download)
    return parser


def _natural(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**63):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return float(text)


def _demo(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.demo import run_demo

    demo = run_demo(args.out)
    print(f"Wrote {demo.path}: synthetic glare above, the restored photos below.")
    print(f"Eye-band PSNR went from {demo.psnr_before:.1f} dB to {demo.psnr_after:.1f} dB.")
    return 0


def _restore(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.restore import restore_files

    with progress_bar("Restoring") as advance:

        def report(result: "FileResult", total: int) -> None:
            if result.status == "error":
                print(f"dl2g: error: {result.message}", file=sys.stderr)
            elif result.message:
                print(f"dl2g: {result.destination}: {result.message}", file=sys.stderr)
            advance(total)

        options = {name: getattr(args, name) for name in ("model", "device", "seed", "overwrite")}
        batch = restore_files(args.inputs, args.out, **options, on_result=report)
    counts = Counter(result.status for result in batch.results)
    parts = [f"{counts[status]} {words}" for status, words in _OUTCOMES.items() if counts[status]]  # type: ignore[index]
    if batch.passed_over:
        parts.append(f"{batch.passed_over} passed over (not photos)")
    print(f"{args.out}: {', '.join(parts)}")
    return 1 if counts["error"] else 0


def _synth_glare(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.synth import GlareRecipe, write_glare_pairs

    recipe = GlareRecipe(args.faces, args.seed, args.negatives, args.labels, args.panoramas, args.scenes)
    with progress_bar("Rendering") as advance:
        for _ in write_glare_pairs(recipe, args.count, args.out):
            advance(args.count)
    print(f"Wrote {args.count} pairs to {args.out}")
    return 0


def _export(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.export import export_pipeline

    export_pipeline(args.out, args.dem, args.lsdm, args.gcr, args.license)
    print(f"Wrote {args.out}. Use it with `dl2g restore --model` or `DL2GPipeline.from_pretrained`.")
    return 0


def _evaluate(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.evaluate import evaluate_folder

    lpips = None if args.lpips == "none" else args.lpips
    with progress_bar("Scoring") as advance:
        scores = evaluate_folder(
            args.results, args.pairs, args.out, protocol=args.protocol, lpips=lpips, progress=advance
        )
    print(scores.table())
    return 0


def _zoo_list(args: argparse.Namespace) -> int:
    for entry in CATALOGUE.values():
        print(f"{entry.name}: {entry.task}, {entry.size / 1e6:.1f} MB, {entry.licence}, {entry.origin}")
        for name, digest in entry.files.items():
            print(f"  {digest}  {name}")
    return 0


def _zoo_download(args: argparse.Namespace) -> int:
    from dl2g_plugin.zoo.files import download

    download(lookup(args.name), args.out)
    print(f"Wrote {args.out}")
    return 0
