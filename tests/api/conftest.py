import random
import shutil
from contextlib import ExitStack, closing

import pytest

from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.schema import metadata
from tests.api.service import load, retrain, serving

TOPICS = {
    "ponds": "newt frog lily spawn algae heron",
    "baking": "dough oven crumb yeast flour crust",
    "chess": "gambit rook endgame pawn castle blitz",
    "cycling": "saddle pedal gravel spoke chain climb",
}
BLOGS_A_TOPIC, READERS_A_TOPIC = 25, 40
PRESENT = 1_700_000_000


def community():
    """Blog `ponds-3` belongs to `ponds-author-3`, and `ponds-reader-7` follows a few blogs about ponds."""
    rng = random.Random(0)
    tables = {"users": [], "blogs": [], "posts": [], "follows": []}
    for topic, words in TOPICS.items():
        names = [f"{topic}-{number}" for number in range(BLOGS_A_TOPIC)]
        for number, name in enumerate(names):
            about, text = (" ".join(rng.choices(words.split(), k=6)) for _ in range(2))
            blog = {
                "id": name,
                "owner": f"{topic}-author-{number}",
                "title": name.title(),
                "description": about,
            }
            tables["blogs"].append(blog | {"tags": [topic], "language": "en"})
            tables["posts"].append({"id": name, "blog": name, "text": text, "tags": [topic], "time": PRESENT})
        for number in range(READERS_A_TOPIC):
            reader = f"{topic}-reader-{number}"
            tables["users"].append({"id": reader, "interests": [topic]})
            tables["follows"] += [{"user": reader, "blog": name} for name in rng.sample(names, 7)]
    return tables


@pytest.fixture(scope="session")
def trained_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLOGROLL_HOME", str(folder / "home"))
        patch.chdir(folder)
        load(folder / "data", **community())
        retrain(Settings())
    return folder / "home"


@pytest.fixture
def trained(settings, trained_home):
    """Settings whose home and database hold a copy of the community, with a model."""
    shutil.copytree(trained_home, settings.home)
    if settings.database_url:
        copy_rows(settings.model_copy(update={"database_url": None}), settings)
    return settings


def copy_rows(source, target):
    old, new = Database.open(source), Database.open(target)
    with closing(old), closing(new), old.read() as reading, new.write() as writing:
        for table in metadata.sorted_tables:
            writing.execute(table.delete())
            if rows := reading.execute(table.select()).mappings().all():
                writing.execute(table.insert(), rows)


@pytest.fixture
def serve():
    """Starts a worker, which stops when the test ends."""
    with ExitStack() as stack:
        yield lambda settings: stack.enter_context(serving(settings))


@pytest.fixture
def client(settings, serve):
    """The service on an empty database."""
    return serve(settings)


@pytest.fixture
def site(trained, serve):
    """The service on the trained community."""
    return serve(trained)


@pytest.fixture(params=["with a model", "with no model"])
def either(request, trained, serve):
    """The service on the community, once with its model and once before any training."""
    if request.param == "with no model":
        shutil.rmtree(trained.home / "model_store")
    return serve(trained)
