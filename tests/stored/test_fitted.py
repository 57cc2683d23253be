"""Fitted results as JSON and as pickles, from this release and from earlier ones."""

import datetime as dt
import functools
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

STORED = Path(__file__).parent / "fitted"

ROWS = np.arange(12)
TRUE, RATINGS = ROWS % 2, ROWS % 3
PROBA = (ROWS * 5 % 12 + 4 * TRUE + 1) / 17
MATRIX = (np.eye(3)[RATINGS] + np.eye(3)[ROWS // 4] + 1) / 5
MARKS = (MATRIX > [0.3, 0.5, 0.3]) ^ (ROWS == 5)[:, None]
WORDS = np.array(["well", "ill"])[TRUE]
BINARY, MULTICLASS = {"a": PROBA, "b": PROBA[::-1]}, {"a": MATRIX, "b": MATRIX[::-1]}


def calibration(true, values, method, **options):
    return ek.calibrate(true, values, method, folds=2, **options), values


@functools.cache
def fitted():
    """Each shape of result, with an input for its `predict`."""
    limited = {"at_least": {"precision": 0.5}, "pos_label": "ill", "folds": 2}
    lists = [{"xyz"[at] for at in row.nonzero()[0]} for row in MARKS]
    return {
        "threshold": (ek.tune_threshold(WORDS, PROBA, "recall", **limited), PROBA),
        "never": (ek.tune_threshold(TRUE == 0, PROBA, ek.cost(fp=99)), PROBA),
        "shared": (ek.tune_threshold(lists, MATRIX, "micro_f1", folds=2), MATRIX),
        "per label": (
            ek.tune_threshold(MARKS, MATRIX, "macro_f1", per_label=True, folds=2),
            MATRIX,
        ),
        "cuts": (ek.tune_cuts(RATINGS, RATINGS + 2 * PROBA, labels=range(4), folds=2), 3 * PROBA),
        **{m: calibration(TRUE, PROBA, m) for m in ("auto", "temperature", "power", "clip")},
        "sigmoid": calibration(WORDS, 9 * PROBA - 4, "sigmoid", input="score", pos_label="ill"),
        "isotonic": calibration(RATINGS, MATRIX, "isotonic"),
        "stack": (ek.stack(TRUE, BINARY, folds=2), BINARY),
        "multiclass stack": (ek.stack(RATINGS, MULTICLASS, folds=2), MULTICLASS),
    }


def behaviour(result, new):
    """What a user sees of a result, as plain values."""
    held_out = result.oof_pred if hasattr(result, "oof_pred") else result.oof_proba
    seen = {"printed": str(result), "predicted": result.predict(new), "held out": held_out}
    return {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in seen.items()}


@pytest.mark.parametrize("name", fitted())
def test_a_round_trip_changes_nothing(name):
    result, new = fitted()[name]
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["format"] == 3
    for restored in (ek.from_dict(stored), pickle.loads(pickle.dumps(result))):
        assert repr(behaviour(restored, new)) == repr(behaviour(result, new))
        assert restored.to_dict() == stored


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_every_released_format_opens_whole(path):
    is_json = path.suffix == ".json"
    samples = (json.loads if is_json else pickle.loads)(path.read_bytes())
    assert samples.keys() == fitted().keys()
    for name, (stored, expected) in samples.items():
        found = behaviour(ek.from_dict(stored) if is_json else stored, fitted()[name][1])
        if hasattr(fitted()[name][0], "oof_proba"):  # exp and log round differently by platform
            np.testing.assert_allclose(found.pop("predicted"), expected.pop("predicted"))
        assert found == expected


@pytest.mark.parametrize("name", ["threshold", "cuts", "isotonic", "stack"])
def test_the_out_of_fold_rows_can_be_left_out(name):
    result, new = fitted()[name]
    small = ek.from_dict(result.to_dict(out_of_fold=False))
    assert (str(small), small.predict(new).tolist()) == (str(result), result.predict(new).tolist())
    with pytest.raises(ValueError, match="out_of_fold=False"):
        behaviour(small, new)


def places(stored):
    """Each container within a stored dict, with each of its keys, or a list's first."""
    for key in stored if isinstance(stored, dict) else [0][: len(stored)]:
        yield stored, key
        if isinstance(stored[key], (dict, list)):
            yield from places(stored[key])


def outcome(stored, new):
    """A word for a dict that opens and predicts, or else the error's message."""
    try:
        predicted = behaviour(ek.from_dict(stored), new)["predicted"]
    except ValueError as error:
        return str(error)
    return "NaN" if re.search(r"(?<!')nan", repr(predicted)) else "works"


@pytest.mark.parametrize("name", fitted())
def test_a_damaged_dict_is_refused_or_still_works(name):
    result, new = fitted()[name]
    stored = result.to_dict()
    clear = "^works|damaged|upgrade|the fit is for|out_of_fold=False|more than once"
    for container, key in places(stored):
        original = container[key]
        for damage in (None, "os.system", "nan", -1, 10**30, 0.5, [], [[1], 2], {}, {"a": 1}):
            container[key] = damage
            assert re.search(clear, outcome(stored, new)), (key, damage)
        container[key] = original


@pytest.mark.parametrize("name", ["threshold", "cuts", "auto", "stack"])
def test_every_entry_is_needed(name):
    stored = fitted()[name][0].to_dict()
    for missing in stored:
        with pytest.raises(ValueError, match=f"'{missing}'"):
            ek.from_dict({key: value for key, value in stored.items() if key != missing})


def test_what_is_not_a_known_format_is_refused():
    stored = fitted()["cuts"][0].to_dict()
    for given, message in [
        (stored | {"format": 4}, "upgrade evalkit"),
        (stored | {"kind": "builtins.eval"}, r"stored\['kind'\] must be one of"),
        (stored | {"cuts": [3, 2, 1]}, "ascending"),
        (json.dumps(stored), "json.loads"),
        (ek.evaluate(TRUE, PROBA).to_dict(), "not a fitted result"),
    ]:
        with pytest.raises(ValueError, match=message):
            ek.from_dict(given)


def test_labels_that_json_lacks_can_be_pickled():
    days = [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]
    tuned = ek.tune_threshold(days, [0, 1], pos_label=days[1])
    assert pickle.loads(pickle.dumps(tuned)).predict([0, 1]).tolist() == days
    with pytest.raises(ValueError, match="pickle the result"):
        tuned.to_dict()
