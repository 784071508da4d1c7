"""What `basicsr train` does."""

from collections.abc import Sequence
from pathlib import Path

from dl2g_plugin.training import loop, stock
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import Options
from dl2g_plugin.training.registration import import_modules, is_stock_model, register

_DEBUG = ("val:val_freq=8", "logger:print_freq=1", "logger:save_checkpoint_freq=8")


def train_from_file(
    path: Path,
    overrides: Sequence[str] = (),
    *,
    modules: Sequence[str] = (),
    auto_resume: bool = False,
    debug: bool = False,
) -> None:
    """Train under ./experiments."""
    register()
    import_modules(modules)
    options = read_option_file(path, [*overrides, *_DEBUG] if debug else overrides)
    if debug:
        options["name"] = f"debug_{options.get('name')}"
    if is_stock_model(options):
        stock.train_stock(options, auto_resume)
    else:
        loop.train(Options.check(options, str(path)), auto_resume=auto_resume)
