"""The scores of a test set, as they are printed and written, under any protocol."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dl2g_plugin.folders import require_empty
from dl2g_plugin.metrics.means import PairScores
from dl2g_plugin.metrics.perceptual import lpips_network

Progress = Callable[[int], None]


@dataclass(frozen=True)
class Evaluation:
    """The means of the per-picture scores, of the results and of the untouched inputs."""

    count: int
    protocol: str
    mask: str  # What the `_mask` scores cover.
    result: dict[str, float]
    input: dict[str, float]
    glare_free: int
    no_face: int
    histogram_matching: str | None = None

    def table(self) -> str:
        lines = [f"{self.count} pairs, protocol {self.protocol}, mask: {self.mask}"]
        if self.glare_free:
            lines.append(f"{self.glare_free} more have no glare, and are left out of the means")
        if self.no_face:
            lines.append(f"no face was found in {self.no_face}, so their result is the input; see `aligned`")
        if self.histogram_matching:
            lines.append(f"histogram matching ({self.histogram_matching}) was used, which sees the ground truth")
        columns = {"result": self.result} | ({"input": self.input} if self.input else {})
        lines.append(f"{'':16}" + "".join(f"{heading:>9}" for heading in columns))
        lines += [f"{name:16}" + "".join(f"{scores[name]:9.4f}" for scores in columns.values()) for name in self.result]
        return "\n".join(lines)


def prepare(out: Path | None, lpips: str | None) -> None:
    """Fail now if the folder is taken, or LPIPS's weights are out of reach."""
    if out:
        require_empty(out)
    if lpips:
        lpips_network(lpips)


def write_scores(evaluation: Evaluation, names: list[str], scores: list[PairScores], out: Path) -> None:
    (out / "summary.txt").write_text(evaluation.table() + "\n")
    with (out / "scores.csv").open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as stream:
        table = csv.writer(stream)
        table.writerow(["file", *evaluation.result, *(f"input_{name}" for name in evaluation.input)])
        for name, (ours, untouched, _) in zip(names, scores, strict=True):
            values = ("" if math.isnan(value) else f"{value:.6f}" for value in (*ours.values(), *untouched.values()))
            # With its folder and suffix, a name cannot be taken for a formula, a number or a date.
            table.writerow([f"comparisons/{name}.png", *values])
