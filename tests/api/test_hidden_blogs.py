"""A browser cannot tell a blog that may not be suggested from one that does not exist."""

import pytest

from tests.api.service import ok

READER = "ponds-reader-0"
HIDINGS = {
    "undiscoverable": lambda site: site.store("blogs", "secret", tags=["ponds"], discoverable=False),
    "without a record": lambda site: site.event("follow", "chess-reader-0", "secret"),
    "deleted": lambda site: site.erase("blogs", "secret"),
}


@pytest.mark.parametrize("hide", HIDINGS.values(), ids=HIDINGS)
def test_a_token_gets_the_same_replies_for_both(site, hide):
    hide(site)
    browser = site.browser(user=READER)

    def replies(blog):
        events = [
            {"kind": kind, "blog": blog, "id": kind + blog} for kind in ("impression", "click", "dismiss")
        ]
        return (
            browser.events(events),
            browser.events(events),
            browser.recommend()["blogs"],
            ok(browser.post("/recommend/tags", json={"blog": blog}))["tags"],
            browser.get(f"/similar/blogs/{blog}").status_code,
        )

    unknown = replies("made-up")
    assert replies("secret") == unknown
    assert unknown[0] == {"accepted": 0, "ignored": 3}


def test_the_site_itself_still_reports_events_about_a_hidden_blog(client):
    client.store("blogs", "secret", discoverable=False)
    assert client.event("dismiss", READER, "secret") == {"accepted": 1, "ignored": 0}
