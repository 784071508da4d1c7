import math

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from dl2g_plugin.errors import InputError
from dl2g_plugin.synthesis.flare import pupils, spectra
from dl2g_plugin.synthesis.flare.diffraction import fraunhofer, fresnel, in_colour, pupil_side, spectral_matrix
from dl2g_plugin.synthesis.flare.glare import render_glare
from dl2g_plugin.synthesis.flare.spectra import WAVELENGTHS

SIDE, GRID = 256, 512
ANGLES = np.arange(GRID) * 180 / GRID  # Clockwise from the top.


def first_minimum(profile):
    return find_peaks(-profile)[0][0]


def ray_angles(pattern):
    """The directions in which a pattern throws light far, over half a turn."""
    far = gaussian_filter1d((pattern * np.arange(SIDE) ** 2)[:, 40:160].sum(1), 2, mode="wrap")
    peaks = find_peaks(np.tile(far, 3), prominence=0.3 * far.max())[0] - GRID
    return ANGLES[peaks[(peaks >= 0) & (peaks < GRID)]]


@pytest.mark.parametrize("diameter", [16, 24, 48])
def test_a_clear_disc_has_its_first_dark_ring_at_1_22(diameter):
    profile = fraunhofer(pupils.iris(SIDE, diameter / 2)).mean(0)
    assert first_minimum(profile) == pytest.approx(1.22 * GRID / diameter, abs=0.6)


@pytest.mark.parametrize("blades", range(5, 12))
def test_spikes_are_normal_to_the_blades_and_double_for_an_odd_number(blades):
    found = ray_angles(fraunhofer(pupils.iris(SIDE, 120, blades, math.radians(7))))
    assert 2 * len(found) == (2 * blades if blades % 2 else blades)
    normals = np.unique(np.round((97 + 360 * np.arange(blades) / blades) % 180, 3))
    assert found == pytest.approx(normals, abs=1)


def test_dots_make_a_halo_of_radius_0_61():
    pupil, radius = np.zeros((SIDE, SIDE), np.float32), 6
    for row, column in np.random.default_rng(0).integers(SIDE - 16, size=(20, 2)):
        pupil[row : row + 16, column : column + 16] += pupils.iris(16, radius)
    assert fraunhofer(pupil).mean(0)[:70].argmin() == pytest.approx(0.61 * GRID / radius, abs=1.5)


def test_each_segment_of_a_scratch_makes_a_ray_normal_to_it():
    pupil = cv2.polylines(np.zeros((SIDE, SIDE), np.float32), [np.array([(20, 40), (120, 90), (150, 200)])], False, 1)
    assert ray_angles(fraunhofer(pupil)) == pytest.approx(np.degrees(np.arctan2([50, 110], [100, 30])), abs=1)


@pytest.mark.parametrize(("arc_ratio", "degrees"), [(3, 33.5), (8, 12), (16, 6.5)])
def test_a_sliver_makes_a_fan_normal_to_it(arc_ratio, degrees):
    # The central lobe is left out: it is a blob, with no direction.
    energy = (fraunhofer(pupils.sliver(SIDE, 120, arc_ratio)) * np.arange(SIDE))[:, 20:].sum(1)
    off_normal = np.minimum(ANGLES, 180 - ANGLES)
    order = off_normal.argsort()
    width = 2 * off_normal[order][np.searchsorted(energy[order].cumsum(), 0.9 * energy.sum())]
    assert width == pytest.approx(degrees, abs=0.75)
    assert width == pytest.approx(2 * math.degrees(math.asin(1 / arc_ratio)), rel=0.2)


@pytest.mark.parametrize("wavelength", [400, 550, 700])
def test_a_pattern_grows_with_the_wavelength_and_keeps_its_energy(wavelength):
    size, side = 255, pupil_side(255)
    line = np.repeat(wavelength == WAVELENGTHS[:, None], 3, axis=1).astype(float)
    image = in_colour(fraunhofer(pupils.iris(side, 12)), spectral_matrix(line, size), size)[..., 0]
    assert first_minimum(image[127, 127:]) == pytest.approx(1.22 * 2 * side / 24 * wavelength / 550, abs=0.8)
    assert image.sum() == pytest.approx(1, abs=0.03)


def test_an_edge_rings_as_fresnel_found():
    slit = np.zeros((256, 256), np.float32)
    slit[:, 64:192] = 1
    light = fresnel(slit, 10)[0]
    assert light.sum() == pytest.approx(128, rel=1e-4)
    assert light[63:65].mean() == pytest.approx(0.25, abs=0.02)
    assert light.max() == pytest.approx(1.37, abs=0.05)


def test_the_colour_matching_functions_have_their_integrals():
    assert len(WAVELENGTHS) == 81
    assert 5 * spectra.colour_matching().sum(0) == pytest.approx([106.71, 106.95, 106.83], abs=0.006)


def test_black_bodies_have_their_peak_and_colour():
    assert WAVELENGTHS[spectra.black_body(5270).argmax()] == 550
    xyz = spectra.black_body(2856) @ spectra.colour_matching()
    assert xyz[:2] / xyz.sum() == pytest.approx([0.4476, 0.4074], abs=0.003)  # Illuminant A.
    rgb = spectra.spectral_rgb(spectra.black_body(6500)).sum(0)
    assert rgb.min() > 0.92 * rgb.max()


@pytest.mark.parametrize(
    ("lamp", "low", "high"), [("high-pressure sodium", 0, 0.1), ("warm LED", 0.1, 0.5), ("cool LED", 0.7, 1.5)]
)
def test_lamps_have_their_balance_of_blue_to_red(lamp, low, high):
    red, _, blue = spectra.spectral_rgb(spectra.lamp_spectrum(np.random.default_rng(0), lamp)).sum(0)
    assert low <= max(blue, 0) / red < high


def test_every_light_reaches_every_channel():
    colours = np.array([spectra.random_light(np.random.default_rng(seed)).sum(0) for seed in range(200)])
    assert colours.min() > 0.02
    assert colours.max(1) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(24))
def test_glare_is_a_white_lamp_in_layers_that_fade_before_the_border(seed):
    size = [64, 97, 160][seed % 3]
    layers = vars(render_glare(np.random.default_rng(seed), size)).copy()
    for light in layers.values():
        assert (light.shape, light.dtype) == ((size, size, 3), np.float32)
        assert light.min() == 0 < light.max() < math.inf
        assert not light[[0, -1]].any() and not light[:, [0, -1]].any()
    assert np.allclose(layers.pop("compound"), sum(layers.values()))
    white = np.argwhere(layers["light_source"].min(2) >= 1)
    assert white.mean(0) == pytest.approx((size - 1) / 2, abs=0.5)
    assert len(white) < 0.03 * size**2


def test_glare_is_seeded():
    first, again, other = (render_glare(np.random.default_rng(seed), 64).compound for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_tiny_template_is_refused():
    with pytest.raises(InputError, match="from 64 to 4096 px, not 8"):
        render_glare(np.random.default_rng(0), 8)
