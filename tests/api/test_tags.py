"""Tag suggestions over HTTP: what is offered, and what must never be."""

import base64
import io
from importlib.util import find_spec

import pytest
from PIL import Image

from tests.api.conftest import TOPICS
from tests.api.service import load, ok, path, problem, retrain

MIRA, POND = "ponds-author-0", "ponds-0"
SECRET_TEXT = "newt lily heron confession"


def suggestions(client, **asked):
    found = ok(client.post("/recommend/tags", json=asked))["tags"]
    scores = [entry["score"] for entry in found]
    assert scores == sorted(scores, reverse=True)
    assert all(0 <= score <= 1 for score in scores)
    assert len({entry["tag"].casefold() for entry in found}) == len(found)
    return found


def tags(client, **asked):
    return [entry["tag"] for entry in suggestions(client, **asked)]


def on_every_path(client, tag, **asked):
    """Everything that an asker can be told, through each kind of question that might lead to a tag."""
    ways = [{}, {"prefix": tag[:1]}, {"prefix": tag}, {"text": SECRET_TEXT}, {"tags": ["ponds"]}]
    ways += [{"text": SECRET_TEXT, "prefix": tag[:2]}, {"post": "post-ponds-1"}]
    found = [entry for way in ways for entry in suggestions(client, k=100, **way, **asked)]
    return {name for entry in found for name in (entry["tag"], *entry["reason"]["tags"])}


def write(client, blogs, tags, **fields):
    for blog in blogs:
        client.store("posts", f"post-{blog}", blog=blog, text=SECRET_TEXT, tags=tags, **fields)


def ponds(*numbers):
    return [f"ponds-{number}" for number in numbers]


def test_an_empty_site_suggests_nothing(client):
    reply = ok(client.get("/recommend/tags"))
    assert (reply["model"], reply["tags"]) == (None, [])
    assert tags(client, user="nobody", blog="none", post="no", text="hello", tags=["a"], prefix="a") == []


def test_no_input_gives_popular_tags_with_or_without_a_model(either):
    found = suggestions(either)
    assert {entry["tag"] for entry in found} == set(TOPICS)
    assert {entry["reason"]["kind"] for entry in found} == {"popular"}
    assert tags(either, user="unknown", post="unknown") == tags(either)


def test_each_source_leads_to_its_tag_and_is_named_as_the_reason(site):
    site.event("follow", "lurker", "chess-3")
    site.store("users", "newcomer", interests=["Cycling"])
    write(site, ponds(1, 2), ["Axolotl"])
    cases = [
        ({"text": "<p>dough and <b>yeast</b> in the oven</p>"}, "baking", "similar_posts"),
        ({"text": "some thoughts on axolotls"}, "Axolotl", "in_draft"),
        ({"blog": POND}, "ponds", "habit"),
        ({"user": MIRA}, "ponds", "habit"),
        ({"user": "lurker"}, "chess", "followed"),
        ({"user": "newcomer"}, "Cycling", "interests"),
    ]
    for asked, tag, kind in cases:
        best = suggestions(site, **asked)[0]
        assert (best["tag"], best["reason"]["kind"]) == (tag, kind), asked


def test_get_and_post_give_the_same_list(site):
    reply = ok(site.get("/recommend/tags", params={"text": "rook pawn", "tags": ["ponds", "baking"], "k": 2}))
    assert [entry["tag"] for entry in reply["tags"]] == tags(
        site, text="rook pawn", tags=["ponds", "baking"], k=2
    )
    assert [entry["tag"] for entry in reply["tags"]] == ["chess", "cycling"]


@pytest.mark.parametrize("k", [0, 101, "many"])
@pytest.mark.only_on("sqlite")
def test_a_bad_length_is_refused(client, k):
    assert "k" in str(problem(client.post("/recommend/tags", json={"k": k}), 422))


