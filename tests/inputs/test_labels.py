import ast
import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import evalkit as ek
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


def test_a_date_is_its_midnight():
    days = [datetime.date(2024, 8, day) for day in (21, 22)]
    midnights = [datetime.datetime(2024, 8, day) for day in (22, 21)]
    assert ek.accuracy_score([*days, days[0]], [midnights[1]] * 3) == 2 / 3
    truth, ranked = dict(zip(days, [[1], [2]])), dict(zip(midnights, [[2], [3]]))
    assert ek.evaluate(truth, ranked, "map@1")["map@1"] == 0.5


def test_lists_that_a_file_turned_into_text_are_refused():
    truth, answers = ["A", "B", "C"], ["['A']", "['B']", "['A']"]
    with pytest.raises(ValueError, match=r"y_pred holds lists as text.*literal_eval"):
        ek.evaluate(truth, answers, "accuracy")
    assert ek.evaluate(truth, [*map(ast.literal_eval, answers)], "accuracy")["accuracy"] == 2 / 3
    assert ek.accuracy_score(truth, ["[invalid]"] * 3) == 0


def test_labels_that_mix_numbers_and_words_are_told_the_way_out():
    truth, answers = [12, 7, 5], [12, "seven", 5]
    with pytest.raises(ValueError, match="both sides to strings"):
        ek.evaluate(truth, answers, "accuracy")
    assert ek.evaluate([*map(str, truth)], [*map(str, answers)], "accuracy")["accuracy"] == 2 / 3
