import os
from contextlib import closing

import pytest
from hypothesis import settings as hypothesis_settings
from threadpoolctl import threadpool_limits

from blogroll.settings import Settings
from blogroll.storage.database import Database
from tests.outside import need
from tests.postgres import Postgres, find_programs

ON_BOTH_DATABASES = ("storage", "api")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_configure():
    """Shut out the developer's own settings, and keep results the same with or without the `text` extra."""
    for name in [name for name in os.environ if name.startswith("BLOGROLL_")]:
        del os.environ[name]
    os.environ["BLOGROLL_TEXT_MODEL"] = "off"
    # Tests run side by side, and idle threads of BLAS and OpenMP spin on the cores that the others need.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames and metafunc.definition.path.parent.name in ON_BOTH_DATABASES:
        marker = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("backend", marker.args if marker else ["sqlite", "postgres"])


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    programs = find_programs()
    need(programs, "Postgres is not installed")
    with closing(Postgres(programs)) as server:
        yield server


@pytest.fixture
def settings(backend, tmp_path, monkeypatch, request):
    """An empty home and database, which commands run by the test find through the environment."""
    monkeypatch.setenv("BLOGROLL_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    if backend == "postgres":
        server = request.getfixturevalue("postgres")
        url = server.new_database()
        request.addfinalizer(lambda: server.drop_database(url))
        monkeypatch.setenv("BLOGROLL_DATABASE_URL", url)
    return Settings()


@pytest.fixture
def database(settings):
    with closing(Database.open(settings)) as database:
        yield database
