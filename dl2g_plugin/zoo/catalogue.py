"""The models that can be loaded by name."""

from pathlib import Path

DEFAULT_MODEL = "dl2g-small"
BUNDLED = {DEFAULT_MODEL: Path(__file__).parent / "weights" / DEFAULT_MODEL}


def locate(name: str | Path) -> str | Path:
    """The folder of a zoo model. Anything else comes back as it is. `./dl2g-small` names a folder."""
    return BUNDLED.get(name, name) if isinstance(name, str) else name
