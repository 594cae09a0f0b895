"""The manual's links lead somewhere, what it names exists, and its examples run."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from typer.main import get_command
from typer.testing import CliRunner

import greenview
from docs.generate import REFERENCE
from greenview.api.demo import TOWN
from greenview.cli.main import app
from greenview.states import State
from tests.jobs import rendered_street
from tests.manual import PAGES, ROOT, blocks, commands, read, saved_files
from tests.photos import save_photo, street_photo
from tests.standins.osm import openstreetmap
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import World

CLI = get_command(app)
# The cluster's page is run in tests/cluster.
WITH_EXAMPLES = [
    page
    for page in PAGES
    if (commands(page) or blocks(page, "python"))
    and page not in ("docs/cluster.md", "CHANGELOG.md")
]
IN_THE_DEMOS_TOWN = (-39.999, 37.9966, -39.995, 37.999)
IN_THE_STAND_INS_PLACE = (24.939, 60.1705, 24.95, 60.1713)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def flags(command):
    own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return own.union({"--help"}, *map(flags, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_first_page_leads_to_every_other():
    linked = {f"docs/{file}" for file in re.findall(r"\]\(([^)#]*)", read("docs/index.md"))}
    assert {page for page in PAGES if page.startswith("docs/")} - linked == {"docs/index.md"}


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_flag_exists(page):
    text = read(page).replace("\\\n", " ")
    code = re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)
    lines = re.findall(r"^ *greenview (.*)", "".join(code), re.M)
    lines += re.findall(r"`greenview ([^`\n]*)", text)
    lines += re.findall(r"(?:--rm|-T) cli (.*)", text)
    for line in lines:
        command, words = CLI, line.split()
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0).split("|")[0]]
        assert set(re.findall(r"--[a-z][a-z0-9-]*", line)) <= flags(command), line


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"CHANGELOG.md"}))
def test_the_flags_and_benchmarks_in_the_prose_exist(page):
    names = re.findall(r"python -m benchmarks\.(\w+)", read(page))
    benchmarks = "".join(read(f"benchmarks/{name}.py") for name in set(names))
    known = flags(CLI) | set(re.findall(r'"(--[a-z][a-z0-9-]*)"', benchmarks))
    assert set(re.findall(r"`(--[a-z][a-z0-9-]*)", read(page))) <= known


def test_the_code_names_only_pages_that_exist():
    files = [*ROOT.glob("greenview/**/*.py"), *ROOT.glob("benchmarks/*.py"), *ROOT.glob("*.yml")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", read(file))}
    assert named
    assert named <= set(PAGES)


def test_every_state_is_explained():
    text = read("docs/reference/states.md")
    assert [state for state in State if f"`{state}`" not in text] == []


def test_the_citation_is_of_this_version():
    assert yaml.safe_load(read("CITATION.cff"))["version"] == greenview.__version__


@pytest.mark.parametrize("page", REFERENCE)
def test_the_reference_follows_the_code(page):
    assert read(page) == REFERENCE[page](), "It is out of date: run `make docs`."


def run_commands(lines):
    for arguments in lines:
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def lay_out_a_readers_folder(page):
    rendered_street("photos", 6)
    for seed, name in enumerate(("north", "east")):
        save_photo(Path(f"corner/{name}.jpg"), street_photo(seed, green=0.3))
    for name in ("districts.geojson", "streets.geojson"):
        shutil.copy(TOWN / name, name)
    for name, text in saved_files(page).items():
        Path(name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, monkeypatch):
    lay_out_a_readers_folder(page)
    lines, script = commands(page), "\n".join(blocks(page, "python"))
    if any(line[1:2] == ["ride"] for line in lines):
        lines.insert(0, ["run", "--name", "ride", "--source", "photos"])
    by_name = any("--place" in line for line in lines)
    world = World(IN_THE_STAND_INS_PLACE if by_name else IN_THE_DEMOS_TOWN, panoramas=0)
    with PanoramaxStandIn(world) as panoramax, openstreetmap(monkeypatch):
        for name, value in {**panoramax.environment, "GREENVIEW_PANORAMAX_RATE": "500"}.items():
            monkeypatch.setenv(name, value)
        run_commands(lines)
        if script:
            # As a file, to show that it needs no `__main__` guard.
            Path("script.py").write_text(script, encoding="utf-8")
            done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            assert done.stdout
    if any(line[0] in ("run", "demo") for line in lines):
        ends = {
            (job.state, "scored" in greenview.status(job.name).captures) for job in greenview.jobs()
        }
        assert ends == {("done", True)}


def test_the_columns_of_a_comparison_are_described():
    rendered_street("photos", 2)
    greenview.run(name="ride", source="photos")
    described = tomllib.loads(read("docs/reference/columns.toml"))["comparisons"]
    assert set(greenview.compare("ride", "ride").columns) == {*described, "geometry"} - {
        "street",
        "point",
    }
