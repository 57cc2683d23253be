import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import model_selection

import evalkit as ek

pytestmark = pytest.mark.filterwarnings("ignore:The mean over folds")


def splits(n_rows, y=None, **options):
    """The (train, test) rows that a model really sees."""
    seen = []

    def spy(X_train, y_train, X_test):
        seen.append((X_train, X_test))
        return np.zeros(len(X_test))

    metric = "mae" if y is None else "accuracy"
    y = np.arange(n_rows) + 0.5 if y is None else y
    return ek.cross_validate(spy, np.arange(n_rows), y, metric, **options), seen


def test_a_count_stratifies_classes_unless_told_not_to():
    y = np.arange(100) < 10
    assert [y[test].sum() for _, test in splits(100, y)[1]] == [2] * 5
    assert [y[test].sum() for _, test in splits(100, y, stratify=False)[1]] != [2] * 5
    first, again, other = (splits(100, y, seed=seed)[0].fold_ids.tolist() for seed in (1, 1, 2))
    assert first == again != other


@given(st.lists(st.integers(0, 12), min_size=6, max_size=60), st.integers(2, 5), st.booleans())
def test_no_group_is_on_both_sides(groups, count, has_classes):
    assume(len(set(groups)) >= count)
    groups, y = np.array(groups), np.arange(len(groups)) % 3 if has_classes else None
    result, seen = splits(len(groups), y, groups=groups, folds=count)
    assert len(seen) == count
    assert result.tested.all()
    for train, test in seen:
        assert len(train) + len(test) == len(groups)
        assert not set(groups[train]) & set(groups[test])


def test_group_folds_are_even_in_size_and_in_a_rare_class():
    groups = np.random.default_rng(0).integers(100, size=2000)
    y = groups < 10
    for _, test in splits(2000, y, groups=groups)[1]:
        assert 360 < len(test) < 440
        assert len(set(groups[test][y[test]])) == 2


def test_leave_one_out_leaves_out_a_group_or_a_time():
    keys = np.array([3, 1, 1, 2, 3, 2])
    assert [t.tolist() for _, t in splits(6, groups=keys, folds="loo")[1]] == [
        [1, 2],
        [3, 5],
        [0, 4],
    ]
    assert [t.tolist() for _, t in splits(6, time=keys, folds="loo")[1]] == [[3, 5], [0, 4]]


@given(st.lists(st.integers(0, 15), min_size=6, max_size=60), st.integers(2, 5))
def test_training_is_strictly_earlier_and_ties_stay_together(times, count):
    assume(len(set(times)) > count)
    times = np.array(times)
    result, seen = splits(len(times), time=times, folds=count)
    assert len(seen) == count
    for train, test in seen:
        assert train.tolist() == np.flatnonzero(times < times[test].min()).tolist()
        assert np.isin(times, times[test]).sum() == len(test)
    untested = seen[0][0]
    assert np.flatnonzero(~result.tested).tolist() == untested.tolist()
    assert len(result.oof) == len(result.fold_ids) == len(times) - len(untested)
    assert result.pooled["mae"] == pytest.approx(np.flatnonzero(result.tested).mean() + 0.5)


DAYS = pd.date_range("2023-12-20", periods=47)


@pytest.mark.parametrize(
    ("time", "gap"),
    [
        (np.arange(47), 3),
        (np.arange(47, dtype=np.uint8), 3),
        (np.arange(47) / 2, 1.5),
        (DAYS, pd.Timedelta(days=3)),
        (pd.Series(DAYS.tz_localize("Asia/Tokyo")), datetime.timedelta(days=3)),
        (pl.Series(DAYS.date.tolist()), np.timedelta64(3, "D")),
        (DAYS.strftime("%Y-%m-%d").tolist(), datetime.timedelta(days=3)),
        (DAYS.to_period("D"), datetime.timedelta(days=3)),
    ],
)
def test_distinct_times_split_as_scikit_learn_does(time, gap):
    theirs = model_selection.TimeSeriesSplit(4, gap=3).split(np.arange(47))
    for found, expected in zip(splits(47, time=time, gap=gap, folds=4)[1], theirs, strict=True):
        assert [part.tolist() for part in found] == [part.tolist() for part in expected]


def test_groups_and_time_hold_together():
    groups, times = np.arange(60) // 7, np.arange(60)
    for train, test in splits(60, groups=groups, time=times, folds=3)[1]:
        assert train.max() < test.min()
        assert not set(groups[train]) & set(groups[test])


def test_a_splitter_gets_the_groups():
    groups, splitter = np.arange(30) % 7, model_selection.GroupKFold(3)
    expected = [test.tolist() for _, test in splitter.split(groups, groups=groups)]
    assert [t.tolist() for _, t in splits(30, groups=groups, folds=splitter)[1]] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(47) % 4}, "4 different keys, too few for 5"),
        ({"groups": np.arange(47) % 7, "folds": model_selection.KFold()}, "on both sides"),
        ({"groups": "user"}, "pass the column itself"),
        ({"time": np.arange(47), "folds": model_selection.KFold()}, "trains on row 10"),
        ({"time": np.arange(47) // 10}, "5 different values"),
        ({"time": np.arange(47), "gap": 30}, "no earlier row"),
        ({"time": np.arange(47), "gap": -1}, "zero or more"),
        ({"time": np.arange(40)}, "time has 40"),
        ({"time": DAYS, "gap": 3}, "must be a duration"),
        ({"time": DAYS.where(DAYS.day != 1)}, "time has a missing value at row 12"),
        ({"time": DAYS.strftime("%d/%m/%Y")}, "not a time at row 0"),
        ({"gap": 2}, "add time="),
    ],
)
def test_impossible_splits_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        splits(47, **options)
