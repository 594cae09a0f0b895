"""Blue and cloudy skies, and the light that they give."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import map_coordinates

from greenview.training.town.mesh import Floats
from greenview.training.town.textures import noise

Weather = Literal["blue", "cloudy"]


def rgb(red: float, green: float, blue: float) -> Floats:
    return np.array([red, green, blue], np.float32)


_THIN_CLOUD, _THICK_CLOUD = rgb(2.5, 2.48, 2.46), rgb(0.46, 0.51, 0.6)


@dataclass(frozen=True, slots=True)
class Sky:
    """Linear colours. `sunlight` and `skylight` are what a white surface facing each gives back."""

    toward_sun: Floats
    sunlight: Floats
    skylight: Floats
    zenith: Floats
    horizon: Floats
    cloud_cover: float
    cloud_shift: float

    def radiance(self, directions: Floats) -> Floats:
        """The sky's colour in each direction."""
        up = np.maximum(directions[:, 2:], 0)
        clear = self.zenith + (self.horizon - self.zenith) * (1 - up) ** 3.5
        nearness = np.maximum(directions @ self.toward_sun, 0)[:, None]
        clear += self.sunlight * (0.1 * nearness**10 + 0.25 * nearness**120 + 4 * nearness**3000)
        # Clouds lie on a level sheet, so they crowd together toward the horizon.
        on_sheet = directions[:, :2] / (up + 0.18) * 34 + self.cloud_shift
        density = map_coordinates(noise(1.5, seed=5), on_sheet.T, order=1, mode="grid-wrap")
        thickness = density[:, None] + self.cloud_cover
        cloud = _THICK_CLOUD + (_THIN_CLOUD - _THICK_CLOUD) * np.exp(
            np.maximum(thickness, 0) * -0.6
        )
        opacity = np.clip(thickness, 0, 1) * np.minimum(up * 8, 1)
        colours: Floats = clear + (cloud - clear) * opacity
        return colours


def make_sky(weather: Weather, rng: np.random.Generator) -> Sky:
    """Draw a sun position, a depth of blue and clouds."""
    azimuth, elevation = rng.uniform(0, 2 * math.pi), math.radians(rng.uniform(25, 65))
    level = math.cos(elevation)
    toward_sun = rgb(level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation))
    shift = rng.uniform(0, 256)
    if weather == "cloudy":
        grey = rgb(1.3, 1.36, 1.46)
        skylight = rgb(1.36, 1.4, 1.46)
        return Sky(toward_sun, rgb(0, 0, 0), skylight, grey, grey, rng.uniform(1.6, 2.8), shift)
    haze = rng.uniform(0, 0.18)
    zenith, horizon = rgb(0.11, 0.32, 0.88) + haze, rgb(0.85, 1.1, 1.45)
    sunlight, skylight = rgb(2.25, 2.12, 1.96), rgb(0.64, 0.74, 0.9)
    return Sky(toward_sun, sunlight, skylight, zenith, horizon, rng.uniform(-2.0, 0.0), shift)
