"""A metric that release 0.1 stored keeps its name and its values, alone and in an accumulator.

The sample holds what that release computed. It was written by running this file on that release.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

STORED = Path(__file__).parent / "metrics" / "format-1.pickle"

GROUPS = [0, 0, 0, 1, 1, 1]
EMPTY = [[1, 0, 0], [0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 1, 0], [1, 0, 0]]
SCORES = [[0.6, 0.2, 0.2], [0.4, 0.4, 0.2], [0.2, 0.4, 0.4]] * 2
# Data on which some default has changed since, with the metrics that show it.
CASES = [
    ([0] * 6, [0, 1, 0, 0, 0, 0], ["recall", "neg_f1", "mcc", "youden_j"]),
    ([1] * 6, [1] * 6, ["fpr", "specificity", "npv"]),
    ([0, 1, 2, 0, 1, 1], [0, 1, 2, 0, 1, 3], ["macro_f1", "recall_macro"]),
    ([1, 2, 5, 5, 1, 2], [1, 5, 5, 2, 2, 2], ["kappa(weights='linear')"]),
    (EMPTY, EMPTY, ["mean_f1", "macro_f1", "jaccard_samples", "precision_samples"]),
    (EMPTY, SCORES, ["auc", "average_precision", "ks", "recall@50%", "lift@50%"]),
    (EMPTY, SCORES, ["ndcg", "label_ranking_average_precision", "label_ranking_loss"]),
    ([1, 0, 1, 2, 0, 1], SCORES, ["top_k_accuracy(k=1)"]),
    ([0, 1.5, 2.5, 3.5, 3.5, 3.5], [0.5, 1.5, 2, 3, 4, 3.5], ["mape", "r2", "d2_tweedie"]),
    ([2.5] * 6, [2.5, 3, 4, 2.5, 2.5, 2.5], ["r2", "explained_variance", "d2_absolute_error"]),
    ([[1], [], [2, 3]] * 2, [[1, 2], [1, 2], [3, 4]] * 2, ["map@2", "recall@2", "ndcg@2"]),
]
FLAT = [(name, true, predicted) for true, predicted, names in CASES for name in names]


def numbers_of(report):
    (key,) = report
    return [float(part[key]) for part in (report, *report.groups.values())]


def values_of(metric, half_fed, true, predicted):
    """Called by itself, in a report with groups, and in batches that began earlier."""
    half_fed.update(true[4:], predicted[4:], by=GROUPS[4:])
    report = ek.evaluate(true, predicted, metric, by=GROUPS)
    return [metric(true, predicted), *numbers_of(report), *numbers_of(half_fed.result())]


def sample_of(name, true, predicted):
    metric = ek.metric(name)
    half_fed = ek.Accumulator(metric)
    half_fed.update(true[:4], predicted[:4], by=GROUPS[:4])
    stored = pickle.dumps((metric, half_fed))
    return stored, metric.name, values_of(metric, half_fed, true, predicted)


@pytest.mark.parametrize("at", range(len(FLAT)), ids=[name for name, *_ in FLAT])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_goes_on_as_it_began(at):
    stored, name, expected = pickle.loads(STORED.read_bytes())[at]
    metric, half_fed = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert metric.name == name
    np.testing.assert_allclose(values_of(metric, half_fed, *FLAT[at][1:]), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_metric_stored_now_keeps_the_present_defaults():
    assert np.isnan(pickle.loads(pickle.dumps(ek.metric("recall")))([0, 0], [0, 1]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    STORED.write_bytes(pickle.dumps([sample_of(*case) for case in FLAT], protocol=4))
