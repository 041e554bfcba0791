"""Files as people, spreadsheets and databases write them: read rightly, or refused with the cause."""

import gzip
import re
from datetime import UTC, datetime

import duckdb
import pytest

from blogroll.errors import InvalidError
from blogroll.storage.records import get_record

pytestmark = pytest.mark.only_on("sqlite")

IDS = ["007", "7", "7.0", "NA", "null", "Mira", "mira", "team/pond", "a%2Fb", str(2**53), str(2**53 + 1)]
NOON = datetime(2024, 3, 14, 12, tzinfo=UTC).timestamp()
MIDNIGHT = NOON - 12 * 3600


@pytest.fixture
def parquet(tmp_path):
    def make(query):
        duckdb.connect().sql(query).write_parquet(str(tmp_path / "made.parquet"))
        return (tmp_path / "made.parquet").read_bytes()

    return make


@pytest.mark.parametrize(
    "files",
    [
        {"follows_csv": "\ufeffUser ,BLOG\r\nmira,pond\r\n\r\ntom,bög"},
        {"follows_csv": "user,blog\rmira,pond\r\n   \ntom,bög\n,\n"},
        {"follows_csv": "sep=;\nFollows, March\n\nblog;user;\npond;mira\nbög;tom;\n"},
        {"follows_csv": '"user", "blog"\n"mira", "pond"\n tom , bög,\n'},
        {"follows_csv": "user\tblog\nmira\tpond\ntom\tbög\n"},
        {"follows_tsv_gz": gzip.compress("user\tblog\ttime\nmira\tpond\t\\N\ntom\tbög\t\n".encode())},
        {"follows_jsonl": '\ufeff{"User":"mira","blog":"pond"}\r\n \r\n{"blog":"b\\u00f6g","User":"tom"}'},
    ],
)
def test_layouts(site, load, files):
    load(**files)
    assert site.edges("follows") == {("mira", "pond"), ("tom", "bög")}


def test_ids_survive_every_format(site, load, parquet):
    load(follows_csv="user,blog\n" + "".join(f"csv,{id}\n" for id in IDS))
    load(follows=[{"user": "json", "blog": int(id) if id in ("7", *IDS[-2:]) else id} for id in IDS])
    load(follows_parquet=parquet(f"SELECT 'parquet' AS user, unnest({IDS}) AS blog"))
    assert site.edges("follows") == {(user, id) for user in ("csv", "json", "parquet") for id in IDS}


