"""A threshold for each of many classes, and cuts of the expected rating."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import evalkit as ek
from evalkit._verbs.tuning.thresholds.trials import Lattice, Line

PRICES = np.array([[0, 1, 4], [2, 0, 1], [8, 3, 0]]) / 8


def problem(seed, n_rows=200, n_classes=3):
    """A model that is miscalibrated at random, of classes of unlike sizes."""
    rng = np.random.default_rng(seed)
    shares = 0.9 * rng.dirichlet(np.full(n_classes, 2)) + 0.1 / n_classes
    true = np.append(np.arange(2 * n_classes) // 2, rng.choice(n_classes, n_rows, p=shares))
    evidence = rng.normal(size=(len(true), n_classes)) + 1.3 * np.eye(n_classes)[true]
    logits = rng.uniform(0.5, 3) * (evidence + np.log(shares)) + rng.normal(0, 0.5, n_classes)
    return true, softmax(logits, 1), rng.random(len(true))


TRUE, PROBA, WEIGHTS = problem(0, 150, 4)
NAMES = ["low", "mid", "high", "top"]
WORDS = np.array(NAMES)[TRUE]


def table_of(true, predicted, weights, size=3):
    return np.bincount(true * size + predicted, weights, size**2).reshape(size, size)


def of_tables(tables):
    """Some metrics of confusion matrices, written out."""
    hits, true, predicted = np.einsum("...ii->...i", tables), tables.sum(-1), tables.sum(-2)
    whole, far = true.sum(-1), np.subtract.outer(range(3), range(3)) ** 2
    by_chance = (true[..., None] * predicted[..., None, :] * far).sum((-1, -2))
    spreads = (whole**2 - (true**2).sum(-1)) * (whole**2 - (predicted**2).sum(-1))
    return {
        "accuracy": hits.sum(-1) / whole,
        "balanced_accuracy": (hits / true).mean(-1),
        "macro_f1": (2 * hits / (true + predicted)).mean(-1),
        "precision": (hits / (predicted + 1e-300)).mean(-1),
        "mcc": (hits.sum(-1) * whole - (true * predicted).sum(-1)) / np.sqrt(spreads.clip(1e-3)),
        "qwk": 1 - (tables * far).sum((-1, -2)) * whole / by_chance,
    }


def lowest_recall(tables):
    return (np.einsum("...ii->...i", tables) / tables.sum(-1)).min(-1)


def saving(tables):
    return -(tables * PRICES).sum((-1, -2)) / tables.sum((-1, -2))


def as_own(formula):
    def function(true, predicted, sample_weight=None):
        return formula(table_of(true, predicted, sample_weight))

    return ek.metric(function, greater_is_better=True, needs="label")


def tables_on_a_grid(true, proba, weights):
    steps, marks = np.exp(np.linspace(-5, 5, 71) + 0.001), np.eye(3)[true] * weights[:, None]
    factors = np.stack(np.broadcast_arrays(1, steps[:, None], 1.0007 * steps), -1).reshape(-1, 1, 3)
    predicted = (proba * factors).argmax(-1)
    return np.stack([(predicted == code) @ marks for code in range(3)], -1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("EVALKIT_TEST_EXAMPLES", "6"))))
def test_three_classes_reach_an_exhaustive_grid(seed):
    true, proba, weights = problem(seed, [40, 150, 700][seed % 3])
    weights = weights if seed % 2 else np.ones(len(true))
    if seed % 4 == 0:  # a forest's votes, with their ties and zeros
        proba = np.random.default_rng(seed).multinomial(20, proba) / 20
    tables = tables_on_a_grid(true, proba, weights)
    formula = (lowest_recall, saving)[seed // 2 % 2]
    metrics = [*of_tables(tables).items(), (as_own(formula), formula(tables))]
    for metric, values in metrics:
        tuned = ek.tune_threshold(true, proba, metric, sample_weight=weights, folds=None)
        found = table_of(true, (proba / tuned.threshold).argmax(1), weights)
        again = of_tables(found)[metric] if isinstance(metric, str) else formula(found)
        assert tuned.score == pytest.approx(again)
        assert tuned.score >= values.max() - 0.002, metric


def test_trials_count_what_they_predict():
    true, proba, weights = problem(1, 40)
    rng, logs = np.random.default_rng(0), np.log(proba).T
    line = Line([0, 1, 2], true, weights, rng.integers(2, size=46), 2, rng.permutation(46)[:30])
    corner = np.array([-2.0, -3.0])
    lattice = Lattice([0, 1, 2], logs[0] - logs[1:], true, weights, corner, 0.7, 8).at(
        np.arange(64)
    )
    for at, predicted in enumerate(lattice.predictions()):
        offsets = np.append(0, corner + 0.7 * np.array(divmod(at, 8)))
        assert predicted.tolist() == (logs.T + offsets).argmax(1).tolist()
    for trials in line.at(np.array([0, 1, 7, 30])), lattice:
        pairs, counts = trials.pair_counts(), trials.class_counts()
        np.testing.assert_allclose(counts.outcomes, pairs.by_class().outcomes, atol=1e-12)
        for weight, predicted in zip(pairs.weight, trials.predictions(), strict=True):
            wanted = table_of(true, predicted, weights)
            np.testing.assert_allclose(table_of(pairs.true, pairs.predicted, weight), wanted)


OF_LABELS = [m for m in ek.list_metrics() if ek.metric(m).needs == "label"]


@pytest.mark.parametrize("name", OF_LABELS)
def test_any_metric_of_labels_is_as_in_evaluate_and_never_worse(name):
    proba, given = PROBA.round(1), {"sample_weight": WEIGHTS}
    try:
        before = ek.evaluate(TRUE, proba, name, **given)[name]
    except ValueError:  # not of one class a row, or it requires an option
        with pytest.raises(ValueError, match=r"\w"):
            ek.tune_threshold(TRUE, proba, name, folds=None, **given)
        return
    if (is_greater_better := ek.metric(name).greater_is_better) is None:
        return
    tuned = ek.tune_threshold(TRUE, proba, name, folds=None, **given)
    assert tuned.untuned_score == pytest.approx(before)
    assert tuned.score == pytest.approx(
        ek.evaluate(TRUE, tuned.predict(proba), name, **given)[name]
    )
    assert tuned.score >= tuned.untuned_score if is_greater_better else tuned.score <= before


def test_without_a_gain_the_thresholds_are_equal():
    tuned = ek.tune_threshold(TRUE, 0.1 + 0.6 * np.eye(4)[TRUE], "accuracy")
    assert (tuned.threshold.tolist(), tuned.oof_score) == ([0.25] * 4, 1)


def test_many_classes_gain_on_new_rows():
    true, proba, _ = problem(2, 4000, 20)
    tuned = ek.tune_threshold(true[::2], proba[::2], "balanced_accuracy", folds=None)
    before, after = proba[1::2].argmax(1), tuned.predict(proba[1::2])
    gain = ek.balanced_accuracy_score(true[1::2], after) - ek.balanced_accuracy_score(
        true[1::2], before
    )
    assert gain > 0.02


@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
def test_a_fold_is_predicted_by_a_fit_on_the_others(tune):
    folds = np.arange(len(TRUE)) % 3
    tuned = tune(TRUE, PROBA, folds=folds, sample_weight=WEIGHTS)
    rest = tune(TRUE[folds > 0], PROBA[folds > 0], folds=None, sample_weight=WEIGHTS[folds > 0])
    assert tuned.oof_pred[folds == 0].tolist() == rest.predict(PROBA[folds == 0]).tolist()
    metric = "qwk" if tune is ek.tune_cuts else "macro_f1"
    pooled = ek.evaluate(TRUE, tuned.oof_pred, metric, sample_weight=WEIGHTS)[metric]
    assert tuned.oof_score == pytest.approx(pooled)


def test_whole_weights_are_repeated_rows():
    times = 1 + np.arange(len(TRUE)) % 3
    weighted = ek.tune_threshold(TRUE, PROBA, sample_weight=times, folds=None)
    repeated = ek.tune_threshold(TRUE.repeat(times), PROBA.repeat(times, 0), folds=None)
    assert weighted.score == pytest.approx(repeated.score)


@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
def test_logits_and_probabilities_decide_alike(tune):
    logits = np.log(PROBA) + 9 * WEIGHTS[:, None]
    plain, linked = tune(TRUE, PROBA, folds=None), tune(TRUE, logits, input="logit", folds=None)
    wanted = plain.predict(PROBA).tolist()
    assert (
        linked.predict(logits).tolist() == linked.predict(PROBA, input="proba").tolist() == wanted
    )
    assert plain.predict(logits, input="logit").tolist() == wanted
    with pytest.raises(ValueError, match="input='logit'"):
        plain.predict(logits)


@pytest.mark.parametrize(("factor", "kind"), [(1e4, "logit"), (1e-9, "score"), (1e12, None)])
def test_scores_on_any_scale_have_their_thresholds_subtracted(factor, kind):
    scores = factor * np.log(PROBA)
    tuned = ek.tune_threshold(TRUE, scores, input=kind, folds=None)
    subtracted = tuned.logit_threshold if kind == "logit" else tuned.threshold
    assert ek.macro_f1(TRUE, (scores - subtracted).argmax(1)) == pytest.approx(tuned.score)
    assert tuned.score > tuned.untuned_score + 0.02
    assert "- threshold" in repr(tuned)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_words_and_named_columns(frame):
    table = frame(dict(zip(NAMES, PROBA.T)))
    by_name = ek.tune_threshold(WORDS, table, folds=None)
    listed = ek.tune_threshold(WORDS, PROBA, labels=NAMES, folds=None)
    assert by_name.predict(table[NAMES[::-1]]).tolist() == listed.predict(PROBA).tolist()
    assert dict(zip(by_name.classes, by_name.threshold)) == pytest.approx(
        dict(zip(NAMES, listed.threshold))
    )
    ordered = pd.Categorical(WORDS, NAMES, ordered=True)
    cuts, of_codes = ek.tune_cuts(ordered, table), ek.tune_cuts(TRUE, PROBA)
    assert cuts.predict(table).tolist() == np.take(NAMES, of_codes.predict(PROBA)).tolist()
    assert ek.tune_threshold(ordered, table, "qwk", folds=None).untuned_score == pytest.approx(
        ek.quadratic_weighted_kappa(TRUE, PROBA.argmax(1))
    )
    for fit in by_name, cuts:
        with pytest.raises(ek.AmbiguousInputError, match="named after the classes"):
            fit.predict(table.to_numpy())
    with pytest.raises(ek.AmbiguousInputError, match="words, which have no order"):
        ek.tune_cuts(WORDS, table)


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
def test_a_run_brings_its_classes_kind_and_folds(model):
    run = ek.cross_validate(model, PROBA, WORDS, "accuracy", folds=2, X_test=PROBA[:9])
    tuned, plain = (
        ek.tune_threshold(WORDS, run),
        ek.tune_threshold(WORDS, run.oof.copy(), folds=run.fold_ids),
    )
    assert tuned.oof_score == plain.oof_score
    assert tuned.predict(run.test_pred).tolist() == plain.predict(run.test_pred.copy()).tolist()
    if isinstance(model, LinearSVC):
        with pytest.raises(ValueError, match="needs probabilities"):
            ek.tune_cuts(WORDS, run, labels=NAMES)
    else:
        expected = run.oof @ [NAMES.index(name) for name in run.classes]
        assert ek.tune_cuts(WORDS, run, labels=NAMES).cuts == pytest.approx(
            ek.tune_cuts(TRUE, expected).cuts
        )


@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
def test_a_models_bare_columns_are_not_read_in_the_order_of_labels(tune):
    run = ek.cross_validate(LogisticRegression(), PROBA, WORDS, "accuracy", folds=2, X_test=PROBA)
    table = pd.DataFrame(run.oof.copy(), columns=run.classes)
    new = pd.DataFrame(run.test_pred.copy(), columns=run.classes)
    in_order = tune(WORDS, table[NAMES], labels=NAMES, folds=None)
    wanted = in_order.predict(new[NAMES].to_numpy()).tolist()
    for scores in run, run.oof, table:
        fit = ek.from_dict(tune(WORDS, scores, labels=NAMES, folds=None).to_dict())
        assert fit.predict(new).tolist() == fit.predict(run.test_pred).tolist() == wanted
        with pytest.raises(ek.AmbiguousInputError, match=r"columns=model\.classes_"):
            fit.predict(new.to_numpy())


@pytest.mark.parametrize("verb", [ek.calibrate, ek.tune_threshold, ek.blend, ek.stack])
@pytest.mark.parametrize("labels", [NAMES, ["mid", "low"]], ids=["three", "two"])
@pytest.mark.parametrize("source", ["run", "table"])
def test_no_fit_misreads_bare_columns_that_it_had_to_move(verb, labels, source):
    X, y = PROBA[np.isin(WORDS, labels)], WORDS[np.isin(WORDS, labels)]
    options = {"pos_label": "mid"} if len(labels) == 2 else {}
    model = LogisticRegression().fit(X, y)
    table = scores = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    if source == "run":
        scores = ek.cross_validate(model, X, y, "accuracy", folds=2, labels=labels, **options)
    each = (lambda own: {"a": own, "b": own}) if verb in (ek.blend, ek.stack) else lambda own: own
    metric = ["log_loss"] if verb is ek.blend else []
    fit = verb(y, each(scores), *metric, labels=labels, **options)
    assert fit.predict(each(table)).tolist() == fit.predict(each(table[labels])).tolist()
    if (verb, source, len(labels)) == (ek.blend, "run", 2):  # of single columns: none was moved
        assert fit.predict(each(table.to_numpy())) == pytest.approx(table.to_numpy())
        return
    with pytest.raises(ek.AmbiguousInputError, match=r"columns=model\.classes_"):
        fit.predict(each(table.to_numpy()))


def test_a_class_without_rows_is_named():
    table = pd.DataFrame(PROBA, columns=NAMES)
    tuned = ek.tune_threshold(WORDS, table, sample_weight=TRUE != 1, folds=None)
    assert "No true rows of 'mid'," in repr(ek.from_dict(tuned.to_dict()))
    assert "No true rows" not in repr(ek.tune_threshold(TRUE, PROBA, ignore_label=3, folds=None))
    with pytest.raises(ValueError, match=r"its \.predict"):
        ek.evaluate(WORDS, table, "f1", threshold=tuned)


def test_ignored_rows_one_hot_rows_and_an_absent_class():
    tuned = ek.tune_threshold(TRUE, PROBA, "balanced_accuracy", ignore_label=3, folds=None)
    assert tuned.n_ignored == (TRUE == 3).sum()
    assert 3 not in tuned.predict(PROBA)
    absent = ek.tune_threshold(TRUE[TRUE < 3], PROBA[TRUE < 3], labels=range(4), folds=None)
    assert absent.score >= absent.untuned_score
    wanted = ek.tune_threshold(TRUE, PROBA, "mcc", folds=None).score
    assert ek.tune_threshold(np.eye(4)[TRUE], PROBA, "mcc", folds=None).score == wanted


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_least": {"precision": 0.5}}, "at_least is for two classes"),
        ({"at_most": {"fpr": 0.5}}, "at_most is for two classes"),
        ({"per_label": True}, "per_label is for multilabel"),
        ({"pos_label": 2}, "pos_label has no meaning"),
        ({"y_score": np.full(PROBA.shape, 0.25), "metric": "mcc"}, "mcc is undefined"),
        ({"y_true": [0, 1], "y_score": np.eye(2, 2001), "input": "logit"}, "limit is 2,000"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ek.tune_threshold(**{"y_true": TRUE, "y_score": PROBA} | options)


@pytest.mark.parametrize(
    ("ratings", "labels", "values"),
    [
        ([1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4]),
        ([1, 2, 5, 10], None, [1, 2, 5, 10]),
        ([1, 2, 5, 10], [1, 2, 5, 10], [0, 1, 2, 3]),
        ([0.5, 1, 1.5, 2], None, [0.5, 1, 1.5, 2]),
        ([4, 3, 2, 1], [4, 3, 2, 1], [0, 1, 2, 3]),
    ],
)
def test_cuts_of_probabilities_are_those_of_the_expected_rating(ratings, labels, values):
    true = np.take(ratings, TRUE)
    found, wanted = (ek.tune_cuts(true, own, labels=labels) for own in (PROBA, PROBA @ values))
    assert [*found.cuts, found.oof_score] == pytest.approx([*wanted.cuts, wanted.oof_score])
    assert found.predict(PROBA.tolist()).tolist() == wanted.predict(PROBA @ values).tolist()


def test_cuts_refuse_what_gives_no_expected_rating():
    with pytest.raises(ValueError, match="sum to 1"):
        ek.tune_cuts(TRUE, PROBA / 2)
    with pytest.raises(ValueError, match="not on the scale"):
        ek.tune_cuts(TRUE, PROBA, ignore_label=3)
    with pytest.raises(ValueError, match="one column per class"):
        ek.tune_cuts(TRUE, PROBA).predict(PROBA[:, 0])


def test_both_gain_out_of_fold_on_real_data(public_data):
    jobs, scale = pd.read_csv(public_data / "hpc_cv.csv"), ["VF", "F", "M", "L"]
    tuned = ek.tune_threshold(jobs.obs, jobs[scale], "balanced_accuracy", folds=jobs.Resample)
    assert tuned.untuned_score == pytest.approx(ek.balanced_accuracy_score(jobs.obs, jobs.pred))
    assert tuned.oof_score > tuned.untuned_score + 0.02
    cuts = ek.tune_cuts(jobs.obs, jobs[scale], labels=scale, folds=jobs.Resample)
    assert cuts.oof_score > ek.quadratic_weighted_kappa(jobs.obs, jobs.pred, labels=scale) + 0.04


SAMPLES = json.loads((Path(__file__).parents[2] / "stored/release-0.3/decisions.json").read_text())


@pytest.mark.parametrize("sample", SAMPLES)
def test_what_release_03_stored_opens(sample):
    fit = ek.from_dict(sample["stored"])
    small = json.loads(json.dumps(fit.to_dict(out_of_fold=False), allow_nan=False))
    for own in fit, pickle.loads(pickle.dumps(fit)), ek.from_dict(small):
        assert repr(own) == sample["printed"]
        assert own.predict(sample["scores"]).tolist() == sample["predicted"]


@pytest.mark.parametrize("threshold", [[0.5, 0.5], [0.5, 0.5, 0], 0.5])
def test_a_damaged_threshold_is_refused(threshold):
    with pytest.raises(ValueError, match="damaged"):
        ek.from_dict(SAMPLES[0]["stored"] | {"threshold": threshold})
