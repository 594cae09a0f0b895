import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from greenview.errors import BlockedError
from greenview.imagery.pictures import Camera
from greenview.sources.contract import Wanted
from greenview.sources.google import Google, GoogleClient, signature
from greenview.states import State
from tests.standins.google import GoogleStandIn
from tests.standins.opened import opened
from tests.standins.world import Site, World

HERE = (35.035, 135.755)


def test_googles_documented_signature():
    secret = base64.urlsafe_b64decode("vNIXE0xscrmjlyV-12Nj_BvUPaw=")
    signed = signature("/maps/api/geocode/json?address=New+York&client=clientID", secret)
    assert signed == "chaRF2hTJKOScPr-RQCEhZbSzIE="


def test_four_signed_outdoor_views_are_asked_for_by_panorama():
    standin = GoogleStandIn(World(sites=[Site("F:a/b+c~ d", *HERE)]))
    with opened(standin) as google:
        shots = google.locate([HERE], Wanted())[0].capture.shots
        for shot in shots:
            google.download(shot.locator)
    assert [shot.camera for shot in shots] == [Camera("flat", h, 90) for h in (0, 90, 180, 270)]
    metadata, *views = (request.query for _, request in standin.log)
    assert metadata["source"] == "outdoor"
    assert [view["heading"] for view in views] == ["0", "90", "180", "270"]
    expected = {"pano": "F:a/b+c~ d", "size": "640x640", "fov": "90", "return_error_code": "true"}
    assert all(view.items() >= expected.items() and "signature" in view for view in views)
    assert list(standin.downloads.values()) == [1, 1, 1, 1]


def test_a_wrong_secret_pauses_the_job_and_none_is_needed():
    with opened(GoogleStandIn()) as google:
        locator = google.locate([HERE], Wanted())[0].capture.shots[0].locator
        os.environ["GREENVIEW_GOOGLE_SECRET"] = "d3Jvbmc"
        with pytest.raises(BlockedError, match=r"refused the key: .* invalid: \*\*\*"):
            GoogleClient(lambda: None).download(locator)
        del os.environ["GREENVIEW_GOOGLE_SECRET"]
        assert isinstance(GoogleClient(lambda: None).download(locator), bytes)


def test_a_panorama_on_another_continent_is_too_far():
    standin = GoogleStandIn()
    standin.strays = 1.0
    with opened(standin) as google:
        assert google.locate([HERE], Wanted())[0].state is State.TOO_FAR


@pytest.mark.parametrize(
    ("images", "usd"), [(0, 0), (10_000, 0), (11_000, 7), (400_000, 2310), (2_000_000, 9170)]
)
def test_tiered_price(images, usd):
    assert Google().cost_usd(images) == pytest.approx(usd)


def test_an_agreed_price_applies_to_every_image():
    assert Google().cost_usd(4000, usd_per_1000=2.5) == 10
    assert Google().cost_usd(400_000, usd_per_1000=0) == 0


def test_the_stand_in_runs_as_its_own_process():
    with subprocess.Popen(
        [sys.executable, "-m", "tests.standins.google", "--delay-s", "0"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        with mock.patch.dict(os.environ, json.loads(process.stdout.readline())):
            google = GoogleClient(lambda: None)
        google.download(google.locate([HERE], Wanted())[0].capture.shots[0].locator)
        counters = json.loads(process.communicate()[0])
    assert counters == {"requests": {"search": 1, "image": 1}, "images": 1, "downloads": 1}
