"""How often the 95% intervals hold the truth, and how wide they are, with simulated greenery.

    python -m benchmarks.intervals GEO_FOLDER [--repeats 40] [--layouts cambridge kita ...]

GEO_FOLDER holds kyoto/estat2020_kita (e-Stat's small areas) and cambridge (the city's
neighbourhoods and street centre lines). docs/accuracy.md describes the simulation.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from scipy.sparse import csr_array
from scipy.special import expit

from greenview.geo.coverage import district_ground
from greenview.geo.earth import cartesian, degree_east_m, degree_north_m, length_m, points_along
from greenview.geo.features import (
    MIN_CAPTURES,
    Captures,
    Floats,
    Points,
    Positions,
    SnappedPoints,
    Study,
    geometries_of,
)
from greenview.geo.intervals import Areas, Variation
from greenview.geo.plan import plan_job
from greenview.geo.runs import Matrix, incidence, scaled_rows
from greenview.geo.sampling import grid_in_each
from greenview.geo.shapes import districts_of
from greenview.geo.summary import summarise
from greenview.settings import JobSettings

RASTER_M, TRUTH_STEP_M = 10, 6.0
SPATIAL_SHARE, DISTRICT_SPREAD = 0.7, 0.6
RADII_M = (100.0, 300.0, 500.0)
# How alike a place's greenery is in two years, and how much of it is kept between them.
PERSISTENCE, KEPT = 0.8, 0.9
LAYOUTS = ("cambridge", "kita", "buffers", "small")
IMAGERY = ("patchy", "random", "nearly full")


class Layout(NamedTuple):
    """A job, the places a few metres apart that make its truth, and each table's rows of those."""

    study: Study
    places: Positions
    tables: dict[str, tuple[str, slice, Matrix]]


def greenery(normal: Floats) -> Floats:
    """Skewed as real scores are: mean 23, standard deviation 14."""
    return np.asarray(100 * expit(0.85 * normal - 1.4))


