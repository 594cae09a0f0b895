from datetime import date

import pytest

from greenview.imagery.pictures import Camera, SphereCrop
from greenview.sources.contract import Wanted
from greenview.sources.panoramax import PanoramaxClient, _camera
from tests.standins.opened import opened
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.server import Response, Server, json_response
from tests.standins.world import Site, World

HERE = (35.035, 135.755)


@pytest.mark.parametrize("federation", [True, False])
def test_filters_and_links_work_on_the_federation_and_on_an_instance(federation):
    wanted = Site("wanted", 35.0353, 135.755, "2024-06-15", heading_deg=12, author="Émile")
    others = [Site("old", *HERE, "2019-06-15"), Site("flat", *HERE, panorama=False)]
    standin = PanoramaxStandIn(World(sites=[*others, wanted]))
    standin.federation = federation
    with opened(standin) as panoramax:
        (snap,) = panoramax.locate([HERE], Wanted(since=date(2020, 1, 1), panoramas_only=True))
        panoramax.download(snap.capture.shots[0].locator)
    assert (snap.capture.author, snap.capture.licence) == ("Émile", "etalab-2.0")
    assert snap.capture.shots[0].camera == Camera("panorama", 12)
    assert standin.log[-1][1].path.endswith("/wanted/sd.jpg")
    assert standin.downloads == {"wanted": 1}
    assert (standin.requests["lookup"], standin.requests["search"]) == (1, 0)


@pytest.mark.parametrize(
    "reply",
    [Response(404), Response(500), Response(200, b"<html>"), Response(200, b"\x1a\x7f cut short")],
)
def test_without_a_tile_the_search_is_split_until_the_nearest_is_found(reply):
    crowd = World((135.754, 35.034, 135.756, 35.036), spacing_m=4, panoramas=0)
    standin = PanoramaxStandIn(World(sites=[*crowd.within(), Site("last", *HERE)]))
    standin.tile_reply = reply
    with opened(standin) as panoramax:
        assert panoramax.locate([HERE], Wanted())[0].capture.id == "last"


def test_a_picture_that_only_the_tile_still_has_is_passed_over():
    standin = PanoramaxStandIn(World(sites=[Site("42", *HERE), Site("43", 35.03504, 135.755)]))
    standin.gone.add("42")
    with opened(standin) as panoramax:
        assert panoramax.locate([HERE], Wanted())[0].capture.id == "43"


@pytest.mark.parametrize(
    ("yaw", "tag", "roll", "heading"),
    [(0, "0", 3, 100), (40, "40.0", 3, 40), (30, "0", 3, 70), (30, None, 0, 100)],
    ids=["unset", "the file's bearing", "an editor's turn", "a turn that the viewer ignores"],
)
def test_the_yaw_gives_the_bearing_of_a_panorama(yaw, tag, roll, heading):
    pose = {"view:azimuth": 100, "pers:yaw": yaw, "pers:pitch": 5, "pers:roll": roll}
    pose["exif"] = {"Xmp.GPano.PoseHeadingDegrees": tag}
    camera = _camera(pose | {"pers:interior_orientation": {"field_of_view": 360}})
    assert camera == Camera("panorama", heading, pitch_deg=5, roll_deg=roll)


def test_a_partial_panorama_is_found_among_malformed_items(monkeypatch):
    optics = {
        "field_of_view": 360,
        "sensor_array_dimensions": [8000, 4000],
        "visible_area": [0, 1000, 2000, 500],
    }
    item = {
        "id": "partial",
        "geometry": {"coordinates": HERE[::-1]},
        "assets": {"sd": {"href": "sd.jpg"}},
        "properties": {"pers:interior_orientation": optics, "view:azimuth": "north"},
    }
    broken = [None, 7, {}, item | {"geometry": None}, item | {"id": "a", "assets": []}]
    with Server(lambda _: json_response({"features": [*broken, item]})) as server:
        monkeypatch.setenv("GREENVIEW_PANORAMAX_URL", server.url)
        (snap,) = PanoramaxClient(lambda: None).locate([HERE], Wanted())
    assert snap.capture.id == "partial"
    assert snap.capture.shots[0].camera == Camera("panorama", crop=SphereCrop(0, 0.25, 0.75, 0.625))
