"""The result of `evaluate`: a mapping from metric to estimate."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.caching import cached_property
from .._base.messages import say
from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array, Label, TaskName
from .._inputs.class_names import ClassNames
from .._inputs.dates import as_key
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import as_real
from ..confusion._matrices import MOST_CLASSES
from .difference import Clustering
from .display import Printed, Section
from .estimate import Entry, Estimate, table_of_entries
from .export import TableColumns, Tabular, as_floats, key_names
from .formatting import format_title, units_of
from .gaps import Gaps, gaps_of
from .group_table import GroupTable
from .sizing import Pilot

# Which rows a report is of: all of them, the mean over the groups, or this group or class.
Scope: TypeAlias = tuple[Literal["pooled", "mean", "group", "class"], Label | None]

_OF_THE_ESTIMATE = ("value", "low", "high", "method", "stderr", "n_undefined")
_ATTRIBUTES = ("task", "n_rows", "n_ignored", "pos_label", "threshold", "ci")


class ConfusionCells(NamedTuple):
    """A matrix by its occupied cells.

    `cells` are flat positions in a matrix of this shape. Unweighted counts are whole.
    """

    shape: tuple[int, ...]
    cells: Array
    weights: Array

    def dense(self) -> Array:
        if self.shape[-1] > MOST_CLASSES:
            raise ValueError(
                f"There are {self.shape[-1]:,} classes, and a confusion matrix takes at most "
                f"{MOST_CLASSES:,}; read the report's classes instead."
            )
        matrix = np.zeros(self.shape, self.weights.dtype)
        np.add.at(matrix.reshape(-1), self.cells, self.weights)
        return matrix

    def to_plain(self) -> dict[str, Any]:
        return {"shape": self.shape, "cells": self.cells.tolist(), "weights": self.weights.tolist()}

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "ConfusionCells":
        return cls(state["shape"], np.array(state["cells"], np.intp), np.array(state["weights"]))


class Report(Printed, Tabular, Pickled, Mapping[str, Estimate]):
    """Each metric's estimate on all the rows, keyed as it was asked for.

    `evaluate` and `Accumulator.result` return one. It is a read-only mapping to `Estimate` values,
    which are floats, and it prints as a table.

    Attributes
    ----------
    task : str
        "binary", "multiclass", "multilabel", "regression", "ranking", "segmentation", "tokens" or
        "detection".
    n_rows : int
        The number of rows that were scored, where a row may be a query, an image or a sequence.
    n_ignored : int
        The number of rows or elements that `ignore_label` left out. It is 0 in a group's report.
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
    classes : mapping of label to Report, or None
        With `per_class`, each class's own report, whose `n_rows` counts its true rows. Where
        `labels` is a dict, the keys are the names, and a code finds its class too.
    confusion_matrix : ndarray or None
        With a metric of labels, the truth in rows and the prediction in columns, in the order of
        `labels` or else sorted. Of multilabel data it is a 2 x 2 matrix for each label. That, and a
        matrix of over 128 classes, is kept only with `per_class`.

    Examples
    --------
    >>> import evalkit as ek
    >>> report: ek.Report = ek.evaluate([0, 1, 1, -100], [0, 1, 1, 0], "f1", ignore_label=-100)
    >>> report["f1"], report.n_rows, report.n_ignored
    (1.0, 3, 1)
    """

    _kind = "report"
    _class_names: ClassNames | None = None  # the first pickles set only the attributes of their day
    _clustering: Clustering | None = None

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
        classes: GroupTable | None = None,
        confusion: ConfusionCells | None = None,
        class_names: ClassNames | None = None,
        clustering: Clustering | None = None,
    ) -> None:
        self._classes, self._confusion, self._class_names = classes, confusion, class_names
        self._entries, self._notes, self._groups, self._scope = entries, notes, groups, scope
        self.task, self.n_rows, self.pos_label, self.threshold = task, n_rows, pos_label, threshold
        self.ci, self.n_ignored, self._clustering = ci, n_ignored, clustering

    @cached_property
    def groups(self) -> Mapping[Label, "Report"] | None:
        """With `by`, each group's own report, built when it is read."""
        return None if self._groups is None else _Parts(self, self._groups, "group")

    @cached_property
    def classes(self) -> Mapping[Label, "Report"] | None:
        """With `per_class`, each class's own report, built when it is read."""
        return None if self._classes is None else _Parts(self, self._classes, "class")

    @cached_property
    def confusion_matrix(self) -> Array | None:
        """The truth in rows and the prediction in columns, where a metric read labels."""
        return None if self._confusion is None else self._confusion.dense()

    @cached_property
    def mean(self) -> "Report | None":
        """With `by`, each metric's mean over the groups."""
        if self._groups is None:
            return None
        note = f"Mean over {len(self._groups.keys):,} groups"
        return self._part(self._groups.means, self.n_rows, note, ("mean", None))

    def gaps(self, reference: Label | None = None) -> Gaps:
        """Set each group against a reference group, as a difference and as a ratio.

        The intervals combine the two groups' own limits, so they hold for a small group too. The
        report needs `by` and `ci`.

        Parameters
        ----------
        reference : key, optional
            The group to measure from. By default the one with the most rows.

        Returns
        -------
        Gaps
            A mapping from each metric to a dict of every other group's `Gap`. It prints as a table,
            and `to_dict`, `to_pandas` and `to_polars` export it.

        References
        ----------
        Zou, G. Y. and Donner, A. (2008). Construction of confidence limits about effect measures: a
        general approach. Statistics in Medicine, 27(10), 1693-1702.

        Examples
        --------
        >>> import evalkit as ek
        >>> predicted, shop = [1] * 30 + [0] * 10, ["a"] * 20 + ["b"] * 20
        >>> report = ek.evaluate([1] * 40, predicted, "accuracy", by=shop, ci=0.95)
        >>> report.gaps(reference="a")["accuracy"]["b"].difference
        -0.5
        """
        if (table := self._groups) is None or self.ci is None:
            text = "Gaps are between groups, with intervals; evaluate with {by} and {ci}."
            raise ValueError(say(text, ci=0.95))
        if len(table.keys) < 2:
            raise ValueError(
                say("{by!s} holds only {!r}, so there is no gap; give two groups.", table.keys[0])
            )
        at: int | None = int(table.n_rows.argmax())
        if reference is not None:
            at = _Parts(self, table, "group").find(reference)
        if at is None:
            raise ValueError(
                f"reference is {reference!r}, but the groups are {listing(table.keys)}."
            )
        has_ratio = {key: entry.is_never_negative for key, entry in self._entries.items()}
        return gaps_of(table, at, self.ci, has_ratio, units_of(self.task))

    def rows_needed(self, metric: str | None = None, *, width: float) -> int:
        """Estimate how many rows in all would make an interval this narrow.

        It takes the rows to come to be like these. The report needs `ci`.

        Parameters
        ----------
        metric : str, optional
            The metric's key. By default the first.
        width : float
            The distance from `low` to `high`, in the metric's own units: 0.02 for ±0.01.

        Returns
        -------
        int
            The number of what `n_rows` counts: rows, queries, questions or images. With clusters,
            these come in clusters of the same mean size.

        Examples
        --------
        >>> import evalkit as ek
        >>> pilot = ek.evaluate([0, 1] * 50, [0, 1] * 40 + [1, 0] * 10, "accuracy", ci=0.95)
        >>> pilot.rows_needed("accuracy", width=0.02)
        6149
        """
        width = as_real("width", width, 0, above=True)
        if not isinstance(metric, str | None):
            raise ArgumentError(
                f"metric must be one key, not {metric!r:.60}; plan for each in turn."
            )
        found = self[key := next(iter(self)) if metric is None else metric]
        if self.ci is None or found.stderr is None or found.low is None or found.high is None:
            raise ValueError(say("The rows needed follow from an interval; pass {ci}.", ci=0.95))
        if found.method == "largest":
            raise ValueError(f"No number of rows bounds {key}; plan by another metric.")
        if not 0 < found.stderr < math.inf:
            raise ValueError(
                f"These {units_of(self.task)} do not show how {key} varies, so they cannot tell "
                "how many are needed; run a larger pilot."
            )
        pilot = Pilot(self.n_rows, found.stderr, self._clustering)
        return pilot.rows_for_width(width, self.ci, found.high - found.low)

    def to_floats(self, prefix: str = "", *, separator: str = "/") -> dict[str, float]:
        """The values as a flat dict of plain floats, for MLflow, TensorBoard and the like.

        Parameters
        ----------
        prefix : str, default ""
            What stands before every key, such as ``"val_"``.
        separator : str, default "/"
            What stands between a metric and its class or group. TensorBoard groups keys by "/".
            MLflow's file store makes a path of each key, so "auc" and "auc/a" collide: pass ".".

        Returns
        -------
        dict
            A key is the prefix and the metric, then any "/class" or "/group", then any "_low" or
            "_high". Marks that MLflow refuses are spelled out or dropped, so "map@10" becomes
            "map_at_10", and a key that is taken already gets a number.

        Examples
        --------
        >>> import evalkit as ek
        >>> ek.evaluate([0, 1, 1, 1], [0, 1, 0, 1], "accuracy", by=[*"aabb"]).to_floats("val_")
        {'val_accuracy': 0.75, 'val_accuracy/a': 1.0, 'val_accuracy/b': 0.5}
        """
        for name, text in (("prefix", prefix), ("separator", separator)):
            if not isinstance(text, str):
                raise ArgumentError(f"{name} must be a string, not {text!r}.")
        lines: list[tuple[str, list[Hashable], Estimate]] = [(k, [], e) for k, e in self.items()]
        for table in filter(None, (self._classes, self._groups)):
            for key, found in table.estimates.items():
                lines += [(key, [part], found.at(at)) for at, part in enumerate(table.keys)]
        return as_floats(prefix, lines, separator)

    def _part(
        self,
        estimates: dict[str, Estimate],
        n_rows: int,
        note: str,
        scope: Scope,
        n_clusters: int | None = None,
    ) -> "Report":
        """The report of one group, of one class, or of the mean over the groups."""
        entries = {key: self._entries[key]._replace(estimate=own) for key, own in estimates.items()}
        if scope[0] == "class":  # its values are no averages
            entries = {key: entry._replace(note="") for key, entry in entries.items()}
        context = self.task, n_rows, self.pos_label, self.threshold, [note], self.ci
        n_ignored = self.n_ignored if scope[0] == "mean" else 0
        if (clustering := self._clustering) and n_clusters:
            clustering = clustering._replace(n_clusters=n_clusters)
        return Report(entries, *context, scope=scope, n_ignored=n_ignored, clustering=clustering)

    def __getitem__(self, key: str) -> Estimate:
        if key not in self._entries:
            raise KeyError(f"{key!r} is not in this report, which has {listing(list(self), 20)}")
        return self._entries[key].estimate

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _sections(self) -> list[Section]:
        table = table_of_entries(self._entries, self.ci, is_mean=self._scope[0] == "mean")
        sections: list[Section] = [[format_title(self.task, self.n_rows), *self._notes], table]
        for parts in filter(None, (self._classes, self._groups)):
            sections += parts.sections(units_of(self.task), self._entries)
        return sections

    def _columns(self) -> TableColumns:
        """For each metric the report's own line, then its mean's, its groups' and its classes'."""
        (kind, own_key), groups, classes = self._scope, self._groups, self._classes
        names = ["metric", "group", *_OF_THE_ESTIMATE, "n_rows", "scope"]
        if any(estimate.bracket is not None for estimate in self.values()):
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
            cells = table.estimates[key]._asdict() | {"n_rows": table.n_rows}
            add(len(table.keys), metric=key, group=table.keys, scope=kind, **cells)

        for key, estimate in self.items():
            own = estimate._to_stored()
            add(1, metric=key, group=own_key, scope=kind, n_rows=self.n_rows, **own)
            if groups is not None:
                mean = groups.means[key]._to_stored()
                add(1, metric=key, group=None, scope="mean", n_rows=self.n_rows, **mean)
                add_each(key, groups, "group")
            if classes is not None and key in classes.estimates:
                add_each(key, classes, "class")
        return columns

    def _key_names(self) -> list[str]:
        return key_names([] if self._groups is None else self._groups.names)

    def _to_stored(self) -> dict[str, Any]:
        """The arguments that make it."""
        state = {name: getattr(self, name) for name in _ATTRIBUTES}
        state["entries"] = {key: entry.to_plain() for key, entry in self._entries.items()}
        tables = {"groups": self._groups, "classes": self._classes, "confusion": self._confusion}
        state |= {name: table and table.to_plain() for name, table in tables.items()}
        if self._clustering:
            state["clustering"] = tuple(self._clustering)
        if self._class_names:
            state["class_names"] = self._class_names
        return state | {"notes": self._notes, "scope": self._scope}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Report":
        opened: dict[str, Any] = {
            "entries": {key: Entry.from_plain(entry) for key, entry in state["entries"].items()},
            "groups": state["groups"] and GroupTable.from_plain(state["groups"]),
            "classes": state.get("classes") and GroupTable.from_plain(state["classes"]),
            "confusion": state.get("confusion") and ConfusionCells.from_plain(state["confusion"]),
            "clustering": state.get("clustering") and Clustering(*state["clustering"]),
        }
        return cls(**state | opened)


