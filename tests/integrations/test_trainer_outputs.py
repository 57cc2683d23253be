"""What `compute_metrics` makes of the arrays that Trainer hands over, without a Trainer."""

import inspect
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

import evalkit as ek

compute_metrics = ek.integrations.transformers.compute_metrics

RNG = np.random.default_rng(0)
N = 41
CLASSES, LOGITS = RNG.integers(3, size=N), RNG.normal(size=(N, 3)).astype(np.float32)
MARKS, AMOUNTS = RNG.integers(2, size=(N, 3)) * 1.0, RNG.normal(size=(N, 3))
TAGS, TAG_LOGITS = RNG.integers(4, size=(N, 4)), RNG.normal(size=(N, 4, 4))
TAGS[::2, -1], TAG_LOGITS[::2, -1] = -100, -100
IS_TAG = TAGS != -100
MASKS, MASK_LOGITS = RNG.integers(3, size=(N, 3, 3)), RNG.normal(size=(N, 3, 3, 3))


def in_batches(compute, predictions, labels, size=8):
    for start in range(0, len(labels), size):
        rows = slice(start, start + size)
        found = compute((predictions[rows], labels[rows]), compute_result=rows.stop >= len(labels))
    return found


def at_once(compute, predictions, labels):
    return compute((predictions, labels))


def as_lists_of_batches(compute, predictions, labels):
    outputs = [(own, None) for own in np.array_split(predictions, 4)]
    return compute((outputs, np.array_split(labels, 4)))


CASES = {
    "multiclass": ("log_loss", LOGITS, CLASSES, sk.log_loss(CLASSES, softmax(LOGITS * 1.0, 1))),
    "absent class": (
        "accuracy",
        LOGITS,
        CLASSES % 2,
        np.mean(LOGITS.argmax(1) == CLASSES % 2),
    ),
    "argmax": ("accuracy", LOGITS.argmax(1), CLASSES, np.mean(LOGITS.argmax(1) == CLASSES)),
    "two logits": (
        "auc",
        LOGITS[:, :2],
        CLASSES % 2,
        sk.roc_auc_score(CLASSES % 2, LOGITS[:, 1] - LOGITS[:, 0]),
    ),
    "one logit": (
        "brier",
        LOGITS[:, :1],
        MARKS[:, 0],
        sk.brier_score_loss(MARKS[:, 0], expit(LOGITS[:, 0])),
    ),
    "labels as floats": ("f1", MARKS[:, 1], MARKS[:, 0], sk.f1_score(MARKS[:, 0], MARKS[:, 1])),
    "multilabel": ("micro_f1", LOGITS, MARKS, sk.f1_score(MARKS, LOGITS > 0, average="micro")),
    "regression": (
        "mae",
        LOGITS[:, :1],
        AMOUNTS[:, 0],
        sk.mean_absolute_error(AMOUNTS[:, 0], LOGITS[:, 0]),
    ),
    "outputs": ("r2", LOGITS, AMOUNTS, sk.r2_score(AMOUNTS, LOGITS)),
    "ratings": (
        "qwk",
        LOGITS[:, :1] + 1,
        CLASSES * 1.0,
        sk.cohen_kappa_score(CLASSES, (LOGITS[:, 0] + 1).round().clip(0, 2), weights="quadratic"),
    ),
    "as many tags as places": (
        "log_loss",
        TAG_LOGITS,
        TAGS,
        sk.log_loss(TAGS[IS_TAG], softmax(TAG_LOGITS[IS_TAG], 1)),
    ),
    "argmax of tags": (
        "accuracy",
        TAG_LOGITS.argmax(2),
        TAGS,
        np.mean((TAG_LOGITS.argmax(2) == TAGS)[IS_TAG]),
    ),
    "as many classes as lines": (
        "iou",
        MASK_LOGITS,
        MASKS,
        sk.jaccard_score(MASKS.ravel(), MASK_LOGITS.argmax(1).ravel(), average="macro"),
    ),
    "one logit a pixel": (
        "dice",
        MASK_LOGITS[:, :1],
        MASKS % 2,
        sk.f1_score(MASKS.ravel() % 2, MASK_LOGITS[:, 0].ravel() > 0),
    ),
}


@pytest.mark.parametrize("call", [at_once, in_batches, as_lists_of_batches])
@pytest.mark.parametrize(("metric", "predictions", "labels", "value"), CASES.values(), ids=CASES)
def test_the_task_needs_no_option(call, metric, predictions, labels, value):
    (found,) = call(compute_metrics(metric), predictions, labels).values()
    assert type(found) is float
    assert found == pytest.approx(value)


