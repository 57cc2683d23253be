"""An undefined value is NaN, is left out of means and counted, and is the worst in any order."""

import math
import pickle

import numpy as np
import pytest
from sklearn import metrics as sk

import evalkit as ek
from evalkit._base.messages import Option
from evalkit._registry.direction import standing
from evalkit._results.display import to_text

from oracles import quietly

NONE, ALL, SOME = [0] * 4, [1] * 4, [0, 1, 0, 1]
FLAT, VARIED = [2.5] * 4, [2.5, 3.5, 1.5, 9.5]
# A metric, data on which it has no value, and an option that gives it one.
UNDEFINED = [
    ("precision", SOME, NONE, {"zero_division": 1}, 1),
    ("recall", NONE, SOME, {"zero_division": 0}, 0),
    ("f1", NONE, NONE, {"zero_division": 1}, 1),
    ("jaccard", NONE, NONE, {"zero_division": 0}, 0),
    ("specificity", ALL, SOME, {"zero_division": 1}, 1),
    ("npv", SOME, ALL, {"zero_division": 0}, 0),
    ("fpr", ALL, SOME, {"zero_division": 0}, 0),
    ("youden_j", ALL, SOME, {"zero_division": 0}, 0),
    ("mcc", SOME, ALL, {"zero_division": 0}, 0),
    ("mcc", ALL, SOME, {"zero_division": 0}, 0),
    ("average_precision", NONE, [0.1, 0.2, 0.3, 0.4], {"zero_division": 0}, 0),
    ("r2", FLAT, VARIED, {"force_finite": True}, 0),
    ("r2", FLAT, FLAT, {"force_finite": True}, 1),
    ("explained_variance", FLAT, VARIED, {"force_finite": True}, 0),
    ("d2_absolute_error", FLAT, VARIED, {"force_finite": True}, 0),
    ("d2_pinball", FLAT, VARIED, {"force_finite": True}, 0),
    ("d2_tweedie", FLAT, VARIED, {"force_finite": True}, 0),
    ("mape", [0, 2.5, 2.5, 2.5], [2, 2.5, 2.5, 2.5], {"eps": 1}, 0.5),
]


def in_batches(true, predicted, metrics, by=None):
    accumulator = ek.Accumulator(metrics)
    for rows in (slice(2), slice(2, None)):
        accumulator.update(true[rows], predicted[rows], by=by and by[rows])
    return accumulator.result()


VERBS = pytest.mark.parametrize("verb", [ek.evaluate, in_batches])


@pytest.mark.parametrize(("name", "true", "predicted", "option", "chosen"), UNDEFINED)
def test_there_is_no_stand_in_unless_one_is_chosen(name, true, predicted, option, chosen):
    for verb in (ek.evaluate, in_batches):
        with pytest.warns(ek.UndefinedMetricWarning, match="NaN"):
            assert math.isnan(verb(true, predicted, name)[name])
        assert verb(true, predicted, {"m": ek.metric(name, **option)})["m"] == chosen
    assert math.isnan(quietly(ek.metric(name), true, predicted))


@pytest.mark.parametrize(
    ("name", "true", "predicted"),
    [
        ("precision_score", SOME, NONE),
        ("recall_score", NONE, SOME),
        ("matthews_corrcoef", SOME, ALL),
        ("average_precision_score", NONE, VARIED),
        ("r2_score", FLAT, VARIED),
        ("d2_tweedie_score", FLAT, FLAT),
    ],
)
@pytest.mark.newest_oracle
def test_scikit_learns_functions_keep_its_stand_ins(name, true, predicted):
    expected = quietly(sk.r2_score if "tweedie" in name else getattr(sk, name), true, predicted)
    assert quietly(getattr(ek, name), true, predicted) == expected


def test_the_other_functions_have_none():
    with pytest.warns(ek.UndefinedMetricWarning, match="is NaN"):
        assert math.isnan(ek.false_positive_rate(ALL, SOME))
    assert ek.macro_f1(SOME, SOME, labels=[0, 1, 2]) == 1
    assert ek.ks_statistic([[0, 0], [1, 0]], [[0.1, 0.5], [0.9, 0.2]]) == 1


