import uuid
from importlib import import_module

import pytest
from sqlalchemy import text

from greenview.db.database import open_database
from greenview.db.views import replace_views
from greenview.errors import JobError
from tests.scored_jobs import town_job

RELEASED = import_module("greenview.db.migrations.versions.0001_first_schema").VIEWS
# Between them, these rows take every branch of the views.
ODD_ROWS = (
    "UPDATE captures SET verdict = 'duplicate', verdict_reason = 'a twin', replaced = true "
    "WHERE key = '000'",
    "UPDATE captures SET verdict = 'outside', verdict_reason = 'far', replaced = false "
    "WHERE key = '001'",
    "UPDATE captures SET view_distance = 1, visible_volume = 2, street_width = 3, enclosure = 4, "
    "near_gvi = 5, preference = 6, gvi_cells = 7, building = 8, depth_map = 'map'",
    "UPDATE captures SET state = 'blurred', reason = 'soft' WHERE key = '004'",
    "UPDATE images SET repeated = true WHERE locator = '002'",
    "UPDATE jobs SET state = 'running' WHERE id = 2",
    "DELETE FROM home_results WHERE position = 1",
    # As in a job of the first release, whose points have no standpoints.
    "UPDATE home_results SET gvi = NULL, sky = NULL, building = NULL",
    "DELETE FROM homes WHERE job_id = 2",
    "INSERT INTO unplaced_points VALUES (1, 'nowhere')",
    "INSERT INTO points (job_id, position, key, latitude, longitude, state, reason, capture_key, "
    "distance_m) VALUES (1, 0, NULL, 1, 2, NULL, NULL, '003', 3), "
    "(2, 0, NULL, 1, 2, NULL, NULL, '000', 3), (2, 1, 'a', 1, 2, NULL, NULL, '001', 3), "
    "(2, 2, NULL, 1, 2, NULL, NULL, '003', 3), (2, 3, NULL, 1, 2, 'too far', 'why', NULL, NULL)",
)


@pytest.fixture
def server(postgresql_url, monkeypatch):
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", postgresql_url)
    town_job()
    return open_database()


def execute(connection, *statements):
    for statement in statements:
        connection.exec_driver_sql(statement)


@pytest.mark.usefixtures("either_database")
def test_the_views_begin_with_the_released_columns_and_give_the_same_rows():
    town_job("one")
    town_job("two")
    with open_database().write() as connection:
        execute(connection, *ODD_ROWS)
        for name, query in RELEASED.items():
            released, today = (
                connection.execute(text(q)) for q in (query, f"SELECT * FROM {name}")
            )
            columns = list(released.keys())
            assert list(today.keys())[: len(columns)] == columns
            rows = sorted(repr(tuple(row)) for row in released)
            assert rows
            assert sorted(repr(row[: len(columns)]) for row in today) == rows, name


def test_replacing_keeps_grants_options_and_the_users_own_views(server):
    reader = f"reader_{uuid.uuid4().hex}"
    with server.write() as connection:
        execute(
            connection,
            "DROP VIEW district_gvi",
            "CREATE VIEW district_gvi WITH (security_barrier) AS "
            f"SELECT job, district FROM ({RELEASED['district_gvi']}) older",
            "CREATE VIEW mine AS SELECT district FROM district_gvi",
            f"CREATE ROLE {reader}",
            f"GRANT SELECT ON district_gvi, mine TO {reader}",
        )
        replace_views(connection)
        execute(connection, f"SET LOCAL ROLE {reader}")
        assert connection.scalar(text("SELECT count(*) FROM mine")) == 3
        assert connection.scalar(text("SELECT max(gvi) FROM district_gvi")) == 25.5
        options = text("SELECT reloptions FROM pg_class WHERE relname = 'district_gvi'")
        assert connection.scalar(options) == ["security_barrier=true"]


def test_a_view_that_was_changed_by_hand_gets_a_message_whose_advice_works(server):
    with server.write() as connection:
        execute(connection, "ALTER VIEW street_gvi RENAME COLUMN gvi TO green")
    with (
        pytest.raises(JobError, match=r"street_gvi cannot be.*rename"),
        server.write() as connection,
    ):
        replace_views(connection)
    with server.write() as connection:
        execute(connection, "ALTER VIEW street_gvi RENAME TO my_streets")
        replace_views(connection)
        both = connection.execute(
            text("SELECT gvi, green FROM street_gvi JOIN my_streets USING (street) ORDER BY gvi")
        )
        assert both.all() == [(gvi, gvi) for gvi in (20.5, 23, 25.5, 28, 30.5)]
