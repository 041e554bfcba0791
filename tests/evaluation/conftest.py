from contextlib import closing

import pytest

from blogroll.demo.community import generate, write
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.files.importing import import_folder
from blogroll.storage.snapshot_reader import read_snapshot


@pytest.fixture(scope="package")
def community():
    return generate(users=150, blogs=100, now=1_750_000_000)


@pytest.fixture(scope="package")
def home(community, tmp_path_factory):
    """Evaluation only reads, so all tests can share one home with the community in it."""
    folder, home = tmp_path_factory.mktemp("community"), tmp_path_factory.mktemp("home")
    write(community, folder)
    with closing(Database.open(Settings(home=home, database_url=None))) as database:
        import_folder(database, folder)
    return home


@pytest.fixture(scope="package")
def snapshot(home):
    with closing(Database.open(Settings(home=home, database_url=None))) as database:
        return read_snapshot(database, shared_ids=True)


@pytest.fixture(scope="package")
def encoder(snapshot):
    return Encoder(fit_space(snapshot))