@pytest.mark.parametrize(
    ("predictions", "labels", "options", "keys"),
    [
        (LOGITS, CLASSES, {}, {"auc", "log_loss", "brier_loss", "accuracy"}),
        (LOGITS[:, :1], MARKS[:, 0], {}, {"average_precision", "log_loss", "f1"}),
        (LOGITS, MARKS, {}, {"micro_f1", "hamming_loss"}),
        (LOGITS[:, :1], CLASSES * 1.0, {}, {"rmse_loss", "r2"}),
        (LOGITS, AMOUNTS, {}, {"rmse_loss", "r2"}),
        (TAG_LOGITS, TAGS, {}, {"accuracy", "f1"}),
        (TAG_LOGITS, TAGS, {"shift": True}, {"perplexity_loss", "log_loss", "accuracy"}),
        (MASK_LOGITS, MASKS, {}, {"iou", "dice"}),
    ],
)
def test_the_default_metrics_suit_the_task(predictions, labels, options, keys):
    whole = at_once(compute_metrics(**options), predictions, labels)
    assert keys <= whole.keys()
    assert in_batches(compute_metrics(**options), predictions, labels) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("logits", "labels", "axis"),
    [(LOGITS, CLASSES, 1), (TAG_LOGITS, TAGS, 2), (MASK_LOGITS, MASKS, 1)],
)
def test_a_softmax_is_not_applied_twice(logits, labels, axis):
    compute = compute_metrics("log_loss")
    assert compute((softmax(logits, axis), labels)) == pytest.approx(compute((logits, labels)))


def test_the_logits_are_picked_from_several_outputs():
    compute, hidden, router_loss = compute_metrics("log_loss"), RNG.normal(size=(N, 4, 9)), AMOUNTS
    expected = compute((TAG_LOGITS, TAGS))
    assert compute(((TAG_LOGITS, hidden, (hidden, hidden)), TAGS)) == expected
    assert compute(((router_loss[:, 0], TAG_LOGITS), TAGS)) == expected
    assert compute(({"hidden": hidden, "logits": TAG_LOGITS}, TAGS)) == expected


def test_a_key_ends_in_loss_exactly_if_lower_is_better():
    metrics = {"hair_loss": "accuracy", "cost": "error_rate"}
    metrics |= {name: name for name in ("brier", "log_loss", "neg_log_loss", "d2_log_loss")}
    assert list(compute_metrics(metrics)((LOGITS, CLASSES))) == [
        "hair_loss_score",
        "cost_loss",
        "brier_loss",
        "log_loss",
        "neg_log_loss_score",
        "d2_log_loss_score",
    ]


def test_classes_and_limits_have_such_keys_too():
    names = {0: "cat", 1: "hair loss", 2: "dog"}
    compute = compute_metrics(["recall", "fpr"], labels=names, per_class=True, ci=0.9)
    found = compute((LOGITS, CLASSES))
    assert all(key.endswith("loss") == key.startswith("fpr") for key in found)
    recalls = sk.recall_score(CLASSES, LOGITS.argmax(1), average=None)
    assert [found["recall_cat"], found["recall_hair loss_score"]] == pytest.approx(recalls[:2])
    assert found["fpr_low_loss"] < found["fpr_loss"] < found["fpr_high_loss"]


@pytest.mark.parametrize("offset", [-2, 2])
def test_a_metric_with_a_target_gives_only_its_distance(offset):
    found = compute_metrics("bias", ci=0.9)((AMOUNTS[:, 0] + offset + LOGITS[:, 0], AMOUNTS[:, 0]))
    assert found == {"bias_off_target_loss": pytest.approx(abs(offset + LOGITS[:, 0].mean()))}


def test_an_undefined_value_is_the_worst():
    with pytest.warns(ek.UndefinedMetricWarning):
        found = compute_metrics(["pearson", "neg_pearson"])((np.full(N, 0.5), AMOUNTS[:, 0]))
    assert found == {"pearson": -1, "neg_pearson_loss": 1}


