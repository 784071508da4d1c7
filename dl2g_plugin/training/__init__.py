"""Training on BasicSR and Accelerate. No other part of the package imports basicsr or mmengine."""

import sys
from importlib.util import find_spec
from types import ModuleType

from torchvision.transforms.functional import rgb_to_grayscale

from dl2g_plugin.errors import InputError

if find_spec("basicsr") is None:
    raise InputError(
        "this needs BasicSR, which cannot be built on Python 3.13 or later: use Python 3.11 or 3.12, or install the "
        "wheel that `pip wheel --no-deps basicsr==1.4.2` builds there. Restoring photos works without it."
    )

# BasicSR imports this one function from a module that torchvision has removed. The stand-in sits here so that
# a spawned loader worker, which imports this package to unpickle its dataset, gets it too.
_stand_in = ModuleType("torchvision.transforms.functional_tensor")
vars(_stand_in)["rgb_to_grayscale"] = rgb_to_grayscale
sys.modules.setdefault(_stand_in.__name__, _stand_in)
