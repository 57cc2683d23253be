"""Log loss against a share of each class, as from mixup, label smoothing or a teacher."""

import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import log_softmax, softmax

import evalkit as ek

RNG = np.random.default_rng(0)
LOGITS = 2 * RNG.normal(size=(60, 3))
PROBA, HARD = softmax(LOGITS, 1), np.eye(3)[np.arange(60) % 3]
SOFT, WEIGHTS, GROUPS = RNG.dirichlet([1, 1, 1], 60), RNG.random(60), np.arange(60) % 4
LOSSES = -(SOFT * log_softmax(LOGITS, 1)).sum(1)
KINDS = [
    (PROBA, {}),
    (LOGITS, {"input": "logit"}),
    (LOGITS, {"input": "logit", "task": "multiclass"}),
]


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("width", [2, 7, 1000])
def test_it_is_torchs_cross_entropy(dtype, width):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(width)
    logits = torch.tensor(3 * rng.normal(size=(20, width))).to(getattr(torch, dtype))
    smooth = 0.9 * np.eye(width)[rng.integers(width, size=20)] + 0.1 / width
    for shares in smooth, softmax(3 * rng.normal(size=(20, width)), 1):
        truth = torch.tensor(shares).to(logits.dtype)
        wanted = torch.nn.functional.cross_entropy(logits.double(), truth.double()).item()
        found = ek.evaluate(truth, logits, "log_loss", input="logit")["log_loss"]
        assert found == pytest.approx(wanted, rel=1e-7)
        assert ek.log_loss(truth, logits.double().softmax(1)) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("held", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_any_container_and_weights(held):
    wanted = pytest.approx(np.average(LOSSES, weights=WEIGHTS))
    assert ek.log_loss(held(SOFT), held(PROBA), sample_weight=WEIGHTS) == wanted
    assert (
        ek.evaluate(held(SOFT), held(PROBA), "log_loss", sample_weight=WEIGHTS)["log_loss"]
        == wanted
    )


def test_columns_pair_by_name():
    names, wanted = ["cat", "dog", "owl"], pytest.approx(LOSSES.mean())
    truth, turned = (
        pd.DataFrame(SOFT, columns=names),
        pd.DataFrame(PROBA, columns=names).iloc[:, ::-1],
    )
    assert ek.log_loss(truth, turned) == wanted
    assert ek.evaluate(truth, turned, "log_loss")["log_loss"] == wanted
    assert ek.evaluate(SOFT, turned, "log_loss", labels=names)["log_loss"] == wanted
    assert ek.evaluate(truth.iloc[:, ::-1], PROBA, "log_loss", labels=names)["log_loss"] == wanted


def test_a_masked_logit_costs_nothing_without_a_share():
    found = ek.evaluate([[0.5, 0.5, 0]], [[1, 1, -np.inf]], "log_loss", input="logit")
    assert found["log_loss"] == pytest.approx(np.log(2))


@pytest.mark.parametrize(("scores", "options"), KINDS)
def test_intervals_groups_and_comparison_are_those_of_the_rows_losses(scores, options):
    report = ek.evaluate(SOFT, scores, "log_loss", by=GROUPS, ci=0.95, **options)
    errors = ek.evaluate(np.zeros(60), LOSSES, "mae", by=GROUPS, ci=0.95)
    found, wanted = report["log_loss"], errors["mae"]
    assert (found.low, found.high) == pytest.approx((wanted.low, wanted.high))
    assert report.groups[2]["log_loss"] == pytest.approx(LOSSES[GROUPS == 2].mean())
    assert "Multiclass" in repr(report)
    assert "Soft truth" in repr(report)
    other = ek.evaluate(SOFT, scores[::-1], "log_loss", **options)["log_loss"]
    compared = ek.compare(SOFT, {"a": scores, "b": scores[::-1]}, "log_loss", **options)
    assert compared["b"].difference == pytest.approx(other - LOSSES.mean())


@pytest.mark.parametrize(("scores", "options"), KINDS)
@pytest.mark.parametrize("ci", [None, 0.9])
def test_batches_that_mixup_skips_may_come_anywhere(scores, options, ci):
    for order in itertools.product([HARD, SOFT], repeat=3):
        blocks = [slice(0, 1), slice(1, 30), slice(30, 60)]
        truth = np.concatenate([own[block] for own, block in zip(order, blocks)])
        whole = ek.evaluate(truth, scores, "log_loss", by=GROUPS, ci=ci, **options)
        running, *apart = (ek.Accumulator("log_loss", ci=ci, **options) for _ in range(4))
        for block, alone in zip(blocks, apart):
            running = ek.from_dict(json.loads(json.dumps(running.to_dict())))
            for own in running, alone:
                own.update(truth[block], scores[block], by=GROUPS[block])
        assert repr(running.result()) == repr(whole)
        assert repr((apart[0] + apart[1] + apart[2]).result()) == repr(whole)


def test_a_bad_batch_is_refused_at_once_and_leaves_no_trace():
    running = ek.Accumulator("log_loss", input="logit")
    running.update(SOFT[:30], LOGITS[:30])
    with pytest.raises(ValueError, match="do not all sum to 1"):
        running.update(SOFT[30:] / 2, LOGITS[30:])
    with pytest.raises(ValueError, match="labels as one-hot rows"):
        running.update(SOFT[30:].argmax(1), LOGITS[30:])
    assert running.result()["log_loss"] == pytest.approx(LOSSES[:30].mean())


def test_only_a_classifiers_option_or_metric_makes_it_classes():
    assert list(ek.evaluate(SOFT, PROBA)) == ["rmse", "mae", "median_ae", "r2"]
    assert ek.evaluate(SOFT, PROBA, "bce")["bce"] == ek.binary_cross_entropy(SOFT, PROBA)
    assert dict(ek.evaluate(SOFT, LOGITS, input="logit")) == {
        "log_loss": pytest.approx(LOSSES.mean())
    }


@pytest.mark.parametrize("metrics", ["accuracy", "auc", "brier", ["log_loss", "top2_accuracy"]])
def test_other_metrics_name_the_way_out(metrics):
    with pytest.raises(ValueError, match=r"only log_loss takes.*argmax"):
        ek.evaluate(SOFT, PROBA, metrics)
    with pytest.raises(ValueError, match=r"only log_loss takes.*argmax"):
        ek.evaluate(SOFT, PROBA.argmax(1), metrics)


@pytest.mark.parametrize("call", [ek.log_loss, lambda *given: ek.evaluate(*given, "log_loss")])
def test_what_is_no_soft_truth_is_refused(call):
    with pytest.raises(ek.AmbiguousInputError, match="may be swapped"):
        call(PROBA, HARD)
    with pytest.raises(ValueError, match=r"do not all sum to 1.*binary_cross_entropy"):
        call(SOFT * 0.9, PROBA)
    with pytest.raises(ValueError, match="take the softmax"):
        call(LOGITS, PROBA)
    with pytest.raises(ValueError, match="input='logit'"):
        call(SOFT, LOGITS)
    with pytest.raises(ValueError, match="y_true has a missing"):
        call(np.where(HARD, np.nan, SOFT), PROBA)
