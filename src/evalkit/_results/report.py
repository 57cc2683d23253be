"""The result of `evaluate`: a mapping from metric to estimate."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._inputs.errors import listing
from .._registry import check_format
from .._typing import Label
from .tables import format_number, format_table

_PICKLE_FORMAT = 1
_TITLES = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "multilabel": "Multilabel classification",
    "regression": "Regression",
    "ranking": "Ranking",
}


class Estimate(float):
    """A metric's value. It is a float; the attributes of an interval are None without one."""

    __slots__ = ()
    low: float | None = None
    high: float | None = None
    stderr: float | None = None
    method: str | None = None
    n_undefined: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_estimate, (_PICKLE_FORMAT, {"value": float(self)})


class Entry(NamedTuple):
    """One line of a report."""

    value: float
    greater_is_better: bool
    note: str


class Report(Mapping[str, Estimate]):
    """Each metric's estimate, keyed as it was asked for.

    Attributes
    ----------
    task : str
        "binary", "multiclass", "multilabel", "regression" or "ranking".
    n_rows : int
        The number of rows, or of queries.
    pos_label : label or None
        The positive class, where one was used.
    threshold : float or None
        The threshold that turned scores into labels, where one did.
    """

    def __init__(
        self,
        entries: dict[str, Entry],
        task: str,
        n_rows: int,
        pos_label: Label,
        threshold: float | None,
        notes: list[str],
    ) -> None:
        self._entries, self._notes = entries, notes
        self.task, self.n_rows, self.pos_label, self.threshold = task, n_rows, pos_label, threshold

    def __getitem__(self, key: str) -> Estimate:
        if key not in self._entries:
            raise KeyError(f"{key!r} is not in this report, which has {listing(list(self), 20)}")
        return Estimate(self._entries[key].value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        one, many = ("query", "queries") if self.task == "ranking" else ("row", "rows")
        title = f"{_TITLES[self.task]}, {self.n_rows:,} {one if self.n_rows == 1 else many}"
        lines = [("metric", "value", "better", "")] + [
            (key, format_number(value), "higher" if greater_is_better else "lower", note)
            for key, (value, greater_is_better, note) in self._entries.items()
        ]
        return "\n".join([title, *self._notes, "", format_table(lines, "<><<")])

    def __reduce__(self) -> tuple[Any, ...]:
        # Stored as plain data, so that the classes here are free to change.
        state = {
            "entries": {key: entry._asdict() for key, entry in self._entries.items()},
            "task": self.task,
            "n_rows": self.n_rows,
            "pos_label": self.pos_label,
            "threshold": self.threshold,
            "notes": self._notes,
        }
        return _restore_report, (_PICKLE_FORMAT, state)


def _restore_estimate(version: int, state: dict[str, Any]) -> Estimate:
    check_format(version, _PICKLE_FORMAT, "estimate")
    return Estimate(state["value"])


def _restore_report(version: int, state: dict[str, Any]) -> Report:
    check_format(version, _PICKLE_FORMAT, "report")
    entries = {key: Entry(**entry) for key, entry in state["entries"].items()}
    return Report(**{**state, "entries": entries})
