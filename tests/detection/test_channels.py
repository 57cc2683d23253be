"""Channels that overlap or lack a background, as the regions of BraTS do."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import evalkit as ek

REGIONS = ["whole", "core", "enhancing"]


def scans(seed=0, n=24):
    """Nested regions, of which the smallest is missing from some scans, and a network's logits."""
    rng = np.random.default_rng(seed)
    depth = rng.integers(4, size=(n, 1, 3, 4)).repeat(2, 2).repeat(2, 3)
    depth[::4] = depth[::4].clip(max=2)
    truth = (depth > np.arange(3)[:, None, None]).astype(np.uint8)
    return truth, 3.0 * (2.0 * truth - 1) + 2 * rng.normal(size=truth.shape)


def columns(masks):
    return np.moveaxis(masks, 1, -1).reshape(-1, masks.shape[1])


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize("form", ["marks", "probabilities", "last", "lists", "pictures"])
def test_overlaps_are_those_of_the_flattened_pixels(average, form):
    truth, logits = scans()
    weight = np.arange(len(truth)) % 3
    flat = columns(truth), columns(logits > 0)
    given, axis = (truth, logits > 0 if form == "marks" else expit(logits)), 1
    if form == "last":
        given, axis = [np.moveaxis(own, 1, -1) for own in given], -1
    elif form == "lists":
        given = map(list, given)
    elif form == "pictures":
        given = truth * 255, (logits > 0).astype(np.uint8) * 255
    given = list(given)
    for ours, theirs in ((ek.dice_score, sk.f1_score), (ek.iou_score, sk.jaccard_score)):
        expected = theirs(*flat, average=average, sample_weight=weight.repeat(48))
        found = ours(*given, class_axis=axis, average=average, sample_weight=weight)
        assert found == pytest.approx(expected)


def test_any_metric_is_the_mean_of_the_channels_by_themselves():
    truth, logits = scans()
    truth[3, :, 0] = truth[5, 2] = 255
    metrics = ["dice", "iou", "recall", "accuracy", "mcc", "auc", "log_loss"]
    options = {"input": "logit", "ignore_label": 255, "by": np.arange(24) % 2}
    options |= {"task": "segmentation"}
    report = ek.evaluate(
        truth, logits, metrics, class_axis=1, labels=REGIONS, per_class=True, **options
    )
    alone = [ek.evaluate(truth[:, at], logits[:, at], metrics, **options) for at in range(3)]
    for key in metrics:
        assert report[key] == pytest.approx(np.mean([own[key] for own in alone]))
        of_groups = np.mean([own.groups[1][key] for own in alone])
        assert report.groups[1][key] == pytest.approx(of_groups)
    for key in ("dice", "recall", "auc"):
        of_classes = [report.classes[name][key] for name in REGIONS]
        assert of_classes == pytest.approx([own[key] for own in alone])
    assert [own.n_rows for own in report.classes.values()] == [
        (truth[:, at] == 1).any((1, 2)).sum() for at in range(3)
    ]
    assert (report.n_ignored, report.pos_label) == ((truth == 255).sum(), None)
    assert "Channels: 3, each scored by itself" in str(report)


def test_the_mean_over_scans_and_chosen_channels():
    truth, logits = scans()
    marks = logits > 2
    marks[::4, 2] = False
    shared, sizes = (truth & marks).sum((2, 3)), truth.sum((2, 3)) + marks.sum((2, 3))
    each = 2 * shared / np.where(sizes, sizes, np.nan)
    by_scan = ek.metric("dice", average="samples", name="by scan")
    chosen = ek.metric("dice", labels=[1, 2], name="chosen")
    names = dict(enumerate(REGIONS))
    report = ek.evaluate(
        truth, marks, [by_scan, chosen], class_axis=1, per_class=True, labels=names
    )
    assert report["by scan"] == pytest.approx(np.nanmean(each, 1).mean())
    smallest = np.nan_to_num(each[:, 2], nan=1).mean()
    assert report.classes["enhancing"]["by scan"] == pytest.approx(smallest)
    assert report["chosen"] == pytest.approx((2 * shared.sum(0) / sizes.sum(0))[1:].mean())


def test_a_channel_that_nobody_has_is_left_out_and_counted():
    truth, logits = scans()
    truth[:, 2], logits[:, 2] = 0, -5
    report = ek.evaluate(truth, logits, ["dice", "auc"], class_axis=1, input="logit")
    two = ek.evaluate(truth[:, :2], logits[:, :2], ["dice", "auc"], class_axis=1, input="logit")
    assert dict(report) == pytest.approx(dict(two))
    assert str(report).count("leaves 1 of 3") == 2


def test_intervals_resample_whole_scans():
    truth, logits = scans(n=60)
    options = {"input": "logit", "ci": 0.9, "n_resamples": 200, "task": "segmentation"}
    metrics = [ek.metric(name, labels=[1], name=name) for name in ("dice", "auc")]
    report = ek.evaluate(truth, logits, metrics, class_axis=1, per_class=True, **options)
    alone = ek.evaluate(truth[:, 1], logits[:, 1], ["dice", "auc"], **options)
    for key, expected in alone.items():
        for found in (report[key], report.classes[1][key]):
            assert (found.low, found.high) == pytest.approx((expected.low, expected.high), abs=2e-3)


