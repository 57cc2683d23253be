"""Any split, order and merge tree gives what `evaluate` gives on the whole data."""

import json
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek
from evalkit._verbs.streaming import piles

from samples import CASES, Case

N_ROWS = 40


def through_json(accumulator):
    return ek.from_dict(json.loads(json.dumps(accumulator.to_dict(), allow_nan=False)))


def accumulate(rng, metrics, true, predicted, weights=None, by=None, **options):
    """Workers take random batches, and merge in a random order, some by way of storage."""
    rows = np.arange(len(true))
    if rng.random() < 0.5 and np.ndim(true) == 1:  # classes then appear one by one
        rows = np.argsort(true, kind="stable")[:: rng.choice([-1, 1])]
    workers = [ek.Accumulator(metrics, **options) for _ in range(rng.integers(1, 5))]
    for batch in np.split(rows, np.sort(rng.integers(len(rows), size=rng.integers(12)))):
        columns = (None if c is None else c[batch] for c in (true, predicted, weights, by))
        workers[rng.integers(len(workers))].update(*columns)
    while len(workers) > 1:
        first, second = (workers.pop(rng.integers(len(workers))) for _ in range(2))
        store = rng.choice([through_json, lambda a: pickle.loads(pickle.dumps(a)), lambda a: a])
        workers.append(store(first) + second)
    return workers[0].result()


def assert_same(found, expected):
    assert (found.task, found.n_rows, found.pos_label, found.threshold) == (
        expected.task,
        expected.n_rows,
        expected.pos_label,
        expected.threshold,
    )
    ours, theirs = found.to_dict(), expected.to_dict()
    values = (np.array(table.pop("value"), float) for table in (ours, theirs))
    np.testing.assert_allclose(*values, rtol=1e-10, atol=1e-12)
    assert ours == theirs
    assert sorted(found._notes) == sorted(expected._notes)


def check(seed, metrics, true, predicted, **options):
    rng = np.random.default_rng(seed)
    weights = by = None
    if rng.random() < 0.5:
        weights = rng.choice([0, 0.5, 1, 3.25], len(true)) * rng.choice([1, 1e-200, 1e200])
    if rng.random() < 0.5:
        by = rng.choice(["a", "b", "c", "d"], len(true), p=[0.6, 0.3, 0.05, 0.05])
    with warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("ignore", UserWarning)
        patch.setattr(piles, "_LEAST_PILE", int(rng.choice([0, 4096])))
        expected = ek.evaluate(true, predicted, metrics, sample_weight=weights, by=by, **options)
        assert_same(accumulate(rng, metrics, true, predicted, weights, by, **options), expected)


