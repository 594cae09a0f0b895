"""A provider's lost pictures, placeholders and outages never reach the numbers."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import greenview
from greenview.errors import JobError, UnavailableError
from greenview.tasks import fetch_provider
from greenview.tasks.asking import MAX_WAITS, Asking
from tests.jobs import EAST, METRE, NORTH, all_rows, by, rows, run, write_csv
from tests.servers import wait_until
from tests.standins.google import GoogleStandIn
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.server import Response, Server
from tests.standins.standin import drawn_photo
from tests.standins.world import Site, World

NOTICE = Response(200, drawn_photo("temporarily unavailable", (640, 640)), "image/jpeg")


def street(kind, count, *, seconds=True):
    """Point N has the capture 10N on it and, with `seconds`, the capture 20N 4 m away."""
    places = [{"id": n, "lat": NORTH + 200 * n * METRE, "lon": EAST} for n in range(count)]
    sites = [
        Site(f"{first}{place['id']}", place["lat"] + away_m * METRE, EAST, panorama=False)
        for place in places
        for first, away_m in ((10, 0), (20, 4))[: 1 + seconds]
    ]
    options = {"source": kind.name, "points": write_csv("p.csv", places), "model": "colour"}
    return kind(World(sites=sites)), {**options, "have_google_licence": True, "max_images": 999}


def chosen(job="job"):
    return [row["capture"] for _, row in sorted(by("point", rows(job, "point_gvi")).items())]


@pytest.mark.parametrize(
    ("reply", "either_database"),
    [(Response(403), "sqlite"), (Response(500), "postgresql"), (NOTICE, "postgresql")],
    ids=["403", "500", "placeholder"],
    indirect=["either_database"],
)
def test_a_lost_picture_gives_way_to_the_next_best_until_it_comes(serve, reply, either_database):
    standin, options = street(PanoramaxStandIn, 6)
    serve(standin).spoilt = dict.fromkeys(("101", "103", "105", "205"), reply)
    status = run(**options)
    assert chosen()[:5] == ["100", "201", "102", "203", "104"]
    assert status.points == {"scored": 5, "blank" if reply is NOTICE else "failed": 1}
    run("alone", **options, workers=1)
    assert all_rows("alone") == all_rows("job")

    standin.spoilt = {}
    run("new", **options)
    assert chosen("new") == [f"10{n}" for n in range(6)]
    greenview.retry("job", progress=False)
    assert all_rows("job") == all_rows("new")


@pytest.mark.parametrize("kind", [MapillaryStandIn, PanoramaxStandIn])
def test_the_only_picture_of_a_job_can_be_lost(serve, kind):
    standin, options = street(kind, 1)
    serve(standin).spoilt = {"100": Response(500)}
    assert run(**options).captures == {"scored": 1, "failed": 1}
    assert chosen() == ["200"]


@pytest.mark.parametrize(
    ("kind", "status"), [(GoogleStandIn, 503), (PanoramaxStandIn, 500), (PanoramaxStandIn, 403)]
)
def test_an_outage_at_the_end_of_a_job_only_makes_it_wait(serve, monkeypatch, kind, status):
    monkeypatch.setattr("greenview.workers.dispatch._DOWNLOAD_BATCH_ROWS", 1)
    monkeypatch.setattr("greenview.workers.local._PROVIDER_THREADS", 1)
    standin, options = street(kind, 3)
    image, refusals = serve(standin)._image, []
    before_last = 2 * (4 if kind is GoogleStandIn else 1)

    def down_for_long(name, site):
        if len(standin.downloads) >= before_last and len(refusals) < 10 * MAX_WAITS:
            refusals.append(name)
            return Response(status)
        return image(name, site)

    monkeypatch.setattr(standin, "_image", down_for_long)
    assert run(**options).captures == {"scored": 3}
    assert chosen() == ["100", "101", "102"]
    assert len(refusals) == 10 * MAX_WAITS


def test_a_placeholder_for_one_heading_is_no_view_and_only_it_is_bought_again(serve):
    standin, options = street(GoogleStandIn, 4, seconds=False)
    serve(standin).spoilt = dict.fromkeys(("100/90", "101/90", "102/180"), NOTICE)
    assert run(**options).captures == {"scored": 1, "blank": 3}
    for view in ("capture_gvi", "point_gvi", "image_gvi"):
        assert {row["capture"] for row in rows("job", view) if row["gvi"] is not None} == {"103"}

    # Once it is known, it does not need a second place to give it away.
    standin.spoilt = {"100/90": NOTICE}
    assert greenview.retry("job", progress=False).captures == {"scored": 3, "blank": 1}
    assert standin.requests["image"] == 4 * 4 + 3


def test_the_figures_of_an_unfinished_job_leave_placeholders_out(serve):
    standin, options = street(GoogleStandIn, 4, seconds=False)
    serve(standin).spoilt = dict.fromkeys(("100/90", "101/90"), NOTICE)
    with pytest.raises(JobError, match="cap of 12"):
        run(**options | {"max_images": 12})
    assert rows("job", "group_gvi")[0]["captures"] == 1


@pytest.mark.usefixtures("either_database")
def test_two_jobs_at_once_pay_once(serve, monkeypatch):
    standin, options = street(GoogleStandIn, 4, seconds=False)
    image, begin = serve(standin)._image, fetch_provider.providers.begin_downloads
    turned_away = threading.Event()

    def noting(connection, provider, locators, token):
        ours = begin(connection, provider, locators, token)
        if len(ours) < len(locators):
            turned_away.set()
        return ours

    def held_back(name, site):
        wait_until(lambda: turned_away.is_set() or standin.requests["image"] > 16, "both jobs")
        return image(name, site)

    monkeypatch.setattr(fetch_provider.providers, "begin_downloads", noting)
    monkeypatch.setattr(standin, "_image", held_back)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, "first", **options)
        wait_until(lambda: standin.requests["image"] or first.done(), "the first job")
        paid = run("second", **options).requested + first.result().requested
    assert paid == standin.requests["image"] == 16
    assert all_rows("first") == all_rows("second")


def test_the_pictures_of_a_server_that_never_answers_are_lost(serve, monkeypatch):
    standin, options = street(PanoramaxStandIn, 2)
    item = serve(standin)._item
    with Server(lambda _: Response(502)) as other:
        elsewhere = {"101": {"assets": {"sd": {"href": f"{other.url}/sd.jpg"}}}}
        monkeypatch.setattr(standin, "_item", lambda site: item(site) | elsewhere.get(site.id, {}))
        run(**options)
    assert chosen() == ["100", "201"]


def test_a_point_that_alone_gets_errors_fails_alone(serve, monkeypatch):
    standin, options = street(GoogleStandIn, 2, seconds=False)
    metadata = serve(standin)._metadata

    def mostly_well(query):
        second = float(query["location"].split(",")[0]) > NORTH + METRE
        return standin._complain("search", "outage") if second else metadata(query)

    monkeypatch.setattr(standin, "_metadata", mostly_well)
    assert run(**options).points == {"scored": 1, "failed": 1}


def test_no_outage_makes_a_request_look_lost_wherever_it_begins_and_ends():
    def given_up(fails):
        clock = itertools.count()

        def ask(request):
            if fails(next(clock), request):
                raise UnavailableError("down")

        asking = Asking(ask, 1, threading.Event())
        asking.send("ab")
        return asking.failing_alone([*asking.failures], lambda: not fails(next(clock), "other"))

    assert given_up(lambda _, request: request == "b") == ["b"]
    for start, end in itertools.combinations(range(12), 2):
        assert not given_up(lambda now, _, start=start, end=end: start <= now < end)
