from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.training.greenery import evaluation
from greenview.training.greenery.evaluation import evaluate_greenery

HEADER = "image,row," + ",".join(map(str, range(1, 21)))


def green_above(rows):
    """A photo whose first `rows` rows of cells are plain green."""
    photo = Image.new("RGB", (640, 640), "grey")
    photo.paste((40, 140, 40), (0, 0, 640, 32 * rows))
    return photo


def rated(name, rows):
    return [f"{name},{row}," + ",".join(str(int(row <= rows)) * 20) for row in range(1, 21)]


def as_grids(lines):
    Path("grids.csv").write_text("\n".join([HEADER, *lines]))
    return "grids.csv"


def test_rated_grids_give_the_papers_figures():
    green_above(5).save("a.png")
    result, _ = evaluate_greenery(as_grids(rated("a.png", 4)[::-1]), "colour")
    figures = result.figures
    assert (figures.cell_accuracy, figures.cell_precision, figures.cell_recall) == (0.95, 0.8, 1)
    assert (figures.gvi_bias, figures.sky_iou) == (5, None)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (rated("a.png", 4)[1:], r"lacks row 1 of a\.png"),
        (rated("a.png", 4) * 2, "line 22: row 1 of a.png is rated twice"),
        ([rated("a.png", 4)[0][:-1]], "line 2: cell 20 must be"),
        ([rated("a.png", 4)[0][:-1] + "0.5"], "line 2: cell 20 must be"),
        (rated("lost.png", 4), r"Cannot read lost\.png"),
        ([], "rates no photo"),
    ],
)
def test_a_faulty_grid_is_named(lines, message):
    with pytest.raises(InputError, match=message):
        evaluate_greenery(as_grids(lines), "colour")


def test_a_class_that_a_model_lacks_is_missing_not_zero(stripes):
    overall = [e for e in evaluate_greenery(stripes, ["default", "colour"]) if e.source == "all"]
    assert [(e.model, e.figures.sky_iou is None) for e in overall] == [
        ("default", False),
        ("colour", True),
    ]


def test_masks_that_are_white_for_greenery_are_refused():
    for folder in ("images", "labels"):
        Path(folder).mkdir()
    green_above(5).save("images/a.png")
    green_above(5).convert("L").point(lambda level: 255 * (level < 110)).save("labels/a.png")
    with pytest.raises(InputError, match=r"No label in .* is greenery"):
        evaluate_greenery(".", "colour")


def test_the_sheet_shows_the_worst_first_and_replaces_only_a_sheet(monkeypatch):
    monkeypatch.setattr(evaluation, "_WORST_CASES", 2)
    lines = []
    for name, rows in (("right", 10), ("extra", 2), ("missed", 14)):
        green_above(10).save(f"{name}.png")
        lines += rated(f"{name}.png", rows)
    Path("sheets").mkdir()
    for _ in range(2):
        evaluate_greenery(as_grids(lines), "colour", worst="sheets/worst.png")
    red, green, blue, _ = np.asarray(Image.open("sheets/worst.png"))[60:].astype(int).T
    extra, missed = (red > green + 50) & (blue > green), (green > blue + 80) & (red > green)
    assert extra.sum() / missed.sum() == pytest.approx(8 / 4, rel=0.1)
    assert np.nonzero(extra)[1].max() < np.nonzero(missed)[1].min()
    with pytest.raises(InputError, match="not a sheet"):
        evaluate_greenery("grids.csv", "colour", worst="right.png")
