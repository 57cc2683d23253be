"""The quick order by code and falling score is the stable one."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evalkit._core.query_order import ranked_order_of_few

NEAR_ONE = st.integers(-20, 20).map(lambda steps: 1 + steps * 2.0**-52)


@given(st.lists(st.tuples(st.integers(0, 2), NEAR_ONE | st.floats(allow_nan=False)), max_size=60))
def test_scores_that_differ_in_their_last_bit_are_told_apart(rows):
    codes, scores = np.array(rows).reshape(-1, 2).T
    found = ranked_order_of_few(codes.astype(int), scores, 3)
    np.testing.assert_array_equal(found, np.lexsort((-scores, codes)))
