"""Whole jobs against the stand-in providers."""

import shutil
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import greenview
from greenview.db.database import open_database
from greenview.errors import BlockedError, InputError, JobError
from greenview.tasks.asking import MAX_WAITS
from greenview.tasks.context import SharedGate
from tests.jobs import (
    EAST,
    METRE,
    NORTH,
    all_rows,
    by,
    cli,
    rows,
    run,
    view_gvis,
    write_boxes,
    write_csv,
)
from tests.photos import street_photo, tilted
from tests.standins.google import GoogleStandIn
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.server import Response
from tests.standins.standin import jpeg
from tests.standins.world import Site, World

BLOCK = (135.751, 35.031, 135.753, 35.0325)
GOOGLE = {"source": "google", "have_google_licence": True, "max_images": 9999}


@pytest.fixture
def block():
    return write_boxes("block.geojson", {"block": BLOCK})


def afresh(monkeypatch):
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{Path.cwd()}/second.db")


@pytest.mark.usefixtures("either_database")
def test_a_panorama_is_bought_once_however_many_points_and_jobs_find_it(serve, block):
    google = serve(GoogleStandIn(World(BLOCK, spacing_m=50)))
    google.strays = 0.1
    expected = greenview.estimate(**GOOGLE, districts=block, spacing=15)
    assert not google.requests
    status = run(**GOOGLE, districts=block, spacing=15)

    assert sum(status.points.values()) == expected.points > 5 * sum(status.captures.values())
    assert status.points["too far"] > 0
    assert set(google.downloads.values()) == {1}
    assert status.requested == google.requests["image"] == sum(status.images.values())
    (district,) = rows("job", "district_gvi")
    assert district["captures"] == status.captures["scored"]
    assert district["coverage"] == pytest.approx(status.points["scored"] / expected.points)

    assert run("again", **GOOGLE, districts=block, spacing=15).requested == 0
    assert all_rows("again") == all_rows("job")


def test_a_capture_on_a_boundary_counts_on_both_sides_and_once_in_the_city(serve):
    serve(GoogleStandIn(World(sites=[Site("border", NORTH, EAST)])))
    reach = 30 * METRE
    halves = {
        "south": (EAST - reach, NORTH - reach, EAST + reach, NORTH - METRE),
        "north": (EAST - reach, NORTH - METRE, EAST + reach, NORTH + reach),
    }
    run(**GOOGLE, districts=write_boxes("halves.geojson", halves), spacing=20)
    assert [row["captures"] for row in rows("job", "district_gvi")] == [1, 1]
    assert [row["captures"] for row in rows("job", "group_gvi")] == [1]


def test_every_point_of_the_user_keeps_its_id_and_gets_a_state(serve):
    places = {"scored": 0, "blank": 1000, "filtered": 2000, "unreadable": 3000}
    sites = [
        Site(key, NORTH + metres * METRE, EAST, "2024-01-15" if key == "filtered" else "2024-06-15")
        for key, metres in places.items()
    ]
    google = serve(GoogleStandIn(World(sites=sites)))
    google.grey, google.gone = {"blank"}, {"unreadable"}
    places |= {"too far": 80, "no imagery": 5000}
    points = [{"id": key, "lat": NORTH + at * METRE, "lon": EAST} for key, at in places.items()]
    run(**GOOGLE, points=write_csv("points.csv", points), months="5-9")

    found = by("point", rows("job", "point_gvi"))
    assert {key: row["status"] for key, row in found.items()} == {key: key for key in places}
    assert [key for key, row in found.items() if row["gvi"] is not None] == ["scored"]
    (city,) = rows("job", "group_gvi")
    assert (city["points"], greenview.status("job").points["scored"]) == (6, 1)
    assert not any("filtered" in name for name in google.downloads)


