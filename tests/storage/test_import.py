import base64
import io
import json
import signal
import subprocess
import sys
import time

import pytest

from blogroll.cli import main
from blogroll.errors import InvalidError
from blogroll.storage import edges
from blogroll.storage.files.importing import import_folder
from blogroll.storage.records import delete_record, get_record

TABLES = {
    "users_csv": "id,bio\nmira,First\nmira,Second\n",
    "blogs_csv": "id,owner,title\npond,mira,Pond\n",
    "posts_csv": "id,blog,text\n1,pond,Spawn\n",
    "follows_csv": "user,blog,time\ntom,pond,5\ntom,pond,3\ntom,bog,\nann,pond,\n",
    "blocks_csv": "user,blog,kind\ntom,pond,unfollow\nann,pond,unfollow\nann,bog,Mute\n",
    "activity_csv": "user,kind,post,blog,count,time\ntom,like,1,,2,\ntom,like,,bog,2,1\ntom,like,,bog,3,2\n",
    "taggings_csv": "user,post,tags\ntom,1,frogs\ntom,1,spring\ntom,2,toads\n",
}


def test_tables_are_merged_and_a_repeat_changes_nothing(site, load):
    summary = load(**TABLES)
    assert get_record(site.database, "users", "mira").bio == "Second"
    assert site.edges("follows", "time") == {("tom", "pond", 5), ("tom", "bog", None)}
    assert site.edges("blocks", "kind") == {("ann", "bog", "mute")}
    assert site.rows("SELECT count, time FROM activity") == {(1, None), (5, 2)}
    assert site.rows("SELECT CAST(tags AS TEXT) FROM taggings") == {('["frogs","spring"]',), ('["toads"]',)}
    assert (summary.files["users"].repeated, summary.blogs_without_records) == (1, 1)
    assert (load(**TABLES).written, site.writes) == (0, 1)


def test_a_first_load_gives_what_merging_gives(site, load, monkeypatch):
    monkeypatch.setattr(edges, "_ROWS_AT_ONCE", 2)
    load(**TABLES)
    assert site.edges("follows", "time") == {("tom", "pond", 5), ("tom", "bog", None)}
    assert (load(**TABLES).written, site.writes) == (0, 1)


def test_only_the_given_columns_are_written(site, load):
    for blog in ("pond", "bog"):
        site.put("blogs", blog, title="Old", description="Kept", discoverable=False)
    load(blogs=[{"id": "pond", "title": "New"}, {"id": "bog", "discoverable": True}])
    assert site.rows("SELECT id, title, description, discoverable FROM blogs") == {
        ("pond", "New", "Kept", False),
        ("bog", "Old", "Kept", True),
    }


def test_an_untimed_row_never_undoes_a_timed_event(site, load):
    site.send({"kind": "unfollow", "user": "tom", "blog": "pond"})
    load(follows_csv="user,blog\ntom,pond\n")
    assert (site.edges("follows"), site.writes) == (set(), 1)


def test_the_first_table_of_blogs_marks_those_that_it_lacks(site, load):
    load(follows_csv="user,blog\ntom,bog\n")
    load(blogs_csv="id\npond\n")
    assert site.last_changed()["blogs"] == {"pond", "bog"}


def test_an_old_dump_cannot_bring_back_what_was_deleted(site, load):
    load(**TABLES)
    delete_record(site.database, "users", "mira")
    summary = load(**TABLES)
    ignored = {name: file.ignored for name, file in summary.files.items()}
    assert ignored == {
        "users": 1,
        "blogs": 1,
        "posts": 1,
        "follows": 3,
        "activity": 1,
        "taggings": 2,
        "blocks": 2,
    }
    assert summary.written == 0


KILLED = """
import os, pathlib, signal, sys
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.files.importing import import_folder
def progress(step, done, total):
    if step == "Writing follows":
        os.kill(os.getpid(), signal.SIGKILL)
import_folder(Database.open(Settings()), pathlib.Path(sys.argv[1]), progress=progress)
"""


def test_a_killed_import_leaves_neither_rows_nor_a_lock(site, folder):
    assert subprocess.run([sys.executable, "-c", KILLED, folder(**TABLES)]).returncode == -signal.SIGKILL
    site.put("users", "first")
    assert (site.rows("SELECT key, id FROM users"), site.rows("SELECT * FROM follows")) == (
        {(0, "first")},
        set(),
    )