@pytest.mark.parametrize("call", [at_once, in_batches])
@pytest.mark.parametrize("row", [0, 20])
@pytest.mark.parametrize(
    ("predictions", "labels", "bad", "options", "worst"),
    [
        (LOGITS, CLASSES, np.nan, {"per_class": True}, {"f1_2": 0, "log_loss": np.inf}),
        (LOGITS, CLASSES, np.inf, {}, {"accuracy": 0}),
        (softmax(LOGITS, 1), CLASSES, np.nan, {}, {"auc": 0}),
        (LOGITS, MARKS, np.nan, {}, {"hamming_loss": 1}),
        (LOGITS, AMOUNTS, -np.inf, {}, {"r2": -np.inf}),
        (LOGITS, AMOUNTS, np.nan, {"metrics": "bias"}, {"bias_off_target_loss": np.inf}),
        (TAG_LOGITS, TAGS, np.nan, {"shift": True}, {"perplexity_loss": np.inf}),
        (MASK_LOGITS, MASKS, np.nan, {}, {"iou": 0}),
    ],
)
def test_a_diverged_model_is_the_worst(call, row, predictions, labels, bad, options, worst):
    compute, diverged = compute_metrics(**options), predictions.copy()
    diverged[row] = bad
    expected = call(compute, predictions, labels)
    with pytest.warns(ek.UndefinedMetricWarning, match="diverges") as said:
        found = call(compute, diverged, labels)
    assert len(said) == 1
    assert found.keys() == expected.keys()
    assert worst.items() <= found.items()
    assert call(compute, predictions, labels) == expected


def test_nan_in_padding_and_a_masked_class_are_no_divergence():
    compute = compute_metrics("accuracy")
    padded = np.where(IS_TAG[..., None], TAG_LOGITS, np.nan)
    assert compute((padded, TAGS)) == compute((TAG_LOGITS, TAGS))
    masked = LOGITS + np.array([0, 0, -np.inf])
    assert compute((masked, CLASSES)) == {"accuracy": np.mean(masked.argmax(1) == CLASSES)}


@pytest.mark.parametrize("call", [at_once, in_batches])
@pytest.mark.parametrize(
    ("name", "options", "predictions", "labels"),
    [
        ("macro_f1", {"labels": [0, 2]}, LOGITS, CLASSES),
        ("qwk", {"labels": [1, 0, 2]}, LOGITS, CLASSES),
        ("f1", {"pos_label": 0}, LOGITS[:, :2], CLASSES % 2),
        ("iou", {"labels": [1, 2]}, MASK_LOGITS, MASKS),
    ],
)
def test_a_metrics_own_options_take_names(call, name, options, predictions, labels):
    names = np.array(["z", "y", "x"])[: predictions.shape[1]]
    named = {option: names[codes].tolist() for option, codes in options.items()}
    by_name = compute_metrics({"m": ek.metric(name, **named)}, labels=dict(enumerate(names)))
    by_code = compute_metrics({"m": ek.metric(name, **options)})
    assert call(by_name, predictions, labels) == call(by_code, predictions, labels)


def test_a_name_that_no_class_has_is_refused():
    compute = compute_metrics(ek.metric("macro_f1", labels=["z", "w"]), labels=["z", "y", "x"])
    with pytest.raises(ValueError, match="class 'w', but the classes are 'z', 'y', 'x'"):
        compute((LOGITS, CLASSES))


def test_each_evaluation_starts_afresh():
    compute = compute_metrics("accuracy")
    assert "compute_result" in inspect.signature(compute).parameters
    expected = at_once(compute, LOGITS, CLASSES)
    compute((LOGITS[:5], CLASSES[:5]), compute_result=False)["eval_loss"] = 1.0
    assert at_once(compute, LOGITS, CLASSES) == expected
    assert compute((LOGITS[:5], CLASSES[:5]), compute_result=False) == {}
    with pytest.raises(ValueError, match="missing value"):
        compute((LOGITS * np.nan, CLASSES * np.nan), compute_result=False)
    assert in_batches(compute, LOGITS, CLASSES) == in_batches(compute, LOGITS, CLASSES) == expected


def test_a_pickle_names_only_the_public_function():
    compute = compute_metrics(["perplexity"], shift=True)
    stored = pickle.dumps(compute)
    assert b"evalkit.integrations.transformers" in stored
    assert b"._" not in stored
    assert pickle.loads(stored)((TAG_LOGITS, TAGS)) == compute((TAG_LOGITS, TAGS))


def test_a_number_for_each_token_is_pooled_without_its_padding():
    true, predicted = np.where(IS_TAG, TAGS + 0.5, -100), TAG_LOGITS[..., :1]
    with pytest.raises(ek.AmbiguousInputError, match="ignore_label=-100"):
        compute_metrics("mae")((predicted, true))
    found = in_batches(compute_metrics("mae", ignore_label=-100), predicted, true)
    assert found == {"mae_loss": pytest.approx(abs(true - predicted[..., 0])[IS_TAG].mean())}


