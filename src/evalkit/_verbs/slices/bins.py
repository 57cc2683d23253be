"""Each feature as a few bins, and every condition that a run of its bins stands for."""

import datetime
import functools
import re
import sys
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..._base.typing import Array, Data
from ..._inputs.categories import as_categorical
from ..._inputs.coded_tables import MISSING, Codes, code_column, is_identifier, present_values
from ..._inputs.dates import is_date, open_order, read_dates
from ..._inputs.labels import distinct
from ..._inputs.numbers import is_real
from ..._inputs.times import as_moment
from ..._results.group_table import format_key

# A number, or a date or a duration as numpy's.
Edge: TypeAlias = float | np.datetime64 | np.timedelta64
MOST_LEVELS = 250
_WIDEST_STEP_OF_IDS, _LARGE_ID = 20, 10**7
# The edges of a numeric column's bins, as shares of its rows: every hundredth, and finer tails.
_SHARES = np.array([0.001, 0.003, *np.arange(1, 100) / 100, 0.997, 0.999])
_TIME_UNITS = ("D", "h", "m", "s", "ms", "us")
_N_SAMPLED = 40  # of a column's texts, which spares a look at each of many ids
_MOST_WORDS = 20  # such as "unknown" and "90+", in a column of numbers or dates
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]+)?")
_NAME_OF_AN_ID = re.compile(r"(^|[\W_])(id|ID|Id|uuid|key)$|[a-z](Id|ID)$|^(rownames|Unnamed: 0)$")


class Condition(NamedTuple):
    """That a column is or is not a `value`, where None stands for missing, or is within a range.

    A range excludes `above` and includes `up_to`, and either may be None for no limit.
    """

    column: Hashable
    relation: Literal["is", "is not", "within"]
    value: Hashable = None
    above: Edge | None = None
    up_to: Edge | None = None

    def __str__(self) -> str:
        name = spelled_name(self.column)
        if self.relation != "within":
            if self.value is None:
                return f"{name} {self.relation} missing"
            return f"{name} {'=' if self.relation == 'is' else '!='} {spelled_value(self.value)}"
        if self.up_to is None:
            return f"{name} > {spelled_value(self.above)}"
        lower = "" if self.above is None else f"{spelled_value(self.above)} < "
        return f"{lower}{name} <= {spelled_value(self.up_to)}"

    def mask(self, column: Data) -> Array:
        """Mark the rows that meet it. A word or a missing value lies in no range."""
        if (coded := as_categorical(column)) is not None:
            of_rows: Array = self.mask(coded.levels)[coded.codes]
            return of_rows
        values, is_present = present_values(column, self.column)
        marks = np.zeros(len(is_present), bool)
        if self.relation != "within" and self.value is None:
            marks = ~is_present
        elif len(values):
            marks[is_present] = self._of_values(values)
        return ~marks if self.relation == "is not" else marks

    def _of_values(self, values: Array) -> Array:
        if self.relation != "within":
            dtype = object if values.dtype == object else np.asarray(self.value).dtype
            wanted = np.empty((), dtype)
            wanted[()] = self.value
            is_equal: Array = np.broadcast_to(values == wanted, values.shape)
            return is_equal
        edge = self.up_to if self.above is None else self.above
        is_of_times = isinstance(edge, (np.datetime64, np.timedelta64))
        if values.dtype == object:
            coded = code_column(values, None, self.column)
            scale = _on_a_scale(coded.values, self.column, are_dates=is_of_times)
            values = values if scale is None else scale[coded.train - 1]
        if (values.dtype.kind in "mM") != is_of_times or values.dtype == object:
            raise ValueError(
                f"The rule has '{self}', but that column holds {values.item(0)!r:.40}; convert it "
                "to the type that it had in find_slices."
            )
        wide = values.astype(np.float64) if values.dtype.kind == "f" else values
        is_above = True if self.above is None else wide > self.above
        return np.asarray(is_above & (True if self.up_to is None else wide <= self.up_to))


def spelled_name(column: Hashable) -> str:
    """A column's name, or its position in an array."""
    return f"column {column}" if isinstance(column, int) else format_key(column)


