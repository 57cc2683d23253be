"""Scaled errors, intervals and quantiles, against a plain loop."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek
from evalkit._cli import main

from oracles import assert_same, quietly

pytestmark = pytest.mark.usefixtures("both_paths")

POWERS = {"mase": 1, "rmsse": 2}


def panel(seed, n=40):
    rng = np.random.default_rng(seed)
    history = {key: rng.integers(3, size=rng.integers(9)) + 1e9 for key in "abcdefg"}
    true, predicted = rng.integers(9, size=(2, n)) + 1e9
    return true, predicted, rng.choice(list("abcdef"), n), rng.integers(3, size=n), history


def by_loop(power, true, predicted, series, weights, history, season):
    values, shares = [], []
    for key in set(series[weights > 0]):
        past, own = history[key], series == key
        naive = [abs(past[t] - past[t - season]) ** power for t in range(season, len(past))]
        loss = np.average(abs(true - predicted)[own] ** power, weights=weights[own])
        values += [(loss / np.mean(naive)) ** (1 / power)] if any(naive) else []
        shares += [np.mean(weights[own & (weights > 0)])] if any(naive) else []
    return np.average(values, weights=shares) if values else math.nan


@pytest.mark.parametrize("name", POWERS)
@given(seed=st.integers(0, 999), season=st.integers(1, 3))
def test_the_mean_over_series_pooled_and_in_groups(name, seed, season):
    *columns, history = true, predicted, series, weights, _ = panel(seed)
    metric, by = ek.metric(name, y_train=history, season=season, series=series), np.arange(40) % 3
    report = quietly(ek.evaluate, true, predicted, {"m": metric}, sample_weight=weights, by=by)
    assert_same(float(report["m"]), by_loop(POWERS[name], *columns, history, season))
    for key, group in report.groups.items():
        expected = by_loop(POWERS[name], *(c[by == key] for c in columns), history, season)
        assert_same(float(group["m"]), expected)


def test_series_follow_the_ignored_rows():
    true, predicted, series, _, history = panel(1)
    metric = ek.metric("mase", y_train=history, series=series)
    found = quietly(ek.evaluate, true, predicted, metric, ignore_label=true[0])["mase"]
    assert found == pytest.approx(quietly(metric, true, predicted, sample_weight=true != true[0]))


def test_a_series_that_is_drawn_twice_counts_twice():
    errors, series = np.random.default_rng(0).random(30), np.arange(30).repeat(4)
    metric = ek.metric("rmsse", y_train=dict.fromkeys(range(30), (0, 1)), series=series)
    options = {"clusters": series, "ci": 0.9, "ci_method": "bootstrap", "n_resamples": 200}
    scaled, plain = ek.evaluate(np.zeros(120), errors[series], [metric, "mae"], **options).values()
    assert (scaled, scaled.low, scaled.high) == pytest.approx((plain, plain.low, plain.high))
    models = {"a": errors[series], "b": errors[series] / 2}
    assert ek.compare(np.zeros(120), models, metric, clusters=series)["b"].verdict == "better"


def test_histories_in_any_container():
    table = pd.DataFrame({"id": list("aabb"), "y": [0, 2, 5, 6]})
    grouped = table.groupby("id")["y"]
    for history in (
        dict(list(grouped)),
        grouped.agg(list),
        pd.DataFrame({"b": [5, 6], "a": [0, 2]}),
    ):
        metric = ek.metric("mase", y_train=history, series=pd.Series(["b", "a"]))
        assert pickle.loads(pickle.dumps(metric))([7, 3], [6, 2]) == 0.75
        assert metric.name == "mase"


def test_a_flat_or_short_history_is_said_and_left_out():
    history = {"flat": [3, 3, 3], "short": [1], "none": [], "fine": [0, 2]}
    with pytest.warns(ek.UndefinedMetricWarning, match=r"3 of 4 series \('flat', 'none', 'short'"):
        assert (
            ek.mean_absolute_scaled_error([1] * 4, [0] * 4, y_train=history, series=[*history])
            == 0.5
        )
    with pytest.warns(ek.UndefinedMetricWarning, match="flat or no longer than the season of 2"):
        assert math.isnan(ek.root_mean_squared_scaled_error([1], [0], y_train=[1, 5], season=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs y_train"),
        ({"y_train": None}, "y_train is None"),
        ({"y_train": [1, np.nan]}, "y_train has a missing value at row 1"),
        ({"y_train": {"a": [1, 2]}}, "as series too"),
        ({"y_train": [1, 2], "series": ["a", "a"]}, "maps each key"),
        ({"y_train": {"a": [1, 2]}, "series": ["a", "b"]}, "no history for 'b'"),
        ({"y_train": {"a": [1, np.inf]}, "series": ["a", "a"]}, r"y_train\['a'\] has an infinite"),
        ({"y_train": {"a": [1, 2]}, "series": ["a"]}, "2 rows but series has 1"),
        ({"y_train": [[1, 2], [3, 4]]}, "one column for each output"),
        ({"y_train": [1, 2], "season": 0}, "season must be"),
    ],
)
def test_bad_histories(options, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate([1, 2], [2, 2], ek.metric("mase", **options))


def test_what_cannot_follow_the_series_refuses_them_up_front():
    metric = ek.metric("mase", y_train={"a": [1, 2]}, series=["a", "a"])
    for make in (ek.Accumulator, ek.integrations.sklearn.scorer):
        with pytest.raises(ValueError, match="cannot follow"):
            make(metric)


@given(st.integers(0, 999), st.sampled_from([0.5, 0.9]))
def test_intervals_and_quantiles(seed, level):
    rng = np.random.default_rng(seed)
    true, weights = rng.integers(9, size=30), rng.random(30)
    lower, upper = (bounds := np.sort(rng.integers(9, size=(30, 2)))).T
    levels = [(1 - level) / 2, (1 + level) / 2]
    pinballs = [
        sk.mean_pinball_loss(true, p, alpha=a, sample_weight=weights)
        for p, a in zip(bounds.T, levels)
    ]
    options = {"level": level, "sample_weight": weights}
    covered = [low <= y <= high for y, low, high in zip(true, lower, upper)]
    assert_same(ek.interval_coverage(true, bounds, **options), np.average(covered, weights=weights))
    assert_same(ek.interval_score(true, bounds, **options), 2 / (1 - level) * sum(pinballs))
    assert_same(ek.crps(true, bounds, quantiles=levels, sample_weight=weights), sum(pinballs))


def test_open_intervals_cover_and_score_infinitely():
    true, bounds = [1, 2, 3], [[-np.inf, 1], [0, np.inf], [4, 5]]
    names = ["interval_coverage", "interval_score"]
    report = ek.evaluate(true, bounds, names, by=[0, 0, 1])
    assert list(report.values()) == [2 / 3, math.inf]
    assert report.groups[1]["interval_score"] == pytest.approx(41)
    assert ek.interval_score(true, bounds, sample_weight=[0, 0, 1]) == pytest.approx(41)
    batches = ek.Accumulator(names)
    batches.update(true, bounds)
    assert dict(ek.from_dict(batches.to_dict()).result()) == dict(report)
    assert quietly(ek.evaluate, true, bounds, names, ci=0.9)[names[0]].method == "wilson"


@pytest.mark.parametrize(
    ("name", "predicted", "message"),
    [
        ("interval_score", [[0, 1], [0, 1], [3, 2]], "crossed bounds at row 2"),
        ("interval_coverage", [0, 1, 2], "needs two columns"),
        ("interval_coverage(level=95)", [[0, 1]] * 3, "level must"),
        ("crps(quantiles=[0.1, 0.5, 0.9])", [[0, 1]] * 3, "3 levels but y_pred"),
        ("crps(quantiles=[10, 90])", [[0, 1]] * 3, "quantiles must"),
        ("crps", [[0, 1]] * 3, "needs quantiles"),
    ],
)
def test_bad_intervals(name, predicted, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate([-1, 1, 2], predicted, name, ignore_label=-1)


def test_a_zero_truth_in_rmspe_is_said_and_spares_the_other_groups():
    true, predicted = np.array([0, 2, 4]), [1, 1, 2]
    with pytest.warns(ek.UndefinedMetricWarning, match="y_true is zero"):
        assert math.isnan(ek.root_mean_squared_percentage_error(true, predicted))
    assert ek.root_mean_squared_percentage_error(true, predicted, sample_weight=true != 0) == 0.5
    assert quietly(ek.evaluate, true, predicted, "rmspe", by=[0, 1, 1]).groups[1]["rmspe"] == 0.5


def test_published_values(public_data):
    train, test = (pd.read_csv(public_data / f"airpassengers_{p}.csv") for p in ("train", "test"))
    scaled = [ek.metric(name, y_train=train.y, season=12) for name in POWERS]
    found = ek.evaluate(test.y, test.pred, [*scaled, "smape", "wape"])
    assert list(found.values()) == pytest.approx([1.2192806, 1.2272368, 0.07966365, 0.07703663])
    assert ek.interval_score(test.y, test[["lo80", "hi80"]], level=0.8) == pytest.approx(122.26044)


TRUTH = np.random.default_rng(3).normal(size=60)
QUANTILES = TRUTH[::-1, None] / 2 + [-1.3, 0, 1.3]
CRPS = ek.metric("crps", quantiles=[0.1, 0.5, 0.9], name="crps")


@pytest.mark.parametrize(
    "names",
    [
        [0.1, 0.5, 0.9],
        ["q10", "q50", "q90"],
        ["10%", "50%", "90%"],
        ["m2_q0.1", "m2_q0.5", "m2_q0.9"],
        ["q100", "q500", "q900"],
        ["P10", "median", "P90"],
        ["yhat_lower", "yhat_median", "yhat_upper"],
    ],
)
def test_quantiles_and_bounds_are_read_by_name(names):
    table = pd.DataFrame(QUANTILES, columns=names).iloc[:, [2, 0, 1]]
    assert CRPS(TRUTH, table) == CRPS(TRUTH, QUANTILES)
    assert_same(ek.crps(TRUTH, table, quantiles=[0.5, 0.9, 0.1]), CRPS(TRUTH, QUANTILES))
    for metric, named, bare in (
        (CRPS, table, QUANTILES),
        (ek.metric("interval_score"), table.iloc[:, :2], QUANTILES[:, ::2]),
    ):
        expected = pytest.approx(metric(TRUTH, bare))
        assert metric(TRUTH, named) == ek.evaluate(TRUTH, named, metric)[metric.name] == expected
        for options in ({}, {"ci": 0.9, "ci_method": "bootstrap", "n_resamples": 50}):
            batches = ek.Accumulator(metric, **options)
            batches.update(TRUTH[:30], named[:30])
            batches.update(TRUTH[30:], named[30:].iloc[:, ::-1])
            assert batches.result()[metric.name] == expected
        assert ek.compare(TRUTH, {"a": bare, "b": named}, metric)["b"].difference == 0


def test_the_command_line_reads_quantiles_by_name(tmp_path, capsys):
    pytest.importorskip("duckdb")
    pd.DataFrame(QUANTILES, columns=["q10", "q50", "q90"]).assign(y=TRUTH).to_csv(
        path := tmp_path / "forecast.csv", index=False
    )
    flags = ["--truth", "y", "--pred", "q90", "q10", "q50", "--json"]
    main(["score", str(path), *flags, "--metrics", "crps(quantiles=[0.1,0.5,0.9])"])
    (found,) = json.loads(capsys.readouterr().out)["metrics"].values()
    assert_same(found["value"], CRPS(TRUTH, QUANTILES))


def test_names_of_other_levels_are_refused_and_other_names_are_not():
    table = pd.DataFrame(QUANTILES, columns=["q05", "q50", "q95"])
    with pytest.raises(ek.AmbiguousInputError, match=r"quantiles=\[0.05, 0.5, 0.95\]"):
        CRPS(TRUTH, table)
    for names in (["q1", "q2", "q3"], ["p0", "p1", "p2"], ["run 7", "run 3", "run 40"], [*"cab"]):
        assert CRPS(TRUTH, table.set_axis(names, axis=1)) == CRPS(TRUTH, QUANTILES)


def test_quantiles_that_mostly_cross_are_refused():
    swapped = QUANTILES[:, [1, 0, 2]]
    batches = ek.Accumulator(CRPS)
    for call in (CRPS, batches.update, lambda y, p: ek.evaluate(y, p, CRPS)):
        with pytest.raises(ek.AmbiguousInputError, match="in 60 of 60 rows"):
            call(TRUTH, swapped)
    assert_same(ek.crps(TRUTH, swapped, quantiles=[0.5, 0.1, 0.9]), CRPS(TRUTH, QUANTILES))
    some = np.where(np.c_[np.arange(60) < 20], swapped, QUANTILES)
    batches.update(TRUTH[:3], some[:3])
    batches.update(TRUTH[3:], some[3:])
    assert_same(float(batches.result()["crps"]), CRPS(TRUTH, some))
    assert CRPS(TRUTH, some) != CRPS(TRUTH, QUANTILES)


def test_close_levels_may_cross_by_chance():
    levels = np.arange(1, 100) / 100
    noisy = 4 * levels + np.random.default_rng(0).normal(0, 0.1, (60, 99))
    assert (np.diff(noisy) < 0).any(1).all()
    pinballs = [sk.mean_pinball_loss(TRUTH, p, alpha=a) for p, a in zip(noisy.T, levels)]
    assert_same(ek.crps(TRUTH, noisy, quantiles=levels), 2 * np.mean(pinballs))


@pytest.mark.parametrize("name", ["mape", "rmspe", "wape", "pearson", "spearman"])
def test_an_undefined_output_is_left_out_of_the_mean_and_counted(name):
    true, predicted = np.random.default_rng(0).uniform(1, 2, (2, 40, 3))
    true[: 1 if name in ("mape", "rmspe") else None, 1] = 0
    options = {"ci": 0.9, "ci_method": "bootstrap", "n_resamples": 100}
    rest = ek.evaluate(true[:, ::2], predicted[:, ::2], name, **options)[name]
    report = ek.evaluate(true, predicted, name, **options)
    found = report[name]
    assert (found, found.low, found.high) == pytest.approx((rest, rest.low, rest.high))
    assert "leaves 1 of 3 outputs (1) out of its mean" in str(report)
    with pytest.warns(ek.UndefinedMetricWarning, match="1 of 3 outputs"):
        assert ek.metric(name)(true, predicted) == pytest.approx(rest)
    batches = ek.Accumulator(ek.metric(name, multioutput=[1, 5, 1], name=name))
    batches.update(true, predicted)
    assert batches.result()[name] == pytest.approx(rest)
    by = np.arange(40) // 20
    grouped = quietly(ek.evaluate, true, predicted, name, by=by, ci=0.9, n_resamples=100)
    assert grouped[name].low < rest < grouped[name].high
    assert grouped.groups[0][name] == pytest.approx(
        ek.metric(name)(true[:20, ::2], predicted[:20, ::2])
    )


@pytest.mark.parametrize("name", ["pearson", "spearman"])
def test_a_model_does_not_gain_by_a_constant_for_a_hard_output(name):
    true = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.warns(ek.UndefinedMetricWarning, match="constant"):
        assert np.isnan(ek.evaluate(true, true * [1, 0], name)[name])
