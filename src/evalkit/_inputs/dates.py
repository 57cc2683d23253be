"""The one rule for which text is a date, in any usual spelling and whatever the locale.

A column is read as a whole, since one 22/08/2024 settles every 01/02/2024 beside it.
"""

import datetime
import functools
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np

from .._base.typing import Array

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_NUMBER_OF_MONTH = {name[:n]: at for at, name in enumerate(_MONTHS, 1) for n in (3, 9)}
_NUMBER_OF_MONTH["sept"] = 9

_D, _M, _Y = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<y>\d{4}|\d\d)"
_NAME, _NTH = rf"(?P<m>{'|'.join(_NUMBER_OF_MONTH)})\.?", rf"{_D}(?:st|nd|rd|th)?"
_FULL_YEAR, _NEAR_YEAR = r"(?P<y>\d{4})", r"(?P<y>(?:1[89]|2[01])\d\d)"
_MARK, _SAME_MARK = r"(?P<mark>[-/]|\. ?)", "(?P=mark)"
# Each spelling of a day, with the order that it stands for where several fit.
_SPELLINGS = [
    ("", f"{_FULL_YEAR}{_MARK}{_M}{_SAME_MARK}{_D}"),
    ("", f"{_FULL_YEAR}年{_M}月(?:{_D}日)?"),
    ("", f"{_NTH}[-/. ]*{_NAME}[-/, ]*{_Y}"),
    ("", f"{_NAME}[-/ ]{_NTH}[-/, ]+{_Y}"),
    ("", f"{_FULL_YEAR}[-/ ]{_NAME}(?:[-/ ]{_D})?"),
    ("", f"{_NAME}[-/, ]*{_FULL_YEAR}"),
    ("", rf"{_NAME}-(?P<y>\d\d)"),  # as spreadsheets show a month
    ("", rf"{_NEAR_YEAR}[-/](?P<m>\d\d)"),
    ("", f"{_M}[-/]{_NEAR_YEAR}"),
    ("", rf"(?P<m>\d\d)\.{_NEAR_YEAR}"),
    ("dmy", f"{_D}{_MARK}{_M}{_SAME_MARK}{_Y}"),
    ("mdy", f"{_M}{_MARK}{_D}{_SAME_MARK}{_Y}"),
    ("ymd", rf"(?P<y>\d\d){_MARK}(?P<m>\d\d){_SAME_MARK}(?P<d>\d\d)"),
]
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
# Versions and codes are also written so: 1.2.10, 2024.1.2, 10-11-12 and SEP-15.
_LIKE_A_CODE = re.compile(r"\d\d?([-.])\d\d?\1\d\d|\d{4}\.\d\d?\.\d\d?|[a-z]+-\d\d")
_ONE_DIGIT = re.compile(r"\b\d\b")
_CLOCK = (
    r"(?:,?\s+(?:at\s)?|(?<=[\d.日])[t:])(\d\d?)(?=[:.]\d\d|\s?[ap]\.?m|(?<=t\d\d)$)"
    r"(?:[:.]([0-5]\d)(?:[:.]([0-5]\d)(?:[.,](\d+))?)?)?(?:\s?([ap])\.?m\.?)?"
    r"(\s?(?:z|utc|gmt))?(?:\s?([-+])([01]?\d)(?::?([0-5]\d))?)?(?: \(.*\))?"
    r"(?:(?<=z)\[.*\]|(?<=[-+]\d\d:\d\d)\[.*\])?(?!\S)"  # Java names the zone after its offset
)
# Python takes any mark between the day and the clock, even a digit of a long id.
_LIKE_ISO = re.compile(r"[\dW-]{7,10}([T ].*)?")
_N_SAMPLED = 40
_FIRST_SHORT_YEAR = 1950
_NO_ZONE = np.iinfo(np.int64).min  # NaT as an integer

_Day = tuple[int, int, int]  # the year, the month, and the day or 0


class Dates(NamedTuple):
    """For each text the time on its own clock, or NaT, and its offset from UTC, or NaT."""

    clock: Array
    offset: Array
    are_months: bool = False

    def in_utc(self) -> Array:
        """A time with no offset is taken to be in UTC."""
        return np.where(np.isnat(self.offset), self.clock, self.clock - self.offset)

    def moments(self) -> Array:
        """In UTC, unless all are local midnights, which stand for their days."""
        is_zoned = ~np.isnat(self.offset)
        if ((self.clock - self.clock.astype("M8[D]")) > np.timedelta64(0)).any():
            return self.in_utc()
        n_days, n_moments = (len(np.unique(own[is_zoned])) for own in (self.clock, self.in_utc()))
        return self.clock if n_days == n_moments else self.in_utc()

    def iso_texts(self) -> list[str | None]:
        """In one spelling that sorts by time, and as short as tells them all apart."""
        moments = self.moments()
        known = moments[~np.isnat(moments)]
        units = ("M", "D") if self.are_months else ("D", "s", "ms")
        unit = next((own for own in units if (known.astype(f"M8[{own}]") == known).all()), "us")
        zone = "+00:00" if unit not in ("M", "D") and not np.isnat(self.offset).all() else ""
        texts = np.datetime_as_string(moments.astype(f"M8[{unit}]")).tolist()
        return [None if text == "NaT" else text.replace("T", " ") + zone for text in texts]