def spelled_value(value: Hashable) -> str:
    """A level, a number, a date or a duration, as a rule shows it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto")).replace("T", " ")
    if isinstance(value, np.timedelta64):
        coarser = (value.astype(f"m8[{unit}]") for unit in ("D", "h", "m", "s", "ms"))
        return str(next((own for own in coarser if own == value), value))
    text = format_key(value)
    return text if text and text == text.strip() else repr(text)


class Runs(NamedTuple):
    """The conditions on one column, each as the bins from `start` up to `stop`, or all but those.

    `cost` is how many conditions each counts as in the search: 1, or 1.5 for a range with two ends.
    """

    start: Array
    stop: Array
    is_negated: Array
    cost: Array


class Binned(NamedTuple):
    """A column with each row's bin in `codes`.

    Bin 0 has the missing values. Bin k has `levels[k - 1]`, or else ends at `edges[k - 1]`.
    A column of numbers has `levels` too, if each of its bins has a single value. Any `words`
    among numbers or dates have the last bins.
    """

    name: Hashable
    codes: Array
    n_bins: int
    levels: Array | None
    edges: list[Edge] | None
    words: tuple[Hashable, ...] = ()

    @property
    def first_word(self) -> int:
        """The bin that follows the ranges."""
        return self.n_bins - len(self.words)

    def runs(self) -> Runs:
        """The runs of bins that make a readable condition."""
        if self.edges is not None:
            return _ranges(self.first_word, len(self.words))
        assert self.levels is not None
        return _single_bins(len(self.levels) + 1, has_negations=len(distinct(self.codes)) > 2)

    def marks(self, start: int, stop: int, is_negated: bool) -> Array:
        marks: Array = ((self.codes >= start) & (self.codes < stop)) != is_negated
        return marks

    def condition(self, start: int, stop: int, is_negated: bool) -> Condition:
        """What a run stands for."""
        relation: Literal["is", "is not"] = "is not" if is_negated else "is"
        if start == MISSING:
            return Condition(self.name, relation, None)
        if start >= self.first_word:
            return Condition(self.name, relation, self.words[start - self.first_word])
        if self.edges is None or (self.levels is not None and stop - start == 1):
            assert self.levels is not None
            return Condition(self.name, relation, _plain(self.levels[start - 1]))
        above = self.edges[start - 2] if start > 1 else None
        up_to = self.edges[stop - 2] if stop < self.first_word else None
        return Condition(self.name, "within", None, above, up_to)


def _plain(value: Data) -> Hashable:
    """As a Python value, though dates stay numpy's, which hold every unit."""
    is_number = isinstance(value, np.generic) and value.dtype.kind in "biuf"
    plain: Hashable = value.item() if is_number else value
    return plain


@functools.cache
def _ranges(n_bins: int, n_words: int) -> Runs:
    """First "is missing" and "is not missing", then each word and every range but the whole."""
    start, stop = np.triu_indices(n_bins + 1, 1)
    kept = (start > MISSING) & ((start > 1) | (stop < n_bins))
    singles = np.append([MISSING] * 2, np.arange(n_bins, n_bins + n_words))
    start, stop = np.append(singles, start[kept]), np.append(singles + 1, stop[kept])
    has_two_ends = (start > 1) & (stop < n_bins)
    return Runs(start, stop, np.arange(len(start)) == 1, 1 + 0.5 * has_two_ends)


def _single_bins(n_bins: int, *, has_negations: bool) -> Runs:
    start = np.tile(np.arange(n_bins), 2 if has_negations else 1)
    return Runs(start, start + 1, np.arange(len(start)) >= n_bins, np.ones(len(start)))


def bin_column(column: Data, name: Hashable, n_rows: int) -> Binned | None:
    """Bin some of a table's `n_rows`. None for a column that only names them."""
    coded, is_nominal = code_column(column, None, name), holds_levels(column, name)
    binned, scale = bin_codes(coded, name, is_nominal=is_nominal)
    return None if names_rows(coded, scale, n_rows, is_nominal=is_nominal) else binned


