import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from greenview.cli.evaluate import app


@pytest.fixture
def wall(tmp_path: Path) -> Path:
    """A grey 2:1 picture that is wrongly labelled as all trees."""
    for folder, image in (("images", "gray"), ("labels", 1)):
        (tmp_path / folder).mkdir()
        Image.new("L", (1024, 512), image).save(tmp_path / folder / "wall-1.png")
    return tmp_path


def test_the_table_has_a_column_for_each_source(wall: Path) -> None:
    lines = CliRunner().invoke(app, ["greenery", str(wall)]).stdout.splitlines()
    assert lines[0].split() == ["wall", "all"]
    assert lines[1].split() == ["Images", "1", "1"]


def test_json_needs_no_pytorch(wall: Path) -> None:
    code = "import sys; sys.modules['torch'] = None; from greenview.cli.evaluate import app; app()"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "greenery", wall, "--format", "json"]
    )
    assert json.loads(output)["wall"]["gvi_bias"] == pytest.approx(-100, abs=1)
