"""The `dl2g synth` commands."""

import argparse
from pathlib import Path

from dl2g_plugin.cli.arguments import natural, up_to
from dl2g_plugin.cli.reporting import progress_bar


def add_parsers(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    synth = commands.add_parser("synth", help="write synthetic training data").add_subparsers(
        required=True, metavar="KIND"
    )
    glare = synth.add_parser("glare", help="faces with and without glare")
    glare.add_argument("faces", nargs="?", default="demo", help="a folder of face photos (default: a built-in face)")
    glare.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    glare.add_argument("-n", "--count", type=natural, default=16, help="pairs to write (default: 16)")
    glare.add_argument("--seed", type=natural, default=0, help="the same seed gives the same pairs (default: 0)")
    glare.add_argument("--negatives", type=up_to(1), default=0.1, help="the share without glare (default: 0.1)")
    glare.add_argument("--labels", action="append", default=[], metavar="CSV", help="eyewear by file name; repeatable")
    glare.add_argument("--panoramas", metavar="DIR", help=".hdr panoramas for the lenses to reflect")
    glare.add_argument("--scenes", metavar="DIR", help="photos for the lenses to reflect")
    glare.set_defaults(run=_glare)

    flare = synth.add_parser("flare", help="lens flare templates, in PBFG's layout")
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
    flare.set_defaults(run=_flare)


def _glare(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.synth import GlareRecipe, write_glare_pairs

    recipe = GlareRecipe(args.faces, args.seed, args.negatives, args.labels, args.panoramas, args.scenes)
    with progress_bar("Rendering") as advance:
        for _ in write_glare_pairs(recipe, args.count, args.out):
            advance(args.count)
    print(f"Wrote {args.count} pairs to {args.out}")
    return 0


def _flare(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.synth_flare import write_flare_templates

    with progress_bar("Rendering") as advance:
        for _ in write_flare_templates(args.out, args.count, args.seed, args.size, args.lens):
            advance(args.count)
    print(f"Wrote {args.count} templates to {args.out}")
    return 0