def is_named_as_id(name: Hashable) -> bool:
    return bool(_NAME_OF_AN_ID.search(str(name)))


def holds_levels(column: Data, name: Hashable) -> bool:
    """Whether its type or its name says that any numbers in it have no order."""
    return "categor" in str(getattr(column, "dtype", "")).lower() or is_named_as_id(name)


def bin_codes(
    coded: Codes, name: Hashable, *, is_nominal: bool, fewest: int = 0
) -> tuple[Binned, Codes | None]:
    """The bins of `coded.train`, and if they are ranges, the numbers or dates that were cut.

    A level with under `fewest` rows gets no bin of its own.
    """
    n_values = len(coded.values)
    found = _bin_text(coded, name) if coded.values.dtype == object and n_values > 1 else None
    # Numbers are levels in such a column, as they are when no word stands among them.
    if found and not (is_nominal and found[1].is_number):
        return found
    counts = coded.counts()[1:]
    if not (coded.values.dtype.kind in "Ob" or is_nominal or n_values < 2):
        return _bin_numbers(coded, counts, name), coded
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    common = common[counts[common] >= fewest]
    bins = np.full(n_values + 1, len(common) + 1, np.uint8)  # the rare levels share the last
    bins[MISSING], bins[common + 1] = MISSING, np.arange(1, len(common) + 1)
    return Binned(name, bins[coded.train], len(common) + 2, coded.values[common], None), None


def names_rows(coded: Codes, scale: Codes | None, n_rows: int, *, is_nominal: bool) -> bool:
    """Whether a column only tells apart some of `n_rows`. `scale` is what `bin_codes` gave."""
    if scale is not None and coded.values.dtype == object:
        return False
    are_levels = coded.values.dtype.kind in "Ob" or is_nominal
    if are_levels and _mostly_differ(coded):
        return True
    return is_identifier(coded) and not _are_amounts(coded, n_rows)


def _mostly_differ(coded: Codes) -> bool:
    return bool(len(coded.values) > max(np.count_nonzero(coded.train) / 2, 10))


def is_mostly_on_a_scale(n_values: int, n_words: int) -> bool:
    """Whether so many numbers or dates have ranges, beside so many words. 0, 1, 2, 3+ have none."""
    return not n_words or (n_words <= _MOST_WORDS and n_values > max(10, 2 * n_words))