class _Parts(Printed, Mapping[Label, Report]):
    """Each group's or each class's report, in the order of the keys."""

    def __init__(self, whole: Report, table: GroupTable, kind: Literal["group", "class"]) -> None:
        self._whole, self._table, self._kind = whole, table, kind
        self._plural = "groups" if kind == "group" else "classes"

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        places = {_comparable(key): at for at, key in enumerate(self._table.keys)}
        names = self._whole._class_names if self._kind == "class" else None
        return {c: places[name] for c, name in (names or {}).items() if name in places} | places

    def find(self, key: Hashable) -> int | None:
        """The position of a key, if it is there."""
        return self._positions.get(_comparable(key))

    def __contains__(self, key: object) -> bool:
        return self.find(key) is not None

    def __getitem__(self, key: Label) -> Report:
        table = self._table
        if (at := self.find(key)) is None:
            raise KeyError(
                f"{key!r} is not one of the {self._plural}, which are {listing(table.keys)}"
            )
        estimates = {name: columns.at(at) for name, columns in table.estimates.items()}
        key, n_rows = table.keys[at], int(table.n_rows[at])
        note = f"{self._kind.title()}: {key!r}"
        n_clusters = None if table.n_units is None else int(table.n_units[at])
        return self._whole._part(estimates, n_rows, note, (self._kind, key), n_clusters)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._table.keys)

    def __len__(self) -> int:
        return len(self._table.keys)

    def _sections(self) -> list[Section]:
        return self._table.sections(units_of(self._whole.task), self._whole._entries)

    def __reduce__(self) -> tuple[Callable[[Report, str], "_Parts"], tuple[Report, str]]:
        # Stored as the attribute of the whole report that it is.
        return getattr, (self._whole, self._plural)


def _comparable(key: Hashable) -> Hashable:
    """A key with its times in one type, since numpy's and Python's do not hash alike."""
    if isinstance(key, tuple):
        return tuple(map(_comparable, key))
    if isinstance(key, np.timedelta64) and np.datetime_data(key.dtype)[0] not in ("Y", "M"):
        return key.astype("m8[us]").item() if key.astype("m8[us]") == key else key
    return as_key(key)


keep_former_names(globals())