def test_a_tag_used_a_second_ago_is_offered_on_every_worker(either, trained, serve):
    other = serve(trained)
    assert "Frogspawn" not in tags(other, user=MIRA)
    either.store("posts", "fresh", blog=POND, tags=["Frogspawn"])
    for asked in ({"user": MIRA}, {"blog": POND, "text": "dough oven crumb"}, {"blog": POND, "prefix": "fr"}):
        assert "Frogspawn" in tags(other, **asked)
        assert "Frogspawn" in tags(other, k=2, **asked)

    either.events([{"kind": "tag", "user": "visitor", "post": "chess-1", "tags": ["Zugzwang"]}])
    assert "Zugzwang" in tags(other, user="visitor", text="saddle")


def test_a_tag_comes_back_once_in_the_authors_spelling_and_never_when_chosen(either):
    write(either, ponds(1, 2, 3), ["pondlife"])
    write(either, [POND], ["PondLife"])
    assert tags(either, user=MIRA, prefix="#PONDL") == ["PondLife"]
    assert tags(either, user="ponds-reader-0", prefix="pondl") == ["pondlife"]
    for draft in ({"tags": ["#PONDLIFE"]}, {"text": "What a day. #PONDLIFE"}):
        assert "PondLife" not in tags(either, user=MIRA, k=100, **draft) + tags(
            either, user=MIRA, prefix="p", **draft
        )


@pytest.mark.only_on("sqlite")
def test_one_authors_typo_stays_with_them_until_they_dismiss_it(trained, tmp_path, serve):
    blogs = [f"{topic}-{number}" for topic in ("ponds", "chess") for number in range(1, 21)]
    right = [
        {"id": f"right-{blog}", "blog": blog, "text": "brush", "tags": ["watercolour"]} for blog in blogs
    ]
    wrong = [{"id": f"wrong-{n}", "blog": POND, "text": "brush", "tags": ["watercolur"]} for n in range(50)]
    load(tmp_path / "more", posts=right + wrong)
    retrain(trained)
    site = serve(trained)
    assert tags(site, user="baking-author-1", prefix="water") == ["watercolour"]
    assert "watercolur" not in tags(site, user="baking-author-1", text="brush", k=100)
    assert tags(site, user=MIRA, prefix="water") == ["watercolur", "watercolour"]

    site.events([{"kind": "dismiss", "user": MIRA, "tags": ["#Watercolur"]}])
    assert tags(site, user=MIRA, prefix="water") == tags(site, blog=POND, prefix="water") == ["watercolour"]
    assert "watercolur" not in on_every_path(site, "watercolur", user=MIRA)


def test_one_other_authors_tag_needs_to_be_on_the_post_or_in_the_draft(either):
    write(either, ponds(2), ["axolotl"])
    either.store("blogs", "side", owner="ponds-author-2")
    write(either, ["side"], ["axolotl"])
    assert "axolotl" not in on_every_path(either, "axolotl", user=MIRA)
    assert "axolotl" not in on_every_path(either, "axolotl", user=MIRA, blog="ponds-2")
    assert "axolotl" in tags(either, user=MIRA, post="post-ponds-2", k=10)
    assert "axolotl" in tags(either, user=MIRA, text="My Axolotl, asleep", k=10)


@pytest.mark.parametrize("tag", ["slow living", "🐸", "crème brûlée", "日本の庭", "c++"])
@pytest.mark.only_on("sqlite")
def test_tags_in_any_script_are_matched_and_returned_whole(either, tag):
    write(either, ponds(1, 2), [tag])
    assert tag in tags(either, prefix=tag[:2].upper())
    assert tags(either, text=f"今日は {tag.upper()} です")[0] == tag
    assert tag not in tags(either, tags=[tag.upper()], k=100)


def test_a_prefix_follows_the_draft_and_respects_a_final_space(site):
    assert tags(site, prefix="c", text="gambit rook") == ["chess", "cycling"]
    assert tags(site, prefix="c", text="saddle pedal") == ["cycling", "chess"]
    write(site, ponds(1, 2), ["new york", "newts"])
    assert tags(site, prefix="new ") == ["new york"]


