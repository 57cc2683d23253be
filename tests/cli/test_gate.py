"""Dependent rows on the command line, and `compare` as a gate."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evalkit as ek

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": RNG.integers(2, size=400), "step": np.arange(400) // 4})
SHARED = RNG.normal(size=400)
for name, skill in {"old": 1.5, "like": 1.5, "good": 2.5, "bad": 0.5}.items():
    TABLE[name] = expit(skill * (TABLE.y - 0.5) + SHARED + RNG.normal(size=400) / 4)
TABLE["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(TABLE.step, "D")
TABLE["shop"], TABLE["user"] = np.where(TABLE.index % 2, "a", "b"), TABLE.index % 37


@pytest.fixture(autouse=True)
def table(cli):
    TABLE.to_csv("a.csv")
    TABLE.to_parquet("a.parquet")


@pytest.mark.parametrize("file", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("option", "column"), [("time", "day"), ("time", "step"), ("clusters", "user")]
)
def test_dependence_and_groups_reach_both_verbs(cli, file, option, column):
    flags = f"{file} --truth y --metrics brier --ci 0.9 --by shop --{option} {column} --pred old"
    options = {"ci": 0.9, "by": TABLE.shop, option: TABLE[column]}
    report = ek.evaluate(TABLE.y, TABLE.old, "brier", **options)
    assert cli(f"score {flags}") == f"{report}\n"
    comparison = ek.compare(TABLE.y, TABLE[["old", "bad"]], "brier", **options)
    assert cli(f"compare {flags} bad") == f"{comparison}\n"
    group = cli.json(f"compare {flags} bad")["metrics"]["brier"]["groups"][1]
    assert (group["group"], group["differences"]["bad"]["verdict"]) == ("b", "worse")


@pytest.mark.parametrize(
    ("flags", "failure"),
    [
        ("--pred old like good", None),
        ("--pred old good bad", "bad is worse in auc; bad is worse in brier"),
        ("--pred old like --margin 0", "like may be worse by more than 0 in auc"),
        ("--pred old like good --margin 0.05", None),
        ("--pred old bad --margin AUC=0.5", "bad may be worse by more than 0 in brier"),
        ("--pred old bad --margin auc=0.5,brier=0.5", None),
    ],
)
def test_the_gate(cli, capsys, flags, failure):
    line = f"compare a.csv --truth y --metrics auc brier {flags}"
    expected = cli.json(line)
    if failure is None:
        assert cli.json(f"{line} --fail-if-worse") == expected
        return
    with pytest.raises(SystemExit) as caught:
        cli.json(f"{line} --fail-if-worse")
    printed = capsys.readouterr()
    assert (caught.value.code, json.loads(printed.out)) == (1, expected)
    assert failure in printed.err


RARE = np.r_[np.ones(3), np.zeros(197)]
STEPS = np.arange(200) / 200


@pytest.mark.parametrize(
    ("columns", "flags", "failure"),
    [
        ((STEPS, STEPS**2, 0.5), "pearson", "pearson is undefined for new"),
        ((STEPS, STEPS**2, 0.5), "pearson --margin 9", "pearson is undefined for new"),
        ((STEPS, 0.5, STEPS**2), "pearson", "undefined for the baseline old"),
        ((STEPS, STEPS**2, STEPS * 1e200), "mse", "new is worse in mse"),
        ((STEPS, STEPS**2, STEPS * 1e200), "mse --margin 9", "the test of new in mse is undefined"),
        (([2.5], [2], [2.4]), "mae", "the test of new in mae is undefined"),
        (([*"abca"], [*"abca"], [*"bcaa"]), "accuracy", "on rows too few to test"),
        (([*"abca"], [*"abca"], [*"bcaa"]), "accuracy --margin 1", None),
        (([*"abca"], [*"bcaa"], [*"abca"]), "accuracy", None),
        ((RARE, RARE, RARE * (STEPS == 0)), "recall", "on rows too few to test"),
        ((RARE, RARE, RARE * (STEPS == 0)), "accuracy", None),
        ((RARE, RARE, RARE * (STEPS == 0)), "accuracy --clusters site", "on rows too few to test"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_gate_passes_only_what_it_could_test(cli, capsys, columns, flags, failure):
    table = pd.DataFrame(dict(zip(["y", "old", "new"], columns)))
    table.assign(site=table.index % 4).to_csv("a.csv")
    line = f"compare a.csv --truth y --pred old new --fail-if-worse --metrics {flags}"
    if failure is None:
        cli(line)
        return
    with pytest.raises(SystemExit) as caught:
        cli(line)
    assert (caught.value.code, failure in capsys.readouterr().err) == (1, True)


def test_a_threshold_for_each_model(cli):
    line = "compare a.csv --truth y --pred old good --metrics f1 --threshold Good=0.6,old=0.3"
    expected = ek.compare(
        TABLE.y, TABLE[["old", "good"]], "f1", threshold={"old": 0.3, "good": 0.6}
    )
    assert cli(line) == f"{expected}\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "score a.csv --truth y --pred old --time day",
            "--time shapes only the intervals; add --ci",
        ),
        ("compare a.csv --truth y --pred old bad --time shop", "not a time on line 2"),
        (
            "compare a.csv --truth y --pred old bad --time day --clusters user",
            "--clusters and --time",
        ),
        ("compare a.csv --truth y --pred old bad --threshold good=0.5", "not among the --pred"),
        ("compare a.csv --truth y --pred old bad --threshold 0,5", "neither a number"),
        ("compare a.csv --truth y --pred old bad --margin f1=0.5", "the metrics are 'auc'"),
        ("compare a.csv --truth y --pred old bad --margin -1", "--margin must be"),
    ],
)
def test_mistakes(cli, line, message):
    assert message in cli.error(line)
