"""Time every job beside its baseline, and print the table of docs/performance.md."""

import argparse
import multiprocessing
import sys
from contextlib import chdir
from importlib import import_module
from tempfile import TemporaryDirectory

from benchmarks.table import HEADER

# The function that yields each group's rows. The last is model_zoo.md's table, and runs only when it is named.
GROUPS = {
    "portrait": "pipelines.portrait_rows",
    "paper": "pipelines.paper_rows",
    "flare": "pipelines.flare_rows",
    "batch": "files.batch_rows",
    "scaling": "files.scaling_rows",
    "start": "files.start_rows",
    "training": "training.training_rows",
    "networks": "networks.network_rows",
}


def run_group(name: str, device: str, seed: int, quick: bool) -> None:
    module, function = GROUPS[name].split(".")
    rows = getattr(import_module(f"benchmarks.{module}"), function)
    bench = import_module("benchmarks.timing").Bench(device, seed, quick)
    with TemporaryDirectory() as folder, chdir(folder):
        for row in rows(bench):
            print(row, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all but the last)")
    parser.add_argument("--device", default="cpu", help="such as cuda or cuda:1 (default: cpu)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the inputs (default: 0)")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs; ignore the figures")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"unknown group: {', '.join(sorted(unknown))}")
    groups, failed = args.groups or list(GROUPS)[:-1], False
    if groups != ["networks"]:
        print(HEADER, flush=True)
    for name in groups:
        # A process each, so that one group's memory is not counted in the next one's.
        options = (name, args.device, args.seed, args.quick)
        process = multiprocessing.get_context("spawn").Process(target=run_group, args=options)
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
