"""What `find_slices` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..._base.pickling import Pickled
from ..._base.typing import Array, Data, Label
from ..._inputs.coded_tables import FeatureTable
from ..._results.difference import format_p
from ..._results.display import Printed, Prose, Section
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import Grid, count_of, format_number
from ..._results.group_table import format_key
from .bins import Condition
from .features import as_table
from .probabilities import Fault, format_share


@dataclass(frozen=True)
class Slice(Pickled):
    """Some rows on which the model does worse than on the rest, or its probabilities are wrong.

    Attributes
    ----------
    rule : str
        Which rows they are, such as "age > 65 and shop = c".
    columns : list
        The features that the rule reads.
    n_rows : int
        The number of scored rows, or queries, that meet the rule.
    value, rest : float
        The metric on all of those, and on all the others.
    p_adjusted : float
        From the rows that the search did not see, with Holm's adjustment for all that it proposed.
    kind : {"wrong", "hard", "weak"}
        Under a loss of probabilities, "wrong" where they disagree with what happened, and "hard"
        where the loss is high with no sign of that. Under any other metric, "weak".
    fault : {"too high", "too low", "too sure", "too unsure"} or None
        What the probabilities of a wrong slice are. Too sure ones lie too far from their mean.
    label : label or None
        The class whose probabilities are too high or too low. None if that is so of all the labels
        of multilabel data together, and for any other slice.
    predicted, observed : float or None
        Where they are too high or too low, their mean and the share that came true.

    Examples
    --------
    >>> import evalkit as ek
    >>> found = ek.find_slices([0.5] * 400, [0.5, 0.5, 0.5, 9] * 100, {"shop": [*"abac"] * 100})
    >>> worst: ek.Slice = found.slices[0]
    >>> worst.rule, worst.mask({"shop": ["c", "a"]})
    ('shop = c', array([ True, False]))
    """

    _kind = "slice"

    rule: str
    columns: list[Hashable]
    n_rows: int
    value: float
    rest: float
    p_adjusted: float
    _conditions: list[Condition] = field(repr=False)
    kind: Literal["wrong", "hard", "weak"] = "weak"
    fault: Fault | None = None
    label: Label | None = None
    predicted: float | None = None
    observed: float | None = None

    def mask(self, features: Data) -> Array:
        """Mark the rows that meet the rule.

        Parameters
        ----------
        features : data frame, dict of columns or array
            Any table that has the rule's columns, with the types that they had in `find_slices`.

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
            True where a row meets every condition, whether or not it was scored. A missing value
            lies in no range.
        """
        return mask_of(self._conditions, as_table(features))

    def _finding(self) -> str:
        """What the probabilities of a wrong slice are, and of which class."""
        if self.predicted is None:
            return str(self.fault)
        whose = "all labels" if self.label is None else f"class {format_key(self.label)}"
        return f"{self.fault} for {whose}"

    def _shares(self) -> list[str]:
        return ["" if own is None else format_share(own) for own in (self.predicted, self.observed)]

    def _to_stored(self) -> dict[str, Any]:
        return {**super()._to_stored(), "conditions": [own._asdict() for own in self._conditions]}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Slice":
        conditions = [Condition(**own) for own in state["conditions"]]
        return super()._from_stored(state | {"conditions": conditions})


def mask_of(conditions: list[Condition], table: FeatureTable) -> Array:
    marks = [own.mask(table.column(own.column, "A column of the rule")) for own in conditions]
    meets_all: Array = np.logical_and.reduce(marks)
    return meets_all


@dataclass(frozen=True, eq=False, repr=False)
class Slices(Printed, Tabular, Pickled):
    """The weak slices that `find_slices` confirmed. It prints as a table.

    Attributes
    ----------
    slices : list of Slice
        Any wrong slices, the clearest first, and then the others, worst first. It is empty if none
        was confirmed.
    metric : str
        The key of the metric by which they are weak.
    value : float
        That metric on all the rows.
    n_rows : int
        The number of rows, or queries, that were scored.
    skipped : list
        The columns that were passed over, since they look like ids or differ within a query.

    Examples
    --------
    >>> import evalkit as ek
    >>> found: ek.Slices = ek.find_slices([0.5] * 400, [1.5] * 400, {"shop": [*"abac"] * 100})
    >>> found.metric, found.value, found.slices
    ('mae', 1.0, [])
    """

    _kind = "list of slices"

    slices: list[Slice]
    metric: str
    value: float
    n_rows: int
    skipped: list[Hashable]
    _better: str
    _units: str
    _notes: list[str]
    _bias: str = ""

    def _sections(self) -> list[Section]:
        kinds = self._by_kind()
        counts = [count_of(len(own), f"{kind} slice") for kind, own in kinds.items()]
        if [*kinds] == ["hard"]:
            counts.insert(0, "No wrong slice")
        heading = [
            f"{' and '.join(counts) or 'No weak slice'} found in {self.n_rows:,} {self._units}",
            f"Metric: {self.metric}, {self._better} is better; {format_number(self.value)} on all",
            *self._notes,
        ]
        sections: list[Section] = [heading]
        if self._bias:
            sections.append(Prose(f"On all the rows, the probabilities are {self._bias}."))
        for kind in kinds:
            sections += [Prose(MEANINGS[kind])] if kind in MEANINGS else []
            sections.append(self._table(kind))
        return sections if kinds else [*sections, Prose(NOTHING_FOUND)]

    def _by_kind(self) -> dict[str, list[Slice]]:
        kinds = dict.fromkeys(own.kind for own in self.slices)
        return {kind: [own for own in self.slices if own.kind == kind] for kind in kinds}

    def _table(self, kind: str) -> Grid:
        is_wrong = kind == "wrong"
        middle = ["probabilities", "predicted", "observed"] if is_wrong else ["share"]
        lines = [["rule", self._units, *middle, self.metric, "the rest", "adjusted p"]]
        for own in self._by_kind()[kind]:
            share = f"{own.n_rows / self.n_rows:.1%}"
            middle = [own._finding(), *own._shares()] if is_wrong else [share]
            values = map(format_number, (own.value, own.rest))
            lines.append([own.rule, f"{own.n_rows:,}", *middle, *values, format_p(own.p_adjusted)])
        if is_wrong and not any(line[3] for line in lines[1:]):
            lines = [line[:3] + line[5:] for line in lines]
        return Grid(lines, ("<><" if is_wrong else "<").ljust(len(lines[0]), ">"))

    def _columns(self) -> TableColumns:
        columns = {name: [getattr(own, name) for own in self.slices] for name in EXPORTED}
        return {"metric": [self.metric] * len(self.slices), **columns}


EXPORTED = (
    *("rule", "n_rows", "value", "rest", "p_adjusted"),
    *("kind", "fault", "label", "predicted", "observed"),
)
MEANINGS = {
    "wrong": "Wrong: the probabilities disagree with what happened.",
    "hard": "Merely hard: the loss is high, with no sign that the probabilities are wrong.",
}
NOTHING_FOUND = (
    "No rule on these features picks rows that do worse than the rest beyond chance. One may still "
    "exist that is small, only a little worse, or bad through a few of its rows."
)
