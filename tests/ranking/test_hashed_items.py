"""Lists that are matched by hashes give the values and the refusals of those that are coded."""

import random

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit._core import query_rows
from evalkit._inputs import queries

pytestmark = pytest.mark.usefixtures("both_paths")

IDS = [
    [f"{at:010}" for at in range(12)],
    ["a", "ab", "abc", "abcd", "abcde", "abcdefgh", "abcdefgi", "é", "日本語", "\ud800", " ", "-a"],
    [f"https://example.org/{'x' * 40}/{at}/page" for at in range(95, 105)],
    [at * 2**59 for at in range(-5, 7)],
    [2**63 + at * 2**16 for at in range(12)],
    [6 + at * 2**16 for at in range(12)],
]
ODD = ["<pad>", "", "-1", "-1.0", "a\0", "x" * 900, "['a']", None, 1.5, -1, 0, b"a"]
TRUTHS = [
    lambda rows: rows,
    lambda rows: list(map(set, rows)),
    lambda rows: [{item: at % 3 for at, item in enumerate(row)} for row in rows],
    lambda rows: pd.Series([np.array(row, object) for row in rows]),
]


def drawn(rng):
    ids, n_queries = rng.choice(IDS), rng.randint(1, 6)
    odd, sides = rng.choice(ODD), []
    for longest in (4, rng.choice([6, 40])):
        width = rng.randint(1, longest)
        rows = [rng.choices(ids, k=rng.randint(0, width)) for _ in range(n_queries)]
        if rng.random() < 0.4:
            filler = rng.choice([odd, ids[0]])
            rows = [row + [filler] * (width - len(row)) for row in rows]
        sides.append(rows)
    actual, predicted = sides
    if len({*map(len, predicted)}) == 1 and rng.random() < 0.5:
        predicted = np.array(predicted, object)
    ignored = rng.choice([None, None, odd, ids[0]])
    return rng.choice(TRUTHS)(actual), predicted, rng.choice([2, 5, 40]), ignored


def outcome(actual, predicted, k, ignored):
    try:
        options = {"ignore_label": ignored, "average": False, "empty": "zero"}
        return ek.ndcg_at_k(actual, predicted, k, **options).tolist()
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("key_bits", [62, 5], ids=["distinct", "colliding"])
def test_hashes_change_no_value_and_no_refusal(key_bits, monkeypatch):
    rng = random.Random(key_bits)
    cases = [drawn(rng) for _ in range(100)]
    expected = [outcome(*case) for case in cases]
    monkeypatch.setattr(queries, "FEWEST_HASHED", 0)
    monkeypatch.setattr(queries, "KEY_BITS", key_bits)
    monkeypatch.setattr(query_rows, "_FEWEST_NARROWED", 0)
    assert [outcome(*case) for case in cases] == expected


@pytest.mark.parametrize("ids", IDS[:5])
def test_ordinary_ids_are_never_coded(ids, monkeypatch):
    monkeypatch.setattr(queries, "FEWEST_HASHED", 0)
    monkeypatch.delattr(queries, "unify")
    padding = ["<pad>"] * isinstance(ids[0], str)
    assert ek.recall_at_k([[*ids, ids[0]], [ids[1]]], [ids, [ids[0], *padding]]) == 0.5
