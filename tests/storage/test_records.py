import pytest
from sqlalchemy import func, select

from blogroll.errors import ConflictError, InvalidError, NotFoundError
from blogroll.storage import erasure, schema
from blogroll.storage.banned_tags import ban_tag, unban_tag
from blogroll.storage.records import delete_record, get_record
from blogroll.storage.writer import writing


def test_put_replaces_and_patch_changes_only_what_is_given(site):
    site.put("blogs", "pond", owner="mira", title="Pond", tags=["frogs"], adult=True, vector=[0.1, 2])
    patched = site.patch("blogs", "pond", title="Newts", tags=None)
    assert (patched.owner, patched.title, patched.tags, patched.adult) == ("mira", "Newts", [], True)
    assert patched.vector == [0.1, 2]
    replaced = site.put("blogs", "pond", description="Wet")
    assert (replaced.owner, replaced.title, replaced.adult, replaced.discoverable) == (
        None,
        None,
        False,
        True,
    )
    assert get_record(site.database, "blogs", "pond") == replaced


def test_only_what_exists_can_be_read_or_patched(site):
    with pytest.raises(NotFoundError):
        get_record(site.database, "users", "mira")
    with pytest.raises(NotFoundError):
        site.patch("users", "mira", bio="Hello")
    assert site.writes == 0


def test_a_repeat_takes_no_change_number(site, picture):
    for _ in range(2):
        site.put("posts", "1", blog="pond", text="Spawn", tags=["frogs"], images=[picture("red")])
        site.put("users", "mira", vector=[1.5])
        ban_tag(site.database, "#Spam")
    assert site.writes == 3
    assert site.rows("SELECT tag FROM banned_tags") == {("spam",)}
    unban_tag(site.database, "SPAM")
    assert (site.writes, site.rows("SELECT tag FROM banned_tags")) == (4, set())


def test_text_that_no_database_takes_is_replaced(site):
    assert site.put("users", "mira", bio="a\0b\ud83d", interests=["\0"]).bio == "a\ufffdb\ufffd"


@pytest.mark.parametrize("id", ["", "a\0", "\ud83d", "x" * 257])
def test_such_ids_are_refused(site, id):
    with pytest.raises(InvalidError):
        site.put("users", id)


def test_vectors_have_one_length_a_table(site):
    site.put("users", "a", vector=[1])
    site.put("users", "a", vector=[1, 2])
    site.put("users", "b", vector=[1, 2])
    site.put("users", "c", vector=[1, 2])
    site.put("blogs", "a", vector=[1, 2, 3])
    for id in "acd":
        with pytest.raises(InvalidError, match="2 and 3"):
            site.put("users", id, vector=[1, 2, 3])


def test_a_picture_goes_with_the_last_post_that_shows_it(site, picture):
    first = site.put("posts", "1", blog="pond", images=[picture("red"), picture("blue")])
    site.put("posts", "2", blog="bog", images=first.images[:1])
    site.patch("posts", "2", text="Still there")
    site.patch("posts", "1", images=[])
    assert site.rows("SELECT digest FROM pictures") == {(first.images[0],)}
    delete_record(site.database, "blogs", "bog")
    assert site.rows("SELECT digest FROM pictures") == set()
    with pytest.raises(InvalidError):
        site.put("posts", "3", blog="pond", images=first.images)


@pytest.fixture
def household(site):
    """Mira owns `pond` and `bog`, and is presumed to own `mira`. Tom reblogged and tagged her post."""
    for blog in ("pond", "bog"):
        site.put("blogs", blog, owner="mira")
    site.put("blogs", "mira")
    site.put("blogs", "tom")
    site.put("blogs", "bystander")
    site.put("posts", "1", blog="pond", text="Secret")
    site.put("posts", "2", blog="bystander")
    site.send(
        {"kind": "reblog", "user": "tom", "post": "1"},
        {"kind": "tag", "user": "tom", "post": "1", "tags": ["x"]},
        {"kind": "tag", "user": "mira", "post": "2", "tags": ["x"]},
        {"kind": "follow", "user": "tom", "blog": "pond", "variant": "b"},
        {"kind": "follow", "user": "mira", "blog": "tom"},
        {"kind": "block", "user": "mira", "blog": "tom"},
        {"kind": "dismiss", "user": "mira", "tags": ["x"]},
    )
    return site


def test_a_blog_turning_undiscoverable_marks_all_that_its_posts_reached(household):
    household.patch("blogs", "pond", discoverable=False)
    assert household.last_changed() == {
        "users": {"mira", "tom"},
        "blogs": {"pond", "bog", "mira", "tom"},
        "posts": {"1"},
    }


def test_moving_a_post_marks_both_blogs(household):
    household.patch("posts", "2", blog="bog")
    assert household.last_changed() == {"users": {"mira"}, "blogs": {"bystander", "bog"}, "posts": {"2"}}


def test_an_arriving_user_marks_their_namesake(household):
    household.put("users", "bystander")
    assert household.last_changed()["blogs"] == {"bystander"}


def test_deleting_a_user_takes_their_blogs_posts_and_edges(household):
    delete_record(household.database, "users", "mira")
    assert household.last_changed() == {
        "users": {None, "tom"},
        "blogs": {None, "mira", "tom"},
        "posts": {None, "2"},
    }
    assert household.rows("SELECT id FROM blogs WHERE NOT deleted") == {("mira",), ("tom",), ("bystander",)}
    assert household.rows("SELECT text FROM posts") == {(None,)}
    for table in ("follows", "blocks", "activity", "taggings", "dismissed_tags", "exposures", "purges"):
        assert household.rows(f"SELECT * FROM {table}") == set()


def test_a_deleted_id_is_barred_until_it_is_put_and_then_inherits_nothing(household):
    delete_record(household.database, "blogs", "pond")
    late = {"kind": "follow", "user": "newcomer", "blog": "pond"}
    assert household.send(late, {"kind": "like", "user": "tom", "post": "1"}) == (0, 2)
    assert household.rows("SELECT id FROM users") == {("mira",), ("tom",)}
    with pytest.raises(ConflictError):
        household.put("posts", "9", blog="pond")
    assert household.put("blogs", "pond").owner is None
    assert household.send(late) == (1, 0)
    assert household.edges("follows") == {("newcomer", "pond"), ("mira", "tom")}


def test_an_interrupted_purge_is_finished_later_in_batches(site, monkeypatch):
    monkeypatch.setattr(erasure, "ROWS_AT_ONCE", 7)
    site.send(*({"kind": "follow", "user": n, "blog": blog} for n in range(30) for blog in ("hub", "other")))
    with writing(site.database) as writer:
        erasure.erase(writer, "blogs", ["hub"])
    erasure.purge(site.database)
    with site.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.follows)) == 30
