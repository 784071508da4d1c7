"""After changing bundled weights: record their sizes and hashes, and rewrite the table in model_zoo.md."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path

from dl2g_plugin.zoo.catalogue import CATALOGUE, CATALOGUE_FILE, WEIGHTS, markdown_table
from dl2g_plugin.zoo.files import sha256


def main() -> None:
    for name, entry in CATALOGUE.items():
        if not entry.repository:
            paths = sorted(path for path in (WEIGHTS / name).rglob("*") if path.is_file())
            files = {path.relative_to(WEIGHTS / name).as_posix(): sha256(path) for path in paths}
            CATALOGUE[name] = replace(entry, files=files, size=sum(path.stat().st_size for path in paths))
    CATALOGUE_FILE.write_text(json.dumps([asdict(entry) for entry in CATALOGUE.values()], indent=2) + "\n")
    page = Path(__file__).parents[1] / "model_zoo.md"
    page.write_text(re.sub(r"\| Model \| Task \|.*(\n\|.*)*", markdown_table(), page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
