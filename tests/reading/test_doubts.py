"""What can be read in two ways is refused, and the option that the error names settles it."""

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
    return pytest.raises(ek.AmbiguousInputError, match=words)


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
        evaluate(Y, 1 - HARD, "accuracy", pos_label=0)
    as_labels = evaluate(Y, 1 - HARD, "accuracy", pos_label=0, input="label")["accuracy"]
    for y, labels in ((Y, (1 - HARD).astype(int)), (1.0 * Y, 1 - HARD)):
        assert evaluate(y, labels, "accuracy", pos_label=0)["accuracy"] == as_labels
    declared = evaluate(Y, 1 - HARD, "accuracy", pos_label=0, input="proba")["accuracy"]
    assert declared == sk.accuracy_score(Y, HARD) == pytest.approx(1 - as_labels)
    with doubt("input='proba'"):
        evaluate(Y, 1 - HARD, "auc", pos_label=0)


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
        lambda y, z: ek.roc_curve(y, z)[1].sum(),
        lambda y, z: ek.evaluate(y, z)["auc"],
        lambda y, z: ek.tune_threshold(y, z).score,
        lambda y, z: accumulated(y, z, "auc")["auc"],
    ],
)
def test_two_columns_rank_by_their_difference(call):
    z = np.log(np.c_[1 - P, P])
    for alike in (np.exp(z), 100 * np.exp(z), z, z - z[:, ::-1], z + 9 * P3[:, :1]):
        assert call(Y, alike) == pytest.approx(call(Y, P))
    with doubt("sum to 1.*input='logit'"):
        call(Y, np.c_[P, P[::-1]])


@each_way
@pytest.mark.parametrize("pos_label", ["a", "b"])
def test_the_greater_of_two_logits_is_predicted(evaluate, pos_label):
    z = np.log(np.c_[1 - P, P]) + 9 * P3[:, :1]
    expected = sk.f1_score(WORDS[Y], WORDS[z.argmax(axis=1)], pos_label=pos_label)
    for threshold in (None, 0):
        found = evaluate(WORDS[Y], z, "f1", pos_label=pos_label, threshold=threshold)
        assert found["f1"] == pytest.approx(expected)


@each_way
@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "mcc", "auc", "log_loss"])
def test_two_columns_need_no_positive_class_where_it_changes_nothing(evaluate, metric):
    y, both = np.sort(Y)[::-1], np.c_[1 - P, P]
    assert evaluate(WORDS[y], both, metric)[metric] == pytest.approx(
        ek.evaluate(y, P, metric)[metric]
    )
    assert evaluate(y + 1, both, metric)[metric] == pytest.approx(ek.evaluate(y, P, metric)[metric])
    with pytest.raises(ValueError, match="pos_label="):
        evaluate(WORDS[y], both, "f1")


def test_probabilities_in_two_decimals_are_distributions():
    rounded = P3.round(2)
    assert abs(rounded.sum(axis=1) - 1).max() > 0.009
    expected = -np.log(rounded[np.arange(60), Y3]).mean()
    assert ek.evaluate(Y3, rounded)["log_loss"] == pytest.approx(expected)


def test_a_small_batch_of_logits_may_lie_within_the_unit():
    accumulator = ek.Accumulator("accuracy")
    accumulator.update([1, 0], [[0.1, 0.3], [0.9, 0.6]])
    accumulator.update([1], [[-2.0, 3.0]])
    assert accumulator.result()["accuracy"] == 1


@pytest.mark.parametrize(
    "metric", ["auc", "average_precision", ek.metric("auc", multi_class="ovo")]
)
def test_logits_of_many_classes_rank_nothing_until_they_are_declared(metric):
    z = np.log(P3) + 5 * P[:, None]
    with doubt("input='logit'") as caught:
        ek.Accumulator(metric).update(Y3[:2], z[:2])
    assert caught.value.options == ("input",)
    expected = pytest.approx(dict(ek.evaluate(Y3, P3, metric)))
    assert dict(ek.evaluate(Y3, z, metric, input="logit")) == expected
    assert dict(ek.evaluate(Y3, np.log(P3), metric)) == expected


