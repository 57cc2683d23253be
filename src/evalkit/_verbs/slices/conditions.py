"""One condition of a rule: on a column's values, in the words of the column."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.categories import as_categorical
from ..._inputs.coded_tables import present_values
from ..._results.group_table import format_key

# A number, or a date or a duration as numpy's.
Edge: TypeAlias = float | np.datetime64 | np.timedelta64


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
        name = f"column {self.column}" if isinstance(self.column, int) else format_key(self.column)
        if self.relation != "within":
            if self.value is None:
                return f"{name} {self.relation} missing"
            return f"{name} {'=' if self.relation == 'is' else '!='} {_spelled(self.value)}"
        if self.up_to is None:
            return f"{name} > {_spelled(self.above)}"
        lower = "" if self.above is None else f"{_spelled(self.above)} < "
        return f"{lower}{name} <= {_spelled(self.up_to)}"

    def mask(self, column: Data) -> Array:
        """Mark the rows that meet it. A missing value lies in no range, and equals no other."""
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
            wanted = np.empty(
                (), object if values.dtype == object else np.asarray(self.value).dtype
            )
            wanted[()] = self.value
            is_equal: Array = np.broadcast_to(values == wanted, values.shape)
            return is_equal
        edge = self.up_to if self.above is None else self.above
        is_of_times = isinstance(edge, (np.datetime64, np.timedelta64))
        if (values.dtype.kind in "mM") != is_of_times or values.dtype == object:
            raise ValueError(
                f"The rule has '{self}', but that column holds {values.item(0)!r:.40}; convert it "
                "to the type that it had in find_slices."
            )
        wide = values.astype(np.float64) if values.dtype.kind == "f" else values
        is_above = True if self.above is None else wide > self.above
        return np.asarray(is_above & (True if self.up_to is None else wide <= self.up_to))


def _spelled(value: Hashable) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto")).replace("T", " ")
    if isinstance(value, np.timedelta64):
        coarser = (value.astype(f"m8[{unit}]") for unit in ("D", "h", "m", "s", "ms"))
        return str(next((own for own in coarser if own == value), value))
    text = format_key(value)
    return text if text and text == text.strip() else repr(text)
