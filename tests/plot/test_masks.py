"""Plots and reports of masks, sequences and boxes."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, softmax
from sklearn import metrics as sk

import evalkit as ek
from evalkit._base import blocks
from evalkit._engine import computing
from evalkit.plot import _cases

from scenes import random_files

N = 40
RNG = np.random.default_rng(0)
TRUE = RNG.integers(3, size=(N, 6, 7))
LOGITS = RNG.normal(size=(N, 3, 6, 7)) + 2 * (TRUE[:, None] == np.arange(3)[:, None, None])
IS_KEPT = RNG.random(TRUE.shape) < 0.9
IS_KEPT[:5] = False
WEIGHT = RNG.integers(4, size=N) / 3
MASKS = {"task": "segmentation", "ignore_label": 255}
CURVES = ["roc", "precision_recall", "gains", "calibration"]


def drawn(name, *data, **options):
    return getattr(ek.plot, name)(*data, **options, ax=Figure().subplots())


def assert_same_lines(ax, expected):
    assert [line.get_label() for line in ax.lines] == [line.get_label() for line in expected.lines]
    for line, other in zip(ax.lines, expected.lines):
        # Points between the negatives of one class may be merged, so the areas are compared.
        areas = [np.trapezoid(own.get_ydata(), own.get_xdata()) for own in (line, other)]
        assert areas[0] == pytest.approx(areas[1])


def of_pixels(weight):
    return None if weight is None else np.broadcast_to(weight[:, None, None], TRUE.shape)[IS_KEPT]


@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("name", CURVES)
def test_many_classes_are_drawn_as_their_pixels_would_be(name, weight, monkeypatch):
    flat = TRUE[IS_KEPT], np.moveaxis(LOGITS, 1, -1)[IS_KEPT]
    expected = drawn(name, *flat, input="logit", sample_weight=of_pixels(weight))
    monkeypatch.setattr(blocks, "SIZE", 128)
    monkeypatch.setattr(_cases, "_MOST_SCORES", 2 * TRUE.size)
    options = MASKS | {"input": "logit", "sample_weight": weight, "class_axis": 1}
    assert_same_lines(drawn(name, np.where(IS_KEPT, TRUE, 255), LOGITS, **options), expected)


@pytest.mark.parametrize("name", [*CURVES, "decision_curve"])
def test_binary_masks_and_ragged_sequences_are_drawn_as_their_elements_would_be(name):
    true, risk = (TRUE == 1) * 1, expit(LOGITS[:, 1])
    expected = drawn(name, true[IS_KEPT], risk[IS_KEPT], sample_weight=of_pixels(WEIGHT))
    ax = drawn(name, np.where(IS_KEPT, true, 255), risk, **MASKS, sample_weight=WEIGHT)
    assert_same_lines(ax, expected)
    ragged = ([row[kept] for row, kept in zip(side, IS_KEPT)] for side in (true, risk))
    assert_same_lines(drawn(name, *ragged, task="tokens", sample_weight=WEIGHT), expected)


def test_the_legend_has_scikit_learns_areas_and_pixels_get_no_band():
    chances = softmax(LOGITS, axis=1)
    ax = drawn("roc", TRUE, {"a": chances}, class_axis=1)
    areas = [sk.roc_auc_score((c == TRUE).ravel(), chances[:, c].ravel()) for c in range(3)]
    expected = [f"a, {c} (AUC {area:.3f})" for c, area in enumerate(areas)]
    assert [line.get_label() for line in ax.lines[:4]] == [
        *expected,
        f"a (mean AUC {np.mean(areas):.3f})",
    ]
    for true, scores in ((TRUE, chances), (TRUE == 1, chances[:, 1])):
        for strategy in ("auto", "quantile"):
            ax = drawn("calibration", true, scores, task="segmentation", strategy=strategy)
            assert len(ax.collections) == 1


@pytest.mark.parametrize("predicted", [LOGITS, LOGITS.argmax(1)], ids=["scores", "labels"])
def test_the_confusion_matrix_counts_pixels(predicted):
    ax = drawn("confusion", np.where(IS_KEPT, TRUE, 255), predicted, **MASKS)
    expected = sk.confusion_matrix(TRUE[IS_KEPT], LOGITS.argmax(1)[IS_KEPT])
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)
    assert ax.figure.axes[1].get_ylabel() == "Pixels"


@pytest.mark.parametrize("name", CURVES)
def test_scores_of_no_known_kind_are_refused(name):
    with pytest.raises(ValueError, match="input="):
        drawn(name, TRUE, LOGITS, task="segmentation")


def test_what_no_plot_draws_is_refused_by_name():
    boxes = ek.detection.from_coco(*random_files(1, n_images=N))
    for name, data, options, message in [
        ("roc", boxes, {}, "detection"),
        ("confusion", boxes, {"box_format": "xywh"}, "takes no box_format"),
        ("thresholds", (TRUE, LOGITS), {"class_axis": 1}, "takes no class_axis"),
        ("residuals", (TRUE, TRUE), {"task": "segmentation"}, "flatten"),
        ("roc", (TRUE == 1, LOGITS[:, 1]), {"threshold": 0}, "takes no threshold"),
    ]:
        with pytest.raises(ValueError, match=message):
            drawn(name, *data, **options)


def test_a_report_of_masks_reads_them_once_and_resamples_images(tmp_path, monkeypatch):
    true, options = np.where(IS_KEPT, TRUE, 255), {"ignore_label": 255, "input": "logit"}
    options |= {"sample_weight": WEIGHT + 1, "by": np.arange(N) % 2}
    value = ek.evaluate(true, LOGITS, "iou", ci=0.95, **options)["iou"]
    observed, observe = [], computing._observe
    monkeypatch.setattr(computing, "_observe", lambda *a: observed.append(1) or observe(*a))
    text = ek.write_report(tmp_path / "r.html", true, LOGITS, "iou", **options).read_text("utf-8")
    assert len(observed) == 1
    assert f"{value:.4f} ({value.low:.4f} to {value.high:.4f})" in text
    assert "resamples of the images" in text
    assert text.count("<svg") == 5
    assert "band" not in text


def test_a_report_of_sequences_compares_them(words_of):
    tags = np.array(["B", "I", "O"])
    models = {"old": tags[LOGITS[::-1].argmax(1)], "new": tags[LOGITS.argmax(1)]}
    models = {name: own.reshape(N, -1).tolist() for name, own in models.items()}
    text = words_of(tags[TRUE].reshape(N, -1).tolist(), models, task="tokens")
    assert "new is better than old" in text
    assert "The share of the tokens that are predicted right" in text
    assert "Confusion matrix of new" in text
    assert "ROC curve" not in text


@pytest.mark.filterwarnings("ignore:Too few")
def test_a_report_of_boxes(words_of):
    corners = RNG.uniform(0, 300, (N, 3, 2))
    boxes = np.concatenate([corners, RNG.uniform(30, 90, (N, 3, 2))], -1)
    true = [{"boxes": own, "labels": [1, 2, 2]} for own in boxes]
    models = {
        name: [
            own | {"boxes": own["boxes"] + RNG.normal(0, spread, (3, 4)), "scores": RNG.random(3)}
            for own in true
        ]
        for name, spread in (("old", 6), ("new", 2))
    }
    options = {"box_format": "xywh", "by": np.arange(N) % 2}
    text = words_of(true, models, "box_ap", **options)
    report = ek.evaluate(true, models["new"], "box_ap", per_class=True, **options)
    for part in (report, *report.groups.values(), *report.classes.values()):
        assert f"{part['box_ap']:.4f}" in text
    assert "new is better than old" in text
    assert "In pictures" not in text