def test_column_k_of_logits_is_class_k():
    y, z = np.array([0, 3, 3]), np.log(softmax(RNG.normal(size=(3, 5)), axis=1)) + 2
    expected = sk.log_loss(y, softmax(z, axis=1), labels=range(5))
    accumulator = ek.Accumulator("log_loss", input="logit")
    accumulator.update(y, z)
    for code in (5, -1):
        with doubt(f"holds {code}.*ignore_label="):
            accumulator.update([code], z[:1])
    assert accumulator.result()["log_loss"] == pytest.approx(expected)
    for own_numbers in (Y3 + 1, Y3 - 1, 10 * Y3 + 10):
        found = ek.evaluate(own_numbers, np.log(P3), "log_loss", input="logit")["log_loss"]
        assert found == pytest.approx(sk.log_loss(Y3, P3))


def test_a_later_batch_cannot_move_the_columns_of_logits():
    accumulator = ek.Accumulator("log_loss", input="logit")
    accumulator.update([1, 2], np.log(P3[:2]))
    with doubt("labels="):
        accumulator.update([3], np.log(P3[:1]))


@pytest.mark.parametrize("data", [(Y, P), (Y3, P3), (Y3[:3], P3[:3])])
def test_probabilities_that_are_declared_as_logits(data):
    with pytest.warns(ek.AmbiguousInputWarning, match="input='proba'"):
        ek.evaluate(*data, "log_loss", input="logit")


@pytest.mark.parametrize("options", [{"threshold": True}, {"threshold": 0, "input": "logit"}])
def test_thresholds_that_mean_something_else(options):
    with pytest.raises(ValueError, match="threshold"):
        ek.evaluate(Y, P, "recall", **options)


@pytest.mark.parametrize("metric", ["log_loss", "d2_log_loss", "ece"])
def test_rows_that_are_no_distribution(metric):
    flat = np.full((60, 3), 0.99)
    with doubt("sum to 1"):
        ek.metric(metric)(Y3, flat)
    with doubt("sum to 1"):
        ek.Accumulator(metric).update(Y3[:1], flat[:1])
    assert "log_loss" not in ek.evaluate(Y3, P3**0.5)


def test_log_loss_is_not_for_several_labels():
    for call in (ek.log_loss, lambda *data: ek.evaluate(*data, "log_loss")):
        with pytest.raises(ValueError, match="binary_cross_entropy"):
            call(P3 > 0.2, P3)


@each_way
def test_one_hot_truth(evaluate):
    one_hot, expected = np.eye(3, dtype=int)[Y3], sk.accuracy_score(Y3, P3.argmax(axis=1))
    assert evaluate(one_hot, P3, "accuracy")["accuracy"] == expected
    as_sets = evaluate(one_hot, P3, "accuracy", task="multilabel")["accuracy"]
    assert as_sets == sk.accuracy_score(one_hot, P3 >= 0.5) != expected
    for scores, options in ((P3**0.5, {}), (np.log(P3), {"input": "logit"}), (np.log(P3), {})):
        with doubt("one-hot.*task='multiclass'"):
            evaluate(one_hot, scores, "accuracy", **options)
    confident = 0.1 + 0.6 * np.eye(3)[P3.argmax(axis=1)]  # both readings give one label
    assert evaluate(one_hot, confident, "accuracy")["accuracy"] == expected
    one_hot[-1] = 1
    assert evaluate(one_hot, P3**0.5, "accuracy")["accuracy"] == sk.accuracy_score(
        one_hot, P3 >= 0.25
    )


@each_way
def test_minus_100_is_padding(evaluate):
    y, is_kept = np.where(np.arange(60) < 9, -100, Y3), np.arange(60) >= 9
    assert evaluate(y, Y3, "accuracy")["accuracy"] == 1
    assert evaluate(y, Y3, "accuracy", labels=[0, 1, 2])["accuracy"] == 1
    assert evaluate(y, Y3, "accuracy", labels=[0, 1, 2, -100])["accuracy"] == 51 / 60
    expected = sk.log_loss(Y3[is_kept], P3[is_kept])
    assert evaluate(y, P3, "log_loss")["log_loss"] == pytest.approx(expected)
    assert evaluate(y, Y3, "mae")["mae"] == pytest.approx(abs(y - Y3).mean())


@pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated])
@pytest.mark.parametrize("metrics", ["auc", None])
def test_the_report_counts_the_padding(evaluate, metrics):
    report = evaluate(np.where(np.arange(60) < 7, -100, Y), P, metrics)
    assert (report.task, report.n_rows, report.n_ignored) == ("binary", 53, 7)
    assert "Ignored: 7 rows of -100" in str(report)


