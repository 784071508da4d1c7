"""Cutting a large picture into strips, so that its temporaries stay in the CPU's cache."""

from collections.abc import Iterator

_PIXELS = 2**15


def row_strips(height: int, width: int) -> Iterator[slice]:
    """The rows of each strip, from the top."""
    rows = max(1, _PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))
