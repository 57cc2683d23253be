"""The results of every group, kept as columns, and the brief table that shows them."""

from collections.abc import Hashable
from typing import NamedTuple, TypedDict

import numpy as np

from .._typing import Array, Label
from .display import Section
from .estimate import Estimate, EstimateFields, Estimates, IntervalMethod, fields_of, format_limits
from .formatting import LINE_WIDTH, Grid, format_number

_MOST_SHOWN = 12
_ENDS_SHOWN = 5
_LONGEST_KEY = 40


class _EstimatesState(TypedDict, total=False):
    """`Estimates` with lists for arrays. An older pickle may lack a column."""

    value: list[float]
    low: list[float] | None
    high: list[float] | None
    stderr: list[float] | None
    n_undefined: list[int] | None
    method: IntervalMethod | list[IntervalMethod] | None
    bracket: list[list[float]] | None


class GroupTableState(TypedDict):
    """A `GroupTable` as built-in containers."""

    names: list[str]
    keys: list[Label]
    n_rows: list[int]
    estimates: dict[str, _EstimatesState]
    means: dict[str, EstimateFields]


def _to_lists(found: Estimates) -> _EstimatesState:
    low, high, stderr, n_undefined, bracket = (
        None if column is None else column.tolist()
        for column in (found.low, found.high, found.stderr, found.n_undefined, found.bracket)
    )
    return {
        "value": found.value.tolist(),
        "low": low,
        "high": high,
        "stderr": stderr,
        "n_undefined": n_undefined,
        "method": found.method,
        "bracket": bracket,
    }


def _from_lists(state: _EstimatesState) -> Estimates:
    low, high, stderr, n_undefined, bracket = (
        None if (column := state.get(name)) is None else np.array(column)
        for name in ("low", "high", "stderr", "n_undefined", "bracket")
    )
    value = np.array(state["value"])
    return Estimates(value, low, high, stderr, n_undefined, state.get("method"), bracket)


class GroupTable(NamedTuple):
    """`names` has one entry for each column of `by`, empty where it had no name."""

    names: list[str]
    keys: list[Label]
    n_rows: Array
    estimates: dict[str, Estimates]
    means: dict[str, Estimate]

    def to_plain(self) -> GroupTableState:
        """Everything as built-in containers."""
        return {
            "names": self.names,
            "keys": self.keys,
            "n_rows": self.n_rows.tolist(),
            "estimates": {key: _to_lists(found) for key, found in self.estimates.items()},
            "means": {key: fields_of(mean) for key, mean in self.means.items()},
        }

    @classmethod
    def from_plain(cls, state: GroupTableState) -> "GroupTable":
        """The reverse of `to_plain`."""
        estimates = {key: _from_lists(lists) for key, lists in state["estimates"].items()}
        means = {key: Estimate(**mean) for key, mean in state["means"].items()}
        return cls(state["names"], state["keys"], np.array(state["n_rows"]), estimates, means)

    def title(self) -> str:
        """What the groups are of."""
        return title_of(self.names)

    def sections(self, units: str) -> list[Section]:
        """The first and last groups and the mean; with intervals if one table has room for them."""
        has_intervals = all(mean.low is not None for mean in self.means.values())
        tables = self._tables(units, has_intervals)
        if len(tables) > 1 and has_intervals:
            return [
                *self._tables(units, False),
                ["Each group's intervals: .groups or .to_pandas()"],
            ]
        return tables

    def _tables(self, units: str, with_intervals: bool) -> list[Section]:
        n_groups = len(self.keys)
        shown: list[int | None] = [*range(min(n_groups, _MOST_SHOWN))]
        if n_groups > _MOST_SHOWN:
            shown = [*range(_ENDS_SHOWN), None, *range(n_groups - _ENDS_SHOWN, n_groups)]

        def cell(estimate: Estimate) -> str:
            if not with_intervals or estimate != estimate:
                return format_number(estimate)
            return f"{format_number(estimate)} ({format_limits(estimate)})"

        keys = ["..." if at is None else format_key(self.keys[at]) for at in shown]
        sizes = ["" if at is None else f"{self.n_rows[at]:,}" for at in shown]
        margin = [[self.title(), *keys, f"mean of {n_groups:,}"], [units, *sizes, ""]]
        columns = [
            [
                key,
                *("" if at is None else cell(found.at(at)) for at in shown),
                cell(self.means[key]),
            ]
            for key, found in self.estimates.items()
        ]
        if any(mean.n_undefined for mean in self.means.values()):
            last = ["undefined in", "", *(f"{m.n_undefined:,}" for m in self.means.values())]
            for column, text in zip(margin + columns, last):
                column.append(text)

        tables = [[*margin]]
        for column in columns:
            width = sum(max(map(len, cells)) + 2 for cells in [*tables[-1], column])
            if width > LINE_WIDTH + 2 and len(tables[-1]) > len(margin):
                tables.append([*margin])
            tables[-1].append(column)
        return [Grid(list(zip(*table)), "<" + ">" * (len(table) - 1)) for table in tables]


def title_of(names: list[str]) -> str:
    """What the groups are of, from the names of the key's columns."""
    return ", ".join(names) if all(names) else "group"


def format_key(key: Hashable) -> str:
    """A group's key on one short line."""
    text = ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    text = text if text.isprintable() else repr(text)
    return text if len(text) <= _LONGEST_KEY else text[: _LONGEST_KEY - 3] + "..."
