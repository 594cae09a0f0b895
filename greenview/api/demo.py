"""The whole pipeline on a small rendered town that ships in the package."""

from pathlib import Path

from greenview.api.jobs import delete, run_job
from greenview.api.pages import report
from greenview.db import jobs
from greenview.db.database import open_database

NAME = "demo"
TOWN = Path(__file__).parent.parent / "town/demo_data"


def demo(*, progress: bool = True) -> Path:
    """Run the whole pipeline on a small rendered town, offline, as the job `demo`.

    Args:
        progress: Show a progress bar.

    Returns:
        The path of its report, which is written in the current folder.
    """
    with open_database(create=True).read() as connection:
        earlier = jobs.find_job(connection, NAME)
    # It may be another release's. A user's own job of that name is refused below, and stays.
    if earlier and Path(earlier.settings["source"]).parts[-2:] == (TOWN.name, "photos"):
        delete(NAME)
    options = {
        "source": TOWN / "photos",
        "districts": TOWN / "districts.geojson",
        "streets": TOWN / "streets.geojson",
        "id_field": "id",
        "name_field": "name",
        "group_field": "ward",
    }
    run_job(None, NAME, options, device="cpu", workers=None, progress=progress)
    return report(NAME, "demo-report.html", title="A rendered town")
