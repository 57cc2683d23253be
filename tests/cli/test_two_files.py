"""Pairing a solution with a submission, and choosing their columns."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

SCORE = "score a.csv b.csv --metrics mae"


def write(solution, submission):
    Path("a.csv").write_text(solution.replace(" ", "\n"))
    Path("b.csv").write_text(submission.replace(" ", "\n"))


@pytest.mark.parametrize(
    ("solution", "submission", "flags"),
    [
        ("y 1 5", "p 2 6", "--same-order"),
        ("y  1  5 ", "p 2 6", "--same-order"),
        ("0 1 5", "0 2 6", "--same-order --truth 0"),
        (",y 7,1 3,5", ",p 0,2 1,6", "--same-order"),
        ("id,y a,1 b,5", "id,p a,2 b,6", "--same-order --truth y"),
        ("id,y a,1 b,5", "key,p b,6 a,2", "--id id --pred-id key"),
        ("u,v,y a,b,1 b,a,5", "t,s,y a,b,6 b,a,2", "--id u v --pred-id s t"),
        ("Unnamed:\xa00.1,id,y 0,a,1 1,b,5", "Unnamed:\xa00.1,id,y 0,b,6 1,a,2", "--id id"),
    ],
)
def test_ways_to_pair(cli, solution, submission, flags):
    write(solution, submission)
    assert cli.values(f"{SCORE} {flags}") == {"mae": 1}
    assert not cli.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--same-order", "Name a column with --truth"),
        ("--same-order --truth y", "a.csv has 2 rows but b.csv has 3"),
        ("--same-order --id id", "pass one"),
        ("--pred-id id", "Two files need --id"),
        ("--id id --pred-id id y", "as many columns"),
        ("--id id --pred-id key", "no column named 'key' for --pred-id"),
    ],
)
def test_mistakes(cli, flags, message):
    write("id,y 1,1 2,5", "id,y 1,2 2,6 3,7")
    assert message in cli.error(f"{SCORE} {flags}")


@pytest.mark.parametrize(
    ("solution", "submission", "message"),
    [
        ("1.5 2 3", "1 2 3", "'1.5', looks like data"),
        ("cat dog cat", "dog dog cat", "'cat', looks like data"),
        ('y 1 "" 3 4', "p 1 2  4", "empty lines in different places, as before line 4 of a.csv"),
    ],
)
def test_one_column_files_that_could_be_out_of_step(cli, solution, submission, message):
    write(solution, submission)
    assert message in cli.error("score a.csv b.csv --same-order")


def test_one_file_is_not_paired(cli):
    assert "pair two files" in cli.error("score a.csv --same-order")


@pytest.mark.parametrize("name", [None, "row"])
def test_a_pandas_index_in_parquet_is_no_target(cli, name):
    table = pd.DataFrame({"id": [1, 2, 3], "y": 0.5}, pd.Index([9, 2, 4], name=name))
    table.to_parquet("a.parquet")
    table.assign(y=1.5).to_parquet("b.parquet")
    assert cli.values("score a.parquet b.parquet --id id --metrics mae") == {"mae": 1}


@pytest.mark.parametrize("solution", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("submission", ["b.csv", "b.parquet"])
def test_a_shuffled_index_shows_that_the_order_differs(cli, solution, submission):
    table = pd.DataFrame({"y": [1.5, 2.5, 3.5, 4.5]})
    for name, rows in ((solution, table), (submission, table.iloc[[2, 0, 1, 3]])):
        getattr(rows, f"to_{name[2:]}")(name)
    line = f"score {solution} {submission} --metrics mae"
    message = cli.error(f"{line} --same-order")
    advised = shlex.split(message.partition(", pass ")[2].partition(" instead")[0])
    assert cli.values(line, *advised) == {"mae": 0}


def test_ids_that_pandas_notes_as_a_range(cli):
    pd.DataFrame({"y": [1, 5, 9]}, pd.RangeIndex(30, 0, -10, name="id")).to_parquet("a.parquet")
    write("", "id,y 10,8 30,0 20,4")
    assert cli.values("score a.parquet b.csv --id id --metrics mae") == {"mae": 1}


@pytest.mark.parametrize(
    ("submission", "flags"),
    [
        ("id,y c,6 b, a,2", "--id id"),
        ("id,y c,6 a,2", "--id id --by usage"),
        ("y 2 100 6", "--same-order --truth y"),
    ],
)
def test_rows_that_kaggle_ignores(cli, submission, flags):
    write("id,y,Usage a,1,Public b,,Ignored c,5,Private", submission)
    found = cli.json(f"{SCORE} {flags}")
    assert (found["metrics"]["mae"]["value"], found["n_rows"], found["n_ignored"]) == (1, 2, 1)
    assert "Left out 1 row" in cli.stderr


def test_lines_are_counted_with_the_ignored_rows(cli):
    write("id,y,Usage a,1,ignored b,1,Public c,2,Public", "id,y a,1 b,1 c,inf")
    assert "line 4 of b.csv" in cli.error(f"{SCORE} --id id")


def test_a_usage_that_is_not_kaggles_keeps_its_rows(cli):
    write("id,y,usage a,1,daily b,5,ignored", "id,y a,2 b,6")
    assert cli.json(f"{SCORE} --id id")["n_rows"] == 2


@pytest.mark.parametrize(
    ("classes", "name", "flags"),
    [
        (["no", "yes"], ".pred_no", "--pos-label yes"),
        (["no", "yes"], "P(No)", "--pos-label yes"),
        ([0, 1], "p0", ""),
        ([False, True], "prob_false", ""),
    ],
)
def test_the_column_of_the_other_class(cli, classes, name, flags):
    scores = pd.Series([0.9, 0.2, 0.7, 0.4])
    pd.DataFrame({"y": classes * 2, name: scores, "q": 1 - scores}).to_csv("a.csv")
    pd.DataFrame({"y": classes * 2, name: 1 - scores, "q": 1 - scores}).to_csv("b.csv")
    for command, columns in (("score", name), ("compare", f"q {name}")):
        rest = f"--pred {columns} --truth y --metrics brier {flags}"
        assert f"{name!r} is read as the score of" in cli.error(f"{command} a.csv {rest}")
        cli(f"{command} b.csv {rest}")
    line = f"score a.csv --truth y --pred {name} --metrics auc --pos-label {classes[0]}"
    assert (cli.values(line), cli.stderr) == ({"auc": 1}, "")
