"""The real Panoramax server on loopback. `make test` installs it, in an environment of its own."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.servers import wait_until

_BIN = Path(__file__).parents[1] / ".venv-panoramax" / "bin"


class Instance:
    def __init__(self, url, files):
        self.url, self.files = url, files
        self._sequence = self._post("collections", data={"title": "A ride"})
        self._count = 0

    def upload(self, picture, latitude, longitude, taken, **tags):
        """Give the new picture's id. A tag is named as Exiv2 names it."""
        self._count += 1
        fields = {"latitude": latitude, "longitude": longitude, "capture_time": taken, **tags}
        form = {f"override_{name}": value for name, value in fields.items()}
        form |= {"position": self._count, "isBlurred": "true"}
        files = {"picture": (f"{self._count}.jpg", picture, "image/jpeg")}
        added = self._post(f"collections/{self._sequence}/items", data=form, files=files)
        wait_until(lambda: self._is_prepared(added), "Panoramax to take a picture", every_s=0.1)
        return added

    def lose_file(self, picture):
        name = picture.replace("-", "")
        found = [f for f in self.files.rglob("*.jpg") if name in "".join(f.parts).replace("-", "")]
        assert found
        for file in found:
            file.unlink()

    def _is_prepared(self, picture):
        status = requests.get(f"{self.url}/collections/{self._sequence}/geovisio_status").json()
        ready = {item["id"] for item in status["items"] if item["status"] == "ready"}
        return status["status"] == "ready" and picture in ready

    def _post(self, path, **content):
        reply = requests.post(f"{self.url}/{path}", **content)
        assert reply.ok, reply.text
        return reply.json()["id"]


@contextmanager
def instance(database_url, folder):
    if not _BIN.exists():
        raise RuntimeError("Panoramax is not installed; `make test` installs it")
    (files := folder / "files").mkdir()
    environment = os.environ | {
        "DB_URL": database_url,
        "FS_URL": str(files),
        "API_LOG_LEVEL": "WARNING",
        "FLASK_APP": "geovisio",
        "FLASK_SECRET_KEY": "secret-of-panoramax",
        "API_PICTURES_LICENSE_SPDX_ID": "etalab-2.0",
        "API_PICTURES_LICENSE_URL": "https://spdx.org/licenses/etalab-2.0.html",
    }
    options = {"env": environment, "cwd": folder}
    subprocess.run([_BIN / "flask", "db", "upgrade"], check=True, **options)
    # Requests wait at this socket until the server is up.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [_BIN / "gunicorn", "--threads=4", f"--bind=fd://{listener.fileno()}"]
        command += ["--graceful-timeout=0", "--no-control-socket", "geovisio:create_app()"]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()], **options)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    with server:
        try:
            yield Instance(url, files)
        finally:
            server.terminate()
