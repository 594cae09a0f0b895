import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

from greenview.errors import UnavailableError
from greenview.sources.http import Limits, Web
from greenview.states import Rejection, State
from tests.standins.server import Response, Server

JPEG = b"\xff\xd8\xff" + bytes(2000) + b"\xff\xd9"
PHOTO = Response(200, JPEG, "image/jpeg")
GZIP = {"Content-Encoding": "gzip"}


def fetch(response, **limits):
    with Server(lambda _: response) as server:
        return Web(Limits(**limits)).get_image(f"{server.url}/a photo.jpg")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (PHOTO._replace(delivery="cut"), "only part"),
        (PHOTO._replace(delivery="unframed"), "only part"),
        (PHOTO._replace(delivery="dropped"), "dropped the connection"),
        (Response(200, b"<html>Log in</html>", "text/html"), "something other"),
        (Response(503, JPEG, "image/jpeg"), "HTTP 503"),
    ],
)
def test_what_may_pass_is_unavailable(response, message):
    with pytest.raises(UnavailableError, match=message):
        fetch(response)


def test_a_trickle_meets_the_total_deadline():
    with pytest.raises(UnavailableError, match="in time"):
        fetch(PHOTO._replace(delivery="trickle"), total_s=0.1)


def test_silence_meets_the_read_deadline():
    def stall(_):
        server.closing.wait()
        return PHOTO

    with Server(stall) as server, pytest.raises(UnavailableError, match="in time"):
        Web(Limits(read_s=0.05)).get(server.url)


@pytest.mark.parametrize("response", [PHOTO, Response(200, gzip.compress(JPEG), headers=GZIP)])
def test_the_size_limit_counts_unpacked_bytes(response):
    assert fetch(response, reply_bytes=len(JPEG)) == JPEG
    assert "too large" in fetch(response, reply_bytes=len(JPEG) - 1).reason


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("999999", 3600), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)],
)
def test_the_servers_wait_is_passed_on(header, seconds):
    with pytest.raises(UnavailableError, match="throttling") as caught:
        fetch(Response(429, headers={"Retry-After": header}))
    assert caught.value.retry_after_s == seconds


def test_only_web_links_are_followed(tmp_path):
    (tmp_path / "own.jpg").write_bytes(JPEG)
    link = (tmp_path / "own.jpg").as_uri()
    assert Web().get_image(link).state is State.UNREADABLE
    assert fetch(Response(302, headers={"Location": link})).state is State.UNREADABLE
    assert "without end" in fetch(Response(302, headers={"Location": "/again"})).reason


@pytest.mark.parametrize("location", ["http://[", "http://127.0.0.1:port/", "//:0"])
def test_a_mangled_redirect_loses_only_its_image(location):
    assert fetch(Response(302, headers={"Location": location})).state is State.UNREADABLE


def test_a_redirect_is_held_to_the_same_limits():
    redirect = Response(302, bytes(5000), headers={"Location": "/photo"})

    def fetch_after(first, **limits):
        with Server(lambda request: PHOTO if request.path == "/photo" else first) as server:
            return Web(Limits(**limits)).get_image(server.url)

    assert fetch_after(redirect) == JPEG
    assert isinstance(fetch_after(redirect, reply_bytes=4000), Rejection)
    with pytest.raises(UnavailableError, match="in time"):
        fetch_after(redirect._replace(delivery="trickle"), total_s=0.1)


def test_the_environments_proxy_is_used(monkeypatch):
    with Server(lambda _: Response(404)) as origin, Server(lambda _: PHOTO) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert Web().get_image(origin.url) == JPEG
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert Web().get(origin.url).status == 404


def test_no_cookie_and_no_login_from_netrc_is_sent(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password made-up")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    seen = []

    def answer(request):
        seen.append((request.headers.get("authorization"), request.headers.get("cookie")))
        if request.path == "/moved":
            return Response(302, headers={"Location": "/"})
        return PHOTO._replace(headers={"Set-Cookie": "visitor=1"})

    with Server(answer) as server:
        web = Web()
        web.get(server.url, {"Authorization": "OAuth token"})
        web.get_image(f"{server.url}/moved")
    assert seen == [("OAuth token", None), (None, None), (None, None)]


def test_an_api_request_follows_no_redirect():
    with (
        Server(lambda _: PHOTO) as other,
        Server(lambda _: Response(302, headers={"Location": other.url})) as api,
    ):
        assert Web().get(api.url, {"Authorization": "OAuth token"}).status == 302
    assert not other.connections


def test_threads_share_kept_connections_and_get_their_own_replies():
    web, paths = Web(), [f"/{n}" for n in range(400)]
    with (
        Server(lambda request: Response(200, request.path.encode())) as server,
        ThreadPoolExecutor(64) as pool,
    ):
        assert list(pool.map(lambda path: web.get(server.url + path).body.decode(), paths)) == paths
    assert len(server.connections) <= 64
