import os
import shutil

import pytest

from tests.api.conftest import client, serve, site, trained, trained_home  # noqa: F401


@pytest.fixture(scope="session")
def program():
    """Returns the path of a program that the test cannot do without."""

    def find(name):
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        return shutil.which(name) or absent(f"{name} is not on the PATH")

    return find
