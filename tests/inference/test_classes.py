"""`per_class`, the report's confusion matrix, and `to_floats`."""

import pickle
import re

import dask.array as da
import numpy as np
import pytest
from sklearn import metrics as sk

import evalkit as ek

RNG = np.random.default_rng(0)
NAMES = np.array(["cat", "dog", "emu"])
CODES = RNG.choice(3, 300, p=[0.5, 0.3, 0.2])
P = RNG.dirichlet(np.ones(3), 300) * 0.8 + 0.2 * np.eye(3)[CODES]
Y, PREDICTED, W = NAMES[CODES], NAMES[P.argmax(1)], RNG.random(300)
TAGS, TAG_SCORES = (RNG.random((300, 3)) < P).astype(int), P
METRICS = ["precision", "recall", "f1", "auc", "average_precision"]


def of_sklearn(is_true, is_predicted, scores, weights):
    of_labels = sk.precision_score, sk.recall_score, sk.f1_score
    values = [f(is_true, is_predicted, sample_weight=weights) for f in of_labels]
    of_scores = sk.roc_auc_score, sk.average_precision_score
    values += [f(is_true, scores, sample_weight=weights) for f in of_scores]
    return pytest.approx(dict(zip(METRICS, values)))


def limits(report):
    return {key: (float(value), value.low, value.high) for key, value in report.items()}


@pytest.mark.parametrize("weights", [None, W])
def test_each_class_is_measured_against_the_rest(weights):
    report = ek.evaluate(Y, P, METRICS, per_class=True, sample_weight=weights)
    assert list(report.classes) == list(NAMES)
    for column, (name, own) in enumerate(report.classes.items()):
        assert dict(own) == of_sklearn(name == Y, name == PREDICTED, P[:, column], weights)
        assert own.n_rows == np.sum(name == Y)
    expected = sk.confusion_matrix(Y, PREDICTED, sample_weight=weights)
    np.testing.assert_allclose(report.confusion_matrix, expected)


@pytest.mark.parametrize("weights", [None, W])
def test_each_label_of_multilabel_data(weights):
    report = ek.evaluate(TAGS, TAG_SCORES, METRICS, per_class=True, sample_weight=weights)
    for column, own in report.classes.items():
        scores = TAG_SCORES[:, column]
        assert dict(own) == of_sklearn(TAGS[:, column], scores >= 0.5, scores, weights)
    expected = sk.multilabel_confusion_matrix(TAGS, TAG_SCORES >= 0.5, sample_weight=weights)
    np.testing.assert_allclose(report.confusion_matrix, expected)


@pytest.mark.parametrize("positive", ["cat", "dog"])
def test_both_classes_of_binary_data(positive):
    true, risk = np.where(Y == "cat", "cat", "dog"), P[:, 0]
    report = ek.evaluate(true, risk, METRICS, pos_label=positive, threshold=0.3, per_class=True)
    for name, own in report.classes.items():
        sign = 1 if name == positive else -1
        assert dict(own) == of_sklearn(true == name, (risk >= 0.3) == (sign > 0), sign * risk, None)
    predicted = np.where((risk >= 0.3) == (positive == "cat"), "cat", "dog")
    np.testing.assert_array_equal(report.confusion_matrix, sk.confusion_matrix(true, predicted))


def test_the_positive_class_has_the_headline_intervals():
    report = ek.evaluate(Y == "cat", P[:, 0], METRICS, per_class=True, ci=0.9)
    assert limits(report.classes[True]) == limits(report)


