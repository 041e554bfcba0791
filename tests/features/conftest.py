import numpy as np
import pytest

from blogroll.arrays import no_keys
from blogroll.storage.snapshot import Activity, Edges, Snapshot


@pytest.fixture
def snapshot_of():
    def make(users=(), blogs=(), posts=()):
        edges = Edges(no_keys(), no_keys(), np.empty(0))
        activity = Activity(no_keys(), no_keys(), np.empty(0), no_keys(), np.empty(0, bool), no_keys())
        return Snapshot("site", 1, list(users), list(blogs), list(posts), edges, edges, activity, [])

    return make
