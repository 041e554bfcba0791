import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from blogroll.models.growing_index import GrowingIndex
from blogroll.models.index import TieredIndex
from blogroll.storage import bundle
from tests.models import dense

SIZE = 12_000


def clustered(seed, count):
    return dense.normal(0, 40, 24)[np.arange(count) % 40] + 0.5 * dense.normal(seed, count, 24)


@pytest.fixture(scope="module")
def vectors():
    lengths = np.exp(dense.normal(2, SIZE, 1)) * (np.arange(SIZE) % 3 > 0)[:, None]
    return clustered(1, SIZE) * lengths


@pytest.fixture(scope="module")
def index(vectors):
    return TieredIndex.build(vectors, clustered(3, 400))


@pytest.mark.parametrize("share", [1, 0.9, 0.3, 0.03])
def test_recall_holds_under_any_mask(vectors, index, share):
    mask = np.random.default_rng(0).random(SIZE) < share
    hits = []
    for query in clustered(4, 80):
        exact = np.argsort(-np.where(mask, vectors @ query, -np.inf))[:50]
        hits.append(np.isin(index.search(query, 50, mask)[0], exact).mean())
    assert np.mean(hits) > 0.96


def test_the_recorded_recall_is_true_and_work_is_saved(vectors, index):
    queries = clustered(5, 200)
    hits = [np.isin(index.search(q, 100)[0], np.argsort(-vectors @ q)[:100]).mean() for q in queries]
    assert index.recall == pytest.approx(np.mean(hits), abs=0.01)
    assert index.recall > 0.98
    assert index.head.cells.ntotal < SIZE / 2


@settings(max_examples=50, deadline=None)
@given(
    count=st.sampled_from([0, 1, 50, 3000, 20_000]),
    allowed=st.sampled_from([0, 7, 900, SIZE]),
    seed=st.integers(0, 9),
)
def test_a_list_is_full_distinct_allowed_and_ordered(vectors, index, count, allowed, seed):
    mask = np.random.default_rng(seed).permutation(SIZE) < allowed
    query = dense.normal(seed, 24) * (seed > 0)
    keys, scores = index.search(query, count, mask)
    assert len(set(keys)) == len(keys) == min(count, allowed)
    assert keys.dtype == np.int32
    assert (keys >= 0).all()
    assert mask[keys].all()
    assert (np.diff(scores) <= 0).all()
    assert_allclose(scores, vectors[keys] @ query, atol=1e-3 * abs(vectors @ query).max() + 1e-9)


def test_a_stored_index_gives_the_same_answers(index, tmp_path):
    bundle.save(index, tmp_path)
    loaded = bundle.load(TieredIndex, tmp_path)
    for query in clustered(6, 20):
        for mask in (None, np.arange(SIZE) % 50 == 0):
            assert loaded.search(query, 100, mask)[0].tolist() == index.search(query, 100, mask)[0].tolist()


def test_a_query_of_another_width_is_refused(index):
    with pytest.raises(ValueError, match="does not fit"):
        index.search(np.ones(5, np.float32), 10)


@pytest.mark.parametrize("size", [0, 1, 7, 3000])
def test_small_and_blank_indexes_give_what_they_have(size):
    index = TieredIndex.build(np.zeros((size, 3), np.float32), np.zeros((0, 3), np.float32))
    assert len(set(index.search(np.ones(3, np.float32), 50)[0])) == min(size, 50)


@settings(max_examples=50, deadline=None)
@given(st.lists(st.sets(st.integers(0, 11)), max_size=5))
def test_a_growing_index_holds_the_latest_vector_of_each_key(batches):
    index, latest = GrowingIndex(4), {}
    for seed, batch in enumerate(batches):
        vectors = dense.normal(seed, len(batch), 4)
        index.add(np.array(list(batch), np.int32), vectors)
        latest |= zip(batch, vectors, strict=True)
    query, mask = dense.normal(99, 4), np.arange(12) % 3 > 0
    ranked = [key for key in sorted(latest, key=lambda key: -latest[key] @ query) if latest[key] @ query > 0]
    assert index.search(query, 20, mask | True, np.empty(0, np.int32)).tolist() == ranked
    found = index.search(query, 3, mask, np.array([4], np.int32))
    assert found.tolist() == [key for key in ranked if mask[key] and key != 4][:3]
