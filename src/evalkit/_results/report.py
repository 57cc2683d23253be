"""The result of `evaluate`: a mapping from metric to estimate."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np

from .._caching import cached_property
from .._inputs.errors import listing
from .._registry import better_side
from .._storage.addresses import Pickled, check_format
from .._typing import Array, Label, TaskName
from .display import Printed, Section
from .estimate import Estimate, EstimateFields, fields_of, format_limits
from .export import TableColumns, Tabular, key_names
from .formatting import (
    Grid,
    format_level,
    format_number,
    format_title,
    units_of,
)
from .group_table import GroupTable, GroupTableState

_PICKLE_FORMAT = 2  # format 1 lacks n_ignored
_COLUMNS = ("metric", "group", "value", "low", "high", "method", "stderr", "n_undefined")


# Which rows a report is of: all of them, the mean over the groups, or the group with this key.
Scope: TypeAlias = tuple[Literal["pooled", "mean", "group"], Label | None]


class _EntryState(EstimateFields):
    greater_is_better: bool | None
    note: str
    target: NotRequired[float | None]


class _ReportState(TypedDict):
    entries: dict[str, _EntryState]
    task: TaskName
    n_rows: int
    n_ignored: NotRequired[int]
    pos_label: Label | None
    threshold: float | None
    notes: list[str]
    ci: float | None
    groups: GroupTableState | None
    scope: Scope


class Entry(NamedTuple):
    """One line of a report."""

    estimate: Estimate
    greater_is_better: bool | None
    note: str
    target: float | None = None

    @property
    def better(self) -> str:
        """Which values are better, in a word or two."""
        return better_side(self.greater_is_better, self.target)


class Report(Printed, Tabular, Mapping[str, Estimate]):
    """Each metric's estimate on all the rows, keyed as it was asked for.

    Attributes
    ----------
    task : str
        "binary", "multiclass", "multilabel", "regression" or "ranking".
    n_rows : int
        The number of rows that were scored, or of queries.
    n_ignored : int
        The number of rows that `ignore_label` left out. It is 0 in a group's own report.
    pos_label : label or None
        The positive class, where one was used.
    threshold : float or None
        The threshold that turned scores into labels, where one did.
    ci : float or None
        The level of the intervals.
    groups : mapping of key to Report, or None
        With `by`, each group's own report.
    mean : Report or None
        With `by`, each metric's mean over the groups in which it is defined.

    Examples
    --------
    >>> import evalkit as ek
    >>> report: ek.Report = ek.evaluate([0, 1, 1, -100], [0, 1, 1, 0], "f1", ignore_label=-100)
    >>> report["f1"], report.n_rows, report.n_ignored
    (1.0, 3, 1)
    """

    def __init__(
        self,
        entries: dict[str, Entry],
        task: TaskName,
        n_rows: int,
        pos_label: Label | None,
        threshold: float | None,
        notes: list[str],
        ci: float | None = None,
        groups: GroupTable | None = None,
        scope: Scope = ("pooled", None),
        n_ignored: int = 0,
    ) -> None:
        self._entries, self._notes, self._groups, self._scope = entries, notes, groups, scope
        self.task, self.n_rows, self.pos_label, self.threshold = task, n_rows, pos_label, threshold
        self.ci, self.n_ignored = ci, n_ignored

    @cached_property
    def groups(self) -> Mapping[Label, "Report"] | None:
        """With `by`, each group's own report, built when it is read."""
        return None if self._groups is None else _Groups(self, self._groups)

    @cached_property
    def mean(self) -> "Report | None":
        """With `by`, each metric's mean over the groups."""
        if self._groups is None:
            return None
        note = f"Mean over {len(self._groups.keys):,} groups"
        return self._part(self._groups.means, self.n_rows, note, ("mean", None))

    def _part(
        self, estimates: dict[str, Estimate], n_rows: int, note: str, scope: Scope
    ) -> "Report":
        entries = {key: e._replace(estimate=estimates[key]) for key, e in self._entries.items()}
        context = self.task, n_rows, self.pos_label, self.threshold, [note], self.ci
        return Report(
            entries, *context, scope=scope, n_ignored=self.n_ignored if scope[0] == "mean" else 0
        )

    def __getitem__(self, key: str) -> Estimate:
        if key not in self._entries:
            raise KeyError(f"{key!r} is not in this report, which has {listing(list(self), 20)}")
        return self._entries[key].estimate

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _sections(self) -> list[Section]:
        interval = [] if self.ci is None else [f"{format_level(self.ci)} interval", "method"]
        lines = [["metric", "value", *interval, "better", ""]]
        for key, entry in self._entries.items():
            estimate, note = entry.estimate, entry.note
            if self.ci is not None:
                interval = [format_limits(estimate), str(estimate.method)]
            remarks = [note] if note else []
            if estimate.n_undefined:
                what = "groups" if self._scope[0] == "mean" else "resamples"
                remarks.append(f"undefined in {estimate.n_undefined:,} of the {what}")
            if estimate.bracket is not None:
                exact = "{:.6f} to {:.6f}".format(*_outward(estimate.bracket))
                remarks.append(f"from bins: the exact value is {exact}")
            lines.append(
                [key, format_number(estimate), *interval, entry.better, ", ".join(remarks)]
            )
        table = Grid(lines, "<><<" if self.ci is None else "<>><<<")
        groups = [] if self._groups is None else self._groups.sections(units_of(self.task))
        return [[format_title(self.task, self.n_rows), *self._notes], table, *groups]

    def _columns(self) -> TableColumns:
        columns: dict[str, list[Hashable]] = {name: [] for name in (*_COLUMNS, "n_rows", "scope")}

        if any(estimate.bracket is not None for estimate in self.values()):
            columns |= {"bracket_low": [], "bracket_high": []}

        def add(
            n_lines: int,
            bracket: Array | tuple[float, float] | None,
            **cells: Array | list[Label] | Hashable,
        ) -> None:
            """Add lines. Each cell is a value for all of them, or a list or array with one each."""
            if "bracket_low" in columns:
                ends = (None, None) if bracket is None else np.transpose(bracket)
                cells |= {"bracket_low": ends[0], "bracket_high": ends[1]}
            for name, found in cells.items():
                found = found.tolist() if isinstance(found, (np.ndarray, np.generic)) else found
                columns[name] += found if isinstance(found, list) else [found] * n_lines

        scope, group = self._scope
        for key, estimate in self.items():
            add(1, metric=key, group=group, scope=scope, n_rows=self.n_rows, **fields_of(estimate))
            if (table := self._groups) is not None:
                mean, each = fields_of(table.means[key]), table.estimates[key]._asdict()
                add(1, metric=key, group=None, scope="mean", n_rows=self.n_rows, **mean)
                keys, sizes = table.keys, table.n_rows
                add(len(keys), metric=key, group=keys, scope="group", n_rows=sizes, **each)
        return columns

    def _key_names(self) -> list[str]:
        return key_names([] if self._groups is None else self._groups.names)

    def __reduce__(self) -> Pickled[_ReportState, "Report"]:
        # Stored as plain data, so that the classes here are free to change.
        state: _ReportState = {
            "entries": {
                key: {
                    **fields_of(estimate),
                    "greater_is_better": direction,
                    "note": note,
                    "target": target,
                }
                for key, (estimate, direction, note, target) in self._entries.items()
            },
            "task": self.task,
            "n_rows": self.n_rows,
            "n_ignored": self.n_ignored,
            "pos_label": self.pos_label,
            "threshold": self.threshold,
            "notes": self._notes,
            "ci": self.ci,
            "groups": None if self._groups is None else self._groups.to_plain(),
            "scope": self._scope,
        }
        return _restore_report, (_PICKLE_FORMAT, state)


