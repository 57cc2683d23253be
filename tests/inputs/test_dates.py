import datetime as dt

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit._inputs.dates import read_dates

HOURS = pd.Series(pd.date_range("2023-11-03", periods=90, freq="59h"))


def read(*texts, **options):
    readings = read_dates(texts, "It", **options)
    return {order: dates.iso_texts() for order, dates in readings.items()}


@pytest.mark.parametrize(
    "day",
    [
        *("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m-%d-%y", "%d.%m.%y", "%Y/%m/%d"),
        *("%Y.%m.%d", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%A, %B %d, %Y", "%a, %d %b %Y"),
        *("%d%b%Y", "%Y年%m月%d日", "%Y. %m. %d."),
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", ", %I:%M:%S %p", " %I%p", "T%H:%M:%S.%fZ"])
def test_each_spelling_gives_back_what_was_printed(day, clock):
    (dates,) = read_dates(HOURS.dt.strftime(day + clock).tolist(), "It").values()
    assert (dates.moments() == (HOURS if clock else HOURS.dt.floor("D"))).all()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["22/8/24", "1/9/24"], ["2024-08-22", "2024-09-01"]),
        (["22/8/55", "1/9/04"], ["1955-08-22", "2004-09-01"]),
        (["22/8/45", "1/9/04", "3/3/75"], ["1945-08-22", "2004-09-01", "1975-03-03"]),
        (["Sept. 3rd, 2024", "2024-09-04"], ["2024-09-03", "2024-09-04"]),
        (["2024-08", "Sep 2024", "10/2024"], ["2024-08", "2024-09", "2024-10"]),
        (["12.2023", "01.2024"], ["2023-12", "2024-01"]),
        (["22.8.2024 13.05", "2024-W34-5"], ["2024-08-22 13:05:00", "2024-08-23 00:00:00"]),
        (["Dec-23", "Jan-24"], ["2023-12", "2024-01"]),
        (["Thu Aug 22 13:05:00 +0200 2024"], ["2024-08-22 11:05:00+00:00"]),
        (["2024-08-22T13:05+02:00[Europe/Paris]"], ["2024-08-22 11:05:00+00:00"]),
        (
            ["2024-08-22T13:05Z[UTC]", "2024-08-22T13:05[Asia/Tokyo]"],
            ["2024-08-22 13:05:00+00:00", None],
        ),
        (["8/22/2024 12:30 AM -05:30"], ["2024-08-22 06:00:00+00:00"]),
        (["2024-01-05 00:00+01", "2024-07-05 00:00+02"], ["2024-01-05", "2024-07-05"]),
        (["3/3/2024", "4/4/2024", "soon"], ["2024-03-03", "2024-04-04", None]),
    ],
)
def test_by_hand(texts, expected):
    assert list(read(*texts).values()) == [expected]


@pytest.mark.parametrize(
    "texts",
    [
        *(
            "1.2.3 1.2.4",
            "3.8.10 3.9.12 3.10.11",
            "19.03.12 20.10.17 18.09.05",
            "2024.1.2 2024.2.1",
        ),
        *("3/4 1/2", "10-2-11 9-3-12", "20240822 20240823", "2024-08-22-01 2024-08-22-02"),
        *("1001-01 1001-02", "sep-15 mar-01 dec-02", "may june", "31/02/2024", "10.0.0.1"),
    ],
)
def test_what_is_no_date(texts):
    assert read(*texts.split()) == {}


def test_an_open_order_has_each_reading_until_it_is_given():
    assert read("01/02/2024") == {"dmy": ["2024-02-01"], "mdy": ["2024-01-02"]}
    assert read("01/02/2024", order="mdy") == {"mdy": ["2024-01-02"]}
    assert list(read("13/02/2024", order="mdy").values()) == [["2024-02-13"]]
    assert "ymd" in read(*HOURS.dt.strftime("%y/%m/%d"))
    with pytest.raises(ValueError, match="'13/01/2024' and '01/14/2024'"):
        read("13/01/2024", "01/14/2024")


def groups(keys):
    report = ek.evaluate([1.5, 2, 3, 4], [1, 2, 3, 5], "mae", by=keys)
    return {key: own.n_rows for key, own in report.groups.items()}


def test_a_date_of_any_type_is_its_midnight():
    day, midnight = dt.date(2024, 8, 22), dt.datetime(2024, 8, 22)
    assert groups([day, midnight, pd.Timestamp(day), np.datetime64(day, "ns")]) == {midnight: 4}
    assert groups([day] * 4) == {day: 4}
    assert list(ek.evaluate({day: [1]}, {day: [1]}, "map@1", by={midnight: "a"}).groups) == ["a"]


def test_groups_that_spell_dates_are_in_order_of_time():
    months = ["Dec 2023", "Jan 2024", "Apr 2024", "Aug 2024"]
    assert list(groups(months[::-1])) == list(groups(pd.Categorical(months))) == months


RNG = np.random.default_rng(3)
NOISE, STEP = RNG.normal(size=2000), RNG.integers(0, 200, 2000)
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(STEP, "D"))


def slices(column, is_weak):
    return ek.find_slices(NOISE * np.where(is_weak, 8, 1), 0 * NOISE, {"x": column}).slices


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%y", "%Y-%m-%dT%H:%M:%S+00:00"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_slices_read_text_as_dates(spelling, dtype):
    is_late, texts = STEP > 150, DAYS.dt.strftime(spelling).astype(dtype)
    (found,), (expected,) = slices(texts, is_late), slices(DAYS, is_late)
    assert (found.rule, found.value) == (expected.rule, expected.value)
    assert found.mask({"x": texts[:1]}) == expected.mask({"x": DAYS[:1]})


def test_slices_refuse_an_open_order():
    texts = DAYS.dt.strftime("01/%m/%Y")
    with pytest.raises(ek.AmbiguousInputError, match="to_datetime"):
        slices(texts, STEP > 150)
    assert slices(pd.to_datetime(texts, format="%d/%m/%Y"), STEP > 150)


@pytest.mark.parametrize("column", [pd.Series(STEP), pd.Series(STEP).astype(str), DAYS.astype(str)])
def test_words_among_numbers_or_dates_are_levels_beside_the_ranges(column):
    is_word = np.arange(len(STEP)) % 9 == 0
    mixed = column.astype(object).mask(is_word, "unknown")
    assert [found.rule for found in slices(mixed, is_word)] == ["x = unknown"]
    is_late = (STEP > 150) & ~is_word
    found = slices(mixed, is_late)[0]
    assert found.rule.startswith("x > ")
    assert (found.mask({"x": mixed}) != is_late).mean() < 0.02
