import errno
import hashlib
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest

from greenview.errors import BlockedError, InputError, UnavailableError
from greenview.imagery.store import ImageStore
from tests.standins.s3 import S3StandIn
from tests.standins.server import Response, Server

ABSENT = "0" * 64


@pytest.fixture
def s3(monkeypatch):
    with S3StandIn() as server:
        for variable, value in server.environment.items():
            monkeypatch.setenv(variable, value)
        yield server


@pytest.fixture(params=["folder", "file URL", "s3"])
def url(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3").url
    folder = tmp_path / "new" / "store"
    return str(folder) if request.param == "folder" else folder.as_uri()


def behind_the_store(url):
    return fsspec.url_to_fs(url, skip_instance_cache=True)


def test_bytes_come_back_by_their_hash(url):
    one, two = ImageStore(url).put(b"one"), ImageStore(url).put(b"two")
    assert one == hashlib.sha256(b"one").hexdigest()
    assert ImageStore(url).get(one) == b"one"
    assert ImageStore(url).get_many([two, ABSENT, one]) == [b"two", None, b"one"]
    with pytest.raises(FileNotFoundError):
        ImageStore(url).get(ABSENT)


def test_a_damaged_file_counts_as_absent_until_it_is_put_again(url):
    store, (files, root) = ImageStore(url), behind_the_store(url)
    sha256 = store.put(b"whole")
    files.pipe_file(f"{root}/{sha256[:3]}/{sha256}", b"whale")
    with pytest.raises(FileNotFoundError):
        store.get(sha256)
    assert store.get(store.put(b"whole")) == b"whole"


def test_readers_never_meet_a_file_that_is_being_rewritten(url):
    store, data = ImageStore(url), bytes(range(256)) * 1000
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: store.get(store.put(data)), range(32))) == {data}


def test_checking_leaves_only_the_marker_and_a_later_format_is_refused(url):
    ImageStore(url).check_writable()
    files, root = behind_the_store(url)
    (marker,) = files.find(root)
    assert files.cat_file(marker) == b'{"format": 1}'
    files.pipe_file(marker, b'{"format": 2}')
    with pytest.raises(BlockedError, match="Upgrade"):
        ImageStore(url).put(b"one")
    with pytest.raises(BlockedError, match="Upgrade"):
        ImageStore(url).get(ABSENT)


def test_a_full_disk_is_reported_and_leaves_no_part_behind(tmp_path, monkeypatch):
    store, write = ImageStore(str(tmp_path)), Path.write_bytes
    store.check_writable()

    def fill_up(path, data):
        write(path, data[:1])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", fill_up)
        for attempt in (store.check_writable, lambda: store.put(b"one")):
            with pytest.raises(UnavailableError, match="No space left"):
                attempt()
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["greenview-store.json"]
    assert store.get(store.put(b"one")) == b"one"


def test_a_file_in_the_folders_place_is_reported(tmp_path):
    (tmp_path / "store").touch()
    with pytest.raises(UnavailableError, match="Cannot write to the image store"):
        ImageStore(str(tmp_path / "store")).check_writable()


def test_a_missing_bucket_is_not_a_missing_image(s3):
    store = ImageStore("s3://no-such-bucket/store")
    for attempt in (store.check_writable, lambda: store.get_many([ABSENT])):
        with pytest.raises(UnavailableError, match="NoSuchBucket"):
            attempt()


REFUSAL = b"<Error><Code>InvalidAccessKeyId</Code><Message>stand-in-key-id</Message></Error>"


@pytest.mark.parametrize("response", [Response(403, REFUSAL), Response(200, delivery="dropped")])
def test_a_failing_server_is_reported_without_credentials(s3, monkeypatch, response):
    with Server(lambda _: response) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", server.url)
        with pytest.raises(UnavailableError, match="Cannot read the image store s3://") as caught:
            ImageStore(s3.url).get(ABSENT)
    assert "stand-in" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("scheme", ["s3", "unheard-of"])
def test_an_unusable_url_is_refused_without_its_password(s3, scheme):
    with pytest.raises(InputError) as caught:
        ImageStore(f"{scheme}://name:hunter2@{s3.bucket}/store").check_writable()
    assert "hunter2" not in str(caught.value)


def test_only_a_hash_names_a_file(tmp_path):
    with pytest.raises(ValueError, match="not a SHA-256"):
        ImageStore(str(tmp_path)).get("../other")


def test_a_folder_does_not_load_fsspec(tmp_path):
    script = (
        "import sys; from greenview.imagery.store import ImageStore;"
        "ImageStore(sys.argv[1]).put(b'one'); assert 'fsspec' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
