import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import evalkit as ek
from evalkit._verbs.tuning import blend_weights

from oracles import quietly

GRID = np.array([(a, b, 100 - a - b) for a in range(101) for b in range(101 - a)]) / 100


def three_models(task, n=300, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n, 3) if task == "multiclass" else n)
    guesses = {name: rng.normal(signal, spread) for name, spread in zip("abc", (0.6, 0.9, 1.3))}
    if task == "regression":
        return signal + rng.standard_t(3, n), guesses
    if task == "binary":
        return (rng.random(n) < expit(2 * signal)) * 1, {k: expit(z) for k, z in guesses.items()}
    true = rng.gumbel(2 * signal).argmax(axis=1)
    return true, {name: softmax(z, axis=1) for name, z in guesses.items()}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("task", "name"),
    [("regression", "mae"), ("binary", "auc"), ("binary", "log_loss"), ("multiclass", "log_loss")],
)
def test_it_is_within_a_thousandth_of_an_exhaustive_grid(task, name, seed):
    (true, models), metric = three_models(task, seed=seed), ek.metric(name)
    stacked = np.array(list(models.values()))
    values = [metric(true, np.tensordot(weights, stacked, 1)) for weights in GRID]
    blended = ek.blend(true, models, name, folds=None)
    if metric.greater_is_better:
        assert blended.score >= max(values) * 0.999
    else:
        assert blended.score <= min(values) * 1.001
    assert blended.score == metric(true, blended.predict(models))
    assert min(blended.weights.values()) >= 0
    assert sum(blended.weights.values()) == pytest.approx(1, abs=1e-12)


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("regression", "rmse"),
        ("regression", "r2"),
        ("binary", "brier"),
        ("binary", "log_loss"),
        ("multiclass", "brier"),
        ("multiclass", "log_loss"),
    ],
)
def test_the_quick_ways_equal_the_search(task, name, monkeypatch):
    (true, models), options = (
        three_models(task, 40),
        {"sample_weight": np.arange(40) % 4, "folds": 2},
    )
    monkeypatch.setattr(blend_weights, "_ROWS_IN_A_SAMPLE", 20)
    quick = ek.blend(true, models, name, **options)
    monkeypatch.setattr(blend_weights, "convex_solver", lambda *_: None)
    monkeypatch.setattr(
        blend_weights.SimplexSearch,
        "run",
        lambda self, n, is_smooth, run=blend_weights.SimplexSearch.run: run(
            self, n, is_smooth=True
        ),
    )
    plain = ek.blend(true, models, name, **options)
    assert quick.score == pytest.approx(plain.score, rel=1e-6)
    assert quick.oof_score == pytest.approx(plain.oof_score, rel=2e-3)


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("binary", "f1"),
        ("binary", "calibration_slope"),
        ("multiclass", "map@2"),
        ("regression", "spearman"),
        (
            "regression",
            ek.row_metric(lambda y, p: abs(y - p) < 1, needs="value", greater_is_better=True),
        ),
        (
            "regression",
            ek.metric(lambda y, p: np.ptp(y - p), needs="value", greater_is_better=False),
        ),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_any_metric_is_no_worse_than_its_best_model(task, metric):
    (true, models), metric = three_models(task, 100), ek.metric(metric)
    del models["c"]
    blended = ek.blend(true, models, metric, folds=2)

    def merit(predicted):
        (value,) = ek.evaluate(true, predicted, metric).values()
        return ek._registry.direction.merit(metric, float(value))

    assert merit(blended.predict(models)) >= max(map(merit, models.values()))
    assert ek._registry.direction.merit(metric, blended.oof_score) == merit(blended.oof)


