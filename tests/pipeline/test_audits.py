"""Audits of jobs whose pictures came from a provider."""

from pathlib import Path

import pytest

import greenview
from greenview.api.results import open_results
from greenview.errors import InputError
from greenview.reporting.audit.captures import read_population
from greenview.settings import JobSettings
from tests.jobs import EAST, METRE, NORTH, rows, run, write_boxes
from tests.standins.google import GoogleStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import Site, World

REACH = 30 * METRE
HALVES = {
    "south": (EAST - REACH, NORTH - REACH, EAST + REACH, NORTH - METRE),
    "north": (EAST - REACH, NORTH - METRE, EAST + REACH, NORTH + REACH),
}
SITES = [Site("border", NORTH, EAST), Site("north", NORTH + 25 * METRE, EAST)]


def test_a_capture_weighs_for_every_district_whose_points_took_it(serve):
    serve(PanoramaxStandIn(World(sites=SITES)))
    districts = write_boxes("halves.geojson", HALVES, people=[1, 3])
    run(source="panoramax", districts=districts, weight_field="people", spacing=10, model="colour")
    database, job = open_results("job")
    with database.read() as connection:
        population = read_population(connection, job, JobSettings.model_validate(job.settings))
    (city,) = rows("job", "group_gvi")
    assert sorted(population.parts) == pytest.approx([3 / 8, 1 / 4 + 3 / 8])
    assert population.parts @ population.gvi[:, 1] == pytest.approx(city["gvi"])
    folder = greenview.audit("job", "audit", count=50)
    assert len(list(folder.glob("page/pictures/*"))) == 50


def test_googles_pictures_are_not_copied(serve):
    serve(GoogleStandIn(World(sites=SITES[:1])))
    districts = write_boxes("halves.geojson", HALVES)
    run(source="google", have_google_licence=True, max_images=9, districts=districts, spacing=20)
    with pytest.raises(InputError, match="terms do not allow"):
        greenview.audit("job", "audit")
    assert not Path("audit").exists()
