"""Dense indicators are checked and counted as bytes, and sparse ones by their cells."""

import numpy as np
import pytest
from scipy import sparse

import evalkit as ek
from evalkit._base import blocks

LAYOUTS = [np.asarray, np.asfortranarray, lambda marks: marks.repeat(2, axis=1)[:, ::2]]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, ">i4", np.int64, np.float32])
@pytest.mark.parametrize("n_rows", [1, 254, 255, 256, 1100])
def test_dense_counts_are_the_sparse_ones(n_rows, dtype, monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 3000)
    rng = np.random.default_rng(n_rows)
    true, predicted = rng.random((2, n_rows, 5)) < [0, 0.1, 0.5, 0.9, 1]
    for options in ({}, {"samplewise": True}, {"sample_weight": rng.integers(1, 4, n_rows)}):
        sides = sparse.csr_array(true), sparse.csr_array(predicted)
        expected = ek.multilabel_confusion_matrix(*sides, **options)
        for layout in LAYOUTS:
            dense = [layout(side.astype(dtype)) for side in (true, predicted)]
            for pair in (dense, (dense[0], sides[1])):
                assert (ek.multilabel_confusion_matrix(*pair, **options) == expected).all()


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_all_blocks_must_agree_on_what_is_unset(layout, dtype, monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 8)
    marks = layout(np.ones((12, 4), dtype))
    marks[2, 0] = marks[11, 3] = 0
    assert ek.hamming_loss(marks, 2 * marks - 1) == 0
    strays = {np.int8: [-1, 2], np.int64: [-1, 256, 257], np.float32: [-1, 0.5, np.nan]}
    for stray in strays[dtype]:
        other = marks.copy("K")
        other[11, 3] = stray
        with pytest.raises(ValueError, match=r"y_pred .* row 11"):
            ek.hamming_loss(marks, other)


def test_true_may_be_any_byte():
    """As in a picture of one bit."""
    marks = np.eye(3, dtype=np.uint8)
    assert ek.hamming_loss((255 * marks).view(bool), marks) == 0
