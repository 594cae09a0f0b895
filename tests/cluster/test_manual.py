from sqlalchemy import text

from greenview.db.database import open_database
from tests.jobs import EAST, METRE, NORTH, cli, photo_street, write_boxes
from tests.manual import blocks, commands


def test_the_cluster_pages_commands_and_the_sql_pages_queries(cluster):
    photo_street("photos", 12)
    box = (EAST - 0.001, NORTH - METRE, EAST + 0.001, NORTH + 400 * METRE)
    write_boxes("districts.geojson", {"1": box})
    cluster.start_all()
    for arguments in commands("docs/cluster.md"):
        cli(*arguments)
    with open_database().read() as connection:
        districts, states = (
            connection.execute(text(query)).one() for query in blocks("docs/sql.md", "sql")
        )
    assert districts.captures == states.views == 12
