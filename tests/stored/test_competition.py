"""Stored samples of blends, row metrics, targets and cross-validations with all their parts."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

STORED = Path(__file__).parent / "competition"
TRUE = np.arange(12.0)
MODELS = {"a": TRUE + np.resize([1, 2, -1], 12), "b": TRUE - np.resize([2, 1], 12)}


def echo(train, y, test):
    return test


def results():
    return {
        "blend": ek.blend(TRUE, MODELS, "rmse", folds=2),
        "report": ek.evaluate(TRUE, MODELS["a"], "bias"),
        "comparison": ek.compare(TRUE, MODELS, "bias"),
        "folds": ek.cross_validate(echo, TRUE + 1, TRUE, "bias", folds=2, repeats=2, X_test=TRUE),
        "row metric": ek.row_metric(np.subtract, needs="value", target=1, then=np.negative),
        "mase": ek.metric("mase", y_train={"a": [0, 2]}, series=["a"] * 12),
    }


def test_pickles_open_whole():
    stored, fresh = pickle.loads((STORED / "results.pickle").read_bytes()), results()
    expected = {name: str(found) for name, found in fresh.items()}
    # A stored run keeps the pooled value that it had, and the line that says what that is.
    title, _, *table = expected["folds"].splitlines()
    expected["folds"] = "\n".join([title, "Pooled: each row's mean over the repeats", *table])
    # It did not store how its rows were clustered, so it prints no guess at the rows needed.
    expected["comparison"] = expected["comparison"].partition(" About ")[0]
    assert {name: str(found) for name, found in stored.items()} == expected
    for name in ("row metric", "mase"):
        assert stored[name](TRUE, MODELS["a"]) == fresh[name](TRUE, MODELS["a"])
    for name in ("oof", "fold_ids", "test_pred"):
        np.testing.assert_array_equal(getattr(stored["folds"], name), getattr(fresh["folds"], name))


def test_a_blend_opens_from_json():
    stored = ek.from_dict(json.loads((STORED / "blend-2.json").read_text()))
    fresh = results()["blend"]
    assert stored.predict(MODELS) == pytest.approx(fresh.predict(MODELS))
    assert stored.oof == pytest.approx(fresh.oof)
