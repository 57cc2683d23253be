"""A report as one long table, with a line for each metric and set of rows."""

from collections.abc import Hashable, Mapping
from typing import Literal, TypeAlias

import numpy as np

from .._base.typing import Array, Label
from .estimate import Estimate
from .export import TableColumns
from .group_table import GroupTable

# Which rows a report is of: all of them, the mean over the groups, or this group or class.
Scope: TypeAlias = tuple[Literal["pooled", "mean", "group", "class"], Label | None]

_OF_THE_ESTIMATE = ("value", "low", "high", "method", "stderr", "n_undefined")


def columns_of(
    estimates: Mapping[str, Estimate],
    scope: Scope,
    n_rows: int,
    groups: GroupTable | None,
    classes: GroupTable | None,
) -> TableColumns:
    """For each metric the report's own line, then its mean's, its groups' and its classes'."""
    kind, own_key = scope
    names = ["metric", "group", *_OF_THE_ESTIMATE, "n_rows", "scope"]
    if any(estimate.bracket is not None for estimate in estimates.values()):
        names += ["bracket_low", "bracket_high"]
    if classes is not None or kind == "class":
        names.append("class")
    columns: dict[str, list[Hashable]] = {name: [] for name in names}

    def add(
        n_lines: int,
        bracket: Array | tuple[float, float] | None,
        **cells: Array | list[Label] | Hashable,
    ) -> None:
        """Add lines. Each cell is a value for all of them, or a list or array with one each."""
        if "bracket_low" in columns:
            ends = (None, None) if bracket is None else np.transpose(bracket)
            cells |= {"bracket_low": ends[0], "bracket_high": ends[1]}
        if cells["scope"] == "class":  # a class has a column of its own
            cells |= {"class": cells["group"], "group": None}
        elif "class" in columns:
            cells["class"] = None
        for name, cell in cells.items():
            plain = cell.tolist() if isinstance(cell, (np.ndarray, np.generic)) else cell
            columns[name] += plain if isinstance(plain, list) else [plain] * n_lines

    def add_each(key: str, table: GroupTable, kind: str) -> None:
        cells = table.estimates[key]._asdict()
        add(len(table.keys), metric=key, group=table.keys, scope=kind, n_rows=table.n_rows, **cells)

    for key, estimate in estimates.items():
        add(1, metric=key, group=own_key, scope=kind, n_rows=n_rows, **estimate._to_stored())
        if groups is not None:
            mean = groups.means[key]._to_stored()
            add(1, metric=key, group=None, scope="mean", n_rows=n_rows, **mean)
            add_each(key, groups, "group")
        if classes is not None and key in classes.estimates:
            add_each(key, classes, "class")
    return columns
