"""Checkpoints of every format open whole and go on, and damaged ones are refused."""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

STORED = Path(__file__).parent / "accumulator"


def through_json(accumulator):
    return ek.from_dict(json.loads(json.dumps(accumulator.to_dict(), allow_nan=False)))


def storable():
    day, big = datetime.date(2024, 1, 31), 2**63 + 1
    ranks = ek.Accumulator(["auc", "f1", "hinge_loss"], pos_label=big, threshold=2**53 + 1)
    ranks.update([big - 1, big], [2**53, 2**53 + 1], by=[("a", day), ("b", day)])
    infinite = ek.Accumulator("auc", bins=[0.0])
    infinite.update([False, True], [-np.inf, np.inf], [0.5, 2])
    values = ek.Accumulator(["r2", "max_error", "median_ae"])
    values.update([1, 3, 5], [2, 3, 4])
    lists = ek.Accumulator(ek.metric("macro_f1", zero_division=np.nan, name="f1"))
    lists.update([{"a"}, {"b"}], [{"a"}, {"a"}])
    waiting = ek.Accumulator("brier")
    waiting.update(["x"], [[1, 0, 0.0]])
    return {
        "ranks": ranks,
        "infinite": infinite,
        "values": values,
        "lists": lists,
        "waiting": waiting,
    }


@pytest.mark.filterwarnings("ignore:Undefined")
@pytest.mark.parametrize("source", ["now", *sorted(path.name for path in STORED.glob("format-*"))])
def test_a_checkpoint_opens_whole_and_goes_on(source):
    if source == "now":
        stored = {name: through_json(found) for name, found in storable().items()}
    elif source.endswith("json"):
        stored = {k: ek.from_dict(v) for k, v in json.loads((STORED / source).read_text()).items()}
    else:
        stored = pickle.loads((STORED / source).read_bytes())
    stored = {name: found + storable()[name] for name, found in stored.items()}
    stored["waiting"].update(["y", "z"], [[0, 1, 0.0], [1, 0, 0.0]])
    reports = {name: found.result() for name, found in stored.items()}
    assert (reports["ranks"]["auc"], reports["ranks"]["f1"], reports["ranks"].pos_label) == (
        1,
        1,
        2**63 + 1,
    )
    assert reports["ranks"].groups["b", datetime.date(2024, 1, 31)].n_rows == 2
    assert (reports["infinite"]["auc"], reports["infinite"].pos_label) == (1, True)
    assert type(reports["infinite"].pos_label) is bool
    assert dict(reports["values"]) == {"r2": 0.75, "max_error": 1, "median_ae": 1}
    assert reports["lists"]["f1"] == pytest.approx(1 / 3)
    assert reports["waiting"]["brier"] == 0.5