def without_noise(normal: Floats, noise: float) -> Floats:
    """What many captures of each place would give on average."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    steps = np.linspace(-8, 8, 400)
    table = np.average(greenery(steps[:, None] + noise * nodes), axis=1, weights=weights)
    return np.interp(normal, steps, table)


class Field:
    """Draws standard normal values at the places, whose correlation falls to 5% at the range."""

    def __init__(self, places: Positions, range_m: float) -> None:
        north, east = places[0] * degree_north_m(places[0][:1]), places[1]
        east = east * degree_east_m(places[0][:1])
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
    options: dict[str, Any] = {"districts": folder / "cambridge/BOUNDARY_CDDNeighborhoods.geojson"}
    options |= {"streets": folder / "cambridge/TRANS_Centerlines.geojson"}
    if name == "kita":
        options = {"districts": folder / "kyoto/estat2020_kita", "spacing": 30}
        options |= {"group_field": "KIHON1", "weight_field": "JINKO"}
    plan = plan_job(JobSettings.model_validate({"source": "panoramax", **options}), folder)
    # The mountains north of Kita's town have almost no streets.
    districts = [
        each for each in plan.districts if name != "kita" or each.geometry.bounds[3] < 35.08
    ]
    districts = districts[2:4] if name == "small" else districts
    kept = np.unique(districts_of(plan.points.latitude, plan.points.longitude, districts)[0])
    points = SnappedPoints(plan.points.latitude[kept], plan.points.longitude[kept], kept)
    study = Study(
        districts, plan.streets, Points(), (), 50, captures_at(points, kept * 0.0), points
    )
    if name == "kita":
        places, _ = grid_in_each(
            geometries_of(districts), np.full(len(districts), 2 * TRUTH_STEP_M)
        )
    else:
        lines = geometries_of(plan.streets)
        counts = np.ceil(length_m(lines) / TRUTH_STEP_M).astype(int)
        places = points_along(lines, counts)
    everywhere = np.arange(len(places[0]))
    place, district = districts_of(*places, districts)
    inside, every = incidence(district, place, (len(districts), len(everywhere))), slice(None)
    tables = {"districts": ("districts", every, inside)}
    if name == "kita":
        _, group = np.unique([each.group for each in districts], return_inverse=True)
        people = scaled_rows(inside, np.array([each.weight or 0.0 for each in districts]))
        members = incidence(group, np.arange(len(group)), (group.max() + 1, len(group)))
        tables["weighted groups"] = "groups", every, members @ people
    elif name == "buffers":
        chosen = np.random.default_rng(0).choice(len(kept), 100, replace=False)
        homes = Points.at(points.latitude[chosen] + 1e-4, points.longitude[chosen])
        study = replace(study, districts=[], homes=homes, radii_m=RADII_M)
        centres, sites = cartesian(homes.latitude, homes.longitude), cartesian(*places)
        distance_m = np.linalg.norm(centres[:, None] - sites, axis=-1)
        tables = {
            f"{m:.0f} m": (
                "buffers",
                slice(at, None, len(RADII_M)),
                csr_array(1.0 * (distance_m <= m)),
            )
            for at, m in enumerate(RADII_M)
        }
    else:
        tables["city"] = "city", every, incidence(place * 0, place, (1, len(everywhere)))
    if name == "cambridge":
        street = np.repeat(np.arange(len(lines)), counts)
        tables["streets"] = (
            "streets",
            every,
            incidence(street, everywhere, (len(lines), len(street))),
        )
    return Layout(study, places, tables)


def captures_at(points: SnappedPoints, gvi: Floats) -> Captures:
    views, taken = np.full(len(gvi), 4), np.full(len(gvi), np.datetime64("NaT", "D"))
    return Captures(points.latitude, points.longitude, {"gvi": gvi}, views, views > 0, taken)


def judged(found: dict[str, Any], rows: slice, truth: Floats, least: int) -> Floats:
    """For each sufficient area: whether its interval held, its width, and its error."""
    mean, low, high, count = (
        np.array(found[name], float)[rows] for name in ("gvi", "gvi_low", "gvi_high", "captures")
    )
    table = np.column_stack([(low <= truth) & (truth <= high), high - low, mean - truth])
    return np.asarray(table[(count >= least) & (truth != 0)])


def simulate(
    name: str, place: Layout, range_m: float, repeats: int
) -> Iterator[tuple[str, str, Floats]]:
    study, places, tables = place
    points, random, count = study.captures, np.random.default_rng(int(range_m)), len(study.captures)
    latitude, longitude = np.concatenate([points.positions, places], axis=1)
    field, patches = Field((latitude, longitude), range_m), Field(points.positions, 200)
    where, district = districts_of(latitude, longitude, study.districts)
    spatial = SPATIAL_SHARE * (range_m > 0)
    noise, ground = (1 - spatial) ** 0.5, district_ground(study.districts, study.streets)

    def scores(normal: Floats) -> tuple[Floats, Floats]:
        seen = greenery(normal[:count] + noise * random.standard_normal(count))
        return seen, without_noise(normal[count:], noise)

    for repeat in range(repeats):
        normal, later = spatial**0.5 * field.draw(random), spatial**0.5 * field.draw(random)
        later = PERSISTENCE * normal + (1 - PERSISTENCE**2) ** 0.5 * later
        # In every other repeat the districts really differ.
        levels = random.normal(0, DISTRICT_SPREAD * (repeat % 2), len(study.districts))
        normal[where] += levels[district]
        later[where] += levels[district]
        (gvi, truth), (later_gvi, later_truth) = scores(normal), scores(later)
        reached = patches.draw(random) > 0.67, *(random.random(count) < s for s in (0.25, 0.9))
        for imagery, seen in zip(IMAGERY, reached, strict=True):
            seen &= random.random(count) < (0.12 if name == "small" else 1)
            snapped = SnappedPoints(*points.positions, np.where(seen, np.cumsum(seen) - 1, -1))
            captures = replace(points, measures={"gvi": gvi}).take(np.flatnonzero(seen))
            summary = summarise(replace(study, captures=captures, points=snapped))
            for label, (table, rows, weights) in tables.items():
                own = scaled_rows(weights, np.ones(weights.shape[0])) @ truth
                least = 3 if table == "streets" else MIN_CAPTURES
                yield label, imagery, judged(getattr(summary, table), rows, own, least)
            if name == "cambridge":
                found = change(study, captures, (KEPT * later_gvi - gvi)[seen], ground)
                own = scaled_rows(tables["districts"][2], np.ones(len(levels))) @ (
                    KEPT * later_truth - truth
                )
                yield "change in districts", imagery, judged(found, slice(None), own, MIN_CAPTURES)


def change(study: Study, captures: Captures, differences: Floats, ground: Any) -> dict[str, Any]:
    """The interval that `compare` gives for pairs with these differences."""
    capture, district = districts_of(*captures.positions, study.districts)
    sample = incidence(district, capture, (len(study.districts), len(captures)))
    its_district = np.zeros(len(captures), int)
    its_district[capture] = district
    variation = Variation(captures.positions, differences, its_district, percentages=False)
    low, high = variation.interval(Areas.owning(sample, ground))
    return {"gvi": (low + high) / 2, "gvi_low": low, "gvi_high": high, "captures": sample.sum(1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--ranges", nargs="+", type=float, default=[0, 100, 400])
    args = parser.parse_args()

    print(
        "| Areas | Imagery | Intervals a cell |", " | ".join(f"{r:.0f} m" for r in args.ranges), "|"
    )
    print("|---" * (3 + len(args.ranges)) + "|")
    for name in args.layouts:
        place, found = layout(name, args.folder), defaultdict(lambda: defaultdict(list))
        for range_m in args.ranges:
            for label, imagery, table in simulate(name, place, range_m, args.repeats):
                # One interval a repeat is too few to tell the kinds of imagery apart.
                found[label, "all three" if label == "city" else imagery][range_m].append(table)
        for (label, imagery), by_range in sorted(found.items()):
            tables = [np.concatenate(parts).T for parts in by_range.values()]
            cells = (
                f"{held.mean():.1%}, {np.sqrt(np.mean(width**2) / np.mean(error**2)) / 3.92:.2f}×"
                for held, width, error in tables
            )
            count = min(table.shape[1] for table in tables)
            print(
                f"| {name.title()}, {label} | {imagery} | {count:,} |",
                " | ".join(cells),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
