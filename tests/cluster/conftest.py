import shutil
from functools import partial

import pytest

import greenview
from tests.jobs import all_rows, photo_street, run
from tests.processes import Processes
from tests.servers import Redis, wait_until


class Cluster(Processes):
    def __init__(self, folder, broker):
        super().__init__(folder)
        self.broker = broker

    def start_all(self, **environment):
        return self.start("coordinator", **environment), self.worker(**environment)

    def worker(self, *arguments, **environment):
        return self.start("worker", "--concurrency", "2", *arguments, **environment)

    def finish(self, name="job"):
        return self.wait_for(lambda status: status.state == "done", name)

    def wait_for_reason(self, words, name="job"):
        return self.wait_for(lambda status: words in " ".join(status.waiting), name)

    def wait_for(self, condition, name="job"):
        def check():
            status = greenview.status(name)
            return condition(status) and status

        return wait_until(check, f"the job {name}", timeout_s=240, every_s=0.2)


@pytest.fixture
def cluster(postgresql_url, tmp_path, monkeypatch):
    with Redis() as broker, Cluster(tmp_path, broker) as cluster:
        monkeypatch.setenv("GREENVIEW_DATABASE_URL", postgresql_url)
        monkeypatch.setenv("GREENVIEW_BROKER_URL", broker.url)
        monkeypatch.setenv("GREENVIEW_STORE", str(tmp_path / "store"))
        monkeypatch.setenv("GREENVIEW_LEASE_SECONDS", "3")
        yield cluster


def _rows_of_a_local_run(folder, **options):
    """In a database and a store of its own."""
    with pytest.MonkeyPatch.context() as elsewhere:
        elsewhere.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{folder}/local.db")
        elsewhere.setenv("GREENVIEW_STORE", str(folder / "local store"))
        run(**options)
        return all_rows("job")


@pytest.fixture
def local_rows(tmp_path):
    return partial(_rows_of_a_local_run, tmp_path)


@pytest.fixture(scope="session")
def _surveyed_street(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street")
    photos = photo_street(folder / "photos", 24)
    (photos / "copy.jpg").write_bytes((photos / "0003.jpg").read_bytes())
    (photos / "cut.jpg").write_bytes((photos / "0004.jpg").read_bytes()[:9000])
    return photos, _rows_of_a_local_run(folder, source=photos)


@pytest.fixture
def undisturbed(_surveyed_street):
    """Makes the folder `photos`, with a duplicate and a damaged file, and gives its local rows."""
    photos, rows = _surveyed_street
    shutil.copytree(photos, "photos")
    return rows
