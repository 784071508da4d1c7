"""The `dl2g` command. Jobs are imported only when run, so `--help` answers at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dl2g_plugin import __version__
from dl2g_plugin.cli import photos, synth
from dl2g_plugin.cli.reporting import progress_bar, run_command
from dl2g_plugin.zoo.catalogue import CATALOGUE, DEFAULT_LICENCE, lookup

_GLARE_USE = "`dl2g restore --model` or `DL2GPipeline.from_pretrained`"
_FLARE_USE = "`dl2g deflare --model` or `FlarePipeline.from_pretrained`"


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command("dl2g", lambda: args.run(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dl2g", description="Remove eyeglass glare and lens flare from photos.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="write a before and after picture of each job on a built-in sample")
    demo.add_argument("-o", "--out", type=Path, default=Path("demo"), help="a folder (default: demo)")
    demo.set_defaults(run=_demo)

    photos.add_parsers(commands)
    synth.add_parsers(commands)

    options = commands.add_parser("options", help="write the option files for `basicsr train` and `basicsr test`")
    options.add_argument("-o", "--out", type=Path, default=Path("options"), help="a folder (default: options)")
    options.set_defaults(run=_options)

    export = commands.add_parser("export", help="assemble trained stages into a pipeline folder")
    for stage in ("dem", "lsdm", "gcr", "fgrnet", "ghosts"):
        export.add_argument(f"--{stage}", metavar="RUN", help="a run's folder, a .pth file or a model")
    export.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    export.add_argument("--license", help="for the model card (default: that of the bundled model for the same job)")
    export.set_defaults(run=_export)

    evaluate = commands.add_parser("evaluate", help="score a folder of results against ground truth")
    evaluate.add_argument("results", type=Path, help="a folder of restored pictures, named like their inputs")
    evaluate.add_argument("pairs", type=Path, help="a folder with specular/ or input/ beside gt/, or in SHIQ's layout")
    evaluate.add_argument("-o", "--out", type=Path, help="a new folder for per-picture scores and comparisons")
    evaluate.add_argument(
        "--protocol",
        choices=["dl2g", "native", "flare7k"],
        help="dl2g: at 256x256 (default); native: at each picture's size; flare7k: as Flare7K++ does (default for "
        "pairs with input/), also against a plain folder of ground truth",
    )
    evaluate.add_argument(
        "--histogram-matching", choices=["per-channel", "pooled"], help="for flare7k; it sees the ground truth"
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
    imported = zoo.add_parser("import", help="make a pipeline folder of a published FGRNet or Flare7K++ checkpoint")
    imported.add_argument("checkpoint", type=Path, help="a .pth file")
    imported.add_argument("-o", "--out", type=Path, required=True, help="a new or empty folder")
    imported.add_argument(
        "--gathering", choices=["released", "ordinary"], help="its attention windows (default: as its authors' code)"
    )
    imported.add_argument("--license", default=DEFAULT_LICENCE, help="for the model card (default: %(default)s)")
    imported.set_defaults(run=_zoo_import)
    return parser


def _demo(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.demo import run_flare_demo, run_glare_demo

    for run, fault, score in ((run_glare_demo, "glare", "Eye-band PSNR"), (run_flare_demo, "flare", "PSNR")):
        demo = run(args.out)
        print(f"Wrote {demo.path}: synthetic {fault} above, the restored photos below.")
        print(f"{score} went from {demo.psnr_before:.1f} dB to {demo.psnr_after:.1f} dB.")
    return 0


def _options(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.options import write_option_files

    write_option_files(args.out)
    print(f"The option files are in {args.out}. Try: basicsr train -opt {args.out / 'dem.yml'}")
    return 0


def _export(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.export import export_pipeline

    export_pipeline(args.out, args.dem, args.lsdm, args.gcr, args.license, args.fgrnet, args.ghosts)
    print(f"Wrote {args.out}. Use it with {_FLARE_USE if args.fgrnet else _GLARE_USE}.")
    return 0


def _zoo_import(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.export import import_checkpoint

    import_checkpoint(args.checkpoint, args.out, args.gathering, args.license)
    print(f"Wrote {args.out}. Use it with {_FLARE_USE}.")
    return 0


def _evaluate(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.evaluate import evaluate_folder

    with progress_bar("Scoring") as advance:
        scores = evaluate_folder(
            args.results,
            args.pairs,
            args.out,
            protocol=args.protocol,
            lpips=None if args.lpips == "none" else args.lpips,
            histogram_matching=args.histogram_matching,
            progress=advance,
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
