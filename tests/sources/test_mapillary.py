import pytest

from greenview.errors import BlockedError, UnavailableError
from greenview.imagery.pictures import Camera
from greenview.sources.contract import Wanted
from greenview.sources.http import Limits, Web
from greenview.states import State
from tests.standins.mapillary import MapillaryStandIn, _error
from tests.standins.opened import opened
from tests.standins.server import Response
from tests.standins.world import KYOTO, Site, World

HERE = (35.035, 135.755)
POINTS = [(35.031 + step / 2500, 135.751 + step / 2500) for step in range(20)]
BLOCKED = Response(302, headers={"Location": "/login"})


def with_one(**site):
    return MapillaryStandIn(World(sites=[Site("42", *HERE, **site)]))


@pytest.mark.parametrize(
    ("site", "camera", "file"),
    [
        ({}, Camera("panorama", 0), "2048.jpg"),
        ({"panorama": False, "heading_deg": 75}, Camera("flat", 75, 90), "1024.jpg"),
        ({"panorama": False, "sparse": True}, Camera("flat"), "original.jpg"),
    ],
)
def test_the_smallest_size_that_serves_is_fetched_without_the_token(site, camera, file):
    standin = with_one(**site)
    with opened(standin) as mapillary:
        (shot,) = mapillary.locate([HERE], Wanted())[0].capture.shots
        mapillary.download(shot.locator)
        assert mapillary.describe(shot.locator).camera == camera
    # The details come with the link, and only a missing size costs another request.
    assert standin.requests["lookup"] == (2 if "sparse" in site else 1)
    _, request = standin.log[-1]
    assert request.path.endswith(file)
    assert "stand-in-token" not in repr(request)


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_refused_token_is_known_by_the_body(status):
    standin = with_one()
    standin.fault, standin.refusal_status = "refused key", status
    with opened(standin) as mapillary, pytest.raises(BlockedError, match="MAPILLARY_TOKEN"):
        mapillary.locate([HERE], Wanted())


def test_an_empty_answer_is_not_believed_at_once():
    standin = with_one()
    standin.empty_answers, standin.tile_reply = 2, BLOCKED
    with opened(standin) as mapillary:
        assert mapillary.locate([(35.033, 135.755)], Wanted(250))[0].capture.id == "42"


@pytest.mark.parametrize("quirk", [{"refuses_over": 40}, {"instability": 0.2}])
def test_refused_boxes_and_unstable_searches_give_the_steady_answer(quirk):
    steady, quirky = (MapillaryStandIn(World(KYOTO, spacing_m=40)) for _ in range(2))
    vars(quirky).update(quirk, tile_reply=BLOCKED)
    with opened(steady) as one, opened(quirky) as other:
        assert other.locate(POINTS, Wanted()) == one.locate(POINTS, Wanted())
    assert quirky.requests["search"] > steady.requests["search"] == 0


def test_refusing_every_box_is_an_outage():
    standin = with_one()
    standin.refuses_over, standin.tile_reply = -1, BLOCKED
    with opened(standin) as mapillary, pytest.raises(UnavailableError):
        mapillary.locate([HERE], Wanted())


def test_an_expired_link_is_replaced_once():
    standin = with_one()
    with opened(standin) as mapillary:
        standin.stale_links = 1
        assert isinstance(mapillary.download("42/2048"), bytes)
        standin.stale_links = 2
        assert mapillary.download("42/2048").state is State.FAILED


def test_the_limit_is_lowered_where_even_a_small_box_is_refused():
    standin = with_one()
    standin.largest_limit, standin.tile_reply = 500, BLOCKED
    with opened(standin) as provider:
        (snap,) = provider.locate([HERE], Wanted())
    assert snap.capture.id == "42"


def test_a_blocked_address_asks_for_no_more_tiles():
    standin = with_one()
    standin.tile_reply = BLOCKED
    with opened(standin) as mapillary:
        assert mapillary.locate([HERE, (36, 136), (37, 137)], Wanted())[0].capture.id == "42"
    assert standin.requests["tile"] == 1
    assert not any(request.path == "/login" for _, request in standin.log)


def test_a_refused_token_does_not_stop_the_tiles():
    standin = with_one()
    standin.tile_reply = Response(403)
    with opened(standin) as mapillary:
        mapillary.locate([(36, 136)], Wanted())
        standin.tile_reply, searches = None, standin.requests["search"]
        assert mapillary.locate([HERE], Wanted())[0].capture.id == "42"
    assert standin.requests["search"] == searches


@pytest.mark.parametrize("tiles", [None, BLOCKED])
def test_an_uncorrected_picture_serves_only_where_no_other_can(tiles):
    farther = Site("43", HERE[0] + 0.0003, HERE[1], panorama=False)
    standin = MapillaryStandIn(World(sites=[Site("42", *HERE, sparse=True), farther]))
    standin.tile_reply = tiles
    with opened(standin) as mapillary:
        assert mapillary.locate([HERE], Wanted())[0].capture.id == "43"
        assert standin.requests["tile"] == 1
        for wanted in (Wanted(20), Wanted(panoramas_only=True), Wanted(lost=frozenset({"43"}))):
            assert mapillary.locate([HERE], wanted)[0].capture.id == "42"
        # Its device recorded it 3 m further north, within reach of this point.
        beyond = (farther.latitude + 0.0001, HERE[1])
        assert mapillary.locate([beyond], Wanted(9))[0].state is State.TOO_FAR


@pytest.mark.parametrize("more", [{}, {"is_transient": True, "error_subcode": 33}])
def test_a_400_in_mid_run_is_waited_out(monkeypatch, more):
    standin = with_one()
    standin.tile_reply, reply = BLOCKED, standin._reply
    bad = _error(400, 100, "An unknown error occurred", **more)
    monkeypatch.setattr(standin, "_reply", lambda k, r: reply(k, r) if k == "tile" else bad)
    with opened(standin) as mapillary:
        with pytest.raises(UnavailableError, match="An unknown error occurred"):
            mapillary.locate([HERE], Wanted())
        with pytest.raises(UnavailableError, match="An unknown error occurred"):
            mapillary.download("42/2048")


@pytest.mark.parametrize("silent", [True, False])
def test_a_search_that_times_out_is_made_smaller(monkeypatch, silent):
    standin = with_one()
    standin.tile_reply, search = BLOCKED, standin._search

    def slow_if_large(query, fields):
        _, south, _, north = map(float, query["bbox"].split(","))
        if north - south < 0.01:
            return search(query, fields)
        if silent:
            standin.api.closing.wait()
        return Response(504)

    monkeypatch.setattr(standin, "_search", slow_if_large)
    with opened(standin) as mapillary:
        mapillary._web = Web(Limits(read_s=0.5))
        assert mapillary.locate([HERE], Wanted())[0].capture.id == "42"
