import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit._base import blocks
from evalkit._core.quantiles import Sample
from evalkit._inputs.weights import UNWEIGHTED, as_weights


@given(st.integers(1, 3000), st.integers(1, 4000), st.integers(0, 16), st.integers(0, 99))
def test_narrowed_selection_and_weighing_equal_numpy(n, n_distinct, sixteenths, period):
    values = np.random.default_rng(n).integers(n_distinct, size=n).astype(float)
    values[:: period + 1] += n_distinct  # a pattern that can mislead a strided sample
    expected = np.quantile(values, sixteenths / 16, method="averaged_inverted_cdf")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "SIZE", 512)
        for weights in (UNWEIGHTED, as_weights(np.full(n, 0.1))):
            assert Sample(values[None], weights).quantile(sixteenths / 16) == expected