def test_a_provider_never_sees_a_home_that_has_buffers(serve):
    google = serve(GoogleStandIn())
    home = {"id": "0042", "lat": 35.0345678, "lon": 135.7543219}
    run(**GOOGLE, points=write_csv("homes.csv", [home]), buffer=[60, 120])

    asked = [request.query["location"] for kind, request in google.log if kind == "search"]
    assert asked
    assert not any(location.startswith("35.03456") for location in asked)
    near, far = sorted(rows("job", "buffer_gvi"), key=lambda row: row["radius_m"])
    assert 0 < near["captures"] < far["captures"]
    assert [row["point"] for row in rows("job", "point_gvi")] == ["0042"]


@pytest.mark.usefixtures("either_database")
def test_the_cap_holds_across_retries_pauses_the_job_and_can_be_raised(serve, block):
    google = serve(GoogleStandIn(flakiness=0.15))
    with pytest.raises(JobError, match=r"paused.*cap of 22 images"):
        run(**GOOGLE | {"max_images": 22}, districts=block)
    assert 18 < google.requests["image"] == greenview.status("job").requested <= 22

    status = greenview.resume("job", max_images=500, progress=False)
    assert set(status.points) == {"scored"}
    assert status.requested == google.requests["image"]
    assert set(google.downloads.values()) == {1}


@pytest.mark.parametrize("kind", [GoogleStandIn, MapillaryStandIn, PanoramaxStandIn])
def test_a_flaky_provider_changes_no_row(serve, block, monkeypatch, kind):
    standin = serve(kind())
    options = {**GOOGLE, "source": kind.name, "districts": block, "spacing": 80}
    assert set(run(**options).points) == {"scored"}
    calm = all_rows("job")
    assert all(row["licence"] for row in calm["capture_gvi"] if row["author"])

    afresh(monkeypatch)
    standin.flakiness, standin.stall_s = 0.2, 0.01
    run(**options)
    assert all_rows("job") == calm


@pytest.mark.parametrize("fault", ["throttle", "outage"])
def test_an_outage_of_any_length_delays_and_records_nothing(serve, block, fault):
    google = serve(GoogleStandIn())
    google.fault = fault
    seen = []

    def recover():
        while google.requests["search"] < 200:
            time.sleep(0.05)
        seen.append(greenview.status("job"))
        google.fault = None

    threading.Thread(target=recover, daemon=True).start()
    assert set(run(**GOOGLE, districts=block).points) == {"scored"}
    assert set(seen[0].points) == {"pending"}
    assert "127.0.0.1" in seen[0].waiting[0]


def test_one_image_that_never_comes_fails_alone(serve, block, monkeypatch):
    google = serve(GoogleStandIn())
    view, broken = google._view, []

    def mostly_well(query):
        broken[:] = broken or [query["pano"]]
        return google._complain("image", "outage") if query["pano"] in broken else view(query)

    monkeypatch.setattr(google, "_view", mostly_well)
    status = run(**GOOGLE, districts=block)
    assert (status.captures["failed"], list(status.problems)) == (1, broken)

    monkeypatch.setattr(google, "_view", view)
    assert set(greenview.retry("job", progress=False).captures) == {"scored"}


def test_a_refused_key_pauses_at_once(serve, block):
    google = serve(GoogleStandIn())
    google.fault = "refused key"
    with pytest.raises(JobError, match=r"paused.*GREENVIEW_GOOGLE_KEY"):
        run(**GOOGLE, districts=block, spacing=3)
    assert google.requests["search"] < 200 < greenview.status("job").points["pending"]


def test_a_lost_store_is_filled_again(serve, block):
    google = serve(GoogleStandIn())
    run(**GOOGLE, districts=block, spacing=100)
    shutil.rmtree("greenview-data/images")
    run("again", **GOOGLE, districts=block, spacing=100)
    assert set(google.downloads.values()) == {2}


