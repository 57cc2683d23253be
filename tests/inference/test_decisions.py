"""Verdicts, margins, groups, several metrics, swaps, and learners in `compare`."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import evalkit as ek
from evalkit._core.intervals import holm
from evalkit._inference import methods, paired

from oracles import quietly
from samples import DECIDING_CASES

RNG = np.random.default_rng(0)
Y, SHARED = RNG.integers(2, size=600), RNG.normal(size=600)
MODELS = {
    name: special.expit(skill * (Y - 0.5) + SHARED + RNG.normal(size=600) / 4)
    for name, skill in {"old": 1.5, "like": 1.5, "good": 2.5, "bad": 0.5}.items()
}
BY = np.array(["BR", "JP", "US"])[np.arange(600) % 3]


@pytest.mark.parametrize("name", ["auc", "log_loss", "neg_log_loss", "error_rate", "f1"])
def test_verdicts_and_margins_mind_the_direction(name):
    comparison = ek.compare(Y, MODELS, name)
    assert [(d.verdict, d.no_worse) for d in comparison.values()] == [
        ("unclear", False),
        ("better", True),
        ("worse", False),
    ]
    like = comparison["like"]
    loss = -like.low if ek.metric(name).greater_is_better else like.high
    for margin, sentence in ((loss, "rules out that like"), (0.99 * loss, "like may be worse by")):
        found = ek.compare(Y, MODELS, name, margin=margin)
        assert (found["like"].verdict, found["like"].no_worse) == ("unclear", margin == loss)
        assert sentence in str(found)
        assert "same" not in str(found)


def test_several_metrics_are_each_as_alone():
    names, margins = ["auc", "f1", "brier"], {"f1": 0.1}
    whole = ek.compare(Y, MODELS, names, margin=margins)
    assert (list(whole.metrics), whole.metric, whole.groups) == (names, "auc", None)
    assert dict(whole) == dict(whole.metrics["auc"])
    assert [own["like"].no_worse for own in whole.metrics.values()] == [False, True, False]
    for name in names:
        assert dict(whole.metrics[name]) == dict(
            ek.compare(Y, MODELS, name, margin=margins.get(name, 0))
        )
        assert f"Metric: {name}" in str(whole)


@pytest.mark.parametrize("name", ["auc", "accuracy", "f1", "log_loss"])
def test_groups_are_tested_on_their_own_rows_and_adjusted_together(name):
    whole = ek.compare(Y, MODELS, name, by=BY)
    assert dict(whole) == dict(ek.compare(Y, MODELS, name))
    for key, group in whole.groups.items():
        rows = key == BY
        alone = ek.compare(Y[rows], {n: p[rows] for n, p in MODELS.items()}, name)
        assert group.scores == pytest.approx(alone.scores)
        for own, expected in zip(group.values(), alone.values()):
            assert own.difference == pytest.approx(expected.difference)
            assert own.stderr == pytest.approx(
                expected.stderr, rel=0.12 * (own.method == "bootstrap"), abs=1e-12
            )
    found = [own for group in whole.groups.values() for own in group.values()]
    assert [own.p_adjusted for own in found] == list(holm(np.array([own.p_value for own in found])))


def test_the_groups_print_export_and_pickle():
    whole = ek.compare(Y, MODELS, ["auc", "brier"], by={"country": BY}, margin=0.05)
    assert "bad is worse in 3 of 3 groups (BR, JP, US)." in str(whole)
    twins = ek.compare(Y, dict.fromkeys("ab", MODELS["old"]), "auc", by=BY)
    assert "In no single group can the data tell whether b is better or worse." in str(twins)
    assert whole.groups["JP"].metrics["brier"]["bad"] is whole.metrics["brier"].groups["JP"]["bad"]
    assert str(whole.groups["JP"]).startswith("Group: 'JP', 200 rows")
    table = whole.to_pandas()
    assert (len(table), len(whole.to_polars())) == (24, 24)
    assert table.query("scope == 'group' and model == 'good'").verdict.tolist() == ["better"] * 6
    json.dumps(whole.to_dict(), allow_nan=False)
    opened = pickle.loads(pickle.dumps(whole))
    assert (str(opened), opened.to_dict()) == (str(whole), whole.to_dict())
    assert "<table" in whole._repr_html_()
    labels = ek.plot.intervals(whole, "brier").get_yticklabels()
    assert [label.get_text() for label in labels] == ["(all rows)", "BR", "JP", "US"]


def test_of_many_groups_the_clearest_are_shown():
    by = np.arange(600) // 20
    broken = np.where(by == 17, 1 - Y * 0.9, MODELS["old"]).clip(0.01, 0.99)
    text = str(quietly(ek.compare, Y, {"old": MODELS["old"], "new": broken}, "brier", by=by))
    assert "new is worse in 1 of 30 groups (17)." in text
    assert "18 less clear" in text


def test_a_group_without_a_value_or_weight_is_unclear():
    by = np.where(Y & (np.arange(600) < 20), "one class", BY)
    weights = by != "US"
    whole = quietly(ek.compare, Y, MODELS, "auc", by=by, sample_weight=weights)
    for key in ("one class", "US"):
        found = whole.groups[key]["good"]
        assert (found.verdict, found.no_worse, found.p_adjusted) == ("unclear", False, 1)


@pytest.mark.parametrize("case", DECIDING_CASES, ids=repr)
def test_every_metric_compares_in_groups(case):
    (true, predicted), (_, other) = case.data(n=60), case.data(n=60, seed=5)
    options = {"by": np.arange(60) % 2, "n_resamples": 10}
    whole = quietly(ek.compare, true, {"a": predicted, "b": other}, {"m": case.metric}, **options)
    reports = [
        quietly(ek.evaluate, true, p, {"m": case.metric}, by=options["by"])
        for p in (predicted, other)
    ]
    for key, group in whole.groups.items():
        first, second = (report.groups[key]["m"] for report in reports)
        if (target := case.metric.target) is not None:
            first, second = abs(first - target), abs(second - target)
        assert group["b"].difference == pytest.approx(second - first, nan_ok=True)
        assert 0 <= group["b"].p_value <= group["b"].p_adjusted <= 1


def test_a_threshold_for_each_model():
    models = {"a": MODELS["old"], "b": MODELS["good"], "c": MODELS["bad"]}
    found = ek.compare(Y, models, "f1", threshold={"b": 0.6, "a": 0.3})
    labels = {name: models[name] >= at for name, at in zip("abc", (0.3, 0.6, 0.5))}
    assert dict(found) == dict(ek.compare(Y, labels, "f1"))
    assert "score >= 0.6 (for b)" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": {"new": 0.3}}, "threshold has 'new', but the models are 'old', 'like'"),
        ({"margin": {"auc": 0.1}}, "margin has 'auc', but the metrics are 'f1'"),
        ({"margin": -0.1}, "margin must be"),
        ({"by": [1, 2]}, "by has 2"),
        ({"ci_method": "delong", "clusters": BY}, "cannot take clusters"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        ek.compare(Y, MODELS, "f1", **options)


@pytest.mark.parametrize("name", ["qwk", "average_precision", "rmse"])
def test_on_few_rows_p_is_no_less_than_that_of_every_swap(name):
    true = np.array([0] * 27 + [1, 1, 1])
    first, second = true * 0, true
    if name == "average_precision":
        first, second = np.arange(30.0), np.arange(30.0)
        first[[0, 1, 2, 27, 28, 29]] = second[[27, 28, 29, 0, 1, 2]]
    rows, metric = np.flatnonzero(first != second), ek.metric(name)
    sizes = []
    for swaps in itertools.product([False, True], repeat=len(rows)):
        is_swapped = np.isin(np.arange(30), rows[list(swaps)])
        one, other = np.where(is_swapped, [second, first], [first, second])
        sizes.append(abs(quietly(metric, true, other) - quietly(metric, true, one)))
    exact = np.mean(np.array(sizes) >= sizes[0] - 1e-12)
    scaled = second * 100 - 7 if name == "average_precision" else second
    found = quietly(ek.compare, true, {"a": first, "b": scaled}, name, n_resamples=4000)["b"]
    assert found.p_value == pytest.approx(exact, abs=0.02)
    assert (found.low < 0 < found.high) == (exact >= 0.05)


@pytest.mark.parametrize("name", ["average_precision", "log_loss", "r2", "f1"])
@pytest.mark.parametrize(
    "options", [{"sample_weight": np.arange(600) % 3}, {"clusters": np.arange(600) % 100}], ids=len
)
def test_paired_influence_agrees_with_the_bootstrap(name, options, monkeypatch):
    monkeypatch.setattr(methods, "_ENOUGH_UNITS", 100)
    monkeypatch.setattr(paired, "_FEWEST_DEGREES", 0)
    found, drawn = (
        ek.compare(Y, MODELS, name, ci_method=m, **options)["like"] for m in ("auto", "bootstrap")
    )
    assert found.method == "influence"
    assert found.stderr == pytest.approx(drawn.stderr, rel=0.1)


X = RNG.normal(size=(200, 3))
WORDS = np.where(X[:, 0] + X[:, 1] + RNG.normal(size=200) > 0, "no", "yes")


def learners(metrics, **options):
    models = {"bayes": GaussianNB(), "linear": LogisticRegression(C=0.01)}
    return {
        name: ek.cross_validate(model, X, WORDS, metrics, pos_label="no", **options)
        for name, model in models.items()
    }


@pytest.mark.parametrize("folds", [5, RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)])
def test_learners_get_nadeau_and_bengios_test(folds):
    results = learners(["log_loss"], folds=folds)
    first, second = ([fold["log_loss"] for fold in own.folds] for own in results.values())
    moves, k = np.subtract(second, first), len(first)
    stderr = moves.std(ddof=1) * (1 / k + 1 / 4) ** 0.5
    comparison = ek.compare(WORDS, results, "log_loss")
    found = comparison["linear"]
    assert (found.method, found.difference) == ("corrected_t", pytest.approx(moves.mean()))
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, k - 1, moves.mean(), stderr)
    )
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(moves.mean()) / stderr, k - 1))
    assert comparison.scores == {name: own.mean["log_loss"] for name, own in results.items()}


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 0.45}, {"folds": TimeSeriesSplit(4)}], ids=str
)
def test_a_metric_that_was_not_cross_validated_is_scored_as_if_it_were(options):
    names = ["auc", "f1", "accuracy", "brier"]
    known, anew = (
        ek.compare(WORDS, learners(own, **options), names) for own in (names, ["error_rate"])
    )
    for column in ("difference", "p_value"):
        assert anew.to_dict()[column] == pytest.approx(known.to_dict()[column])


def test_learners_in_groups_and_with_weights():
    target, by, weights = X @ [1, 2, 0.5], np.arange(200) % 2, np.arange(200) % 3 + 1
    results = {a: ek.cross_validate(Ridge(a), X, target, sample_weight=weights) for a in (1, 100)}
    found = ek.compare(pd.Series(target), results, "mae", by=by, sample_weight=weights)
    assert found[100].p_value == pytest.approx(ek.compare(target, results, "mae")[100].p_value)
    in_folds = [
        ek.mean_absolute_error(target[rows], results[1].oof[rows], sample_weight=weights[rows])
        for rows in ((by == 1) & (results[1].fold_ids == fold) for fold in range(5))
    ]
    assert found.groups[1].scores[1] == pytest.approx(np.mean(in_folds))
    assert ek.compare(target, results, "rmse").scores[1] == pytest.approx(results[1].mean["rmse"])


def test_learners_that_cannot_be_compared():
    results, repeated = (
        learners(["auc"]),
        learners(["auc"], folds=RepeatedKFold(random_state=0, n_repeats=2)),
    )
    for models, options, message in [
        (results | {"other": learners(["auc"], seed=1)["bayes"]}, {}, "different folds"),
        (results | {"other": repeated["bayes"]}, {}, "different folds"),
        (results | {"plain": results["bayes"].oof}, {}, "mixes results"),
        (results, {"clusters": np.arange(200)}, "give cross_validate groups="),
        (results, {"time": np.arange(200)}, "time has no meaning"),
        (results, {"ci_method": "bootstrap"}, "ci_method has no meaning"),
        ({n: own.oof for n, own in results.items()}, {"pos_label": "yes"}, "those of 'no'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ek.compare(WORDS, models, "auc", **options)
    with pytest.raises(ValueError, match="y_true has 199 rows"):
        ek.compare(WORDS[1:], results, "auc")


def test_learners_are_paired_by_what_they_scored_and_not_by_its_key():
    results = learners({"m": "auc"})
    expected = ek.compare(WORDS, learners(["f1"]), "f1")["linear"].difference
    assert ek.compare(WORDS, results, {"m": "f1"})["linear"].difference == pytest.approx(expected)
    repeated = learners(["auc"], folds=RepeatedKFold(random_state=0, n_repeats=2))
    assert dict(ek.compare(list(WORDS), repeated, "roc_auc")) == dict(
        ek.compare(WORDS, repeated, "auc")
    )
    with pytest.raises(ValueError, match="another y than y_true"):
        ek.compare(WORDS[::-1], results, "auc")
    other = ek.cross_validate(GaussianNB(), X, WORDS, "f1", pos_label="yes")
    with pytest.raises(ValueError, match="different positive classes"):
        ek.compare(WORDS, results | {"other": other}, "f1")


def test_learners_are_scored_anew_as_what_they_predicted():
    true = WORDS == "no"
    models = {size: lambda _, y, X, size=size: X[:, :size].sum(1) / 2 for size in (1, 2)}
    known, anew = (
        {n: ek.cross_validate(m, X, true, names, input="logit") for n, m in models.items()}
        for names in (["f1", "log_loss"], ["auc"])
    )
    for name in ("f1", "log_loss"):
        assert ek.compare(true, anew, name).scores == pytest.approx(
            ek.compare(true, known, name).scores
        )
    models = {"bayes": GaussianNB(), "svm": LinearSVC()}
    results = {name: ek.cross_validate(m, X, WORDS, "accuracy") for name, m in models.items()}
    for options in ({"pos_label": "no"}, {"pos_label": "yes"}):
        assert min(ek.compare(WORDS, results, "auc", **options).scores.values()) > 0.8
    with pytest.raises(ValueError, match=r"predictions\['svm'\].*needs the model's predict_proba"):
        ek.compare(WORDS, results, "log_loss", pos_label="no")
    with pytest.raises(ValueError, match="are of input='proba'"):
        ek.compare(WORDS, results, "log_loss", input="logit")


@pytest.mark.parametrize("name", ["recall", "f1", "auc"])
def test_agreeing_on_a_dozen_positives_rules_out_no_loss(name):
    true, scores = np.arange(100) < 12, np.where(np.arange(100) < 11, 0.9, 0.1)
    found = ek.compare(true, {"a": scores, "b": scores * 0.99}, name, margin=0.03)["b"]
    assert (found.difference, found.p_value, found.no_worse) == (0, 1, False)
    assert ek.compare(true, {"a": scores, "b": scores.copy()}, name)["b"].no_worse


@pytest.mark.parametrize("n_clusters", [5, 10])
def test_few_clusters_can_show_a_large_difference(n_clusters):
    models, clusters = {"a": MODELS["good"], "b": 1 - MODELS["good"]}, np.arange(600) % n_clusters
    assert quietly(ek.compare, Y, models, "auc", clusters=clusters)["b"].p_value < 1e-4
