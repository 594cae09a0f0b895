"""The change between two jobs."""

import logging
from typing import TYPE_CHECKING

from greenview.api.results import open_for_reading
from greenview.reporting.comparison import Comparison, compare_jobs

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)


def compare(a: str, b: str) -> "GeoDataFrame":
    """Each district's change from job `a` to job `b` in points of GVI, in WGS 84.

    Only places that both jobs saw, in one season and with one kind of camera, count.
    `attrs["city"]` holds the figures of all districts together.
    """
    from greenview.reporting.frames import to_frame

    found = comparison(a, b, shapes=True)
    frame = to_frame(found.districts)
    frame.attrs["city"] = found.city
    return frame


def comparison(a: str, b: str, *, shapes: bool) -> Comparison:
    """Compare two jobs, and say what was left out."""
    (database, first), (_, second) = open_for_reading(a), open_for_reading(b)
    with database.read() as connection:
        found = compare_jobs(connection, first, second, shapes=shapes)
    for note in found.notes:
        log.warning("%s", note)
    return found
