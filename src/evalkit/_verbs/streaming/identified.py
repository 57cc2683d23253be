"""Rows that came with ids, each of which counts once.

No sum can give a row back, and any row may yet be met again in a merge. So these rows stay apart
until the result is asked for, when they are put in the order of their ids. What is kept of a mask,
a sequence or a row of many scores is its digest.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..._base.typing import Array, Data
from ..._base.warnings import held_back
from ..._core.arithmetic import ignoring_underflow
from ..._core.digests import Digest, join_digests
from ..._core.parts.summaries import Pieces
from ..._core.sums import Sums
from ..._engine.channels import elements_of
from ..._engine.elements import digest_scores, is_summed
from ..._inputs.containers import as_column
from ..._inputs.labels import Coded, encode, from_choices, starts_run
from ..._inputs.masks import Cases
from ..._reading.facts import Facts
from ..._reading.options import Options
from ..._reading.problem import Problem
from .batch import Batch, batch_of, check_long_batch, long_table_of, table_of
from .copies import have_other_predictions, require_copies
from .kept_rows import KeptRows, count_cells, join, owned
from .settings import Settings, StorePlan
from .summarise import BatchSummary, summarise
from .totals import Totals

# Up to this many scores take about as little room as their digest.
_MOST_SCORES = 16
# How an id has come: once, again, or again among rows whose predictions had changed.
_ONCE, _AGAIN, _CHANGED = range(3)
# An epoch repeats nearly every id: not all, where rows are shuffled and the last batch is dropped.
_SHARE_OF_AN_EPOCH = 0.9
# A sampler pads each process with one row at most, so merging one more repeats two at most.
_MOST_PADDED = 2


class IdentifiedRows(NamedTuple):
    """Kept rows and their ids, which may still repeat.

    Where the scores of classes are digested, the table predicts the position that the rule gives.
    `seen` remembers the repeats that a merge took out, and is None if there were none.
    """

    ids: Array
    table: KeptRows
    seen: Array | None = None

    @property
    def size(self) -> int:
        return len(self.ids)


def identified_rows(
    batch: Batch, facts: Facts, store_plan: StorePlan, settings: Settings
) -> IdentifiedRows:
    """Check a batch as one without ids is checked, and keep its rows."""
    assert batch.ids is not None
    if (queries := batch.observations.queries) is not None:
        check_long_batch(batch, settings)
        # None is dropped as outscored, since those above it may turn out to be copies.
        table = long_table_of(batch, queries)
        return IdentifiedRows(batch.ids.kept, table.take(np.arange(table.size)))
    summary = summarise(batch, store_plan, settings)
    (table,) = summary.rows or summary.waiting or [table_of(batch, store_plan.problem)]
    rows = IdentifiedRows(batch.ids.kept, table)
    return digested(rows, store_plan) if awaits_digest(rows, facts, store_plan) else rows


def awaits_digest(rows: IdentifiedRows, facts: Facts, store_plan: StorePlan) -> bool:
    """Whether they hold many scores each, of which no metric needs more than a choice and sums."""
    problem = store_plan.problem
    if problem is None or store_plan.keeps_rows or store_plan.must_wait:
        return False
    if facts.one_hot_classes and all(m._record.takes_soft_truth for m in problem.metrics.values()):
        return False  # a later batch may show the truth to be soft
    return (
        rows.table.contents is None
        and problem.has_one_label
        and problem.width > _MOST_SCORES
        and all(is_summed(problem.metrics[key], problem) for key in store_plan.plans)
    )


@ignoring_underflow
def digested(rows: IdentifiedRows, store_plan: StorePlan) -> IdentifiedRows:
    """Each row's choice and sums in place of its scores, as of a sequence of one token."""
    assert store_plan.problem is not None
    seen = batch_of(rows.table, may_weigh_nothing=True).observations
    true = owned(seen.true.coded)
    labels = as_column(true.classes, "y_true").take(true.codes)
    cases = Cases(np.ones(rows.size, np.int64), labels, seen.predicted.numbers)
    with held_back():  # they have been checked
        digest = digest_scores(cases, 0, store_plan.problem)
    assert digest.choices is not None
    choices = owned(encode(digest.choices.predicted, "y_pred"))
    contents = [Digest(rows.size, 0, sums=digest.sums)]
    return rows._replace(table=rows.table._replace(true=true, predicted=choices, contents=contents))


def join_identified(parts: Sequence[IdentifiedRows]) -> IdentifiedRows:
    """All the rows, in order."""
    ids, tables, marks = zip(*parts)
    seen = None if all(own is None for own in marks) else np.concatenate([*map(_seen, parts)])
    return IdentifiedRows(np.concatenate(ids), join(tables), seen)


