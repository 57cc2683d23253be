"""All that is kept of the batches, in piles of immutable parts that are merged now and then."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from .._inputs.weights import check_length
from .._typing import Data, Label
from .._warnings import held_back
from .batch import Batch
from .kept_rows import Table, as_given, distinct_scores, join, merge_equal
from .seen import Seen
from .settings import Settings
from .summarise import Summary, needs_columns, summarise
from .totals import add_up

# In rows: what a part costs beyond its size, and how much may pile up in any case.
_COST_OF_PART, _LEAST_PILE = 64, 4096
# Merging each time that a pile has grown this many times over costs O(n log n) in all.
_GROWTH = 4


class Pile:
    """Parts, and the function that makes one of many."""

    def __init__(self, merge: Callable[[Sequence[Any]], Any], patience: int = 1) -> None:
        self.parts: list[Any] = []
        self._least = patience * _LEAST_PILE
        self._merge, self._size, self._limit, self._is_merged = merge, 0, self._least, True

    def extend(self, parts: Iterable[Any]) -> None:
        """Add parts."""
        for part in parts:
            self.parts.append(part)
            self._size, self._is_merged = self._size + part.size + _COST_OF_PART, False
        if self._size > self._limit:
            self.merged()

    def restore(self, merged: Any) -> None:
        """Hold just one part, which needs no more merging."""
        self.parts, self._size, self._is_merged = [merged], merged.size, True
        self._limit = _GROWTH * merged.size + self._least

    def merged(self) -> Any:
        """The one part that stands for all, or None."""
        if not self._is_merged:
            self.restore(self._merge(self.parts))
        return self.parts[0] if self.parts else None


class State:
    """`waiting` holds the batches that cannot be read until later ones have come."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seen: Seen | None = None
        self.n_rows, self.is_weighted, self.is_thresholded = 0, False, False
        self.cells = Pile(lambda tables: merge_equal(join(tables)))
        self.rows, self.waiting = Pile(self._merge_rows, patience=32), Pile(join)
        self.pooled, self.grouped = (Pile(partial(add_up, plans=settings.plans)) for _ in range(2))

    def piles(self) -> dict[str, Pile]:
        """The piles, in the order of a summary's fields."""
        return {name: getattr(self, name) for name in Summary._fields}

    def _merge_rows(self, tables: Sequence[Table]) -> Table:
        assert self.seen is not None
        form, settings = self.seen.form, self.settings
        needs_order = settings.keeps_all(form) or "rows" in settings.stores(form).values()
        return join(tables) if needs_order else distinct_scores(tables)

    def update(self, y_true: Data, y_pred: Data, weights: Data, by: Data, clusters: Data) -> None:
        """Take in a batch, or raise and stay unchanged."""
        if _is_empty(y_true, y_pred, weights):
            return
        settings, known = self.settings, self.seen and self.seen.form
        batch = Batch(settings, known, y_true, y_pred, weights, by, clusters)
        seen, form = batch.seen(), batch.form
        is_unsure = batch.may_be_lists() and (known is None or self._is_unsure())
        seen = self._merged_seen(seen, is_unsure)
        columns = seen.columns(settings) if seen.form.has_class_columns else None
        summary = summarise(batch, columns) if settings.metrics else Summary([], [], [], [], [])
        if settings.keeps_all(form):
            summary = Summary([], summary.rows or [batch.table()], [], [], [])
        elif is_unsure or (columns is None and needs_columns(settings, form)):
            summary = Summary([], [], [], [], summary.rows or [batch.table()])
        is_thresholded = form.truth == "indicators" and batch.reading.threshold is not None
        self._commit(seen, summary, batch.n_rows, weights is not None, is_thresholded)

    def absorb(self, other: "State") -> None:
        """Take in another's batches, which it keeps too."""
        if other.seen is not None:
            summary = Summary(*(list(pile.parts) for pile in other.piles().values()))
            seen = self._merged_seen(other.seen, other._is_unsure())
            self._commit(seen, summary, other.n_rows, other.is_weighted, other.is_thresholded)

    def _is_unsure(self) -> bool:
        """Whether all the rows so far may yet turn out to be lists of labels."""
        return bool(self.waiting.parts and self.seen and not self.seen.form.has_class_columns)

    def _merged_seen(self, other: Seen, is_unsure: bool) -> Seen:
        if (own := self.seen) is None:
            other.check(self.settings)
            return other
        sides = (own, self._is_unsure()), (other, is_unsure)
        if own.form[:2] != other.form[:2] and all(u or s.form.truth == "lists" for s, u in sides):
            own, other = (
                s._replace(form=s.form._replace(truth="lists", width=0)) for s, _ in sides
            )
        return own if own == other else own.merge(other, self.settings)

    def _commit(
        self, seen: Seen, summary: Summary, n_rows: int, is_weighted: bool, is_thresholded: bool
    ) -> None:
        summaries, settings = [summary], self.settings
        if settings.bins is not None and summary.grouped:
            keys = {
                key for part in [*self.grouped.parts, *summary.grouped] for key in part.keys or ()
            }
            settings.bins.check_room(seen.form.width if seen.form.width > 2 else 1, len(keys))
        if (summary.waiting or self.waiting.parts) and self._can_read(seen, summary):
            waiting = [*self.waiting.parts, *summary.waiting]
            columns = seen.columns(settings) if seen.form.has_class_columns else None
            late = [self.read_late(table, seen, columns) for table in waiting]
            summaries = [*late, summary._replace(waiting=[])]
            self.waiting = Pile(join)
        self.seen, self.n_rows = seen, self.n_rows + n_rows
        self.is_weighted |= is_weighted
        self.is_thresholded |= is_thresholded
        for found in summaries:
            self.add(found)

    def add(self, summary: Summary) -> None:
        """Put each part on its pile."""
        for name, parts in zip(Summary._fields, summary):
            if parts:
                getattr(self, name).extend(parts)

    def _can_read(self, seen: Seen, summary: Summary) -> bool:
        if seen.form.has_class_columns:
            return seen.columns(self.settings) is not None
        return seen.form.truth == "lists" or bool(summary.pooled or self.pooled.parts)

    def read_late(self, table: Table, seen: Seen, columns: list[Label] | None) -> Summary:
        """Summarise rows that passed their checks when they came."""
        true, predicted = as_given(table.true), as_given(table.predicted)
        if seen.form.truth == "lists":
            true, predicted = (side.reshape(table.size, -1).tolist() for side in (true, predicted))
        with held_back():
            batch = Batch(self.settings, seen.form, true, predicted, table.weight, None, None)
            batch.groups, batch.form = table.groups, seen.form
            return summarise(batch, columns)


def _is_empty(y_true: Data, y_pred: Data, weights: Data) -> bool:
    if _length(y_true) != 0:
        return False
    for name, other in (("y_pred", y_pred), ("sample_weight", weights)):
        if other is not None:
            check_length("y_true", 0, name, _length(other) or 0)
    return y_pred is not None


def _length(data: Data) -> int | None:
    if shape := getattr(data, "shape", None):
        return int(shape[0])
    return len(data) if hasattr(data, "__len__") and shape is None else None
