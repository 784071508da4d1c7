"""report.csv and report.html."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import get_args
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from dl2g_plugin.photos.records import Outcome, Record
from dl2g_plugin.photos.writing import write_atomically

TABLE, PAGE = "report.csv", "report.html"
_COLUMNS = ("file", "status", "faces", "glare", "invented", "change", "note")
_OPENINGS = (b"file,status,faces,", b'<!doctype html>\n<meta name="generator" content="dl2g">')
_OUTCOMES = get_args(Outcome)


def is_report(path: Path) -> bool:
    """Whether `write_report` wrote this file."""
    with path.open("rb") as file:
        return file.read(100).removeprefix(b"\xef\xbb\xbf").startswith(_OPENINGS)


def write_report(out: Path, records: Iterable[Record]) -> None:
    """Write both files, worst first."""
    rows = sorted(records, key=_rank)
    for name, text in ((TABLE, _table(rows)), (PAGE, _page(rows))):
        write_atomically(out / name, text.encode(errors="backslashreplace"))  # A name may not be Unicode.


def _rank(row: Record) -> tuple[int, float, float, float, str]:
    return _OUTCOMES.index(row.status), -(row.invented or 0), -(row.glare or 0), -(row.change or 0), row.name


def _table(rows: list[Record]) -> str:
    text = StringIO()
    csv.writer(text).writerow(_COLUMNS)
    # Quoted throughout, or a spreadsheet that splits at semicolons would start a new cell inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        shares = (None if share is None else round(share, 4) for share in (row.glare, row.invented, row.change))
        writer.writerow([_inert(row.name, "./"), row.status, row.faces, *shares, _inert(row.note, "'")])
    return text.getvalue()


def _inert(text: str, prefix: str) -> str:
    """Spreadsheets run a cell that starts with a sign, even after white space."""
    return text if not text or text[0].isalnum() or text[0] == "_" else prefix + text


def _page(rows: list[Record]) -> str:
    templates = Environment(loader=PackageLoader(__package__, "templates"), autoescape=True, trim_blocks=True)
    templates.filters["link"] = lambda name: "./" + quote(os.fsencode(name))
    counts = Counter(row.status for row in rows)
    return templates.get_template(PAGE).render(rows=rows, counts=counts, outcomes=_OUTCOMES, zip=zip)
