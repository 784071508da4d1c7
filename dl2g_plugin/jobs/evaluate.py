"""What `dl2g evaluate` does."""

from pathlib import Path

from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.evaluate_flare import PROTOCOL, evaluate_flare_folder
from dl2g_plugin.jobs.evaluate_glare import evaluate_glare_folder
from dl2g_plugin.jobs.score_sheets import Evaluation, Progress


def evaluate_folder(
    results: Path,
    data: Path,
    out: Path | None = None,
    *,
    protocol: str | None = None,
    lpips: str | None = "alex",
    histogram_matching: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a folder of results. The default protocol is that of the paper whose layout `data` has."""
    protocol = protocol or (PROTOCOL if (data / "input").is_dir() else "dl2g")
    if protocol == PROTOCOL:
        return evaluate_flare_folder(
            results, data, out, lpips=lpips, histogram_matching=histogram_matching, progress=progress
        )
    if histogram_matching:
        raise InputError(f"--histogram-matching belongs to --protocol {PROTOCOL}")
    return evaluate_glare_folder(results, data, out, protocol=protocol, lpips=lpips, progress=progress)
