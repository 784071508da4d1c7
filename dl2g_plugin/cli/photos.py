"""The commands for photos: `dl2g restore` and `dl2g deflare`."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dl2g_plugin.cli.arguments import natural, up_to
from dl2g_plugin.cli.reporting import progress_bar
from dl2g_plugin.zoo.catalogue import DEFAULT_FLARE_MODEL, DEFAULT_MODEL

if TYPE_CHECKING:
    from dl2g_plugin.photos.batch import BatchResult, FileResult

_OUTCOMES = {
    "fixed": "fixed",
    "clean": "copied unchanged (no {} found)",
    "no-face": "copied unchanged (no face found)",
    "skipped": "skipped (the result exists; --overwrite replaces it)",
    "error": "failed",
}


def add_parsers(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    restore = commands.add_parser("restore", help="remove eyeglass glare from photos")
    _add_batch_arguments(restore, DEFAULT_MODEL)
    restore.add_argument("--seed", type=natural, default=0, help="decides the detail that is invented (default: 0)")
    restore.set_defaults(run=_restore)

    deflare = commands.add_parser("deflare", help="remove lens flare from night photos")
    _add_batch_arguments(deflare, DEFAULT_FLARE_MODEL)
    deflare.add_argument("--strength", type=up_to(2), default=1.0, help="the share of the fix to apply (default: 1)")
    deflare.set_defaults(run=_deflare)


def _add_batch_arguments(parser: argparse.ArgumentParser, model: str) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="photos or folders of them")
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder; for one photo, also a file name")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results (never an input)")
    parser.add_argument("--model", default=model, help="a zoo name, pipeline folder or Hub id")
    parser.add_argument("--device", default="auto", help="such as cpu or cuda:1 (default: CUDA if there is one)")


def _restore(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.restore import restore_files

    return _run_batch(partial(restore_files, seed=args.seed), args, "glare")


def _deflare(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.deflare import deflare_files

    return _run_batch(partial(deflare_files, strength=args.strength), args, "flare")


def _run_batch(job: Callable[..., "BatchResult"], args: argparse.Namespace, fault: str) -> int:
    with progress_bar(f"Removing {fault}") as advance:

        def report(result: "FileResult", total: int) -> None:
            if result.status == "error":
                print(f"dl2g: error: {result.message}", file=sys.stderr)
            elif result.message:
                print(f"dl2g: {result.destination}: {result.message}", file=sys.stderr)
            advance(total)

        options = {name: getattr(args, name) for name in ("model", "device", "overwrite")}
        batch = job(args.inputs, args.out, **options, on_result=report)
    counts: Counter[str] = Counter(result.status for result in batch.results)
    parts = [f"{counts[status]} {words.format(fault)}" for status, words in _OUTCOMES.items() if counts[status]]
    if batch.passed_over:
        parts.append(f"{batch.passed_over} passed over (not photos)")
    print(f"{args.out}: {', '.join(parts)}")
    return 1 if counts["error"] else 0
