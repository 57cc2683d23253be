"""With ids, any batches that cover the rows, however often, give what `evaluate` gives on them."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special

import evalkit as ek

from samples import CASES

N_ROWS = 41
STORES = [
    lambda own: own,
    lambda own: pickle.loads(pickle.dumps(own)),
    lambda own: ek.from_dict(json.loads(json.dumps(own.to_dict(), allow_nan=False))),
]


def take(column, rows):
    return [column[row] for row in rows] if isinstance(column, list) else column[rows]


def accumulate(seed, metrics, columns, ids=None, **options):
    """Workers get every row and half as many again, in random batches, and merge in any order."""
    rng = np.random.default_rng(seed)
    n_rows = np.shape(columns["y_true"])[0] if hasattr(columns["y_true"], "shape") else N_ROWS
    ids = np.arange(n_rows) if ids is None else ids
    rows = rng.permutation(np.append(np.arange(n_rows), rng.integers(n_rows, size=n_rows // 2)))
    workers = [ek.Accumulator(metrics, **options) for _ in range(3)]
    for batch in np.split(rows, np.sort(rng.integers(len(rows), size=4))):
        given = {name: take(column, batch) for name, column in columns.items()}
        workers[rng.integers(len(workers))].update(**given, ids=take(ids, batch))
    while len(workers) > 1:
        first, second = (workers.pop(rng.integers(len(workers))) for _ in range(2))
        workers.append(STORES[rng.integers(3)](first) + second)
    return workers[0]


def check(seed, metrics, true, predicted, sides=None, ids=None, **options):
    sides = sides or {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ek.UndefinedMetricWarning)
        expected = ek.evaluate(true, predicted, metrics, **sides, **options)
        columns = {"y_true": true, "y_pred": predicted, **sides}
        accumulator = accumulate(seed, metrics, columns, ids, **options)
        found = accumulator.result()
    assert (found.n_rows, found.n_ignored) == (expected.n_rows, expected.n_ignored)
    assert accumulator.n_rows == (len(true) if "query" in sides else expected.n_rows)
    assert sorted(found._notes) == sorted(expected._notes)
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=1e-9, atol=1e-12)


def weights_and_groups(rng):
    return {"sample_weight": rng.choice([0, 0.5, 3], N_ROWS), "by": rng.choice([*"ab"], N_ROWS)}


@pytest.mark.parametrize("form", sorted({case.form for case in CASES}))
def test_every_metric(form):
    for seed, case in enumerate(case for case in CASES if case.form == form):
        sides = weights_and_groups(np.random.default_rng(seed)) if seed % 3 == 0 else None
        check(seed, case.metric, *case.data(seed, N_ROWS), sides)


def many_scores(seed, n_classes=20):
    rng = np.random.default_rng(seed)
    true, logits = rng.permutation(N_ROWS) % n_classes, rng.normal(size=(N_ROWS, n_classes))
    logits[np.arange(N_ROWS), true] += 2
    return rng, true, logits


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("input", ["logit", None])  # without it, batches wait for every class
def test_rows_of_many_scores(seed, input):
    rng, true, logits = many_scores(seed)
    scores = logits if input else special.softmax(logits, axis=1)
    true = true if input else np.array([*"abcdefghijklmnopqrst"])[true]
    metrics = ["accuracy", "macro_f1", "log_loss", "brier", "ece", "d2_log_loss", "top_k_accuracy"]
    metrics += ["map@3", "ndcg@5", "hinge_loss"] if input else []
    sides = weights_and_groups(rng) if seed % 2 else None
    check(seed, metrics, true, scores, sides, input=input, per_class=seed == 2)


@pytest.mark.parametrize(
    "metrics", [["auc", "log_loss"], None, ek.row_metric(lambda y, p: p[:, 0], needs="proba")]
)
def test_many_scores_that_must_be_kept(metrics, monkeypatch):
    monkeypatch.setitem(globals(), "STORES", STORES[:1] * 3)
    _, true, logits = many_scores(0)
    check(0, metrics, true, logits, input="logit", task="multiclass")


@pytest.mark.parametrize("shape", [(64,), (8, 8)], ids=["rows", "tokens"])
def test_logits_are_not_kept(shape):
    rng = np.random.default_rng(0)
    task = "tokens" if len(shape) == 2 else None
    sizes = []
    for n_classes in (50, 2000):
        accumulator = ek.Accumulator(["accuracy", "log_loss"], input="logit", task=task)
        for ids in np.arange(4 * shape[0]).reshape(4, -1):
            logits = rng.normal(size=(*shape, n_classes)).astype(np.float32)
            accumulator.update(rng.integers(50, size=shape), logits, ids=ids)
        sizes.append(len(pickle.dumps(accumulator)))
    assert sizes[1] < sizes[0] + 8 * 256 < 256 * 50 * 4


@pytest.mark.parametrize("seed", range(2))
def test_intervals_are_those_of_the_rows_in_order(seed):
    rng = np.random.default_rng(seed)
    true, scores = rng.integers(2, size=N_ROWS), rng.random(N_ROWS)
    sides = {"clusters": np.arange(N_ROWS) // 2} if seed else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of so few rows
        check(seed, ["f1", "average_precision"], true, scores, sides, ci=0.9, n_resamples=50)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [3, 20])
def test_ignored_rows_count_once(seed, n_classes):
    rng, true, logits = many_scores(seed, n_classes)
    true[rng.random(N_ROWS) < 0.5] = -100
    check(seed, ["accuracy", "log_loss"], true, logits, input="logit")


def test_a_worker_whose_rows_are_all_ignored():
    first, second = (ek.Accumulator("accuracy", ignore_label=9) for _ in range(2))
    first.update([9, 9], [0, 0], ids=[0, 1])
    second.update([9, 1, 0], [0, 1, 1], ids=[1, 2, 3])
    for store in STORES:
        for report in ((store(first) + second).result(), (second + store(first)).result()):
            assert (report["accuracy"], report.n_rows, report.n_ignored) == (0.5, 2, 2)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_rows_and_lists(seed):
    rng = np.random.default_rng(seed)
    marks = rng.random((2, N_ROWS, 6)) < 0.4
    check(seed, ["micro_f1", "hamming_loss"], *map(sparse.csr_array, marks.astype(int)))
    sets = [[set(np.flatnonzero(row).tolist()) for row in side] for side in marks]
    check(seed, ["micro_f1", "macro_f1"], *sets)
    check(seed, ["map@3"], sets[0], [rng.permutation(6)[:4].tolist() for _ in range(N_ROWS)])


@pytest.mark.parametrize("seed", range(4))
def test_a_long_table(seed):
    rng = np.random.default_rng(seed)
    query = np.arange(N_ROWS) % 5
    sides = {"query": query, "by": query % 2, "sample_weight": query + 1.0}
    grades, scores = rng.integers(3, size=N_ROWS), rng.integers(6, size=N_ROWS) / 8
    check(seed, ["ndcg@2", "mrr@3"], grades, scores, sides, ties="first" if seed % 2 else "average")


def test_queries_in_dicts():
    accumulator = ek.Accumulator("mrr@2")
    accumulator.update({"a": [1], "b": [2]}, {"b": [2, 1], "a": [2, 1]}, ids=["a", "b"])
    accumulator.update({"c": [3], "a": [1]}, {"a": [2, 1], "c": [1, 2]}, ids=["c", "a"])
    assert accumulator.result()["mrr@2"] == 0.5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("task", "shape"), [("tokens", (6,)), ("segmentation", (4, 5))])
def test_sequences_and_masks(seed, task, shape):
    rng = np.random.default_rng(seed)
    true, logits = rng.integers(3, size=(N_ROWS, *shape)), rng.normal(size=(N_ROWS, *shape, 3))
    true[rng.random(true.shape) < 0.3] = -100
    true[3] = -100
    sides = weights_and_groups(rng) if seed % 2 else None
    options = {"task": task, "ignore_label": -100}
    check(seed, None, true, logits.argmax(-1), sides, **options)
    metrics = ["macro_f1", "log_loss", "ece", "auc"]
    check(seed, metrics, true, logits, sides, input="logit", class_axis=-1, **options)


def test_a_sequence_may_be_padded_and_masked_otherwise_when_it_comes_again():
    first, second = (ek.Accumulator("accuracy", task="tokens") for _ in range(2))
    first.update([[1, -100], [2, 2]], [[1, 0], [2, 0]], ids=[0, 2])
    second.update([[0, 0, 1], [-100, 2, -100]], [[0, 0, 0], [0, 0, 0]], ids=[1, 0])
    assert (first + second).result()["accuracy"] == pytest.approx(4 / 6)


def scenes(rng):
    true, found = [], []
    for n_boxes in rng.integers(4, size=N_ROWS):
        corners = rng.integers(50, size=(n_boxes, 2))
        boxes, labels = np.hstack([corners, corners + 20]), rng.integers(2, size=n_boxes)
        true.append({"boxes": boxes, "labels": labels})
        moved = boxes + rng.integers(8, size=boxes.shape)
        found.append({"boxes": moved, "labels": labels, "scores": rng.integers(1, 4, n_boxes) / 4})
    return true, found


@pytest.mark.parametrize("seed", range(2))
def test_boxes_whose_tied_scores_go_by_the_order_of_the_images(seed):
    check(seed, None, *scenes(np.random.default_rng(seed)), task="detection", box_format="xyxy")


@pytest.mark.parametrize(
    "ids",
    [
        [f"{row:02}.png" for row in range(N_ROWS)],
        [(row // 7, f"p{row % 7}") for row in range(N_ROWS)],
        np.arange(N_ROWS, dtype=np.uint64) + np.uint64(2**63 - 9),
        np.arange(N_ROWS, dtype=np.float32)[:, None],
        np.arange(N_ROWS).astype("M8[D]"),
        pd.Index(np.arange(N_ROWS) - 5),
        pl.Series(np.arange(N_ROWS)).cast(pl.String),
    ],
    ids=["text", "pairs", "hashes", "floats", "dates", "pandas", "polars"],
)
def test_kinds_of_ids(ids):
    check(0, "mae", *np.random.default_rng(0).random((2, N_ROWS)), ids=ids)


def test_the_first_prediction_counts():
    accumulator = ek.Accumulator(["accuracy", "macro_f1"])
    accumulator.update([*"abca"], [*"abcz"], ids=[0, 1, 2, 0])
    accumulator.update("b", "a", ids=1)  # squeezed
    assert dict(accumulator.result()) == {"accuracy": 1, "macro_f1": 1}
    assert (accumulator + accumulator).n_rows == accumulator.n_rows == 3
    accumulator.reset()
    accumulator.update([*"ab"], [*"ba"], ids=[0, 1])
    assert accumulator.result()["accuracy"] == 0


KINDS = ["labels", "numbers", "digested", "tokens", "ranked tokens", "masks", "lists", "boxes"]


def epoch(kind, number):
    """An accumulator, the truth, and predictions that change as little as they can by `number`."""
    rng = np.random.default_rng(0)
    if kind == "boxes":
        true, found = scenes(rng)
        found = [own | {"scores": own["scores"] ** number} for own in found]
        return ek.Accumulator(task="detection", box_format="xyxy"), true, found
    if kind == "lists":
        runs = [{"a": 0.5, "b": 0.5, "c": 0.4 * number}] * N_ROWS
        return ek.Accumulator("map@3"), [{"a"}] * N_ROWS, runs
    if kind == "masks":
        masks = rng.integers(3, size=(N_ROWS, 4, 5))
        return ek.Accumulator("dice", task="segmentation"), masks, np.roll(masks, number, 2)
    shape, n_classes = ((N_ROWS, 6), 5) if "tokens" in kind else ((N_ROWS,), 20)
    true = rng.integers(n_classes, size=shape)
    logits = rng.normal(size=(*shape, n_classes)) * number  # the same classes, more confidently
    metric, options, predicted = {
        "labels": ("accuracy", {}, np.where(np.arange(len(logits)) == 9, number, true.T).T),
        "numbers": ("mae", {}, 1e4 + logits[:, 0]),
        "digested": ("log_loss", {"input": "logit"}, logits),
        "tokens": ("perplexity", {"input": "logit", "shift": False}, logits),
        "ranked tokens": ("auc", {"input": "logit", "shift": False}, logits),
    }[kind]
    return ek.Accumulator(metric, **options), true, predicted


def fed(kind, *passes):
    """An accumulator that got these rows of these epochs."""
    accumulator = epoch(kind, 1)[0]
    for number, rows in passes:
        accumulator.update(*(take(side, rows) for side in epoch(kind, number)[1:]), ids=rows)
    return accumulator


SECOND_EPOCH = r"came again.*reset\(\).*ids=\[index, epoch\]"


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_epoch_is_refused_but_no_retry(kind):
    rows = np.arange(N_ROWS)
    expected = pytest.approx(dict(fed(kind, (1, rows)).result()), nan_ok=True)
    assert dict(fed(kind, (1, rows), (1, rows[:9]), (1, rows[9:])).result()) == expected
    assert dict(fed(kind, (1, rows), (2, rows[:32])).result()) == expected  # under dropout
    accumulator = fed(kind, (1, rows), (2, rows[2:]))
    before = accumulator.to_dict()
    with pytest.raises(ek.AmbiguousInputError, match=f"39 of the 41 ids {SECOND_EPOCH}"):
        accumulator.result()
    assert accumulator.to_dict() == before


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("store", STORES)
def test_merges_and_checkpoints_do_not_hide_a_second_epoch(store, is_shuffled):
    rows = np.arange(N_ROWS)
    later = np.random.default_rng(0).permutation(rows) if is_shuffled else rows
    whole = fed("labels")
    for rank in range(4):
        whole = store(whole + fed("labels", (1, rows[rank::4]), (2, later[rank::4])))
    with pytest.raises(ek.AmbiguousInputError, match=SECOND_EPOCH):
        whole.result()


@pytest.mark.parametrize(("n_rows", "n_processes"), [(1, 8), (3, 8), (16, 32), (33, 32), (41, 2)])
def test_padding_under_dropout_is_no_second_epoch(n_rows, n_processes):
    padded = np.arange(n_rows + -n_rows % n_processes) % n_rows
    shares = enumerate(padded.reshape(-1, n_processes).T, 1)
    assert sum(fed("numbers", share) for share in shares).result().n_rows == n_rows


@pytest.mark.parametrize(
    "ids", [lambda i, e: [i, e], lambda i, e: (f"e{e}", i), lambda i, e: {"row": i, "epoch": e}]
)
def test_epochs_that_all_count(ids):
    accumulator, index = ek.Accumulator("mae"), np.arange(5)
    for number in (1, 2):
        accumulator.update(index, index + number, ids=ids(index, number))
    assert accumulator.result()["mae"] == 1.5


def test_copies_that_differ_by_rounding_are_no_second_epoch():
    true, predicted = np.random.default_rng(0).normal(size=(2, N_ROWS))
    first, second = ek.Accumulator("mae"), ek.Accumulator("mae")
    first.update(true, predicted, ids=range(N_ROWS))
    second.update(true, predicted.astype(np.float16), ids=range(N_ROWS))
    assert (first + second).result()["mae"] == pytest.approx(np.abs(true - predicted).mean())


def test_collated_columns_in_a_batch_with_as_many_rows():
    accumulator = ek.Accumulator("accuracy")
    accumulator.update([1, 1, 0], [1, 1, 1], ids=[("a", "a", "b"), np.array([0, 1, 0])])
    accumulator.update([0, 1], [0, 1], ids=[("b", "a"), np.array([1, 0])])
    assert (accumulator.n_rows, accumulator.result()["accuracy"]) == (4, 0.75)


def test_buffers_may_be_reused():
    for query in (None, [0, 0]):
        accumulator = ek.Accumulator("mrr@2" if query else "auc")
        true, scores, ids = np.array([0, 1]), np.array([0.2, 0.7]), np.array([0, 1])
        accumulator.update(true, scores, ids=ids, query=query)
        true[:], scores[:], ids[:] = 0, 0.5, 0
        assert [*accumulator.result().values()] == [1]


def test_ids_that_start_anew_are_refused():
    rng = np.random.default_rng(0)
    for options, batches in (
        ({}, [(rng.integers(2, size=8), rng.random(8)) for _ in range(2)]),
        ({"task": "tokens"}, [rng.integers(5, size=(2, 8, 9)) for _ in range(2)]),
        ({"task": "detection", "box_format": "xyxy"}, [scenes(rng) for _ in range(2)]),
    ):
        first, second = (ek.Accumulator(**options) for _ in range(2))
        for worker, (true, predicted) in zip((first, second), batches):
            worker.update(true, predicted, ids=range(len(true)))
        with pytest.raises(ValueError, match=r"differ in y_true.*index in the whole data set"):
            first + second
        first.update(true, predicted, ids=range(len(true)))
        with pytest.raises(ValueError, match="differ in y_true"):
            first.result()


def test_ids_of_other_things_than_rows_are_refused():
    accumulator = ek.Accumulator("mrr@2")
    accumulator.update([1, 1], [0.1, 0.2], query=["a", "b"], ids=["doc", "doc"])
    with pytest.raises(ValueError, match=r"'doc' for rows that differ in query.*\[query, item\]"):
        accumulator.result()
    accumulator = ek.Accumulator("accuracy")
    accumulator.update([1, 1], [1, 0], by=["clean", "blurred"], ids=[7, 7])
    with pytest.raises(ValueError, match="7 for rows that differ in by"):
        accumulator.result()


def test_a_bad_batch_changes_nothing():
    plain, accumulator = ek.Accumulator("log_loss"), ek.Accumulator("log_loss")
    true, scores = np.array([0, 1]), np.array([0.2, 0.7])
    plain.update(true, scores)
    accumulator.update(true, scores, ids=[0, 1])
    before = accumulator.to_dict()
    for call, message in (
        (lambda: accumulator.update(true, scores), "Some batches have ids"),
        (lambda: plain.update(true, scores, ids=[2, 3]), "Some batches have ids"),
        (lambda: plain + accumulator, "Some batches have ids"),
        (lambda: accumulator + plain, "Some batches have ids"),
        (lambda: accumulator.update(true, scores, ids=[2]), "ids has 1"),
        (lambda: accumulator.update(true, scores, ids=["2", "3"]), "ids holds"),
        (lambda: accumulator.update(true, scores, ids=[2, np.nan]), "ids has"),
        (lambda: accumulator.update(true, scores * 9, ids=[2, 3]), "y_pred"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert accumulator.to_dict() == before


@pytest.mark.parametrize("seed", range(3))
def test_entities(seed):
    rng = np.random.default_rng(seed)
    tags = np.array(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])
    codes, logits = rng.integers(5, size=(N_ROWS, 7)), rng.normal(size=(N_ROWS, 7, 5))
    lengths = rng.integers(1, 8, size=N_ROWS)
    true, predicted = (
        [tags[row[:n]].tolist() for row, n in zip(side, lengths)]
        for side in (codes, logits.argmax(-1))
    )
    sides = weights_and_groups(rng) if seed == 1 else None
    check(seed, ["entity_f1", "accuracy"], true, predicted, sides, per_class=seed == 2)
    check(seed, None, true, predicted, task="tokens")
    codes[np.arange(7) >= lengths[:, None]] = -100
    labels = dict(enumerate(tags.tolist()))
    check(seed, ["entity_f1", "log_loss"], codes, logits, sides, labels=labels, input="logit")


@pytest.mark.parametrize("seed", range(3))
def test_perplexity(seed):
    rng = np.random.default_rng(seed)
    tokens, logits = rng.integers(30, size=(N_ROWS, 7)), rng.normal(size=(N_ROWS, 7, 30))
    tokens[np.arange(7) > rng.integers(8, size=(N_ROWS, 1))] = -100
    check(seed, ["perplexity", "top5_accuracy"], tokens, logits, input="logit", shift=True)
    check(seed, ["perplexity", "top5_accuracy"], tokens[:, 1], logits[:, 0], input="logit")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [3, 20])
@pytest.mark.parametrize("input", ["logit", None])
def test_soft_truth_that_only_some_batches_show(seed, n_classes, input):
    rng, true, logits = many_scores(seed, n_classes)
    truth = np.eye(n_classes)[true]
    truth[rng.integers(N_ROWS)] = 1 / n_classes
    scores = logits if input else special.softmax(logits, axis=1)
    check(seed, "log_loss", truth, scores, input=input, task="multiclass")


@pytest.mark.parametrize("seed", range(2))
def test_graded_rows(seed):
    rng = np.random.default_rng(seed)
    passed, query = rng.random((N_ROWS, 4)) < 0.4, np.arange(N_ROWS) % 7
    for metrics, columns in (
        (["mean", "pass@2"], {"y_pred": passed}),
        (["mean", "pass@2"], {"y_pred": passed[:, 0], "query": query}),
    ):
        expected = ek.evaluate(None, metrics=metrics, **columns)
        first, second = ek.Accumulator(metrics), ek.Accumulator(metrics)
        for worker, rows in ((first, np.arange(30)), (second, np.arange(20, N_ROWS))):
            worker.update(None, **{name: own[rows] for name, own in columns.items()}, ids=rows)
        assert dict((second + first).result()) == pytest.approx(dict(expected))


def test_graded_rows_may_be_sampled_again_but_ids_may_not_start_anew():
    marks = np.random.default_rng(0).random((2, 20)) < 0.5
    first, padded, anew = (ek.Accumulator("mean") for _ in range(3))
    first.update(None, marks[0], ids=range(20))
    padded.update(None, [True, not marks[0, 0]], ids=[20, 0])
    assert (first + padded).result()["mean"] == pytest.approx((marks[0].sum() + 1) / 21)
    anew.update(None, marks[1], ids=range(20))
    with pytest.raises(ValueError, match="index in the whole data set"):
        first + anew


def with_ids_as_stored():
    """What made the samples in tests/stored/release-0.3/ids.json, and a batch to go on with."""
    true = np.where(np.arange(6) == 1, -100, np.arange(6))
    logits = (np.arange(6 * 17).reshape(6, 17) * 5 % 11) / 4
    tokens = true[:4].reshape(2, 2), logits[:4].reshape(2, 2, 17)
    options = {"input": "logit"}
    return {
        "rows": (["mae"], {}, np.arange(6.0), logits[:, 1]),
        "digested": (["accuracy", "log_loss"], options, true, logits),
        "tokens": (["accuracy", "log_loss"], options | {"task": "tokens"}, *tokens),
    }


@pytest.mark.parametrize("name", with_ids_as_stored())
def test_a_stored_checkpoint_still_knows_its_ids(name):
    stored = json.loads((Path(__file__).parents[2] / "stored/release-0.3/ids.json").read_text())
    metrics, options, true, predicted = with_ids_as_stored()[name]
    accumulator = ek.from_dict(stored[name])
    assert accumulator.n_rows
    accumulator.update(true[1:], predicted[1:], ids=range(1, len(true)))
    found, expected = accumulator.result(), ek.evaluate(true, predicted, metrics, **options)
    assert dict(found) == pytest.approx(dict(expected))
    assert (found.n_rows, found.n_ignored) == (expected.n_rows, expected.n_ignored)
