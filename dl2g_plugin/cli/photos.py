"""The commands for photos: `dl2g restore` and `dl2g deflare`."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dl2g_plugin.cli.arguments import eye_points, face_numbers, natural, up_to
from dl2g_plugin.cli.reporting import progress_bar
from dl2g_plugin.launcher import is_first_process
from dl2g_plugin.zoo.catalogue import DEFAULT_FLARE_MODEL, DEFAULT_MODEL

if TYPE_CHECKING:
    from dl2g_plugin.photos.batch import BatchResult, FileResult

_OUTCOMES = {
    "fixed": "fixed",
    "review": "to review (part of an iris was invented)",
    "clean": "copied unchanged (no {} found)",
    "no-face": "copied unchanged (no face found)",
    "skipped": "skipped (the result exists; --overwrite replaces it)",
    "error": "failed",
}
_FINDINGS = _OUTCOMES | {
    "fixed": "with {}",
    "review": "with an iris partly hidden",
    "clean": "without {}",
    "no-face": "without a face",
    "skipped": "already in the report",
}


def add_parsers(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    restore = commands.add_parser("restore", help="remove eyeglass glare from photos")
    _add_batch_arguments(restore, DEFAULT_MODEL)
    restore.add_argument("--seed", type=natural, default=0, help="decides the detail that is invented (default: 0)")
    restore.add_argument("--faces", type=face_numbers, metavar="N,N", help="only these, as numbered in the report")
    restore.add_argument(
        "--eyes", type=eye_points, action="append", metavar="X1,Y1,X2,Y2", help="a missed face in one photo; repeatable"
    )
    restore.add_argument("--aligned", action="store_true", help="the inputs are crops of the eyes; look for no faces")
    restore.set_defaults(run=_restore)

    deflare = commands.add_parser("deflare", help="remove lens flare from night photos")
    _add_batch_arguments(deflare, DEFAULT_FLARE_MODEL)
    deflare.set_defaults(run=_deflare)


def _add_batch_arguments(parser: argparse.ArgumentParser, model: str) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="photos or folders of them")
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder; for one photo, also a file name")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results (never an input)")
    parser.add_argument("--strength", type=up_to(2), default=1.0, help="the share of the fix to apply (default: 1)")
    parser.add_argument(
        "--mode",
        choices=["full", "subtract", "detect"],
        default="full",
        help="subtract only takes light away; detect writes only the report (default: full)",
    )
    parser.add_argument("--layers", action="store_true", help="also write layers for Photoshop or GIMP")
    parser.add_argument("--model", default=model, help="a zoo name, pipeline folder or Hub id")
    parser.add_argument("--device", default="auto", help="such as cpu or cuda:1 (default: CUDA if there is one)")


def _restore(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.restore import restore_files

    job = partial(restore_files, seed=args.seed, faces=args.faces, eyes=args.eyes, aligned=args.aligned)
    return _run_batch(job, args, "glare")


def _deflare(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.deflare import deflare_files

    return _run_batch(deflare_files, args, "flare")


def _run_batch(job: Callable[..., "BatchResult"], args: argparse.Namespace, fault: str) -> int:
    detecting = args.mode == "detect"
    with progress_bar(f"{'Detecting' if detecting else 'Removing'} {fault}") as advance:

        def report(result: "FileResult", total: int) -> None:
            if result.status == "error":
                print(f"dl2g: error: {result.message}", file=sys.stderr)
            elif result.message and not detecting:
                print(f"dl2g: {result.destination}: {result.message}", file=sys.stderr)
            advance(total)

        names = ("model", "device", "strength", "mode", "layers", "overwrite")
        batch = job(args.inputs, args.out, **{name: getattr(args, name) for name in names}, on_result=report)
    if not is_first_process():
        return 0  # A launcher stops all processes once one fails, so only the one that sums up may.
    counts: Counter[str] = Counter(result.status for result in batch.results)
    wording = _FINDINGS if detecting else _OUTCOMES
    parts = [f"{counts[status]} {words.format(fault)}" for status, words in wording.items() if counts[status]]
    if batch.passed_over:
        parts.append(f"{batch.passed_over} passed over (not photos)")
    print(f"{args.out}: {', '.join(parts)}")
    if batch.report:
        print(f"Report: {batch.report}")
    if batch.report_error:
        print(f"dl2g: error: {batch.report_error}", file=sys.stderr)
    return 1 if counts["error"] or batch.report_error else 0
