import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array

from blogroll.models.row_regression import regress
from blogroll.models.sheet import sheet_for
from blogroll.models.vote_kernels import TINY, largest, peak
from blogroll.models.walk_kernels import take_dense
from blogroll.models.walks import Sparse, Votes, nearest_rows

seeds = st.integers(0, 2**31)
AMPLE = 10**6


def draw(seed, rows=12, columns=30):
    rng = np.random.default_rng(seed)
    matrix = random_array((rows, columns), density=rng.uniform(0, 0.5), format="csr", dtype="f4", rng=rng)
    return Sparse.of(matrix), matrix.toarray(), rng


def some_votes(length, rng):
    keys = rng.permutation(length)[: rng.integers(length + 1)].astype(np.int32)
    return Votes(keys, rng.standard_normal(len(keys), np.float32))


def dense(votes, length):
    return votes.at(np.arange(length, dtype=np.int32))


@given(seeds)
def test_products_are_those_of_dense_matrices(seed):
    sparse, matrix, rng = draw(seed)
    rows, columns = some_votes(12, rng), some_votes(30, rng)
    other, other_matrix, _ = draw(seed + 1, rows=3)
    np.testing.assert_allclose(dense(sparse.spread(rows, AMPLE), 30), dense(rows, 12) @ matrix, atol=1e-5)
    np.testing.assert_allclose(
        sparse.dot(columns, rows.keys), matrix[rows.keys] @ dense(columns, 30), atol=1e-5
    )
    np.testing.assert_allclose(sparse.products(other), matrix @ other_matrix.T, atol=1e-5)
    np.testing.assert_allclose(sparse.times(other_matrix.T, slice(0, 12)), matrix @ other_matrix.T, atol=1e-5)
    assert np.array_equal(sparse.take(rows.keys).to_scipy().toarray(), matrix[rows.keys])
    assert np.array_equal(sparse.block(rows.keys, columns.keys), matrix[rows.keys][:, columns.keys])
    np.testing.assert_allclose(
        other.products(sparse, rows.keys % 3), other_matrix[rows.keys % 3] @ matrix.T, atol=1e-5
    )
    assert peak(columns.values) == max(*columns.values, np.float32(TINY), 0)
    assert np.array_equal(take_dense(matrix, rows.keys), matrix[rows.keys])


@given(seeds, st.sampled_from([5, 60, 3000]), st.sampled_from([0, 0.02, 0.7, 1]), st.booleans())
def test_the_top_is_the_largest_of_what_is_allowed_and_of_equals_the_first(seed, length, share, tied):
    rng = np.random.default_rng(seed)
    votes, mask = some_votes(length, rng), rng.random(length) < share
    if tied:
        extremes = np.float32([np.nan, -np.inf, -1, 0, 1e-30, 1, np.nextafter(np.float32(1), 2), np.inf])
        votes = Votes(votes.keys, rng.choice(extremes, len(votes.keys)))
    excluded, count = np.sort(some_votes(length, rng).keys), int(rng.integers(40))
    order = np.argsort(-votes.values, kind="stable")
    ordered = votes.keys[order][: np.count_nonzero(votes.values > 0)].tolist()
    assert votes.top(count).keys.tolist() == ordered[:count]
    allowed = [key for key in ordered if mask[key] and key not in excluded]
    assert largest(votes[:], count, mask, excluded)[0].tolist() == allowed[:count]


@given(seeds)
def test_a_transpose_has_its_heaviest_entries_first(seed):
    sparse, matrix, _ = draw(seed)
    transposed = sparse.transposed()
    assert all((np.diff(transposed.row(row).values) <= 0).all() for row in range(30))
    assert np.array_equal(transposed.to_scipy().toarray(), matrix.T)
    cut = sparse.transposed(2)
    assert all(np.array_equal(cut.row(row).keys, transposed.row(row).keys[:2]) for row in range(30))


