from dataclasses import dataclass, field
from typing import Any

import faiss
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.errors import BlogrollError
from blogroll.storage import bundle


@dataclass(frozen=True)
class Part:
    U: Floats


@dataclass(frozen=True)
class Whole:
    part: Part | None = None
    named: dict[str, list[Part]] = field(default_factory=dict)
    pair: tuple[int, Part] | None = None
    other: Any = None


def round_trip(whole, folder):
    bundle.save(whole, folder)
    return bundle.load(Whole, folder)


plain = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.binary()
    | st.text().map(lambda text: text * 40)
    | st.lists(st.text(max_size=3), max_size=3).map(lambda texts: texts * 150),
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


@given(value=plain)
@settings(suppress_health_check=[HealthCheck.too_slow])
def test_plain_values_come_back_the_same(tmp_path_factory, value):
    assert repr(round_trip(Whole(other=value), tmp_path_factory.mktemp("bundle")).other) == repr(value)


def test_arrays_indexes_and_nested_classes_come_back(tmp_path):
    U = np.random.default_rng(0).random((5000, 8), np.float32)
    index = faiss.IndexFlatIP(8)
    index.add(U)
    empty = Part(np.empty((0, 8), np.float32))
    loaded = round_trip(
        Whole(Part(U), {"../a": [empty]}, (3, Part(U[:2])), [csr_array(U[:9]), index]), tmp_path
    )
    assert np.array_equal(np.load(tmp_path / "part.U.npy"), U)
    assert np.array_equal(loaded.part.U, U)
    assert isinstance(loaded.part.U.base, np.memmap)
    assert loaded.named["../a"][0].U.shape == (0, 8)
    assert np.array_equal(loaded.pair[1].U, U[:2])
    assert np.array_equal(loaded.other[0].toarray(), U[:9])
    assert np.array_equal(loaded.other[1].search(U[:3], 5)[1], index.search(U[:3], 5)[1])


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_numbers_must_be_finite_but_for_times(tmp_path, number):
    bad = np.array([[number]], np.float32)
    for whole in (Whole(Part(bad)), Whole(other=csr_array(bad)), Whole(other={"rate": number})):
        with pytest.raises(BlogrollError, match="not finite"):
            bundle.save(whole, tmp_path)
    assert np.isnan(round_trip(Whole(other=np.array([np.nan])), tmp_path).other).all()


def test_objects_are_never_pickled_or_built_unasked(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        bundle.save(Whole(other=np.array([{}])), tmp_path)
    with pytest.raises(ValueError, match="can be made"):
        round_trip(Whole(other=Part(np.zeros(1, np.float32))), tmp_path)
