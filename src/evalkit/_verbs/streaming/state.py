"""All that is kept of the batches. A state never changes: adding to one gives another."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.typing import Array
from ..._base.warnings import held_back
from ..._inputs.errors import listing
from ..._reading.facts import Facts
from ..._reading.interpret import interpret
from .batch import (
    Arguments,
    Batch,
    batch_of,
    facts_of_batch,
    in_first_order,
    is_empty,
    merge_long,
    one_hot_rows,
    read_batch,
    side_columns_of,
    unsqueezed,
    with_soft_truth,
)
from .identified import (
    IdentifiedRows,
    awaits_digest,
    count_distinct,
    digested,
    each_once,
    identified_rows,
    join_identified,
    require_one_epoch,
    summary_of_digested,
)
from .kept_rows import KeptRows, distinct_scores, join, merge_equal
from .piles import Pile, pile_of
from .settings import ALL_ROWS, Settings, StorePlan, plan_stores
from .side_columns import SideColumns
from .summarise import BatchSummary, summarise
from .totals import Totals, add_up

# Rows are seldom equal, so merging them early would only copy them.
_PATIENCE_WITH_ROWS = 32


class Piles(NamedTuple):
    """One pile for each field of a `BatchSummary`."""

    cells: Pile[KeptRows] = Pile()
    choices: Pile[KeptRows] = Pile()
    rows: Pile[KeptRows] = Pile()
    pooled: Pile[Totals] = Pile()
    grouped: Pile[Totals] = Pile()
    waiting: Pile[KeptRows] = Pile()

    def summary(self) -> BatchSummary:
        """All their items."""
        return BatchSummary._make(pile.items() for pile in self)


class State(NamedTuple):
    """The batches so far. `facts` is None until a row has come that is not ignored.

    Rows with ids are `identified`, and not in the `piles`. The other fields count their repeats.
    """

    settings: Settings
    facts: Facts | None = None
    side: SideColumns = SideColumns()
    store_plan: StorePlan = ALL_ROWS
    piles: Piles = Piles()
    n_ignored: int = 0
    is_weighted: bool = False
    identified: Pile[IdentifiedRows] = Pile()
    ignored_ids: Pile[Array] = Pile()

    @property
    def has_ids(self) -> bool:
        return self.identified.top is not None or self.ignored_ids.top is not None

    @property
    def n_rows(self) -> int:
        """The number of rows so far, less the ignored and the repeated ones."""
        if self.identified.top is not None:
            return count_distinct(self.identified.items())
        return 0 if self.facts is None else self.facts.n_rows

    def updated(self, given: Arguments) -> "State":
        """With one more batch."""
        if is_empty(given):
            return self
        self._check_ids(given.ids is not None)
        given = unsqueezed(given, self.facts)
        if type(given.y_pred) is not np.ndarray:
            given = in_first_order(given, self.facts, self.settings)
        batch = read_batch(given, self.settings, self.side, self.facts)
        state = self
        if batch.ids is not None and len(batch.ids.ignored):
            ignored_ids = self.ignored_ids.plus([batch.ids.ignored], np.concatenate)
            state = self._replace(ignored_ids=ignored_ids)
        if not batch.observations.n_rows:
            return state._replace(n_ignored=self.n_ignored + batch.observations.n_ignored)
        with batch.observations.numbering_rows():
            return state.with_batch(batch, facts_of_batch(batch, self.settings))

    def with_batch(self, batch: Batch, facts: Facts) -> "State":
        """With a batch that has been read, and that shows these facts."""
        observations = batch.observations
        facts, side, store_plan = self._agreed(facts, side_columns_of(batch, self.settings))
        batch = with_soft_truth(batch) if facts.truth.is_soft else batch
        piles = self._piles_under(store_plan)
        identified = self.identified
        if batch.ids is None:
            piles = self._plus(piles, summarise(batch, store_plan, self.settings), store_plan)
        else:
            rows = identified_rows(batch, facts, store_plan, self.settings)
            identified = self._identified_under(facts, store_plan).plus([rows], join_identified)
        n_ignored = self.n_ignored + observations.n_ignored
        counted = n_ignored, self.is_weighted or observations.is_weighted
        return State(
            self.settings, facts, side, store_plan, piles, *counted, identified, self.ignored_ids
        )

    def merge(self, other: "State") -> "State":
        """With the batches of another state, which has the same settings, after its own."""
        if other.facts is not None or other.n_ignored:
            self._check_ids(other.has_ids)
        n_ignored = self.n_ignored + other.n_ignored
        ignored_ids = self.ignored_ids.plus(other.ignored_ids.items(), np.concatenate)
        if other.facts is None:
            return self._replace(n_ignored=n_ignored, ignored_ids=ignored_ids)
        facts, side, store_plan = self._agreed(other.facts, other.side)
        other._check_same_form(store_plan)
        own, theirs = self._piles_under(store_plan), other._piles_under(store_plan)
        piles = self._plus(own, theirs.summary(), store_plan)
        identified = self.identified
        if other.has_ids:
            parts = [
                rows
                for own in (self, other)
                for rows in own._identified_under(facts, store_plan).items()
            ]
            identified = pile_of(each_once(parts, store_plan.problem, self.settings.options))
        counted = n_ignored, self.is_weighted or other.is_weighted
        return State(
            self.settings, facts, side, store_plan, piles, *counted, identified, ignored_ids
        )

    def with_each_row_once(self) -> "State":
        """As if the first row of each id had come without it, in the order of the ids."""
        if self.identified.top is None or self.facts is None:
            return self
        store_plan = self.store_plan
        rows = each_once(self.identified.items(), store_plan.problem, self.settings.options)
        require_one_epoch(rows)
        ids, table, _ = rows
        if store_plan.keeps_all and not store_plan.must_wait:
            added = BatchSummary(rows=[table])
        elif table.contents is None:
            added = BatchSummary(waiting=[table])
        else:
            added = summary_of_digested(table)
        ignored = {own for part in self.ignored_ids.items() for own in part.tolist()}
        facts = self.facts._replace(n_rows=len(ids))
        counted = len(ignored and ignored.difference(ids.tolist())), self.is_weighted
        piles = self._plus(Piles(), added, store_plan)
        return State(self.settings, facts, self.side, store_plan, piles, *counted)

    def _check_ids(self, has_ids: bool) -> None:
        if (self.facts is not None or self.n_ignored) and has_ids != self.has_ids:
            raise ValueError(
                "Some batches have ids and some have none, so a repeated row could not be told; "
                "pass them with every batch."
            )

    def _identified_under(self, facts: Facts, store_plan: StorePlan) -> Pile[IdentifiedRows]:
        """In the one form that all the rows have under the reading of these facts."""
        top, classes = self.identified.top, self.facts and self.facts.one_hot_classes
        if top is not None and classes and facts.truth.is_soft:
            ids, table, seen = join_identified(self.identified.items())
            return pile_of(
                IdentifiedRows(ids, table._replace(true=one_hot_rows(table.true, classes)), seen)
            )
        if top is None or not awaits_digest(top, facts, store_plan):
            return self.identified
        return pile_of(
            join_identified([digested(own, store_plan) for own in self.identified.items()])
        )

    def under(self, store_plan: StorePlan) -> "State":
        """With the waiting batches summarised, if `store_plan` has settled what they waited for."""
        return self._replace(store_plan=store_plan, piles=self._piles_under(store_plan))

    def _agreed(self, facts: Facts, side: SideColumns) -> tuple[Facts, SideColumns, StorePlan]:
        """What all the batches show with one more, and the reading that follows from it."""
        settings = self.settings
        if self.facts is not None:
            facts, side = self.facts.merge(facts), self.side.merge(side)
            if facts.shows_the_same(self.facts):
                return facts, side, self.store_plan
        store_plan = store_plan_of(settings, facts, side)
        self._check_same_form(store_plan)
        return facts, side, store_plan

    def _check_same_form(self, store_plan: StorePlan) -> None:
        before, now = self.store_plan.problem, store_plan.problem
        if now and now.has_soft_truth:
            return
        if before and now and before.scores.columns not in (None, now.scores.columns):
            text = (
                "The earlier batches were scored with columns of the classes {}, which this "
                "one contradicts; list the class of each column in {labels}."
            )
            raise AmbiguousInputError(say(text, listing(before.scores.columns or [])))
        if before and now and before.is_settled and before.has_lists != now.has_lists:
            raise ValueError(
                "y_true holds lists of labels in some batches and not in others; give all batches "
                "one form, for lists of labels as sets."
            )

    def _piles_under(self, store_plan: StorePlan) -> Piles:
        classes = self.facts and self.facts.one_hot_classes
        if classes and store_plan.problem and store_plan.problem.has_soft_truth:
            kept = self.piles.rows.items()
            soft = (table._replace(true=one_hot_rows(table.true, classes)) for table in kept)
            return self.piles._replace(rows=Pile[KeptRows]().plus(soft, None))
        if store_plan.must_wait or self.piles.waiting.top is None:
            return self.piles
        piles = self.piles._replace(waiting=Pile())
        with held_back():  # they were checked when they came
            for table in self.piles.waiting.items():
                batch = batch_of(table, may_weigh_nothing=True)
                piles = self._plus(piles, summarise(batch, store_plan, self.settings), store_plan)
        return piles

    def _plus(self, piles: Piles, added: BatchSummary, store_plan: StorePlan) -> Piles:
        cells, choices, rows, pooled, grouped, waiting = piles
        if added.cells:
            cells = cells.plus(added.cells, merge_cells)
        if added.choices:
            choices = choices.plus(added.choices, merge_cells)
        if added.rows:
            rows = rows.plus(added.rows, partial(self.merge_rows, store_plan), _PATIENCE_WITH_ROWS)
        if added.pooled:
            pooled = pooled.plus(added.pooled, self.merge_totals)
        if added.grouped:
            if (bins := self.settings.bins) is not None and store_plan.problem is not None:
                keys = {key for own in [*grouped.items(), *added.grouped] for key in own.keys or ()}
                width = store_plan.problem.width
                bins.check_room(width if width > 2 else 1, len(keys))
            grouped = grouped.plus(added.grouped, self.merge_totals)
        if added.waiting:
            waiting = waiting.plus(added.waiting, join)
        return Piles(cells, choices, rows, pooled, grouped, waiting)

    def merge_rows(self, store_plan: StorePlan, tables: Sequence[KeptRows]) -> KeptRows:
        if tables[0].queries is not None:
            return merge_long(tables, self.settings)
        return join(tables) if store_plan.needs_order else distinct_scores(tables)

    def merge_totals(self, totals: Sequence[Totals]) -> Totals:
        return add_up(totals, self.settings.metrics)


def store_plan_of(settings: Settings, facts: Facts, side: SideColumns) -> StorePlan:
    """Interpret the facts so far, and choose the stores for that reading."""
    if not settings.metrics:
        return ALL_ROWS
    return plan_stores(interpret(settings.options, facts, settings.demands), settings, side)


def merge_cells(tables: Sequence[KeptRows]) -> KeptRows:
    return merge_equal(join(tables))
