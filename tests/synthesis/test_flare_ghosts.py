import math

import numpy as np
import pytest

from dl2g_plugin.synthesis.flare.ghosts import Shot, ghost_light, render_ghosts
from dl2g_plugin.synthesis.flare.lens import D_LINE, Lens, Surface, reflectance
from dl2g_plugin.synthesis.flare.prescriptions import bundled_lenses
from dl2g_plugin.synthesis.flare.pupils import centred_axes, iris
from dl2g_plugin.synthesis.flare.tracing import focus, trace

LENSES = {lens.name: lens for lens in bundled_lenses()}
SINGLET = Lens("singlet", (Surface(0, 5, 4), Surface(1 / 60, 4, 15, 1.52, 64), Surface(-1 / 400, 0, 15)), 0)


def first_order(lens, i, j):
    """A ghost's ray matrix from the first vertex to the sensor. It is here only to check the tracer."""
    surfaces, matrix = lens.surfaces, np.eye(2)
    indices = [1, *(surface.index for surface in surfaces)]
    gaps = [*(surface.thickness for surface in surfaces[:-1]), focus(lens).back_focus]
    path = [(k, 1, k == j) for k in range(j + 1)]
    path += [(k, -1, k == i) for k in range(j - 1, i - 1, -1)]
    path += [(k, 1, False) for k in range(i + 1, len(surfaces))]
    for k, sense, reflects in path:
        curvature, (before, after) = sense * surfaces[k].curvature, indices[k : k + 2][::sense]
        bend = [2 * curvature, 1] if reflects else [(before - after) / after * curvature, before / after]
        gap = gaps[k] if (sense == 1) != reflects else gaps[k - 1]
        matrix = np.array([[1, gap], [0, 1]]) @ np.array([[1, 0], bend]) @ matrix
    return matrix


def trace_one(lens, paths, height, angle, coatings=None):
    starts = np.zeros((2, len(paths), 1))
    starts[1] = height
    return trace(lens, np.array(paths), starts, angle, np.array([D_LINE]), coatings)


def sensor_heights(lens, paths, height, angle):
    return trace_one(lens, paths, height, angle).at(focus(lens).back_focus)[1].ravel()


def singlet_ghost(source, blades=0, radius=1.0):
    shot = Shot(SINGLET, [0, 0, 0], radius, iris(192, 72, blades), 0.15, source)
    return ghost_light(shot, 192, 1)[..., 1]


@pytest.mark.parametrize(
    ("coating", "wavelength", "degrees", "percent"),
    [(0, 550, 0, 4.258), (550, 450, 0, 1.620), (550, 550, 0, 1.260), (550, 650, 0, 1.437), (550, 550, 45, 2.070)],
)
def test_reflectance_of_glass_in_air(coating, wavelength, degrees, percent):
    share = reflectance(math.cos(math.radians(degrees)), 1, 1.52, wavelength, coating)
    assert 100 * share == pytest.approx(percent, abs=6e-4)


@pytest.mark.parametrize("coating", [0, 550])
@pytest.mark.parametrize("degrees", [45, 80])
def test_reflection_is_total_past_the_critical_angle(coating, degrees):
    assert reflectance(math.cos(math.radians(degrees)), 1.52, 1, 550, coating) == pytest.approx(1, abs=0.002)


def test_glass_has_its_index_and_abbe_number():
    f, d, c = Surface(0, 1, 1, 1.691, 54.8).index_at(np.array([486.13, 587.56, 656.27]))
    assert (d, (d - 1) / (f - c)) == pytest.approx((1.691, 54.8))


@pytest.mark.parametrize(
    ("name", "focal_length", "back_focus", "stop_scale", "widest", "ghosts"),
    [
        ("tessar", 99.996, 79.809, 0.8185, 2.73, 21),
        ("heliar", 99.236, 81.315, 0.8019, 3.43, 28),
        ("double-gauss", 50.358, 36.106, 0.6894, 2.03, 45),
        ("fast-double-gauss", 100.437, 55.145, 0.5951, 1.40, 45),
        ("angenieux", 99.985, 55.807, 0.5809, 1.14, 91),
    ],
)
def test_the_bundled_lenses(name, focal_length, back_focus, stop_scale, widest, ghosts):
    lens = LENSES[name]
    focused = focus(lens)
    assert (focused.focal_length, focused.back_focus) == pytest.approx((focal_length, back_focus), abs=5e-4)
    assert focused.stop_scale == pytest.approx(stop_scale, abs=5e-5)
    assert focused.stop_radius(widest) == pytest.approx(lens.surfaces[lens.stop].semi_diameter, rel=0.004)
    assert len(lens.ghosts) == ghosts


