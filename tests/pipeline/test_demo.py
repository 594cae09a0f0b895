import csv
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import pytest

import greenview
from greenview.api.demo import TOWN
from greenview.errors import JobError
from tests.jobs import cli, photo_street, run


def test_the_demo_is_within_three_points_of_the_renderer():
    printed = cli("demo").stdout
    exact = defaultdict(list)
    with (TOWN / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            exact[row["district"]].append(float(row["gvi"]))

    found = greenview.districts("demo").set_index("district")
    assert dict(found.gvi) == pytest.approx({key: fmean(gvi) for key, gvi in exact.items()}, abs=3)
    assert dict(found.captures) == {key: len(gvi) for key, gvi in exact.items()}
    assert found.gvi_low.notna().sum() >= 6
    assert all(name in printed for name in found.name)
    counts = greenview.status("demo").captures
    assert (counts["blank"], counts["duplicate"]) == (1, 1)
    assert "rendered" in Path("demo-report.html").read_text(encoding="utf-8")
    assert sum(file.stat().st_size for file in TOWN.rglob("*.*")) < 4_000_000

    Path("demo-report.html").unlink()
    assert greenview.demo(progress=False).is_file()


def test_the_demo_leaves_a_users_job_of_that_name_alone():
    run("demo", source=photo_street("photos", 1))
    with pytest.raises(JobError, match="exists with other settings"):
        greenview.demo()
    assert greenview.status("demo").captures == {"scored": 1}
