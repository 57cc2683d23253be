"""An accumulator's state is replaced whole, and an update costs only its batch."""

import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import evalkit as ek

RNG = np.random.default_rng(0)
Y, P, BY = RNG.integers(2, size=64), RNG.random(64), RNG.integers(3, size=64)
METRICS = ["auc", "f1", "log_loss"]


def peak_memory(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def interrupted_at(n_calls, call):
    """Whether `call` was still running when it made its nth call of a function."""
    left = iter(range(n_calls))

    def interrupt(frame, event, argument):
        if event == "call" and next(left, None) is None:
            raise KeyboardInterrupt

    before = sys.getprofile()
    sys.setprofile(interrupt)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(before)
    return False


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_anywhere_in_an_update_changes_nothing():
    accumulator = ek.Accumulator(METRICS)
    accumulator.update(Y, P, by=BY)
    before, n_calls = accumulator.to_dict(), 0
    while interrupted_at(n_calls, lambda: accumulator.update(Y, P, by=BY)):
        assert accumulator.to_dict() == before
        n_calls += 5
    assert n_calls > 50
    assert accumulator.n_rows == 128


def test_threads_may_update_read_and_store_one_accumulator():
    accumulator = ek.Accumulator({"auc": "auc", "right": ek.metric("accuracy", normalize=False)})
    right, auc = ((P >= 0.5) == Y).sum(), ek.roc_auc_score(Y, P)

    def work(number):
        accumulator.update(Y, P)
        if number % 20 == 0:
            report = pickle.loads(pickle.dumps(accumulator)).result()
            assert (report["right"], report["auc"]) == (right * report.n_rows / 64, auc)

    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(400)))
    finally:
        sys.setswitchinterval(before)
    assert (accumulator.n_rows, accumulator.result()["right"]) == (400 * 64, 400 * right)


@pytest.mark.parametrize("is_declared", [False, True], ids=["seen", "in labels"])
@pytest.mark.parametrize("are_new", [False, True], ids=["known classes", "new classes"])
def test_an_update_does_not_copy_all_the_classes(are_new, is_declared):
    n_classes = 100_000
    labels = range(2 * n_classes) if is_declared else None
    accumulator = ek.Accumulator("accuracy", labels=labels)
    accumulator.update(np.arange(n_classes), np.arange(n_classes))
    accumulator.update(Y, Y)
    batches = [np.arange(8) + are_new * (n_classes + 8 * number) for number in range(20)]
    peak = peak_memory(lambda: [accumulator.update(batch, batch) for batch in batches])
    assert peak < 4 * n_classes  # a list of them takes eight bytes each
    assert accumulator.result()["accuracy"] == 1


@pytest.mark.parametrize(
    "evaluate",
    [
        lambda marks: fed(marks, "mean_f1", ci=0.9, n_resamples=5).result(),
        lambda marks: ek.from_dict(fed(marks, "micro_f1", ci=0.9).to_dict()),
        lambda marks: fed(marks, None).result(),
        lambda marks: ek.cross_validate(lambda X, y, X_test: X_test, marks, marks, "micro_f1").oof,
    ],
    ids=["intervals", "checkpoint", "default metrics", "folds"],
)
@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning", "ignore:The interval has no")
def test_sparse_indicators_stay_sparse(evaluate):
    marks = sparse.eye_array(1000, 100_000, dtype=np.int8, format="csr")
    assert peak_memory(lambda: evaluate(marks)) < 50e6  # a dense copy takes twice that


def fed(marks, metrics, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for rows in (slice(900), slice(900, None)):
        accumulator.update(marks[rows], marks[rows])
    return accumulator


@pytest.mark.parametrize(
    ("metric", "true", "predicted"),
    [
        ("auc", Y, P),
        ("mae", P, P[::-1]),
        ("log_loss", BY, RNG.dirichlet([1, 1, 1], 64)),
        ("hamming_loss", np.c_[Y, BY > 0, BY > 1], RNG.random((64, 3))),
    ],
)
def test_a_squeezed_last_batch_is_one_row(metric, true, predicted):
    accumulator = ek.Accumulator(metric)
    accumulator.update(true[:-1], predicted[:-1], P[:-1], BY[:-1])
    accumulator.update(*(column[-1:].squeeze() for column in (true, predicted, P, BY)))
    assert str(accumulator.result()) == str(
        ek.evaluate(true, predicted, metric, sample_weight=P, by=BY)
    )


@pytest.mark.parametrize("container", [dict, pd.DataFrame])
def test_the_columns_of_by_go_by_name(container):
    first, second = ek.Accumulator("accuracy"), ek.Accumulator("accuracy")
    first.update([0, 1], [0, 1], by=container({"from": ["en"] * 2, "to": ["fr"] * 2}))
    for accumulator in (second, first):
        accumulator.update([0, 1], [1, 0], by=container({"to": ["fr"] * 2, "from": ["en"] * 2}))
    assert {key: group.n_rows for key, group in first.result().groups.items()} == {("en", "fr"): 4}


def test_a_batch_that_weighs_nothing_still_brings_its_labels():
    true, predicted, weights = [{"x"}, {"y", "z"}], [{"x", "w"}, {"y"}], [1, 0]
    accumulator = ek.Accumulator("hamming_loss")
    for row in range(2):
        accumulator.update(*(column[row : row + 1] for column in (true, predicted, weights)))
    assert accumulator.result()["hamming_loss"] == 1 / 4


@pytest.mark.parametrize("options", [{}, {"ci": 0.9, "n_resamples": 20}], ids=["sums", "rows"])
@pytest.mark.filterwarnings("ignore:Too few")
def test_lists_of_one_label_may_come_before_longer_ones(options):
    true, predicted = [[4], [7], [4, 7], []], [[7], [7], [4], [2]]
    accumulator = ek.Accumulator("micro_f1", **options)
    accumulator.update(true[:2], predicted[:2])
    accumulator.update(true[2:], predicted[2:])
    assert accumulator.result()["micro_f1"] == ek.micro_f1(true, predicted) == 0.5


@pytest.mark.parametrize("n_rows", [1024, 1025])
@pytest.mark.parametrize("shares", [(0.3, 0.6), (0.3, 0), (0.3, 1), (0, 0.6), (1, 1)])
def test_short_and_long_batches_of_two_classes_count_alike(n_rows, shares):
    true, predicted = (shares > np.random.default_rng(1).random((2, n_rows)).T).T.astype(int)
    metrics, accumulator = ["accuracy", "f1", "mcc"], ek.Accumulator(["accuracy", "f1", "mcc"])
    for batch in [(true, predicted), ([0, 1, 1], [1, 1, 0])]:
        accumulator.update(*batch)
    whole = ek.evaluate([*true, 0, 1, 1], [*predicted, 1, 1, 0], metrics)
    assert str(accumulator.result()) == str(whole)
