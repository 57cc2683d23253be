"""`input`, `ignore_label` and one-hot truth, in every verb."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics as sk

import evalkit as ek

RNG = np.random.default_rng(0)
Y, Y3 = RNG.permutation(120) % 2, RNG.permutation(120) % 3
Z, Z3 = 2 * Y - 1 + 2 * RNG.normal(size=120), 2 * np.eye(3)[Y3] + RNG.normal(size=(120, 3))
Z2 = np.c_[np.zeros(120), Z] + 5 * RNG.normal(size=(120, 1))
P, P3 = expit(Z), softmax(Z3, axis=1)
TAGS = RNG.integers(2, size=(120, 3)) | np.eye(3, dtype=int)[Y3]
WEIGHT, BY, IS_KEPT = RNG.uniform(0.5, 2, 120), RNG.integers(2, size=120), RNG.random(120) < 0.8


def padded(y, label=-100):
    return np.where(IS_KEPT, y, label)


def accumulated(y, predicted, metrics, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for start in range(0, 120, 7):
        accumulator.update(y[start : start + 7], predicted[start : start + 7])
    return ek.from_dict(json.loads(json.dumps(accumulator.to_dict()))).result()


each_way = pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated])


@each_way
@pytest.mark.parametrize(
    ("y", "logits", "probabilities"),
    [(Y, Z, P), (Y, Z2, P), (Y3, Z3, P3), (TAGS, Z3, expit(Z3))],
    ids=["one column", "two columns", "multiclass", "multilabel"],
)
def test_logits_give_the_report_of_their_probabilities(evaluate, y, logits, probabilities):
    expected = ek.evaluate(y, probabilities)
    for metrics in (None, list(expected)[::-1]):
        assert dict(evaluate(y, logits, metrics, input="logit")) == pytest.approx(dict(expected))


def test_logits_do_not_saturate():
    y, z = [0, 1, 0, 1], np.float32([800, 900, -900, -800])
    for logits in (z, np.c_[-z / 2, z / 2]):
        report = ek.evaluate(y, logits, ["auc", "log_loss"], input="logit", by=[0] * 4)
        assert dict(report) == dict(report.groups[0]) == {"auc": 0.75, "log_loss": 400}
    report = ek.evaluate(Y3, 500 * Z3, ["log_loss", "top_k_accuracy", "hinge_loss"], input="logit")
    assert report["log_loss"] == pytest.approx(-log_softmax(500 * Z3, 1)[np.arange(120), Y3].mean())
    assert report["top_k_accuracy"] == sk.top_k_accuracy_score(Y3, Z3)
    assert report["hinge_loss"] == pytest.approx(sk.hinge_loss(Y3, 500 * Z3))


def test_infinite_logits_mask_a_class():
    z = np.array([[0, -np.inf, 0], [-np.inf, np.inf, 0], [-np.inf, 0, 0]])
    found = ek.evaluate([0, 1, 2], z, "log_loss", input="logit")["log_loss"]
    assert found == pytest.approx(np.log(4) / 3)
    z[2] = -np.inf
    with pytest.raises(ValueError, match="infinite logits that tie for the highest at row 2"):
        ek.evaluate([0, 1, 2], z, "log_loss", input="logit")


def test_the_threshold_of_logits_is_a_probability():
    report = ek.evaluate(Y, Z, "f1", input="logit", threshold=0.3)
    assert (report["f1"], report.threshold) == (sk.f1_score(Y, P >= 0.3), 0.3)
    assert "probability >= 0.3" in str(report)


def test_declared_scores_are_never_taken_for_probabilities():
    assert list(ek.evaluate(Y, P, input="score")) == ["auc", "average_precision"]
    assert ek.evaluate(Y3, Z3, "auc", input="score")["auc"] == pytest.approx(
        sk.roc_auc_score(np.eye(3)[Y3], Z3)
    )


@each_way
@pytest.mark.parametrize(
    ("y", "predicted", "metric", "options", "message"),
    [
        (Y, Z, "auc", {"input": "proba"}, r"outside \[0, 1\] at row"),
        (Y, P, "f1", {"input": "label"}, "not a label at row 0"),
        (Y, Y, "auc", {"input": "label"}, "input='label' says"),
        (Y3, P3, "f1", {"input": "label"}, "3 columns"),
        (Y, P, "f1", {"input": "score"}, "needs threshold="),
        (Y, P, "brier", {"input": "score"}, "needs probabilities"),
        (Y, Y, "f1", {"input": "label", "threshold": 0.5}, "threshold has no meaning"),
        (Y, Z, "f1", {"input": "logit", "threshold": -1}, "it is a probability"),
        (Y3, Z, "f1", {"input": "logit"}, "one column per class"),
        (Z, Z, "mae", {"input": "logit", "task": "regression"}, "input has no meaning"),
        (TAGS, TAGS, "map@2", {"input": "score"}, "no meaning for ranking"),
        (Y, P, "auc", {"input": "logits"}, "input must be one of"),
        (TAGS, TAGS, "f1", {"ignore_label": 0}, "needs one label"),
        (Y, P, "auc", {"ignore_label": "-100"}, "never be equal"),
        (Y.astype(str), Y.astype(str), "mcc", {"ignore_label": 1}, "never be equal"),
        (Y, P, "auc", {"ignore_label": np.nan}, "equals nothing"),
        (Y, P, "auc", {"ignore_label": [2, 3]}, "one label"),
        (Y, P, "auc", {"ignore_label": 1, "pos_label": 1}, "both 1"),
        (0 * Y, P, "auc", {"ignore_label": 0}, "Every row"),
        (TAGS, P3, "f1", {"task": "multiclass"}, "labels at row"),
    ],
)
def test_a_declaration_is_checked(evaluate, y, predicted, metric, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(y, predicted, metric, **options)


@pytest.mark.parametrize(("y", "predicted"), [(Y, P), (Y3, P3), (Y3, P3.argmax(1)), (Z, P)])
def test_ignored_rows_leave_with_all_that_is_theirs(y, predicted):
    """Whatever they hold: here it is all missing."""
    columns = {"sample_weight": WEIGHT, "by": BY, "clusters": np.arange(120) // 3}
    options = {"ci": 0.9, "n_resamples": 30}
    holed = {name: np.where(IS_KEPT, column, np.nan) for name, column in columns.items()}
    blank = np.where(IS_KEPT, predicted.T, np.nan).T
    found = ek.evaluate(padded(y), blank, ignore_label=-100, **holed, **options)
    kept = {name: column[IS_KEPT] for name, column in columns.items()}
    assert (
        found.to_dict() == ek.evaluate(y[IS_KEPT], predicted[IS_KEPT], **kept, **options).to_dict()
    )
    assert (
        pickle.loads(pickle.dumps(found)).n_ignored == found.mean.n_ignored == 120 - IS_KEPT.sum()
    )
    assert f"Ignored: {found.n_ignored} rows of -100" in str(found)


def test_an_error_names_the_callers_row():
    for bad in (
        {"y_pred": [0, 0, 0.5, None]},
        {"by": [0, 0, 0, None]},
        {"sample_weight": [1, 1, 1, -1]},
    ):
        arguments = {"y_pred": [0.5] * 4} | bad
        with pytest.raises(ValueError, match="at row 3"):
            ek.evaluate([-100, -100, 0, 1], metrics="auc", ignore_label=-100, **arguments)
        with pytest.raises(ValueError, match="at row 3"):
            ek.Accumulator("auc", ignore_label=-100).update([-100, -100, 0, 1], **arguments)


@each_way
def test_predicting_the_ignored_label_is_a_miss(evaluate):
    y, predicted = padded(Y3, 255), np.where(BY & (Z > 1), 255, P3.argmax(1))
    names = ["accuracy", "f1", "precision", "balanced_accuracy", "mcc", "kappa"]
    true, found = y[IS_KEPT], predicted[IS_KEPT]
    assert list(evaluate(y, predicted, names, ignore_label=255).values()) == pytest.approx(
        [
            sk.accuracy_score(true, found),
            sk.f1_score(true, found, labels=[0, 1, 2], average="macro"),
            sk.precision_score(true, found, labels=[0, 1, 2], average="macro"),
            sk.recall_score(true, found, labels=[0, 1, 2], average="macro"),
            sk.matthews_corrcoef(true, found),
            sk.cohen_kappa_score(true, found),
        ]
    )
    with pytest.raises(ValueError, match="no place on the rating scale"):
        evaluate(y, predicted, "qwk", ignore_label=255)


def test_a_miss_is_no_true_negative():
    y, predicted = [0, 0, 0, 1, 1, 9], [0, 9, 1, 1, 9, 0]
    report = ek.evaluate(
        y, predicted, ["precision", "recall", "specificity"], ignore_label=9, by=[0] * 6
    )
    assert report.task == "binary"
    assert list(report.values()) == list(report.groups[0].values()) == [0.5, 0.5, 1 / 3]


@each_way
@pytest.mark.parametrize("labels", [None, [0, 1, 2, 3]])
def test_a_padding_class_may_have_a_column(evaluate, labels):
    y, probabilities = padded(Y3 + 1, 0), softmax(np.c_[Z, Z3], axis=1)
    metrics = ["accuracy", "f1", "log_loss", "auc"]
    report = evaluate(y, probabilities, metrics, ignore_label=0, labels=labels)
    true, kept = y[IS_KEPT], probabilities[IS_KEPT]
    assert list(report.values()) == pytest.approx(
        [
            sk.accuracy_score(true, kept.argmax(1)),
            sk.f1_score(true, kept.argmax(1), labels=[1, 2, 3], average="macro"),
            sk.log_loss(true, kept, labels=[0, 1, 2, 3]),
            sk.roc_auc_score(np.eye(4)[true][:, 1:], kept[:, 1:]),
        ]
    )


@each_way
@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_one_hot_truth_is_its_labels(evaluate, wrap):
    for y, predicted, task in (
        (Y3, P3, "multiclass"),
        (Y3, Y3[::-1], "multiclass"),
        (Y, P, "binary"),
    ):
        one_hot = wrap(np.eye(y.max() + 1, dtype=int)[y])
        assert str(evaluate(one_hot, predicted, None, task=task)) == str(ek.evaluate(y, predicted))


def test_one_hot_columns_name_their_classes():
    words = np.array(["ok", "ill"])[Y]
    one_hot = pd.get_dummies(words)[["ok", "ill"]]
    report = ek.evaluate(one_hot, np.c_[1 - P, P], task="binary", pos_label="ill")
    assert str(report) == str(ek.evaluate(words, P, pos_label="ill"))
    assert ek.calibrate(np.eye(3)[Y3], P3).after == ek.calibrate(Y3, P3).after
    folded = ek.cross_validate(lambda _, y, X: X, P3, np.eye(3)[Y3], "accuracy", task="multiclass")
    assert folded.pooled["accuracy"] == sk.accuracy_score(Y3, P3.argmax(1))


VERBS = {
    "threshold": lambda y, p, **options: ek.tune_threshold(y, p, **options),
    "cuts": lambda y, p, **options: ek.tune_cuts(y, p, **options),
    "calibration": lambda y, p, **options: ek.calibrate(y, p, "temperature", **options),
    "stack": lambda y, p, **options: ek.stack(y, {"a": p, "b": p[::-1]}, **options),
}


def predict(fitted, scores):
    return fitted.predict(
        {"a": scores, "b": scores[::-1]} if isinstance(fitted, ek.Stack) else scores
    )


@pytest.mark.parametrize("verb", VERBS)
def test_a_fit_remembers_its_input(verb):
    fitted = VERBS[verb](Y, Z, input="logit")
    expected = predict(VERBS[verb](Y, P), P)
    for found in (fitted, ek.from_dict(fitted.to_dict()), pickle.loads(pickle.dumps(fitted))):
        assert found.input == "logit"
        np.testing.assert_allclose(predict(found, Z), expected, atol=1e-6)
    with pytest.raises(ValueError, match="needs scores"):
        VERBS[verb](Y, Y, input="label")


@pytest.mark.parametrize(
    "method", ["none", "temperature", "power", "clip", "sigmoid", "isotonic", "auto"]
)
@pytest.mark.parametrize(("y", "logits"), [(Y, Z), (Y, Z2), (Y3, Z3)])
def test_calibrated_logits_are_probabilities_in_their_shape(method, y, logits):
    fitted = ek.calibrate(y, logits, method, input="logit", folds=2)
    found = fitted.predict(logits)
    assert found.shape == fitted.oof_proba.shape == logits.shape
    assert fitted.before["log_loss"] == pytest.approx(
        ek.evaluate(y, logits, input="logit")["log_loss"]
    )
    assert sk.log_loss(y, found) < fitted.before["log_loss"] + 0.02


def test_a_temperature_undoes_logits_too_large_for_probabilities():
    for y, logits in ((Y, Z), (Y3, Z3)):
        plain, large = (ek.calibrate(y, s * logits, "temperature", input="logit") for s in (1, 100))
        assert large.parameters["temperature"] == pytest.approx(
            100 * plain.parameters["temperature"]
        )


@pytest.mark.parametrize("verb", ["threshold", "cuts", "calibration"])
@pytest.mark.parametrize("form", ["count", "ids", "pairs"])
def test_a_fit_leaves_out_ignored_rows_with_their_folds(verb, form):
    ids = np.arange(120) % 3
    pairs = [(np.flatnonzero(ids != fold), ids == fold) for fold in range(3)]
    folds, kept = {"count": (3, 3), "ids": (ids, ids[IS_KEPT]), "pairs": (pairs, ids[IS_KEPT])}[
        form
    ]
    fitted = VERBS[verb](padded(Y), P, ignore_label=-100, folds=folds, sample_weight=WEIGHT)
    expected = VERBS[verb](Y[IS_KEPT], P[IS_KEPT], folds=kept, sample_weight=WEIGHT[IS_KEPT])
    assert str(fitted).splitlines()[1:] == str(expected).splitlines()[1:]
    stored = ek.from_dict(fitted.to_dict())
    assert (stored.n_rows, stored.tested.tolist()) == (IS_KEPT.sum(), IS_KEPT.tolist())


@pytest.mark.parametrize(
    "name", ["roc", "precision_recall", "calibration", "confusion", "thresholds", "residuals"]
)
def test_plots_take_both_options(name):
    def texts(ax):
        legend = ax.get_legend()
        return [
            ax.get_title(),
            *(text.get_text() for text in (legend.get_texts() if legend else ())),
        ]

    draw = getattr(ek.plot, name)
    assert texts(draw(padded(Y), Z, input="logit", ignore_label=-100)) == texts(
        draw(Y[IS_KEPT], P[IS_KEPT])
    )
    pyplot.close("all")


def test_compare_takes_both_options():
    models = {"a": Z, "b": Z / 3 + BY}
    found = ek.compare(padded(Y), models, "log_loss", input="logit", ignore_label=-100)
    expected = ek.compare(Y[IS_KEPT], {k: expit(z[IS_KEPT]) for k, z in models.items()}, "log_loss")
    assert found["b"].p_value == pytest.approx(expected["b"].p_value)


@pytest.mark.parametrize("label", [0, False, 1, 2])
def test_a_score_below_the_threshold_is_never_the_only_listed_class(label):
    true, scores = [label, label], [0.2, 0.7]
    with pytest.raises(ValueError, match="a label outside labels at row 0"):
        ek.evaluate(true, scores, "accuracy", pos_label=label, labels=[label])
    assert ek.evaluate(true, scores, "accuracy", pos_label=label)["accuracy"] == 0.5


def test_one_date_as_the_only_class_asks_for_the_other():
    days = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]
    arguments = [days[0]] * 2, [0.2, 0.7], "accuracy"
    with pytest.raises(ValueError, match="list both classes in labels="):
        ek.evaluate(*arguments, pos_label=days[0])
    assert ek.evaluate(*arguments, pos_label=days[0], labels=days)["accuracy"] == 0.5
