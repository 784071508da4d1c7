"""The `dl2g synth flare` command."""

import argparse
from pathlib import Path

from dl2g_plugin.cli.reporting import progress_bar


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    flare = subparsers.add_parser("flare", help="lens flare templates, in PBFG's layout")
    flare.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    flare.add_argument("-n", "--count", type=int, default=16, help="templates to write (default: 16)")
    flare.add_argument("--seed", type=int, default=0, help="the same seed gives the same templates (default: 0)")
    flare.add_argument("--size", type=int, default=1024, metavar="PX", help="their side (default: 1024)")
    flare.add_argument(
        "--lens",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="lens prescriptions to trace ghosts through (default: five built-in ones)",
    )
    flare.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.synth_flare import write_flare_templates

    with progress_bar("Rendering") as advance:
        for _ in write_flare_templates(args.out, args.count, args.seed, args.size, args.lens):
            advance(args.count)
    print(f"Wrote {args.count} templates to {args.out}")
    return 0
