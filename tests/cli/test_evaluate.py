import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from greenview.cli.main import _evaluate


@pytest.fixture
def wall(tmp_path: Path) -> Path:
    """A grey 2:1 picture that is wrongly labelled as all trees."""
    for folder, image in (("images", "gray"), ("labels", 1)):
        (tmp_path / folder).mkdir()
        Image.new("L", (1024, 512), image).save(tmp_path / folder / "wall-1.png")
    return tmp_path


@pytest.mark.parametrize("style", ["table", "markdown"])
def test_models_stand_side_by_side_with_their_speed(wall: Path, style: str) -> None:
    models = ["--model", "default", "--model", "colour"]
    printed = (
        CliRunner().invoke(_evaluate, ["greenery", str(wall), *models, "--format", style]).stdout
    )
    assert ("|" in printed) == (style == "markdown")
    header, *rows = (line.replace("|", " ").split() for line in printed.splitlines())
    assert header == ["wall", "default", "colour"]
    assert ["Images", "1", "1"] in rows
    assert rows[-1][:2] == ["CPU", "ms"]


def test_json_needs_no_pytorch(wall: Path) -> None:
    code = "import sys; sys.modules['torch'] = None; from greenview.cli.main import app; app()"
    output = subprocess.check_output(
        [
            sys.executable,
            "-c",
            code,
            "evaluate",
            "greenery",
            wall,
            "--format",
            "json",
            "--worst",
            "w.png",
        ]
    )
    first, _ = json.loads(output)
    assert (first["model"], first["source"]) == ("default", "wall")
    assert first["gvi_bias"] == pytest.approx(-100, abs=1)
    assert Path("w.png").is_file()