@pytest.mark.parametrize(
    ("task", "name", "options"),
    [
        ("binary", "auc", {"sample_weight": np.arange(60) % 3}),
        ("binary", "average_precision", {"pos_label": 0}),
        ("binary", "log_loss", {"input": "logit"}),
        ("binary", "f1", {"threshold": 0.4}),
        ("binary", "ndcg@3", {"query": np.arange(60) % 7}),
        ("binary", "map@2", {"query": np.arange(60) % 30, "sample_weight": np.arange(60) % 3}),
        ("binary", "mrr@4", {"query": np.arange(60) // 5, "ignore_label": 0, "ties": "first"}),
        ("multiclass", "auc", {"ignore_label": 2}),
        ("regression", "mae", {}),
    ],
)
def test_the_search_scores_a_point_as_evaluate_does(task, name, options, monkeypatch):
    def run(search, *_, **__):
        tried.extend(abs(search.try_all(list(GRID[::1000]))))
        tried.extend(abs(search.at(point)) for point in GRID[5::1000])
        return GRID[0]

    (true, models), tried = three_models(task, 60), []
    if task != "multiclass":
        models = {k: v.round(1) - ("input" in options) for k, v in models.items()}
    monkeypatch.setattr(blend_weights.SimplexSearch, "run", run)
    monkeypatch.setattr(blend_weights, "_spread", lambda *_: 1.0)
    blended = ek.blend(true, models, name, folds=None, **options)
    for found, point in zip(tried, [*GRID[::1000], *GRID[5::1000]], strict=True):
        shares = point / point.sum() if "query" in options else point
        mixed = replace(blended, weights=dict(zip(models, shares))).predict(models)
        assert found == pytest.approx(ek.evaluate(true, mixed, name, **options)[name], rel=1e-12)


def test_ratings_are_rounded_and_logits_stay_logits():
    true = np.arange(60) % 4
    blended = ek.blend(true, {"low": true - 0.7, "high": true + 0.7}, "qwk", folds=None)
    assert blended.score == 1 > max(blended.model_scores.values())
    true, models = three_models("regression", 100)
    blended = ek.blend(true > 0, models, "log_loss", input="logit", folds=None)
    report = ek.evaluate(true > 0, blended.predict(models), "log_loss", input="logit")
    assert blended.score == report["log_loss"]


@pytest.mark.parametrize("name", ["log_loss", "auc"])
def test_a_folds_truth_never_changes_its_own_blend(name):
    (true, models), ids = three_models("binary", 90), np.arange(90) % 3
    del models["c"]
    first, second = (ek.blend(y, models, name, folds=ids) for y in (true, true ^ (ids == 0)))
    np.testing.assert_array_equal(first.oof[ids == 0], second.oof[ids == 0])
    assert (first.oof != second.oof).any()


def test_certain_mistakes_twins_and_ignored_rows():
    true, models = three_models("binary", 100)
    models |= {"twin": models["a"], "hard": (models["b"] > 0.5) * 1, "wrong": 1.0 - true}
    expected = ek.blend(true, {k: models[k] for k in "abc"}, "log_loss").score
    assert ek.blend(true, models, "log_loss").score <= expected * (1 + 1e-9)
    padded = {name: np.append(models[name], np.nan) for name in "abc"}
    blended = ek.blend([*true, -100], padded, "log_loss", ignore_label=-100)
    assert (blended.score, blended.tested.sum(), len(blended.tested)) == (expected, 100, 101)
    assert ek.blend(true, {"a": models["a"], "b": models["a"]}, "brier").weights == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("task", "name"), [("binary", "brier"), ("multiclass", "log_loss"), ("regression", "rmse")]
)
def test_it_is_stored_whole(task, name):
    true, models = three_models(task, 30)
    blended = ek.blend(true, models, name)
    text = json.dumps(blended.to_dict(), allow_nan=False)
    for opened in (ek.from_dict(json.loads(text)), pickle.loads(pickle.dumps(blended))):
        assert (str(opened), opened.weights) == (str(blended), blended.weights)
        np.testing.assert_array_equal(opened.oof, blended.oof)
        np.testing.assert_array_equal(
            opened.predict(dict(reversed(models.items()))), blended.predict(models)
        )
    assert ek.from_dict(blended.to_dict(out_of_fold=False)).oof_score == blended.oof_score
    with pytest.raises(ValueError, match="damaged"):
        ek.from_dict(json.loads(text) | {"weights": {"a": 0.5, "b": 0.6, "c": 0}})


def test_a_data_frame_and_named_classes():
    true, models = three_models("binary", 50)
    words, table = np.array(["no", "yes"])[true], pd.DataFrame(models)
    blended = ek.blend(words, 1 - table, "log_loss", pos_label="no")
    assert blended.weights == pytest.approx(ek.blend(true, models, "log_loss").weights, abs=1e-5)
    with pytest.raises(ValueError, match=r"outside \[0, 1\]"):
        blended.predict(table * 3)
    with pytest.raises(ValueError, match="the fit is for 'a', 'b', 'c'"):
        blended.predict(table[["a", "b"]])


@pytest.mark.parametrize(
    ("true", "second", "name", "message"),
    [
        ([0, 1, 1], [0.1, np.nan, 0.2], "auc", r"predictions\['b'\] has a missing value at row 1"),
        (
            [0, 1, 1],
            [0.1, np.inf, 0.2],
            "auc",
            r"predictions\['b'\] has an infinite value at row 1",
        ),
        ([0, 1, 1], [0.1, 0.2], "mae", r"predictions\['b'\] has 2"),
        ([0, 1, 1], np.full((3, 2), 2.5), "auc", "the same columns"),
        ([0, 1, 1], [0.1, 1.2, 0.2], "log_loss", r"outside \[0, 1\]"),
        ([0, 1, 2], [0, 1, 2], "accuracy", "one column per class"),
        ([1, 1, 1], [0.1, 0.3, 0.2], "auc", "no finite value for any blend"),
    ],
)
def test_refusals(true, second, name, message):
    with pytest.raises(ValueError, match=message):
        quietly(ek.blend, true, {"a": [0.2, 0.5, 0.7], "b": second}, name, folds=None)


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize("paired", ["a", "b"])
def test_both_columns_of_probabilities_blend_with_one(positive, paired):
    true, models = three_models("binary")
    words = np.where(true == (positive == "good"), "good", "bad")
    both = np.c_[1 - models[paired], models[paired]][:, :: 1 if positive == "good" else -1]
    mixed, plain = models | {paired: both}, ek.blend(true, models, "log_loss", folds=None)
    found = ek.blend(words, mixed, "log_loss", pos_label=positive, folds=None)
    assert found.model_scores == pytest.approx(plain.model_scores)
    assert found.weights == pytest.approx(plain.weights)
    assert found.predict(mixed) == pytest.approx(plain.predict(models))


def test_a_blend_of_ordered_words_is_known_by_its_classes():
    true, models = three_models("multiclass")
    scale = ["low", "mid", "high"]
    words = pd.Series(pd.Categorical.from_codes(true, scale, ordered=True))
    tables = {name: pd.DataFrame(own, columns=scale) for name, own in models.items()}
    found, plain = ek.blend(words, tables, "log_loss"), ek.blend(true, models, "log_loss")
    assert ek.evaluate(words, found.oof, "log_loss")["log_loss"] == pytest.approx(found.oof_score)
    cuts = ek.tune_cuts(words, found.predict(tables), folds=None)
    assert cuts.score == pytest.approx(ek.tune_cuts(true, plain.predict(models), folds=None).score)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_weights_for_both_columns_serve_either_class(positive):
    true, models = three_models("binary")
    words = np.where(true == (positive == "good"), "good", "bad")
    order = 1 if positive == "good" else -1
    pairs = {name: np.c_[1 - own, own][:, ::order] for name, own in models.items()}
    mixed = ek.blend(words, pairs, "log_loss", folds=None).predict(models)
    tuned = ek.tune_threshold(words, models["a"], pos_label=positive, folds=None)
    assert (tuned.predict(mixed) == tuned.predict(mixed.copy())).all()