def test_a_transpose_of_several_blocks_is_ordered_by_priority():
    rng = np.random.default_rng(0)
    matrix = csr_array((rng.random((5, 150_000)) < 0.5) * rng.random((5, 150_000), np.float32))
    transposed = Sparse.of(matrix).transposed(priority=np.arange(1, 6, dtype=np.float32))
    same_row = np.diff(np.arange(150_000).repeat(np.diff(transposed.indptr))) == 0
    assert (np.diff(transposed.indices)[same_row] < 0).all()
    assert np.array_equal(transposed.to_scipy().toarray(), matrix.T.toarray())


@given(seeds)
def test_regression_solves_the_dense_ridge_problem(seed):
    sparse, matrix, rng = draw(seed)
    rows = rng.permutation(12)[:4].astype(np.int32)
    overlaps = matrix[rows] @ rng.random(30, np.float32)
    expected = np.linalg.solve(matrix[rows] @ matrix[rows].T + 2 * np.eye(4), overlaps)
    np.testing.assert_allclose(
        regress(sparse.arrays, (rows, overlaps), 2.0, sheet_for(30))[1], expected, atol=1e-3
    )


@given(seeds)
def test_nearest_rows_are_the_largest_of_the_product(seed):
    sparse, matrix, rng = draw(seed)
    scales = rng.random(12, np.float32)
    expected = matrix @ matrix.T * scales
    nearest = nearest_rows(sparse, sparse.transposed(), scales, 3, AMPLE)
    found = nearest.to_scipy().toarray()
    others = nearest_rows(sparse, sparse.transposed(), scales, 3, AMPLE, diagonal=False)
    assert np.array_equal(others.to_scipy().toarray(), found * (1 - np.eye(12)))
    np.testing.assert_allclose(np.sort(found)[:, -3:], np.sort(expected)[:, -3:], atol=1e-5)
    np.testing.assert_allclose(found[found > 0], expected[found > 0], atol=1e-5)


def test_a_hub_is_cut_to_the_budget_and_short_rows_are_read_whole():
    matrix = np.zeros((2, 50_000), np.float32)
    matrix[0, :-5], matrix[1, -5:] = 1, 1
    reached = Sparse.of(csr_array(matrix)).spread(Votes.each(np.array([0, 1], np.int32)), 100).keys
    assert 50 < len(reached) <= 100
    assert set(range(49_995, 50_000)) <= set(reached.tolist())


def test_rows_outside_the_matrix_are_empty():
    sparse, outside = Sparse.of(csr_array(np.ones((2, 2), np.float32))), np.array([-1, 2, 99], np.int32)
    assert not len(sparse.spread(Votes.each(outside), AMPLE).keys)
    assert not sparse.lengths(outside).any()
    assert not sparse.dot(Votes.each(np.array([0], np.int32)), outside).any()
    assert not len(sparse.take(outside).indices)


@given(seeds)
def test_keys_outside_the_matrix_match_nothing_and_leave_no_trace(seed):
    sparse, matrix, rng = draw(seed)
    columns, rows = some_votes(30, rng), sparse.every_row()
    keys = np.concatenate([[-1, 2**31 - 1], columns.keys, [30, 10**6]], dtype=np.int32)
    strays = Votes(keys, np.pad(columns.values, 2, constant_values=7))
    expected = matrix @ dense(columns, 30)
    np.testing.assert_allclose(sparse.dot(strays), expected, atol=1e-5)
    np.testing.assert_allclose(sparse.products(Sparse.of_row(strays))[:, 0], expected, atol=1e-5)
    assert np.array_equal(sparse.block(rows, keys), np.pad(matrix[:, columns.keys], ((0, 0), (2, 2))))
    assert np.array_equal(columns.at(keys), np.pad(columns.values, 2))
    np.testing.assert_allclose(
        dense(sparse.spread(Votes.each(rows), AMPLE), 30), matrix.sum(axis=0), atol=1e-5
    )
