"""A kernel takes seconds to compile, so a worker must have all of them before its first request."""

import shutil

import pytest

from tests.api.conftest import PRESENT
from tests.api.service import ok, serving_command

READER = "ponds-reader-0"


def ask_in_every_way(site):
    for user in (None, READER, "chess-author-1", "stranger"):
        for asked in (
            {},
            {"interests": ["ponds"]},
            {"seeds": ["chess-2"]},
            {"among": ["chess-3", "ponds-4"]},
        ):
            site.recommend(user, **asked)
        for asked in ({}, {"text": "newt frog", "tags": ["chess"]}, {"text": "?"}, {"post": "chess-1"}):
            ok(site.post("/recommend/tags", json={"user": user, **asked}))
    site.everything(READER)
    site.similar("chess-1")
    site.audience("chess-1")


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("with_model", [True, False])
def test_no_request_loads_or_compiles_a_kernel(trained, tmp_path, monkeypatch, with_model):
    if not with_model:
        shutil.rmtree(trained.home / "model_store")
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    log = tmp_path / "log"
    with serving_command(trained, log) as site:
        at_start = log.read_text()
        ask_in_every_way(site)
        # Enough new blogs that candidates have to be searched for.
        for number in range(60):
            site.store("blogs", f"new-{number}", description="newt frog lily spawn algae heron dough oven")
        site.store("posts", "new", blog="new-0", text="newt", tags=["ponds", "newts"], time=PRESENT)
        for kind, blog in (("like", "new-0"), ("reblog", "chess-5"), ("dismiss", "ponds-1")):
            site.event(kind, READER, blog)
        ask_in_every_way(site)
    assert "[cache] data" in at_start
    assert "[cache]" not in log.read_text().removeprefix(at_start)
