"""What every provider promises, checked against each stand-in."""

import io
import logging
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from PIL import Image

from greenview.errors import BlockedError, InputError, UnavailableError
from greenview.sources.contract import Wanted
from greenview.sources.registry import PROVIDERS, provider_named
from greenview.states import State
from tests.standins.google import GoogleStandIn
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.opened import OpenGate, opened
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.standin import PASSING_FAULTS, drawn_photo
from tests.standins.world import KYOTO, Site, World

HERE = (35.035, 135.755)
SITE = Site("42", *HERE, taken="2024-06-15")


@pytest.fixture(params=[GoogleStandIn, MapillaryStandIn, PanoramaxStandIn], ids=PROVIDERS)
def standin(request):
    standin = request.param(World(sites=[SITE]), photos=[drawn_photo("any", (64, 64))])
    standin.stall_s = 0.0
    return standin


@pytest.fixture
def client(standin):
    with opened(standin) as client:
        yield client


def connect(standin):
    return provider_named(standin.name).connect(OpenGate())


def locate(client, point=HERE, **wanted):
    return client.locate([point], Wanted(**wanted))[0]


def north(metres):
    return HERE[0] + metres / 110_941, HERE[1]


def test_a_point_finds_its_capture_and_each_image_is_fetched_once(standin, client):
    capture, distance_m = locate(client, north(30))
    # Mapillary's positions are those of its tiles, in steps of half a metre.
    within_m = 0.3 if standin.name == "mapillary" else 0.01
    assert capture.id == "42"
    assert (capture.latitude, capture.longitude) == pytest.approx(HERE, abs=within_m / 90_000)
    assert distance_m == pytest.approx(30, abs=within_m)
    assert capture.panorama
    assert capture.taken.startswith("2024-06")
    assert capture.author or client.describe(capture.shots[0].locator).author
    assert capture.licence
    images = {client.download(shot.locator) for shot in capture.shots}
    assert len(images) == provider_named(standin.name).count_images(1) == standin.requests["image"]
    assert all(Image.open(io.BytesIO(image)).size == (64, 64) for image in images)


@pytest.mark.parametrize(
    ("metres", "wanted", "state"),
    [
        (51, {}, State.TOO_FAR),
        (15, {"max_distance_m": 10}, State.TOO_FAR),
        (300, {}, State.NO_IMAGERY),
        (0, {"months": (12, 1, 2)}, State.FILTERED),
        (0, {"since": date(2024, 7, 1)}, State.FILTERED),
        (0, {"until": date(2024, 5, 31)}, State.FILTERED),
    ],
)
def test_each_kind_of_absence_is_told_apart(standin, client, metres, wanted, state):
    assert locate(client, north(metres), **wanted).state is state
    assert standin.requests["image"] == 0


@pytest.mark.parametrize("quirk", [{"sparse": True}, {"taken": "2611-03-09"}, {"taken": None}])
def test_a_capture_without_a_believable_date_serves_but_passes_no_date_filter(
    standin, client, quirk
):
    standin.world = World(sites=[SITE._replace(**quirk)])
    capture = locate(client).capture
    assert capture.taken is None
    assert isinstance(client.download(capture.shots[0].locator), bytes)
    assert "undated" in locate(client, since=date(2010, 1, 1)).reason


def test_a_locator_works_for_a_new_client_after_links_expired(standin, client):
    locator = locate(client).capture.shots[0].locator
    first = client.download(locator)
    getattr(standin, "expire_links", lambda: None)()
    assert connect(standin).download(locator) == first


def test_a_removed_image_is_unreadable(standin, client):
    locator = locate(client).capture.shots[0].locator
    standin.gone.add("42")
    assert client.download(locator).state is State.UNREADABLE


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_never_an_answer(standin, client, fault):
    standin.fault = fault
    with pytest.raises(UnavailableError):
        locate(client)
    assert standin.requests.total() - standin.requests["tile"] <= 1
    standin.fault = None
    locator = locate(client).capture.shots[0].locator
    standin.fault = fault
    with pytest.raises(UnavailableError):
        client.download(locator)
    standin.fault = None
    assert isinstance(client.download(locator), bytes)


@pytest.mark.parametrize("fault", [*PASSING_FAULTS, "refused key"])
def test_no_error_or_log_holds_a_key(standin, client, fault, caplog):
    caplog.set_level(logging.DEBUG)
    standin.fault = fault
    with pytest.raises(BlockedError if fault == "refused key" else UnavailableError) as caught:
        locate(client)
    assert caught.value.__context__ is None
    assert "stand-in-" not in f"{caught.value!r} {caplog.text}"
    assert "127.0.0.1" in caplog.text


def test_the_gate_comes_before_each_api_request(standin):
    seen_at_gate = []
    with opened(standin, OpenGate(lambda: seen_at_gate.append(standin.requests.total()))) as client:
        client.download(locate(client).capture.shots[0].locator)
    to_image_host = 0 if standin.name == "google" else 1
    assert seen_at_gate == list(range(standin.requests.total() - to_image_host))


def test_threads_and_flakiness_change_no_answer(standin, client):
    standin.world = World(KYOTO, spacing_m=60, coverage=0.6)
    draw = random.Random(1)
    points = [(draw.uniform(35.028, 35.042), draw.uniform(135.75, 135.76)) for _ in range(80)]
    undisturbed = connect(standin).locate(points, Wanted())
    standin.flakiness = 0.3

    def persist(point):
        while True:
            try:
                return locate(client, point)
            except UnavailableError:
                continue

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(persist, points)) == undisturbed


def test_a_missing_or_mangled_setting_is_named(standin, client, monkeypatch):
    for variable in standin.environment:
        wrong_values = ["two words"] + ([""] if variable.endswith(("KEY", "TOKEN")) else [])
        for wrong in wrong_values:
            with monkeypatch.context() as changed:
                changed.setenv(variable, wrong)
                with pytest.raises(BlockedError, match=variable):
                    connect(standin)


def test_a_wrong_base_path_pauses_the_job(standin, client, monkeypatch):
    variable = f"GREENVIEW_{standin.name.upper()}_URL"
    with monkeypatch.context() as changed:
        changed.setenv(variable, f"{standin.api.url}/wrong")
        with pytest.raises(BlockedError, match=variable):
            locate(connect(standin))


def test_an_unknown_provider_is_refused():
    with pytest.raises(InputError, match="google, mapillary, panoramax"):
        provider_named("bing")
