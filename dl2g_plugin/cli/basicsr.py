"""The `basicsr` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dl2g_plugin.cli.reporting import run_command

_DEBUG = ("val:val_freq=8", "logger:print_freq=1", "logger:save_checkpoint_freq=8")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="basicsr", description="Run BasicSR option files on Accelerate (dl2g-plugin)."
    )
    train = parser.add_subparsers(required=True, metavar="COMMAND").add_parser("train", help="train one stage")
    train.add_argument("-opt", type=Path, required=True, metavar="FILE", help="the option file")
    train.add_argument("--auto_resume", action="store_true", help="continue from the run's last checkpoint, if any")
    train.add_argument(
        "--force_yml", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="such as train:total_iter=500"
    )
    train.add_argument("--debug", action="store_true", help="log every step, validate and save every 8, as debug_NAME")
    args = parser.parse_args(argv)
    return run_command("basicsr", lambda: _train(args))


def _train(args: argparse.Namespace) -> int:
    from dl2g_plugin.training.loop import train
    from dl2g_plugin.training.option_files import read_option_file
    from dl2g_plugin.training.options import Options

    overrides = [*args.force_yml, *(_DEBUG if args.debug else ())]
    options = Options.check(read_option_file(args.opt, overrides), str(args.opt))
    if args.debug:
        options["name"] = f"debug_{options['name']}"
    train(options, auto_resume=args.auto_resume)
    return 0