def test_a_column_too_many_beside_padding():
    with doubt("ignore_label=-100.*no column"):
        ek.evaluate([0, 1, -100], P3[:3], "accuracy")


def test_minus_100_that_a_later_batch_shows_to_be_a_class():
    accumulator = ek.Accumulator("accuracy")
    accumulator.update([-100, 0], [0, 0])
    with doubt("-100.*labels="):
        accumulator.update([100, -50], [100, 0])


@each_way
@pytest.mark.parametrize("padding", [255, -1, -999])
def test_other_codes_that_look_like_padding(evaluate, padding):
    y = np.where(np.arange(60) % 9 == 8, padding, Y3)
    for predicted, metric in ((Y3, "accuracy"), (P3, "log_loss")):
        with doubt(f"ignore_label={padding}.*labels="):
            evaluate(y, predicted, metric)
    assert evaluate(y, Y3, "accuracy", labels=[0, 1, 2, padding])["accuracy"] == 0.9
    assert evaluate(y, Y3, "accuracy", ignore_label=padding)["accuracy"] == 1


def test_255_is_refused_at_its_batch_and_loses_nothing():
    accumulator = ek.Accumulator("accuracy")
    accumulator.update([0, 1, 2], [0, 1, 1])
    with doubt("ignore_label=255"):
        accumulator.update([255], [0])
    assert accumulator.result()["accuracy"] == 2 / 3


@pytest.mark.parametrize(
    "classes", [[-100, 0, 100], [-1, 0, 1], [0, 128, 255], [0, 255, 255], [-1, 0, 2]]
)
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
@pytest.mark.parametrize("spelling", ["{}", "p_{}", "P({}) "])
@pytest.mark.parametrize(
    "call",
    [
        lambda y, p, **options: ek.evaluate(y, p, "accuracy", **options)["accuracy"],
        lambda y, p, **options: accumulated(y, p, "brier", **options)["brier"],
        lambda y, p, **options: accumulated(y, p, None, **options)["log_loss"],
        lambda y, p, **options: ek.roc_auc_score(y, p, multi_class="ovr", **options),
    ],
)
def test_columns_named_after_the_classes_are_read_by_name(table, spelling, call):
    named = table({spelling.format(WORDS[at].upper()): P3[:, at] for at in (2, 0, 1)})
    assert call(WORDS[Y3], named) == pytest.approx(call(Y3, P3))
    for labels in (["c", "a", "b"], ["b", "c", "a"]):
        assert call(WORDS[Y3], named, labels=labels) == pytest.approx(call(Y3, P3))


def test_names_tell_the_column_of_an_absent_class():
    named = pd.DataFrame(P3, columns=["p2", "p0", "p1"])
    expected = sk.log_loss(Y, P3[:, [1, 2, 0]], labels=[0, 1, 2])
    assert ek.log_loss(Y, named) == pytest.approx(expected)
    assert accumulated(Y, named, "log_loss")["log_loss"] == pytest.approx(expected)


def test_names_that_are_no_classes_or_only_some():
    for names in (["p1", "p2", "p3"], ["x", "y", "z"]):
        found = accumulated(np.sort(Y3)[::-1], pd.DataFrame(P3, columns=names), "log_loss")
        assert found["log_loss"] == pytest.approx(sk.log_loss(np.sort(Y3)[::-1], P3))
    with doubt("only in part.*labels="):
        ek.evaluate(WORDS[Y3], pd.DataFrame(P3, columns=["b", "a", "other"]))


@each_way
@pytest.mark.parametrize("metric", ["auc", "f1"])
def test_the_column_of_the_other_class(evaluate, metric):
    y, sure = np.array(["no", "yes"])[Y], 0.1 * P + 0.8 * Y
    with doubt("named after 'no'.*pos_label='no'"):
        evaluate(y, pd.Series(1 - sure, name="p_no"), metric, pos_label="yes")
    assert evaluate(y, pd.Series(1 - sure, name="p_no"), metric, pos_label="no")[metric] == 1
    assert evaluate(y, pd.Series(sure, name="no dropout"), metric, pos_label="yes")[metric] == 1
    with doubt("named after 'no'"):
        accumulated(y, pd.Series(1 - sure, name="p_no"), None, pos_label="yes")


