"""The folder layouts of Flare7K++ and PBFG."""

from dataclasses import dataclass
from pathlib import Path

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.paired import PairFiles, by_name, matched

_ROLES = ("input", "gt", "mask")
# Where each layout keeps its glares, their light sources and its ghosts.
_TEMPLATE_LAYOUTS = (
    ("glare/compound_glare", "glare/light_source", "flare"),
    ("Scattering_Flare/Compound_Flare", "Scattering_Flare/Light_Source", "Reflective_Flare"),
    ("Compound_Flare", "Light_Source", "Reflective_Flare"),
)


@dataclass(frozen=True)
class Templates:
    glares: list[tuple[Path, Path]]  # Each with its light source.
    ghosts: list[Path]


def find_templates(root: Path) -> Templates:
    """The templates in `PBFG`, `Flare7Kpp/Flare7K` or `Flare7Kpp/Flare-R`, or in what `dl2g synth flare` wrote."""
    for layout in _TEMPLATE_LAYOUTS:
        glare, light, ghost = (root / folder for folder in layout)
        if glare.is_dir():
            # The published sets pair these by position, and do not promise equal names.
            glares, lights = (sorted(by_name(folder).values()) for folder in (glare, light))
            if len(glares) != len(lights):
                raise InputError(f"{glare} has {len(glares)} pictures, but {light} has {len(lights)}")
            ghosts = sorted(by_name(ghost).values()) if ghost.is_dir() else []
            return Templates(list(zip(glares, lights, strict=True)), ghosts)
    raise InputError(f"{root}: expected one of the folders {', '.join(layout[0] for layout in _TEMPLATE_LAYOUTS)}")


def by_number(folder: Path) -> dict[str, Path]:
    """A folder's pictures by name, less the word for their role: input_000004, gt_000004 and 000004 are partners."""
    files: dict[str, Path] = {}
    for name, path in by_name(folder).items():
        parent, slash, stem = name.rpartition("/")
        role, _, rest = stem.partition("_")
        key = parent + slash + rest if role in _ROLES and rest else name
        if (first := files.setdefault(key, path)) != path:
            raise InputError(f"{path} and {first.name} have the same name, so they cannot be paired")
    return files


def find_flare_pairs(root: Path) -> list[PairFiles]:
    """The pairs in `input/`, `gt/` and perhaps `mask/`."""
    folders = [root / role for role in _ROLES if role != "mask" or (root / role).is_dir()]
    return matched({str(folder): by_number(folder) for folder in folders})
