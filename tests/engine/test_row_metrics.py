import functools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import evalkit as ek

from oracles import quietly
from samples import Case

RNG = np.random.default_rng(0)
TRUE, NOISE = RNG.normal(size=(2, 300))
PREDICTED, BY, WEIGHTS = TRUE + NOISE, np.arange(300) % 7, RNG.integers(3, size=300)


def squared(true, predicted):
    return (true - predicted) ** 2


def own(function=squared, **options):
    return ek.row_metric(function, **{"needs": "value", "greater_is_better": False} | options)


def numbers(report):
    table = report.to_pandas()
    return table[["value", "low", "high", "stderr"]].to_numpy(float), table.method.tolist()


@pytest.mark.parametrize("then", [np.sqrt, math.sqrt])
@pytest.mark.parametrize(
    "options",
    [{}, {"sample_weight": WEIGHTS}, {"clusters": np.arange(300) // 2}, {"ci_method": "bootstrap"}],
    ids=list,
)
def test_it_has_a_built_in_losses_groups_and_intervals_from_one_call(then, options):
    calls = []
    metric = own(lambda *data: calls.append(1) or squared(*data), then=then, bounds=(0, math.inf))
    found, expected = (
        numbers(quietly(ek.evaluate, TRUE, PREDICTED, m, by=BY, ci=0.9, n_resamples=50, **options))
        for m in (metric, "rmse")
    )
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-8)
    assert (found[1], len(calls)) == (expected[1], 1)


def test_terms_of_either_sign_of_zero_and_one_and_under_a_falling_function():
    signed = ek.row_metric(lambda y, p: p - y, needs="value", target=0, name="m")
    hits = own(lambda y, p: abs(y - p) < 1, bounds=(0, 1), name="hits")
    decibels = own(then=lambda mean: -10 * math.log10(mean), name="decibels")
    report = ek.evaluate(TRUE, PREDICTED, [signed, "bias", hits, decibels, "mse"], ci=0.95)
    assert (report["m"].low, report["m"].high) == (report["bias"].low, report["bias"].high)
    assert report["hits"].method == "wilson"
    assert report["decibels"].low == pytest.approx(-10 * math.log10(report["mse"].high))
    models = {"a": PREDICTED, "b": TRUE + NOISE / 2}
    assert ek.compare(TRUE, models, [hits, own(name="m")]).metrics["m"]["b"].verdict == "better"


@pytest.mark.parametrize(
    ("case", "function"),
    [
        (Case("accuracy", "multiclass"), lambda y, p: y == p),
        (Case("brier", "binary"), squared),
        (Case("log_loss", "multiclass"), lambda y, p: -np.log(p[np.arange(len(y)), y])),
        (Case("hamming_loss", "multilabel"), lambda y, p: (y != p).mean(axis=1)),
        (Case("mse", "outputs"), lambda y, p: squared(y, p).mean(axis=1)),
        (Case("hit_rate@K", "queries"), lambda y, p: [bool({*a} & {*b[:4]}) for a, b in zip(y, p)]),
    ],
    ids=lambda value: repr(value) if isinstance(value, Case) else "",
)
def test_every_kind_of_prediction_in_calls_groups_and_batches(case, function):
    (true, predicted), weights, by = case.data(), WEIGHTS[:60], BY[:60]
    metric = ek.row_metric(function, needs=case.metric.needs, name="m")
    expected = ek.evaluate(true, predicted, {"m": case.metric}, sample_weight=weights, by=by)
    batches = ek.Accumulator(metric)
    for rows in np.split(np.arange(60), 3):
        batches.update(true[rows], predicted[rows], weights[rows], by[rows])
    assert not batches._state.piles.rows.items()
    for found in (
        batches.result(),
        ek.evaluate(true, predicted, metric, sample_weight=weights, by=by),
    ):
        assert found.to_dict()["value"] == pytest.approx(expected.to_dict()["value"])
    assert metric(true, predicted, sample_weight=weights) == pytest.approx(expected["m"])


def test_batches_with_intervals_and_pickles():
    metric = pickle.loads(pickle.dumps(own(then=np.sqrt, name="m", bounds=(0, 9))))
    assert (metric.name, metric.bounds, metric.greater_is_better) == ("m", (0, 9), False)
    batches = ek.Accumulator(metric, ci=0.9)
    batches.update(TRUE[:100], PREDICTED[:100])
    batches = pickle.loads(pickle.dumps(batches))
    batches.update(TRUE[100:], PREDICTED[100:])
    assert batches.result().to_dict() == ek.evaluate(TRUE, PREDICTED, metric, ci=0.9).to_dict()


def test_more_predicted_columns_than_true_ones_and_no_aligned_index():
    metric = own(lambda y, p: abs(y - p[:, 0]) / p[:, 1], name="m")
    assert ek.evaluate([1, 2], [[0, 2], [0, 4]], metric)["m"] == 0.5
    assert own()(pd.Series([1, 2], [5, 6]), pd.Series([1, 4])) == 2


def test_an_option_for_each_row_follows_the_rows():
    metric = own(functools.partial(lambda y, p, scale: abs(y - p) * scale, scale=WEIGHTS), name="m")
    result = quietly(
        ek.cross_validate, Ridge(), PREDICTED[:, None], TRUE, metric, time=np.arange(300)
    )
    expected = np.mean((abs(TRUE[result.tested] - result.oof)) * WEIGHTS[result.tested])
    assert result.pooled["m"] == pytest.approx(expected)


def test_scorers_boosters_and_thresholds_take_it():
    model = Ridge().fit(PREDICTED[:, None], TRUE)
    score = ek.integrations.sklearn.scorer(own())(model, PREDICTED[:, None], TRUE)
    assert score == pytest.approx(-ek.mean_squared_error(TRUE, model.predict(PREDICTED[:, None])))
    assert ek.integrations.lightgbm.metric(own(), api="sklearn")([1], [3]) == ("squared", 4, False)
    right = ek.row_metric(lambda y, p: y == p, needs="label", greater_is_better=True)
    tuned = [ek.tune_threshold(TRUE > 0, PREDICTED, m).threshold for m in (right, "accuracy")]
    assert tuned[0] == tuned[1]


def test_an_undefined_row_is_named_unless_it_has_no_weight():
    metric = own(lambda y, p: np.sqrt(p - y))
    with pytest.raises(ValueError, match="undefined value at row 2"):
        ek.evaluate([-9, 1, 5], [0, 5, 1], metric, ignore_label=-9)
    assert metric([1, 5], [5, 1], sample_weight=[1, 0]) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: own(lambda y, p: np.mean(y - p)), r"shape \(\) for 2 rows"),
        (lambda: own(lambda y, p: np.c_[y, p]), "one number for each row"),
        (lambda: own(lambda y, p: ["a", "b"]), "not a real number"),
        (lambda: own("mae"), "takes a function"),
        (lambda: own(then=2), "then must be"),
        (lambda: own(target=0), "direction or a target"),
        (lambda: own(needs="values"), "needs must be"),
        (lambda: own(bounds=(1, 0)), "bounds"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate([1, 2], [1, 3], make())