def test_thresholds_follow_what_names_the_metric():
    by_function, by_name = (
        quietly(ek.metric_at_thresholds, [0, 1], [0.2, 0.7], which)[0].tolist()
        for which in (ek.matthews_corrcoef, "mcc")
    )
    assert by_function == [1, 0]
    assert by_name == pytest.approx([1, math.nan], nan_ok=True)


@VERBS
def test_an_undefined_group_is_left_out_and_counted(verb):
    true, predicted = [4.0, 4.0, 1.0, 3.0, 0.0, 2.0], [4.0, 9.0, 1.0, 2.0, 0.0, 2.0]
    with pytest.warns(ek.UndefinedMetricWarning):
        report = verb(true, predicted, ["r2", "mape"], by=[*"aabbcc"])
    assert (report.mean["r2"], report.mean["r2"].n_undefined) == (0.75, 1)
    assert report.mean["mape"] == pytest.approx((5 / 8 + 1 / 6) / 2)
    assert report.mean["mape"].n_undefined == 1


MEANS = ["macro_f1", "precision", "recall", "jaccard", "auc", "average_precision", "ks"]


@VERBS
def test_a_perfect_model_scores_1_in_a_group_that_lacks_a_class(verb):
    true = np.array([0, 1, 2, 0, 1, 1])
    report = verb(true, np.eye(3)[true] * 0.7 + 0.1, MEANS, by=[*"aaabbb"])
    assert dict(report.groups["b"]) == dict.fromkeys(MEANS, 1)
    assert f"In 1 of 2 groups, some classes have no value of {', '.join(MEANS)}" in str(report)


def test_an_absent_class_does_not_lower_a_groups_interval():
    true = np.r_[np.arange(300) % 3, np.arange(300) % 2]
    found = ek.evaluate(true, true, "macro_f1", by=np.arange(600) // 300, ci=0.95).groups[1]
    assert 0.97 < found["macro_f1"].low < 1


def test_resamples_that_lack_a_rare_class_leave_it_out():
    true = np.r_[np.arange(60) % 2, 2]
    found = quietly(ek.evaluate, true, true, "macro_f1", ci=0.95, ci_method="bootstrap")
    assert (found["macro_f1"].low, found["macro_f1"].n_undefined) == (1, 0)


@VERBS
def test_a_label_without_positives_is_left_out_and_counted(verb):
    true = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 0]])
    scores = np.array([[0.9, 0.6, 0.1], [0.2, 0.8, 0.2], [0.4, 0.3, 0.3], [0.7, 0.1, 0.4]])
    report = verb(true, scores, ["auc", "average_precision", "recall"])
    assert report["auc"] == sk.roc_auc_score(true[:, :2], scores[:, :2])
    assert report["average_precision"] == pytest.approx(
        sk.average_precision_score(true[:, :2], scores[:, :2])
    )
    assert report["recall"] == 0.5
    assert str(report).count("leaves 1 of 3 classes (2) out of its mean") == 3


def test_never_predicting_a_class_gains_nothing():
    true = [0] * 18 + [1, 2]
    report = ek.evaluate(true, [0] * 20, ["precision", "macro_f1"])
    assert report["precision"] == pytest.approx(0.9 / 3)
    assert report["macro_f1"] == pytest.approx(18 / 19 / 3)
    assert "Precision counts 2 of 3 classes (1, 2) as 0" in str(report)
    comparison = quietly(ek.compare, true, {"lazy": [0] * 20, "right": true}, "precision")
    assert "as 0 in its mean: no predicted positives (for lazy)" in str(comparison)
    assert ek.npv_score(true, [0] * 20, average="macro") == pytest.approx(1.9 / 3)


def test_a_class_that_is_only_predicted_has_no_recall():
    report = ek.evaluate(
        [0, 0, 1, 1], [0, 2, 1, 1], ["recall", "balanced_accuracy"], task="multiclass"
    )
    assert report["recall"] == report["balanced_accuracy"] == 0.75
    assert str(report).count("leaves 1 of 3 classes (2) out") == 2


