"""The dashboard over plain HTTP."""

import re
import time
from contextlib import closing

import pytest

from blogroll.dashboard.sessions import COOKIE, SESSION_SECONDS, Sessions
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore
from blogroll.storage.reading import read_site
from tests.api.service import Site, problem
from tests.republishing import republish

PAGES = ["/dashboard", *(f"/dashboard/{page}" for page in ("playground", "models", "experiments"))]
ACTIONS = [
    f"/dashboard/{action}"
    for action in (
        *("models/activate", "models/rollback", "models/unpin", "experiments/start", "experiments/stop"),
        *("playground/tags", "sign-out"),
    )
]
HTML = {"Accept": "text/html"}


def words(response, status=200):
    assert response.status_code == status, response.text
    return " ".join(re.sub("<[^>]*>", " ", response.text).split())


def signed_in(site):
    visitor = Site(site.port, None)
    assert visitor.post("/dashboard/sign-in", data={"key": site.key}).status_code == 303
    return visitor


def proof_of(visitor):
    return re.search(r'name="proof" value="(.+?)"', visitor.get("/dashboard").text)[1]


def test_every_page_and_action_needs_the_key(client):
    for stranger in (Site(client.port, None), Site(client.port, "wrong"), client.browser(user="ann")):
        with stranger:
            for method, address in [
                *(("GET", page) for page in PAGES),
                *(("POST", each) for each in ACTIONS),
            ]:
                problem(stranger.request(method, address), 401)
                assert "API key" in words(stranger.request(method, address, headers=HTML), 401)
            refused = stranger.post("/dashboard/sign-in", data={"key": stranger.key or "é"}, headers=HTML)
            assert "not the API key" in words(refused, 401)
            assert not stranger.cookies


def test_an_empty_site_has_every_page_with_a_strict_policy(client):
    for page in PAGES:
        response = client.get(page)
        assert re.search("No model yet|no blog to suggest|no models yet|second version", words(response))
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]
        assert response.headers["cache-control"] == "no-store"
    assert words(client.post("/dashboard/playground/tags", data={"text": "frogs"})) == "No tag fits."


def test_the_cookie_is_confined(client):
    with Site(client.port, None) as visitor:
        sent = visitor.post(
            "/dashboard/sign-in", data={"key": client.key}, headers={"Origin": "https://a.test"}
        )
    cookie = sent.headers["set-cookie"]
    assert client.key not in cookie
    assert {"HttpOnly", "SameSite=strict", "Secure", "Path=/dashboard"} <= set(cookie.split("; "))

    visitor, other = signed_in(client), signed_in(client)
    ticket = visitor.cookies[COOKIE]
    problem(visitor.get("/metrics", headers={"Cookie": f"{COOKIE}={ticket}"}), 401)
    problem(visitor.get("/recommend/blogs", headers={"Authorization": f"Bearer {ticket}"}), 401)
    problem(visitor.get("/dashboard", headers={"Sec-Fetch-Site": "same-site"}), 401)
    for action in ACTIONS:
        for form in ({}, {"proof": proof_of(other)}):
            problem(visitor.post(action, data=form), 403)


def test_signing_out_ends_that_session_on_every_worker(settings, serve):
    here, there = serve(settings), serve(settings)
    visitor, other = signed_in(here), signed_in(here)
    ticket = visitor.cookies[COOKIE]

    def status(ticket):
        with Site(there.port, None) as copy:
            return copy.get("/dashboard", headers={"Cookie": f"{COOKIE}={ticket}"}).status_code

    assert status(ticket) == 200
    assert visitor.post("/dashboard/sign-out", data={"proof": proof_of(visitor)}).status_code == 303
    assert not visitor.cookies
    assert (status(ticket), status(other.cookies[COOKIE])) == (401, 200)
    problem(visitor.post("/dashboard/sign-in", data={"key": ticket}), 401)


