import csv
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from greenview.cli.town import render
from greenview.errors import InputError
from greenview.models.depth.maps import measure_isovist
from greenview.town.sets import SetRecipe, render_town, write_set


def test_the_command_writes_a_set_as_asked(tmp_path: Path) -> None:
    app = typer.Typer()
    app.command()(render)
    options = "--count 5 --width 64 --town suburb --camera-height 2.5 --heading -90"
    result = CliRunner().invoke(app, [str(tmp_path), *options.split()])
    assert result.exit_code == 0, result.output

    rows = list(csv.DictReader((tmp_path / "index.csv").read_text().splitlines()))
    assert [row["split"] for row in rows] == ["train"] * 3 + ["validation", "test"]
    assert {row["weather"] for row in rows} == {"blue", "cloudy"}
    assert {(row["kind"], row["heading_deg"]) for row in rows} == {("suburb", "270.0")}
    for row in rows:
        with Image.open(tmp_path / "images" / f"{row['name']}.jpg") as picture:
            assert picture.size == (64, 32)
        for prefix in ("", "bare_"):
            classes, depth = (
                np.array(Image.open(tmp_path / f"{prefix}{layer}" / f"{row['name']}.png"))
                for layer in ("classes", "depth")
            )
            assert set(depth[classes == 3] / 256) == {100}
            assert depth[-1] / 256 == pytest.approx(2.5, abs=0.02)


def test_narrow_lanes_on_a_slope_keep_the_camera_at_its_height() -> None:
    recipe = SetRecipe(3, width_px=128, kinds=("centre",), narrow=True, slope_percent=15)
    depths_m = [panorama.bare_depth_m for _, panorama in render_town(recipe, 0)]
    assert min(measure_isovist(depth_m)["street_width"] for depth_m in depths_m) < 7
    for depth_m in depths_m:
        assert depth_m[-1] == pytest.approx(2.05, abs=0.03)
        # At 69° below the horizon, the road uphill is nearer than the road downhill.
        assert depth_m[56].max() / depth_m[56].min() == pytest.approx(1.12, abs=0.04)


def test_a_folder_with_files_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "index.csv").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_set(tmp_path, SetRecipe(count=1))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "change",
    [
        {"count": 0},
        {"seed": -1},
        {"width_px": 511},
        {"height_m": 0.0},
        {"height_m": float("nan")},
        {"height_spread_m": 2.0},
        {"heading_deg": float("inf")},
        {"kinds": ()},
        {"slope_percent": 21},
    ],
)
def test_impossible_recipes_are_refused(change: dict[str, Any]) -> None:
    with pytest.raises(InputError):
        SetRecipe(**change)


@pytest.mark.parametrize(("count", "towns"), [(1, 1), (2, 2), (200, 2), (201, 4), (1000, 10)])
def test_both_kinds_get_as_many_towns(count: int, towns: int) -> None:
    assert SetRecipe(count=count).towns == towns


def test_it_loads_on_a_bare_training_host() -> None:
    absent = "celery", "sqlalchemy", "geopandas", "embreex"
    block = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    subprocess.run([sys.executable, "-c", f"{block}; import greenview.town.sets"], check=True)
