"""The `basicsr` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dl2g_plugin.cli.reporting import progress_bar, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="basicsr", description="Run BasicSR option files (from dl2g-plugin).")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    train = commands.add_parser("train", help="train one network, under ./experiments")
    test = commands.add_parser("test", help="restore and score test sets, under ./results")
    for command, run in ((train, _train), (test, _test)):
        command.set_defaults(run=run)
        command.add_argument("-opt", type=Path, required=True, metavar="FILE", help="the option file")
        command.add_argument(
            "--force_yml",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help="such as train:total_iter=500",
        )
        command.add_argument(
            "--import", dest="modules", action="append", default=[], metavar="MODULE", help="load classes of your own"
        )
        # Launchers and BasicSR's habits add these. The ranks come from the environment.
        command.add_argument("--launcher", choices=["none", "pytorch"], help=argparse.SUPPRESS)
        command.add_argument("--local-rank", "--local_rank", help=argparse.SUPPRESS)
    train.add_argument("--auto_resume", action="store_true", help="continue from the run's last checkpoint, if any")
    train.add_argument("--debug", action="store_true", help="log every step, validate and save every 8, as debug_NAME")
    args = parser.parse_args(argv)
    return run_command("basicsr", lambda: args.run(args))


def _train(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.train import train_from_file

    train_from_file(args.opt, args.force_yml, modules=args.modules, auto_resume=args.auto_resume, debug=args.debug)
    return 0


def _test(args: argparse.Namespace) -> int:
    from dl2g_plugin.jobs.evaluate_model import evaluate_from_file

    with progress_bar("Testing") as advance:
        for folder, evaluation in evaluate_from_file(args.opt, args.force_yml, advance, modules=args.modules):
            print(f"{folder}: {evaluation.table()}")
    return 0
