"""Long tables, and cells that hold lists."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit as ek

RNG = np.random.default_rng(0)
LONG = pd.DataFrame(
    {"q": np.arange(120) % 24, "doc": np.arange(120), "y": RNG.integers(3, size=120)}
)
LONG["p"], LONG["other"] = (LONG.y + RNG.integers(4, size=120)) / 4, RNG.random(120)
LONG["w"], LONG["g"] = LONG.q + 1, np.where(LONG.q < 12, "new", "old")
YP = "--truth y --pred p"


def saved(suffix, **columns):
    table, name = pd.DataFrame(columns), f"a.{suffix}"
    if suffix == "jsonl":
        table.to_json(name, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix}")(name, index=False)
    return name


@pytest.mark.parametrize("ties", ["average", "first"])
def test_query_reaches_evaluate_and_compare(cli, ties):
    LONG.to_csv("a.csv")
    flags = f"--truth y --query q --ties {ties} --weight w --ci 0.9 --metrics ndcg@3 --plot a.png"
    options = {"query": LONG.q, "ties": ties, "sample_weight": LONG.w, "ci": 0.9}
    report = ek.evaluate(LONG.y, LONG.p, "ndcg@3", by=LONG.g, **options)
    assert cli(f"score a.csv {flags} --pred p --by g") == f"{report}\n".replace(
        "sample_weight", "--weight"
    )
    comparison = ek.compare(LONG.y, LONG[["other", "p"]], "ndcg@3", **options)
    found = cli.json(f"compare a.csv {flags} --pred other p")["metrics"]["ndcg@3"]
    assert found["differences"]["p"]["p_value"] == comparison["p"].p_value


def test_a_long_table_in_two_files_and_with_a_query_of_two_columns(cli):
    LONG[["q", "doc", "y"]].to_csv("a.csv", index=False)
    LONG[["q", "doc", "p"]][::-1].to_csv("b.csv", index=False)
    expected = dict(ek.evaluate(LONG.y, LONG.p, query=LONG.q))
    assert cli.values("score a.csv b.csv --id doc --query q") == expected
    LONG.assign(high=LONG.q // 4, low=LONG.q % 4).to_csv("a.csv")
    assert cli.values(f"score a.csv {YP} --query high low") == pytest.approx(expected)
    assert "Metric: map@5" in cli("compare a.csv --truth y --pred p other --query high low")


def test_booleans_unretrieved_items_and_unjudged_ones(cli):
    saved("csv", q="a", y=["false", "TRUE", "true"], p=[2, 1, -np.inf])
    assert cli.values(f"score a.csv {YP} --query q --metrics recall@5") == {"recall@5": 0.5}
    saved("csv", q="a", y=[-1, 1, 0], p=[3, 2, 1])
    line = f"score a.csv {YP} --query q --metrics mrr@5"
    assert cli.values(f"{line} --ignore-label -1") == {"mrr@5": 1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"{YP} --metrics ndcg@2", "'p' has '0.75' on line 2"),
        (f"{YP} --metrics map@2 --by q", "name the column of queries with --query"),
        (f"{YP} --metrics ndcg", "name the column of queries with --query"),
        (f"{YP} --metrics mean_f1", "a score where items belong"),
        (f"{YP} --query q --metrics auc", "name the column of queries with --by"),
        (f"{YP} other --query q", "one in --pred"),
        (f"{YP} --query q --weight other", "--weight differs between the rows of the query"),
        (f"{YP} --query q --by doc", "--by differs between the rows of the query"),
        (f"{YP} --query q --task binary", "--query is for ranking"),
        (f"{YP} --ties first --metrics mae", "--ties"),
        ("--truth g --pred p --query q", "not a real number on line 2"),
    ],
)
def test_mistakes_with_a_long_table(cli, flags, message):
    LONG.assign(p=[0.75, *LONG.p[1:]]).to_csv("a.csv")
    assert message in cli.error(f"score a.csv {flags}")


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ("['New York']", "['New Delhi', 'New York']"),
        ("['New York']", "['New Delhi' 'New York']"),
        ("['a, b']", "['a' 'a, b']"),
        ("['New York']", "[New Delhi, New York]"),
        ("{'New York'}", "('New Delhi', 'New York')"),
        ('["it\'s"]', "[np.str_('it'), np.str_(\"it's\")]"),
        ('["\\u00e9"]', "e é"),
        ("[2]", "[np.int64(1), np.int64(2)]"),
        ("[2]", "[tensor(1), tensor(2)]"),
        ("array([2], dtype=int32)", "tensor([1, 2])"),
        ('c("a b")', 'c("a", "a b")'),
        ("2", "[1. 2.]"),
        ("2.0", "[1, 2]"),
        ("[2, null]", "[null, 2, null]"),
        ("[2.0, nan]", "[None, 2]"),
        ("250.01", "401.9 250.01"),
    ],
)
def test_lists_as_they_are_printed(cli, true, predicted):
    saved("csv", y=[true], p=[predicted])
    assert cli.values(f"score a.csv {YP} --metrics mrr@3") == {"mrr@3": 0.5}
    assert not cli.stderr


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("[{'item': 1, 'rating': 0.9}]", "nested records"),
        ("[(1, 0.9)]", "nested records"),
        ("[[1, 2]]", "nested records or lists"),
        ("{'1': 0.9}", "nested records"),
        ("[1 2 3 ... 8 9]", "cut short"),
        ("[0.9, 0.2]", "a score where items belong"),
    ],
)
def test_lists_that_hold_no_items(cli, predicted, message):
    saved("csv", y=["1", "1"], p=["[1]", predicted])
    found = cli.error(f"score a.csv {YP} --metrics map@3")
    assert message in found
    assert "line 3" in found


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_lists_that_are_rows_of_matrices(cli, suffix):
    marks, guesses = RNG.integers(2, size=(2, 20, 3))
    marks[:, 0] |= ~marks.any(axis=1)
    scores, classes = RNG.dirichlet([1, 1, 1], 20).round(6), np.arange(20) % 3
    scores[:, 2] = (1 - scores[:, :2].sum(axis=1)).round(6)
    cases = [
        (marks, guesses, "mean_f1", sk.f1_score(marks, guesses, average="samples")),
        (marks > 0, guesses > 0, "mean_f1", sk.f1_score(marks, guesses, average="samples")),
        (marks, guesses, "hamming_loss", sk.hamming_loss(marks, guesses)),
        (marks, scores, "auc", sk.roc_auc_score(marks, scores)),
        (marks, scores, "ndcg", sk.ndcg_score(marks, scores)),
        (marks * 3, scores, "mae", sk.mean_absolute_error(marks * 3, scores)),
        (classes, scores, "log_loss", sk.log_loss(classes, scores)),
    ]
    for true, predicted, metric, expected in cases:
        name = saved(suffix, y=true.tolist(), p=predicted.tolist())
        assert cli.values(f"score {name} {YP} --metrics {metric}") == {
            metric: pytest.approx(expected)
        }


def test_a_null_is_no_label(cli):
    Path("a.jsonl").write_text('{"y": ["a b", null], "p": ["a b", null, "c"]}\n')
    assert cli.values(f"score a.jsonl {YP} --metrics mean_f1") == {"mean_f1": pytest.approx(2 / 3)}