def test_signing_in_leads_only_to_the_dashboard(client):
    for wanted in ("//elsewhere.test/dashboard/", "https://elsewhere.test", "/dashboard.test", ""):
        sent = client.post("/dashboard/sign-in", data={"key": client.key, "wanted": wanted})
        assert sent.headers["location"] == "/dashboard"


def test_a_ticket_is_for_one_key_one_database_and_twelve_hours(database, tmp_path, monkeypatch):
    sessions = Sessions("key", database)
    ticket = sessions.issue()
    assert sessions.is_ticket(ticket)
    assert not Sessions("another", database).is_ticket(ticket)
    with closing(Database.open(Settings(home=tmp_path / "theirs"))) as theirs:
        assert not Sessions("key", theirs).is_ticket(ticket)
    assert not any(map(sessions.is_ticket, ["", "é", ticket[:-1], sessions.proof_for(ticket)]))
    later = time.time() + SESSION_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert not sessions.is_ticket(ticket)


def test_the_overview_counts_data_traffic_and_follows(site):
    reply = site.recommend("ponds-reader-1", k=4)
    seen = [
        {"user": "ponds-reader-1", "blog": blog["id"], "recommendation": reply["id"]}
        for blog in reply["blogs"]
    ]
    site.events([*(row | {"kind": "impression"} for row in seen), seen[0] | {"kind": "follow"}])
    site.event("impression", "ponds-reader-2", "chess-1", variant="ours")
    site.event("impression", "ponds-reader-2", None, tags=["chess"])
    page = words(site.get("/dashboard"))
    assert "Users 260 Blogs 100 Follows 1,121 Posts 100" in page
    assert "4 impressions and 0 clicks" in page
    assert "25.0% follows per impression" in page
    assert f"Serving {reply['model']}" in page
    assert re.search(r"Blog lists [\d.,]+ ms on average 1 ", page)
    assert re.search(r"recall@10, [\d,]+ questions 0\.\d{3} 0\.\d{3}", page)


def test_the_playground_shows_what_the_real_events_would_and_stores_nothing(site, database):
    def listed(**scene):
        return re.findall('data-id="(.*?)"', site.get("/dashboard/playground", params=scene).text)

    def real():
        return [blog["id"] for blog in site.recommend("ponds-reader-1")["blogs"]]

    def change():
        with database.read() as connection:
            return read_site(connection).change

    before, first = change(), listed(user="ponds-reader-1")
    assert first == real() == listed(user="ponds-reader-1", dismiss=first[0], undo=first[0])
    imagined = listed(user="ponds-reader-1", follow=first[0], dismiss=first[1])
    assert listed(interests="chess, ")[0].startswith("chess-")
    assert change() == before
    site.event("follow", "ponds-reader-1", first[0])
    site.event("dismiss", "ponds-reader-1", first[1])
    assert imagined == real() != first


@pytest.mark.parametrize(
    ("address", "form", "status", "cause"),
    [
        ("models/activate", {"version": "../x"}, 404, "There is no model"),
        ("models/rollback", {}, 404, "no earlier model"),
        ("experiments/start", {"variant": "x", "percent": "half"}, 422, "percent:"),
        ("experiments/start", {"variant": "x", "percent": "nan"}, 422, "share"),
        ("experiments/start", {}, 422, "either a model version or a variant"),
        ("playground/tags", {"text": "x" * 500_001}, 422, "text:"),
        ("playground/tags", {str(number): "x" for number in range(99)}, 422, "fields"),
    ],
)
def test_a_bad_form_gets_a_page_that_names_the_cause(client, address, form, status, cause):
    assert cause in words(client.post(f"/dashboard/{address}", data=form, headers=HTML), status)


def test_a_corrupt_model_is_shown_as_such_and_cannot_be_activated(site, trained):
    store = ModelStore.open(trained)
    active, broken = store.active(), republish(trained)
    (store.shelf.folder / broken / "manifest.json").write_text("{")
    assert f"{broken} Corrupt" in words(site.get("/dashboard/models"))
    assert "corrupt" in words(site.post(ACTIONS[0], data={"version": broken}, headers=HTML), 500)
    assert store.active() == active
