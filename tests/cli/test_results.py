import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from rich.cells import cell_len
from typer.testing import CliRunner

from greenview.cli.main import app
from tests.jobs import rows, write_boxes
from tests.scored_jobs import Shot, at, scored_job, town_job


def output(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_table_tells_what_a_reader_needs():
    text = output("districts", town_job())
    header, green, bare, empty, city, *notes = text.splitlines()
    assert header.split()[-2:] == ["views", "coverage"]
    assert green.split()[:3] == ["007", "紫野今宮町", "25.5"]
    assert green.split()[4] == "to"
    assert (header.split()[5:7], green.split()[6:8]) == (["tree", "grass"], ["19.1", "6.4"])
    assert "in leaf" in " ".join(notes)
    assert cell_len(green) == cell_len(header)
    assert "0.0*" in bare
    assert "[b]" in bare
    assert "\x1b" not in text
    assert empty.split()[2] == "-*"
    assert city.split()[2] == f"{25.5 * 12 / 13:.1f}"
    assert "the view all round" in " ".join(notes)
    assert "Jun 92%, Oct 8%" in " ".join(notes)


def test_a_long_name_is_cut_to_fit():
    box = (*at(-50, -50)[::-1], *at(50, 50)[::-1])
    districts = write_boxes("long.geojson", {"26101001001": box}, name=["紫野" * 60])
    scored_job("long", [Shot("a", *at(0), 10.0, None)], districts=districts)
    text = output("districts", "long")
    assert max(map(cell_len, text.splitlines())) <= 100
    assert "26101001001  紫野" in text
    assert "season is unknown" in text


def test_csv_and_json_have_the_views_columns():
    listed = json.loads(output("districts", town_job(), "--format", "json"))
    table = list(csv.DictReader(output("districts", "town", "--format", "csv").splitlines()))
    assert list(listed[0]) == list(table[0]) == ["job", *rows("town", "district_gvi")[0]]
    assert [row["gvi"] for row in listed] == [25.5, 0, None]
    assert [row["gvi"] for row in table] == ["25.5", "0.0", ""]


def test_districts_is_light_prints_any_name_and_says_when_a_job_is_unfinished():
    town_job(finished=False)
    command = [sys.executable, "-X", "importtime", "-m", "greenview", "districts", "town"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert "紫野今宮町" in done.stdout
    assert "not finished" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"numpy", "pandas", "shapely"}


def test_a_job_with_nothing_scored_says_so():
    scored_job("none", [Shot("a", *at(0), None, state="dark")])
    assert output("districts", "none") == "No capture is scored.\n"
    assert json.loads(output("districts", "none", "--format", "json")) == []


def test_export_takes_a_level():
    assert output("export", town_job(), "out.csv", "--level", "capture") == ""
    assert len(Path("out.csv").read_bytes().splitlines()) == 1 + 15


def test_a_new_csv_file_is_written_without_loading_the_picture_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "greenview", "export", town_job(), "a.csv"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "cv2" not in {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_command_leaves_the_whole_database_in_its_one_file():
    subprocess.run([sys.executable, "-m", "greenview", "migrate"], check=True)
    assert [file.name for file in Path("greenview-data").iterdir()] == ["greenview.db"]


def test_compare_prints_each_format():
    for name, gvi in (("a", 30.0), ("b", 27.5)):
        scored_job(name, [Shot(str(n), *at(200 * n), gvi) for n in range(8)])
    [city] = [line for line in output("compare", "a", "b").splitlines() if "whole city" in line]
    assert city.split()[2:] == ["30.0", "27.5", "-2.5", "-2.5", "to", "-2.5", "8"]
    listed = json.loads(output("compare", "a", "b", "--format", "json"))
    table = csv.DictReader(output("compare", "a", "b", "--format", "csv").splitlines())
    assert {row["change"] for row in listed} == {-2.5}
    assert {row["change"] for row in table} == {"-2.5"}