def _seen(rows: IdentifiedRows) -> Array:
    return np.full(rows.size, _ONCE, np.uint8) if rows.seen is None else rows.seen


def count_distinct(parts: Sequence[IdentifiedRows]) -> int:
    """The number of different ids."""
    ids = np.concatenate([part.ids for part in parts])
    return int(np.count_nonzero(starts_run(np.sort(ids, kind="stable"))))


def each_once(
    parts: Sequence[IdentifiedRows], problem: Problem | None, options: Options
) -> IdentifiedRows:
    """The first row of each id, in the order of the ids."""
    ids, table, _ = whole = join_identified(parts)
    if isinstance(table.contents, list):
        table = table._replace(contents=[_one_digest(table, table.contents, problem)])
    order = ids.argsort(kind="stable")
    is_first = starts_run(ids[order])
    firsts = order[is_first]
    seen = np.maximum.reduceat(_seen(whole)[order], np.flatnonzero(is_first))
    if len(firsts) < len(ids):
        repeats, places = order[~is_first], is_first.cumsum()[~is_first] - 1
        are_many = 2 * len(repeats) > len(firsts) + 1
        copies, first = table.take(repeats), table.take(firsts[places])
        require_copies(ids[repeats], copies, first, options, are_many)
        if len(repeats) > _MOST_PADDED:
            has_changed = have_other_predictions(copies, first)
            seen[places] = np.maximum(seen[places], _CHANGED if has_changed else _AGAIN)
    table = table.take(firsts)
    if isinstance(predicted := table.predicted, Coded):  # a class may have left with a repeat
        table = table._replace(predicted=owned(from_choices(predicted.codes, predicted.classes)))
    return IdentifiedRows(ids[firsts], table, seen if seen.any() else None)


def require_one_epoch(rows: IdentifiedRows) -> None:
    """Refuse what `each_once` left of several epochs, which would be the first one ever after."""
    seen = _seen(rows)
    n_repeated = np.count_nonzero(seen)
    if n_repeated > max(_SHARE_OF_AN_EPOCH * rows.size, _MOST_PADDED) and _CHANGED in seen:
        raise AmbiguousInputError(
            f"{n_repeated:,} of the {rows.size:,} ids came again, with other predictions, as in a "
            "second epoch, and only the first of each would count; call reset() between epochs, "
            "or if all should count, pass ids=[index, epoch]."
        )


def _one_digest(table: KeptRows, parts: list[Digest], problem: Problem | None) -> Digest:
    assert problem is not None
    if problem.options.is_composite:
        return elements_of(problem, batch_of(table._replace(weight=None)).observations).whole
    return join_digests([*zip(accumulate((part.n_rows for part in parts), initial=0), parts)])


@ignoring_underflow
def summary_of_digested(table: KeptRows) -> BatchSummary:
    """What `summarise` would have made of the scores."""
    true, choices, groups = table.true, table.predicted, table.groups
    assert isinstance(true, Coded)
    assert isinstance(choices, Coded)
    assert isinstance(table.contents, list)
    sums = table.contents[0].sums or {}
    weights = batch_of(table, may_weigh_nothing=True).observations.weights
    weight = np.ones(table.size) if table.weight is None else table.weight
    weighed = np.flatnonzero(weight)  # an infinite loss of no weight is no NaN

    def pooled(of_rows: Data) -> Array:
        total: Array = (of_rows[..., weighed] * weight[weighed]).sum(axis=-1)
        return total

    def by_group(of_rows: Data) -> Array:
        assert groups is not None
        totals = np.zeros((len(groups.classes), *of_rows.shape[:-1]))
        terms = np.moveaxis(of_rows[..., weighed] * weight[weighed], -1, 0)
        np.add.at(totals, groups.codes[weighed], terms)
        return np.moveaxis(totals, 0, -1)[..., None, :]

    def pieces(add: Callable[[Data], Array]) -> dict[str, Pieces]:
        return {
            key: tuple(Sums(add(piece.weight), add(piece.total)) for piece in own)
            for key, own in sums.items()
        }

    grouped = []
    if groups is not None:
        n_rows, of_groups = (np.bincount(groups.codes, own) for own in (None, weight))
        grouped.append(Totals(groups.classes, n_rows, of_groups, pieces(by_group)))
    return BatchSummary(
        choices=[count_cells(true, choices, groups, weights)],
        pooled=[Totals(None, table.size, float(weight.sum()), pieces(pooled))],
        grouped=grouped,
    )
