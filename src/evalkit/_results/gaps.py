"""Each group of a report against a reference group."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array, Label
from .._core.intervals import holm
from .._inputs.errors import listing
from .contrast import Side, limits_of_difference, limits_of_ratio, p_values, pairing_factor
from .difference import format_difference, format_p
from .display import Printed, Section
from .export import TableColumns, Tabular, key_names
from .formatting import Grid, format_level, format_number
from .group_table import GroupTable, Joint, clearest, format_key, format_keys, title_of


@dataclass(frozen=True)
class Gap(Pickled):
    """One group's value against the reference group's.

    Where either value is undefined, the difference, the ratio and the p-values are NaN.

    Attributes
    ----------
    value : float
        The group's own value.
    difference, low, high : float
        The group minus the reference, and its interval.
    ratio, ratio_low, ratio_high : float or None
        The group over the reference, and its interval. None for a metric that can be negative.
    p_value : float
        Two-sided, against the two being equal.
    p_adjusted : float
        With Holm's adjustment for all the groups of this metric.
    n_rows : int
        The group's number of rows.

    Examples
    --------
    >>> import evalkit as ek
    >>> true, predicted = [1, 1, 0, 0] * 20, [1, 1, 0, 0] * 10 + [1, 0, 0, 0] * 10
    >>> report = ek.evaluate(true, predicted, "recall", by=["a"] * 40 + ["b"] * 40, ci=0.95)
    >>> gap: ek.Gap = report.gaps()["recall"]["b"]
    >>> gap.difference, gap.ratio
    (-0.5, 0.5)
    """

    _kind = "gap"

    value: float
    difference: float
    low: float
    high: float
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    p_value: float
    p_adjusted: float
    n_rows: int


@dataclass(eq=False, repr=False)
class Gaps(Printed, Tabular, Pickled, Mapping[str, dict[Any, Gap]]):
    """For each metric, every other group's `Gap` from the reference, as `Report.gaps` gives it.

    Attributes
    ----------
    reference : key
        The reference group.
    reference_values : dict
        Its value of each metric.
    ci : float
        The level of the intervals.

    Examples
    --------
    >>> import evalkit as ek
    >>> true, predicted = [1, 1, 0, 0] * 20, [1, 1, 0, 0] * 10 + [1, 0, 0, 0] * 10
    >>> report = ek.evaluate(true, predicted, "recall", by=["a"] * 40 + ["b"] * 40, ci=0.95)
    >>> gaps: ek.Gaps = report.gaps(reference="b")
    >>> gaps.reference_values, list(gaps["recall"])
    ({'recall': 0.5}, ['a'])
    """

    _kind = "table of gaps"

    _gaps: dict[str, dict[Any, Gap]]
    reference: Label
    reference_values: dict[str, float]
    ci: float
    _names: list[str]
    _units: str
    _n_reference_rows: int

    def __getitem__(self, key: str) -> dict[Any, Gap]:
        if key not in self._gaps:
            raise KeyError(f"{key!r} is not in this report, which has {listing(list(self), 20)}")
        return self._gaps[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._gaps)

    def __len__(self) -> int:
        return len(self._gaps)

    def _sections(self) -> list[Section]:
        reference = f"{title_of(self._names)} = {format_key(self.reference)}"
        sections: list[Section] = [[f"Gaps from {reference}"]]
        for key in self:
            sections += [self._table(key), [self._conclusion(key)]]
        return sections

    def _table(self, key: str) -> Grid:
        """Of many groups, those with the clearest gaps are shown."""
        gaps, interval = list(self[key].items()), f"{format_level(self.ci)} interval"
        header = [title_of(self._names), self._units, key, "gap", interval, "ratio", "adjusted p"]
        size, value = f"{self._n_reference_rows:,}", format_number(self.reference_values[key])
        lines = [header, [format_key(self.reference), size, value, "reference"]]
        shown = [gaps[at] for at in clearest([gap.p_value for _, gap in gaps])]
        for group, gap in shown:
            lines.append([format_key(group), f"{gap.n_rows:,}", format_number(gap.value)])
            if not math.isnan(gap.difference):
                ratio = "" if gap.ratio is None else f"{gap.ratio:.2f}"
                lines[-1] += format_difference(gap.difference, gap.low, gap.high)
                lines[-1] += [ratio, format_p(gap.p_adjusted)]
        if n_hidden := len(gaps) - len(shown):
            lines.append([f"and {n_hidden:,} more"])
        return Grid([line + [""] * (len(header) - len(line)) for line in lines], "<>>>>>>")

    def _clear(self, key: str) -> dict[Hashable, Gap]:
        """The groups whose gap is beyond chance."""
        return {group: gap for group, gap in self[key].items() if gap.p_adjusted < 1 - self.ci}

    def _conclusion(self, key: str) -> str:
        clear, clauses, reference = self._clear(key), [], format_key(self.reference)
        if math.isnan(self.reference_values[key]):
            return f"{key} is undefined in {reference}; choose another reference."
        for word, sign in (("lower", -1), ("higher", 1)):
            groups = [group for group, gap in clear.items() if sign * gap.difference > 0]
            groups.sort(key=lambda group: -abs(clear[group].difference))
            if groups:
                clauses.append(f"{word} in {format_keys(groups, _in_a_list)}")
        if not clauses:
            return f"The data cannot tell any group's {key} from that of {reference}."
        return f"Against {reference}, {key} is {' and '.join(clauses)}."

    def _columns(self) -> TableColumns:
        lines = [(key, group, gap) for key, gaps in self.items() for group, gap in gaps.items()]
        columns: dict[str, list[Hashable]] = {
            "metric": [key for key, _, _ in lines],
            "group": [group for _, group, _ in lines],
            "reference": [self.reference] * len(lines),
        }
        return columns | {f.name: [getattr(gap, f.name) for *_, gap in lines] for f in fields(Gap)}

    def _key_names(self) -> list[str]:
        return key_names(self._names)


def _in_a_list(group: Hashable) -> str:
    return f"({format_key(group)})" if isinstance(group, tuple) else format_key(group)


def gaps_of(
    table: GroupTable, reference: int, level: float, has_ratio: dict[str, bool], units: str
) -> Gaps:
    """The gaps from the group at a position."""
    others = np.delete(np.arange(len(table.keys)), reference)
    keys, gaps = [table.keys[at] for at in others.tolist()], {}
    n_units = table.n_rows if table.n_units is None else table.n_units
    for key, found in table.estimates.items():
        own, theirs = (Side.of(found, n_units, at) for at in (others, np.array([reference])))
        with np.errstate(all="ignore"):
            paired, factor = (own, theirs), np.ones(len(keys))
            if table.joints and key in table.joints:
                of_gap, factor = _pairing_factors(table.joints[key], others, reference, own, theirs)
                paired = own.scaled(of_gap), theirs.scaled(of_gap)
            p_value, ratios = p_values(*paired, level), [np.full(len(keys), None)] * 3
            if has_ratio[key]:
                ratios = [own.value / theirs.value, *limits_of_ratio(own, theirs, factor)]
                ratios = [np.where(np.isnan(p_value), math.nan, column) for column in ratios]
            differences = own.value - theirs.value, *limits_of_difference(*paired)
        columns = own.value, *differences, *ratios, p_value, holm(p_value), table.n_rows[others]
        gaps[key] = dict(zip(keys, map(Gap, *(column.tolist() for column in columns))))
    values = {key: found.value.item(reference) for key, found in table.estimates.items()}
    n_rows = int(table.n_rows[reference])
    return Gaps(gaps, table.keys[reference], values, level, table.names, units, n_rows)


def _pairing_factors(
    joint: Joint, others: Array, reference: int, own: Side, theirs: Side
) -> tuple[Array, Array]:
    """What sharing clusters does to the intervals of the differences, and of the ratios."""
    moves, floor = joint.moves, np.maximum(joint.floor[others], joint.floor[reference])
    reach = np.hypot(own.below + own.above, theirs.below + theirs.above) / 2
    relative = moves[others] / own.value[:, None], moves[reference] / theirs.value
    of_differences = pairing_factor(moves[others], moves[reference], floor, reach)
    return of_differences, pairing_factor(*relative, floor, reach)


keep_former_names(globals())