def test_google_needs_a_licence_a_cap_and_a_key(serve, block, monkeypatch):
    google = serve(GoogleStandIn())
    with pytest.raises(InputError, match="terms forbid"):
        run(source="google", districts=block, max_images=10)
    with pytest.raises(InputError, match="--max-images"):
        run(source="google", districts=block, have_google_licence=True)
    monkeypatch.delenv("GREENVIEW_GOOGLE_KEY")
    with pytest.raises(BlockedError, match="GREENVIEW_GOOGLE_KEY"):
        run(**GOOGLE, districts=block)
    assert google.requests == Counter()


@pytest.mark.usefixtures("either_database")
def test_gates_share_one_rate(monkeypatch):
    waits = []
    monkeypatch.setattr("greenview.tasks.context.time.sleep", waits.append)
    database = open_database(create=True)
    # One request an hour, so that the time which the test takes does not matter.
    gates = [SharedGate(database, "slow", 1 / 3600) for _ in range(2)]
    for gate in gates * 2:
        gate()
    assert [round(wait_s / 3600) for wait_s in waits] == [0, 1, 2, 3]


@pytest.mark.usefixtures("either_database")
def test_gates_share_a_day_of_tiles_and_their_pace(monkeypatch):
    waits = []
    monkeypatch.setattr("greenview.tasks.context.time.sleep", waits.append)
    monkeypatch.setattr("greenview.tasks.context._TILES_AT_ONCE", 0)
    database = open_database(create=True)
    gates = [SharedGate(database, "slow", 1) for _ in range(2)]
    assert [gate.take_tile(3) for gate in gates * 3] == [True] * 3 + [False] * 3
    assert waits[0] == 0 < waits[1] < waits[2]


def test_a_block_on_tiles_is_known_to_the_next_process(serve, block):
    mapillary = serve(MapillaryStandIn(World(BLOCK, spacing_m=50)))
    run("by tiles", source="mapillary", districts=block)
    assert not mapillary.requests["search"]
    mapillary.requests.clear()
    mapillary.tile_reply = Response(302, headers={"Location": "/login"})
    greenview.inventory(source="mapillary", districts=block)
    cli("run", "--name", "by search", "--source", "mapillary", "--districts", block)
    assert (mapillary.requests["tile"], mapillary.requests["lookup"]) == (1, 0)
    assert all_rows("by search") == all_rows("by tiles")
    assert any(row["author"] for row in rows("by search", "capture_gvi"))


@pytest.mark.parametrize("kind", [MapillaryStandIn, PanoramaxStandIn])
def test_a_tilted_panorama_reads_as_the_level_one(serve, monkeypatch, kind):
    level, pose = street_photo(4, (1024, 512), green=0.4), (25, -50)
    photos = {"1": jpeg(level), "2": jpeg(tilted(level, *pose)), "3": jpeg(tilted(level, *pose))}
    sites = [Site(key, NORTH + 200 * METRE * int(key), EAST, heading_deg=70) for key in photos]
    sites[1] = sites[1]._replace(pitch_deg=pose[0], roll_deg=pose[1])
    monkeypatch.setattr(serve(kind(World(sites=sites))), "_photo", lambda key, _: photos[key])
    points = write_csv("p.csv", [{"lat": site.latitude, "lon": EAST} for site in sites])
    # The second job has the pictures already, and must know their tilt all the same.
    for name in ("first", "second"):
        run(name, source=kind.name, points=points)
        upright, levelled, left_tilted = (view_gvis(name, key) for key in photos)
        assert levelled == pytest.approx(upright, abs=3)
        assert left_tilted != pytest.approx(upright, abs=10)


