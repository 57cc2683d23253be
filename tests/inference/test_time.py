"""`time=`: ten blocks of time, as clusters."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit._inference.design import _cut

from oracles import quietly

RNG = np.random.default_rng(0)
DAY = np.arange(300) // 3
TRUE = RNG.normal(size=300)
OLD, NEW = TRUE + np.sin(DAY / 9) + RNG.normal(size=(2, 300)) / 4
DATES = pd.Series(pd.Timestamp("2023-12-01") + pd.to_timedelta(DAY, "D"))
METRICS = ["rmse", "r2", "median_ae"]


def numbers(result):
    table = result.to_dict()
    return table["low"] + table["high"]


@pytest.mark.parametrize(
    "time",
    [
        DAY,
        DAY / 7 - 3,
        DATES,
        DATES.dt.date,
        DATES.dt.tz_localize("Asia/Tokyo"),
        DATES.dt.strftime("%Y-%m-%d"),
        DATES.dt.to_period("D"),
        pl.Series(DATES),
        da.from_array(DAY, 70),
    ],
    ids=lambda time: str(time.dtype),
)
def test_times_in_any_form_make_ten_clusters(time):
    expected = ek.evaluate(TRUE, NEW, METRICS, ci=0.9, clusters=DAY // 10, n_resamples=50)
    found = ek.evaluate(TRUE, NEW, METRICS, ci=0.9, time=time, n_resamples=50)
    assert numbers(found) == numbers(expected)
    assert "10 blocks of time" in str(found)


def test_rows_may_come_in_any_order_in_both_verbs():
    def both(rows):
        options = {"ci": 0.9, "time": DAY[rows], "by": (np.arange(300) % 3)[rows]}
        models = {"old": OLD[rows], "new": NEW[rows]}
        return numbers(ek.evaluate(TRUE[rows], NEW[rows], METRICS, **options)) + numbers(
            ek.compare(TRUE[rows], models, METRICS, **options)
        )

    assert both(RNG.permutation(300)) == pytest.approx(both(np.arange(300)))


def test_dependent_errors_widen_the_interval():
    plain, in_time = (ek.evaluate(TRUE, NEW, "rmse", ci=0.9, time=t)["rmse"] for t in (None, DAY))
    assert in_time.stderr > 2 * plain.stderr


@given(st.lists(st.integers(1, 5) | st.just(1000), min_size=2, max_size=40))
def test_blocks_are_runs_of_times_and_none_is_empty(sizes):
    blocks = _cut(np.array(sizes, float))
    assert set(np.diff(blocks)) <= {0, 1}
    assert (blocks[0], blocks[-1] + 1, len(blocks)) == (0, min(10, len(sizes)), len(sizes))


def test_few_times_get_a_warning():
    with pytest.warns(UserWarning, match="Too few blocks of time.*: 4,"):
        ek.evaluate(TRUE, NEW, "rmse", ci=0.9, time=DAY // 25)


def test_ignored_rows_queries_and_an_index_out_of_step():
    padded = np.where(DAY < 50, -100, TRUE)
    found = ek.evaluate(padded, NEW, "mae", ignore_label=-100, ci=0.9, time=DAY)
    assert numbers(found) == numbers(
        ek.evaluate(TRUE[150:], NEW[150:], "mae", ci=0.9, time=DAY[150:])
    )
    ranking = {"y_true": np.arange(300) % 3 == 0, "y_pred": NEW, "query": DAY, "ci": 0.9}
    ranking["metrics"] = "mrr@3"
    assert numbers(ek.evaluate(**ranking, time=DATES)) == numbers(
        ek.evaluate(**ranking, clusters=DAY // 10)
    )
    with pytest.raises(ValueError, match="time differs between the rows of the query"):
        ek.evaluate(**ranking, time=np.arange(300))
    with pytest.raises(ek.AmbiguousInputError, match="another order"):
        ek.evaluate(pd.Series(TRUE), NEW, "mae", ci=0.9, time=DATES[::-1])


def test_a_group_that_is_a_stretch_of_time_gets_blocks_of_its_own():
    options, is_late = {"ci": 0.9, "metrics": "rmse"}, DAY >= 80
    report = quietly(ek.evaluate, TRUE, NEW, time=DAY, by=is_late, **options)
    alone = ek.evaluate(TRUE[is_late], NEW[is_late], time=DAY[is_late], **options)
    assert numbers(report.groups[True]) == pytest.approx(numbers(alone))
    models = pd.DataFrame({"old": OLD, "new": NEW})
    found = quietly(ek.compare, TRUE, models, "mae", time=DAY, by=is_late).groups[True]["new"]
    expected = ek.compare(TRUE[is_late], models[is_late], "mae", time=DAY[is_late])["new"]
    assert found.stderr == pytest.approx(expected.stderr, rel=0.1)


@pytest.mark.parametrize("cuts", [[150], [210], [100, 200]])
def test_groups_that_follow_one_another_each_get_ten_blocks(cuts):
    day, rng = np.arange(1200) // 4, np.random.default_rng(0)
    true, guess, period = rng.normal(size=1200), rng.normal(size=1200), np.digitize(day, cuts)
    report = ek.evaluate(true, guess, "mae", ci=0.95, time=day, by=period)
    for key, own in report.groups.items():
        rows = period == key
        alone = ek.evaluate(true[rows], guess[rows], "mae", ci=0.95, time=day[rows])["mae"]
        assert (own["mae"].low, own["mae"].high) == pytest.approx((alone.low, alone.high))
