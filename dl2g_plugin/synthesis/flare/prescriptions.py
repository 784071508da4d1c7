"""Reading lens files: tables with one row for each surface."""

import codecs
import csv
import math
import re
from functools import cache
from pathlib import Path

from dl2g_plugin.errors import InputError
from dl2g_plugin.synthesis.flare.lens import Lens, Surface
from dl2g_plugin.synthesis.flare.tracing import focus

_COLUMNS = ("radius", "thickness", "index", "abbe", "semi_diameter")
_SYMBOLS = dict(zip(("r", "t", "n_d", "v_d", "sd"), _COLUMNS, strict=True))
_BLANK = ("", "-", "air")
_FLAT = ("stop", "flat", "inf", "infinity")
_MOST_SURFACES = 60  # The work grows with the cube of their number.


@cache
def bundled_lenses() -> tuple[Lens, ...]:
    return tuple(read_lens(path) for path in sorted((Path(__file__).parent / "lenses").glob("*.csv")))


def read_lens(path: str | Path) -> Lens:
    """The lens in a file. See docs/flare-renderer.md for the format."""
    path = Path(path)
    try:
        return _lens(path.stem, _rows(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _rows(data: bytes) -> dict[int, dict[str, str]]:
    """The cells under each column's name, by line number."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only comments can hold letters of another encoding, and nothing reads those.
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace").lower().replace("\N{MINUS SIGN}", "-")
    if "\0" in text:
        raise InputError("not a text file; save the table as CSV")
    stripped = enumerate((line.partition("#")[0] for line in text.splitlines()), 1)
    lines = {number: line for number, line in stripped if line.strip(' \t,;"')}
    if not lines:
        raise InputError("the file holds no table")
    heading = lines.pop(min(lines))
    delimiter = next((mark for mark in ";,\t" if mark in heading), None)

    def split(line: str) -> list[str]:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
        return [cell.strip() for cell in cells]

    names = [_SYMBOLS.get(cell, re.sub("[ -]", "_", cell)) for cell in split(heading)]
    if wrong := [name for name in _COLUMNS if names.count(name) != 1]:
        raise InputError(f"the first row must name the columns {', '.join(_COLUMNS)}, once each; check {wrong[0]}")
    rows = {}
    for number, line in lines.items():
        cells = split(line)
        if any(cells[len(names) :]) or not set(_COLUMNS) <= set(names[: len(cells)]):
            raise InputError(f"line {number} has {len(cells)} cells, not {len(names)}; write - for an empty one")
        rows[number] = dict(zip(names, cells, strict=False))
    return rows


def _lens(name: str, rows: dict[int, dict[str, str]]) -> Lens:
    surfaces = []
    for line, row in rows.items():
        try:
            surfaces.append(_surface(row, last=line == max(rows)))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from error
    stops = [k for k, row in enumerate(rows.values()) if row["radius"] == "stop"]
    if len(stops) != 1:
        raise InputError(f"exactly one row must have the radius 'stop', but {len(stops)} do")
    if not 3 <= len(surfaces) <= _MOST_SURFACES:
        raise InputError(f"a lens needs 3 to {_MOST_SURFACES} rows, the stop included, not {len(surfaces)}")
    if surfaces[-1].index != 1:
        raise InputError("the last row must have air behind it: leave its index and abbe empty")
    if any(surface.index != 1 for surface in surfaces[max(stops[0] - 1, 0) : stops[0] + 1]):
        raise InputError(
            "the stop must have air on both sides: leave index and abbe empty in its row and the one before"
        )
    lens = Lens(name, tuple(surfaces), stops[0])
    focused = focus(lens)
    if not (0 < focused.focal_length < math.inf and focused.back_focus > 0):
        raise InputError("the lens forms no image behind its last surface; check the signs of the radii")
    return lens


def _surface(row: dict[str, str], last: bool) -> Surface:
    def number(column: str, low: float = -1e12, high: float = 1e12) -> float:
        try:
            value = float(row[column].replace(",", "."))
        except ValueError:
            raise InputError(f"{column} must be a number, not {row[column]!r}") from None
        if not low <= value <= high:
            raise InputError(f"{column} must be from {low:g} to {high:g}, not {row[column]}")
        return value

    radius = 0 if row["radius"] in _FLAT else number("radius")
    semi_diameter = number("semi_diameter", 0.001, 10_000)
    if 0 < abs(radius) < semi_diameter:
        raise InputError(f"semi_diameter {semi_diameter:g} exceeds the radius {radius:g}; is it a whole diameter?")
    # The sensor goes where the lens focuses, whatever the last thickness says.
    shape = (1 / radius if radius else 0, 0 if last else number("thickness", 0, 10_000), semi_diameter)
    if row["index"] in _BLANK or (index := number("index", 1, 5)) == 1:
        return Surface(*shape)
    return Surface(*shape, index, number("abbe", 5, 200))
