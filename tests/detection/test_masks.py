"""Masks and sequences, against scikit-learn on their flattened elements."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import expit, softmax
from sklearn import metrics as sk

import evalkit as ek

from samples import CASES

N, K = 24, 4
RNG = np.random.default_rng(0)
CLEAN = RNG.integers(K, size=(N, 5, 6))
TRUE = np.where(RNG.random(CLEAN.shape) < 0.1, 255, CLEAN).astype(np.uint8)
LOGITS = RNG.normal(size=(N, K, 5, 6)) + 1.5 * np.moveaxis(np.eye(K)[CLEAN], -1, 1)
SHARES, PREDICTED = softmax(LOGITS, 1), LOGITS.argmax(1)
IS_OBJECT, MARGINS = CLEAN == 1, LOGITS[:, 1] - 0.7
WEIGHTS, KEPT = RNG.integers(4, size=N) / 3, TRUE != 255
MASKS = {"task": "segmentation", "ignore_label": 255}
OF_SCORES = ["iou", "dice(average='samples')", "mcc", "log_loss", "ece", "auc"]


def values(*data, **options):
    return list(ek.evaluate(*data, **options).values())


def of_elements(of_images):
    return np.broadcast_to(of_images[:, None, None], TRUE.shape)


@pytest.mark.usefixtures("both_paths")
class TestAgainstScikitLearn:
    @given(
        st.integers(0, 10**6),
        st.integers(1, 3),
        st.sampled_from([1, 20]),
        st.sampled_from(["u1", "i8", "f4", "U"]),
    )
    def test_ragged_labels(self, seed, n_axes, run, dtype):
        rng = np.random.default_rng(seed)
        shapes = rng.integers(1, 4, (4, n_axes))
        true, predicted = (
            [rng.choice([0, 2, 3, 200], shape).repeat(run, -1).astype(dtype) for shape in shapes]
            for _ in range(2)
        )
        weights = rng.random(4) + 0.1
        flat = [np.concatenate([row.ravel() for row in side]) for side in (true, predicted)]
        each = {"sample_weight": weights.repeat([row.size for row in true])}
        expected = [
            sk.jaccard_score(*flat, average="macro", **each),
            sk.f1_score(*flat, average="macro", **each),
            sk.accuracy_score(*flat, **each),
        ]
        found = values(
            true,
            predicted,
            ["iou(average=macro)", "dice(average=macro)", "accuracy"],
            sample_weight=weights,
        )
        assert found == pytest.approx(expected)

    def test_logits(self):
        true, shares = TRUE[:4][KEPT[:4]], np.moveaxis(SHARES, 1, -1)[:4][KEPT[:4]]
        expected = [
            sk.jaccard_score(true, shares.argmax(1), average="macro"),
            sk.log_loss(true, shares),
            sk.roc_auc_score(true, shares, multi_class="ovr"),
        ]
        report = ek.evaluate(
            TRUE[:4], LOGITS[:4], ["iou", "log_loss", "auc"], input="logit", **MASKS
        )
        assert list(report.values()) == pytest.approx(expected)
        assert (report.n_rows, report.n_ignored) == (4, (~KEPT[:4]).sum())
        np.testing.assert_array_equal(
            report.confusion_matrix, sk.confusion_matrix(true, shares.argmax(1))
        )


@pytest.mark.parametrize("case", [c for c in CASES if c.form in ("binary", "multiclass")], ids=repr)
def test_every_metric_is_that_of_the_elements(case):
    true, predicted = case.data(n=240)
    rows = true.reshape(12, 20), predicted.reshape(12, 20, *predicted.shape[1:])
    weights, by, metric = np.arange(12) % 3 + 0.5, np.arange(12) % 2, case.metric
    ours = ek.evaluate(*rows, metric, task="tokens", shift=False, sample_weight=weights, by=by)
    flat = ek.evaluate(true, predicted, metric, sample_weight=weights.repeat(20), by=by.repeat(20))
    assert ours.to_floats() == pytest.approx(flat.to_floats())


@pytest.mark.parametrize(
    ("true", "predicted", "class_axis"),
    [
        (TRUE, np.moveaxis(SHARES, 1, -1), None),
        (TRUE, np.moveaxis(SHARES, 1, 2), None),
        (TRUE, np.moveaxis(SHARES, 1, 0), None),
        (TRUE, np.moveaxis(SHARES, 1, 0), 0),
        (TRUE, SHARES, -3),
        (TRUE[:, None], SHARES, None),
        (TRUE[..., None], SHARES, 1),
        (TRUE[:, None], SHARES[:, :, None], None),
        (list(TRUE), list(SHARES), 1),
        (list(TRUE), list(SHARES), 0),
        (TRUE.tolist(), SHARES.tolist(), None),
        (TRUE.astype(float), np.asfortranarray(SHARES), None),
    ],
)
def test_the_classes_may_lie_on_any_axis(true, predicted, class_axis):
    found = values(true, predicted, OF_SCORES, class_axis=class_axis, **MASKS)
    assert found == pytest.approx(values(TRUE, SHARES, OF_SCORES, **MASKS))


def test_one_hot_masks_need_their_axis_named():
    one_hot = np.moveaxis(np.eye(K, dtype=int)[CLEAN], -1, 1)
    assert values(one_hot, SHARES, OF_SCORES, class_axis=1) == values(CLEAN, SHARES, OF_SCORES)
    one_hot[7] = 1
    with pytest.raises(ValueError, match="sequence 7 is not one-hot"):
        ek.evaluate(one_hot, SHARES, class_axis=1, task="tokens")
    with pytest.raises(ek.AmbiguousInputError, match="sum to 1"):
        ek.evaluate(one_hot, SHARES, class_axis=1)


@pytest.mark.parametrize(
    ("true", "predicted", "options"),
    [
        (IS_OBJECT, MARGINS > 0, {}),
        (IS_OBJECT * 255, (MARGINS > 0) * 255, {}),
        (IS_OBJECT * 255, expit(MARGINS), {}),
        (IS_OBJECT * 1.0, expit(MARGINS)[:, None], {}),
        (IS_OBJECT[..., None], (MARGINS > 0) * 1.0, {}),
        (IS_OBJECT, MARGINS, {"input": "logit"}),
        (IS_OBJECT, np.stack([0 * MARGINS, MARGINS], 1), {"input": "logit"}),
        (IS_OBJECT * 255, np.stack([0 * MARGINS, MARGINS], 1), {"input": "logit"}),
        (IS_OBJECT, np.ceil(MARGINS).astype(int), {"threshold": 1}),
        (np.where(IS_OBJECT, "road", "sky"), expit(MARGINS), {"pos_label": "road"}),
    ],
)
def test_binary_masks_score_the_positive_class(true, predicted, options):
    flat = IS_OBJECT.ravel(), MARGINS.ravel() > 0
    assert values(true, predicted, ["iou", "dice"], **options) == pytest.approx(
        [sk.jaccard_score(*flat), sk.f1_score(*flat)]
    )


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
def test_labels_pick_the_classes_and_keep_every_pixel(average):
    expected = sk.f1_score(TRUE[KEPT], PREDICTED[KEPT], labels=[3, 1], average=average)
    found = ek.dice_score(TRUE, PREDICTED, labels=[3, 1], average=average, ignore_label=255)
    assert found == pytest.approx(expected)


def test_a_class_that_occurs_nowhere_is_left_out():
    assert ek.iou_score(CLEAN, PREDICTED, labels=range(9)) == ek.iou_score(CLEAN, PREDICTED)
    with pytest.warns(ek.UndefinedMetricWarning):
        assert np.isnan(ek.iou_score([[0, 0]], [[0, 0]]))


def test_the_mean_over_images():
    true, predicted = [[1, 1, 0, 2], [0, 0], [], [9, 1]], [[1, 0, 0, 1], [0, 0], [], [1, 9]]
    options = {"average": "samples", "ignore_label": 9}
    assert ek.iou_score(true, predicted, **options) == pytest.approx((5 / 18 + 1 + 1 + 0) / 4)
    for empty, expected in ((1, 13 / 24), (0, 1 / 24), (np.nan, 1 / 12)):
        found = ek.iou_score(true, predicted, labels=[1, 2], empty=empty, **options)
        assert found == pytest.approx(expected)


def test_predicting_the_ignored_label_is_a_miss():
    assert values(
        [[1, 2, 2, 0]], [[1, 2, 0, 1]], ["iou", "accuracy"], ignore_label=0
    ) == pytest.approx([0.75, 2 / 3])


TAGS = [["B", "I", "O"], ["O"], [], ["B", "pad", "O"]]
GUESSED = [["B", "O", "O"], ["O"], [], ["I", None, "O"]]


@pytest.mark.parametrize("convert", [list, pd.Series, pl.Series, pa.array])
def test_tags_in_any_container(convert):
    report = ek.evaluate(
        convert(TAGS), convert(GUESSED), ["accuracy", "f1"], task="tokens", ignore_label="pad"
    )
    assert list(report.values()) == pytest.approx(
        [4 / 6, sk.f1_score([*"BIOOBO"], [*"BOOOIO"], average="macro")]
    )
    assert str(report).startswith("Token classification, 4 sequences\nIgnored: 1 token of 'pad'")


def test_a_function_of_your_own_gets_the_elements_in_order():
    def run_of_hits(true, predicted):
        return (np.cumprod(true == predicted)).sum()

    own = ek.metric(run_of_hits, greater_is_better=True, needs="label")
    hits = ek.row_metric(
        lambda true, predicted: true == predicted, greater_is_better=True, needs="label"
    )
    data = [[2, 1, 0], [1, 0, 0]], [[2, 1, 0], [1, 2, 0]]
    report = ek.evaluate(*data, {"run": own, "hits": hits}, task="tokens", by=["a", "b"])
    assert dict(report) == pytest.approx({"run": 4, "hits": 5 / 6})
    assert dict(report.groups["b"]) == pytest.approx({"run": 1, "hits": 2 / 3})


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize("metric", ["iou", "accuracy", "log_loss", "auc"])
def test_resamples_are_of_images(metric):
    options = {"ci": 0.95, "n_resamples": 200, "sample_weight": WEIGHTS + 0.1}
    ours = ek.evaluate(TRUE, SHARES, metric, **options, **MASKS)[metric]
    options |= {"sample_weight": of_elements(WEIGHTS + 0.1)[KEPT], "ci_method": "bootstrap"}
    flat = TRUE[KEPT], np.moveaxis(SHARES, 1, -1)[KEPT], metric.replace("iou", "jaccard")
    (theirs,) = values(*flat, clusters=of_elements(np.arange(N))[KEPT], **options)
    assert (ours.method, ours.stderr) == ("bootstrap", pytest.approx(theirs.stderr, rel=0.2))
    enlarged = (side.repeat(3, -1) for side in (TRUE, SHARES))
    options = {"ci": 0.95, "n_resamples": 200, "sample_weight": WEIGHTS + 0.1}
    (larger,) = values(*enlarged, metric, **options, **MASKS)
    assert larger.stderr == pytest.approx(ours.stderr, rel=0.2)


@pytest.mark.parametrize("ci", [None, 0.9])
def test_each_class(ci):
    asked = ["iou", "recall", "auc", "dice(average='samples')"]
    options = {"per_class": True, "ci": ci, "n_resamples": 50, "sample_weight": WEIGHTS}
    report = ek.evaluate(TRUE, SHARES, asked, **options, **MASKS)
    each = {"sample_weight": of_elements(WEIGHTS)[KEPT]}
    assert list(report.classes) == [0, 1, 2, 3]
    for label, own in report.classes.items():
        true, predicted = TRUE[KEPT] == label, PREDICTED[KEPT] == label
        expected = [
            sk.jaccard_score(true, predicted, **each),
            sk.recall_score(true, predicted, **each),
            sk.roc_auc_score(true, SHARES[:, label][KEPT], **each),
            ek.dice_score(
                TRUE,
                PREDICTED,
                labels=[label],
                average="samples",
                ignore_label=255,
                sample_weight=WEIGHTS,
            ),
        ]
        assert list(own.values()) == pytest.approx(expected)
        assert own.n_rows == np.equal(TRUE, label).any((1, 2)).sum()
        assert ci is None or all(e.low < e < e.high for e in own.values())


def test_compare_pairs_the_images():
    models = {
        "old": SHARES,
        "same": SHARES,
        "worse": softmax(LOGITS + 3 * np.roll(LOGITS, 1, 0), 1),
    }
    found = ek.compare(TRUE, models, OF_SCORES[:4], by=np.arange(N) % 2, n_resamples=100, **MASKS)
    for own in found.metrics.values():
        assert (own["same"].p_value, own["worse"].verdict) == (1, "worse")


def test_a_group_of_ignored_images_has_no_value():
    true = np.where(np.arange(N)[:, None, None] < 2, 255, TRUE)
    with pytest.warns(ek.UndefinedMetricWarning):
        report = ek.evaluate(true, SHARES, ["f1", "log_loss"], by=np.arange(N) < 2, **MASKS)
    assert np.isnan([*report.groups[True].values()]).all()
    assert dict(report.groups[False]) == pytest.approx(dict(report))


@pytest.mark.parametrize("shape", [(8, 1024, 2048), (1, 64, 512, 512), (4096, 64, 64)])
def test_masks_are_not_copied(shape):
    true = np.random.default_rng(0).integers(3, size=shape, dtype=np.uint8)
    predicted = true[..., ::-1]
    tracemalloc.start()
    ek.iou_score(true, predicted)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * true.size


def with_a_hole(masks):
    masks = masks.astype(float)
    masks[5, ..., 0, 0] = np.nan
    return masks


@pytest.mark.parametrize(
    ("true", "predicted", "options", "cause"),
    [
        (CLEAN, with_a_hole(SHARES), {}, "y_pred has a missing value at image 5"),
        (CLEAN, with_a_hole(PREDICTED), {}, "y_pred has a missing value at image 5"),
        (with_a_hole(CLEAN), PREDICTED, {}, "y_true has a missing value at image 5"),
        (CLEAN / 2, PREDICTED, {}, "not a label at image 0"),
        (
            [*CLEAN],
            [*PREDICTED[:-1], PREDICTED[-1].T],
            {},
            r"image 23 has shape \(5, 6\) in y_true but \(6, 5\)",
        ),
        ([*CLEAN], [*SHARES[:-1], SHARES[-1, :3]], {}, "image 23 .* same classes"),
        (CLEAN[:, :4], SHARES[:, :, :4], {}, "class_axis=1 or class_axis=2"),
        (CLEAN, SHARES, {"class_axis": 2}, "at class_axis=2"),
        (CLEAN, SHARES, {"class_axis": 9}, "at class_axis=9"),
        (CLEAN, PREDICTED[1:], {}, "24 rows but y_pred has 23"),
        (TRUE, SHARES, {}, "scores the classes 0 to 3; .*ignore_label=255"),
        (CLEAN, SHARES[:, 0], {}, "needs two classes"),
        (IS_OBJECT, MARGINS, {}, "input='logit'"),
        (IS_OBJECT * 255, IS_OBJECT, {}, "never overlap"),
        (CLEAN, PREDICTED.astype(str), {}, "never be equal"),
        (CLEAN, PREDICTED, {"labels": [1, 2, 3]}, "outside labels at image 0 .*within the metric"),
        (CLEAN, PREDICTED, {"pos_label": 2}, "to score 2 alone"),
        (CLEAN + 1, SHARES, {}, "never shifted"),
        ([Image.new("RGB", (5, 6))], [CLEAN[0]], {}, "picture in RGB"),
        (CLEAN * 0, PREDICTED, {"ignore_label": 0}, "none is left"),
        (CLEAN, PREDICTED, {"sample_weight": CLEAN}, "one weight for each image"),
        (CLEAN, PREDICTED, {"metrics": "rmse"}, "not a metric for segmentation"),
        (CLEAN, PREDICTED, {"metrics": "mean_f1"}, "average='samples'"),
        (CLEAN, PREDICTED, {"query": np.arange(N)}, "query is for ranking"),
        (IS_OBJECT, SHARES[:, 1], {"metrics": "auc", "bins": 10}, "whole numbers"),
        ([0, 1], [0, 1], {}, "put a single image in a list"),
    ],
)
def test_mistakes_are_refused(true, predicted, options, cause):
    with pytest.raises(ValueError, match=cause):
        ek.evaluate(true, predicted, task="segmentation", **options)


def test_ignoring_one_of_two_classes_gets_a_warning():
    with pytest.warns(ek.AmbiguousInputWarning, match="leaves only the class 0"):
        ek.evaluate(IS_OBJECT * 255, IS_OBJECT * 0, "accuracy", **MASKS)


def test_tags_without_their_task_are_in_doubt():
    data = [["B", "O", "O"], ["O", "B"]], [["O", "O", "B"], ["B", "O"]], "accuracy"
    with pytest.raises(ek.AmbiguousInputError, match="task='tokens'"):
        values(*data)
    assert values(*data, task="multilabel") + values(*data, task="tokens") == [1, 0.2]
