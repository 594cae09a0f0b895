from typing import get_args

import greenview
from greenview.api.results import open_results
from greenview.db.results import read_level
from greenview.options import Level
from tests.scored_jobs import town_job


def test_both_databases_give_the_same_bytes(postgresql_url, monkeypatch):
    def exports():
        town_job()
        files = (
            greenview.export("town", f"out{suffix}", level=level)
            for level in get_args(Level)
            for suffix in (".csv", ".geojson")
        )
        return [*(file.read_bytes() for file in files), greenview.compare("town", "town").to_csv()]

    embedded = exports()
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", postgresql_url)
    assert exports() == embedded


def test_every_column_has_the_type_that_it_declares(either_database):
    database, job = open_results(town_job())
    with database.read() as connection:
        for level in get_args(Level):
            rows = read_level(connection, job, level)
            for record in rows.records():
                found = {name: type(value) for name, value in record.items() if value is not None}
                assert found.items() <= rows.kinds.items()


def test_a_job_sees_only_its_own_rows():
    counts = [len(greenview.results(town_job("one"), level="view"))]
    town_job("two")
    assert counts == [len(greenview.results("one", level="view"))] == [12 * 4 + 3]
    assert len(greenview.results("one", level="point")) == 3
