"""The dashboard and the web components, in Chromium."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select

from blogroll.dashboard.sessions import Sessions
from blogroll.dashboard.sign_in import sign_in_link
from blogroll.storage.experiments import start_experiment
from blogroll.storage.model_store import ModelStore
from blogroll.storage.schema import blogs, dismissed_tags, exposures
from tests.api.service import eventually, ids, ok
from tests.republishing import republish

MARKUP = '"><img src=x onerror=alert(1)>'
READER = "ponds-reader-1"
PATIENCE_MS = 60_000
MANUAL = Path(__file__).parents[2] / "docs/widgets.md"


@pytest.fixture(scope="module")
def chromium(program):
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=[only_loopback, "--disable-quic", "--disable-gpu"]
        )


@pytest.fixture
def page(chromium):
    """A page on which no script may fail, raise a dialog, or run into the content security policy."""
    faults = []
    with chromium.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def dashboard(page, site):
    page.goto(f"{site.base_url}/dashboard")
    page.get_by_label("API key").fill(site.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    return page


class Host(BaseHTTPRequestHandler):
    """A blogging site on an origin of its own."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(self.server.html.encode())

    def do_POST(self):
        self.server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.url, server.received, server.status = f"http://127.0.0.1:{server.server_port}", [], 204
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def service(trained, serve, host):
    return serve(trained.model_copy(update={"cors_origins": host.url}))


@pytest.fixture
def embed(page, host, service):
    """Opens the manual's own example on the host."""

    def open_as(token, before=""):
        example = re.search(r"```html\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        example = example.replace("https://blogroll.example.org", str(service.base_url))
        host.html = before + example.replace("TOKEN", token)
        page.goto(host.url)

    return open_as


def reported(database, kind):
    """The blog of each event of this kind, or None for one about tags."""
    named = exposures.outerjoin(blogs, blogs.c.key == exposures.c.blog)
    query = (
        select(blogs.c.id)
        .select_from(named)
        .where(exposures.c.kind == kind, exposures.c.recommendation != "")
    )
    with database.read() as connection:
        return list(connection.scalars(query))


def test_a_link_signs_in_and_leaves_no_ticket_behind(page, client, database):
    sessions = Sessions(client.key, database)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(sign_in_link(str(client.base_url), sessions), wait_until="commit")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert page.url == f"{client.base_url}/dashboard"
    assert all(url.startswith(str(client.base_url)) and "ticket" not in url for url in asked)
    assert page.evaluate("document.cookie") == ""
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_shared_link_survives_signing_in(page, client):
    link = f"{client.base_url}/dashboard/playground?interests=a%26b&follow=c"
    page.goto(link)
    for key in ("mistyped", client.key):
        with page.expect_navigation():
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
    expect(page).to_have_url(link)


def test_the_playground_works_by_keyboard(dashboard):
    page = dashboard
    page.get_by_role("link", name="Playground").press("Enter")
    page.get_by_label("interests").fill("chess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Blogs for a newcomer")).to_be_visible()
    page.get_by_label("Draft").fill("the dough and the yeast in the oven")
    expect(page.locator("#tags b").first).to_have_text("baking")

    titles = page.locator("#list li b")
    first = titles.first.inner_text()
    assert first.startswith("Chess")
    page.get_by_role("button", name=f"Follow {first}", exact=True).press("Enter")
    expect(page.get_by_text("From follows")).to_be_visible()
    second = titles.first.inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Dismissed {second}")).to_be_visible()
    assert titles.count() == 10
    assert {first, second}.isdisjoint(titles.all_inner_texts())
    expect(page.get_by_label("Draft")).not_to_have_value("")

    page.reload()
    page.get_by_text(f"Followed {first}").press("Enter")
    expect(page.get_by_text("From the profile")).to_be_visible()


def test_models_are_compared_tried_activated_and_rolled_back(dashboard, site, trained):
    page, old, new = dashboard, ModelStore.open(trained).active(), republish(trained)
    page.get_by_role("link", name="Experiments").click()
    page.get_by_role("button", name="Start with this model").click()
    expect(page.get_by_text(f"B: {new}")).to_be_visible()
    expect(page.get_by_text("Running", exact=True)).to_be_visible()

    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name=f"Compare {new}").click()
    expect(page.locator("#comparison")).to_contain_text(re.compile(f"{new}.*recall@10", re.DOTALL))
    page.get_by_role("button", name=f"Activate {new}").click()
    site.await_model(new)
    page.get_by_role("button", name=f"Roll back to {old}").click()
    site.await_model(old)
    page.get_by_role("button", name="Unpin").click()
    expect(page.locator(".badge")).to_have_text("Active")

    page.get_by_role("link", name="Experiments").click()
    expect(page.locator(".badge")).to_contain_text("Stopped")


