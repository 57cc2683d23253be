"""Folds cost no more for many classes than for many rows."""

import time
from collections import Counter

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import evalkit as ek


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_class_for_each_row():
    ids, start = np.arange(40_000), time.process_time()
    X = ids[:, None]
    run = ek.cross_validate(lambda X, y, new: new[:, 0], X, ids, "accuracy", X_test=X, folds=2)
    assert (run.test_pred == ids).all()
    assert time.process_time() - start < 5  # a fifth of a second, unless it is quadratic


def test_a_score_for_each_id_is_refused():
    ids = np.arange(60_000)
    with pytest.raises(ValueError, match=r"60,000 classes in 60,000 rows.*29 GB"):
        ek.cross_validate(DummyClassifier(), ids[:, None], ids, "accuracy")


def test_the_vote_goes_to_the_commonest_label_and_then_to_the_earliest():
    answers = np.random.default_rng(0).choice([*"abcde"], (6, 200))
    rows, truth = np.arange(200), np.resize([*"abcde"], 200)

    def learn(X, y, new):
        (fold,) = set(range(6)) - set(X % 6)
        return answers[fold, new]

    run = ek.cross_validate(learn, rows, truth, "accuracy", X_test=rows, folds=rows % 6)
    assert run.test_pred.tolist() == [Counter(row).most_common(1)[0][0] for row in answers.T]


def test_fold_ids_in_a_tensor():
    torch = pytest.importorskip("torch")
    values = np.linspace(0, 1, 6)
    folds = torch.tensor([0, 0, 1, 1, 2, 2])
    run = ek.cross_validate(
        lambda X, y, new: [y[-1]] * len(new), values, values, "mae", folds=folds
    )
    assert run.oof == pytest.approx([1, 1, 1, 1, 0.6, 0.6])
