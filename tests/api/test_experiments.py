"""Experiments, from the command line through real workers to the figures."""

import pytest

from blogroll.cli import main
from blogroll.serving.verdicts import Verdict
from blogroll.storage.experiments import Tally, read_experiments
from blogroll.storage.model_store import ModelStore
from blogroll.training.pipeline import train
from tests.api.service import eventually, ids
from tests.republishing import republish

READERS = [f"ponds-reader-{number}" for number in range(40)]


def begin(database, sites, *arguments):
    """Return the experiment, and the readers of each arm, once every worker has taken it up."""
    assert main(["experiments", "start", *arguments]) == 0
    with database.read() as connection:
        experiment = read_experiments(connection)[0]
    a, b = ([user for user in READERS if experiment.arm_of(user) == arm] for arm in "ab")
    for site in sites:
        eventually(lambda site=site: site.recommend(a[0])["id"].startswith(experiment.id))
    return experiment, a, b


def show_and_follow(site, user, shown, followed, **label):
    reply = site.recommend(user, k=shown)
    rows = [{"user": user, "blog": blog, **(label or {"recommendation": reply["id"]})} for blog in ids(reply)]
    site.events(
        [row | {"kind": "impression"} for row in rows] + [row | {"kind": "follow"} for row in rows[:followed]]
    )
    return rows


def verdict_of(database):
    with database.read() as connection:
        return Verdict.read(connection, read_experiments(connection)[0])


def test_each_user_stays_with_one_model_which_keeps_every_rule(trained, serve, database):
    first, old, new = serve(trained), ModelStore.open(trained).active(), republish(trained)
    _, a, b = begin(database, [first], new)
    second = serve(trained)
    for site in (first, second):
        assert [site.recommend(user)["model"] for user in a + b] == [old] * len(a) + [new] * len(b)
        assert site.browser(user=b[0]).recommend()["model"] == new
        assert site.recommend()["model"] == site.similar("ponds-1", user=b[0])["model"] == old

    for user in (a[0], b[0]):
        top = ids(second.recommend(user))
        first.events(
            [
                {"kind": kind, "user": user, "blog": blog}
                for kind, blog in zip(("follow", "block", "dismiss"), top, strict=False)
            ]
        )
        first.change("blogs", top[3], discoverable=False)
        first.erase("blogs", top[4])
        first.store("blogs", f"for-{user}", description="newt frog lily", tags=["ponds"])
        every = second.everything(user, k=30)
        assert set(top[:5]).isdisjoint(every)
        assert f"for-{user}" in every
        assert len(every) == len(set(every))

    assert main(["experiments", "stop"]) == 0
    for site in (first, second):
        eventually(lambda site=site: site.recommend(b[0])["model"] == old)


def test_the_figures_count_each_arm_and_nothing_else(site, trained, database, capsys):
    _, a, b = begin(database, [site], republish(trained))
    rows = show_and_follow(site, a[0], 4, 1)
    show_and_follow(site, a[1], 3, 0)
    show_and_follow(site, b[0], 5, 2)
    site.events([rows[0] | {"kind": "follow"}, rows[0] | {"kind": "follow", "blog": "chess-never-shown"}])
    site.events([rows[0] | {"kind": "impression", "user": None}, rows[0] | {"kind": "click"}])
    show_and_follow(site, b[1], 5, 5, recommendation="from-before")
    show_and_follow(site, b[2], 5, 5)
    site.erase("users", b[2])
    assert main(["experiments", "stop"]) == 0
    site.events([rows[1] | {"kind": "follow"}])

    verdict = verdict_of(database)
    assert (verdict.a.tally, verdict.b.tally) == (Tally(2, 7, 1, 25, 4, 1), Tally(1, 5, 2, 25, 10, 4))
    printed = capsys.readouterr().out
    assert "5 impressions, 2 follows: 40.00% (11.76% to 76.93%)" in printed
    assert "Too little to tell" in printed


def test_a_site_is_told_whom_to_show_its_own_list(site, database):
    _, a, b = begin(database, [site], "--variant", "picks")
    assert [site.recommend(user).get("variant") for user in a + b] == [None] * len(a) + ["picks"] * len(b)
    show_and_follow(site, a[0], 4, 1)
    show_and_follow(site, b[0], 3, 2, variant="picks")
    show_and_follow(site, b[1], 5, 5)  # the model's list, as a fallback
    show_and_follow(site, b[2], 5, 5, variant="another")
    verdict = verdict_of(database)
    assert (verdict.a.rate.value, verdict.b.rate.value) == (1 / 4, 2 / 3)


@pytest.mark.only_on("sqlite")
def test_lists_from_a_stand_in_do_not_count(trained, serve, database):
    store, new = ModelStore.open(trained), republish(trained)
    experiment, _, b = begin(database, [], new)
    next((store.shelf.folder / new).glob("*.npy")).write_bytes(b"")
    reply = serve(trained).recommend(b[0])
    assert len(reply["blogs"]) == 10
    assert not reply["id"].startswith(experiment.id)


@pytest.mark.only_on("sqlite")
def test_both_models_stay_until_an_operator_chooses(trained, database, capsys):
    store = ModelStore.open(trained)
    old, new = store.active(), republish(trained)
    store.unpin()
    begin(database, [], new)
    assert "being compared" in train(database, trained).objection
    assert main(["models", "prune"]) == 0
    assert (store.active(), store.versions()) == (old, [old, new])

    assert main(["models", "activate", new]) == 0
    assert "is stopped" in capsys.readouterr().out
    assert verdict_of(database).experiment.stopped


@pytest.mark.only_on("sqlite")
def test_a_mistaken_command_names_the_cause(trained, capsys):
    def failure(*arguments):
        assert main(["experiments", *arguments]) == 1
        return capsys.readouterr().err

    assert "no experiment yet" in failure("show")
    assert "No experiment is running" in failure("stop")
    assert "either" in failure("start")
    assert "There is no model" in failure("start", "20200101-000000-0000")
    assert "another, active model" in failure("start", ModelStore.open(trained).active())
    assert "share" in failure("start", "--variant", "picks", "--share", "50")
    assert "printable" in failure("start", "--variant", "")
    assert main(["experiments", "start", "--variant", "picks"]) == 0
    assert "still running" in failure("start", "--variant", "others")
