"""Lay out the eye bands of a folder of photos, before and after restoring: python tools/contact_sheet.py DIR OUT"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from dl2g_plugin import DL2GPipeline
from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.imaging.correction import apply_corrections
from dl2g_plugin.photos.listing import list_photos
from dl2g_plugin.photos.reading import read_photo

CELL = BandLayout(width=320, height=136, eye_distance=128, eye_row=60)
COLUMNS, ROWS = 2, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="dl2g-small")
    args = parser.parse_args()

    pipeline, cells = DL2GPipeline.from_pretrained(args.model), []
    for path in list_photos(args.photos):
        photo = read_photo(path).view
        faces = pipeline.examine(photo, generator=torch.Generator().manual_seed(0))
        result = apply_corrections(photo, [face.correction for face in faces if face.correction])
        for face in faces:
            assert face.eyes is not None
            cell = Image.fromarray(np.hstack([cut_band(image, face.eyes, CELL) for image in (photo, result)]))
            label = path.stem if face.correction else f"{path.stem} (unchanged, eyewear: {face.eyewear})"
            ImageDraw.Draw(cell).text((2, 0), label, "yellow", stroke_width=1, stroke_fill="black")
            cells.append(cell)

    args.out.mkdir(parents=True, exist_ok=True)
    for page, start in enumerate(range(0, len(cells), COLUMNS * ROWS)):
        sheet = Image.new("RGB", (COLUMNS * 2 * CELL.width, ROWS * CELL.height))
        for index, cell in enumerate(cells[start : start + COLUMNS * ROWS]):
            sheet.paste(cell, (index % COLUMNS * cell.width, index // COLUMNS * cell.height))
        sheet.save(args.out / f"sheet{page}.png")


if __name__ == "__main__":
    main()
