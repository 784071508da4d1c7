"""Draw the flare renderer's gallery: python tools/flare_gallery.py docs/flare-gallery.jpg"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.jobs.synth_flare import flare_template
from dl2g_plugin.synthesis.flare.augmentation import AUGMENTATIONS, compose
from dl2g_plugin.synthesis.flare.prescriptions import bundled_lenses

SEED, SIZE, CELL = 0, 512, 208
LAYERS = ("glow", "shimmer", "streak", "starburst", "light_source", "compound_glare")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out

    lenses = bundled_lenses()
    templates = [flare_template(SEED, index, SIZE, lenses) for index in range(7)]
    starriest = max(templates, key=lambda template: template["glare/starburst"].sum())
    cells = [(layer, starriest[f"glare/{layer}"]) for layer in LAYERS]
    cells += [("compound_glare", other["glare/compound_glare"]) for other in templates if other is not starriest]
    cells += [(f"flare: {lenses[index % 5].name}", templates[index]["flare"]) for index in range(6)]
    for index, name in enumerate(("pbfg", "flare7kpp")):
        layers = (templates[index][folder] for folder in ("glare/compound_glare", "glare/light_source", "flare"))
        pair = compose(data.rocket(), *layers, np.random.default_rng(index), 400, AUGMENTATIONS[name])
        cells += [(f"{name}: {part}", to_uint8(getattr(pair, part))) for part in ("input", "target", "flare")]

    sheet = Image.new("RGB", (6 * CELL, 4 * CELL))
    for index, (label, picture) in enumerate(cells):
        cell = Image.fromarray(picture).resize((CELL, CELL), Image.Resampling.LANCZOS)
        ImageDraw.Draw(cell).text((4, 2), label, "white", font_size=13)
        sheet.paste(cell, (index % 6 * CELL, index // 6 * CELL))
    sheet.save(out, quality=85, subsampling=0)


if __name__ == "__main__":
    main()