class _Groups(Printed, Mapping[Label, Report]):
    """Each group's report, in the order of the keys."""

    def __init__(self, whole: Report, table: GroupTable) -> None:
        self._whole, self._table = whole, table

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {key: position for position, key in enumerate(self._table.keys)}

    def _find(self, key: Hashable) -> int | None:
        return self._positions.get(key, self._positions.get(_as_python(key)))

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __getitem__(self, key: Label) -> Report:
        table = self._table
        if (at := self._find(key)) is None:
            raise KeyError(f"{key!r} is not one of the groups, which are {listing(table.keys)}")
        estimates = {name: columns.at(at) for name, columns in table.estimates.items()}
        key, n_rows = table.keys[at], int(table.n_rows[at])
        return self._whole._part(estimates, n_rows, f"Group: {key!r}", ("group", key))

    def __iter__(self) -> Iterator[Label]:
        return iter(self._table.keys)

    def __len__(self) -> int:
        return len(self._table.keys)

    def _sections(self) -> list[Section]:
        return self._table.sections(units_of(self._whole.task))

    def __reduce__(self) -> tuple[Callable[[Report, str], "_Groups"], tuple[Report, str]]:
        return getattr, (self._whole, "groups")


def _outward(bracket: tuple[float, float]) -> tuple[float, float]:
    """Rounded to six decimals without leaving anything out."""
    return np.floor(bracket[0] * 1e6) / 1e6, np.ceil(bracket[1] * 1e6) / 1e6


def _as_python(key: Hashable) -> Hashable:
    """A key with numpy's dates as Python's, which do not hash alike."""
    if isinstance(key, tuple):
        return tuple(map(_as_python, key))
    if isinstance(key, (np.datetime64, np.timedelta64)):
        is_too_fine = isinstance(key.item(), int)  # as nanoseconds are for Python's types
        moment: Hashable = (key.astype(f"{key.dtype.kind}8[us]") if is_too_fine else key).item()
        return moment
    return key


def _restore_report(version: int, state: _ReportState) -> Report:
    check_format(version, _PICKLE_FORMAT, "report")
    entries = {}
    for key, entry in state["entries"].items():
        interval = entry["low"], entry["high"], entry["stderr"], entry["n_undefined"]
        estimate = Estimate(entry["value"], *interval, entry["method"], entry.get("bracket"))
        entries[key] = Entry(
            estimate, entry["greater_is_better"], entry["note"], entry.get("target")
        )
    return Report(
        entries,
        state["task"],
        state["n_rows"],
        state["pos_label"],
        state["threshold"],
        state["notes"],
        state["ci"],
        None if state["groups"] is None else GroupTable.from_plain(state["groups"]),
        state["scope"],
        state.get("n_ignored", 0),
    )
