"""Runs the examples of docs/connecting.md, against a small site on Postgres."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg

from blogroll.storage.statistics import read_days
from tests.api.service import ids, ok
from tests.postgres import find_programs

PAGE = Path(__file__).parents[2] / "docs/connecting.md"
SITE = """
CREATE TABLE accounts (id bigint, bio text, locale text);
CREATE TABLE blogs (id bigint, account_id bigint, title text, about text, nsfw boolean, hidden boolean);
CREATE TABLE posts (
    id bigint, blog_id bigint, published_at timestamptz, body text, tags text[], visibility text
);
CREATE TABLE subscriptions (account_id bigint, blog_id bigint, created_at timestamptz);
CREATE TABLE likes (account_id bigint, post_id bigint, created_at timestamptz);
CREATE TABLE blocks (account_id bigint, blog_id bigint, created_at timestamptz);
INSERT INTO accounts SELECT n, 'I keep a pond', 'en' FROM generate_series(1, 6) n;
INSERT INTO blogs SELECT 10 * n + 1, n, 'Pond ' || n, E'Frogs,\\n"newts"', false, n = 6
    FROM generate_series(1, 6) n;
INSERT INTO posts SELECT 10 * id, id, '2025-01-01', 'The pond', '{ponds,"still water"}', 'public' FROM blogs;
INSERT INTO subscriptions VALUES (1, 21, '2025-01-02'), (2, 41, '2025-01-02'), (3, 41, '2025-01-02');
INSERT INTO likes VALUES (1, 210, '2025-01-03');
INSERT INTO blocks VALUES (4, 51, '2025-01-04');
"""


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)


def test_the_examples_connect_a_site(client, database, postgres, program, tmp_path):
    program("curl"), program("jq")
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute(SITE)
    (tmp_path / "export.sql").write_text(*examples("sql"))
    variables = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(find_programs()), os.environ["PATH"]]),
        "SITE_DATABASE_URL": url,
        "BLOGROLL_URL": str(client.base_url),
        "BLOGROLL_API_KEY": client.key,
        "BLOGROLL_TEXT_MODEL": "off",
        "no_proxy": "*",
    }
    script = ["bash", "-euo", "pipefail", "-c", "".join(examples("sh"))]
    done = subprocess.run(script, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    replies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    topics, _, completions = (reply["tags"] for reply in replies if "model" in reply and "tags" in reply)
    assert {tag["tag"] for tag in topics} <= {"ponds", "still water"} and topics
    assert completions[0]["tag"] == "ponds"
    assert ok(client.get("/blogs/11"))["description"] == 'Frogs,\n"newts"'
    assert ids(client.recommend("4")) == ["11"]  # not adult, deleted, their own, blocked or hidden
    assert json.loads((tmp_path / "user-3/blogs.jsonl").read_text())["id"] == "31"
    assert client.get("/posts/310").status_code == 404
    with database.read() as connection:
        days = read_days(connection, 2)
    assert (sum(day.impressions for day in days), sum(day.follows for day in days)) == (1, 1)
