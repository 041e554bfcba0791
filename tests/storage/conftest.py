import pytest
from sqlalchemy import text

from blogroll.storage.events import apply_events
from blogroll.storage.fields import FIELDS, Event
from blogroll.storage.records import patch_record, put_record


class Site:
    """Shorthand for writing to a database and looking at the result."""

    def __init__(self, database):
        self.database = database

    def put(self, entity, id, **fields):
        return put_record(self.database, entity, id, FIELDS[entity](**fields))

    def patch(self, entity, id, **fields):
        return patch_record(self.database, entity, id, FIELDS[entity](**fields))

    def send(self, *events, **options):
        return apply_events(self.database, [Event(**event) for event in events], **options)

    def rows(self, query):
        with self.database.read() as connection:
            return {tuple(row) for row in connection.execute(text(query))}

    def edges(self, table, *columns, where="active"):
        return self.rows(f"""
            SELECT {", ".join(["users.id", "blogs.id", *columns])} FROM {table} AS edge
            JOIN users ON users.key = edge.user JOIN blogs ON blogs.key = edge.blog WHERE {where}
        """)

    @property
    def change(self):
        return self.rows("SELECT change FROM site").pop()[0]

    def last_changed(self):
        query = "SELECT id FROM {} WHERE change = (SELECT change FROM site)"
        return {entity: {id for (id,) in self.rows(query.format(entity))} for entity in FIELDS}


@pytest.fixture
def site(database):
    return Site(database)