ROWS = np.arange(12)
BINARY, CODES, PROBA = ROWS % 2, ROWS % 3, (ROWS * 5 % 12 + 1) / 16
MATRIX = (np.eye(3)[CODES] + 2 * np.eye(3)[ROWS // 4] + 1) / 6
WORDS, MARKS = np.array(["a", "b", "c"])[CODES], MATRIX > 0.3
LISTS = np.array([set(row.nonzero()[0].tolist()) for row in MARKS])

# The metrics, the options and the arguments of `update`, for each way in which rows are kept.
RUNS = {
    "labels": ("mcc", {}, (WORDS, WORDS[::-1], PROBA, BINARY)),
    "scores for labels": ("f1", {}, (BINARY, PROBA)),
    "scores with a positive class": (["f1", "auc"], {"pos_label": 0}, (BINARY, PROBA, None, CODES)),
    "a threshold": (["f1", "brier"], {"threshold": 0.25}, (BINARY, PROBA, PROBA)),
    "class scores": (["accuracy", "log_loss", "auc"], {}, (WORDS, MATRIX)),
    "bins": ("auc", {"bins": 4}, (BINARY, PROBA)),
    "intervals": (["log_loss", "f1"], {"ci": 0.9, "n_resamples": 9}, (BINARY, PROBA)),
    "default metrics": (None, {}, (BINARY, PROBA)),
    "indicators": (["macro_f1", "auc"], {}, (MARKS, MATRIX[::-1])),
    "lists": ("micro_f1", {}, (LISTS, LISTS[::-1])),
    "values": (["r2", "median_ae"], {}, (PROBA, PROBA[::-1], None, BINARY)),
    "queries": ("map@2", {}, (LISTS, np.c_[CODES, CODES + 1])),
    "logits": (["f1", "log_loss"], {"input": "logit", "ignore_label": 2}, (CODES, 9 * PROBA - 4)),
}
NEW_IN_FORMAT_2 = {"logits"}
SAMPLES = {
    f"{name} in format {path.stem[-1]}": (name, stored)
    for path in sorted(STORED.glob("half-fed-*"))
    for name, stored in json.loads(path.read_text()).items()
}


def feed(accumulator, name, rows):
    accumulator.update(*(None if column is None else column[rows] for column in RUNS[name][2]))
    return accumulator


def half_fed(name):
    """What the stored samples hold."""
    metrics, options, _ = RUNS[name]
    return feed(ek.Accumulator(metrics, **options), name, slice(6))


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning", "ignore:Too few")
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_run_that_was_stored_half_way_ends_as_evaluate_does(sample):
    name, stored = SAMPLES[sample]
    metrics, options, columns = RUNS[name]
    arguments = dict(zip(("y_true", "y_pred", "sample_weight", "by"), columns))
    expected = str(ek.evaluate(metrics=metrics, **arguments, **options))
    for opened in (ek.from_dict(stored), through_json(ek.from_dict(stored))):
        assert str(feed(opened, name, slice(6, None)).result()) == expected


LONG_TABLE = {"y_true": CODES, "y_pred": PROBA.round(), "query": WORDS[ROWS // 2 % 3]}
LONG_TABLE["sample_weight"] = 1 + (LONG_TABLE["query"] == "a")


def test_a_long_table_that_was_stored_half_way_joins_its_queries():
    opened = ek.from_dict(json.loads((STORED / "long-table-2.json").read_text()))
    opened.update(**{name: column[5:] for name, column in LONG_TABLE.items()})
    expected = ek.evaluate(**LONG_TABLE, metrics=["ndcg@2", "mrr@2"], ties="first")
    assert str(opened.result()) == str(expected)


def places(stored):
    """Each container within a stored dict, with each of its keys."""
    for key in stored if isinstance(stored, dict) else range(len(stored)):
        yield stored, key
        if isinstance(stored[key], (dict, list)):
            yield from places(stored[key])


def damaged_copies(stored, damages):
    for container, key in places(stored["state"]):
        original = container[key]
        for damage in damages:
            container[key] = damage
            if damage != original:
                yield json.loads(json.dumps(stored))
        container[key] = original


@pytest.mark.parametrize("name", RUNS)
def test_any_change_to_a_checkpoint_is_refused(name):
    stored = half_fed(name).to_dict()
    for damaged in damaged_copies(stored, (None, 7, {"eval": "1"})):
        with pytest.raises(ValueError, match="damaged"):
            ek.from_dict(damaged)
    with pytest.raises(ValueError, match="damaged"):
        ek.from_dict(stored | {"settings": stored["settings"] | {"threshold": 0.3}})


def test_a_checkpoint_survives_what_other_writers_of_json_do():
    stored = half_fed("values").to_dict()
    text = json.dumps(stored, sort_keys=True, indent=1).replace(".0,", ",")
    assert ek.from_dict(json.loads(text)).result() == half_fed("values").result()


def is_refused_or_usable(stored):
    """Format 1 has no checksum, so a change that leaves its parts in agreement cannot show."""
    try:
        opened = ek.from_dict(stored)
    except ValueError as error:
        return "damaged" in str(error)
    return (opened + opened).result().n_rows == 12


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning", "ignore:Too few")
@pytest.mark.parametrize("name", sorted(RUNS.keys() - NEW_IN_FORMAT_2))
def test_a_lost_part_of_format_1_is_noticed_when_it_is_opened(name):
    _, stored = SAMPLES[f"{name} in format 1"]
    for damaged in damaged_copies(stored, (None, [], "x")):
        assert is_refused_or_usable(damaged), damaged["state"]


@pytest.mark.parametrize("dtype", ["m8[ns]", "m8[D]", "m8[M]", "m8[Y]", "M8[ns]"])
def test_groups_of_times_keep_their_type(dtype):
    by, accumulator = np.array([1, 2, 1, 2], dtype), ek.Accumulator("accuracy")
    accumulator.update([0, 1, 1, 0], [0, 1, 0, 0], by=by)
    wanted = [(repr(key), 4) for key in accumulator.result().groups]
    for opened in (through_json(accumulator), pickle.loads(pickle.dumps(accumulator))):
        opened.update([0, 1, 1, 0], [0, 1, 0, 0], by=by)
        assert [(repr(key), own.n_rows) for key, own in opened.result().groups.items()] == wanted
