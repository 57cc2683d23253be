"""`blend` where rows belong together: the items of queries, masks, and sequences of tokens."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import evalkit as ek
from evalkit._verbs.tuning import blend_weights

rng = np.random.default_rng(0)
QUERY = rng.permutation(np.arange(320) // 8)
WORTH = rng.normal(size=320)
GRADE = np.digitize(WORTH, [0.3, 1.2])
RANKERS = {"a": WORTH + rng.normal(size=320), "b": WORTH + 1.5 * rng.normal(size=320)}
MASKS = rng.integers(3, size=(10, 6, 5))
LOGITS = {
    name: np.moveaxis(np.eye(3)[MASKS], -1, 1) + noise * rng.normal(size=(10, 3, 6, 5))
    for name, noise in (("a", 0.7), ("b", 1.0))
}
SHARES = np.linspace(0, 1, 21)


@pytest.fixture(autouse=True)
def with_a_small_grid(monkeypatch):
    monkeypatch.setattr(blend_weights, "_MOST_POINTS", 41)
    monkeypatch.setattr(blend_weights, "_MORE_STARTS", 0)


def each(models, convert):
    return {name: convert(own) for name, own in models.items()}


def mixed(models, share):
    return share * models["a"] + (1 - share) * models["b"]


def value(y, predicted, metric, **options):
    return ek.evaluate(y, predicted, {"m": metric}, **options)["m"]


def reopened(fit):
    return ek.from_dict(json.loads(json.dumps(fit.to_dict()))), pickle.loads(pickle.dumps(fit))


@pytest.mark.parametrize("metric", ["ndcg@5", "map@3"])
def test_a_blend_of_rankers_is_as_good_as_a_grid_on_any_scale(metric):
    blended = ek.blend(GRADE, RANKERS, metric, query=QUERY, folds=None)
    assert blended.score >= max(
        value(GRADE, mixed(RANKERS, s), metric, query=QUERY) for s in SHARES
    )
    wide = RANKERS | {"b": 1e6 * RANKERS["b"] + 1e8 * QUERY}
    scaled = ek.blend(GRADE, wide, metric, query=QUERY, folds=None)
    assert scaled.score == pytest.approx(blended.score)
    assert value(GRADE, scaled.predict(wide), metric, query=QUERY) == scaled.score
    assert "0.0000" not in str(scaled)


def test_folds_hold_whole_queries():
    half, weight = QUERY % 2, 1.0 + QUERY % 3
    blended = ek.blend(GRADE, RANKERS, "ndcg@5", query=QUERY, folds=half, sample_weight=weight)
    assert blended.oof_score == value(
        GRADE, blended.oof, "ndcg@5", query=QUERY, sample_weight=weight
    )
    for own in reopened(blended):
        assert_array_equal(own.oof, blended.oof)
    dealt = ek.blend(GRADE, RANKERS, "ndcg@5", query=QUERY, folds=2)
    share = ((dealt.oof - RANKERS["b"]) / (RANKERS["a"] - RANKERS["b"])).round(6)
    assert len(set(share)) == 2
    assert len(set(zip(QUERY, share))) == 40
    with pytest.raises(ValueError, match="parts the rows of a query"):
        ek.blend(GRADE, RANKERS, "ndcg@5", query=QUERY, folds=np.arange(320) % 2)


def test_ties_and_ignored_rows_of_queries():
    coarse, grade = each(RANKERS, np.sign), np.where(np.arange(320) % 9, GRADE, -1)
    options = {"query": QUERY.astype(str), "ties": "first", "ignore_label": -1}
    blended = ek.blend(grade, coarse, "ndcg@5", folds=2, **options)
    assert blended.model_scores["a"] == value(grade, coarse["a"], "ndcg@5", **options)
    assert_array_equal(blended.tested, grade >= 0)


CASES = {
    "logits": (MASKS, LOGITS, "dice", {"input": "logit"}),
    "last axis": (MASKS, each(LOGITS, lambda z: np.moveaxis(softmax(z, 1), 1, -1)), "iou", {}),
    "log loss": (MASKS, each(LOGITS, lambda z: softmax(z, 1)), "log_loss", {"class_axis": 1}),
    "binary": (MASKS == 1, each(LOGITS, lambda z: expit(z[:, 1] - 0.5)), "dice", {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_blend_of_masks_is_as_good_as_a_grid(case):
    y, models, metric, options = CASES[case]
    blended, sign = (
        ek.blend(y, models, metric, folds=None, **options),
        -1 if "loss" in metric else 1,
    )
    grid = [sign * value(y, mixed(models, share), metric, **options) for share in SHARES]
    assert sign * blended.score >= max(grid) - 1e-3
    assert_allclose(blended.predict(models), mixed(models, blended.weights["a"]))
    assert value(y, blended.predict(models), metric, **options) == blended.score


def test_folds_hold_whole_images():
    y, models, metric, options = CASES["log loss"]
    is_odd, models = np.arange(10) % 2 == 1, each(models, np.float32)
    blended = ek.blend(y, models, metric, folds=is_odd, **options)
    even = ek.blend(y[~is_odd], each(models, lambda p: p[~is_odd]), metric, folds=None, **options)
    assert_allclose(blended.oof[is_odd], even.predict(each(models, lambda p: p[is_odd])), atol=1e-3)
    assert blended.oof.dtype == np.float32
    assert blended.oof_score == value(y, blended.oof, metric, **options)
    for own in reopened(blended):
        assert str(own).startswith("Blend of 2 models, 10 images, 2 folds")
        assert_array_equal(own.oof, blended.oof)
        assert_array_equal(own.predict(models), blended.predict(models))


def test_ragged_sequences():
    lengths = [3, 9, 0, 12, 7, 5]
    tags = [
        np.where(np.arange(n) == 1, -100, MASKS[at].ravel()[:n]) for at, n in enumerate(lengths)
    ]
    models = each(LOGITS, lambda z: [z[at].reshape(3, -1).T[:n] for at, n in enumerate(lengths)])
    options = {"task": "tokens", "input": "logit", "class_axis": 2}
    blended = ek.blend(tags, models, "log_loss", folds=2, **options)
    assert [row.shape for row in blended.predict(models)] == [(n, 3) for n in lengths]
    assert value(tags, blended.predict(models), "log_loss", **options) == blended.score
    for own in (blended, *reopened(blended)):
        assert value(tags, own.oof, "log_loss", **options) == blended.oof_score
    with pytest.raises(ValueError, match=r"sequence 0 of predictions\['b'\]"):
        blended.predict(models | {"b": models["b"][::-1]})


def test_masks_are_not_stacked():
    y = rng.integers(2, size=(20, 200, 200), dtype=np.uint8)
    models = dict.fromkeys("abcdef", (0.2 * y + 0.4).astype(np.float32))
    blended = ek.blend(y[:1, :4], each(models, lambda p: p[:1, :4]), "dice", folds=None)
    tracemalloc.start()
    blended.predict(models)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * models["a"].nbytes


def test_what_has_no_mean_is_refused():
    lists = {"a": [[1, 2], [3, 1]], "b": [[2, 1], [1, 3]]}
    with pytest.raises(ValueError, match="ranked lists, which have no mean"):
        ek.blend([[1], [3]], lists, "map@2")
    boxes = [{"boxes": [[0, 0, 1, 1]], "labels": [1], "scores": [0.5]}]
    with pytest.raises(ValueError, match="boxes have no weighted mean"):
        ek.blend(boxes, {"a": boxes, "b": boxes}, "box_ap")
    with pytest.raises(ValueError, match="labels, which have no mean"):
        ek.blend(MASKS, {"a": MASKS, "b": MASKS}, "dice")
