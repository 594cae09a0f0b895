import shutil
from pathlib import Path

import pytest

from benchmarks import nine_sets
from tests.jobs import rendered_street


def test_one_command_writes_the_table_and_the_sheet_and_trains_nothing_twice(towns, monkeypatch):
    out, panoramas = Path("out"), rendered_street("panoramas", 1)
    for folder in ("tiny/towns", "unseen"):
        shutil.copytree(towns, out / folder)
    options = {"side": 32, "width": 4, "epochs": 1, "rotations": 1}
    monkeypatch.setitem(nine_sets.SIZES, "tiny", (10, options))
    monkeypatch.setattr(nine_sets, "product", lambda *_: [("suburb", "cloudy")])
    nine_sets.main(out, panoramas, "cpu", "tiny")
    table = (out / "table.md").read_text()
    name, count, *errors = table.split("\n")[2].strip("| ").split(" | ")
    assert (name, count) == ("suburb, cloudy", "3")
    assert all(0 < float(error) <= 100 for error in errors[:4])
    assert (out / "sheet.png").stat().st_size > 5000

    monkeypatch.setattr(nine_sets, "train_depth", None)
    nine_sets.main(out, panoramas, "cpu", "tiny")
    assert (out / "table.md").read_text() == table
    with pytest.raises(SystemExit, match="no whole panorama"):
        nine_sets.main(out, out / "tiny", "cpu", "tiny")