@pytest.mark.parametrize("call", [ek.roc_auc_score, ek.log_loss, ek.roc_curve])
def test_the_first_column_of_a_table_of_probabilities(call):
    table = pd.DataFrame(np.c_[1 - P, P])
    with doubt("named after 0"):
        call(Y, table[0])
    np.testing.assert_equal(call(Y, table[1].rename("fold_0")), call(Y, P))


@pytest.mark.parametrize("metrics", ["accuracy", None])
@pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated])
def test_an_ordered_categorical_beside_columns_without_names(evaluate, metrics):
    order, expected = ["low", "mid", "high"], sk.accuracy_score(Y3, P3.argmax(axis=1))
    words = np.array(order)[Y3]
    for y in (
        pd.Series(words, dtype=pd.CategoricalDtype(order, True)),
        pl.Series(words, dtype=pl.Enum(order)),
    ):
        with doubt("ordered as.*labels="):
            evaluate(y, P3, metrics)
        assert evaluate(y, P3, metrics, labels=order)["accuracy"] == expected
        assert evaluate(y, pd.DataFrame(P3, columns=order), metrics)["accuracy"] == expected


@pytest.mark.parametrize("row", [list, np.array, pd.Series])
@pytest.mark.parametrize("ends", [[20, 40], [25, 50]])
@pytest.mark.parametrize("y", [Y, Y3], ids=["two classes", "three"])
def test_a_list_of_batches_is_not_read_as_sets(row, ends, y):
    true, predicted = ([row(batch) for batch in np.split(side, ends)] for side in (y, y[::-1]))
    for metric in ("accuracy", "mean_f1"):
        with doubt("batches, concatenate"):
            ek.evaluate(true, predicted, metric)
    assert ek.evaluate(true, predicted, "accuracy", task="tokens")["accuracy"] == np.mean(
        y == y[::-1]
    )


def test_many_binary_batches_are_told_from_rows_of_labels():
    draws = RNG.random((2, 400, 16))
    with doubt("batches, concatenate"):
        ek.evaluate(list(draws[0] < 0.3), list(draws[1]), "auc")
    labelled = draws[0] < np.linspace(0.05, 0.6, 16)
    assert ek.evaluate(list(labelled), list(draws[1]), "auc").task == "multilabel"


def test_short_padded_sequences_and_uneven_batches_of_scores():
    with doubt("task='tokens'"):
        ek.evaluate([[0, 1, -100], [2, -100]], [[0, 1, 0], [2, 0]], "accuracy")
    with doubt("batches, concatenate"):
        ek.evaluate(np.split(Y, [25]), np.split(P, [25]), "auc")


def test_minus_100_beside_a_regressors_output_is_an_amount():
    amounts = np.arange(-100, -40)
    accumulator = ek.Accumulator()
    for rows in (slice(1), slice(1, None)):
        accumulator.update(amounts[rows], amounts[rows] + 0.5)
    assert accumulator.result()["mae"] == 0.5


def test_padding_in_lists_of_labels():
    true, predicted = [{1, 2, -1}, {3, -1}], [{1, -1}, {4, -1}]
    for call in (ek.mean_f1, lambda *data, **own: ek.evaluate(*data, "mean_f1", **own)["mean_f1"]):
        with doubt("-1, which looks like padding.*labels="):
            call(true, predicted)
        assert call(true, predicted, labels=[-1, 1, 2, 3, 4]) == pytest.approx(0.65)
        assert call(true, predicted, labels=[1, 2, 3, 4]) == pytest.approx(1 / 3)


def test_sequences_of_tags_in_a_direct_call():
    true, predicted = [["B", "O", "O"], ["O"]], [["O", "O", "B"], ["O"]]
    with doubt("task='tokens'"):
        ek.macro_f1(true, predicted)
    assert ek.macro_f1([*map(set, true)], [*map(set, predicted)]) == 1
    assert ek.evaluate(true, predicted, "macro_f1", task="multilabel")["macro_f1"] == 1


@pytest.mark.parametrize("call", [ek.evaluate, ek.log_loss])
def test_a_models_outputs_and_batches_of_scores_are_named(call):
    with pytest.raises(ValueError, match="tuple of 2 arrays"):
        call(Y3, (np.float64(0.3), P3))
    with pytest.raises(ValueError, match="batches, concatenate"):
        call(Y3, np.split(P3, 3))


