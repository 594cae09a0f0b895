import csv
import io
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from greenview.api.score import score
from greenview.cli.greenery import score as score_command
from greenview.errors import InputError
from tests.photos import leafy_photo, save_photo, street_photo


def run_command(*arguments):
    app = typer.Typer()
    app.command()(score_command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def test_every_file_gets_a_row_and_only_a_scored_one_a_number(tmp_path):
    whole = save_photo(tmp_path / "a.JPG", street_photo(0)).read_bytes()
    (tmp_path / "b.jpg").write_bytes(whole[:3000])
    (tmp_path / "c.jpg").touch()
    (tmp_path / "d.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    save_photo(tmp_path / "e.png", Image.new("RGB", (64, 64), "grey"))
    (tmp_path / "f").write_bytes(whole)

    table = score([tmp_path, tmp_path / "f"])
    assert [Path(path).name for path in table.path] == sorted(p.name for p in tmp_path.iterdir())
    assert list(table.status) == ["scored", *["unreadable"] * 3, "blank", "scored"]
    assert table.gvi.isna().equals(table.reason.notna())
    assert table.gvi[0] == table.gvi[5] > 0

    rows, summary = run_command(tmp_path)
    assert [row["gvi"] for row in rows] == [f"{table.gvi[0]:.2f}", *[""] * 4, f"{table.gvi[0]:.2f}"]
    assert summary.strip() == "3 unreadable, 2 scored, 1 blank"


def test_rows_keep_the_order_of_the_arguments(tmp_path):
    photos = [street_photo(0, (96, 96), green) for green in (0.05, 0.7)]
    greener = np.random.default_rng(0).integers(0, 2, 40)
    paths = [save_photo(tmp_path / f"{-n}.jpg", photos[which]) for n, which in enumerate(greener)]
    table = score(paths)
    assert list(table.path) == list(map(str, paths))
    assert list(table.gvi > table.gvi.mean()) == list(greener)


def test_views_and_projection_have_their_effect(tmp_path):
    path = save_photo(tmp_path / "round.jpg", street_photo(1, (1280, 640)))
    options = ([], ["--views", "sphere"], ["--projection", "flat"])
    rows = [run_command(path, *extra)[0][0] for extra in options]
    kinds = [(row["projection"], row["views"]) for row in rows]
    assert kinds == [("panorama", "4"), ("panorama", "1"), ("flat", "1")]
    assert len({row["gvi"] for row in rows}) == 3


def test_masks_replace_only_earlier_masks(tmp_path):
    names = ["a.png", "a.webp", "one/a-2.jpg", "one/b.jpg", "two/B.jpg"]
    sizes = [(200 + 10 * n, 160) for n in range(len(names))]
    for name, size in zip(names, sizes, strict=True):
        save_photo(tmp_path / name, street_photo(2, size))
    photo = (tmp_path / "a.png").read_bytes()

    for _ in range(2):
        masks = [Path(mask) for mask in score(tmp_path, masks=tmp_path)["mask"]]
        assert [mask.name for mask in masks] == [
            "a-3.png",
            "a-4.png",
            "a-2.png",
            "b.png",
            "B-2.png",
        ]
    assert (tmp_path / "a.png").read_bytes() == photo
    for mask, size in zip(masks, sizes, strict=True):
        with Image.open(mask) as image:
            assert (image.size, image.mode) == (size, "L")
            assert {1} <= set(np.unique(image)) <= set(range(7))


@pytest.mark.parametrize("model", ["default", "colour", "patch"])
def test_an_overlay_marks_the_greenery_of_its_mask_above_a_legend(tmp_path, model):
    photo = save_photo(tmp_path / "a.png", leafy_photo((640, 480)))
    for _ in range(2):
        (row,), _ = run_command(tmp_path, "--model", model, "--masks", ".", "--overlays", ".")
        assert (row["mask"], row["overlay"]) == ("a-2.png", "a-3.png")
    plain, mask, drawn = (
        np.asarray(Image.open(file), int) for file in (photo, "a-2.png", "a-3.png")
    )
    picture, legend = drawn[:480], drawn[480:]
    redder = (picture - plain)[..., 0] > 10
    assert np.isin(mask, (1, 2)).mean() > 0.1
    assert redder[np.isin(mask, (1, 2))].mean() > 0.95
    assert not redder[np.isin(mask, (0, 5))].any()
    assert 20 < len(legend) < 80
    assert legend.min() < 50
    lined = (picture != plain).any(axis=2).all(axis=1)
    assert lined[31:-1:32].all() == (model == "patch")
    assert (row["definition"] == "green pixels") == (model == "colour")


def test_no_cell_runs_as_a_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_photo(tmp_path / "=1+1,京都.jpg", street_photo(3))
    (row,), _ = run_command(".", "--masks", "@masks")
    assert row["path"] == "'=1+1,京都.jpg"
    assert row["mask"].startswith("'@masks")


def test_an_empty_folder_gives_an_empty_table(tmp_path):
    assert {"path", "status", "gvi", "sky", "building"} <= set(score(tmp_path).columns)
    assert run_command(tmp_path) == ([], "No files found.\n")


def test_bad_arguments_are_named(tmp_path):
    file = save_photo(tmp_path / "a.jpg", street_photo(0))
    with pytest.raises(InputError, match="absent"):
        score(tmp_path / "absent")
    for options, cause in [
        ({"views": "cube"}, "cube"),
        ({"projection": "fisheye"}, "fisheye"),
        ({"masks": file}, "Cannot keep masks"),
    ]:
        with pytest.raises(InputError, match=cause):
            score(file, **options)