def test_predictions_that_overlap_are_not_cut_down_to_their_first_channel():
    truth = np.eye(3, dtype=int)[[[0, 1, 2, 2]]]
    marks = truth | np.array([0, 0, 1])
    assert ek.dice_score(truth, marks, class_axis=-1, average=None) == pytest.approx([1, 1, 2 / 3])
    assert ek.dice_score(truth, 0.5 * truth + 0.1, class_axis=-1) == 1


def test_batches_checkpoints_and_repeated_ids():
    truth, logits = scans()
    truth[16:] = np.eye(3, dtype=np.uint8)[0][:, None, None]  # one-hot, as no other batch is
    scores = expit(logits)
    scores[8:16, 1] = scores[8:16, 1].round()
    metrics = ["dice", "dice(average='samples')", "auc", "brier"]
    options = {"class_axis": 1, "per_class": True, "labels": REGIONS}
    site = np.arange(24) % 2
    expected = ek.evaluate(truth, scores, metrics, by=site, **options)
    for has_ids in (False, True):
        accumulator = ek.Accumulator(metrics, **options)
        for rows in np.split(np.arange(24), 3) + [np.arange(2)] * has_ids:
            ids = rows if has_ids else None
            accumulator.update(truth[rows], scores[rows], by=site[rows], ids=ids)
            stored = json.loads(json.dumps(accumulator.to_dict()))
            accumulator = pickle.loads(pickle.dumps(ek.from_dict(stored)))
        assert str(accumulator.result()) == str(expected)


def test_batches_that_begin_one_hot_need_a_threshold():
    truth, logits = scans()
    truth[:8] = np.eye(3, dtype=np.uint8)[0][:, None, None]

    def in_batches(**options):
        accumulator = ek.Accumulator("dice", class_axis=1, input="logit", **options)
        for rows in np.split(np.arange(24), 3):
            accumulator.update(truth[rows], logits[rows])
        return accumulator.result()["dice"]

    with pytest.raises(ek.AmbiguousInputError, match=r"threshold=0\.5"):
        in_batches()
    assert in_batches(threshold=0.5) == pytest.approx(
        ek.dice_score(truth, logits > 0, class_axis=1)
    )


def test_dask_and_torch():
    truth, logits = scans()
    expected = pytest.approx(ek.dice_score(truth, logits > 0, class_axis=1))
    options = {"metrics": "dice", "class_axis": 1, "input": "logit"}
    chunked = (pytest.importorskip("dask.array").from_array(own, 8) for own in (truth, logits))
    assert ek.evaluate(*chunked, **options)["dice"] == expected
    tensors = map(pytest.importorskip("torch").tensor, (truth.astype(np.float32), logits))
    assert ek.evaluate(*tensors, **options)["dice"] == expected


def test_the_other_verbs(tmp_path):
    truth, logits = scans(n=120)
    logits[::2] *= np.sign(np.random.default_rng(1).normal(1, size=logits[::2].shape))
    models = {"weak": expit(logits), "strong": expit(4.0 * truth - 2 + logits / 4)}
    weak, strong = (ek.dice_score(truth, own, class_axis=1) for own in models.values())
    options = {"class_axis": 1, "n_resamples": 100}
    difference = ek.compare(truth, models, "dice", **options)["strong"]
    assert (difference.difference, difference.verdict) == (pytest.approx(strong - weak), "better")
    assert list(ek.leaderboard(truth, models, "dice", **options)) == ["strong", "weak"]
    blend = ek.blend(truth, models, "log_loss", class_axis=1, folds=None)
    assert blend.weights["strong"] > 0.5
    features = pd.DataFrame({"scanner": ["old", "new"] * 60})
    found = ek.find_slices(truth, models["weak"], features, "dice", class_axis=1)
    assert "old" in found.slices[0].rule
    pytest.importorskip("matplotlib")
    ek.write_report(tmp_path / "r.html", truth, models["weak"], class_axis=1, labels=REGIONS)
    page = (tmp_path / "r.html").read_text()
    assert f"{weak:.4f}" in page
    assert "enhancing" in page
    for plot in (ek.plot.roc, ek.plot.calibration, ek.plot.confusion):
        with pytest.raises(ValueError, match="pass one channel"):
            plot(truth, models["weak"], class_axis=1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t, p: (t * 2, p), {}, "each must be a mask of 0 and 1"),
        (lambda t, p: (t, (p * 3).astype(int)), {}, "other whole numbers"),
        (lambda t, p: (t, 9 * p - 4), {}, "threshold"),
        (lambda t, p: (t, np.where(np.arange(24)[:, None, None, None] == 7, np.nan, p)), {}, "e 7"),
        (lambda t, p: (t, p), {"labels": REGIONS[:2]}, "channels"),
        (lambda t, p: (t, p), {"pos_label": 1}, "pos_label has no meaning"),
        (lambda t, p: (t, p), {"metrics": "auc(average='micro')"}, "plain mean over channels"),
        (lambda t, p: (t | np.uint8([[[0]], [[255]], [[0]]]), p), {"ignore_label": 255}, "nel 1"),
    ],
)
def test_refusals(change, options, message):
    truth, logits = scans()
    with pytest.raises(ValueError, match=message):
        ek.evaluate(*change(truth, expit(logits)), class_axis=1, **options)