def test_markup_stays_text_and_every_page_fits_a_phone(dashboard, site, database):
    page, long = dashboard, MARKUP + "w" * 150
    top = ids(site.recommend(READER))[0]
    site.change("blogs", top, title=long)
    site.store("users", MARKUP, interests=[MARKUP])
    start_experiment(database, 0.5, variant=long)
    page.set_viewport_size({"width": 360, "height": 740})
    for address, shown in {
        "": "Overview",
        "/models": "Versions",
        "/experiments": long,
        f"/playground?user={READER}": long,
        f"/playground?user={READER}&follow={top}": long,
        f"/playground?user={quote(MARKUP)}&interests={quote(MARKUP)}": f"Interests: {MARKUP}",
    }.items():
        page.goto(f"{site.base_url}/dashboard{address}")
        assert shown in page.locator("main").inner_text()
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    page.get_by_label("Draft").fill("anything")
    expect(page.locator("#tags")).to_contain_text(MARKUP)


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"], ids=["another site", "another port"])
def test_another_origin_cannot_use_the_cookie(dashboard, site, trained, host, name):
    host.html = (
        f'<form method="post" action="{site.base_url}/dashboard/models/unpin"><button>Go</button></form>'
    )
    dashboard.goto(f"http://{name}:{host.server_port}")
    dashboard.get_by_role("button").click()
    expect(dashboard.get_by_label("API key")).to_be_visible()
    assert ModelStore.open(trained).pointer().pinned


def test_who_to_follow_reports_what_happens(page, embed, service, host, database):
    service.change("blogs", ids(service.recommend(READER))[0], title=MARKUP)
    shown = ids(service.recommend(READER, k=5))
    embed(service.browser(user=READER).key, before='<div style="height: 200vh"></div>')
    rows = page.locator("[part=blog]")
    expect(rows).to_have_count(5)
    expect(page.get_by_role("heading")).to_have_text("Who to follow")
    expect(page.get_by_role("link", name=MARKUP)).to_be_attached()
    assert page.locator("img").count() == 0
    page.wait_for_timeout(600)
    assert reported(database, "impression") == []
    page.get_by_role("button", name="Publish").scroll_into_view_if_needed()
    eventually(lambda: sorted(filter(None, reported(database, "impression"))) == sorted(shown))

    follow, host.status = rows.first.locator("[part=follow]"), 500
    with page.expect_response("**/follow"):
        follow.click()
    expect(follow).to_be_enabled()
    expect(follow).to_have_text("Follow")
    host.status = 204
    follow.click()
    expect(follow).to_have_text("Following")
    assert [(each["blog"], bool(each["recommendation"])) for each in host.received] == [(shown[0], True)] * 2

    rows.nth(1).locator("[part=dismiss]").press("Enter")
    page.keyboard.press("Enter")
    eventually(lambda: set(shown[1:3]).isdisjoint(service.everything(READER)))
    expect(rows).to_have_count(5)
    assert len(set(rows.locator("[part=title]").all_inner_texts())) == 5

    rows.nth(1).get_by_role("link").click()
    expect(page).to_have_url(f"{host.url}/blogs/{shown[3]}")
    assert eventually(lambda: reported(database, "click")) == [shown[3]]


def test_the_tag_box_suggests_completes_and_fills_the_form(page, embed, service, database):
    service.store("posts", "mine", blog="ponds-1", text="notes", tags=[MARKUP])
    embed(service.browser(user="ponds-author-1").key)
    box = page.get_by_label("Add a tag")
    page.get_by_role("button", name=f"Add {MARKUP}").click()
    page.locator("#draft").fill("the dough and the yeast in the oven")
    page.get_by_role("button", name="Never suggest baking").click()

    box.fill("che")
    expect(page.locator("[part=add]")).to_have_text(["chess"])
    box.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("#Frogs, frogs\nmistake\n")
    page.keyboard.press("Backspace")
    expect(page.locator("[part=tag]")).to_have_count(3)
    assert page.locator("img").count() == 0
    eventually(
        lambda: reported(database, "click") == [None, None] and None in reported(database, "impression")
    )
    with database.read() as connection:
        assert list(connection.scalars(select(dismissed_tags.c.tag))) == ["baking"]

    box.fill("not entered")
    page.get_by_role("button", name="Publish").click()
    page.wait_for_url("**/publish?*")
    assert page.evaluate("new URLSearchParams(location.search).getAll('tags')") == [
        MARKUP,
        "chess",
        "frogs",
        "not entered",
    ]


def test_the_list_tells_the_page_of_a_bad_token_and_of_its_own_turn(page, embed, service, database):
    listen = """<script>
      addEventListener("blogroll-error", (event) => document.title = event.detail.status);
      addEventListener("blogroll-variant", (event) => {
        document.title = event.detail.variant;
        event.preventDefault();
      });
    </script>"""

    def give(**user):
        token = ok(service.post("/tokens", json=user))["token"]
        page.locator("blogroll-blogs").evaluate("(list, token) => list.setAttribute('token', token)", token)

    embed("expired", before=listen)
    expect(page).to_have_title("401")
    expect(page.get_by_role("heading")).to_have_count(0)
    give()
    expect(page.get_by_role("heading")).to_have_text("Popular blogs")
    page.locator("blogroll-blogs [part=dismiss]").first.click()
    eventually(lambda: len(set(filter(None, reported(database, "impression")))) == 6)

    start_experiment(database, 1 - 1e-9, variant="ours")
    eventually(lambda: "variant" in service.recommend(READER))
    give(user=READER)
    expect(page).to_have_title("ours")
    expect(page.locator("[part=blog]")).to_have_count(0)
