import numpy as np
import pytest

from greenview.training.greenery.metrics import as_table, compare, summarise
from tests.classes import FIVE


def green_to(column: int) -> np.ndarray:
    codes = np.full((40, 40), 3, np.uint8)
    codes[:, :column] = 1
    return codes


def test_figures_match_a_worked_example() -> None:
    figures = summarise([compare(green_to(20), green_to(10)), compare(green_to(16), green_to(20))])
    assert figures.iou == pytest.approx(26 / 40)
    assert figures.sky_iou == pytest.approx(40 / 54)
    assert figures.gvi_error == pytest.approx((25 + 10) / 2)
    assert figures.gvi_bias == pytest.approx((25 - 10) / 2)
    assert figures.cell_accuracy == pytest.approx(33 / 40)
    assert figures.cell_precision == pytest.approx(13 / 18)
    assert figures.cell_recall == pytest.approx(13 / 15)


def test_a_cell_that_is_exactly_half_green_is_not_green() -> None:
    assert not compare(green_to(1), green_to(1)).cells[1].any()


@pytest.mark.parametrize("seed", range(5))
def test_what_is_found_on_unlabelled_pixels_changes_nothing(seed: int) -> None:
    random = np.random.default_rng(seed)
    shape = random.integers(5, 90, 2)
    labels = random.choice(np.array([0, 1, 3, 4, 255], np.uint8), shape)
    mask = random.choice(np.array([1, 3, 4], np.uint8), shape)
    changed = np.where(labels == 255, 1, mask)
    assert summarise([compare(mask, labels)]) == summarise([compare(changed, labels)])


def test_a_figure_without_evidence_is_missing_not_zero() -> None:
    figures = summarise([compare(green_to(5), np.full((40, 40), 255, np.uint8))])
    assert figures.iou is figures.gvi_error is figures.cell_recall is None
    assert ["Greenery IoU", "n/a"] in as_table({"all": figures})


def test_a_dormant_crown_is_vegetation_but_not_greenery() -> None:
    labels = np.array([[1, 1, 1, 1, 2, 2, 5, 5]], np.uint8)
    figures = summarise([compare(np.array([[1, 1, 6, 6, 2, 1, 6, 5]], np.uint8), labels)])
    assert (figures.iou, figures.gvi_bias) == pytest.approx((4 / 6, -25))
    assert (figures.vegetation_iou, figures.vegetation_bias) == pytest.approx((6 / 7, 12.5))
    assert (figures.tree_iou, figures.grass_iou) == pytest.approx((2 / 5, 1 / 2))
    assert figures.dormant_iou is None


def test_a_model_with_one_green_class_has_no_figure_for_trees_or_grass() -> None:
    labels = np.array([[1, 2, 6, 5]], np.uint8)
    figures = summarise([compare(np.array([[1, 1, 1, 5]], np.uint8), labels, FIVE)])
    assert figures.tree_iou is figures.grass_iou is figures.dormant_iou is None
    assert figures.vegetation_iou == 1
