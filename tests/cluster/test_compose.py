"""docker-compose.yml, as Docker Compose reads it, run as plain processes."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import requests
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import greenview
from tests.jobs import GREENVIEW, all_rows
from tests.processes import Processes
from tests.servers import PostgreSQL, Redis, free_port, wait_until

FILE = Path(__file__).parents[2] / "docker-compose.yml"
PASSWORDS = {"POSTGRES_PASSWORD": "pg-1", "REDIS_PASSWORD": "redis-2", "FLOWER_PASSWORD": "fl-3"}


def compose_config(variables):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    # The test's folder has no .env file, which a developer's checkout may.
    shutil.copy(FILE, ".")
    return subprocess.run(
        [*program, "--profile", "gpu", "--profile", "cli", "config"],
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def services():
    done = compose_config(PASSWORDS)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    done = compose_config({name: value for name, value in PASSWORDS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_ports_are_on_loopback_and_lasting_services_are_checked(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert len(ports) == 3
    assert all("127.0.0.1" in str(port) for port in ports)
    lasting = [service for service in services.values() if service["restart"] != "no"]
    assert all(service["healthcheck"]["test"] for service in lasting)
    assert services["gpu-worker"]["profiles"] == ["gpu"]


def test_each_image_is_built_by_one_service_and_never_pulled(services):
    built = sorted(service["image"] for service in services.values() if "build" in service)
    assert built == ["greenview", "greenview-gpu"]
    assert {each["pull_policy"] for each in services.values() if each["image"] in built} == {
        "never"
    }


def test_every_image_that_is_pulled_is_pinned_by_digest(services):
    pulled = re.findall(r"^FROM (\S+)", FILE.with_name("Dockerfile").read_text(), re.MULTILINE)
    pulled += [each["image"] for each in services.values() if "pull_policy" not in each]
    assert len(pulled) == 3
    assert all(re.search(r"@sha256:[0-9a-f]{64}$", image) for image in pulled)


def test_the_image_pins_every_dependency_within_its_bounds():
    project = tomllib.loads(FILE.with_name("pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    text = FILE.with_name("constraints.txt").read_text()
    assert "://" not in text
    pins = dict(line.split()[0].split("==") for line in text.splitlines() if "==" in line)
    for wanted in map(Requirement, [*project["dependencies"], *extras["s3"], *extras["gpu"]]):
        if not wanted.marker:
            pin = pins.get(canonicalize_name(wanted.name))
            assert pin, f"{wanted} has no pin: run `make pins`"
            assert pin in wanted.specifier, f"{wanted} is pinned to {pin}: run `make pins`"


def test_the_addresses_of_other_services_reach_the_commands_that_use_them():
    names = ("OVERPASS", "NOMINATIM", "PANORAMAX")
    addresses = {f"GREENVIEW_{name}_URL": f"http://{name.lower()}.example" for name in names}
    services = yaml.safe_load(compose_config(PASSWORDS | addresses).stdout)["services"]
    for name in ("cli", "worker"):
        assert addresses.items() <= services[name]["environment"].items()


def test_its_commands_and_environment_run_a_job(services, undisturbed, tmp_path, monkeypatch):
    database = services["postgres"]["environment"]
    program, *redis_arguments = services["redis"]["command"]
    assert program == "redis-server"
    with (
        PostgreSQL(database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]) as postgresql,
        Redis(services["redis"]["environment"]["REDISCLI_AUTH"], redis_arguments) as redis,
        Processes(tmp_path) as processes,
    ):
        postgresql.new_database(database["POSTGRES_DB"])
        port = free_port()
        # Only what a container's own network and volumes would give is replaced.
        here = {
            "postgres:5432": f"127.0.0.1:{postgresql.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "/store": str(tmp_path / "store"),
            "0.0.0.0": "127.0.0.1",
            "5555": str(port),
        }

        def local(text):
            for inside, outside in here.items():
                if inside in text:
                    return text.replace(inside, outside)
            return text

        def environment(name):
            return {key: local(value) for key, value in services[name]["environment"].items()}

        def start(name):
            return processes.start(*map(local, services[name]["command"]), **environment(name))

        def healthy(name):
            _, program, *arguments = map(local, services[name]["healthcheck"]["test"])
            command = {"greenview": GREENVIEW, "python": GREENVIEW[:1]}[program]
            env = os.environ | environment(name)
            return (
                subprocess.run([*command, *arguments], env=env, capture_output=True).returncode == 0
            )

        assert start("migrate").wait(120) == 0
        assert not healthy("worker")
        for name in ("coordinator", "worker", "flower"):
            start(name)
        for name, value in environment("cli").items():
            monkeypatch.setenv(name, value)
        greenview.submit(name="job", source="photos", wait=True, progress=False)

        assert all_rows("job") == undisturbed
        assert healthy("worker")
        wait_until(lambda: healthy("flower"), "Flower")
        assert requests.get(f"http://127.0.0.1:{port}").status_code == 401
        page = requests.get(f"http://127.0.0.1:{port}", auth=("greenview", "fl-3"))
        assert "26 of 26 captures" in page.text
