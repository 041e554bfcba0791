"""The key, browser tokens and other origins."""

import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from blogroll.api.keys import api_key
from blogroll.settings import Settings
from tests.api.service import Site, eventually, ids, ok, problem

pytestmark = pytest.mark.only_on("sqlite")

READER = "ponds-reader-0"


def operations(site):
    paths = ok(site.get("/openapi.json"))["paths"]
    return [(method, re.sub(r"{.*}", READER, path)) for path, methods in paths.items() for method in methods]


@pytest.mark.parametrize("blank", ["", "  "])
def test_a_blank_key_means_a_generated_one_that_only_its_owner_can_read(settings, monkeypatch, blank):
    monkeypatch.setenv("BLOGROLL_API_KEY", blank)
    with ThreadPoolExecutor(4) as threads:
        (key,) = set(threads.map(api_key, [Settings()] * 8))
    assert len(key) >= 32
    assert stat.S_IMODE((settings.home / "api_key").stat().st_mode) == 0o600

    monkeypatch.setenv("BLOGROLL_API_KEY", "chosen")
    assert api_key(Settings()) == "chosen"


def test_every_route_but_the_open_ones_needs_the_key(client):
    closed = [(method, path) for method, path in operations(client) if path not in ("/healthz", "/readyz")]
    assert len(closed) > 20
    wrong = [
        None,
        "Bearer",
        "Bearer wrong",
        f"Basic {client.key}",
        f"Bearer {client.key[:-1]}",
        b"Bearer \xe9",
    ]
    with Site(client.port, None) as stranger:
        for method, path in [*closed, ("get", "/no-such-route")]:
            for header in wrong:
                response = stranger.request(method, path, headers={"Authorization": header} if header else {})
                problem(response, 401)
                assert response.headers["www-authenticate"] == "Bearer"
        for path in ("/healthz", "/readyz", "/openapi.json", "/docs", "/redoc"):
            assert stranger.get(path).status_code == 200


def test_the_openapi_pages_load_nothing_from_other_hosts(client):
    with Site(client.port, None) as stranger:
        for page in ("/docs", "/redoc"):
            assets = re.findall(r'(?:src|href)="(.*?)"', stranger.get(page).text)
            assert assets
            assert all(asset.startswith("/") and stranger.get(asset).status_code == 200 for asset in assets)


def test_a_token_reaches_only_suggestions_and_events(client):
    browser = client.browser(user=READER)
    allowed = {
        path for method, path in operations(client) if browser.request(method, path).status_code != 403
    }
    assert allowed == {
        *("/recommend/blogs", f"/recommend/blogs/{READER}", f"/similar/blogs/{READER}", "/recommend/tags"),
        *("/events", "/healthz", "/readyz"),
    }


def test_a_token_acts_for_its_user_alone(site):
    browser, visitor = site.browser(user=READER), site.browser()
    assert (
        browser.recommend(READER)["blogs"] == browser.recommend()["blogs"] == site.recommend(READER)["blogs"]
    )
    assert browser.similar("ponds-1")["blogs"] == site.similar("ponds-1", user=READER)["blogs"]
    assert visitor.recommend()["basis"] == "popular"
    for caller in (browser, visitor):
        assert problem(caller.get("/recommend/blogs/chess-reader-0"), 403)["field"] == "user"
        assert problem(caller.get("/similar/blogs/ponds-1?user=chess-reader-0"), 403)["field"] == "user"
        assert problem(caller.get("/recommend/blogs?among=ponds-1"), 403)["field"] == "among"


def test_a_token_learns_nothing_from_an_undiscoverable_blog(site):
    site.change("blogs", "chess-1", discoverable=False)
    visitor = site.browser()
    problem(visitor.get("/similar/blogs/chess-1"), 404)
    assert visitor.recommend(seeds=["chess-1"])["blogs"] == visitor.recommend()["blogs"]


def test_a_token_gets_adult_blogs_only_as_issued(client):
    client.store("blogs", "racy", adult=True)
    assert client.browser().everything(adult=True) == []
    assert client.browser(adult=True).everything() == ["racy"]
    assert client.browser(adult=True).everything(adult=False) == []


def test_a_token_reports_only_its_users_dismissals_and_sightings(client):
    for blog in ("pond", "moor"):
        client.store("blogs", blog)
    browser = client.browser(user="ann")
    for refused in ({"kind": "follow"}, {"kind": "block"}, {"user": "bob"}, {"post": "p"}):
        problem(
            browser.post("/events", json={"events": [{"kind": "dismiss", "blog": "moor"} | refused]}), 403
        )

    sent = [{"kind": kind, "blog": "pond"} for kind in ("impression", "click", "dismiss")]
    assert browser.events(sent) == {"accepted": 3, "ignored": 0}
    assert browser.events([{"kind": "click", "blog": "made-up"}]) == {"accepted": 0, "ignored": 1}
    assert ids(browser.recommend()) == ["moor"]
    assert client.browser().events(sent) == {"accepted": 2, "ignored": 1}

    browser.events([{"kind": "click", "blog": "pond", "id": "1001"}])
    assert client.event("block", "bob", "pond", id="1001")["accepted"] == 1


def test_a_token_works_on_every_worker_until_it_expires_or_the_key_changes(settings, serve, monkeypatch):
    first, second = serve(settings), serve(settings)
    token = first.browser(user="ann").key
    monkeypatch.setenv("BLOGROLL_API_KEY", "another")
    assert Site(second.port, token).get("/recommend/blogs").status_code == 200
    problem(Site(serve(Settings()).port, token).get("/recommend/blogs"), 401)
    problem(Site(first.port, token[:-4] + "AAAA").get("/recommend/blogs"), 401)

    brief = first.browser(user="bob", seconds=1)
    eventually(lambda: brief.get("/metrics").status_code == 401)


def test_tokens_are_rate_limited_by_user_and_the_key_is_not(settings, serve):
    client = serve(settings.model_copy(update={"token_requests_per_minute": 3}))
    # Seven requests overrun the limit even if a new minute begins among them.
    replies = [client.browser(user="ann").get("/recommend/blogs") for _ in range(7)]
    refusal = next(reply for reply in replies if not reply.is_success)
    problem(refusal, 429)
    assert 1 <= int(refusal.headers["retry-after"]) <= 60
    assert all(reply.is_success for reply in replies[:3])
    assert client.browser(user="bob").get("/recommend/blogs").is_success


def test_only_the_listed_origins_may_read_replies(settings, serve):
    def allowed(site, origin):
        asks = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        with Site(site.port, None) as browser:
            replies = [browser.options("/events", headers={"Origin": origin, **asks})]
            replies.append(browser.get("/recommend/blogs", headers={"Origin": origin}))
        return [reply.headers.get("access-control-allow-origin") for reply in replies]

    listed = serve(settings.model_copy(update={"cors_origins": "https://a.example, https://b.example/"}))
    assert allowed(listed, "https://b.example") == ["https://b.example"] * 2
    assert allowed(listed, "https://c.example") == allowed(serve(settings), "https://a.example") == [None] * 2
