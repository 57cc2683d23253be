"""The verbs that fit, score or draw read their data as evaluate does: rightly, or not at all."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

import evalkit as ek

RNG = np.random.default_rng(3)
N = 90
CODES = RNG.permutation(N) % 3
LOGITS = RNG.normal(size=(N, 3)) + 1.5 * np.eye(3)[CODES]
PROBA, OTHER = softmax(LOGITS, axis=1), softmax(LOGITS + RNG.normal(size=(N, 3)), axis=1)
TREES = np.array(["ash", "elm", "oak"])
Y, P = (CODES == 2).astype(int), PROBA[:, 2]
PAIR = np.c_[4 * LOGITS[:, 0], 4 * LOGITS[:, 0] + LOGITS[:, 2]]  # only their difference tells
LEAD = PAIR[:, 1] - PAIR[:, 0]
scorer = ek.integrations.sklearn.scorer


def table(values, order=(2, 0, 1)):
    return pd.DataFrame(values, columns=TREES).add_prefix("p_").iloc[:, list(order)]


def drawn(plot):
    def legend(y, scores):
        ax = plot(y, scores, ax=Figure().add_subplot())
        return ax.get_title() or [text.get_text() for text in ax.get_legend().get_texts()]

    return legend


def two(scores):
    return {"first": scores, "second": scores**2}


OF_ONE_COLUMN = {
    "tune_threshold": lambda y, p: ek.tune_threshold(y, p).score,
    "tune_cuts": lambda y, p: ek.tune_cuts(y, p).score,
    "calibrate": lambda y, p: ek.calibrate(y, p, "sigmoid", folds=2).after,
    "stack": lambda y, p: ek.stack(y, two(p), folds=2).oof_scores,
    "blend": lambda y, p: ek.blend(y, two(p), "brier", folds=2).oof_score,
    "find_slices": lambda y, p: ek.find_slices(y, p, {"x": np.arange(len(y)) % 2}).value,
    "plot.roc": lambda y, p: drawn(ek.plot.roc)(y, {"model": p}),
    "plot.thresholds": drawn(ek.plot.thresholds),
    "plot.calibration": drawn(ek.plot.calibration),
    "plot.confusion": drawn(ek.plot.confusion),
}


@pytest.mark.parametrize("call", OF_ONE_COLUMN.values(), ids=OF_ONE_COLUMN)
def test_padding_is_left_out_and_an_index_in_another_order_refused(call):
    assert call(np.r_[Y, [-100] * 4], np.r_[P, [0.9] * 4]) == call(Y, P)
    with pytest.raises(ek.AmbiguousInputError, match="another order"):
        call(pd.Series(Y), pd.Series(P).sort_values())


@pytest.mark.parametrize("code", [-100, 255])
def test_no_model_is_trained_on_padding_unasked(code):
    y, labels = np.where(np.arange(N) % 5, CODES, code), sorted([code, 0, 1, 2])
    model = LogisticRegression().fit(LOGITS, y)
    for call in (
        lambda **options: ek.cross_validate(model, LOGITS, y, "accuracy", folds=2, **options),
        lambda **options: scorer("accuracy", **options)(model, LOGITS, y),
    ):
        with pytest.raises(ek.AmbiguousInputError, match=f"holds {code}") as caught:
            call()
        assert caught.value.options == ("labels",)
        call(labels=labels)


def test_a_scorer_leaves_out_padding_that_the_model_never_saw():
    model, y = LogisticRegression().fit(LOGITS, CODES), np.where(np.arange(N) < 9, -100, CODES)
    for name in ("accuracy", "log_loss"):
        assert scorer(name)(model, LOGITS, y) == scorer(name)(model, LOGITS[9:], CODES[9:])


def test_ordinary_models_need_no_option():
    ordered = pd.Series(pd.Categorical.from_codes(CODES, TREES[::-1], ordered=True))
    for model in (LinearSVC(), LogisticRegression()):
        expected = scorer("auc")(model.fit(LOGITS, CODES), LOGITS, CODES)
        assert scorer("auc")(model.fit(LOGITS, ordered), LOGITS, ordered) == pytest.approx(expected)
        assert ek.cross_validate(model, LOGITS, ordered, "auc", folds=2).mean["auc"] > 0.8


def test_probabilities_of_each_class_against_the_rest_are_ranked_as_they_are():
    model = LGBMClassifier(objective="multiclassova", n_estimators=5, verbose=-1, n_jobs=1)
    expected = roc_auc_score(np.eye(3)[CODES], model.fit(LOGITS, CODES).predict_proba(LOGITS))
    assert scorer("auc")(model, LOGITS, CODES) == pytest.approx(expected)
    assert "auc" in ek.cross_validate(model, LOGITS, CODES, folds=2).pooled
    with pytest.raises(ValueError, match="sum to 1"):
        scorer("log_loss")(model, LOGITS, CODES)


FITS = {
    "calibrate": (lambda y, a, b: ek.calibrate(y, a, "temperature", folds=2), lambda a, b: a),
    "stack": (
        lambda y, a, b: ek.stack(y, {"a": a, "b": b}, folds=2),
        lambda a, b: {"a": a, "b": b},
    ),
    "blend": (
        lambda y, a, b: ek.blend(y, {"a": a, "b": b}, "log_loss", folds=2),
        lambda a, b: {"a": a, "b": b},
    ),
}


@pytest.mark.parametrize(("fit", "new"), FITS.values(), ids=FITS)
def test_columns_are_read_by_name_in_a_fit_and_in_its_predict(fit, new):
    y, named = TREES[CODES], (table(PROBA), table(OTHER, (1, 2, 0)))
    clean = fit(y, PROBA, OTHER)
    expected = clean.predict(new(PROBA, OTHER))
    assert_allclose(clean.predict(new(*named)), expected)
    assert_allclose(fit(y, PROBA, named[1]).predict(new(*named)), expected)
    for others in (OTHER, named[1]):
        of_table = ek.from_dict(fit(y, named[0], others).to_dict())
        assert str(of_table) == str(clean)
        found = of_table.predict(new(table(PROBA, (0, 2, 1)), named[1]))
        assert_allclose(found, expected, atol=1e-5)
    in_part = pd.DataFrame(PROBA, columns=["elm", "ash", "other"])
    with pytest.raises(ek.AmbiguousInputError, match="only in part"):
        clean.predict(new(in_part, OTHER))


def test_labels_and_outputs_are_read_by_name():
    marks = LOGITS + RNG.normal(size=(N, 3)) > 0.5
    expected = ek.tune_threshold(marks, PROBA, "macro_f1", per_label=True).predict(PROBA)
    truth = pd.DataFrame(marks, columns=TREES)
    for scores in (PROBA, table(PROBA)):
        tuned = ek.tune_threshold(truth, scores, "macro_f1", per_label=True)
        assert_array_equal(tuned.predict(table(PROBA, (1, 0, 2))), expected)
    tuned = ek.tune_threshold(
        [set(TREES[m]) for m in marks], table(PROBA), "macro_f1", per_label=True
    )
    assert list(map(set, tuned.predict(table(PROBA)))) == [set(TREES[m]) for m in expected > 0]

    amounts, models = pd.DataFrame(LOGITS, columns=TREES), {"a": table(PROBA), "b": table(OTHER)}
    clean = ek.blend(LOGITS, {"a": PROBA, "b": OTHER}, "mae", folds=None)
    found = ek.blend(amounts, models, "mae", folds=None).predict(models)
    assert_allclose(found, clean.predict({"a": PROBA, "b": OTHER}))


def test_two_columns_of_logits_are_tuned_by_their_difference():
    tuned, expected = ek.tune_threshold(Y, PAIR), ek.tune_threshold(Y, LEAD)
    assert tuned.threshold == expected.threshold
    assert_array_equal(ek.from_dict(tuned.to_dict()).predict(PAIR), expected.predict(LEAD))
    with pytest.raises(ValueError, match="one column per class"):
        tuned.predict(PAIR[:, 1])
    with pytest.raises(ek.AmbiguousInputError, match="does not stand for both"):
        expected.predict(PAIR)
    by_pair, by_lead = (ek.calibrate(Y, s, "sigmoid", input="score") for s in (PAIR, LEAD))
    assert_allclose(by_pair.predict(PAIR)[:, 1], by_lead.predict(LEAD))
    assert_allclose(ek.cross_validate(lambda _, y, X: X, PAIR, Y, "auc", folds=2).oof, LEAD)


def test_one_hot_truth():
    hot, both = np.eye(2)[Y], np.c_[1 - P, P]
    assert str(ek.tune_threshold(hot, both)) == str(ek.tune_threshold(Y, P))
    with pytest.raises(ek.AmbiguousInputError, match="task='binary'"):
        ek.tune_threshold(hot, PAIR)
    hot, models = np.eye(3)[CODES], {"a": PROBA, "b": OTHER}
    for call in (
        lambda y: ek.blend(y, models, "accuracy", folds=None).score,
        lambda y: ek.cross_validate(lambda _, y, X: X, PROBA, y, "accuracy").pooled["accuracy"],
        lambda y: drawn(ek.plot.roc)(y, PROBA),
    ):
        assert call(hot) == call(CODES)


def test_a_functions_output_is_paired_by_its_names():
    def run(function, y, X=PROBA, metric="log_loss", **options):
        return ek.cross_validate(lambda _, y, X: function(X), X, y, metric, folds=2, **options)

    ordered = pd.Series(pd.Categorical(TREES[CODES], TREES[::-1], ordered=True))
    assert_allclose(run(table, ordered).oof, PROBA)
    with pytest.raises(ek.AmbiguousInputError, match="In fold 0, y is ordered"):
        run(np.asarray, ordered)
    assert_allclose(run(np.asarray, ordered, labels=TREES).oof, PROBA)
    assert_allclose(run(table, pd.DataFrame(PROBA, columns=TREES), metric="mae").oof, PROBA)
    with pytest.raises(ek.AmbiguousInputError, match=r"In fold 0.*another order"):
        run(pd.Series.sort_values, Y, pd.Series(P))


def test_fits_of_release_0_1_predict_as_they_did():
    path = Path(__file__).parents[2] / "stored" / "training" / "first-rules-fits.json"
    stored = json.loads(path.read_text())
    for _ in ("as stored", "stored again"):
        fits = {name: ek.from_dict(own) for name, own in stored.items()}
        assert fits["threshold of two columns"].predict([[9, 4], [-3, 2]]).tolist() == [1, 0]
        row = [[0.5349707611869066, 0.45616773807031813, 0.008861500742775369]]
        named = pd.DataFrame(row, columns=["p_owl", "p_cat", "p_dog"])
        found = fits["calibration of a table"].predict(named)
        assert_allclose(found, [[0.55823959, 0.44050244, 0.00125797]], atol=1e-8)
        stored = {name: own.to_dict() for name, own in fits.items()}
