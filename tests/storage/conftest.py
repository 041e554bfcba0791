import base64
import io
import json
import re
from itertools import count

import pytest
from PIL import Image
from sqlalchemy import text

from blogroll.storage.events import apply_events
from blogroll.storage.fields import FIELDS, Event
from blogroll.storage.files.importing import import_folder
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

    @property
    def writes(self):
        """How many transactions have altered something."""
        return len(self.rows("SELECT change FROM history")) - 1

    def last_changed(self):
        query = "SELECT id FROM {} WHERE change = (SELECT change FROM site)"
        return {entity: {id for (id,) in self.rows(query.format(entity))} for entity in FIELDS}


@pytest.fixture
def site(database):
    return Site(database)


@pytest.fixture
def folder(tmp_path):
    """Makes import folders. `follows_csv="..."` is the file follows.csv, and a list of rows is JSON Lines."""
    numbers = count()

    def make(**files):
        path = tmp_path / f"tables [{next(numbers)}]"
        path.mkdir()
        for name, content in files.items():
            if isinstance(content, list):
                name, content = f"{name}_jsonl", "".join(json.dumps(row) + "\n" for row in content)
            data = content if isinstance(content, bytes) else content.encode()
            (path / re.sub("_(csv|tsv|jsonl|parquet|gz)", r".\1", name)).write_bytes(data)
        return path

    return make


@pytest.fixture
def load(database, folder):
    def run(as_of=None, rejects=None, **files):
        return import_folder(database, folder(**files), as_of=as_of, rejects=rejects)

    return run


@pytest.fixture
def picture():
    def make(colour, size=(4, 4), format="PNG", mode="RGB"):
        file = io.BytesIO()
        Image.new(mode, size, colour).save(file, format)
        return base64.b64encode(file.getvalue()).decode()

    return make