@pytest.mark.parametrize(
    ("true", "predicted", "note"),
    [
        (WORDS[Y], np.array(["LABEL_0", "LABEL_1"])[Y], "No label is shared: 2 in y_true"),
        (Y3, Y3 + 1, "numbered one apart: 0 to 2 in y_true, 1 to 3 in y_pred"),
        (WORDS[Y3], np.r_[WORDS[Y3][2:], ["A.", "none"]], "2 labels are only in y_pred: 'A.'"),
    ],
)
def test_labels_that_look_like_a_mix_up_are_noted(true, predicted, note):
    for evaluate in (ek.evaluate, accumulated):
        assert note in str(evaluate(true, predicted, "accuracy"))
        assert "y_pred" not in str(evaluate(true, true[::-1], "accuracy"))


def test_default_column_numbers_are_no_names():
    ek.evaluate(Y3, pd.DataFrame(P3), "accuracy", labels=[2, 0, 1])


def test_the_advice_on_unordered_ratings_leaves_the_columns_alone():
    order = ["low", "mid", "high"]
    y = np.array(order)[Y3]
    in_sorted_columns = pd.get_dummies(y).to_numpy(float)
    with pytest.raises(ValueError, match="its own labels="):
        ek.evaluate(y, in_sorted_columns, "qwk")
    assert ek.evaluate(y, in_sorted_columns, {"qwk": ek.metric("qwk", labels=order)})["qwk"] == 1


@pytest.mark.parametrize("first", TABLES)
@pytest.mark.parametrize("second", TABLES)
def test_tables_with_their_columns_in_another_order(first, second):
    true = first({"a": P, "b": 2 * P})
    for predicted in ({"b": 2 * P, "a": P}, {"pred_b": 2 * P, "pred_a": P}, {"x": P, "y": 2 * P}):
        assert ek.mean_absolute_error(true, second(predicted)) == 0
        assert accumulated(true, second(predicted), "mae")["mae"] == 0


def test_columns_that_change_their_order_later():
    scores = pd.DataFrame(P3, columns=["p", "q", "r"])
    first, second = ek.Accumulator("accuracy"), ek.Accumulator("accuracy")
    first.update(Y3, scores)
    for accumulator in (first, second):
        accumulator.update(Y3, scores[["q", "p", "r"]])
    assert first.result()["accuracy"] == sk.accuracy_score(Y3, P3.argmax(axis=1))
    with doubt("another order in some batches"):
        first + second
    fitted = ek.from_dict(ek.calibrate(Y3, scores, "none").to_dict())
    np.testing.assert_allclose(fitted.predict(scores[["q", "p", "r"]]), P3)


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


def test_another_order_that_changes_nothing():
    expected = sk.roc_auc_score(Y, P)
    assert ek.roc_auc_score(pd.Series(Y), P, sample_weight=backwards(2.0)) == pytest.approx(
        expected
    )
    y = pd.Series([0, 0, 1, 1])
    assert ek.accuracy_score(y, y[[1, 0, 3, 2]]) == 1


def test_the_index_that_a_groupby_leaves():
    table = pd.DataFrame({"g": Y3, "y": P})
    with doubt("same keys in another order"):
        ek.mean_absolute_error(table.y, table.groupby("g").y.rolling(1).mean())
    table = table.sort_values("g", kind="stable")
    assert ek.mean_absolute_error(table.y, table.groupby("g").y.rolling(1).max()) == 0


def test_mostly_the_same_keys():
    ids = pd.Series(P, np.arange(100, 160))
    with doubt("mostly the same keys"):
        ek.mean_absolute_error(ids, ids.rename({100: 7}).sort_values())
    assert ek.mean_absolute_error(ids[1:], ids[:-1]) == pytest.approx(abs(np.diff(P)).mean())
    split = pd.Series(P).sample(55, random_state=0)
    assert ek.mean_absolute_error(split, split.reset_index(drop=True)) == 0


def test_users_that_are_numbered_from_0_are_keys_all_the_same():
    bought, shown = (
        pd.Series([["a"], ["b"]], pd.Index(ids, name="user")) for ids in ([0, 1], [1, 2])
    )
    with doubt("different keys"):
        ek.evaluate(bought, shown, "recall@1")


@pytest.mark.parametrize("name", ["mse", "msle", "mae", "mape", "bias", "huber"])
def test_a_plain_mean_takes_equal_batches_as_they_come(name):
    y, p = np.random.default_rng(0).uniform(1, 2, (2, 6, 32))
    whole = ek.evaluate(y.ravel(), p.ravel(), name)[name]
    assert ek.evaluate(list(y), list(p), name)[name] == pytest.approx(whole, rel=1e-12)


