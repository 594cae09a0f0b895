import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from greenview.api.depth import evaluate_depth
from greenview.cli.main import app
from greenview.errors import InputError
from greenview.models.depth import open_depth_model
from greenview.training.depth.evaluation import compare, summarise
from greenview.training.depth.examples import read_measured


def command(line):
    return CliRunner().invoke(app, f"evaluate depth {line}", catch_exceptions=False).stdout


def test_the_figures_of_a_known_error():
    true_m = np.array([[2, 10, 100, np.nan, 50]], np.float32)
    found_m = np.array([[3, 11, 90, 1, np.nan]], np.float32)
    figures = summarise([compare(found_m, true_m, true_m == 100)])
    assert (figures.coverage, figures.delta1, figures.mae_m) == (0.75, 0.5, 1)
    assert figures.abs_rel == pytest.approx(0.3)
    assert figures.rmse_grey == pytest.approx(2.55 * 34**0.5)
    assert [(band.from_m, band.pixels) for band in figures.by_distance] == [(0, 1), (10, 1)]


def test_measured_depth_is_turned_from_the_axis_to_the_ray(measured):
    example = read_measured(measured)[0]
    assert example.picture().camera.fov_deg == pytest.approx(90)
    assert example.depth_m()[30, [60, 0]] == pytest.approx([10, 10 * 2**0.5], 0.01)
    assert np.isnan(example.depth_m()[:30]).all()


def test_the_command_compares_models_and_draws_them(towns, measured):
    shutil.copytree(open_depth_model().path, "copy")
    drawing = f"--plot errors.png --photos {measured}/images --sheet sheet.png"
    table = command(f"{towns} --model default --model copy {drawing}").splitlines()
    assert table[0].split() == ["default", "copy"]
    assert table[1].split() == ["Images", "2", "2"]
    assert Image.open("sheet.png").size == (3 * 512, 2 * 256 + 30)
    assert Path("errors.png").stat().st_size > 5000


def test_the_options_choose_the_panoramas_and_the_truth(towns):
    def figures(options):
        return json.loads(command(f"{towns} --format json {options}"))["default"]

    chosen = "--split train --sky blue --town suburb"
    assert figures(chosen)["images"] == 3
    assert figures(f"{chosen} --traffic")["mae_m"] != figures(chosen)["mae_m"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "test"}, "not a rendered set"),
        ({"sheet": "a.png"}, "go together"),
        ({"plot": "errors.txt"}, "end in .png"),
    ],
)
def test_bad_options_are_refused(measured, options, message):
    with pytest.raises(InputError, match=message):
        evaluate_depth(measured, **options)


def test_a_damaged_set_is_named(measured):
    with pytest.raises(InputError, match="not a depth set"):
        evaluate_depth(".")
    folder = shutil.copytree(measured, Path("set"))
    Image.new("L", (120, 60)).save(folder / "depth/1.png")
    with pytest.raises(InputError, match=r"1\.jpg must be a 16-bit"):
        evaluate_depth(folder)
    (folder / "images/0.jpg").unlink()
    with pytest.raises(InputError, match='lists "0"'):
        evaluate_depth(folder)
