"""A report's line for each metric: what it holds, how it is stored and how it prints."""

from collections.abc import Mapping
from typing import NamedTuple, NotRequired

import numpy as np

from .._core.finish import Bounds
from .._registry.direction import better_side
from .estimate import Estimate, EstimateFields, fields_of, format_limits
from .formatting import Grid, format_level, format_number


class EntryState(EstimateFields):
    """An `Entry` as plain data. An older pickle lacks the keys that are not required."""

    greater_is_better: bool | None
    note: str
    target: NotRequired[float | None]
    bounds: NotRequired[Bounds | None]


class Entry(NamedTuple):
    """One line of a report."""

    estimate: Estimate
    greater_is_better: bool | None
    note: str
    target: float | None = None
    bounds: Bounds | None = None  # unknown in a report that was stored without them

    @property
    def better(self) -> str:
        """Which values are better, in a word or two."""
        return better_side(self.greater_is_better, self.target)

    @property
    def is_never_negative(self) -> bool:
        """Whether the bounds rule out a value below 0, so that a ratio of two means something."""
        return self.bounds is not None and self.bounds[0] >= 0

    def to_plain(self) -> EntryState:
        """Everything as built-in containers."""
        return {
            **fields_of(self.estimate),
            "greater_is_better": self.greater_is_better,
            "note": self.note,
            "target": self.target,
            "bounds": self.bounds,
        }

    @classmethod
    def from_plain(cls, state: EntryState) -> "Entry":
        """The reverse of `to_plain`."""
        interval = state["low"], state["high"], state["stderr"], state["n_undefined"]
        estimate = Estimate(state["value"], *interval, state["method"], state.get("bracket"))
        direction, note = state["greater_is_better"], state["note"]
        return cls(estimate, direction, note, state.get("target"), state.get("bounds"))


def table_of_entries(entries: Mapping[str, Entry], level: float | None, *, is_mean: bool) -> Grid:
    """The printed table. With `is_mean`, the values are means over groups."""
    interval = [] if level is None else [f"{format_level(level)} interval", "method"]
    lines = [["metric", "value", *interval, "better", ""]]
    for key, entry in entries.items():
        estimate = entry.estimate
        if level is not None:
            interval = [format_limits(estimate), str(estimate.method)]
        remarks = [entry.note] if entry.note else []
        if estimate.n_undefined:
            what = "groups" if is_mean else "resamples"
            remarks.append(f"undefined in {estimate.n_undefined:,} of the {what}")
        if estimate.bracket is not None:
            remarks.append(f"from bins: the exact value is {_format_bracket(*estimate.bracket)}")
        lines.append([key, format_number(estimate), *interval, entry.better, ", ".join(remarks)])
    return Grid(lines, "<><<" if level is None else "<>><<<")


def _format_bracket(low: float, high: float) -> str:
    """Rounded outward, so that the printed range still holds the exact value."""
    return f"{np.floor(low * 1e6) / 1e6:.6f} to {np.ceil(high * 1e6) / 1e6:.6f}"