@pytest.mark.parametrize("name", ["rmse", "rmsle", "rmspe", "wape"])
def test_a_root_or_a_ratio_depends_on_whether_arrays_are_batches(name):
    y, p = np.random.default_rng(0).uniform(1, 2, (2, 6, 32))
    by_outputs, by_rows = ek.evaluate(y, p, name), ek.evaluate(y.ravel(), p.ravel(), name)
    assert by_outputs[name] != pytest.approx(by_rows[name], rel=1e-9)
    with doubt("batches, concatenate"):
        ek.evaluate(list(y), list(p), name)


def test_batches_of_numbers_are_not_outputs():
    true, predicted = np.split(P, 3), np.split(P3[:, 0], 3)
    for metrics in ("r2", "rmse", None):
        with doubt("batches, concatenate"):
            ek.evaluate(true, predicted, metrics)
    assert ek.evaluate(true, predicted, "mae")["mae"] == pytest.approx(abs(P - P3[:, 0]).mean())
    outputs = RNG.normal(size=(60, 8)) + np.arange(8)
    assert ek.evaluate(list(outputs), list(outputs), "r2")["r2"] == 1


@each_way
def test_labels_names_the_columns_and_leaves_a_categorical_its_order(evaluate):
    order = ["low", "mid", "high"]
    y, in_sorted_columns = pd.Series(pd.Categorical.from_codes(Y3, order, True)), P3[:, [2, 0, 1]]
    expected = sk.cohen_kappa_score(Y3, P3.argmax(axis=1), weights="quadratic")
    assert evaluate(y, in_sorted_columns, "qwk", labels=sorted(order))["qwk"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("metrics", ["accuracy", None])
@pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated])
def test_one_hot_columns_that_are_not_sorted(evaluate, metrics):
    one_hot = pd.DataFrame(np.eye(3)[Y3], columns=["low", "mid", "high"])
    with doubt("ordered as.*labels="):
        evaluate(one_hot, P3, metrics)
    found = evaluate(one_hot, P3[:, [2, 0, 1]], metrics, labels=sorted(one_hot))
    assert found["accuracy"] == sk.accuracy_score(Y3, P3.argmax(axis=1))


def test_evalkits_own_functions_do_not_take_padding_for_a_class():
    for function in (ek.macro_f1, ek.quadratic_weighted_kappa):
        with doubt("-100.*labels="):
            function([0, 1, 2, -100], [0, 1, 2, 0])
    assert ek.macro_f1([0, -100], [0, -100], labels=[0, -100]) == 1


@pytest.mark.parametrize("scores", [P, P3])
def test_a_last_batch_whose_output_alone_was_squeezed(scores):
    y, accumulator = Y if scores is P else Y3, ek.Accumulator("log_loss")
    accumulator.update(y[:-1], scores[:-1])
    accumulator.update(y[-1:], scores[-1:].squeeze())
    assert accumulator.result()["log_loss"] == pytest.approx(sk.log_loss(y, scores))


@pytest.mark.parametrize("odd", [[-1, -100], [255, -100], [-1, 255]])
def test_two_kinds_of_padding(odd):
    with doubt("looks like padding"):
        ek.evaluate([0, 1, 2, *odd], [0, 1, 2, 0, 0], "accuracy")


@pytest.mark.parametrize("true", [[0, 8, 15, 255], [1, 2, 3, -1], [0, 1, 1, -1]])
def test_padding_beside_other_codes(true):
    with doubt(f"ignore_label={true[-1]}"):
        ek.evaluate(true, [*true[:3], true[0]], "accuracy")


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_default_names_of_columns_are_positions(table):
    true = pd.DataFrame({"h1": P, "h0": 2 * P})
    assert ek.mean_absolute_error(true, table(true.to_numpy())) == 0
    codes = np.arange(12).astype(str)
    scores = 1.0 * (codes[:, None] == np.sort(codes))
    assert ek.evaluate(codes, table(scores), "accuracy")["accuracy"] == 1