@pytest.mark.parametrize("options", [{}, {"sample_weight": W}, {"clusters": np.arange(300) // 5}])
def test_a_class_has_the_interval_of_its_binary_task(options):
    metrics, options = ["precision", "recall", "auc"], {"n_resamples": 8000, **options}
    report = ek.evaluate(Y, P, metrics, per_class=True, ci=0.9, **options)
    for key, predicted in zip(metrics, [PREDICTED == "dog"] * 2 + [P[:, 1]]):
        alone = ek.evaluate(Y == "dog", predicted, key, ci=0.9, **options)
        assert limits(report.classes["dog"])[key] == pytest.approx(limits(alone)[key], abs=0.015)
        assert report.classes["dog"][key].method == alone[key].method


def test_labels_orders_the_classes_and_may_name_an_absent_one():
    order = ["emu", "yak", "cat", "dog"]
    with pytest.warns(ek.UndefinedMetricWarning):
        report = ek.evaluate(Y, PREDICTED, "recall", labels=order, per_class=True)
    assert list(report.classes) == order
    assert report.classes["yak"].n_rows == 0
    expected = sk.confusion_matrix(Y, PREDICTED, labels=order)
    np.testing.assert_array_equal(report.confusion_matrix, expected)


def test_ignored_rows_are_in_no_class():
    padded = np.where(np.arange(300) % 4, CODES, -100)
    kept = padded >= 0
    found = ek.evaluate(
        padded, np.log(P), METRICS, input="logit", ignore_label=-100, per_class=True
    )
    expected = ek.evaluate(CODES[kept], P[kept], METRICS, per_class=True)
    assert list(found.classes) == [0, 1, 2]
    for name, own in found.classes.items():
        assert dict(own) == pytest.approx(dict(expected.classes[name]))
    np.testing.assert_array_equal(found.confusion_matrix, expected.confusion_matrix)


@pytest.mark.parametrize(
    ("true", "scores"), [(CODES, P), (TAGS, TAG_SCORES), (TAGS[:, 0], P[:, 0])]
)
def test_batches_and_dask_give_the_same_classes(true, scores):
    metrics = ["precision", "recall", "auc"]
    whole = ek.evaluate(true, scores, metrics, per_class=True, ci=0.95)
    accumulator = ek.Accumulator(metrics, per_class=True, ci=0.95)
    for rows in np.array_split(np.arange(300), 4):
        accumulator.update(true[rows], scores[rows])
        accumulator = ek.from_dict(accumulator.to_dict())
    lazy = [da.from_array(own, (70, *own.shape[1:])) for own in (true, scores)]
    for found in (accumulator.result(), ek.evaluate(*lazy, metrics, per_class=True, ci=0.95)):
        np.testing.assert_array_equal(found.confusion_matrix, whole.confusion_matrix)
        for name, own in whole.classes.items():
            assert found.classes[name].n_rows == own.n_rows
            for key, expected in limits(own).items():
                assert limits(found.classes[name])[key] == pytest.approx(expected)


def test_many_classes_take_no_square_memory():
    true = np.arange(100_000).repeat(2)
    report = ek.evaluate(true, true, "recall", per_class=True)
    assert report.classes[99_999]["recall"] == 1
    with pytest.raises(ValueError, match="25,000"):
        _ = report.confusion_matrix


def test_metrics_without_classes_are_refused():
    for data, metric in (((Y, P), "log_loss"), ((W, P[:, 0]), "rmse")):
        with pytest.raises(ValueError, match="per_class needs a metric"):
            ek.evaluate(*data, metric, per_class=True)
    assert ek.evaluate(Y, P, "log_loss").confusion_matrix is None
    assert ek.evaluate(Y, P, "f1").classes is None


def test_classes_are_exported_and_pickled():
    report = ek.evaluate(Y, P, ["recall", "log_loss"], per_class=True, ci=0.95, by=CODES * 0)
    table = report.to_pandas().query("scope == 'class'")
    assert table["class"].tolist() == list(NAMES)
    assert table["low"].tolist() == [own["recall"].low for own in report.classes.values()]
    copy = pickle.loads(pickle.dumps(report))
    assert str(copy) == str(report)
    np.testing.assert_array_equal(copy.confusion_matrix, report.confusion_matrix)


def test_to_floats_is_flat_and_plain():
    report = ek.evaluate(Y, P, ["recall", "log_loss"], per_class=True, ci=0.95)
    floats = report.to_floats(prefix="val_")
    assert {type(value) for value in floats.values()} == {float}
    assert len(floats) == 3 * (2 + 3)
    assert floats["val_log_loss"] == report["log_loss"]
    assert floats["val_recall/dog_high"] == report.classes["dog"]["recall"].high


def test_to_floats_with_another_separator_can_be_a_folder_of_files(tmp_path):
    report = ek.evaluate([0, 1, 1, 1], [0, 1, 0, 1], "accuracy", by=["a/b", "a/b", "c", "c"])
    floats = report.to_floats(separator=".")
    assert floats == {"accuracy": 0.75, "accuracy.a_b": 1, "accuracy.c": 0.5}
    for key, value in floats.items():
        (tmp_path / key).write_text(str(value))
    with pytest.raises(ValueError, match="separator must be a string"):
        report.to_floats(separator=None)


def test_to_floats_has_keys_that_trackers_take_and_loses_no_value():
    groups = np.array(["<=50K", ">50K", "a/b", "a:b", "..", "", "a_b", "x" * 400])
    report = ek.evaluate(CODES, P, "map@2", task="multiclass", by=np.resize(groups, 300))
    floats = report.to_floats()
    assert sorted(floats.values()) == sorted(
        own["map@2"] for own in [report, *report.groups.values()]
    )
    assert all(re.fullmatch(r"map_at_2(/(?!\.+$)[\w\-. ]{1,200})?", key) for key in floats)
