"""How often the 95% intervals of `compare` hold the true change, on real districts.

    python -m benchmarks.changes GEO_FOLDER [--repeats 200] [--patchy]

GEO_FOLDER is as for benchmarks/intervals.py. docs/accuracy.md describes the simulation.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.intervals import SPATIAL_SHARE, Field, greenery, layout, underlying_level
from greenview.geo.change import Sightings, changes, pair
from greenview.geo.earth import degree_east_m, degree_north_m
from greenview.geo.features import Flags, Floats, SnappedPoints, Study
from greenview.geo.runs import means
from greenview.geo.shapes import districts_of

SEEN_SHARE, FLAT_SHARE, WINTER_SHARE = 0.8, 0.1, 0.1
GPS_ERROR_M = 4.0
# How alike a place's greenery is in the two years, and how much of it is lost between them.
PERSISTENCE, KEPT = 0.8, 0.9


def sightings(
    points: SnappedPoints, gvi: Floats, reached: Flags, random: np.random.Generator
) -> Sightings:
    """Most of the places reached, slightly off, some of them in winter or with a flat camera."""
    seen = reached & (random.random(len(gvi)) < SEEN_SHARE)
    latitude, longitude, count = points.latitude[seen], points.longitude[seen], seen.sum()
    flat, winter = random.random(count) < FLAT_SHARE, random.random(count) < WINTER_SHARE
    return Sightings(
        latitude + random.normal(0, GPS_ERROR_M, count) / degree_north_m(latitude),
        longitude + random.normal(0, GPS_ERROR_M, count) / degree_east_m(latitude),
        gvi[seen] * np.where(flat, 0.8, 1) * np.where(winter, 0.5, 1),
        np.where(flat, 1, 4),
        flat.astype(np.int64),
        np.where(winter, "2024-01-15", "2024-07-15").astype("datetime64[D]"),
        np.full(count, np.nan),
        random.integers(2**62, size=count),
    )


def simulate(study: Study, range_m: float, repeats: int, patchy: bool) -> dict[str, Floats]:
    """For districts and the city: intervals that held the truth, intervals, and areas."""
    assert study.points is not None
    random, field = np.random.default_rng(1), Field(study.points, range_m)

    def draw() -> Floats:
        own = random.standard_normal(len(study.captures))
        return np.asarray(
            SPATIAL_SHARE**0.5 * field.draw(random) + (1 - SPATIAL_SHARE) ** 0.5 * own
        )

    imagery, size = Field(study.points, 200), len(study.districts)
    point, its_district = districts_of(
        study.points.latitude, study.points.longitude, study.districts
    )
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    for _ in range(repeats):
        first = draw()
        second = PERSISTENCE * first + (1 - PERSISTENCE**2) ** 0.5 * draw()
        earlier, later = greenery(first), KEPT * greenery(second)
        # Patches that take in about a quarter of the points.
        reached = imagery.draw(random) > 0.67 if patchy else np.ones(len(first), bool)
        before = sightings(study.points, earlier, reached, random)
        after = sightings(study.points, later, reached, random)
        change = (later - earlier)[point]
        pairing = pair(before, after)
        capture, district = districts_of(before.latitude, before.longitude, study.districts)
        everything = np.unique(capture)
        for label, own_change, members in (
            ("districts", means(its_district, change, size), (district, capture, size)),
            ("city", change.mean(), (np.zeros_like(everything), everything, 1)),
        ):
            found = changes(before, after, pairing, *members)
            truth = own_change if patchy else (KEPT - 1) * underlying_level()
            held = (found["change_low"] <= truth) & (truth <= found["change_high"])
            given = ~np.isnan(found["change_low"])
            counts[label] += held.sum(), given.sum(), found["sufficient"].sum()
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--layouts", nargs="+", default=["kita", "cambridge"])
    parser.add_argument("--ranges", nargs="+", type=float, default=[0, 100, 200, 400])
    parser.add_argument("--patchy", action="store_true", help="the truth is complete imagery")
    args = parser.parse_args()

    print("| Areas | With an interval |", " | ".join(f"{r:.0f} m" for r in args.ranges), "|")
    print("|---" * (2 + len(args.ranges)) + "|")
    for name in args.layouts:
        study = layout(name, args.folder).study
        results = [simulate(study, range_m, args.repeats, args.patchy) for range_m in args.ranges]
        for label, (_, given, areas) in results[0].items():
            shares = " | ".join(f"{each[label][0] / each[label][1]:.1%}" for each in results)
            print(f"| {name.title()}, {label} | {given / areas:.0%} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