@pytest.mark.parametrize(
    ("predictions", "labels", "message"),
    [
        ((LOGITS, LOGITS), (CLASSES, CLASSES), "labels are in several parts"),
        (LOGITS, [{"boxes": []}] * N, "labels are in several parts"),
        ((LOGITS[:3], LOGITS[:4]), CLASSES, "None of the model's 2 outputs"),
        (MARKS.astype(int), MARKS, "task='tokens' or task='multilabel'"),
        (MASKS[:, :2, :2], MASKS, "resized before their argmax"),
        (RNG.normal(size=(N, 4, 300)), TAGS, "shift=True"),
        (TAGS.clip(0) * 100, TAGS.clip(0) * 100, "shift=True"),
    ],
)
def test_what_cannot_be_read_is_refused(predictions, labels, message):
    with pytest.raises(ValueError, match=message):
        compute_metrics("accuracy")((predictions, labels))


@pytest.mark.parametrize(
    ("metrics", "options", "message"),
    [
        ("perplexity", {}, "shift=True"),
        ("acuracy", {}, "accuracy"),
        ({"loss": "brier"}, {}, "its own loss"),
        ("rmse", {"pos_label": 1}, "no meaning for regression"),
        ("f1", {"by": CLASSES}, "trainer.predict"),
    ],
)
def test_bad_arguments_are_refused_before_any_training(metrics, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compute_metrics(metrics, **options)


def test_an_argmax_is_refused_where_a_metric_needs_the_logits():
    with pytest.raises(ValueError, match="batch_eval_metrics=True"):
        compute_metrics("perplexity", shift=True)((TAG_LOGITS.argmax(2), TAGS))
    with pytest.raises(ValueError, match="needs logits"):
        compute_metrics("auc")((LOGITS[:, :2].argmax(1), CLASSES % 2))


def test_soft_labels_are_not_taken_for_amounts():
    soft = softmax(AMOUNTS, 1)
    with pytest.raises(ek.AmbiguousInputError, match="name the metrics"):
        compute_metrics()((LOGITS, soft))
    expected = -(soft * np.log(softmax(LOGITS, 1))).sum(1).mean()
    assert in_batches(compute_metrics("log_loss"), LOGITS, soft) == pytest.approx(
        {"log_loss": expected}
    )


def test_the_first_batch_may_have_one_token_a_sequence():
    compute = compute_metrics("accuracy")
    compute((TAG_LOGITS[:, :1], TAGS[:, :1]), compute_result=False)
    hits = TAG_LOGITS.argmax(2) == TAGS
    found = compute((TAG_LOGITS[:, 1:], TAGS[:, 1:]), compute_result=True)
    assert found == {"accuracy": pytest.approx(hits[IS_TAG].mean())}


def test_one_logit_a_pixel_is_resized_with_or_without_its_axis():
    pytest.importorskip("torch")
    logits, masks = np.tile([-1.5, 2.5], (N, 2, 1)), np.tile([0, 0, 1, 1], (N, 4, 1))
    for own in (logits, logits[:, None]):  # the four columns get -1.5, -0.5, 1.5 and 2.5
        assert compute_metrics("dice")((own, masks)) == {"dice": 1}
        assert compute_metrics("dice", input="logit")((own, masks)) == {"dice": 1}


@pytest.mark.parametrize("call", [at_once, in_batches])
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("kind", ["logit", "score"])
def test_two_equal_logits_give_their_argmax(call, positive, kind):
    logits, masks = MASK_LOGITS[:, :2].round(), MASKS % 2  # 16-bit floats often tie too
    compute = compute_metrics("jaccard", pos_label=positive, input=kind)
    for own, true in ((logits, masks), (logits[..., 0, 0], masks[:, 0, 0])):
        expected = sk.jaccard_score(true.ravel(), own.argmax(1).ravel(), pos_label=positive)
        assert call(compute, own, true) == {"jaccard": pytest.approx(expected)}


def test_two_metrics_cannot_share_a_key():
    with pytest.raises(ValueError, match="'a_loss'"):
        compute_metrics({"a": "brier", "a_loss": "log_loss"})((LOGITS, CLASSES))


@pytest.mark.parametrize("call", [at_once, in_batches])
@pytest.mark.parametrize("columns", [0, slice(None)], ids=["binary", "multilabel"])
def test_a_sigmoid_is_not_applied_twice(call, columns):
    true, logits = MARKS[:, columns], LOGITS[:, columns].copy()
    logits[:16] = logits[:16].clip(0.1, 0.9)  # the first batches could be probabilities
    expected = {"accuracy": pytest.approx(sk.accuracy_score(true, logits > 0))}
    assert call(compute_metrics("accuracy"), logits, true) == expected
    assert call(compute_metrics("accuracy", input="proba"), expit(logits), true) == expected
    with pytest.raises(ek.AmbiguousInputError, match="input='logit' or input='proba'"):
        call(compute_metrics("accuracy"), expit(logits), true)
    auc = pytest.approx(sk.roc_auc_score(true, logits))
    assert call(compute_metrics("auc"), expit(logits), true) == {"auc": auc}  # by either reading
    with pytest.warns(ek.AmbiguousInputWarning, match="input='proba'"):
        call(compute_metrics("auc", input="logit"), expit(logits), true)


@pytest.mark.parametrize("call", [at_once, in_batches])
def test_a_sigmoid_of_one_channel_is_not_applied_twice(call):
    shares, masks = expit(MASK_LOGITS[:, :1]), MASKS % 2
    with pytest.raises(ek.AmbiguousInputError, match="input='logit' or input='proba'"):
        call(compute_metrics("dice"), shares, masks)
    expected = sk.f1_score(masks.ravel(), shares.ravel() >= 0.5)
    found = call(compute_metrics("dice", input="proba"), shares, masks)
    assert found == {"dice": pytest.approx(expected)}


@pytest.mark.parametrize("labels", [CLASSES, softmax(AMOUNTS, 1)], ids=["hard", "soft"])
def test_a_fresh_models_logits_get_no_warning(labels):
    logits = 0.1 + LOGITS / 100
    true = np.eye(3)[labels] if labels.ndim == 1 else labels
    expected = pytest.approx(-(true * np.log(softmax(logits, 1))).sum(1).mean())
    assert ek.evaluate(labels, logits, "log_loss", input="logit")["log_loss"] == expected
    assert compute_metrics("log_loss", input="logit")((logits, labels)) == {"log_loss": expected}


@pytest.mark.parametrize("labels", [CLASSES, np.eye(3)[CLASSES], softmax(AMOUNTS, 1)])
def test_a_rounded_softmax_is_known_beside_any_truth(labels):
    shares = softmax(LOGITS, 1).astype(np.float16)
    true = np.eye(3)[labels] if labels.ndim == 1 else labels
    expected = -(true * np.log(shares.astype(float))).sum(1).mean()
    found = compute_metrics("log_loss")((shares, labels))
    assert found == {"log_loss": pytest.approx(expected, rel=1e-3)}


def test_log_loss_of_labels_that_do_not_compete_names_the_right_loss():
    with pytest.raises(ValueError, match="binary_cross_entropy"):
        compute_metrics("log_loss", task="multilabel")((LOGITS, np.eye(3)[CLASSES]))


def test_tags_may_be_lists_of_any_length_and_their_names_a_list():
    tags, true, predicted = ["O", "B-PER", "B-LOC"], [[2], [1, 0]], [[0], [1, 0]]
    as_text = [[[tags[code] for code in row] for row in side] for side in (predicted, true)]
    logits = [(3.0 * np.eye(3)[row]).tolist() for row in predicted]
    by_codes = compute_metrics(labels=tags)
    for found in (
        compute_metrics()(as_text),
        by_codes((predicted, true)),
        by_codes((logits, true)),
    ):
        assert (found["entity_precision"], found["entity_recall"]) == (1, 0.5)


@pytest.mark.parametrize("labels", [CLASSES, MARKS])
def test_a_list_names_the_codes(labels):
    by_code = compute_metrics("f1", per_class=True)((LOGITS, labels))
    found = compute_metrics("f1", per_class=True, labels=["z", "y", "x"])((LOGITS, labels))
    assert found == dict(zip(["f1", "f1_z", "f1_y", "f1_x"], by_code.values()))


def test_a_language_model_without_a_shift_has_perplexity_by_default():
    found = ek.evaluate(TAGS, TAG_LOGITS, input="logit", shift=False, class_axis=-1)
    expected = np.exp(sk.log_loss(TAGS[IS_TAG], softmax(TAG_LOGITS[IS_TAG], 1)))
    assert found["perplexity"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LOGITS, CLASSES), "one pair"),
        (({"predictions": LOGITS, "label_ids": CLASSES},), "one pair"),
        (((CLASSES, LOGITS),), "in that order"),
        (((LOGITS[:0], CLASSES[:0]),), "at least one row"),
    ],
)
def test_a_slip_in_a_call_by_hand_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compute_metrics("accuracy")(*arguments)


def test_the_maker_is_not_taken_for_what_it_makes():
    with pytest.raises(TypeError, match="give Trainer its result"):
        compute_metrics(SimpleNamespace(predictions=LOGITS, label_ids=CLASSES))
