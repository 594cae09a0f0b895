"""From a job's settings to its districts, streets and the points to look from.

The readers of vector files are imported where they are used: GeoPandas takes longer to load than a
small job takes to run.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from greenview.errors import InputError
from greenview.geo import sampling
from greenview.geo.earth import cartesian, curve_index, thin, within_reach
from greenview.geo.features import District, Points, Positions, Street, counted
from greenview.geo.points import GivenPoints, read_buildings, read_points
from greenview.geo.shapes import in_any
from greenview.options import flag
from greenview.settings import JobSettings

__all__ = ["District", "Plan", "Points", "Street", "plan_job", "read_inputs"]

DEFAULT_SPACING_M = 50.0
# An export joins a table for each, and SQLite joins no more than 64.
MAX_RADII = 50
_ORDER_CELL_M = 10.0


@dataclass(frozen=True, slots=True)
class Inputs:
    """What was read from a job's files. Each field has the name of its option."""

    districts: list[District]
    points: GivenPoints
    streets: list[Street]
    buildings: Positions

    def digest(self, option: str) -> str:
        """Identifies an input by what was read, whichever files held it."""
        placed = self.points.placed
        parts: dict[str, Callable[[], Iterable[object]]] = {
            "districts": lambda: (
                (d.id, d.name, d.group, d.weight, d.geometry.wkb_hex) for d in self.districts
            ),
            "streets": lambda: ((s.id, s.name, s.geometry.wkb_hex) for s in self.streets),
            "points": lambda: (
                *(placed.ids, placed.latitude.tolist(), placed.longitude.tolist()),
                *(self.points.unplaced, *self.points.columns),
            ),
            "buildings": lambda: (degrees.tolist() for degrees in self.buildings),
        }
        digest = hashlib.sha256()
        for part in parts[option]():
            digest.update(json.dumps(part).encode())
        return digest.hexdigest()


@dataclass(frozen=True, slots=True)
class Plan:
    """`points` and `homes` follow a space-filling curve, so a slice is compact on the ground."""

    districts: list[District]
    points: Points
    streets: list[Street]
    homes: Points
    inputs: Inputs
    notes: list[str]

    @property
    def unplaced(self) -> Sequence[str]:
        """The ids of the user's points that have no position."""
        return self.inputs.points.unplaced


def read_inputs(settings: JobSettings, notes: list[str]) -> Inputs:
    points, districts, streets = GivenPoints(), list[District](), list[Street]()
    if settings.points:
        id_field = settings.point_id_field or (None if settings.districts else settings.id_field)
        points = read_points(settings.points, id_field, notes)
    if settings.districts:
        from greenview.geo.districts import read_districts

        districts = read_districts(settings.districts, settings, notes)
    if settings.streets:
        from greenview.geo.streets import read_streets

        streets = read_streets(settings.streets, settings.network, notes)
    none = np.empty(0), np.empty(0)
    buildings = read_buildings(settings.buildings, notes) if settings.buildings else none
    return Inputs(districts, points, streets, buildings)


def plan_job(settings: JobSettings, cache: Path) -> Plan:
    """Read the job's files and sample them. OpenStreetMap's answers are kept in `cache`."""
    _check_samplers(settings)
    notes: list[str] = []
    inputs = read_inputs(settings, notes)
    given = _along_curve(inputs.points.placed) if settings.points else Points()
    districts = _drawn(inputs.districts, settings, notes)
    place, network = _place_and_streets(settings, inputs.streets, cache, notes)
    districts = districts or place

    if settings.buffer:
        streets = _near_homes(network, given, max(settings.buffer))
        points = _around_homes(settings, given, network, notes) if settings.provider else Points()
        return Plan(districts, points, _in_stretches(streets), given, inputs, notes)

    streets = _in_districts(network, districts) if network and districts else network
    if settings.points:
        points = _marked(given, districts, notes) if settings.provider else given
    elif settings.provider:
        positions = _sample(settings, districts, network, streets, inputs.buildings, notes)
        points = _along_curve(Points.at(*positions))
    else:
        points = Points()
    return Plan(districts, points, _in_stretches(streets), Points(), inputs, notes)


def _check_samplers(settings: JobSettings) -> None:
    chosen = [option for option in ("points", "buildings", "grid") if getattr(settings, option)]
    if len(chosen) > 1 and not (settings.buffer and chosen == ["points", "grid"]):
        raise InputError(f"{' and '.join(map(flag, chosen))} each choose the points; give one.")
    if chosen == ["grid"] and not (settings.districts or settings.place):
        raise InputError("--grid needs an area to fill: give --districts or --place.")
    if settings.provider and settings.points and settings.spacing and not settings.buffer:
        raise InputError("--spacing has no effect on your own --points; did you mean --buffer?")
    if len(settings.buffer) > MAX_RADII:
        raise InputError(f"--buffer has {len(settings.buffer)} radii; {MAX_RADII} is the limit.")
    if settings.network != "drive" and not (settings.streets or settings.place):
        raise InputError("--network needs --streets or --place.")


