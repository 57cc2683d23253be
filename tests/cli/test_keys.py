"""Dates, keys, features and answers, however they are spelled."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(5)
N = 900
STEP = RNG.integers(0, 120, N)
DAYS = pd.Series(pd.Timestamp("2023-11-01") + pd.to_timedelta(STEP, "D"))
NOISE = RNG.normal(size=N).round(3)
SCORE = "score a.csv --truth y --pred p --metrics mae"
JOIN = "score a.csv b.csv --id k --metrics mae"


def save(keys, is_weak=STEP > 90, **options):
    table = pd.DataFrame({"k": keys, "y": NOISE * np.where(is_weak, 8, 1), "p": 0.5})
    table.to_csv("a.csv", index=False, **options)


def rows(name, keys, values, **more):
    pd.DataFrame({"k": keys, "y": values, **more}).to_csv(name, index=False)


def rules(cli, flags=""):
    return [own["rule"] for own in cli.json(f"{SCORE} --slices {flags}")["slices"]["found"]]


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d.%m.%y", "%b %d, %Y %I:%M %p", "%F 00:00+02"])
def test_dates_give_what_iso_dates_do(cli, spelling):
    flags = ["--slices --time k --ci 0.9", "--by k", "--clusters k --ci 0.9", "--slices k"]
    save(DAYS)
    expected = [cli.json(f"{SCORE} {own}") for own in flags]
    assert expected[-1]["slices"]["found"]
    save(DAYS.dt.strftime(spelling))
    assert [cli.json(f"{SCORE} {own}") for own in flags] == expected
    assert not cli.stderr


def test_an_open_order_is_refused_only_where_it_matters(cli):
    months = pd.Series(pd.date_range("2023-01-01", periods=12, freq="MS"))[STEP // 10]
    save(months.dt.strftime("%d/%m/%Y").tolist())
    assert cli.json(f"{SCORE} --time k --ci 0.9")
    assert cli.json(f"{SCORE} --by k")["groups"][1]["group"] == "01/02/2023"
    assert not cli.stderr
    assert "--date-order dmy or --date-order mdy" in cli.error(f"{SCORE} --slices")
    assert rules(cli, "--date-order dmy") == ["k > 2023-09-01"]
    assert rules(cli, "--date-order mdy") == ["k > 2023-01-09"]

    save([f"{step % 12 + 1}/{step // 12 + 1}/2024" for step in STEP])
    assert "--date-order" in cli.error(f"{SCORE} --time k --ci 0.9")
    assert cli.json(f"{SCORE} --time k --ci 0.9 --date-order dmy")
    assert len(cli.json(f"{SCORE} --by k")["groups"]) == 120
    assert "--date-order" in cli.stderr


def test_months_that_pass_for_numbers(cli):
    found = []
    for spelling in ("%Y-%m", "%m.%Y"):
        save(DAYS.dt.strftime(spelling))
        found.append((rules(cli), cli.json(f"{SCORE} --time k --ci 0.9")))
    assert found[0] == found[1]


def test_days_written_as_eight_digits(cli):
    days = pd.Series(pd.date_range("2022-01-01", periods=N)).mask(STEP == 0)
    found = []
    for keys in (days, days.dt.strftime("%Y%m%d"), days.dt.strftime("%Y%m%d").astype(float)):
        save(keys, days > "2023-12-01")
        found.append(rules(cli))
    assert found[0] == found[1] == found[2] != []
    save(20240100 + STEP)  # which run past the month
    assert rules(cli) == ["k > 20240190"]


def test_a_stray_time_is_placed(cli):
    save(DAYS.dt.strftime("%d.%m.%Y").mask(DAYS.index == 5, "31.02.2024"))
    assert "'31.02.2024' on line 7" in cli.error(f"{SCORE} --time k --ci 0.9")


def groups(cli, keys, flags=""):
    rows("a.csv", keys, 1.5, p=1)
    return {own["group"]: own["n_rows"] for own in cli.json(f"{SCORE} --by k {flags}")["groups"]}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("1|1.0|100000|1e+05|-0.0|0", {0: 2, 1: 2, 100000: 2}),
        ("a|2|2.00|12E3|12000", {"12000": 1, "12E3": 1, "2": 2, "a": 1}),
        ("9007199254740992|9007199254740993", {2**53: 1, 2**53 + 1: 1}),
        ("2024-08-22|8/22/2024 0:00|2024-08-22T00:00:00", {"2024-08-22": 3}),
        ("1.10|1.2.3|007", {"007": 1, "1.10": 1, "1.2.3": 1}),
        ("Aa|AA|aa", {"AA": 1, "Aa": 1, "aa": 1}),
        ("007|7|1.1|1.10", {"007": 1, "1.1": 1, "1.10": 1, "7": 1}),
    ],
)
def test_keys_match_by_value(cli, keys, expected):
    assert list(groups(cli, keys.split("|")).items()) == list(expected.items())
    assert not cli.stderr


def test_nanoseconds_stay_apart(cli):
    assert len(groups(cli, [f"2024-08-22 10:00:00.00000000{n}" for n in (1, 2)])) == 2


@pytest.mark.parametrize(
    "pair",
    [
        *[("007", "7"), ("1.1", "1.10"), ("10000000000000000", "1e+16")],
        *[("Ann", "ann"), ("Ann", "Ann."), ("Ann", "\uff21nn")],
    ],
)
def test_keys_that_may_differ_are_refused(cli, pair):
    rows("a.csv", pair, 1, p=[0.2, 0.4])
    line = "score a.csv --truth y --pred p --query k --metrics mrr@2"
    assert f"{pair[0]!r}, {pair[1]!r}" in cli.error(line)
    assert [cli.json(f"{line} --match {how}")["n_rows"] for how in ("loose", "exact")] == [1, 2]


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        ("1|2|100000", "1e+05|2.0|1.0"),
        ("0.10|0.25|a", "a|0.25|0.1"),
        ("2024-01-02|2024-02-01|2024-03-01", "01/03/2024|01/02/2024|02/01/2024"),
        ("8/1/24|8/2/24|8/22/24", "22.08.2024 00:00|02.08.2024 00:00|01.08.2024 00:00"),
        ("20240801|20240802|20240822", "Aug 22, 2024|Aug 2, 2024|Aug 1, 2024"),
        ("2024-08-01 01:00Z|2024-08-01 02:00Z|x", "x|2024-08-01T04:00+02|2024-08-01T03:00+02"),
    ],
)
def test_ids_match_by_value(cli, own, theirs):
    rows("a.csv", own.split("|"), [1.5, 20, 300])
    rows("b.csv", theirs.split("|"), [303, 20, 1.5])
    assert cli.values(JOIN) == {"mae": 1}
    rows("a.csv", own.split("|"), [1.5, 20, 300], Usage=["Ignored", "Public", "Private"])
    assert cli.values(JOIN) == {"mae": 1.5}
    assert len(cli.json(f"{JOIN} --by k --date-order dmy")["groups"]) == 2


@pytest.mark.parametrize("theirs", ["3.0|2.0|1.0", "1/13/2024|1/12/2024|1/11/2024"])
def test_ids_in_another_spelling_show_another_order(cli, theirs):
    own = [f"2024-01-1{n}" if "/" in theirs else n for n in (1, 2, 3)]
    rows("a.csv", own, [1.5, 20, 300])
    rows("b.csv", theirs.split("|"), [303, 20, 1.5])
    line = "score a.csv b.csv --same-order --truth y --metrics mae"
    assert "--id k" in cli.error(line)
    rows("b.csv", theirs.split("|")[::-1], [1.5, 20, 303])
    assert cli.values(line) == {"mae": 1}


@pytest.mark.parametrize(
    ("own", "theirs", "named", "flag"),
    [
        ("007|008", "8|7", "'007', '7'", "--match loose"),
        ("1/2/2024|2/1/2024", "02/01/2024|01/02/2024", "--date-order", "--date-order dmy"),
        ("9007199254740993|1", "1.0|9007199254740992.0", "missing 1 id ('9007199254740993')", ""),
        ("1|2", "1|1.0", "1 repeated id", ""),
    ],
)
def test_ids_in_doubt_are_refused(cli, own, theirs, named, flag):
    rows("a.csv", own.split("|"), [1.5, 20])
    rows("b.csv", theirs.split("|"), [22, 1.5])
    assert named in cli.error(JOIN)
    assert not flag or cli.values(f"{JOIN} {flag}") == {"mae": 1}


@pytest.mark.parametrize(
    "levels", ["0|1|2|3+", "1.2|1.1|1.10|1.2.3", "1.2.3|1.1|1.2|1.10", "1|2|1,2|none", "1|2|3|3/4"]
)
def test_slices_of_levels_that_look_like_numbers(cli, levels):
    levels = levels.split("|")
    save(np.take(levels, STEP % 4), STEP % 4 == 3)
    assert rules(cli) == [f"k = {levels[3]}"]


def test_slices_of_versions_that_are_all_numbers(cli):
    save(np.take(["3.1", "3.9", "3.10"], STEP % 3), STEP % 3 == 2)
    assert "'3.1', '3.10'" in cli.error(f"{SCORE} --slices")
    assert rules(cli, "--match exact") == ["k = 3.10"]


def test_slices_of_many_numbers_and_a_word(cli):
    cells = [f"{step // 4},5" if step > 3 else "<1" for step in STEP]
    save(cells, STEP >= 92, sep=";", decimal=",")
    assert rules(cli) == ["k > 23"]


def test_slices_join_words_that_differ_in_case(cli):
    save(np.take(["New York", "New York", "new  york", *"abcdefg"], STEP % 10), STEP % 10 < 3)
    assert rules(cli) == ["k = New York"]
    assert "--match exact" in cli.stderr
    assert len(rules(cli, "--match exact")) == 2


ANSWERS = "score a.csv --truth k --pred y --metrics accuracy"


@pytest.mark.parametrize("flag", ["--task multiclass", "--input label"])
def test_declared_labels_mix_numbers_and_words(cli, flag):
    rows("a.csv", ["4.0", "9", "11", "30"], ["4", "nine", "11", "1/2"])
    assert cli.values(f"{ANSWERS} {flag}") == {"accuracy": 0.5}
    assert "--input label" in cli.error(ANSWERS)
    rows("a.csv", ["4", "9", "n/a", "30"], ["4", "9", "11", "30"])
    assert "'n/a' on line 4" in cli.error(f"{ANSWERS} {flag}")


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("flag", ["", "--task multiclass"])
@pytest.mark.parametrize("true", [["é", "a\"b'c", "d", "e"], [3, 5, 8, 13], list("3581")])
def test_an_answer_in_a_list_of_one(cli, spell, flag, true):
    answers = [[true[at]] for at in (0, 1, 2, 0)]
    rows("a.csv", true, list(map(spell, answers)))
    assert cli.values(f"{ANSWERS} {flag}") == {"accuracy": 0.75}
    rows("a.csv", true, list(map(spell, [*answers[:3], true[2:]])))
    assert cli.error(f"{ANSWERS} {flag}")


def test_decimal_commas_in_any_table_unless_they_may_list_labels(cli):
    Path("a.csv").write_text("y\tp\n0,25\t0,75\n1,5\t2\n")
    assert cli.values(SCORE) == {"mae": 0.5}
    Path("a.csv").write_text("y\tp\n1,2\t2\n2,3\t1,2\n3\t3\n")
    assert "--decimal" in cli.error(SCORE)


@pytest.mark.parametrize(
    ("separator", "cells"),
    [("\t", "1.200,5|7,25"), ("\t", "1.200,5|1.207,25"), (";", "1,200.5|7.25")],
)
def test_a_number_with_both_marks_shows_which_is_which(cli, separator, cells):
    first, second = cells.split("|")
    guess = 1207 if len(second) > 4 else 7
    text = f"y|p\n{first}|1200\n{second}|{guess}\n".replace("|", separator)
    Path("a.csv").write_text(text)
    assert cli.values(SCORE) == {"mae": 0.375}
    Path("a.csv").write_text(f"{text}{first[:5]}{separator}1\n")
    assert "--decimal" in cli.error(SCORE)