SEEDS = st.integers(0, 2**32)
few = settings(max_examples=max(8, settings().max_examples // 3))


@pytest.mark.parametrize("case", CASES, ids=repr)
@few
@given(seed=SEEDS)
def test_every_metric(case, seed):
    check(seed, case.metric, *case.data(seed, N_ROWS))


def objects(rows):
    return np.fromiter(rows, object, len(rows))


def binary(seed):
    return Case("auc", "binary").data(seed, N_ROWS)


def multiclass(seed):
    return Case("auc", "multiclass").data(seed, N_ROWS)


def labels(seed):
    return Case("f1", "multiclass").data(seed, N_ROWS)


def label_lists(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(4, size=(2, N_ROWS))
    return [
        objects([rng.choice(4, size, replace=False).tolist() for size in side]) for side in sizes
    ]


def short_lists(seed):
    """Lists of labels, of which a few rows together often look like a column or like indicators."""
    rng, rows = np.random.default_rng(seed), [[0], [1], [0, 1], [1, 0]]
    sizes = np.sort(np.append(rng.integers(2, size=N_ROWS - 2), [0, 1]))
    return [objects([rows[2 * size + rng.integers(2)] for size in sizes]) for _ in range(2)]


NAMES = np.array(["ill", "well", "gone"], object)
MIXED = ["auc", "average_precision", "log_loss", "ece", "d2_brier", "f1", "mcc"]
SCENARIOS = {
    "mixed": (MIXED, binary, lambda y, p: (y, p), {}),
    "default": (None, binary, lambda y, p: (y, p), {}),
    "booleans": (MIXED, binary, lambda y, p: (y == 1, p), {}),
    "signs": (MIXED, binary, lambda y, p: (2.0 * y - 1, p), {}),
    "named": (MIXED, binary, lambda y, p: (NAMES[y], p), {"pos_label": "ill"}),
    "some scores are 0 or 1": (MIXED, binary, lambda y, p: (y, np.where(y, p, p.round())), {}),
    "two columns": (MIXED, binary, lambda y, p: (y, np.c_[1 - p, p]), {"threshold": 0.25}),
    "two named columns": (
        MIXED,
        binary,
        lambda y, p: (NAMES[y], np.c_[1 - p, p]),
        {"pos_label": "ill"},
    ),
    "two as many": (
        ["f1", "log_loss"],
        binary,
        lambda y, p: (y, np.c_[1 - p, p]),
        {"task": "multiclass"},
    ),
    "margins": (["auc", "hinge_loss", "f1"], binary, lambda y, p: (y, 9 * p - 4), {"threshold": 0}),
    "infinities": (
        ["auc", "recall"],
        binary,
        lambda y, p: (y, np.where(p > 0.8, np.inf, p)),
        {"threshold": np.inf},
    ),
    "huge integers": (
        ["auc", "f1"],
        binary,
        lambda y, p: (y, 2**62 + (16 * p).astype(int)),
        {"threshold": 2**62 + 7},
    ),
    "top one": ([ek.metric("top_k_accuracy", k=1)], binary, lambda y, p: (y, p * 1.2), {}),
    "own class": (
        [ek.metric("brier", pos_label=0), "f1"],
        binary,
        lambda y, p: (y, np.c_[1 - p, p]),
        {},
    ),
    "with errors": (["f1", "rmse", "median_ae"], binary, lambda y, p: (y, p), {}),
    "named columns": (MIXED, multiclass, lambda y, p: (NAMES[y], p), {}),
    "listed columns": (MIXED, multiclass, lambda y, p: (NAMES[y], p), {"labels": NAMES}),
    "absent column": (MIXED, multiclass, lambda y, p: (y % 2, p), {"labels": [2, 0, 1]}),
    "highest only": (["accuracy", "qwk"], multiclass, lambda y, p: (y * 3 + 1, p), {}),
    "one against one": ([ek.metric("auc", multi_class="ovo")], multiclass, lambda y, p: (y, p), {}),
    "late third class": (["f1", "kappa"], labels, lambda y, p: (NAMES[y], NAMES[p]), {}),
    "huge labels": (["f1", "qwk"], labels, lambda y, p: (y + 2**62, p + 2**62), {}),
    "half steps": (["qwk"], labels, lambda y, p: (y / 2, p / 2), {}),
    "label lists": (
        ["macro_f1", "mean_f1", "hamming_loss", "specificity"],
        label_lists,
        lambda y, p: (y, p),
        {},
    ),
    "default lists": (None, label_lists, lambda y, p: (y, objects([set(row) for row in p])), {}),
    "short lists": (["micro_f1", "macro_f1"], short_lists, lambda y, p: (y, p), {}),
    "columns of lists": (
        ["f1"],
        binary,
        lambda y, p: [objects(c[:, None].tolist()) for c in (y, p.round())],
        {},
    ),
    "ranked lists": (["map@2", "ndcg@3"], label_lists, lambda y, p: (y, p), {}),
    "multilabel scores": (
        ["auc", "micro_f1"],
        lambda s: Case("auc", "multilabel").data(s, N_ROWS),
        lambda y, p: (y, p),
        {},
    ),
    "far from zero": (["r2", "explained_variance"], labels, lambda y, p: (y + 1e9, p + 1e9), {}),
    "counts with zeros": (
        [ek.metric("d2_tweedie", power=p) for p in (-1, 0, 1)],
        labels,
        lambda y, p: (y, p + 0.5),
        {},
    ),
    "equal bins": ([ek.metric("ece", strategy="quantile")], binary, lambda y, p: (y, p), {}),
}


@pytest.mark.parametrize("name", SCENARIOS)
@few
@given(seed=SEEDS)
def test_nothing_is_guessed_from_one_batch(name, seed):
    metrics, make, convert, options = SCENARIOS[name]
    check(seed, metrics, *convert(*make(seed)), **options)


@pytest.mark.parametrize("form", ["binary", "multiclass", "multilabel"])
@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning", "ignore:The rows of")
@given(
    seed=SEEDS, bins=st.sampled_from([2, 5, 64, [-1, 0.3, 0.5]]), spread=st.sampled_from([1, 20])
)
def test_the_bracket_holds_the_exact_auc(form, seed, bins, spread):
    rng = np.random.default_rng(seed)
    true, scores = Case("auc", form).data(seed, N_ROWS)
    scores, weights, by = (scores - 0.5) * spread + 0.5, rng.random(N_ROWS), np.arange(N_ROWS) % 2
    metrics = ["auc", *(ek.metric("auc", average=way) for way in ("micro", "weighted"))]
    metrics += [ek.metric("auc", max_fpr=0.3)] * (form != "multiclass")
    kind = "score" if form == "multiclass" and spread != 1 else None
    exact = ek.evaluate(true, scores, metrics, sample_weight=weights, by=by, input=kind)
    binned = accumulate(rng, metrics, true, scores, weights, by, bins=bins, input=kind)
    for whole, found in (
        (exact, binned),
        (exact.mean, binned.mean),
        (exact.groups[1], binned.groups[1]),
    ):
        for key, estimate in found.items():
            low, high = estimate.bracket
            assert low <= whole[key] <= high
            assert low <= estimate <= high
            assert estimate.low is estimate.high is None
            assert (bins, spread) != (64, 1) or estimate == pytest.approx(whole[key])
