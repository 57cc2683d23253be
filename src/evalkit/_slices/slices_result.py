"""What `find_slices` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .._inputs.coded_tables import Table
from .._inputs.containers import is_from
from .._inputs.lazy import computed
from .._results.difference import format_p
from .._results.display import Printed, Prose, Section
from .._results.export import TableColumns, Tabular
from .._results.formatting import Grid, count_of, format_number
from .._storage.addresses import Pickled, check_format
from .._typing import Array, Data
from .conditions import Condition

_PICKLE_FORMAT = 1


@dataclass(frozen=True)
class Slice:
    """Some rows on which the model does worse than on the rest.

    Attributes
    ----------
    rule : str
        Which rows they are, such as "age > 65 and shop = c".
    columns : list
        The features that the rule reads.
    n_rows : int
        The number of scored rows that meet the rule.
    value, rest : float
        The metric on all of those, and on all the others.
    p_adjusted : float
        From the rows that the search did not see, with Holm's adjustment for all that it proposed.

    Examples
    --------
    >>> import evalkit as ek
    >>> found = ek.find_slices([0.5] * 400, [0.5, 0.5, 0.5, 9] * 100, {"shop": [*"abac"] * 100})
    >>> worst: ek.Slice = found.slices[0]
    >>> worst.rule, worst.mask({"shop": ["c", "a"]})
    ('shop = c', array([ True, False]))
    """

    rule: str
    columns: list[Hashable]
    n_rows: int
    value: float
    rest: float
    p_adjusted: float
    _conditions: list[Condition] = field(repr=False)

    def mask(self, features: Data) -> Array:
        """Mark the rows that meet the rule.

        Parameters
        ----------
        features : data frame, dict of columns or array
            Any table that has the rule's columns, with the types that they had in `find_slices`.

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
            True where a row meets every condition. A missing value lies in no range.
        """
        return mask_of(self._conditions, as_features(computed(features)[0]))

    def __reduce__(self) -> Pickled[dict[str, Any], "Slice"]:
        state = _state_of(self) | {"conditions": [own._asdict() for own in self._conditions]}
        return _restore_slice, (_PICKLE_FORMAT, state)


def as_features(features: Data) -> Table:
    """A single column keeps its name."""
    is_series = is_from(features, "pandas", "Series") or is_from(features, "polars", "Series")
    return Table({features.name: features} if is_series and features.name else features, "features")


def mask_of(conditions: list[Condition], table: Table) -> Array:
    """Mark the rows that meet all the conditions."""
    marks = [own.mask(table.column(own.column, "A column of the rule")) for own in conditions]
    meets_all: Array = np.logical_and.reduce(marks)
    return meets_all


@dataclass(frozen=True, eq=False, repr=False)
class Slices(Printed, Tabular):
    """The weak slices that `find_slices` confirmed. It prints as a table.

    Attributes
    ----------
    slices : list of Slice
        The slices, worst first. It is empty if none was confirmed.
    metric : str
        The key of the metric by which they are weak.
    value : float
        That metric on all the rows.
    n_rows : int
        The number of rows that were scored.
    skipped : list
        The columns that were passed over, since they look like ids.

    Examples
    --------
    >>> import evalkit as ek
    >>> found: ek.Slices = ek.find_slices([0.5] * 400, [1.5] * 400, {"shop": [*"abac"] * 100})
    >>> found.metric, found.value, found.slices
    ('mae', 1.0, [])
    """

    slices: list[Slice]
    metric: str
    value: float
    n_rows: int
    skipped: list[Hashable]
    _better: str
    _units: str
    _notes: list[str]

    def _sections(self) -> list[Section]:
        count = count_of(len(self.slices), "weak slice") if self.slices else "No weak slice"
        heading = [
            f"{count} found in {self.n_rows:,} {self._units}",
            f"Metric: {self.metric}, {self._better} is better; {format_number(self.value)} on all",
            *self._notes,
        ]
        return [heading, self._table() if self.slices else Prose(NOTHING_FOUND)]

    def _table(self) -> Grid:
        lines = [["rule", self._units, "share", self.metric, "the rest", "adjusted p"]]
        for own in self.slices:
            size = f"{own.n_rows:,}", f"{own.n_rows / self.n_rows:.1%}"
            values = map(format_number, (own.value, own.rest))
            lines.append([own.rule, *size, *values, format_p(own.p_adjusted)])
        return Grid(lines, "<>>>>>")

    def _columns(self) -> TableColumns:
        names = ("rule", "n_rows", "value", "rest", "p_adjusted")
        columns = {name: [getattr(own, name) for own in self.slices] for name in names}
        return {"metric": [self.metric] * len(self.slices), **columns}

    def __reduce__(self) -> Pickled[dict[str, Any], "Slices"]:
        return _restore_slices, (_PICKLE_FORMAT, _state_of(self))


NOTHING_FOUND = (
    "No rule on these features picks rows that do worse than the rest beyond chance. One may still "
    "exist that is small, only a little worse, or bad through a few of its rows."
)


def _state_of(result: Slice | Slices) -> dict[str, Any]:
    return {own.name.lstrip("_"): getattr(result, own.name) for own in fields(result)}


def _restore_slice(version: int, state: dict[str, Any]) -> Slice:
    check_format(version, _PICKLE_FORMAT, "slice")
    state = state | {"conditions": [Condition(**own) for own in state["conditions"]]}
    return Slice(*(state[own.name.lstrip("_")] for own in fields(Slice)))


def _restore_slices(version: int, state: dict[str, Any]) -> Slices:
    check_format(version, _PICKLE_FORMAT, "list of slices")
    return Slices(*(state[own.name.lstrip("_")] for own in fields(Slices)))
