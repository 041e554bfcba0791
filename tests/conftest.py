import os
from contextlib import closing

import pytest
from hypothesis import settings as hypothesis_settings

from blogroll.settings import Settings
from blogroll.storage.database import Database

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """An empty home, which commands run by the test find through the environment."""
    for name in [name for name in os.environ if name.startswith("BLOGROLL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BLOGROLL_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return Settings()


@pytest.fixture
def database(settings):
    with closing(Database.open(settings)) as database:
        yield database
