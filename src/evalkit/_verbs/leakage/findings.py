"""What `check_leakage` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..._base.pickling import Pickled
from ..._base.typing import Array
from ..._results.display import Printed, Prose, Section, to_html
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import count_of

LeakKind: TypeAlias = Literal["duplicate_rows", "target_in_feature", "shared_groups", "time_order"]


@dataclass(frozen=True, eq=False)
class Finding(Pickled):
    """One leak that `check_leakage` found.

    Attributes
    ----------
    kind : {"duplicate_rows", "target_in_feature", "shared_groups", "time_order"}
        In that order: test rows are copies of training rows; a feature gives the target away; some
        groups are in both tables; or some training rows are not earlier than the test rows.
    column : column name or None
        The column at fault, which in an array is its position. None for duplicate rows, and for
        groups or times that were passed as values.
    table : {"train", "test"}
        The table that `rows` refers to.
    rows : ndarray of int
        The positions of the rows that show it.
    message : str
        What, where, how much, and what to do.

    See Also
    --------
    Leakage : All the findings of one check.

    Examples
    --------
    >>> import evalkit as ek
    >>> train, test = {"user": [1, 2], "x": [0, 1]}, {"user": [2], "x": [5]}
    >>> finding: ek.Finding = ek.check_leakage(train, test, group="user").findings[0]
    >>> finding.kind, finding.column
    ('shared_groups', 'user')
    """

    _kind = "finding"

    kind: LeakKind
    column: Hashable
    table: Literal["train", "test"]
    rows: Array
    message: str

    def _prose(self) -> Prose:
        return Prose(f"{self.kind}: {self.message}")

    def _repr_html_(self) -> str:
        return to_html([self._prose()])


@dataclass(frozen=True, eq=False, repr=False)
class Leakage(Printed, Tabular, Pickled):
    """What `check_leakage` found. It prints with notes on what was and was not checked.

    `to_dict`, `to_pandas` and `to_polars` export a line for each finding, with the columns "kind",
    "column", "table", "n_rows" and "message".

    Attributes
    ----------
    findings : list of Finding
        Each leak, with its `kind`, `column`, `table`, `rows` and `message`. It is empty if none was
        found.

    See Also
    --------
    check_leakage : Makes one.
    Finding : One of its leaks.

    Examples
    --------
    >>> import evalkit as ek
    >>> train, test = {"user": [1, 2], "x": [0, 1]}, {"user": [2], "x": [5]}
    >>> leakage: ek.Leakage = ek.check_leakage(train, test, group="user")
    >>> len(leakage.findings)
    1
    """

    _kind = "leakage check"

    findings: list[Finding]
    _notes: list[str]

    def raise_if_found(self) -> None:
        """Raise a ValueError that lists the findings, if there are any."""
        if self.findings:
            raise ValueError("\n".join([self._title(), *(f.message for f in self.findings)]))

    def _title(self) -> str:
        count = len(self.findings)
        return f"Leakage: {count_of(count, 'finding')}" if count else "No leakage found"

    def _sections(self) -> list[Section]:
        return [[self._title(), *self._notes], *(found._prose() for found in self.findings)]

    def _columns(self) -> TableColumns:
        found = self.findings
        return {
            "kind": [f.kind for f in found],
            "column": [None if f.column is None else str(f.column) for f in found],
            "table": [f.table for f in found],
            "n_rows": [len(f.rows) for f in found],
            "message": [f.message for f in found],
        }
