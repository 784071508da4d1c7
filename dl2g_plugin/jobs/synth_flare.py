"""Writing flare templates in PBFG's layout."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import require_empty, save_png
from dl2g_plugin.synthesis.flare.ghosts import render_ghosts
from dl2g_plugin.synthesis.flare.glare import render_glare
from dl2g_plugin.synthesis.flare.lens import Lens
from dl2g_plugin.synthesis.flare.prescriptions import bundled_lenses, read_lens
from dl2g_plugin.synthesis.flare.templates import encode, fade_out


def flare_template(seed: int, index: int, size: int, lenses: Sequence[Lens]) -> dict[str, np.ndarray]:
    """One template's uint8 pictures, by their folder. Templates take the lenses in turn."""
    glare_rng, ghost_rng = np.random.default_rng([seed, index]).spawn(2)
    glare, lens = render_glare(glare_rng, size), lenses[index % len(lenses)]
    ghosts = render_ghosts(ghost_rng, size, lens)
    if not ghosts.any():
        raise InputError(f"no ghost of the lens {lens.name} reaches the sensor; check its semi-diameters")
    layers = {f"glare/{name}": light for name, light in vars(glare).items() if name != "compound"}
    # Loaders turn and shrink a template, which would bring a cut-off ghost's straight edge into the picture.
    layers |= {"glare/compound_glare": glare.compound, "flare": fade_out(ghosts, 0.7)}
    return {folder: encode(light) for folder, light in layers.items()}


def write_flare_templates(
    out: Path, count: int, seed: int = 0, size: int = 1024, lens_files: Sequence[str | Path] = ()
) -> Iterator[Path]:
    """Write `count` templates as PNGs, yielding each compound's path. `lens_files` replace the bundled lenses."""
    for name, value in (("count", count), ("seed", seed)):
        if value < 0:
            raise InputError(f"the {name} must be a whole number from 0 up, not {value}")
    require_empty(out)
    lenses = [read_lens(path) for path in lens_files] or bundled_lenses()
    for index in range(count):
        pictures = flare_template(seed, index, size, lenses)
        paths = {folder: save_png(picture, out / folder, f"{index:06}") for folder, picture in pictures.items()}
        yield paths["glare/compound_glare"]
