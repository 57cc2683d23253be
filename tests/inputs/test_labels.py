import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from evalkit._inputs.labels import encode

pytestmark = pytest.mark.usefixtures("both_paths")


def check(values):
    classes, codes = encode(values, "y", fractions=True)
    assert classes == sorted(set(values.tolist()))
    assert [classes[code] for code in codes] == values.tolist()


@given(st.data())
def test_every_way_of_coding_equals_a_dict(data):
    kinds = hnp.integer_dtypes() | hnp.unsigned_integer_dtypes() | hnp.floating_dtypes()
    dtype = data.draw(kinds | hnp.boolean_dtypes() | hnp.unicode_string_dtypes())
    elements = hnp.from_dtype(dtype, allow_nan=False, allow_infinity=False)
    check(data.draw(hnp.arrays(dtype, st.integers(1, 60), elements=elements)))


@pytest.mark.parametrize("dtype", [np.int16, np.uint64, np.float32, object])
@pytest.mark.parametrize("common", [[0, 9], [1, 2, 9], range(300)])
def test_a_class_that_first_appears_in_the_last_row(dtype, common):
    check(np.append(np.resize(common, 5000) * 2, 5).astype(dtype))
