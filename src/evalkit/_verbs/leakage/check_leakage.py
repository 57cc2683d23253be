"""`check_leakage`, and the findings that it returns."""

from collections.abc import Hashable, Iterator, Sized
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ..._base.pickling import Pickled
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._inputs.coded_tables import MISSING, Codes, FeatureTable, code_column
from ..._inputs.labels import distinct
from ..._inputs.times import as_times
from ..._results.display import Printed, Prose, Section, to_html
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import count_of, first_few
from ..two_tables import Role, read_tables
from .duplicates import Duplicates, DuplicateSearch
from .giveaways import TargetSearch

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


@progress_bar("Checking for leakage")
def check_leakage(
    train: Data, test: Data, *, target: Data = None, group: Data = None, time: Data = None
) -> Leakage:
    """Look for ways in which a model could know the test rows without having learnt anything.

    It always looks for test rows that are copies of training rows, and each option adds a check. It
    cannot see near duplicates, a noisy leak, or one that takes several features together.

    Parameters
    ----------
    train : data frame, dict of columns or array
        The rows that the model is trained on.
    test : data frame, dict of columns or array
        The rows that it is scored on. Columns are matched with those of `train` by name, or in
        arrays by position.
    target : column name, array-like or pair of array-likes, optional
        The column to predict, which `test` may lack; or its values for `train`; or a pair of its
        values for `train` and for `test`. With it, each feature is checked for giving it away.
    group : column name or pair of array-likes, optional
        Each row's user, patient or site: a column of both tables, or a pair of its values for
        `train` and for `test`. With it, test rows whose group is also in `train` are reported.
    time : column name or pair of array-likes, optional
        Each row's time, as a number, a date or ISO 8601 text: a column of both tables, or a pair of
        its values for `train` and for `test`. With it, training rows that are not earlier than
        every test row are reported.

    Returns
    -------
    Leakage
        Its `findings` list each leak, and its ``raise_if_found()`` stops a script on any.

    See Also
    --------
    cross_validate : Makes folds that keep groups together and the future out of training.

    Examples
    --------
    >>> import evalkit as ek
    >>> train = {"patient": ["a", "a", "b", "c"], "dose": [1.5, 2.0, 2.5, 1.0]}
    >>> test = {"patient": ["d", "b"], "dose": [3.0, 0.5]}
    >>> found = ek.check_leakage(train, test, group="patient").findings
    >>> [(f.kind, f.column, f.table, f.rows.tolist()) for f in found]
    [('shared_groups', 'patient', 'test', [1])]
    """
    tables, shared, (truth, groups, times) = read_tables(train, test, target, group, time)
    coded_target = None if truth is None else code_column(truth.train, truth.test, truth.title)
    giveaways = None if coded_target is None else TargetSearch(coded_target)
    duplicates = DuplicateSearch(tables[0].n_rows, tables[1].n_rows)
    not_features = [role.key for role in (groups, times) if role]

    findings: list[Finding] = []
    for key, column in tables[0].columns.items():
        if truth and key == truth.key:
            continue
        codes = code_column(column, tables[1].columns.get(key), key)
        if key in shared:
            duplicates.add(codes)
        if truth and giveaways and key not in not_features and (found := giveaways.find(codes)):
            message = (
                f"The feature {key!r} {found.verdict} {truth.title}, as "
                f"{_share(found.rows, codes.train, 'training')} show. Drop it, unless it is "
                "really known before the target is."
            )
            findings.append(Finding("target_in_feature", key, "train", found.rows, message))

    test_has_target = coded_target is not None and len(coded_target.test) > 0
    repeated = duplicates.find(coded_target if test_has_target else None)
    findings = [*_duplicate_rows(repeated, tables[1].n_rows), *findings]
    if groups:
        findings += _shared_groups(groups)
    if times:
        findings += _time_order(times)
    notes = _notes(tables, duplicates.n_columns, repeated, (truth, groups, times))
    return Leakage(findings, notes)


def _share(rows: Array, among: Sized, side: str) -> str:
    return f"{len(rows):,} of {len(among):,} {side} rows ({len(rows) / len(among):.1%})"


def _first(rows: Array) -> str:
    noun = "rows" if len(rows) > 1 else "row"
    return f"{noun} {first_few(map(str, rows[:3]), len(rows))}"


def _duplicate_rows(found: Duplicates, n_test: int) -> Iterator[Finding]:
    if len(found.rows):
        message = (
            f"{_share(found.rows, range(n_test), 'test')} are also in train ({_first(found.rows)} "
            f"of test); within train, {found.in_train:.1%} of rows repeat. Remove the copies "
            "before splitting, and oversample only after it."
        )
        yield Finding("duplicate_rows", None, "test", found.rows, message)


def _shared_groups(role: Role) -> Iterator[Finding]:
    codes: Codes = code_column(role.train, role.test, role.title)
    rows = np.flatnonzero((codes.counts()[codes.test] > 0) & (codes.test != MISSING))
    if len(rows):
        shared = distinct(codes.test[rows])
        some = first_few((f"{codes.value(c)!r:.40}" for c in shared[:3].tolist()), len(shared))
        message = (
            f"Both tables have {len(shared):,} of the values of {role.title} ({some}), in "
            f"{_share(rows, codes.test, 'test')}. Split by group, as cross_validate does with "
            "groups=."
        )
        yield Finding("shared_groups", role.key, "test", rows, message)


def _time_order(role: Role) -> Iterator[Finding]:
    train = as_times(role.train, f"In train, {role.title}")
    test = as_times(role.test, f"In test, {role.title}")
    if (train.dtype.kind in "mM") != (test.dtype.kind in "mM"):
        raise ValueError(f"Only one table has dates as {role.title}; give both the same type.")
    if len(rows := np.flatnonzero(train >= (start := test.min()))):
        shown = np.datetime_as_string(start, "auto") if test.dtype.kind == "M" else start
        message = (
            f"By {role.title}, {_share(rows, train, 'training')} are not earlier than the first "
            f"test row, at {shown} ({_first(rows)} of train). Drop them, or split at one point in "
            "time, as cross_validate does with time=."
        )
        yield Finding("time_order", role.key, "train", rows, message)


def _notes(
    tables: tuple[FeatureTable, FeatureTable],
    n_compared: int,
    repeated: Duplicates,
    roles: tuple[Role | None, ...],
) -> list[str]:
    train, test = tables
    notes = [
        f"{train.n_rows:,} training and {test.n_rows:,} test rows, compared on "
        f"{count_of(n_compared, 'column')}"
    ]
    if repeated.in_test and not len(repeated.rows):
        notes.append(
            f"Repeats that chance explains: {repeated.in_test:.1%} of test rows are in train, "
            f"where {repeated.in_train:.1%} repeat"
        )
    checks = "the features (needs target=)", "groups (needs group=)", "time order (needs time=)"
    if skipped := [check for check, role in zip(checks, roles) if role is None]:
        notes.append(f"Not checked: {', '.join(skipped)}")
    return notes
