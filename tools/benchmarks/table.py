"""Measurements as rows of a Markdown table."""

from dataclasses import dataclass, field

PRECISIONS = ("bf16", "fp32")
HEADER = "| Job | bf16 | fp32 | Peak memory | Baseline | Ratio: bf16, fp32 | Target |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Timing:
    """Seconds in each precision that was run, and the most bytes held on the host and on a GPU."""

    seconds: dict[str, float] = field(default_factory=dict)
    memory: int = 0
    gpu_memory: int = 0

    def __truediv__(self, count: float) -> "Timing":
        return Timing({name: value / count for name, value in self.seconds.items()}, self.memory, self.gpu_memory)


def row(job: str, timing: Timing, baseline: Timing | float | None, target: str = "", faster: bool = False) -> str:
    """The ratio says how many times `faster` than its baseline the job is, or else how many times as long it takes."""
    times = [duration(timing.seconds[name]) if name in timing.seconds else "" for name in PRECISIONS]
    memory = f"{timing.memory / 1e9:.2f} GB" + f", GPU {timing.gpu_memory / 1e9:.2f} GB" * bool(timing.gpu_memory)
    against = ratios = ""
    if baseline is not None:
        bases = baseline.seconds if isinstance(baseline, Timing) else dict.fromkeys(timing.seconds, baseline)
        against = ", ".join(dict.fromkeys(map(duration, bases.values())))
        values = ((value / bases[name]) ** (-1 if faster else 1) for name, value in timing.seconds.items())
        ratios = ", ".join(f"{value:,.{int(value < 100)}f}x" for value in values)
        ratios += " faster" if faster else " as long"
    return f"| {' | '.join([job, *times, memory, against, ratios, target])} |"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{int(seconds < 0.1)}f} ms"
    return f"{seconds:,.{2 * (seconds < 100)}f} s"