def _bin_text(coded: Codes, name: Hashable) -> tuple[Binned, Codes] | None:
    """Ranges of the dates or numbers that a column spells, and a bin for each word among them."""
    sample = [str(value) for value in coded.values[:: len(coded.values) // _N_SAMPLED + 1]]
    if not any(_NUMERAL.fullmatch(text) or is_date(text) for text in sample):
        return None
    if (scale := _on_a_scale(coded.values, name, may_be_codes=not _mostly_differ(coded))) is None:
        return None
    is_word = scale != scale
    if not is_mostly_on_a_scale(int((~is_word).sum()), int(is_word.sum())):
        return None
    of_rows = np.append(scale, np.full(1, None, scale.dtype))[coded.train - 1]
    ordered = code_column(of_rows, None, name)
    if len(ordered.values) < 2:
        return None
    binned = _bin_numbers(ordered, ordered.counts()[1:], name)
    of_words = np.append(MISSING, is_word * (binned.n_bins - 1 + is_word.cumsum()))
    codes = binned.codes + of_words.astype(np.uint8)[coded.train]
    words = tuple(coded.values[is_word])
    return Binned(name, codes, binned.n_bins + len(words), None, binned.edges, words), ordered


def _on_a_scale(
    values: Array, name: Hashable, *, are_dates: bool = False, may_be_codes: bool = False
) -> Array | None:
    """Distinct objects as dates or else as floats, in which a word is NaT or NaN.

    None if they are neither. `are_dates` says that a rule has found them to be.
    """
    cells = values.tolist()
    is_typed = [isinstance(cell, datetime.date) for cell in cells]
    if any(is_typed):
        return np.array([as_moment(cell if own else None) for cell, own in zip(cells, is_typed)])
    texts, title = [cell if isinstance(cell, str) else "" for cell in cells], f"The column {name!r}"
    readings = read_dates(texts, title, is_declared=are_dates)
    if len(readings) > 1:
        remedy = "convert it to dates, as pandas.to_datetime does with format="
        raise AmbiguousInputError(f"{open_order(texts, readings, title)}; {remedy}.")
    if readings:
        return next(iter(readings.values())).in_utc()
    is_spelled = np.array([bool(_NUMERAL.fullmatch(text)) for text in texts])
    is_number = np.array([type(cell) is not str and is_real(cell) for cell in cells])
    # Digits are text on purpose, unless a word has made them so, or they are measurements.
    has_word = any(text not in ("", "nan") for text, own in zip(texts, is_spelled) if not own)
    are_measured = not may_be_codes and any("." in text for text in texts)
    if not (is_number.any() or ((has_word or are_measured) and is_spelled.any())):
        return None
    numbers = np.full(len(cells), np.nan)
    numbers[is_spelled | is_number] = values[is_spelled | is_number].astype(np.float64)
    fractions = numbers[is_spelled & (numbers != np.floor(numbers))]
    return numbers if len(distinct(fractions)) == len(fractions) else None  # 1.1 and 1.10


def _are_amounts(coded: Codes, n_rows: int) -> bool:
    """Whether numbers that all differ are amounts. Ids lie close together, or are very large."""
    return coded.is_number and are_far_apart(coded.values, n_rows) and coded.values[-1] < _LARGE_ID


def are_far_apart(numbers: Array, n_rows: int) -> bool:
    """Whether sorted numbers span more than those that count `n_rows` would."""
    return float(numbers[-1]) - float(numbers[0]) > _WIDEST_STEP_OF_IDS * n_rows


def _bin_numbers(coded: Codes, counts: Array, name: Hashable) -> Binned:
    values = coded.values.astype(np.float64) if coded.values.dtype.kind == "f" else coded.values
    has_few = len(values) <= len(_SHARES)
    if has_few:
        last = np.arange(len(values) - 1)
        following = last + 1
    else:
        last = counts.cumsum().searchsorted(_SHARES * counts.sum())
        last = distinct(np.minimum(last, len(values) - 2))
        following = np.append(last[1:], len(values) - 1)
    edges = _round_values(values[last], values[following])
    bins = np.append(MISSING, edges.searchsorted(values) + 1).astype(np.uint8)
    listed = list(edges) if edges.dtype.kind in "mM" else edges.tolist()
    is_exact = has_few and values.dtype.kind not in "mM" and (values == np.floor(values)).all()
    return Binned(name, bins[coded.train], len(edges) + 2, values if is_exact else None, listed)


def _round_values(low: Array, high: Array) -> Array:
    """For each pair, a value from `low` up to `high` with as few digits as can be."""
    chosen, is_open = low.copy(), np.ones(len(low), bool)
    with np.errstate(all="ignore"):
        for rounded in _rounded_up(low):
            fits = is_open & (low <= rounded) & (rounded < high)
            chosen[fits], is_open = rounded[fits], is_open & ~fits
            if not is_open.any():
                break
    return chosen


def _rounded_up(values: Array) -> Iterator[Array]:
    """From the roundest form to the finest."""
    if values.dtype.kind in "mM":
        for unit in _TIME_UNITS:
            coarse = values.astype(f"{values.dtype.kind}8[{unit}]")
            yield np.where(coarse < values, coarse + 1, coarse).astype(values.dtype)
        return
    size = abs(values[np.isfinite(values)].astype(np.float64)).max(initial=1e-300)
    highest = min(int(np.log10(size)) + 1, sys.float_info.max_10_exp)
    for power in range(highest, max(highest - 24, -22 if values.dtype.kind == "f" else -1), -1):
        # Dividing by an exact power of ten gives the very float that the printed digits mean.
        scale = 10.0 ** abs(power)
        rounded = np.ceil(values / scale) * scale if power >= 0 else np.ceil(values * scale) / scale
        yield (rounded + 0.0).astype(values.dtype)
