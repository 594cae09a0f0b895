"""A new measure needs only its entry, its computation and a migration."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import greenview
from greenview.db.schema import REVISION
from tests.scored_jobs import town_job

ENTRY = """
shown = Shown("Shade", "blue")
MEASURES += (Measure("shade", "m", "Made up.", EVERY_LEVEL, Stage.INFER, shown=shown),)
"""
# It stands in for the computation too, and has the job summed up again.
MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{REVISION}"

def upgrade():
    results = ("area", "street", "buffer", "home", "ahead")
    for table in ("views", "captures", *(kind + "_results" for kind in results)):
        op.add_column(table, sa.Column("shade", sa.Double()))
    op.execute("UPDATE views SET shade = gvi * 2")
    op.execute("UPDATE captures SET shade = gvi * 2")
    op.execute("UPDATE summaries SET revision = 0")
"""
USE = """
import greenview
from greenview.db.database import open_database

open_database(upgrade=True)
for level in ("district", "group", "street", "point", "capture", "view"):
    greenview.export("town", f"{level}.csv", level=level)
greenview.report("town", "report.html", show_points=True)
"""


@pytest.mark.usefixtures("either_database")
def test_a_new_measure_reaches_every_level_and_the_report_of_an_upgraded_database():
    town_job()
    package = Path(greenview.__file__).parent
    # Python looks in the working folder first, so this copy is the one that runs.
    shutil.copytree(package, "greenview", ignore=shutil.ignore_patterns("weights"))
    with Path("greenview/measures.py").open("a", encoding="utf-8") as file:
        file.write(ENTRY)
    Path("greenview/db/migrations/versions/9000_shade.py").write_text(MIGRATION)
    subprocess.run([sys.executable, "-c", USE], check=True)

    columns = [(level, "") for level in ("district", "group", "street", "point", "capture", "view")]
    for level, radius in (*columns, ("point", "_200")):
        rows = csv.DictReader(Path(f"{level}.csv").read_text("utf-8-sig").splitlines())
        pairs = [(row[f"gvi{radius}"], row[f"shade{radius}"]) for row in rows]
        assert any(gvi for gvi, _ in pairs)
        for gvi, shade in pairs:
            assert float(shade or "nan") == pytest.approx(
                2 * float(gvi or "nan"), 1e-3, nan_ok=True
            )
    page = Path("report.html").read_text("utf-8")
    assert "<option>Shade</option>" in page
    assert "Shade (m)" in page
    assert "Street width" not in page