def as_key(value: Hashable) -> Hashable:
    """A date of any type as a datetime, so that it equals its midnight. Others stay as they are."""
    if isinstance(value, tuple):
        return tuple(map(as_key, value))
    if isinstance(value, np.datetime64) and (coarse := value.astype("M8[us]")) == value:
        return cast(Hashable, coarse.item())
    return (
        datetime.datetime.combine(value, datetime.time()) if type(value) is datetime.date else value
    )


def from_iso(text: str) -> datetime.datetime | None:
    """Any form of ISO 8601, for text that is known to be a time."""
    is_month = re.fullmatch(r"\d{4}-\d\d", text)
    try:
        return datetime.datetime.fromisoformat(f"{text}-01" if is_month else text)
    except ValueError:
        return None


def is_date(text: str, *, is_declared: bool = False) -> bool:
    """Whether one text could be a date, which only its column can confirm."""
    return bool(_days_of(_split(text, is_declared)[0]))


def read_dates(
    texts: Sequence[str], title: str, order: str | None = None, *, is_declared: bool = False
) -> dict[str, Dates]:
    """Each different reading of a column's distinct texts, by its order, such as "dmy".

    There is none unless half are dates. `is_declared` says that they can be no versions or codes,
    and `order` settles what the texts leave open.
    """
    sample = texts[:: len(texts) // _N_SAMPLED + 1]
    if 2 * sum(is_date(text, is_declared=is_declared) for text in sample) < (len(sample) or 1):
        return {}
    parts = [_split(text, is_declared) for text in texts]
    place = {day: at for at, day in enumerate(dict.fromkeys(day for day, _, _ in parts))}
    spelled = list(map(_days_of, place))
    has_clocks = any(time for _, time, _ in parts)
    if not (is_declared or has_clocks) and _may_be_codes(list(place), spelled):
        return {}
    codes = np.array([place[day] for day, _, _ in parts])
    times, offsets = (np.array([part[at] for part in parts]).view("m8[us]") for at in (1, 2))
    are_months = not any(day for own in spelled for _, _, day in own.values())
    return {
        own: Dates(days[codes] + times, offsets, are_months)
        for own, days in _calendars(list(place), spelled, title, order).items()
    }


def have_one_order(readings: Sequence[Dates]) -> bool:
    """Whether the readings agree on which dates are equal and on which come first."""
    first, *others = (np.unique(own.moments(), return_inverse=True)[1] for own in readings)
    return all(np.array_equal(first, other) for other in others)


def open_order(texts: Sequence[str], readings: dict[str, Dates], title: str) -> str:
    """Words for a column that has several readings."""
    first, second = (own.clock.astype("M8[D]") for own in list(readings.values())[:2])
    at = int(((first != second) & ~np.isnat(first)).argmax())
    return (
        f"{title} has {texts[at]!r}, which may be {first[at]} or {second[at]}, and no row settles "
        "the order of day, month and year"
    )


@functools.cache
def _spellings() -> list[tuple[str, re.Pattern[str]]]:
    """They take milliseconds to compile, which importing the package must not cost."""
    return [(order, re.compile(rf"{_WEEKDAY}{own}\.?", re.ASCII)) for order, own in _SPELLINGS]


def _split(text: str, is_declared: bool) -> tuple[str, int, int]:
    """The text of the day, and in microseconds the time of day and the offset from UTC."""
    is_iso = is_declared or text[4:6] == "-W" or text[8:9] == "T"  # bare digits may be an id
    if is_iso and _LIKE_ISO.fullmatch(text) and (moment := from_iso(text)):
        seconds = (moment.hour * 60 + moment.minute) * 60 + moment.second
        zone = moment.utcoffset()
        offset = _NO_ZONE if zone is None else zone // datetime.timedelta(microseconds=1)
        day = text if len(text) == 7 and text[5] != "W" else moment.date().isoformat()
        return day, seconds * 10**6 + moment.microsecond, offset
    text = text.strip().lower()
    if (clock := re.search(_CLOCK, text)) is None:
        return text, 0, _NO_ZONE
    hours, minutes, whole, fraction, half, utc, sign, *ahead = clock.groups("")
    if int(hours) > (12 if half else 23):
        return text, 0, _NO_ZONE
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    seconds = (hour * 60 + int(minutes or 0)) * 60 + int(whole or 0)
    offset = 0 if utc else _NO_ZONE
    if sign:
        offset = int(f"{sign}1") * (int(ahead[0]) * 60 + int(ahead[1] or 0)) * 60 * 10**6
    day = text[: clock.start()] + text[clock.end() :]  # C's ctime has the year after the clock
    return day, seconds * 10**6 + int(fraction[:6].ljust(6, "0")), offset


def _days_of(text: str) -> dict[str, _Day]:
    """What a text would be in each order. A short year is left short."""
    text, found = " ".join(text.split()), dict[str, _Day]()
    for order, pattern in _spellings():
        if fit := pattern.fullmatch(text):
            year, day = int(fit["y"]), fit.groupdict().get("d")
            month = _NUMBER_OF_MONTH.get(fit["m"]) or int(fit["m"])
            with suppress(ValueError):
                datetime.date(year if len(fit["y"]) > 2 else 2000 + year, month, int(day or 1))
                found[order] = year - 100 * (len(fit["y"]) == 2), month, int(day or 0)
            if not order:
                break
    return found


def _may_be_codes(texts: list[str], spelled: list[dict[str, _Day]]) -> bool:
    """Where the spelling is also a code's, it takes a calendar's variety or its zeros."""
    if not all(_LIKE_A_CODE.fullmatch(text) for text, own in zip(texts, spelled) if own):
        return False
    if any(_LIKE_A_CODE.fullmatch(text) for text, own in zip(texts, spelled) if not own):
        return True
    for order in set.intersection(*(set(own) for own in spelled if own)):
        years, months, days = map(set, zip(*(own[order] for own in spelled if own)))
        if days == {0}:
            return bool(max(years) - min(years) >= len(months))
        is_padded = min(months | days) < 10 and not any(map(_ONE_DIGIT.search, texts))
        if len(days) > 12 or (is_padded and len(years) <= max(2, len(texts) // 4)):
            return False
    return True


def _calendars(
    texts: list[str], spelled: list[dict[str, _Day]], title: str, given: str | None
) -> dict[str, Array]:
    """The days in each order that fits all the dates, without an order that repeats another."""
    choosing = {text: own for text, own in zip(texts, spelled) if own and "" not in own}
    orders = [o for o in ("dmy", "mdy", "ymd") if all(o in own for own in choosing.values())]
    if not orders:
        first = min(choosing, key=lambda text: len(choosing[text]))
        order = next(iter(choosing[first]))
        second = next(text for text, own in choosing.items() if order not in own)
        raise ValueError(
            f"{title} has {first!r} and {second!r}, whose day and month stand in different "
            "orders; write all its dates in one."
        )
    found: dict[str, Array] = {}
    for order in [given] if given in orders else orders:
        days = _as_days([own.get(order, own.get("")) for own in spelled])
        if not any(np.array_equal(days, other, equal_nan=True) for other in found.values()):
            found[order] = days
    # A short year comes last by custom. So 22/08/24 is no day of 2022, unless that reading leaves
    # gaps as narrow as the others do.
    if "ymd" in found and len(found) > 1:
        gaps = {order: _widest_gap(days) for order, days in found.items()}
        if not 0 < gaps["ymd"] <= 2 * min(gaps.values()):
            del found["ymd"]
    return found


def _widest_gap(days: Array) -> int:
    return int(np.diff(np.sort(days[~np.isnat(days)]).view(np.int64)).max(initial=0))


def _as_days(spelled: list[_Day | None]) -> Array:
    """Short years, which are negative here, go in the centuries that keep them closest together."""
    years, months, days = np.array([own or (1970, 1, 1) for own in spelled]).T
    if len(short := np.unique(years[years < 0])):
        earliest = short[np.diff(short, prepend=short[-1] - 100).argmax()]
        latest = earliest + ((short - earliest) % 100).max()
        shift = _FIRST_SHORT_YEAR + (latest - _FIRST_SHORT_YEAR) % 100 - latest
        years = np.where(years < 0, earliest + (years - earliest) % 100 + shift, years)
    starts = ((years - 1970) * 12 + months - 1).astype("M8[M]").astype("M8[D]")
    dates: Array = starts + np.maximum(days - 1, 0).astype("m8[D]")
    dates[[own is None for own in spelled]] = "NaT"
    return dates