@pytest.mark.parametrize(
    ("rows", "exact", "paraxial"),
    [((1, 3), -11.4820, -11.4155), ((5, 8), -9.8935, -9.7135), ((1, 8), -4.5563, -4.8149)],
)
def test_the_tessars_ghost_heights(rows, exact, paraxial):
    lens, path, angle = LENSES["tessar"], (rows[0] - 1, rows[1] - 1), math.radians(3)
    assert sensor_heights(lens, [path], 2, angle) == pytest.approx([exact], abs=6e-5)
    assert first_order(lens, *path)[0] @ (2, angle) == pytest.approx(paraxial, abs=6e-5)


@pytest.mark.parametrize("name", LENSES)
@pytest.mark.parametrize("ray", [(1e-4, 0), (0, 1e-6)])
def test_exact_tracing_is_first_order_near_the_axis(name, ray):
    lens = LENSES[name]
    expected = [first_order(lens, i, j)[0] @ ray for i, j in lens.ghosts]
    assert sensor_heights(lens, lens.ghosts, *ray) == pytest.approx(expected, rel=1e-6)


def test_the_stop_is_crossed_three_times_when_it_lies_between_the_mirrors():
    rays = trace_one(LENSES["tessar"], [(0, 2), (4, 7), (0, 7)], 1, 0)
    assert (rays.at_stop[:, 1, :, 0, 0].T != 0).tolist() == [[False, False, True], [True, False, False], [True] * 3]


def test_cemented_surfaces_are_not_coated():
    def power(coatings):
        return trace_one(LENSES["tessar"], [(0, 1)], 0, 0, coatings).power.item()

    assert power([0, 550, 0, 0, 0, 0, 0, 0]) == power(None) > 2 * power([550, 0, 0, 0, 0, 0, 0, 0])


def test_rays_beyond_the_glass_are_marked():
    assert trace_one(SINGLET, [(1, 2)], 16, 0).rim.item() > 1
    assert np.isnan(sensor_heights(SINGLET, [(1, 2)], 70, 0)).all()


@pytest.mark.parametrize("source", [0, 0.3, -0.2 + 0.3j])
def test_a_drawn_ghost_has_the_first_order_place_size_and_energy(source):
    light, (a, b) = singlet_ghost(source), first_order(SINGLET, 1, 2)[0]
    pixels_per_mm, (x, y) = 96 / (0.15 * focus(SINGLET).focal_length), centred_axes(192)
    centre = (light * (x + 1j * y)).sum() / light.sum()
    assert centre == pytest.approx(b * 0.15 * source * pixels_per_mm, abs=0.5)
    radius = abs(a) * pixels_per_mm
    inside = light[np.abs(x + 1j * y - centre) < 0.8 * radius]
    assert math.sqrt((light > inside.mean() / 2).sum() / math.pi) == pytest.approx(radius, rel=0.03)
    assert light.sum() == pytest.approx(math.pi * 0.043**2 * (1 - 0.043) ** 2, rel=0.03)
    assert inside.std() < 0.02 * inside.mean()


def test_a_ghost_has_the_shape_of_the_iris():
    assert singlet_ghost(0, 6).sum() / singlet_ghost(0).sum() == pytest.approx(1.5 * 3**0.5 / math.pi, abs=0.01)


@pytest.mark.parametrize("seed", range(15))
def test_ghosts_are_visible_and_translucent(seed):
    size = [64, 97, 128][seed % 3]
    light = render_ghosts(np.random.default_rng(seed), size, bundled_lenses()[seed % 5])
    assert (light.shape, light.dtype) == ((size, size, 3), np.float32)
    assert light.min() >= 0 and 0.01 < light.max() < 0.8 and light.mean() < 0.025


@pytest.mark.parametrize("source", [(0.6, 0.3), (-0.1, 0.7), (1, -1)])
def test_ghosts_lie_on_the_line_through_the_lamp(source):
    light, (x, y) = render_ghosts(np.random.default_rng(1), 128, source=source).sum(2), centred_axes(128)
    aside = (x * source[1] - y * source[0]) / math.hypot(*source)
    assert abs((light * aside).sum() / light.sum()) < 1.5


def test_a_lamp_far_outside_the_picture_leaves_it_black():
    assert not render_ghosts(np.random.default_rng(0), 64, LENSES["heliar"], (50, 0)).any()


def test_ghosts_are_seeded():
    first, again, other = (render_ghosts(np.random.default_rng(seed), 64) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