def test_replace_removes_older_rows_that_a_table_lacks(site, load):
    load(**TABLES)
    load(blogs_csv="id,title\ngone,\nhidden,\n", blocks_csv="user,blog,kind\ntom,bog,dismiss\n")
    as_of = time.time()
    site.send({"kind": "follow", "user": "ann", "blog": "bog"})
    site.put("blogs", "newer")
    site.patch("blogs", "hidden", discoverable=False)
    dump = {
        "blogs_csv": "id,discoverable\npond,t\nhidden,t\n",
        "follows_csv": "user,blog\ntom,pond\n",
        "blocks_csv": "user,blog,kind\n",
        "activity_csv": "user,kind,post\ntom,like,1\n",
    }
    assert load(as_of=as_of, **dump).removed == 4
    assert site.edges("follows") == {("tom", "pond"), ("ann", "bog")}
    assert site.edges("blocks", "kind") == {("tom", "bog", "dismiss")}
    assert site.rows("SELECT id FROM blogs WHERE discoverable") == {("pond",), ("bog",), ("newer",)}
    assert len(site.rows("SELECT * FROM activity")) == 1
    change = site.change
    load(as_of=as_of, **dump)
    assert site.change == change


def test_a_later_replace_restores_what_a_replace_removed_but_not_what_was_deleted(site, load):
    both = "id\na\nb\n"
    load(users_csv=both)
    load(as_of=10, users_csv="id\n")
    delete_record(site.database, "users", "b")
    assert load(users_csv=both).files["users"].ignored == 2
    load(as_of=10, users_csv=both)
    assert site.rows("SELECT id FROM users WHERE NOT deleted") == {("a",)}


def test_replace_yields_to_a_later_request_that_changed_nothing(site, load):
    load(blogs_csv="id,discoverable\nhidden,f\nkept,t\n")
    as_of = time.time()
    site.patch("blogs", "hidden", discoverable=False)
    site.put("blogs", "kept")
    load(as_of=as_of, blogs_csv="id,discoverable\nhidden,t\n")
    assert site.rows("SELECT id FROM blogs WHERE discoverable") == {("kept",)}


def test_replace_spares_what_moved_away_from_a_removed_parent(site, load):
    load(
        users_csv="id\nleaver\nheir\n",
        blogs_csv="id,owner\npond,leaver\nbog,leaver\n",
        posts_csv="id,blog\nmoved,bog\nleft,bog\n",
        blocks_csv="user,blog,kind\ntom,pond,block\n",
        activity_csv="user,kind,post\ntom,like,moved\ntom,like,left\n",
    )
    dump = {
        "users_csv": "id\nheir\n",
        "blogs_csv": "id,owner\npond,heir\n",
        "posts_csv": "id,blog\nmoved,pond\n",
    }
    assert load(as_of=time.time(), **dump).removed == 3
    assert site.edges("blocks") == {("tom", "pond")}
    assert site.rows("SELECT id FROM activity JOIN posts ON posts.key = post") == {("moved",)}


def test_replace_refuses_what_would_remove_too_much(load):
    with pytest.raises(InvalidError, match="is empty"):
        load(as_of=1, follows=[])
    with pytest.raises(InvalidError, match="--skip-bad"):
        load(as_of=1, rejects=io.StringIO(), **TABLES)


def test_vectors_must_match_the_stored_ones_unless_all_are_replaced(site, load):
    load(users=[{"id": "a", "vector": [1]}, {"id": "b", "vector": [1]}])
    with pytest.raises(InvalidError, match="one length"):
        load(users=[{"id": "a", "vector": [1, 2]}])
    assert load(users=[{"id": id, "vector": [1, 2]} for id in "ab"]).written == 2


def test_pictures_come_only_from_inside_the_folder(site, folder, picture, tmp_path):
    names = ["red.png", "../outside.png", "link.png", "broken.png", "https://example.org/a.png"]
    tables = folder(posts=[{"id": name, "blog": "pond", "images": [name]} for name in names])
    for path in (tables / "red.png", tmp_path / "outside.png"):
        path.write_bytes(base64.b64decode(picture("red")))
    (tables / "link.png").symlink_to(tmp_path / "outside.png")
    (tables / "broken.png").write_text("Not a picture")
    assert import_folder(site.database, tables, rejects=io.StringIO()).files["posts"].bad == 4
    assert site.rows("SELECT id FROM posts") == {("red.png",)}
    assert site.rows("SELECT data FROM pictures") == {((tables / "red.png").read_bytes(),)}


def test_the_command_sums_up_and_writes_the_rejects(site, settings, folder, capsys):
    tables = folder(follows_csv="user,blog,source\ntom,pond,web\nann,,web\n", notes_csv="")
    assert main(["import", str(tables), "--skip-bad"]) == 0
    assert capsys.readouterr().out.splitlines()[:3] == [
        "follows.csv: 1 rows; 1 bad rows skipped; unknown columns left out: 'source'",
        "Unknown files left out: notes.csv",
        "1 rows added or changed, 0 removed.",
    ]
    assert json.loads((settings.home / "rejects.jsonl").read_text()) == {
        "file": "follows.csv",
        "row": 3,
        "column": "blog",
        "cause": "is required",
        "cells": {"user": "ann", "blog": None},
    }
    assert site.edges("follows") == {("tom", "pond")}