@pytest.mark.only_on("sqlite")
def test_private_tags_reach_their_author_alone_and_stay_out_of_the_model(site, trained):
    write(site, ponds(1, 2, 3), ["heartbreak"], private=True)
    site.await_model(retrain(trained))
    for asker in (
        {},
        {"user": MIRA},
        {"user": MIRA, "blog": "ponds-1"},
        {"user": "unknown", "blog": "ponds-1"},
    ):
        assert "heartbreak" not in on_every_path(site, "heartbreak", **asker)
        assert "heartbreak" not in tags(site, text="heartbreak", k=100, **asker)
    for asker in ({"user": "ponds-author-1"}, {"blog": "ponds-1"}):
        assert tags(site, prefix="heart", **asker) == ["heartbreak"]
    files = [file for file in (trained.home / "model_store").rglob("*") if file.is_file()]
    assert not any(b"heartbreak" in file.read_bytes() for file in files)


def test_a_private_posts_text_shapes_nobody_elses_list(site):
    site.store("posts", "diary", blog=POND, text="gambit rook endgame", private=True)
    assert tags(site, user="stranger", post="diary") == tags(site, post="diary") == tags(site)
    assert "chess" in tags(site, user=MIRA, post="diary", k=2)


def test_a_shared_id_is_not_enough_to_see_private_tags(either):
    either.store("users", "twin")
    either.store("blogs", "twin")
    either.store("posts", "open", blog="twin", tags=["sunshine"])
    either.store("posts", "closed", blog="twin", tags=["sorrow"], private=True)
    assert tags(either, user="twin", prefix="s") == ["sunshine"]


WITHDRAWALS = {
    "private": lambda site, blog: site.change("posts", f"post-{blog}", private=True),
    "retagged": lambda site, blog: site.change("posts", f"post-{blog}", tags=["other"]),
    "undiscoverable": lambda site, blog: site.change("blogs", blog, discoverable=False),
    "post deleted": lambda site, blog: site.erase("posts", f"post-{blog}"),
    "blog deleted": lambda site, blog: site.erase("blogs", blog),
    "owner deleted": lambda site, blog: site.erase("users", blog.replace("-", "-author-")),
}


def test_what_is_withdrawn_after_training_is_gone_from_every_worker(site, trained, serve):
    blogs = {how: ponds(2 * number + 1, 2 * number + 2) for number, how in enumerate(WITHDRAWALS)}
    for how, pair in blogs.items():
        write(site, pair, [f"secret {how}", "ponds"])
    site.await_model(retrain(trained))
    other = serve(trained)
    for how, withdraw in WITHDRAWALS.items():
        assert f"secret {how}" in on_every_path(other, "secret", user=MIRA)
        for blog in blogs[how]:
            withdraw(site, blog)
        assert f"secret {how}" not in on_every_path(other, "secret", user=MIRA)
    assert tags(serve(trained), text=" ".join(f"secret {how}" for how in blogs), prefix="s") == []

    for blog in blogs["undiscoverable"]:
        site.change("blogs", blog, discoverable=True)
    assert tags(other, prefix="s") == ["secret undiscoverable"]


def test_taggings_are_as_public_as_their_post_and_go_with_their_user(either):
    for post, tag in (("chess-1", "gem"), ("chess-2", "grim")):
        either.events([{"kind": "tag", "user": user, "post": post, "tags": [tag]} for user in ("ann", "bo")])
    assert set(tags(either, prefix="g")) == {"gem", "grim"}
    either.change("blogs", "chess-1", discoverable=False)
    either.erase("users", "bo")
    assert tags(either, prefix="g") == []


def test_blogs_without_a_record_stop_counting_once_the_site_imports_records(client, tmp_path):
    write(client, ["one", "two"], ["maybe private"])
    assert tags(client) == ["maybe private"]
    load(tmp_path / "records", blogs=[{"id": "three"}])
    assert tags(client) == []