def _drawn(districts: list[District], settings: JobSettings, notes: list[str]) -> list[District]:
    if not settings.fraction:
        return districts
    drawn = sampling.draw_districts(districts, settings.fraction, settings.seed)
    notes.append(
        f"Drew {len(drawn):,} of {counted(len(districts), 'district')} with seed {settings.seed}."
    )
    return drawn


def _place_and_streets(
    settings: JobSettings, streets: list[Street], cache: Path, notes: list[str]
) -> tuple[list[District], list[Street]]:
    if not settings.place:
        return [], streets
    if settings.districts and settings.streets:
        raise InputError("--place has no effect when --districts and --streets are both given.")
    from greenview.geo.place import find_place, place_streets

    place = find_place(settings.place, cache, notes)
    margin_m = max(settings.buffer, default=0)
    streets = streets or place_streets(place, margin_m, settings.network, cache, notes)
    if not streets:
        if settings.provider and not (settings.grid or settings.buildings or settings.points):
            raise InputError(
                f"OpenStreetMap has no {settings.network} streets in {place.name}. "
                "Try another --network, or --grid."
            )
        notes.append(f"OpenStreetMap has no {settings.network} streets in {place.name}.")
    return [place], streets


def _in_districts(network: list[Street], districts: list[District]) -> list[Street]:
    from greenview.geo.streets import clipped

    if streets := clipped(network, districts):
        return streets
    raise InputError("No street lies in any district. Are they of the same city?")


def _in_stretches(streets: list[Street]) -> list[Street]:
    if not streets:
        return []
    from greenview.geo.streets import in_stretches

    return in_stretches(streets)


def _near_homes(network: list[Street], homes: Points, radius_m: float) -> list[Street]:
    streets = sampling.streets_near(network, homes, radius_m)
    if network and not streets:
        raise InputError(
            f"No street is within {radius_m:g} m of any of the --points. "
            "Are they of the same city, and latitude and longitude the right way round?"
        )
    return streets


def _marked(points: Points, districts: list[District], notes: list[str]) -> Points:
    if not districts:
        return points
    outside = ~in_any(points.latitude, points.longitude, districts)
    if outside.all():
        raise InputError(
            "None of the --points lies in a district. "
            "Are they of the same city, and latitude and longitude the right way round?"
        )
    if outside.any():
        notes.append(f"{counted(outside.sum(), 'point')} outside every district will not be used.")
    return replace(points, outside=outside)


def _around_homes(
    settings: JobSettings, homes: Points, network: list[Street], notes: list[str]
) -> Points:
    spacing_m, radius_m = settings.spacing or DEFAULT_SPACING_M, max(settings.buffer)
    positions = sampling.around_homes(homes, radius_m, [] if settings.grid else network, spacing_m)
    centres = cartesian(homes.latitude, homes.longitude)
    if unserved := np.count_nonzero(~within_reach(centres, cartesian(*positions), radius_m)):
        problem = f"No point lies within {radius_m:g} m of {counted(unserved, 'home')}"
        if unserved == len(homes):
            raise InputError(f"{problem}. Lower --spacing or raise --buffer.")
        notes.append(f"{problem}.")
    return _along_curve(Points.at(*positions))


def _sample(
    settings: JobSettings,
    districts: list[District],
    network: list[Street],
    streets: list[Street],
    buildings: Positions,
    notes: list[str],
) -> Positions:
    spacing_m = settings.spacing or DEFAULT_SPACING_M
    if settings.buildings:
        positions = sampling.distinct(buildings)
        if districts and not in_any(*positions, districts).any():
            raise InputError("No building lies in any district. Are they of the same city?")
        if settings.spacing:
            positions = sampling.only(positions, thin(*positions, settings.spacing))
    elif settings.grid or not streets:
        positions = sampling.on_grid(districts, spacing_m)
    else:
        # Whole segments, because every scrap that a ragged boundary cuts off would get a point.
        reached = {street.id for street in streets}
        positions = sampling.on_streets([s for s in network if s.id in reached], spacing_m)
    if not districts:
        return positions
    return sampling.in_every_district(positions, districts, streets, notes)


def _along_curve(points: Points) -> Points:
    curve = curve_index(points.latitude, points.longitude, _ORDER_CELL_M)
    ties = () if points.ids is None else (np.array(points.ids),)
    order = np.lexsort((*ties, points.longitude, points.latitude, curve))
    ids = None if points.ids is None else [points.ids[index] for index in order.tolist()]
    return Points.at(points.latitude[order], points.longitude[order], ids)
