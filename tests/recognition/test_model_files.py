import io
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occcam.recognition.archive import pack, unpack


@dataclass
class Part:
    values: np.ndarray
    weight: float


@dataclass
class Whole:
    label: str
    count: int
    parts: list[Part]
    spare: Part | None = None


@given(
    st.text(st.characters(categories=["L", "N", "P"])),
    st.integers(-(2**62), 2**62),
    st.lists(st.tuples(st.sampled_from([0, 3, 100_000]), st.floats(allow_nan=False)), max_size=3),
)
def test_a_model_comes_back_as_it_was_packed(label, count, parts):
    rng = np.random.default_rng(0)
    model = Whole(label, count, [Part(rng.random((n, 2), np.float32), w) for n, w in parts])
    model.spare = model.parts[0] if parts else None
    back = unpack(io.BytesIO(pack(model)), Part, Whole)
    assert (back.label, back.count) == (label, count)
    assert (back.spare is None) == (not parts)
    for one, other in zip(back.parts, model.parts, strict=True):
        assert (one.weight, one.values.dtype) == (other.weight, np.float32)
        np.testing.assert_allclose(one.values, other.values, atol=1e-3)
    assert pack(back) == pack(model)


def test_objects_are_never_packed():
    with pytest.raises(ValueError, match="pickle"):
        pack(Part(np.array([{}]), 1))


def test_the_built_in_model_is_at_most_5_mb_of_plain_numbers():
    content = (files("occcam.recognition") / "built_in.npz").read_bytes()
    assert len(content) <= 5_000_000
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        assert arrays.files
        for name in arrays.files:
            assert np.isfinite(arrays[name]).all(), name
