import pytest

import greenview
from greenview.errors import JobError
from tests.scored_jobs import Shot, at, scored_job, town_districts


def street(east_m, gvi, **facts):
    return [Shot(f"{east_m}-{n}", *at(50 + 100 * n, east_m), gvi + n, **facts) for n in range(10)]


def test_change_is_over_the_places_that_both_saw_alike(caplog):
    before = [*street(100, 30), *street(200, 80), *street(400, 40), *street(700, 40)]
    after = [*street(105, 26), *street(20, 0), *street(400, 10, taken="2025-01-10")]
    after += street(700, 10, heading=0.0)
    scored_job("2024", before, **town_districts())
    scored_job("2025", after)

    found = greenview.compare("2024", "2025")
    assert found.crs == "EPSG:4326"
    assert found["district"].tolist() == ["007", "010", "=1+1"]
    assert found.loc[0, ["gvi_before", "gvi_after", "change"]].tolist() == [34.5, 30.5, -4]
    assert found["change"][1:].isna().all()
    counts = found[["pairs", "unmatched", "other_season", "other_camera"]].to_numpy().tolist()
    assert counts == [[10, 10, 0, 0], [0, 0, 10, 0], [0, 0, 0, 10]]
    assert found.attrs["city"]["change"] == -4
    assert "10 of the 40 captures" in caplog.text
    assert "10 seen in another season" in caplog.text

    backwards = greenview.compare("2025", "2024")
    assert backwards["district"].equals(found["district"]), "districts go before hexagons"
    assert backwards["change"][0] == 4


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"definition": "all vegetation"}, "greenery .green plants and all vegetation"),
        ({"model_hash": "b" * 64}, "models"),
        ({"views": "sphere"}, "schemes"),
        ({"projection": "flat"}, "--projection"),
    ],
)
def test_another_model_or_view_scheme_is_refused(other, message):
    scored_job("a", street(100, 30))
    scored_job("b", street(100, 30), **other)
    with pytest.raises(JobError, match=message):
        greenview.compare("a", "b")


def test_what_cannot_be_checked_is_said(caplog):
    scored_job("a", street(100, 30, taken=None))
    scored_job("b", street(100, 31, taken=None), runtime="torch")
    assert greenview.compare("a", "b").attrs["city"]["undated"] == 10
    assert "Pairs without dates: 10" in caplog.text
    assert "different runtimes (onnx, torch)" in caplog.text


def test_a_job_with_nothing_scored_gives_no_change():
    scored_job("a", [Shot("a", *at(0), None, state="dark")])
    scored_job("b", street(100, 30))
    assert greenview.compare("a", "b").empty
    assert greenview.compare("b", "a")["change"].isna().all()
