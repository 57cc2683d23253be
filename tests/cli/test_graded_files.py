"""--grade, and the sample logs of lm-evaluation-harness."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
OLD, NEW = (RNG.random((2, 60)) < [[0.4], [0.8]]) * 1.0
SUBJECT = np.array(["algebra", "geometry"])[np.arange(60) % 2]


def record(doc_id, grade, name="none", task="sums"):
    """The keys are those of release 0.4.13. What is nested differs from record to record."""
    doc = {
        "subject": SUBJECT[doc_id % 60],
        "question": 'a "b"\n\u2028\0é',
        f"k{doc_id}": [{"x": math.nan}],
    }
    return {
        "doc_id": doc_id,
        "doc": doc | {"answer": [1, "two", None, [3.5]][doc_id % 4]},
        "target": "3",
        "arguments": {
            f"gen_args_{at}": {"arg_0": "Q:", "arg_1": {"until": []}} for at in range(doc_id % 3)
        },
        "resps": [[["-1.5", "False"]]] if doc_id % 2 else [["#### 3"]],
        "filtered_resps": ["3"],
        "filter": name,
        "metrics": ["exact_match"],
        "doc_hash": f"{task}{doc_id}",
        "exact_match": grade,
    }


def write(name, records):
    Path(name).parent.mkdir(exist_ok=True)
    lines = (json.dumps(own, ensure_ascii=False) + "\n" for own in records)
    Path(name).write_text("".join(lines), encoding="utf-8")


def log(grades, **more):
    return [record(at, grade, **more) for at, grade in enumerate(np.asarray(grades).tolist())]


def printed(result):
    return f"{result}\n"


def test_a_log_is_scored_with_the_fields_of_its_documents(cli):
    write("a.jsonl", log(OLD > 0))
    expected = ek.evaluate(None, OLD, "mean", ci=0.95, by={"doc.subject": SUBJECT})
    assert cli("score a.jsonl --grade exact_match --ci 0.95 --by doc.subject") == printed(expected)


def test_logs_pair_by_id_and_are_named_for_their_models(cli):
    write("old/samples_sums_1.jsonl", log(OLD))
    write("new/samples_sums_2.jsonl", log(NEW)[::-1])
    expected = printed(ek.compare(None, {"old": OLD, "new": NEW}, "mean"))
    line = "compare old/samples_sums_1.jsonl new/samples_sums_2.jsonl --grade exact_match"
    assert cli(line) == cli(line, "--id", "doc_id") == expected


def test_several_filters_never_count_as_more_questions(cli):
    write("a.jsonl", log(OLD, name="strict") + log(NEW, name="flexible"))
    write("b.jsonl", log(NEW, name="flexible") + log(NEW, name="strict"))
    for line in ("score a.jsonl", "compare a.jsonl b.jsonl --id doc_id"):
        assert "2 filters ('flexible', 'strict'); choose one with --filter" in cli.error(
            line, "--grade", "exact_match"
        )
    score = "score a.jsonl --grade exact_match"
    assert cli.values(score, "--filter", "flexible") == {"mean": NEW.mean()}
    assert "takes one of 'flexible', 'strict'" in cli.error(score, "--filter", "none")
    assert "60 clusters" in cli(score, "--by", "filter", "--ci", "0.95")
    compare = "compare a.jsonl b.jsonl --grade exact_match"
    assert cli(compare, "--filter", "strict") == printed(
        ek.compare(None, {"a": OLD, "b": NEW}, "mean")
    )
    groups = cli.json(compare, "--by", "filter")["metrics"]["mean"]["groups"]
    assert [own["scores"]["a"] for own in groups] == [NEW.mean(), OLD.mean()]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([*log(NEW)[2:], record(99, 1)], "b.jsonl lacks 2 (0, 1) and a.jsonl lacks 1 (99)"),
        (log(NEW, task="other"), "doc_hash differs for 60 ids (0, 1, 2, 3, 4 and 55 more)"),
        (log(NEW) + log(NEW)[:2], "b.jsonl has 2 repeated ids (0, 1)"),
        (
            log([1, None, math.nan, *NEW[3:]]),
            "lacks 2 grades, for the ids 1, 2, first on line 2 of b.jsonl",
        ),
        (log([*NEW[:59], 0.5]), "neither 0 nor 1 (0.5), for the question 59"),
        ([record(at, [True, False]) for at in range(60)], "which the harness combines by a rule"),
    ],
)
def test_what_is_refused_of_two_logs(cli, records, message):
    write("a.jsonl", log(OLD))
    write("b.jsonl", records)
    assert message in cli.error(
        "compare a.jsonl b.jsonl --id doc_id --grade exact_match --metrics pass@1"
    )


@pytest.mark.parametrize(
    "words", [("0", "1"), ("FALSE", "TRUE"), ("no", "Yes"), ("0%", "100%"), ("fail", "1")]
)
def test_a_table_with_a_column_for_each_model(cli, words):
    pd.DataFrame({"old": np.take(words, OLD > 0), "new": NEW}).to_csv("t.csv")
    expected = ek.compare(None, {"old": OLD, "new": NEW}, "mean")
    assert cli("compare t.csv --grade old new") == printed(expected)


def test_samples_in_rows_or_in_lists(cli):
    old, new = OLD.reshape(20, 3), NEW[:40].reshape(20, 2)
    for name, samples in (("old", old), ("new", new)):
        task = np.arange(samples.size) % 20
        table = pd.DataFrame({"task": task, "half": task % 2, "passed": samples.T.ravel() > 0})
        table.to_parquet(f"{name}.parquet")
    pd.DataFrame({"passed": (old > 0).tolist()}).to_csv("lists.csv")
    expected = ek.evaluate(None, old, "pass@2")
    assert cli.values("score old.parquet --grade passed --query task --metrics pass@2") == expected
    assert cli.values("score lists.csv --grade passed --metrics pass@2") == expected
    found = cli(
        "compare old.parquet new.parquet --grade passed --query task --by half --metrics pass@2"
    )
    compared = ek.compare(None, {"old": old, "new": new}, "pass@2", by={"half": np.arange(20) % 2})
    assert found.splitlines()[2:] == str(compared).splitlines()[2:]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score t.csv --grade mark --truth id", "--truth has no meaning with --grade"),
        ("score t.csv --grade mark --threshold 1", "--threshold has no meaning for graded rows"),
        ("score t.csv --grade mark --risk-table", "--risk-table has no meaning with --grade"),
        ("score t.csv --grade mark id", "--grade names several columns"),
        ("score t.csv --grade word", "'maybe' on line 3 of t.csv"),
        ("score t.csv --grade mark --metrics mean(bounds=(1,5))", "(9), on line 3 of t.csv"),
        ("score t.csv --truth id --pred mark --metrics mean", "named with --grade"),
        ("compare t.csv --grade mark", "Name a column for each model with --grade"),
        ("compare t.csv ./t.csv --grade mark", "name the column of the questions with --id"),
    ],
)
def test_what_is_refused_of_the_flags(cli, line, message):
    Path("t.csv").write_text("id,mark,word\n1,3,yes\n2,9,maybe\n", encoding="utf-8")
    assert message in cli.error(line)


def test_the_gates_and_the_written_files(cli):
    write("a.jsonl", log(OLD))
    write("b.jsonl", log(NEW))
    cli("score b.jsonl --grade exact_match --require mean>=0.6 --html r.html --slices doc.subject")
    assert "Graded answers, 60 questions" in Path("r.html").read_text(encoding="utf-8")
    for line in ("score a.jsonl --require mean>=0.6", "compare b.jsonl a.jsonl --fail-if-worse"):
        with pytest.raises(SystemExit, match="1"):
            cli(line, "--grade", "exact_match")


def test_a_log_without_flags_asks_for_its_grades(cli):
    write("a.jsonl", log(OLD))
    write("b.jsonl", log(NEW))
    for line in ("score a.jsonl", "leaderboard a.jsonl b.jsonl --id doc_id"):
        assert "Name a column with --grade" in cli.error(line)
