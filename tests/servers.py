"""Private PostgreSQL and Redis servers on free loopback ports. A missing program is a failure."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg2
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout_s=120, errors=(), every_s=0.05):
    """Give the condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except errors:
            pass
        time.sleep(every_s)
    raise TimeoutError(f"gave up waiting for {what}")


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        raise RuntimeError(f"{name} is not installed; `make test` installs it")
    return Path(found)


class _Server:
    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="greenview-test-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def restart(self, down_s=0.0):
        self.stop()
        time.sleep(down_s)
        self.start()


class PostgreSQL(_Server):
    """`durable` keeps the server's own disk settings, as a benchmark must."""

    def __init__(self, user="greenview", password="secret-of-the-database", *, durable=False):
        super().__init__()
        self.user, self.password = user, password
        self._options = [] if durable else ["-c", "fsync=off", "-c", "autovacuum=off"]
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = _program("initdb", *debian).resolve().parent
        # PostgreSQL refuses to run as root.
        self._account = {"user": "nobody"} if os.geteuid() == 0 else {}
        (self.folder / "password").write_text(password)
        if self._account:
            shutil.chown(self.folder, "nobody")
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync"]
        subprocess.run(
            [self._bin / "initdb", "data", f"--username={user}", "--locale=C", *options],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self._account,
        )

    def start(self):
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen(
            [self._bin / "postgres", "-D", "data", *listen, *self._options],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
            **self._account,
        )
        wait_until(lambda: self.execute("SELECT 1"), "PostgreSQL", errors=psycopg2.OperationalError)

    def stop(self):
        """As abruptly as a power cut: the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        connection = psycopg2.connect(self.url("postgres"))
        connection.autocommit = True
        connection.cursor().execute(statement)
        connection.close()
        return True

    def new_database(self, name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def dump(self, url):
        return subprocess.check_output([self._bin / "pg_dump", url], text=True)


class Redis(_Server):
    """It saves nothing, so a restart loses every message."""

    def __init__(self, password="secret-of-the-broker", arguments=None):
        super().__init__()
        self.password = password
        self.url = f"redis://:{password}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self._arguments = arguments or ["--requirepass", password, "--save", ""]

    def start(self):
        listen = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(
            [_program("redis-server"), *self._arguments, *listen],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        wait_until(self.client.ping, "Redis", errors=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()