def test_a_banned_tag_leaves_every_path_at_once_even_for_its_author(either):
    write(either, ponds(0, 1, 2), ["Spam", "ponds"])
    assert "Spam" in on_every_path(either, "spam", user=MIRA)
    ok(either.put(path("/banned-tags", "#SPAM")))
    assert "Spam" not in on_every_path(either, "spam", user=MIRA) | on_every_path(either, "spam")
    assert "Spam" not in str(suggestions(either, user=MIRA, tags=["spam"], k=100))
    ok(either.delete(path("/banned-tags", "spam")))
    assert tags(either, prefix="sp") == ["Spam"]


def test_tags_used_mostly_by_adult_blogs_need_asking_for(either):
    write(either, ponds(1, 2, 3), ["racy", "ponds"])
    for blog in ponds(1, 2):
        either.change("blogs", blog, adult=True)
    for asker in ({}, {"user": MIRA}, {"blog": "ponds-1"}):
        offered = on_every_path(either, "racy", **asker)
        assert "ponds" in offered
        assert "racy" not in offered
    assert tags(either, prefix="ra", adult=True) == ["racy"]
    assert tags(either.browser(user=MIRA), prefix="ra", adult=True) == []
    assert tags(either.browser(user=MIRA, adult=True), prefix="ra") == ["racy"]


def test_a_token_acts_for_its_user_and_on_their_blogs_alone(site):
    write(site, [POND], ["heartbreak"], private=True)
    browser, visitor = site.browser(user=MIRA), site.browser()
    for own in ({}, {"blog": POND}, {"post": f"post-{POND}"}):
        assert "heartbreak" in tags(browser, **own)
    for field in ("user", "blog", "post"):
        assert field in str(problem(browser.post("/recommend/tags", json={field: "chess-1"}), 403))
        problem(visitor.post("/recommend/tags", json={field: POND}), 403)
    assert set(tags(visitor)) == set(TOPICS)


def test_a_token_cannot_tell_a_hidden_post_from_an_unknown_one(site):
    write(site, ["chess-1"], ["heartbreak"], private=True)
    write(site, ["chess-2"], ["heartbreak"])
    site.change("blogs", "chess-2", discoverable=False)
    for browser in (site.browser(user=MIRA), site.browser()):
        unknown = suggestions(browser, post="no-such-post")
        assert suggestions(browser, post="post-chess-1") == unknown
        assert suggestions(browser, post="post-chess-2") == unknown


def test_a_side_blogs_habits_stay_off_the_main_blog(either):
    either.change("blogs", POND, primary=True)
    either.store("blogs", "side", owner=MIRA)
    write(either, ["side"], ["fanfic"])
    assert "fanfic" not in tags(either, user=MIRA, blog=POND, k=100)
    assert tags(either, user=MIRA, blog="side")[0] == "fanfic"


@pytest.mark.only_on("sqlite")
def test_chosen_tags_bring_their_companions(site, trained):
    write(site, [f"chess-{number}" for number in range(8)], ["Sicilian", "Najdorf"])
    site.await_model(retrain(trained))
    best = suggestions(site, tags=["#sicilian"])[0]
    assert (best["tag"], best["reason"]) == (
        "Najdorf",
        {"kind": "related", "blogs": [], "tags": ["Sicilian"]},
    )


def picture(size):
    file = io.BytesIO()
    Image.new("1", size).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.only_on("sqlite")
def test_a_broken_or_oversized_picture_is_refused_with_its_cause(client):
    cases = [
        ("not base64!", 422, "base64"),
        (picture((9, 9))[:60], 422, "whole"),
        (picture((7100, 7100)), 413, "megapixels"),
    ]
    for image, status, cause in cases:
        refusal = str(problem(client.post("/recommend/tags", json={"images": [image]}), status))
        assert cause in refusal
        assert "images" in refusal


@pytest.mark.only_on("sqlite")
def test_a_picture_is_answered_or_else_the_missing_extra_is_named(client):
    response = client.post("/recommend/tags", json={"images": [picture((9, 9))]})
    if find_spec("torch") and find_spec("transformers"):
        assert ok(response)["tags"] == []
    else:
        assert "blogroll[images]" in str(problem(response, 422))