@VERBS
def test_means_over_rows(verb):
    true, predicted = [set(), set(), {"a"}, {"a", "b"}], [set(), {"a"}, set(), {"a"}]
    names = ["mean_f1", "jaccard_samples", "precision_samples", "recall_samples"]
    report = verb(true, predicted, names)
    assert list(report.values()) == pytest.approx([(1 + 2 / 3) / 4, 1.5 / 4, 1 / 3, 0.5 / 2])
    assert "counts 1 of 4 rows as 1" in str(report)
    assert "Recall leaves 2 of 4 rows out" in str(report)


def test_rows_that_are_left_out_are_no_evidence():
    true = np.r_[np.eye(2, dtype=int)[[0, 1] * 3], np.zeros((500, 2), int)]
    with pytest.warns(UserWarning, match="Too few rows with a value"):
        assert ek.evaluate(true, true, "recall_samples", ci=0.95)["recall_samples"].low < 0.7


@VERBS
@pytest.mark.parametrize("multioutput", ["uniform_average", "variance_weighted", [1, 3]])
def test_a_constant_output_is_left_out_and_counted(verb, multioutput):
    true, predicted = np.c_[VARIED, FLAT], np.c_[np.add(VARIED, 1), VARIED]
    report = verb(true, predicted, {"r2": ek.metric("r2", multioutput=multioutput)})
    assert report["r2"] == pytest.approx(sk.r2_score(true[:, 0], predicted[:, 0]))
    assert "leaves 1 of 2 outputs (1) out" in str(report)


def test_a_series_without_a_scale_is_counted():
    mase = ek.metric("mase", y_train={"a": [1, 3], "b": [2, 2]}, series=[*"aabb"])
    assert "leaves 1 of 2 series ('b') out" in str(quietly(ek.evaluate, VARIED, FLAT, mase))


@VERBS
def test_tied_classes_share_the_top_places(verb):
    scores = np.array([[0.4, 0.2, 0.2, 0.2]] * 3 + [[0.25] * 4])
    true = np.array([0, 1, 2, 3])
    report = verb(true, scores, ["top_k_accuracy", "top_k_accuracy(ties='last')"])
    assert list(report.values()) == pytest.approx([(1 + 2 / 3 + 1 / 2) / 4, 0.5])
    assert ek.top_k_accuracy_score(true, scores) == sk.top_k_accuracy_score(true, scores)
    of_two = verb([1, 1, 1, 0], [0.5, 0.5, 0.9, 0.1], {"m": ek.metric("top_k_accuracy", k=1)})
    assert of_two["m"] == 0.75


@pytest.mark.parametrize("name", ["auc", "mae", "bias"])
def test_an_undefined_value_stands_last(name):
    found = ek.metric(name)
    assert standing(found, np.array([0.5, math.nan, 0.7])).argmin() == 1
    assert standing(found, math.nan) == -math.inf


def test_a_model_without_a_value_is_the_worse():
    true = SOME * 10
    models = {"some": SOME * 9 + ALL, "none": NONE * 10}
    for names, verdict in ((["some", "none"], "worse"), (["none", "some"], "better")):
        found = quietly(ek.compare, true, {name: models[name] for name in names}, "precision")
        assert (found[names[1]].verdict, found[names[1]].no_worse) == (verdict, False)
        assert "some is better than none, whose precision is undefined." in str(found)


def test_a_zero_truth_decides_no_comparison_by_mape():
    true = np.arange(40.0)
    models = {"near": true * 1.01 + 0.01, "tenfold": true * 10}
    assert quietly(ek.compare, true, models, "mape")["tenfold"].verdict == "unclear"
    assert ek.compare(true, models, "mape", ignore_label=0)["tenfold"].verdict == "worse"


@pytest.mark.parametrize("margin", [True, {"accuracy": True}])
def test_true_is_no_margin(margin):
    with pytest.raises(ValueError, match="margin"):
        ek.compare(SOME, {"a": SOME, "b": ALL}, "accuracy", margin=margin)


def test_a_front_end_spells_a_results_options_and_a_pickle_holds_none():
    report = ek.evaluate(SOME, SOME, "accuracy", sample_weight=[1, 2, 3, 4])

    def spell(term):
        return f"<{term.name}>" if isinstance(term, Option) else str(term)

    assert "Weighted by <sample_weight>" in to_text(report._sections()[0], spell)
    assert "Weighted by sample_weight" in str(report)
    assert b"Message" not in pickle.dumps(report)