@pytest.mark.usefixtures("either_database")
@pytest.mark.parametrize("options", [{}, {"buffer": 60}])
def test_a_point_without_a_position_keeps_its_row(serve, options):
    serve(GoogleStandIn(World(sites=[Site("near", NORTH, EAST)])))
    places = [("01", NORTH, EAST), ("02", 0, 0), ("03", "", "")]
    table = write_csv("p.csv", [dict(zip(("id", "lat", "lon"), p, strict=True)) for p in places])
    status = run(**GOOGLE, points=table, **options)

    found = greenview.results("job", level="point")
    assert list(found.point) == ["01", "02", "03"]
    assert list(found.status) == ["scored", "no position", "no position"]
    assert list(found.gvi.notna()) == list(found.geometry.notna()) == [True, False, False]
    assert status.points.get("no position") == (None if options else 2)
    for file in ("p.png", "p.gpkg", "p.xlsx"):
        assert greenview.export("job", file, level="point").stat().st_size


def two_points(second_m=200):
    places = [
        {"id": n, "lat": NORTH + at * METRE, "lon": EAST} for n, at in enumerate((0, second_m))
    ]
    sites = [Site(f"site{each['id']}", each["lat"], EAST) for each in places]
    return GoogleStandIn(World(sites=sites)), {**GOOGLE, "points": write_csv("p.csv", places)}


def test_a_quota_that_runs_out_on_the_last_point_never_fails_it(serve, monkeypatch):
    google, options = two_points()
    metadata, refusals = serve(google)._metadata, iter(range(2 * MAX_WAITS))

    def nearly_out(query):
        spent = float(query["location"].split(",")[0]) > NORTH and next(refusals, None) is not None
        return google._complain("search", "throttle") if spent else metadata(query)

    monkeypatch.setattr(google, "_metadata", nearly_out)
    assert run(**options).points == {"scored": 2}


def test_retry_downloads_a_placeholder_afresh(serve):
    google, options = two_points()
    serve(google).grey = {"site1"}
    assert run(**options).captures == {"scored": 1, "blank": 1}
    google.grey = set()
    assert greenview.retry("job", progress=False).captures == {"scored": 2}
    assert set(google.downloads.values()) == {1}


@pytest.mark.usefixtures("either_database")
@pytest.mark.parametrize(("successor", "state"), [("new", "scored"), ("site1", "unreadable")])
def test_a_retired_panorama_is_looked_up_again(serve, monkeypatch, successor, state):
    google, options = two_points()
    view, sites = serve(google)._view, list(google.world.within())

    def retiring(query):
        google.world, google.gone = (
            World(sites=[sites[0], sites[1]._replace(id=successor)]),
            {"site1"},
        )
        return view(query)

    monkeypatch.setattr(google, "_view", retiring)
    assert run(**options).captures["unreadable"] == 1
    point = by("point", rows("job", "point_gvi"))["1"]
    assert (point["capture"], point["status"]) == (successor, state)


@pytest.mark.usefixtures("either_database")
def test_a_duplicate_serves_its_point_beside_its_twin(serve, monkeypatch):
    google, options = two_points(8)
    view = serve(google)._view
    monkeypatch.setattr(google, "_view", lambda query: view(query | {"pano": "site0"}))
    assert run(**options).captures == {"scored": 1, "duplicate": 1}
    point = by("point", rows("job", "point_gvi"))["1"]
    assert (point["status"], point["gvi"] is not None) == ("scored", True)
    assert greenview.status("job").points == {"scored": 2}


@pytest.mark.usefixtures("either_database")
def test_a_job_that_finds_nothing_fails_with_the_cause(serve):
    google, options = two_points()
    serve(google)
    taken = next(iter(google.world.within())).taken
    with pytest.raises(JobError, match=rf"points: filtered 2.*imagery is from \w+ \({taken[:4]}"):
        run(**options, until=2002)
    month = int(taken[5:7])
    with pytest.raises(JobError, match=f"--months {month} would take"):
        run("season", **options, months=str(month % 12 + 1))
    elsewhere = write_csv("swapped.csv", [{"lat": 7.75, "lon": 48.5}])
    with pytest.raises(JobError, match=r"no imagery 1.*latitude and longitude swapped"):
        run("swapped", **options | {"points": elsewhere})
