"""What `from_table` returns scores the same from its arrays, and is a dict to everybody else."""

import copy
import json
import pickle
import random
import sys

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit._inputs import queries

COLUMNS = {"query": "user", "item": "item", "score": "score"}
SCORES = [-np.inf, -1.0, -0.0, 0.0, 1.0, 1 + 2**-52, 1 + 2**-51, 2.0, np.inf]
NAMES = [int, lambda at: at - 1, lambda at: at * 2**59, lambda at: f"é{'x' * at}", float]


@pytest.fixture(autouse=True)
def without_dask(monkeypatch):
    """Beside Dask, the values of a small dict are looked at."""
    monkeypatch.delitem(sys.modules, "dask", raising=False)


def table(rng, rename, n_rows):
    items = [rng.randrange(8) for _ in range(n_rows)]
    columns = {"user": [rng.randrange(4) for _ in items], "item": list(map(rename, items))}
    return columns | {"score": rng.choices(SCORES, k=n_rows), "grade": [at % 3 for at in items]}


def outcome(lists, k, ignored):
    try:
        return ek.map_at_k(*lists, k, ignore_label=ignored, empty="zero", average=False).tolist()
    except ValueError as error:
        return str(error)


@pytest.mark.usefixtures("both_paths")
def test_the_arrays_score_as_the_lists_do(monkeypatch):
    monkeypatch.setattr(queries, "FEWEST_HASHED", 0)
    rng = random.Random(0)
    for _ in range(40):
        rename = rng.choice(NAMES)
        truth, scored = (table(rng, rename, rng.randint(1, most)) for most in (9, 30))
        options = {"grade": rng.choice([None, "grade"]), "ties": rng.choice(["average", "first"])}
        lists = ek.from_table(truth, scored, **COLUMNS, **options)
        asked = rng.randint(1, 9), rng.choice([None, rename(2)])
        expected = outcome(lists, *asked)
        for side in rng.sample(lists, 2):
            assert side.grouped is not None
            side.values()
            assert outcome(lists, *asked) == expected
        rows = sorted(zip(*map(scored.get, COLUMNS.values())), key=lambda row: -row[2])
        for user, ranked in lists[1].items():
            plain = [item for own, item, score in rows if own == user and score > -np.inf]
            assert (
                ranked == plain if options["ties"] == "first" else sorted(ranked) == sorted(plain)
            )


def made():
    scored = {"user": ["a", "b", "a"], "item": [1, 2, 3], "score": [0.1, 0.2, 0.3]}
    return ek.from_table({"user": ["a", "b"], "item": [1, 2]}, scored, **COLUMNS)


@pytest.mark.parametrize(
    "use",
    [
        *(dict, repr, str, json.dumps, copy.copy, copy.deepcopy, len, list),
        lambda own: {**own},
        lambda own: ({} | own, own | {"c": []}),
        lambda own: own | made()[1],
        lambda own: {"a": [3, 1], "b": [2]} == own,  # noqa: SIM300
        lambda own: own != made()[1],
        lambda own: [own[key] for key in own],
        lambda own: (lambda **named: named)(**own),
        lambda own: type(own)(own.items()),
        lambda own: pickle.loads(pickle.dumps(own)),
        lambda own: pd.Series(own).to_dict(),
        lambda own: pd.Series(["b"]).map(own).tolist(),
        lambda own: pd.DataFrame({"ranked": own}).to_dict(),
        lambda own: own.copy(),
        lambda own: own.get("a"),
        lambda own: own.popitem(),
        lambda own: own.pop("a"),
        lambda own: own.setdefault("a"),
        lambda own: own.update(a=[1]),
        lambda own: own.__setitem__("a", [1]),
        lambda own: own.__delitem__("a"),
        lambda own: own["a"].reverse(),
        lambda own: own.clear(),
    ],
)
def test_any_use_as_a_dict(use):
    (actual, predicted), plain = made(), {"a": [3, 1], "b": [2]}
    assert use(predicted) == use(plain)
    assert outcome((actual, predicted), 2, None) == outcome((made()[0], plain), 2, None)
    assert predicted == plain


def test_the_metrics_make_no_lists_and_pickles_are_plain():
    actual, predicted = made()
    assert ek.mrr_at_k(actual, predicted, sample_weight={"b": 3, "a": 1}) == 0.875
    assert ek.evaluate(actual, predicted, "mrr@2")["mrr@2"] == 0.75
    assert not {"_rows"} & {*vars(actual.grouped), *vars(predicted.grouped)}
    assert b"evalkit" not in pickle.dumps((actual, predicted))
    with pytest.raises(ValueError, match="no ranking"):
        ek.mrr_at_k(*made()[::-1])


def test_the_table_may_change_afterwards():
    columns = {key: np.array([0, 1]) for key in COLUMNS.values()}
    lists = ek.from_table(columns, columns, **COLUMNS)
    columns["item"] += 5
    assert lists == ({0: {0}, 1: {1}}, {0: [0], 1: [1]})
