from blogroll.demo.community import generate


def test_a_seed_gives_one_community():
    assert generate(1, 40, 30) == generate(1, 40, 30) != generate(2, 40, 30)


def test_the_community_is_consistent():
    tables = generate(users=360, blogs=360, now=1_700_000_000)
    owners = {blog["id"]: blog["owner"] for blog in tables["blogs"]}
    posted = {post["id"]: post["time"] for post in tables["posts"]}
    assert len(owners) == 360
    assert all("synthetic" in blog["description"] for blog in tables["blogs"])
    assert all(owners[follow["blog"]] != follow["user"] for follow in tables["follows"])
    assert all(posted[row["post"]] <= row["time"] <= 1_700_000_000 for row in tables["activity"])
    assert {row["kind"] for row in tables["activity"]} == {"like", "reblog"}
