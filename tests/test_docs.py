"""The manual's links lead somewhere, its commands exist, and its examples run."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import greenview
from greenview.api.demo import TOWN
from greenview.cli.main import app
from tests.jobs import EAST, METRE, NORTH, photo_street, write_boxes
from tests.manual import PAGES, ROOT, blocks, commands, read
from tests.standins.osm import openstreetmap
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import World


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_flag_exists(page):
    text = read(page).replace("\\\n", " ")
    code = re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)
    lines = re.findall(r"^ *greenview (.*)", "".join(code), re.M)
    lines += re.findall(r"(?:^    |`|--rm cli |-T cli )greenview ([^`\n]*)", text, re.M)
    for line in lines:
        command, words = get_command(app), line.split()
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0).split("|")[0]]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= flags | {"--help"}, line


@pytest.fixture
def panoramax(monkeypatch):
    monkeypatch.setenv("GREENVIEW_PANORAMAX_RATE", "500")
    with ExitStack() as stack:

        def serve(box, spacing_m):
            world = World(box, spacing_m=spacing_m, panoramas=0)
            for name, value in stack.enter_context(PanoramaxStandIn(world)).environment.items():
                monkeypatch.setenv(name, value)

        yield serve


def run_commands(page):
    for arguments in commands(page):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def test_the_readme(panoramax, monkeypatch):
    photo_street("photos", 6)
    panoramax((24.939, 60.1705, 24.95, 60.1713), 20)
    with openstreetmap(monkeypatch):
        run_commands("README.md")
    assert [job.state for job in greenview.jobs()] == ["done"] * 3
    assert greenview.districts("arcachon").captures.sum() > 0
    assert all(map(Path.exists, map(Path, ("demo-report.html", "ride.html", "streets.gpkg"))))


def test_a_city_from_start_to_finish(panoramax):
    photo_street("photos", 6)
    for name in ("districts.geojson", "streets.geojson"):
        shutil.copy(TOWN / name, name)
    Path("city.toml").write_text(*blocks("docs/city.md", "toml"))
    panoramax((-39.999, 37.9966, -39.995, 37.999), 30)
    run_commands("docs/city.md")
    assert greenview.districts("city").captures.sum() > 0
    assert len(greenview.compare("before", "after")) == len(greenview.districts("city"))


def test_the_python_examples_run_as_a_script_without_a_main_guard():
    photo_street("photos", 12)
    box = (EAST - 0.001, NORTH - METRE, EAST + 0.001, NORTH + 400 * METRE)
    write_boxes("districts.geojson", {"1": box}, name=["Kamigamo"])
    pages = ("docs/python.md", "docs/results.md", "docs/report.md", "docs/town.md")
    Path("script.py").write_text("\n".join(b for page in pages for b in blocks(page, "python")))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Kamigamo" in done.stdout
    assert "village" in done.stdout
