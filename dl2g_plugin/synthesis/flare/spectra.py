"""The spectra of lamps, and their colours."""

import numpy as np

from dl2g_plugin.synthesis.fields import pick

WAVELENGTHS = np.arange(380.0, 781.0, 5.0)  # nm

# How often each lamp is drawn.
LAMPS = {
    "black body": 2.0,
    "warm LED": 2.0,
    "cool LED": 4.0,
    "high-pressure sodium": 2.0,
    "fluorescent": 1.0,
    "metal halide": 1.0,
    "mercury": 0.4,
    "coloured LED": 0.6,
}

# Gaussian peaks as (centre in nm, standard deviation in nm, height). None is narrower than the grid can sample.
_PEAKS = {
    "warm LED": [(452, 11, 0.5), (530, 35, 0.42), (612, 45, 1)],
    "cool LED": [(450, 10, 1), (530, 38, 0.42), (600, 45, 0.33)],
    "high-pressure sodium": [(467, 6, 0.07), (498, 4, 0.2), (569, 4, 0.7), (583, 5, 0.7), (598, 8, 1), (615, 40, 0.25)],
    "fluorescent": [(405, 3, 0.15), (436, 4, 0.6), (455, 25, 0.12), (488, 7, 0.22), (545, 5, 1), (611, 6, 0.85)],
    "metal halide": [(420, 12, 0.4), (452, 5, 0.5), (508, 5, 0.6), (540, 7, 0.8), (590, 7, 1), (540, 110, 0.28)],
    "mercury": [(405, 3, 0.4), (436, 3, 0.8), (546, 3, 1), (578, 4, 0.65), (620, 25, 0.03)],
}

_XYZ_TO_RGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def colour_matching() -> np.ndarray:
    """The CIE 1931 observer at `WAVELENGTHS`, 81x3, by the fit of Wyman, Sloan and Shirley (2013)."""

    def lobe(centre: float, below: float, above: float) -> np.ndarray:
        return np.exp(-0.5 * ((WAVELENGTHS - centre) * np.where(centre > WAVELENGTHS, below, above)) ** 2)

    x = 0.362 * lobe(442.0, 0.0624, 0.0374) + 1.056 * lobe(599.8, 0.0264, 0.0323) - 0.065 * lobe(501.1, 0.049, 0.0382)
    y = 0.821 * lobe(568.8, 0.0213, 0.0247) + 0.286 * lobe(530.9, 0.0613, 0.0322)
    z = 1.217 * lobe(437.0, 0.0845, 0.0278) + 0.681 * lobe(459.0, 0.0385, 0.0725)
    return np.stack([x, y, z], axis=1)


def black_body(kelvin: float) -> np.ndarray:
    """Planck's law, with a peak of 1."""
    spectrum = WAVELENGTHS**-5 / np.expm1(1.4388e7 / (WAVELENGTHS * kelvin))
    return spectrum / spectrum.max()


def lamp_spectrum(rng: np.random.Generator, lamp: str) -> np.ndarray:
    """The spectrum of one lamp of a kind in `LAMPS`."""
    if lamp == "black body":
        return black_body(rng.uniform(2300, 6500))
    peaks = [(rng.choice([465, 505, 592, 628]), 13, 1)] if lamp == "coloured LED" else _PEAKS[lamp]
    centres, widths, heights = np.array(peaks, float).T
    return np.exp(-0.5 * ((WAVELENGTHS[:, None] - centres) / widths) ** 2) @ (
        heights * rng.lognormal(0, 0.1, len(peaks))
    )


def spectral_rgb(spectrum: np.ndarray) -> np.ndarray:
    """What each wavelength adds to linear sRGB, 81x3. Some of it is negative, so clip only after summing."""
    return spectrum[:, None] * (colour_matching() @ _XYZ_TO_RGB.T)


def random_light(rng: np.random.Generator) -> np.ndarray:
    """`spectral_rgb` of a random lamp, as a camera records it. The largest channel sums to 1, and none to 0 or less."""
    rgb = spectral_rgb(lamp_spectrum(rng, pick(rng, LAMPS)))
    rgb /= spectral_rgb(black_body(rng.uniform(3600, 6500))).sum(0) * rng.lognormal(0, 0.06, 3)  # White balance.
    rgb /= rgb.sum(0).max()
    # A sensor's filters overlap, which is why even a red lamp burns out to white.
    grey = rgb.clip(0).sum(1, keepdims=True)
    rgb += grey / grey.sum() * (rng.uniform(0.04, 0.25) - min(rgb.sum(0).min(), 0))
    return rgb / rgb.sum(0).max()
