"""Memory grows with the data, never with classes squared or with padding."""

import contextlib
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import evalkit as ek

from oracles import quietly
from samples import cases


@contextlib.contextmanager
def at_most(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def many_classes():
    true = np.arange(200_000) % 100_000
    return true, np.where(true % 4 == 0, true[::-1], true)


@pytest.mark.parametrize("case", cases("label", forms=["multiclass"]), ids=repr)
def test_100_000_classes(case, many_classes):
    with at_most(60):
        assert 0 < quietly(case.metric, *many_classes) <= 1


def test_report_of_100_000_classes(many_classes):
    with at_most(120):
        assert ek.classification_report(*many_classes, zero_division=0).count("\n") == 100_006


def test_an_id_column_as_labels():
    ids = np.random.default_rng(0).integers(2**62, size=100_000)
    with at_most(60):
        assert ek.accuracy_score(ids, ids) == 1
        with pytest.raises(ValueError, match=r"100,000 classes \(.* and 99,992 more\)"):
            ek.f1_score(ids, ids)
        with pytest.raises(ValueError, match="100,000 classes"):
            ek.log_loss(ids, np.full(len(ids), 0.5))
        with pytest.raises(ValueError, match="task="):
            ek.evaluate(ids, ids)


@pytest.mark.parametrize("case", cases("label", forms=["multilabel"]), ids=repr)
def test_sparse_labels_stay_sparse(case):
    true = sparse.eye_array(100_000, format="csr", dtype=np.int8)
    better = case.metric.greater_is_better
    expected = pytest.approx(1 / 100_000) if better is None else case.metric.bounds[better]
    with at_most(60):
        assert quietly(case.metric, true, true) == expected


def test_limits_on_classes(many_classes):
    with at_most(40), pytest.raises(ValueError, match=r"at most 25,000.*classification_report"):
        ek.confusion_matrix(*many_classes)
    assert ek.confusion_matrix(*many_classes, labels=[1, 2]).tolist() == [[2, 0], [0, 2]]
    scores = np.full((2, 2_001), 1 / 2_001)
    with at_most(2), pytest.raises(ValueError, match=r"at most 2,000.*'ovr'"):
        ek.roc_auc_score([0, 1], scores, labels=range(2_001), multi_class="ovo")


@pytest.mark.parametrize("k", [10, 10**12])
def test_one_long_query_does_not_pad_the_others(k):
    n = 100_000
    lists = [[1]] * n + [list(range(n))]
    with at_most(60):
        assert ek.evaluate(lists, lists, [f"map@{k}", f"ndcg@{k}"]) == {
            f"map@{k}": 1,
            f"ndcg@{k}": 1,
        }


def test_memory_of_the_fast_paths(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "2")
    rng = np.random.default_rng(0)
    true, scores = rng.integers(2, size=5_000_000), rng.random(5_000_000)
    with at_most(4):
        ek.f1_score(true, true)
    with at_most(20 * 5):
        ek.roc_auc_score(true, scores)


def test_a_categorical_is_never_made_into_a_string_for_each_row():
    column = pd.Series(pd.Categorical.from_codes(np.arange(2_000_000) % 3, ["a", "b", "c"]))
    with at_most(12):
        assert ek.macro_f1(column, column) == ek.evaluate(column, column)["f1"] == 1
