"""Run by Alembic, on the connection that `upgrade` hands it."""

from alembic import context

from greenview.db.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table="greenview_schema",
    transactional_ddl=True,
)
context.run_migrations()
