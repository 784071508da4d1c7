import numpy as np
import pytest

from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.outlines import without_outlines


def step_left(beside, inside):
    """The step that remains where a reflection of 0.5 on skin of 0.4, of which 0.4 is removed, meets `beside`."""
    photo, delta = np.full((120, 240, 3), beside, np.float32), np.full((120, 240, 3), 1e-6, np.float32)
    photo[:, 120:], delta[:, 120:], delta[:, :10] = 0.9, -0.4, 0
    fixed = without_outlines(photo, Correction(0, 0, delta), np.full((120, 240), inside, np.float32), zoom=10).delta
    assert not fixed[:, :10].any()
    return np.diff((photo + fixed)[60, 119:121, 1]).item()


@pytest.mark.parametrize("inside", [0, 1])
def test_the_rest_of_a_reflections_edge_is_flattened(inside):
    assert step_left(0.4, inside) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("frame", [0.05, 0.25])
def test_a_frame_at_which_the_reflection_ends_stays_sharp(frame):
    assert step_left(frame, inside=0) == pytest.approx(0.5 - frame, abs=1e-3)
