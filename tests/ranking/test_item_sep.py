"""Texts that hold lists are read as those lists when `item_sep` asks for it."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalkit as ek

TEXTS = ["007 c", None, " d ", "b \t 007", "c"], ["070 007  c", "d", "[PAD]\nd", "", None]
LISTS = (
    [["007", "c"], [], ["d"], ["b", "007"], ["c"]],
    [["070", "007", "c"], ["d"], ["[PAD]", "d"], [], []],
)
AT_K = [
    getattr(ek, f"{name}_at_k")
    for name in ["map", "ndcg", "precision", "recall", "mrr", "hit_rate"]
]


def in_batches(true, predicted, metrics, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for rows in (slice(2), slice(2, 3), slice(3, None)):
        accumulator.update(true[rows], predicted[rows])
        accumulator = ek.from_dict(accumulator.to_dict())
    return accumulator.result()


@pytest.mark.parametrize(
    "container",
    [list, pd.Series, pd.DataFrame, pl.Series, pa.array, lambda own: dict(enumerate(own))],
)
def test_any_column_of_texts(container):
    texts = list(map(container, TEXTS))
    for function in AT_K:
        assert function(*texts, 3, item_sep=" ") == function(*LISTS, 3)
    assert ek.evaluate(*texts, "map@3", item_sep=" ")["map@3"] == ek.map_at_k(*LISTS, 3)


@pytest.mark.parametrize("verb", [ek.evaluate, in_batches])
@pytest.mark.parametrize("metric", ["ndcg@2", "mean_f1", "micro_f1"])
def test_the_verbs_read_items_and_labels(verb, metric):
    assert dict(verb(*TEXTS, metric, item_sep=" ")) == pytest.approx(
        dict(ek.evaluate(*LISTS, metric))
    )


def test_texts_for_a_metric_of_label_sets_are_refused_without_it():
    with pytest.raises(ValueError, match="item_sep=' '"):
        ek.evaluate(["a b", "c"], ["a", "c"], "mean_f1")


def test_another_character_and_lists_that_are_split_already():
    assert ek.mrr_at_k(["New York"], [",York, , New York "], item_sep=",") == 0.5
    assert ek.mrr_at_k([["New York"]], ["York|New York"], item_sep="|") == 0.5
    assert ek.mrr_at_k([["a b"]], [["a", "a b"]], item_sep=" ") == 0.5
    assert ek.mrr_at_k(["a -1"], ["-1 a"], item_sep=" ", ignore_label="-1") == 1


@pytest.mark.parametrize(
    ("true", "predicted", "item_sep", "message"),
    [
        ([None, "a b"], ["a", "b"], None, "at row 1 .* item_sep=' '"),
        ([["a"]], pd.Series(["a b"]), None, "item_sep=' '"),
        (["a"], ["a"], "space", "item_sep must be one character"),
        (
            pd.Series([None, 7]),
            ["7", "7"],
            " ",
            "no text to split at row 1 .* read the column as text",
        ),
        (["a", "['a', 'b']"], ["a", "b"], " ", "printed at row 1"),
        (pd.Series(["a", "b"]), pd.Series(["b", "a"], [1, 0]), " ", "another order"),
    ],
)
def test_refusals(true, predicted, item_sep, message):
    with pytest.raises(ValueError, match=message):
        ek.map_at_k(true, predicted, item_sep=item_sep)
    with pytest.raises(ValueError, match=message):
        ek.evaluate(true, predicted, "map@2", item_sep=item_sep)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (["15 44", "1"], "differ only in zeros.*spell them alike"),
        (["015 044", "01 15"], "differ only in zeros"),
        (["015.0 044.0", "01.0"], "differ only in zeros"),
        (["0.9 0.3", "0.25"], "hold scores"),
    ],
)
def test_what_the_shell_refuses_is_refused(predicted, message):
    for score in (ek.map_at_k, lambda *data, **options: ek.evaluate(*data, "map@3", **options)):
        with pytest.raises(ek.AmbiguousInputError, match=message):
            score(["015 044", "01"], predicted, item_sep=" ")


@pytest.mark.parametrize(
    ("predicted", "item_sep"), [("x, y, a", " "), ("x y a", ","), ("x|a", " ")]
)
def test_another_mark_than_the_declared_one_is_warned_of(predicted, item_sep):
    with pytest.warns(ek.AmbiguousInputWarning, match="another mark"):
        ek.map_at_k(["a"], [predicted], item_sep=item_sep)


def test_a_truth_that_has_both_spellings_tells_them_apart():
    assert ek.map_at_k(["007", "7"], ["7 007", "7"], item_sep=" ") == 0.75
