"""How often the 95% intervals hold the truth, on real districts with simulated greenery.

    python benchmarks/intervals.py GEO_FOLDER [--repeats 200] [--layouts kita cambridge ...]

GEO_FOLDER holds kyoto/estat2020_kita (e-Stat's small areas) and cambridge (the city's
neighbourhoods and street centre lines). docs/accuracy.md explains the two truths.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import expit

from greenview.geo import intervals
from greenview.geo.earth import degree_east_m, degree_north_m
from greenview.geo.features import (
    MIN_CAPTURES,
    Captures,
    Flags,
    Floats,
    Points,
    SnappedPoints,
    Study,
)
from greenview.geo.hexagons import hexagon_districts
from greenview.geo.plan import plan_job
from greenview.geo.shapes import in_any
from greenview.geo.summary import Summary, summarise
from greenview.settings import JobSettings

RASTER_M = 10
SPATIAL_SHARE = 0.7
RADII_M = (100.0, 300.0, 500.0)
LAYOUTS = ("kita", "cambridge", "hexagons", "buffers", "metropolis")


class Layout(NamedTuple):
    """Districts, homes and points, and the tables of the summary to judge, by their labels."""

    study: Study
    tables: dict[str, str]


def greenery(normal: Floats) -> Floats:
    """Skewed as real scores are: mean 23, standard deviation 14."""
    return np.asarray(100 * expit(0.85 * normal - 1.4))


def underlying_level() -> float:
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    return float(np.average(greenery(nodes), weights=weights))


class Field:
    """Draws standard normal values at the points, whose correlation falls to 5% at the range."""

    def __init__(self, points: SnappedPoints, range_m: float) -> None:
        north = points.latitude * degree_north_m(points.latitude[:1])
        east = points.longitude * degree_east_m(points.latitude[:1])
        self.cells = tuple(((axis - axis.min()) / RASTER_M).astype(int) for axis in (north, east))
        margin = int(2 * range_m / RASTER_M) + 1
        self.shape = tuple(fft.next_fast_len(int(c.max()) + margin, True) for c in self.cells)
        lags = np.meshgrid(*(fft.fftfreq(n) * n * RASTER_M for n in self.shape), indexing="ij")
        covariance = np.exp(-3 * np.hypot(*lags) / max(range_m, 1e-9))
        self.gain = np.sqrt(np.maximum(fft.rfft2(covariance).real, 0)).astype(np.float32)

    def draw(self, random: np.random.Generator) -> Floats:
        noise = fft.rfft2(random.standard_normal(self.shape, np.float32))
        return np.asarray(fft.irfft2(noise * self.gain, self.shape)[self.cells], float)


def layout(name: str, folder: Path) -> Layout:
    random = np.random.default_rng(0)
    if name == "kita":
        options = {"districts": folder / "kyoto/estat2020_kita", "spacing": 30}
        options |= {"group_field": "KIHON1", "weight_field": "JINKO"}
    else:
        options = {"districts": folder / "cambridge/BOUNDARY_CDDNeighborhoods.geojson"}
        options |= {"streets": folder / "cambridge/TRANS_Centerlines.geojson"}
    plan = plan_job(JobSettings.model_validate({"source": "panoramax", **options}), folder)
    districts, homes = plan.districts, Points()
    latitude, longitude = plan.points.latitude, plan.points.longitude
    tables = {"Cambridge, neighbourhoods": "districts", "Cambridge, city": "city"}
    if name == "kita":
        # The mountains north of the town have almost no streets.
        districts = [district for district in districts if district.geometry.bounds[3] < 35.08]
        town = in_any(latitude, longitude, districts)
        latitude, longitude = latitude[town], longitude[town]
        tables = {"Kita, districts": "districts", "Kita, weighted groups": "groups"}
    elif name == "hexagons":
        districts, tables = hexagon_districts(latitude, longitude), {"Hexagons": "districts"}
    elif name == "metropolis":
        north, east = np.mgrid[:12_000:100, :12_000:100].reshape(2, -1)
        latitude, longitude = 42.3 + north / 111_100, -71.2 + east / 82_400
        districts = hexagon_districts(latitude, longitude)
        tables = {"A city of 12 by 12 km": "city"}
    elif name == "buffers":
        chosen = random.choice(len(latitude), 100, replace=False)
        homes = Points.at(latitude[chosen] + 1e-4, longitude[chosen])
        districts, tables = [], {"Buffers": "buffers"}
    points = SnappedPoints(latitude, longitude, np.arange(len(latitude)))
    captures = captures_at(latitude, longitude, np.zeros(len(latitude)))
    return Layout(Study(districts, [], homes, RADII_M, 50, captures, points), tables)


def captures_at(latitude: Floats, longitude: Floats, gvi: Floats) -> Captures:
    views, taken = np.full(len(gvi), 4), np.full(len(gvi), np.datetime64("NaT", "D"))
    return Captures(latitude, longitude, {"gvi": gvi}, views, views > 0, taken)


def observed(study: Study, gvi: Floats, seen: Flags) -> Summary:
    assert study.points is not None
    points = replace(study.points, capture=np.where(seen, np.cumsum(seen) - 1, -1))
    captures = captures_at(points.latitude[seen], points.longitude[seen], gvi[seen])
    return summarise(replace(study, captures=captures, points=points))


def rows(summary: Summary, tables: dict[str, str]) -> Iterator[tuple[str, dict[str, Floats]]]:
    for label, name in tables.items():
        wanted = ("gvi", "gvi_low", "gvi_high", "captures", "radius_m")
        table = {k: np.array(v, float) for k, v in getattr(summary, name).items() if k in wanted}
        if name != "buffers":
            yield label, table
            continue
        for radius in RADII_M:
            kept = table["radius_m"] == radius
            yield f"{label}, {radius:.0f} m", {key: column[kept] for key, column in table.items()}


def simulate(place: Layout, range_m: float, repeats: int, patchy: bool) -> dict[str, Floats]:
    """Per label: how many intervals held the truth, how many there were, and how many areas."""
    study, tables = place
    assert study.points is not None
    random = np.random.default_rng(1)
    field, imagery = Field(study.points, range_m), Field(study.points, 200)
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    for _ in range(repeats):
        own = random.standard_normal(len(study.captures))
        gvi = greenery(SPATIAL_SHARE**0.5 * field.draw(random) + (1 - SPATIAL_SHARE) ** 0.5 * own)
        whole = dict(rows(observed(study, gvi, np.ones(len(gvi), bool)), tables))
        # Imagery comes in patches that take in about a quarter of the points.
        part = rows(observed(study, gvi, imagery.draw(random) > 0.67), tables) if patchy else ()
        for label, table in part or whole.items():
            truth = whole[label]["gvi"] if patchy else underlying_level()
            held = (table["gvi_low"] <= truth) & (truth <= table["gvi_high"])
            given = ~np.isnan(table["gvi_low"])
            counts[label] += held.sum(), given.sum(), (table["captures"] >= MIN_CAPTURES).sum()
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--ranges", nargs="+", type=float, default=[0, 50, 100, 200, 400])
    parser.add_argument("--patchy", action="store_true", help="the truth is complete imagery")
    parser.add_argument("--smallest-block", type=float, default=intervals.SMALLEST_BLOCK_M)
    parser.add_argument("--enough-blocks", type=float, default=intervals.ENOUGH_BLOCKS)
    args = parser.parse_args()
    intervals.SMALLEST_BLOCK_M, intervals.ENOUGH_BLOCKS = args.smallest_block, args.enough_blocks

    print("| Areas | With an interval |", " | ".join(f"{r:.0f} m" for r in args.ranges), "|")
    print("|---" * (2 + len(args.ranges)) + "|")
    for name in args.layouts:
        place = layout(name, args.folder)
        results = [simulate(place, range_m, args.repeats, args.patchy) for range_m in args.ranges]
        for label, (_, given, areas) in results[0].items():
            shares = (f"{r[label][0] / r[label][1]:.1%}" if r[label][1] else "-" for r in results)
            print(f"| {label} | {given / max(areas, 1):.0%} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    main()