def test_names_that_only_count():
    true, codes = pd.DataFrame({"h1": P, "h0": 2 * P}), np.arange(12).astype(str)
    with doubt("by their numbers or by position"):
        ek.evaluate(true, pd.DataFrame(true.to_numpy()).add_prefix("p"))
    with doubt("numbered in order"):
        ek.evaluate(codes, pd.DataFrame(np.eye(12)).add_prefix("p"), "accuracy")
    with pytest.raises(ValueError, match="labels="):
        ek.evaluate(Y + 1, pd.DataFrame(P3).add_prefix("p"), "accuracy")


NAMED = pd.DataFrame(P3, columns=WORDS)
MOVED = NAMED[["c", "a", "b"]]


@pytest.mark.parametrize("options", [{}, {"input": "score"}])
def test_an_id_is_no_class(options):
    for evaluate in (ek.evaluate, accumulated):
        with pytest.raises(ValueError, match=r"4 columns.*labels="):
            evaluate(WORDS[Y3], NAMED.reset_index(), "accuracy", **options)
        found = evaluate(WORDS[Y], MOVED, "accuracy", **options)
        assert found["accuracy"] == np.mean(P3.argmax(axis=1) == Y)
    with pytest.raises(ValueError, match="4 columns"):
        ek.top_k_accuracy_score(WORDS[Y3], NAMED.reset_index())


def test_what_has_no_names_has_the_sorted_order():
    y, expected = WORDS[Y3], pytest.approx(sk.log_loss(Y3, P3))
    own = ek.metric(lambda *data: sk.log_loss(*data), needs="proba", greater_is_better=False)
    assert [*ek.evaluate(y, MOVED, own).values()] == [expected]
    models = {"moved": MOVED, "named": NAMED}
    assert list(ek.compare(y, models, "log_loss").scores.values()) == [expected] * 2
    np.testing.assert_allclose(ek.calibrate(y, MOVED, "none").predict(MOVED), P3)
    np.testing.assert_allclose(ek.blend(y, models, "log_loss").predict(models), P3)
    stacks = (ek.stack(y, given).oof_proba for given in (models, {"moved": P3, "named": P3}))
    np.testing.assert_allclose(*stacks)


def test_levels_of_an_index_in_another_order():
    sales = pd.Series(P[:6], pd.MultiIndex.from_product([WORDS, [1, 2]], names=["shop", "day"]))
    assert ek.mean_absolute_error(sales, sales.swaplevel()) == 0
    with doubt("same keys in another order"):
        ek.mean_absolute_error(sales, sales.swaplevel().sort_index())


def test_tags_of_which_one_sequence_was_cut_short():
    with doubt("task='tokens'"):
        ek.evaluate([list("BOO"), list("OBO")], [list("OOB"), list("BO")], "accuracy")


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


def test_padding_beside_probabilities_is_not_taken_for_amounts():
    data = [0, 1, 1, 0, 255], [0.1, 0.8, 0.7, 0.3, 0.5]
    with doubt("ignore_label=255.*task='regression'"):
        ek.evaluate(*data)
    assert ek.evaluate(*data, task="regression").n_rows == 5


def test_a_threshold_for_two_one_hot_columns():
    y, p = np.array([0, 0, 1, 0, 1]), np.array([0.0, 0.125, 0.25, 0.375, 0.5])
    data = np.eye(2, dtype=int)[y], np.c_[1 - p, p]
    for task in (None, "binary"):
        assert ek.tune_threshold(*data, task=task).threshold == ek.tune_threshold(y, p).threshold


def test_a_threshold_for_logits_whose_probabilities_tie():
    assert ek.tune_threshold([0, 0, 1, 1], [40.0, 41, 50, 51], input="logit").score == 1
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


def test_training_libraries_refuse_an_option_that_cannot_follow_its_rows():
    own = ek.metric(lost, greater_is_better=False, needs="label", amount=np.arange(8))
    X, y = np.zeros((4, 1)), np.array([0, 1, 1, 1])
    with doubt("amount.*8 entries"):
        ek.integrations.sklearn.scorer(own)(DummyClassifier().fit(X, y), X, y)
    with doubt("amount.*8 entries"):
        ek.integrations.lightgbm.metric(own, api="sklearn")(y, np.full(4, 0.7))


def test_a_scorer_refuses_features_in_another_order():
    X, y = pd.DataFrame({"x": range(4)}), pd.Series([0, 1, 1, 1])
    with doubt("another order"):
        ek.integrations.sklearn.scorer("accuracy")(DummyClassifier().fit(X, y), X[::-1], y)
