"""What imagery there is, before a run."""

import pytest
from typer.testing import CliRunner

import greenview
from greenview.cli.main import app
from greenview.errors import InputError
from tests.jobs import run, write_boxes
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import World

BLOCK = (135.751, 35.031, 135.753, 35.0325)


@pytest.mark.parametrize("kind", [MapillaryStandIn, PanoramaxStandIn])
def test_it_foretells_the_points_that_a_job_serves_from_tiles_alone(serve, kind):
    standin = serve(kind(World(BLOCK, spacing_m=60, months=(1, 2, 7), quirks=0)))
    options = {"source": kind.name, "districts": write_boxes("block.geojson", {"block": BLOCK})}
    found = greenview.inventory(**options)
    assert set(standin.requests) == {"tile"}
    assert sum(each.pictures for each in found.months) == len(list(standin.world.within()))
    assert {each.month for each in found.months} == {1, 2, 7}
    assert 0 < found.served < found.in_reach

    points = run(**options, model="colour").points
    assert found.in_reach - found.served == points["out of season"]
    assert found.points == sum(points.values())


def test_the_command_shows_an_autumn_town_and_outlasts_an_outage(serve, monkeypatch):
    standin = serve(PanoramaxStandIn(World(BLOCK, spacing_m=60, months=(10,), quirks=0)))
    standin.fault = "outage"
    monkeypatch.setattr("greenview.retrying.WAITS_S", (0,))
    monkeypatch.setattr(
        "greenview.retrying.log.warning", lambda *_: vars(standin).update(fault=None)
    )
    block = write_boxes("block.geojson", {"block": BLOCK})
    words = ["inventory", "--source", "panoramax", "--districts", str(block), "--months", "5-9"]
    shown = CliRunner().invoke(app, words).stdout
    print(shown)
    assert " Oct " in shown
    assert "would serve 0 (0%)" in " ".join(shown.split())


def test_a_provider_that_cannot_list_is_refused():
    with pytest.raises(InputError, match="Only panoramax and mapillary"):
        greenview.inventory(source="google", place="Kyoto")
