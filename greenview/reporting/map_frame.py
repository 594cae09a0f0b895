"""What surrounds a printed map: its projection, extent, scale bar and north arrow."""

import math

import numpy as np
import shapely
from matplotlib.axes import Axes
from pyproj import Proj

from greenview.geo.features import Floats, Geometries

_SMALLEST_SPAN_M = 200.0
_MARGIN = 1.06


class LocalPlane:
    """Metres east and north of the data's centre, also across the antimeridian."""

    def __init__(self, coordinates: Floats) -> None:
        longitude = np.angle(np.exp(1j * np.radians(coordinates[:, 0])).mean(), deg=True)
        latitude = (coordinates[:, 1].min() + coordinates[:, 1].max()) / 2
        self._project = Proj(proj="laea", lon_0=longitude, lat_0=latitude, ellps="WGS84")

    def positions(self, coordinates: Floats) -> Floats:
        return np.column_stack(self._project(*coordinates.T))

    def shapes(self, shapes: Geometries) -> Geometries:
        return np.asarray(shapely.transform(shapes, self.positions))


def show_all(axes: Axes, positions: Floats) -> float:
    """Fit the positions into the axes at one scale both ways. Gives the axes' width in metres."""
    low, high = positions.min(axis=0), positions.max(axis=0)
    box = axes.get_window_extent().size
    half = box * (np.maximum(high - low, _SMALLEST_SPAN_M) / box).max() * _MARGIN / 2
    centre = (low + high) / 2
    axes.set_xlim(centre[0] - half[0], centre[0] + half[0])
    axes.set_ylim(centre[1] - half[1], centre[1] + half[1])
    return float(2 * half[0])


def upright_ratio(positions: Floats) -> float:
    """The height of the data over its width, within what suits a page."""
    width, height = np.maximum(np.ptp(positions, axis=0), _SMALLEST_SPAN_M)
    return float(np.clip(height / width, 0.6, 1.25))


def draw_scale_bar(axes: Axes, width_m: float) -> None:
    """Under the map's left corner, where it hides nothing."""
    power = 10 ** math.floor(math.log10(width_m / 4))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    end = length_m / width_m
    xs, ys = [0, 0, end, end], [-0.02, -0.03, -0.03, -0.02]
    axes.plot(xs, ys, color="black", linewidth=1, transform=axes.transAxes, clip_on=False)
    label = f"{length_m / 1000:,g} km" if length_m >= 1000 else f"{length_m:g} m"
    axes.text(end + 0.015, -0.025, label, va="center", transform=axes.transAxes)


def draw_north_arrow(axes: Axes) -> None:
    """Beside the map's upper right corner."""
    axes.annotate(
        "",
        xy=(1.075, 0.96),
        xytext=(1.075, 0.88),
        xycoords="axes fraction",
        arrowprops={"arrowstyle": "-|>", "color": "black", "mutation_scale": 16},
    )
    axes.text(1.075, 0.965, "N", ha="center", va="bottom", size=12, transform=axes.transAxes)
