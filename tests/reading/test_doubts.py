"""What can be read in two ways gets a warning, which the option that it names silences."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier

import evalkit as ek

RNG = np.random.default_rng(0)
Y, Y3 = RNG.permutation(60) % 2, RNG.permutation(60) % 3
P, P3 = expit(2 * Y - 1 + RNG.normal(size=60)), softmax(np.eye(3)[Y3] + RNG.normal(size=(60, 3)), 1)
HARD, WORDS = P.round(), np.array(["a", "b", "c"])
TABLES = [pd.DataFrame, pl.DataFrame, pa.table]


def doubt(words):
    return pytest.warns(ek.AmbiguousInputWarning, match=words)


def accumulated(y, predicted, metrics, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for start in range(0, 60, 7):
        accumulator.update(y[start : start + 7], predicted[start : start + 7])
    return accumulator.result()


def compared(y, predicted, metrics, **options):
    models = {"a": predicted, "b": predicted}
    return {metrics: ek.compare(y, models, metrics, n_resamples=2, **options).scores["a"]}


each_way = pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated, compared])


@each_way
def test_hard_probabilities_of_the_lesser_class(evaluate):
    with doubt("input='proba'"):
        as_labels = evaluate(Y, 1 - HARD, "accuracy", pos_label=0)["accuracy"]
    assert as_labels == evaluate(Y, 1 - HARD, "accuracy", pos_label=0, input="label")["accuracy"]
    assert as_labels == evaluate(Y, (1 - HARD).astype(int), "accuracy", pos_label=0)["accuracy"]
    declared = evaluate(Y, 1 - HARD, "accuracy", pos_label=0, input="proba")["accuracy"]
    assert declared == sk.accuracy_score(Y, HARD) == pytest.approx(1 - as_labels)
    with doubt("input='proba'"):
        assert evaluate(Y, 1 - HARD, "auc", pos_label=0)["auc"] == pytest.approx(
            sk.roc_auc_score(Y, HARD)
        )


@each_way
def test_hard_probabilities_beside_words(evaluate):
    assert evaluate(WORDS[Y], 1 - HARD, "auc", pos_label="a")["auc"] == pytest.approx(
        sk.roc_auc_score(Y, HARD)
    )
    assert evaluate(WORDS[Y], HARD, "f1", pos_label="b")["f1"] == sk.f1_score(Y, HARD)
    with pytest.raises(ValueError, match="input='proba'"):  # they could be the codes of the words
        evaluate(WORDS[Y], HARD, "f1", pos_label="a")


@pytest.mark.parametrize(
    "call",
    [
        ek.roc_auc_score,
        ek.average_precision_score,
        ek.roc_curve,
        ek.hinge_loss,
        ek.evaluate,
        ek.tune_threshold,
        lambda y, z: accumulated(y, z, "auc"),
        lambda y, z: ek.tune_threshold(Y, P).predict(z),
    ],
)
def test_two_columns_that_say_different_things(call):
    z = np.log(np.c_[1 - P, P])
    for harmless in (np.exp(z), 100 * np.exp(z), z, z - z[:, ::-1]):
        call(Y, harmless)
    for telling in (z + RNG.normal(size=(60, 1)), np.c_[P, P[::-1]]):
        with doubt("sum to 1.*input='logit'"):
            call(Y, telling)


@each_way
def test_one_hot_truth(evaluate):
    one_hot = np.eye(3, dtype=int)[Y3]
    with doubt("one-hot"):
        undeclared = evaluate(one_hot, P3, "accuracy")["accuracy"]
    assert undeclared == evaluate(one_hot, P3, "accuracy", task="multilabel")["accuracy"]
    with doubt("one-hot"):
        evaluate(one_hot, np.log(P3), "log_loss", input="logit")
    assert evaluate(one_hot, P3, "log_loss")["log_loss"] == pytest.approx(sk.log_loss(Y3, P3))
    one_hot[-1] = 1
    evaluate(one_hot, P3, "accuracy")


@each_way
@pytest.mark.parametrize("padding", [-100, 255])
def test_padding(evaluate, padding):
    y = np.where(np.arange(60) % 9 == 8, padding, Y3)
    with doubt(f"ignore_label={padding}"):
        undeclared = evaluate(y, Y3, "accuracy")["accuracy"]
    assert undeclared == evaluate(y, Y3, "accuracy", labels=[0, 1, 2, padding])["accuracy"] < 1
    assert evaluate(y, Y3, "accuracy", ignore_label=padding)["accuracy"] == 1
    with pytest.raises(ValueError, match=f"ignore_label={padding}"):
        evaluate(y, P3, "log_loss")


@pytest.mark.parametrize("classes", [[-100, 0, 100], [-1, 0, 1], [0, 128, 255], [0, 255, 255]])
def test_labels_that_only_resemble_padding(classes):
    y = np.array(classes)[Y3]
    assert ek.evaluate(y, y, "accuracy")["accuracy"] == 1


@pytest.mark.parametrize("other", ["f1", "auc", ek.metric("f1", pos_label=0)])
def test_one_column_read_as_two_classes(other):
    metrics = {"of 0": ek.metric("brier", pos_label=0), "other": other}
    for evaluate in (ek.evaluate, accumulated):
        with doubt("pos_label="):
            evaluate(Y, P, metrics)
        assert evaluate(Y, np.c_[1 - P, P], metrics)["of 0"] == pytest.approx(
            sk.brier_score_loss(Y, P)
        )


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "call",
    [
        lambda y, p, **options: ek.evaluate(y, p, "accuracy", **options),
        lambda y, p, **options: accumulated(y, p, "brier", **options),
        lambda y, p, **options: accumulated(y, p, None, **options),
        lambda y, p, **options: ek.roc_auc_score(y, p, multi_class="ovr", **options),
        lambda y, p, **options: ek.calibrate(y, P3, "none", **options).predict(p),
    ],
)
def test_columns_named_after_the_classes_in_another_order(table, call):
    backwards = table(dict(zip(WORDS[::-1].tolist(), P3.T)))
    for labels in (None, ["b", "c", "a"]):
        with doubt("columns of"):
            call(WORDS[Y3], backwards, labels=labels)
    call(WORDS[Y3], backwards, labels=["c", "b", "a"])


def test_default_column_numbers_are_no_names():
    ek.evaluate(Y3, pd.DataFrame(P3), "accuracy", labels=[2, 0, 1])


def test_the_advice_on_unordered_ratings_leaves_the_columns_alone():
    order = ["low", "mid", "high"]
    y = np.array(order)[Y3]
    in_sorted_columns = pd.get_dummies(y).to_numpy(float)
    with pytest.raises(ValueError, match=r"metric\('qwk', labels="):
        ek.evaluate(y, in_sorted_columns, "qwk")
    assert ek.evaluate(y, in_sorted_columns, {"qwk": ek.metric("qwk", labels=order)})["qwk"] == 1


@pytest.mark.parametrize("first", TABLES)
@pytest.mark.parametrize("second", TABLES)
def test_tables_with_their_columns_in_another_order(first, second):
    true, predicted = first({"a": P, "b": 2 * P}), second({"b": 2 * P, "a": P})
    for call in (ek.r2_score, ek.evaluate, lambda y, p: accumulated(y, p, "mae")):
        with doubt("columns of"):
            call(true, predicted)
    assert ek.mean_absolute_error(true, second({"pred_a": P, "pred_b": 2 * P})) == 0


def test_columns_that_change_their_order_later():
    scores = pd.DataFrame(P3, columns=["p", "q", "r"])
    accumulator = ek.Accumulator("accuracy")
    accumulator.update(Y3, scores)
    accumulator.update(Y3, scores[["q", "p", "r"]])
    with doubt("another order in some batches"):
        accumulator.result()
    fitted = ek.from_dict(ek.calibrate(Y3, scores, "none").to_dict())
    with doubt("columns of the fit"):
        fitted.predict(scores[["q", "p", "r"]])


def backwards(values):
    return pd.Series(values, np.arange(60)[::-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda: ek.evaluate(pd.Series(Y), backwards(P), "auc"),
        lambda: ek.evaluate(Y, pd.Series(P), "auc", by=backwards(Y3)),
        lambda: ek.evaluate(pd.Series(Y), P, "auc", ignore_label=9, sample_weight=backwards(P)),
        lambda: ek.Accumulator("auc").update(pd.Series(Y), backwards(P)),
        lambda: ek.compare(Y, {"a": pd.Series(P), "b": backwards(P[::-1])}, "auc"),
        lambda: ek.stack(Y, {"a": pd.Series(P), "b": backwards(P)}),
        lambda: ek.tune_threshold(Y, pd.Series(P), folds=backwards(Y3)),
        lambda: ek.tune_cuts(pd.Series(Y3), backwards(P)),
        lambda: ek.cross_validate(
            lambda _, y, X: X, pd.Series(P), P, "mae", groups=backwards(Y3), folds=2
        ),
        lambda: ek.r2_score(xr.DataArray(P, {"row": range(60)}), backwards(P)),
        lambda: ek.evaluate(xr.DataArray(P, {"row": range(60)}).chunk(9), backwards(P), "mae"),
        lambda: ek.map_at_k(
            {1: ["a"], 2: ["b"]}, {1: ["a"], 2: ["x"]}, sample_weight=pd.Series({2: 0, 1: 1})
        ),
        lambda: ek.evaluate({1: ["a"], 2: ["b"]}, {1: ["a"], 2: ["x"]}, by=pd.Series({2: 0, 1: 1})),
    ],
)
def test_rows_in_another_order(call):
    with doubt("same keys in another order"):
        call()


def test_other_keys_matter_only_for_queries():
    actual, predicted = pd.Series({"u": [1], "v": [2]}), pd.Series({"v": [2], "x": [1]})
    for call in (
        ek.map_at_k,
        lambda *data: ek.evaluate(*data, "map@1"),
        ek.Accumulator("map@1").update,
    ):
        with doubt("different keys"):
            call(actual, predicted)
        call(actual, predicted.reset_index(drop=True))
    assert ek.mean_f1(actual, predicted) == 0


def test_a_null_in_a_table_is_missing_whatever_its_column():
    column = pa.array(["a", "b", None]).dictionary_encode()
    for table in (pa.table({"y": column}), pa.record_batch({"y": column})):
        with pytest.raises(ValueError, match="missing value at row 2"):
            ek.accuracy_score(table, ["a", "b", "a"])


def test_padding_beside_probabilities_is_not_taken_for_amounts_in_silence():
    data = [0, 1, 1, 0, -100], [0.1, 0.8, 0.7, 0.3, 0.5]
    with pytest.warns(ek.AmbiguousInputWarning, match="ignore_label"):
        assert ek.evaluate(*data).task == "regression"
    assert ek.evaluate(*data, task="regression").n_rows == 5


def test_a_threshold_for_two_one_hot_columns():
    y, p = np.array([0, 0, 1, 0, 1]), np.array([0.0, 0.125, 0.25, 0.375, 0.5])
    data = np.eye(2, dtype=int)[y], np.c_[1 - p, p]
    with pytest.warns(ek.AmbiguousInputWarning, match="task='binary'"):
        doubted = ek.tune_threshold(*data)
    assert doubted.score == ek.tune_threshold(*data, task="multilabel").score
    assert ek.tune_threshold(*data, task="binary").threshold == ek.tune_threshold(y, p).threshold


def test_a_threshold_for_logits_whose_probabilities_tie():
    with pytest.warns(UserWarning, match="input='score'"):
        ek.tune_threshold([0, 0, 1, 1], [40.0, 41, 50, 51], input="logit")
    assert ek.tune_threshold([0, 0, 1, 1], [1.0, 2, 50, 51], input="logit").score == 1


def test_curves_of_one_hot_truth_take_the_task():
    y, z = np.arange(30) % 3, np.random.default_rng(0).normal(size=(30, 3))
    for plot in (ek.plot.roc, ek.plot.precision_recall):
        legends = [
            plot(true, z, task="multiclass", input="logit", ax=Figure().subplots()).get_legend()
            for true in (y, np.eye(3, dtype=int)[y])
        ]
        assert len({str(legend.get_texts()) for legend in legends}) == 1


def lost(y_true, y_pred, amount):
    return amount[np.flatnonzero(y_true != y_pred)].sum()


def test_an_option_without_the_ignored_rows_follows_the_others():
    own = ek.metric(
        lost, greater_is_better=False, needs="label", name="lost", amount=10 ** np.arange(4)
    )
    report = ek.evaluate([0, 1, -1, 1, 0], [0, 0, 0, 0, 1], own, ignore_label=-1, by=list("aaabb"))
    assert [group["lost"] for group in report.groups.values()] == [10, 1100]


def test_training_libraries_warn_of_an_option_that_cannot_follow_its_rows():
    own = ek.metric(lost, greater_is_better=False, needs="label", amount=np.arange(8))
    X, y = np.zeros((4, 1)), np.array([0, 1, 1, 1])
    with pytest.warns(ek.AmbiguousInputWarning, match="amount.*8 entries"):
        ek.integrations.sklearn.scorer(own)(DummyClassifier().fit(X, y), X, y)
    with pytest.warns(ek.AmbiguousInputWarning, match="amount.*8 entries"):
        ek.integrations.lightgbm.metric(own, api="sklearn")(y, np.full(4, 0.7))


def test_a_scorer_warns_of_features_in_another_order():
    X, y = pd.DataFrame({"x": range(4)}), pd.Series([0, 1, 1, 1])
    with pytest.warns(ek.AmbiguousInputWarning, match="another order"):
        ek.integrations.sklearn.scorer("accuracy")(DummyClassifier().fit(X, y), X[::-1], y)
