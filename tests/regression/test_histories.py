"""MASE and RMSSE read the dates, names and keys of a history, against a plain loop."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalkit as ek
from evalkit._inputs.histories import naive_errors

mase, rmsse = ek.mean_absolute_scaled_error, ek.root_mean_squared_scaled_error
VALUES = np.random.default_rng(0).normal(size=120).cumsum()
KEPT = np.setdiff1d(np.arange(120), [4, 17, 18, 50, 77, 101])
SHUFFLED = np.random.default_rng(1).permutation(KEPT)


def scale_by_loop(steps, season, values=VALUES):
    known = set(steps.tolist())
    return np.mean([abs(values[t] - values[t - season]) for t in known if t - season in known])


def scale_of(history, **options):
    return 1 / mase([1], [0], y_train=history, **options)


def hours_of_work():
    hours = pd.date_range("2023-05-01", periods=600, freq="h")
    return hours[(hours.hour >= 9) & (hours.hour < 17) & (hours.day_of_week < 5)][:120]


DAYS = pd.date_range("2023-03-01", periods=120)
MONTHS = pd.date_range("2011-05-01", periods=120, freq="MS")
WEEKS = pd.date_range("2019-11-04", periods=120, freq="7D").isocalendar().astype(int)
TIMES = {
    "days": DAYS,
    "zoned days": DAYS.tz_localize("Europe/Paris"),
    "zoned hours": pd.date_range("2023-03-24", periods=120, freq="h", tz="Europe/Paris"),
    "late readings": DAYS + pd.to_timedelta(np.arange(120) * 37 % 50, "min"),
    "dates": pd.Index(DAYS.date),
    "text": DAYS.strftime("%Y-%m-%d"),
    "months": MONTHS,
    "periods": MONTHS.to_period("M"),
    "durations": DAYS - DAYS[0],
    "hours of work": hours_of_work(),
    "steps": pd.Index(np.arange(120) * 5, name="time"),
    "fractions": pd.Index(2001 + np.arange(120) / 12, name="year"),
    "year and month": pd.MultiIndex.from_arrays(
        [MONTHS.year, MONTHS.month], names=["year", "month"]
    ),
    "parts of a date": pd.MultiIndex.from_arrays(
        [DAYS.day, DAYS.month, DAYS.year], names=["day", "month", "year"]
    ),
    "202401": pd.Index(MONTHS.year * 100 + MONTHS.month, name="month"),
    "202453": pd.Index(WEEKS.year * 100 + WEEKS.week, name="week"),
    "20240131": pd.Index(DAYS.strftime("%Y%m%d").astype(int), name="date_id"),
    **{f: pd.date_range("2001", periods=120, freq=f) for f in ("B", "W", "SMS", "BME", "QE", "YS")},
}


@pytest.mark.parametrize("season", [1, 4])
@pytest.mark.parametrize("kind", TIMES)
def test_times_give_the_order_and_the_missing_steps(kind, season):
    history = pd.Series(VALUES, TIMES[kind])
    assert scale_of(history, season=season) == pytest.approx(scale_of(VALUES, season=season))
    assert scale_of(history.iloc[SHUFFLED], season=season) == pytest.approx(
        scale_by_loop(KEPT, season)
    )


def test_a_week_of_working_days_is_five_steps_or_seven_days():
    history = pd.Series(VALUES, TIMES["B"]).iloc[KEPT]
    for season in (5, 7):
        assert scale_of(history, season=season) == pytest.approx(scale_by_loop(KEPT, 5))
    assert scale_of(pd.Series([0, 1, 4], pd.bdate_range("2024-05-02", periods=3))) == 2


def test_labels_of_rows_are_no_times():
    for name in (None, "row_id"):
        history = pd.Series(VALUES[KEPT], pd.Index(SHUFFLED, name=name))
        assert scale_of(history, season=3) == scale_of(VALUES[KEPT], season=3)


def test_irregular_times_have_an_order_but_no_season():
    stray = DAYS[:119].append(pd.DatetimeIndex(["2023-06-27 12:00"]))
    drifting = pd.date_range("2023-03-20", periods=360, freq="h", tz="Europe/Paris")
    drifting = drifting[(drifting.hour >= 9) & (drifting.hour < 17)]
    for times in (pd.to_datetime(np.arange(120) ** 2.5 + 9, unit="s"), stray, drifting):
        history = pd.Series(VALUES, times)
        assert scale_of(history[::-1]) == pytest.approx(scale_of(VALUES))
        with pytest.raises(ek.AmbiguousInputError, match="no regular step") as caught:
            scale_of(history, season=8)
        assert caught.value.options == ("by_position",)
        assert scale_of(history, season=8, by_position=True) == scale_of(VALUES, season=8)


OTHER = VALUES[::-1] * 30 + 500
LONG = pd.concat(
    pd.DataFrame({"shop": shop, "date": DAYS[steps], "sold": values[steps]})
    for shop, steps, values in (("x", KEPT, VALUES), ("y", KEPT[30:], OTHER), ("z", KEPT, VALUES))
).sample(frac=1, random_state=0)
WIDE = LONG.pivot(index="date", columns="shop", values="sold")
SCALES = np.array([scale_by_loop(KEPT, 7), scale_by_loop(KEPT[30:], 7, OTHER)])
FORMS = {
    "long": LONG,
    "long in polars": pl.DataFrame(LONG.to_dict("list")),
    "long in arrow": pa.Table.from_pandas(LONG, preserve_index=False),
    "long with steps": LONG.assign(t=LONG["date"].dt.day_of_year).drop(columns="date"),
    "long with text": LONG.assign(date=LONG["date"].dt.strftime("%Y-%m-%d")),
    "long by date": LONG.set_index("date"),
    "long by key": LONG.set_index("shop"),
    "panel": LONG.set_index(["shop", "date"])["sold"],
    "panel of dates first": LONG.set_index(["date", "shop"]),
    "dict": dict(list(LONG.set_index("date").groupby("shop")["sold"])),
    "dict of tables": dict(list(LONG.groupby("shop")[["date", "sold"]])),
    "wide": WIDE[::-1],
    "wide with NA": WIDE.astype("Float64"),
    "wide in polars": pl.from_pandas(WIDE.reset_index()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["shop", None])
def test_the_series_of_a_history_in_any_form(form, name):
    series = pd.Series(["y", "x"], name=name)
    metric = ek.metric("mase", y_train=FORMS[form], series=series, season=7, name="m")
    expected = np.mean([2, 3] / SCALES)
    assert metric([3, 2], [0, 0]) == pytest.approx(expected)
    assert ek.evaluate([3, 2], [0, 0], metric)["m"] == pytest.approx(expected)


def test_keys_of_several_columns_and_of_numbers():
    table = LONG.assign(shop=LONG["shop"].map({"x": 7, "y": 8, "z": 9}), item="tea")
    options = {"season": 7, "y_train": table.drop(columns="item"), "series": [7, 8]}
    assert mase([2, 3], [0, 0], **options) == pytest.approx(np.mean([2, 3] / SCALES))
    keys = pd.DataFrame({"item": "tea", "shop": [7, 8]})
    for history in (table, table.set_index(["shop", "item", "date"])["sold"]):
        found = mase([2, 3], [0, 0], y_train=history, series=keys, season=7)
        assert found == pytest.approx(np.mean([2, 3] / SCALES))


KEYS = ["tea", "é" * 40, "é" * 41, "", "茶", "jam"]
CONTAINERS = {
    "text": lambda table: table,
    "objects": lambda table: table.astype({"shop": object}),
    "categories": lambda table: table.astype({"shop": "category"}),
    "panel": lambda table: table.set_index(["shop", "date"])["sold"],
    "polars": pl.from_pandas,
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("evalkit._base.blocks.SIZE", 100)


def random_table(rng, keys, share):
    steps = [np.flatnonzero(rng.random(n) < share) for n in rng.permutation([1, 3, 40, 50, 60, 70])]
    steps = [own if len(own) > 3 else np.arange(len(own) + 1) for own in steps]
    table = pd.DataFrame({"shop": np.repeat(keys, [*map(len, steps)]), "step": np.hstack(steps)})
    sold = np.where(rng.random(len(table)) < share, rng.poisson(9, len(table)), np.nan)
    return table.assign(date=DAYS[table["step"]], sold=sold)


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")
@pytest.mark.parametrize("container", [*CONTAINERS, "integers"])
def test_a_long_table_in_any_order_gives_the_scales_of_a_loop(container, small_blocks):
    rng, keys = (
        np.random.default_rng(3),
        [9, -4, 2**40, 0, 7, 1] if container == "integers" else KEYS,
    )
    for share, n_wanted in ((1, 6), (0.9, 5)):
        table, wanted = random_table(rng, keys, share), keys[:n_wanted]
        changes = []
        for key in wanted:
            sold = dict(table.loc[table["shop"] == key, ["step", "sold"]].dropna().to_numpy())
            changes.append(np.array([sold[t] - sold[t - 4] for t in sold if t - 4 in sold]))
        table, errors = table.drop(columns="step"), np.arange(1.0, n_wanted + 1)
        in_pieces = pd.concat([table[30:], table[:30]])
        for rows in (table, table[::-1], in_pieces, table.sample(frac=1, random_state=0)):
            history = CONTAINERS.get(container, CONTAINERS["text"])(rows.reset_index(drop=True))
            for metric, power in ((mase, 1), (rmsse, 2)):
                scaled = [
                    error / np.mean(abs(own) ** power) ** (1 / power)
                    for error, own in zip(errors, changes)
                    if len(own)
                ]
                found = metric(errors, 0 * errors, y_train=history, series=wanted, season=4)
                assert found == pytest.approx(np.mean(scaled))


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_fault_within_a_run_of_one_key_is_named(container, small_blocks):
    table = LONG.sort_values(["shop", "date"], ignore_index=True)
    is_bad = table.index == 150
    with pytest.raises(ValueError, match=r"missing value.* row 150"):
        scale_of(CONTAINERS[container](table.assign(shop=table["shop"].mask(is_bad))), series=["x"])
    repeated = CONTAINERS[container](table.assign(date=table["date"].mask(is_bad).ffill()))
    with pytest.raises(ek.AmbiguousInputError, match="more than once for 'y'"):
        scale_of(repeated, series=["y"])
    assert scale_of(repeated, series=["x"], season=7) == pytest.approx(SCALES[0])


def test_a_scale_has_the_bits_that_a_checkpoint_holds():
    """Accumulators merge only if their scales are equal, whichever release found them."""
    changes = abs(np.diff(VALUES))
    assert naive_errors(VALUES, np.array([120]), 1).absolute == changes.cumsum()[-1] / 119


def test_each_evenly_spaced_series_has_its_own_step():
    history = {"a": pd.Series(VALUES, DAYS).iloc[KEPT], "b": pd.Series(OTHER, MONTHS), "c": VALUES}
    scales = [SCALES[0], scale_of(OTHER, season=7), scale_of(VALUES, season=7)]
    found = mase(scales, [0, 0, 0], y_train=history, series=[*history], season=7)
    assert found == pytest.approx(1)


@pytest.mark.parametrize("form", [form for form in FORMS if form.startswith(("long", "panel"))])
def test_many_series_are_never_read_as_one(form):
    with pytest.raises(ek.AmbiguousInputError, match="3 series") as caught:
        mase([1], [0], y_train=FORMS[form])
    assert "series" in caught.value.options


def test_what_has_no_one_reading_is_refused():
    repeated = LONG.set_index("date")["sold"]
    with pytest.raises(ek.AmbiguousInputError, match="more than once"):
        scale_of(repeated)
    assert scale_of(repeated, by_position=True) == scale_of(repeated.to_numpy())
    with pytest.raises(ek.AmbiguousInputError, match="more than once for 'x'"):
        scale_of(pd.concat([LONG, LONG]), series=["x"])
    with pytest.raises(ek.AmbiguousInputError, match="select only"):
        scale_of(LONG.assign(price=2.5), series=["x"])
    with pytest.raises(ValueError, match="no history for 'w'"):
        scale_of(LONG, series=["w"])
    unnamed = pd.Series([0, 9, 1], pd.MultiIndex.from_arrays([["x"] * 3, [0, 2, 1]]))
    with pytest.raises(ek.AmbiguousInputError, match="sort_index"):
        scale_of(unnamed, series=["x"])
    assert scale_of(unnamed.sort_index(), series=["x"]) == pytest.approx(4.5)
    assert scale_of(unnamed.droplevel(-1), series=["x"]) == pytest.approx(8.5)


@pytest.mark.parametrize("options", [{}, {"ci": 0.9, "ci_method": "bootstrap", "n_resamples": 50}])
def test_named_columns_pair_by_name_in_every_front_end(options):
    true = pd.DataFrame({"y": OTHER[:40], "x": VALUES[:40]})
    spread = np.tile(np.linspace(0, 2, 10), 4)[:, None]  # whose mean is 1 in either half
    predicted, expected = true + spread * [3, 2], pytest.approx(np.mean([2, 3] / SCALES))
    metric = ek.metric("mase", y_train=WIDE[["x", "y"]], season=7, name="m")
    assert metric(true, predicted) == metric(true.to_numpy(), predicted) == expected
    report = ek.evaluate(true, predicted.to_numpy(), metric, by=np.arange(40) // 20, **options)
    assert report["m"] == report.groups[1]["m"] == expected
    batches = ek.Accumulator(metric, **options)
    batches.update(true[:20], predicted[:20])
    batches = ek.from_dict(json.loads(json.dumps(batches.to_dict())))
    batches.update(true[20:][["x", "y"]], predicted[20:])
    assert (batches + ek.Accumulator(metric, **options)).result()["m"] == expected
    run = ek.cross_validate(lambda X, y, new: new, predicted, true, metric)
    assert run.pooled["m"] == expected


def test_columns_with_other_names_pair_by_position_unless_some_are_out_of_place():
    history, true = pd.DataFrame({"a": [0, 1], "b": [0, 4]}), pd.DataFrame({"c": [1], "d": [4]})
    assert mase(true, [[0, 0]], y_train=history) == 1
    with pytest.raises(ek.AmbiguousInputError, match="only in part"):
        mase(true.rename(columns={"c": "b"}), [[0, 0]], y_train=history)
    assert mase(pd.DataFrame([[4, 1]]), [[0, 0]], y_train=history.set_axis([1, 0], axis=1)) == 1


def test_series_weigh_as_in_m5():
    rng = np.random.default_rng(2)
    past, (true, predicted) = rng.poisson(4, (6, 30)), rng.poisson(4, (2, 6, 5))
    sales, n_days = rng.random(6), [5, 2, 4, 5, 1, 3]
    expected = sum(
        share * np.sqrt(np.mean((y[:n] - p[:n]) ** 2) / np.mean(np.diff(own) ** 2))
        for share, own, y, p, n in zip(sales / sales.sum(), past, true, predicted, n_days)
    )
    series, day = np.nonzero(np.arange(5) < np.c_[n_days])
    data, options = (true[series, day], predicted[series, day]), {"series": series}
    options["y_train"] = dict(enumerate(past))
    assert rmsse(*data, sample_weight=sales[series], **options) == pytest.approx(expected)
    alike = rmsse(*data, sample_weight=sales[series], weigh_series=False, **options)
    assert alike == pytest.approx(rmsse(*data, **options))


@pytest.mark.parametrize("kind", ["days", "B", "months", "202401"])
def test_a_backtest_counts_the_season_in_time(kind):
    def pooled(**options):
        metric = ek.metric("mase", season=4, name="m", **options)
        y, time, is_late = VALUES[SHUFFLED], TIMES[kind][SHUFFLED], SHUFFLED >= 100
        options = {"time": time, "folds": [(~is_late, is_late)]}
        return ek.cross_validate(lambda X, y, new: new + 1, y, y, metric, **options).pooled["m"]

    assert 1 / pooled() == pytest.approx(scale_by_loop(KEPT[KEPT < 100], 4))
    assert 1 / pooled(by_position=True) == pytest.approx(
        scale_of(VALUES[KEPT[KEPT < 100]], season=4)
    )


def test_a_metric_stored_by_release_0_1_keeps_its_value():
    """Its history has a date twice, and its series have unequal weights."""
    stored = Path(__file__).parents[1] / "stored" / "forecasts/scaled-error-1.pickle"
    metric = pickle.loads(stored.read_bytes())
    assert metric.name == "mase"
    assert metric([2, 2], [0, 0], sample_weight=[9, 1]) == (2 / 4 + 2 / 1) / 2


def test_backtests_stored_by_release_0_1_compare_only_with_each_other():
    runs = pickle.loads(
        (Path(__file__).parents[1] / "stored" / "forecasts/backtests-1.pickle").read_bytes()
    )
    y = np.arange(12.0)
    assert ek.compare(y, runs, "mase").scores == pytest.approx({"a": 1, "b": 2})
    runs["b"] = ek.cross_validate(lambda X, y, new: new + 2, y, y, "mase", time=y, folds=3)
    with pytest.raises(ValueError, match="needs y_train"):
        ek.compare(y, runs, "mase")
