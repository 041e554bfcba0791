import json
from contextlib import closing
from dataclasses import replace

import pytest

from blogroll.errors import ConflictError
from blogroll.settings import Settings
from blogroll.storage import erasure, schema
from blogroll.storage.banned_tags import ban_tag
from blogroll.storage.database import Database
from blogroll.storage.experiments import read_experiments, start_experiment, stop_experiment
from blogroll.storage.files.exporting import export_folder
from blogroll.storage.files.importing import import_folder
from blogroll.storage.files.tables import FORMS
from blogroll.storage.records import delete_record
from blogroll.storage.writer import writing

IDS = ["007", "7", "7.0", "NA", " padded ", "\\N", "team/pond", "a%2Fb", str(2**63), str(2**63 + 1)]


@pytest.fixture
def busy(site, picture):
    """A site with a row of every kind."""
    site.put("users", "mira", bio='=1+1\r\n"é"', interests=["a,b", "{c}"], vector=[0.1, 1e-300])
    site.put("blogs", "pond", owner="mira", adult=True, discoverable=False, attributes=["7.0"])
    site.put("posts", "1", blog="pond", images=[picture("red")], private=True, tags=["#Frog"])
    site.put("posts", "2", blog="bog", time=-5)
    kinds = ("follow", "block", "unmute", "dismiss", "like", "reblog", "click")
    site.send(
        *({"kind": kind, "user": "mira", "blog": id, "id": kind + id} for kind in kinds for id in IDS),
        {"kind": "unfollow", "user": "tom", "blog": "pond", "time": 1},
        {"kind": "unlike", "user": "tom", "post": "1"},
        {"kind": "like", "user": "tom", "post": "3", "blog": "only-named"},
        {"kind": "tag", "user": "tom", "post": "1", "tags": ["x"]},
        {"kind": "tag", "user": "mira", "post": "1", "tags": []},
        {"kind": "dismiss", "user": "mira", "tags": ["Typo"]},
        {"kind": "impression", "blog": "pond", "variant": "theirs"},
        {"kind": "follow", "user": "gone", "blog": "pond"},
    )
    start_experiment(site.database, 0.1, variant="theirs")
    stop_experiment(site.database)
    ban_tag(site.database, "Spam")
    delete_record(site.database, "users", "gone")
    return site


def exported(database, folder, **options):
    export_folder(database, folder, format="jsonl", **options)
    return {path.stem: sorted(path.read_text().splitlines()) for path in folder.glob("*.jsonl")}


def sizes(database):
    with database.read() as connection:
        queries = {
            name: table.select() for name, table in schema.metadata.tables.items() if name != "history"
        }
        queries["users"] = queries["users"].where(~schema.users.c.deleted)
        return {name: len(connection.execute(query).all()) for name, query in queries.items()}


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_export_then_import_loses_nothing(busy, tmp_path, format):
    export_folder(busy.database, tmp_path / "dump [1]", format=format)
    with closing(Database.open(Settings(home=tmp_path / "other", database_url=None))) as other:
        summary = import_folder(other, tmp_path / "dump [1]")
        assert (summary.files.keys(), summary.unknown_files) == (FORMS.keys(), [])
        assert exported(other, tmp_path / "copy") == exported(busy.database, tmp_path / "original")
        assert sizes(other) == sizes(busy.database)
    change = busy.change
    import_folder(busy.database, tmp_path / "dump [1]")
    assert busy.change == change


def test_a_running_experiment_arrives_stopped(site, tmp_path):
    running = start_experiment(site.database, 0.5, control="old", challenger="new")
    export_folder(site.database, tmp_path / "dump")
    with closing(Database.open(Settings(home=tmp_path / "other", database_url=None))) as other:
        import_folder(other, tmp_path / "dump")
        with other.read() as connection:
            (arrived,) = read_experiments(connection)
    assert arrived.stopped >= running.started
    assert replace(arrived, stopped=None) == running


def test_an_empty_site_makes_the_round_trip(site, tmp_path):
    export_folder(site.database, tmp_path / "dump")
    assert import_folder(site.database, tmp_path / "dump").written == 0


def test_a_user_gets_what_is_theirs_and_nothing_else(busy, tmp_path):
    tables = exported(busy.database, tmp_path / "mira", user="mira")
    rows = {name: [json.loads(line) for line in lines] for name, lines in tables.items()}
    assert [[row["id"] for row in rows[name]] for name in ("users", "blogs", "posts")] == [
        ["mira"],
        ["pond"],
        ["1"],
    ]
    assert {row["blog"] for row in rows["follows"]} == set(IDS)
    assert {row.get("user") for table in rows.values() for row in table} == {"mira", None}
    assert (tmp_path / "mira" / rows["posts"][0]["images"][0]).is_file()


def test_edges_that_await_the_purge_are_left_out(busy, tmp_path):
    with writing(busy.database) as writer:
        erasure.erase(writer, "users", ["mira"])
    assert exported(busy.database, tmp_path / "dump")["follows"] == []


def test_a_folder_in_use_is_left_alone(site, folder):
    with pytest.raises(ConflictError, match="not empty"):
        export_folder(site.database, folder(follows=[]))