def test_parquet_keeps_its_types(site, load, parquet):
    load(
        blogs_parquet=parquet(
            f"SELECT {2**53 + 1} AS id, 7::DOUBLE AS owner, [1, NULL] AS tags, [0.5]::FLOAT[1] AS vector"
        ),
        posts_parquet=parquet("SELECT 1 AS id, 2 AS blog, DATE '2024-03-14' AS time, 1 AS private"),
        follows_parquet=parquet("SELECT 1 AS user, 2 AS blog, TIMESTAMPTZ '2024-03-14 14:00:00+02' AS time"),
    )
    blog, post = get_record(site.database, "blogs", str(2**53 + 1)), get_record(site.database, "posts", "1")
    assert (blog.owner, blog.tags, blog.vector, post.time, post.private) == (
        "7",
        ["1"],
        [0.5],
        MIDNIGHT,
        True,
    )
    assert site.edges("follows", "time") == {("1", "2", NOON)}
    with pytest.raises(InvalidError, match="row 1: column id holds a floating-point number"):
        load(users_parquet=parquet(f"SELECT {2**53 + 1}::DOUBLE AS id"))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (
            [
                "2024-03-14T12:00:00Z",
                "2024-03-14 17:30:00+05:30",
                "2024-03-14T13:00+0100",
                "2024-03-14 14:00:00.0+02",
            ],
            NOON,
        ),
        (
            ["1710417600", "1.7104176E+09", "3/14/2024 12:00 PM", "14.03.2024 12:00", "2024/03/14 12:00:00"],
            NOON,
        ),
        (
            [
                "Thu, 14 Mar 2024 07:00:00 -0500",
                "14/03/2024 12:00",
                "20240314T120000Z",
                "2024-03-14 12:00:00 UTC",
            ],
            NOON,
        ),
        (["2024-03-14", "14-Mar-24", "March 14, 2024", "14 Mar 2024", "3/14/24"], MIDNIGHT),
        (["20240314"], MIDNIGHT),
    ],
)
def test_spellings_of_one_time(site, load, cells, first):
    load(follows_csv="user,blog,time\n" + "".join(f'a,{n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert site.rows("SELECT time FROM follows") == {(first,)}


@pytest.mark.parametrize(("telling", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_one_date_settles_the_order_for_its_column(site, load, telling, month):
    load(posts_csv=f"id,blog,time\n1,a,01/02/2024\n2,a,{telling}\n")
    assert datetime.fromtimestamp(get_record(site.database, "posts", "1").time, UTC).month == month


@pytest.mark.parametrize("cell", ['["a b", "c,d", null]', '{"a b","c,d",NULL}', 'a b, "c,d",'])
def test_spellings_of_one_list(site, load, cell):
    load(blogs_csv='id,tags\npond,"{}"\n'.format(cell.replace('"', '""')))
    assert get_record(site.database, "blogs", "pond").tags == ["a b", "c,d"]


def test_the_text_format_of_copy(site, load):
    row = ["pond", r"\N", r'"Wet"\tand\nC:\\new', r'{"a\\"b"}', "t", "{1,2e-1}"]
    load(blogs_tsv="id\towner\ttitle\ttags\tadult\tvector\n" + "\t".join(row))
    blog = get_record(site.database, "blogs", "pond")
    assert (blog.owner, blog.title, blog.tags) == (None, '"Wet"\tand\nC:\\new', ['a"b'])
    assert (blog.adult, blog.vector) == (True, [1, 0.2])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"follows_csv": "user,blog\na,b\n\n,c\n"}, "follows.csv, row 4, column user: is required"),
        ({"follows_csv": "user,blog\na,b,c\n"}, "row 2: has 3 cells, but the header has 2"),
        ({"blogs_csv": "id,title,discoverable\na,b\n"}, "row 2: has 2 cells"),
        ({"follows_csv": 'user,blog\n"a,b\nc,d\n'}, "a stray quote"),
        ({"follows_csv": "follower,blog\na,b\n"}, "lacks the column `user`. Its header has: follower, blog"),
        ({"follows_csv": "user,blog,Blog\n"}, "the column `blog` twice"),
        ({"follows_csv": ""}, "is empty"),
        ({"follows_csv": "user,blog\né,b\n".encode("cp1252")}, "not UTF-8"),
        ({"follows_csv_gz": gzip.compress(b"user,blog\na,b\n")[:-6]}, "cannot be read"),
        ({"follows_parquet": "user,blog\n"}, "cannot be read"),
        ({"follows_csv": "", "follows": []}, "hold the same table"),
        ({"follows_csv": f"user,blog\na,{'b' * 257}\n"}, "column blog: has over 256 characters"),
        ({"follows_csv": "user,blog\na\0,b\n"}, "NUL"),
        ({"follows_csv": "user,blog,time\na,b,01/02/2024\n"}, "more than one date"),
        ({"follows_csv": "user,blog,time\na,b,45365.5\n"}, "more than one date"),
        ({"follows_csv": "user,blog,time\na,b,1710417600000\n"}, "milliseconds"),
        ({"follows_csv": "user,blog,time\na,b,2024-02-30\n"}, "not a time"),
        ({"follows_csv": "user,blog,time\na,b,2024-06-01 12:00:00 BST\n"}, "not a time"),
        ({"follows_csv": "user,blog,time\na,b,NaN\n"}, "not a time"),
        ({"follows_csv": "user,blog,time\na,b,2999-01-01\n"}, "in the future"),
        ({"follows_jsonl": '{"user":1,"blog":2}\n{"user":\n'}, "row 2: not a JSON object"),
        ({"follows_jsonl": '[{"user":1,"blog":2}]'}, "row 1: not a JSON object"),
        ({"follows": [{"user": {"id": 1}, "blog": 2}]}, "row 1: column user must hold one value"),
        ({"blocks_csv": "user,blog,kind\na,b,ban\n"}, "must be one of block, mute"),
        ({"activity_csv": "user,kind,blog\na,like,\n"}, "needs a post or a blog"),
        ({"activity_csv": "user,kind,blog,count\na,like,b,1.000\n"}, "whole number"),
        ({"taggings_csv": "user,post,tags\na,b,['x']\n"}, "row 2, column tags: looks like a JSON array"),
        ({"blogs_csv": "id,adult\na,maybe\n"}, "row 2, column adult"),
        ({"users_csv": "id,vector\na,1\nb,[NaN]\n"}, "row 3, column vector: Input should be a finite"),
        ({"users": [{"id": 1, "vector": [1]}, {"id": 2, "vector": [1, 2]}]}, "row 2, column vector: has 2"),
        ({"users": [{"id": 1, "vector": [1] * 4097}]}, "at most 4096"),
        ({"users": [{"id": 1, "bio": "x" * 500_001}]}, "at most 500000"),
    ],
)
def test_refusals_name_the_cause(site, load, files, message):
    with pytest.raises(InvalidError, match=re.escape(message)):
        load(**files)
    assert site.writes == 0
