from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from blogroll.cli import main
from blogroll.demo import community
from blogroll.ranking.model import Model
from blogroll.storage.model_store import ModelStore
from blogroll.storage.reading import read_site
from blogroll.training.pipeline import train

FOLLOWS = [{"user": f"user-{number % 4}", "blog": f"blog-{number % 5}"} for number in range(10)]
TINY_SITES = {
    "one user": {"users": [{"id": "ana"}]},
    "no follows": {
        "users": [{"id": "ana", "interests": ["ponds"]}],
        "blogs": [{"id": "b", "tags": ["ponds"]}],
    },
    "one follow": {"follows": FOLLOWS[:1]},
    "ten follows": {"follows": FOLLOWS},
    "posts alone": {"posts": [{"id": "1", "blog": "b", "text": "frogs", "tags": ["ponds"]}]},
    "private posts alone": {"posts": [{"id": "1", "blog": "b", "tags": ["ponds"], "private": True}]},
    "taggings alone": {"taggings": [{"user": "ana", "post": "1", "tags": ["ponds", "frogs"]}]},
    "likes alone": {"activity": [{"user": "ana", "kind": "like", "blog": "b"}]},
    "vectors on one side": {"users": [{"id": "user-0", "vector": [0.0, 0.0]}], "follows": FOLLOWS},
}


pytestmark = pytest.mark.usefixtures("settings")


@pytest.fixture
def load(settings, tmp_path):
    def load(tables):
        community.write(tables, tmp_path / "data")
        assert main(["import", str(tmp_path / "data")]) == 0

    return load


@pytest.fixture
def store(settings):
    return ModelStore.open(settings)


@pytest.fixture
def trained(load, store):
    """Trains once more on a tiny site, and returns the new version."""
    load({"follows": FOLLOWS})

    def trained():
        assert main(["train"]) == 0
        return store.versions()[-1]

    return trained


def test_an_empty_site_gets_a_clear_message(store, capsys):
    assert main(["train"]) == 1
    assert "blogroll import" in capsys.readouterr().err
    assert store.versions() == []


@pytest.mark.parametrize("name", TINY_SITES)
def test_a_tiny_site_gets_an_active_model(load, database, store, name):
    load(TINY_SITES[name])
    assert main(["train"]) == 0
    with database.read() as connection:
        site = read_site(connection)
    assert store.load(Model, store.active(), database).change == site.change


def test_a_community_beats_popularity_and_a_seed_repeats_it(load, database, settings, store, capsys):
    load(community.generate(users=120, blogs=90))
    assert main(["train", "--seed", "5"]) == 0
    printed, first = capsys.readouterr().out, store.manifest(store.active())
    assert all(part in printed for part in ("Popularity", "Chosen for blogs", f"{first.version} is active"))
    assert first.seed == 5
    assert {"U", "V", "W", "H"} <= {name.split(".")[-2] for name in first.files}
    for part in ("blogs", "tags"):
        figure = first.reports[part]["figures"][0]
        assert figure["value"] > 1.5 * figure["popular"]

    again = train(database, settings, seed=5)
    assert store.manifest(again.version).files == first.files


def test_a_model_of_garbled_data_is_stored_but_not_activated(load, store, capsys):
    follows = community.generate(users=400, blogs=200)["follows"]
    load({"follows": follows})
    assert main(["train"]) == 0
    active, random = store.active(), Random(0)
    noise = [{**row, "blog": f"noise-{random.randrange(200)}", "time": 1_760_000_000} for row in follows]
    load({"follows": noise})
    assert main(["train"]) == 0
    assert "stored but not activated: for blogs" in capsys.readouterr().out
    assert (store.active(), len(store.versions())) == (active, 2)


def test_training_respects_a_rollback_until_unpinned(trained, store, capsys):
    first, second = trained(), trained()
    assert main(["models", "rollback"]) == 0
    third = trained()
    assert f"{first} is pinned" in capsys.readouterr().out
    assert main(["models", "list"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [(line.split()[0], "active, pinned" in line) for line in lines] == [
        (third, False),
        (second, False),
        (first, True),
    ]
    assert main(["models", "rollback"]) == 1
    assert main(["models", "unpin"]) == 0
    assert trained() == store.active()
    assert main(["models", "prune"]) == 0
    assert store.versions() == [first, store.active()]


def test_a_damaged_or_unknown_version_is_not_activated(trained, store, capsys):
    first, second = trained(), trained()
    (store.shelf.folder / first / "model.json").write_text("{}")
    for command, cause in (
        (["activate", first], "corrupt"),
        (["rollback"], "corrupt"),
        (["activate", "x"], "no model"),
    ):
        assert main(["models", *command]) == 1
        assert cause in capsys.readouterr().err
    assert main(["models", "activate", second]) == 0
    assert (store.active(), store.pointer().pinned) == (second, True)


def test_training_prunes_what_is_over_thirty_days_old(trained, store):
    def stale(days):
        version = f"{datetime.now(UTC) - timedelta(days=days):%Y%m%d-%H%M%S}-0000"
        store.shelf.add(version, lambda folder: None)
        return version

    _, recent = stale(31), stale(29)
    assert [recent, trained()] == store.versions()


@pytest.mark.parametrize("every", ["6", "0h", "-1h", "soon", "1e9d"])
def test_a_bad_schedule_is_refused(every, capsys):
    assert main(["train", "--every", every]) == 2
    assert "6h" in capsys.readouterr().err
