"""The earlier formats of an accumulator, which go on under the rules of release 0.1.

Format 1 has no checksum, so its parts are checked against each other. It also has no facts, but the
labels that were seen; and its one table of cells holds predicted values and choices alike, with
0.25 and 0.75 for the two sides of the default threshold.
"""

import contextlib
import copy
import math
from typing import Any, NamedTuple

import numpy as np

from .._base.typing import Array, Label
from .._base.warnings import held_back
from .._core.counts import ClassCounts
from .._inputs.indicators import Likeness
from .._inputs.labels import Coded, from_choices
from .._reading.class_set import ClassSet
from .._reading.facts import ArgumentFacts, Facts
from .._verbs.streaming.batch import batch_of, facts_of_batch
from .._verbs.streaming.checkpoints import read_settings, read_state, reading, to_plain
from .._verbs.streaming.finishing import report_of
from .._verbs.streaming.kept_rows import KeptRows, length_of_column
from .._verbs.streaming.merging import with_first_rules
from .._verbs.streaming.piles import pile_of
from .._verbs.streaming.settings import Settings
from .._verbs.streaming.side_columns import SideColumns
from .._verbs.streaming.state import Piles, State, store_plan_of
from .._verbs.streaming.totals import Totals, arrays

_LATER_OPTIONS = {"per_class": False, "has_first_rules": True}
_SIDES = (0.25, 0.75)
_STORES = ("cells", "rows", "waiting", "pooled", "grouped")


class _Form(NamedTuple):
    truth: str  # "labels", "indicators", "lists", "values", "queries", or "any" for the default set
    width: int
    by: list[str] | None
    has_clusters: bool
    has_weighted_intervals: bool
    scale: list[Label] | None


class _Seen(NamedTuple):
    form: _Form
    true: list[Label]
    predicted: list[Label]
    keys: list[Label | None]  # one of the groups, and one of the clusters
    is_scored: bool


def migrate(number: int, stored: dict[str, Any]) -> dict[str, Any]:
    """The same settings and batches, as they would be written today."""
    with reading(stored, has_checksum=number > 1) as (options, entries):
        options = _LATER_OPTIONS | options
        if number == 1:
            state = _state_of_format_1(options, entries)
        else:
            state = read_state(with_first_rules(read_settings(options)), entries)
        return to_plain(_with_counts_of_queries(state), strict=False)


def _with_counts_of_queries(state: State) -> State:
    """The three sums of a metric at K are now followed by two counts, which are unknown here."""
    if (pooled := state.piles.pooled.merged(state.merge_totals)) is None:
        return state
    pieces = dict(pooled.pieces)
    for key, own in pooled.pieces.items():
        if state.settings.metrics[key]._record.ranks_classes and len(own[0].total) == 3:
            pieces[key] = (own[0]._replace(total=np.append(own[0].total, [math.nan] * 2)),)
    piles = state.piles._replace(pooled=pile_of(pooled._replace(pieces=pieces)))
    return state._replace(piles=piles)


def _state_of_format_1(options: dict[str, Any], entries: dict[str, Any]) -> State:
    """The same batches as a present state. Anything that does not fit raises."""
    settings = with_first_rules(read_settings(options))
    cells, rows, waiting, pooled, grouped = stores = [entries[name] for name in _STORES]
    n_rows, is_weighted = entries["n_rows"], entries["is_weighted"]
    _require(type(n_rows) is int and type(is_weighted) is type(entries["is_thresholded"]) is bool)
    if entries["seen"] is None:
        _require(n_rows == 0 and all(store is None for store in stores))
        return State(settings)
    seen = _Seen(_Form(*entries["seen"][0]), *entries["seen"][1:])
    form = seen.form
    _require(type(form.width) is int and type(seen.is_scored) is bool and n_rows > 0)
    _require(form.by is None or all(isinstance(name, str) for name in [*form.by, form.by[0]]))
    if form.truth in ("indicators", "lists") and settings.options.has_one_label:
        # It read any matrix of truth as multilabel, whatever the task was said to be.
        settings = with_first_rules(read_settings(options | {"task": "multilabel"}))
    for table in (cells, rows, waiting):
        if table is not None:
            _check_table(table, form)

    if pooled is None:  # nothing was summarised, so the rows can simply be added again
        _require(cells is None and grouped is None and (rows is None) != (waiting is None))
        state = _replayed(rows or waiting, form, settings, is_waiting=rows is None)
        _require(state.store_plan.keeps_all or rows is None)
    else:
        _require(waiting is None and (grouped is None) == (form.by is None))
        pieces = (piece for own in pooled.pieces.values() for piece in own)
        _require(all(isinstance(getattr(piece, "unit", 1.0), (int, float)) for piece in pieces))
        # With a metric of scores, is_scored was set even if every prediction was a label.
        is_all_labels = (
            cells is not None
            and isinstance(cells.predicted, Coded)
            and cells.predicted.classes == seen.predicted
        )
        facts = _facts_of(seen, entries["is_thresholded"], is_all_labels, n_rows)
        group, cluster = seen.keys
        side = SideColumns(form.by, example_group=group, example_cluster=cluster)
        if form.truth == "lists" and seen.true:
            side = side._replace(example_listed_label=seen.true[0])
        store_plan = store_plan_of(settings, facts, side)
        _require(not store_plan.keeps_all and (rows is not None) == store_plan.keeps_rows)
        _require((cells is not None) == (form.truth == "labels"))
        values, choices = (None, None) if cells is None else _split(cells, seen, settings)
        piles = Piles(
            pile_of(values), pile_of(choices), pile_of(rows), pile_of(pooled), pile_of(grouped)
        )
        state = State(settings, facts, side, store_plan, piles)
        _check_summaries(state, cells, rows, pooled, grouped)
    _require(state.n_rows == n_rows)
    return state._replace(is_weighted=is_weighted)


def _require(is_so: object) -> None:
    if not is_so:
        raise ValueError("The parts of the checkpoint do not fit together.")


def _check_table(table: KeptRows, form: _Form) -> None:
    _require(isinstance(table, KeptRows) and table.size > 0)
    _require((table.groups is None) == (form.by is None))
    _require((table.clusters is not None) == form.has_clusters)
    for column in (table.true, table.predicted, *(c for c in table[2:] if c is not None)):
        _require(isinstance(column, (Coded, np.ndarray)) and length_of_column(column) == table.size)
        if isinstance(column, Coded):
            _require(column.codes.dtype.kind in "iu" and column.codes.ndim == 1)
            _require(column.codes.min() >= 0 and column.codes.max() < len(column.classes))
            _require(len(set(column.classes)) == len(sorted(column.classes)))
            _require(None not in column.classes)
    _require(all(keys is None or isinstance(keys, Coded) for keys in table[2:4]))
    for amounts in (table.weight, table.counts):
        _require(amounts is None or (amounts.ndim == 1 and (amounts >= 0).all()))


def _replayed(table: KeptRows, form: _Form, settings: Settings, *, is_waiting: bool) -> State:
    has_class_columns = form.truth == "labels" and form.width > 0
    if is_waiting and not has_class_columns:  # they came as lists, and may yet be lists of labels
        kept = batch_of(table, may_weigh_nothing=True).observations
        true, predicted = _as_lists(kept.true.array), _as_lists(kept.predicted.array)
        table = table._replace(true=true, predicted=predicted)
    batch = batch_of(table, may_weigh_nothing=True)._replace(by_names=form.by)
    with held_back():
        facts = facts_of_batch(batch, settings)._replace(scale=form.scale)
        return State(settings).with_batch(batch, facts)


def _as_lists(values: Array) -> Array:
    return np.fromiter(values.reshape(len(values), -1).tolist(), object, len(values))


def _facts_of(seen: _Seen, is_thresholded: bool, is_all_labels: bool, n_rows: int) -> Facts:
    """Scores count as probabilities, since whatever needed them to be has checked that."""
    form = seen.form
    likeness: Likeness | None = None
    truth, prediction = ArgumentFacts("y_true"), ArgumentFacts("y_pred")
    scores = prediction._replace(width=form.width, is_float=True, has_fractions=True, low=0, high=1)
    if form.truth == "labels":
        truth = _of_labels(seen.true, "y_true")
        prediction = scores._replace(is_on_half_steps=False)
        if is_all_labels or (seen.predicted and not seen.is_scored):
            prediction = _of_labels(seen.predicted, "y_pred")
    elif form.truth == "indicators":
        truth = truth._replace(width=form.width, is_indicator=True)
        marks = scores._replace(is_float=False, has_fractions=False, is_indicator=True)
        prediction = scores if is_thresholded else marks
    elif form.truth == "lists":
        truth, prediction = ArgumentFacts("y_true", "ragged"), ArgumentFacts("y_pred", "ragged")
        likeness = "lists"
    elif form.truth == "values":
        truth, prediction = truth._replace(width=form.width), prediction._replace(width=form.width)
    else:
        _require(form.truth == "queries")
    return Facts(truth, prediction, likeness, form.scale, None, n_rows, is_complete=False)


def _of_labels(classes: list[Label], name: str) -> ArgumentFacts:
    _require(classes == sorted(set(classes)) and None not in classes)
    facts = ArgumentFacts(name, classes=ClassSet(classes))
    numbers = [label for label in classes if isinstance(label, (int, float))]
    if not numbers:
        return facts._replace(is_numeric=False)
    has_fractions = any(number % 1 for number in numbers)
    return facts._replace(has_fractions=has_fractions, low=numbers[0], high=numbers[-1])


def _split(
    cells: KeptRows, seen: _Seen, settings: Settings
) -> tuple[KeptRows | None, KeptRows | None]:
    """The cells of predicted values, and those of choices."""
    true, predicted = cells.true, cells.predicted
    assert isinstance(true, Coded)
    assert isinstance(predicted, Coded)
    _require(true.classes == seen.true)
    if not settings.demands.labels or seen.form.width or settings.options.threshold is not None:
        is_choice = [True] * len(predicted.classes)
    else:
        is_choice = [seen.is_scored and value in _SIDES for value in predicted.classes]
    positions = [_SIDES.index(value) if value in _SIDES else value for value in predicted.classes]
    for label, position, is_one in zip(predicted.classes, positions, is_choice):
        _require(position in range(max(seen.form.width, 2)) if is_one else label in seen.predicted)
    rows = np.array(is_choice)[predicted.codes]
    return _some(cells, ~rows, predicted.classes), _some(cells, rows, positions)


def _some(cells: KeptRows, marks: Array, values: list[Label]) -> KeptRows | None:
    """The marked cells, whose predictions are these values, coded over what occurs among them."""
    if not marks.any():
        return None
    true, predicted, groups, _, weight, counts, *_ = cells.take(np.flatnonzero(marks))
    assert isinstance(true, Coded)
    assert isinstance(predicted, Coded)
    return KeptRows(
        from_choices(true.codes, true.classes),
        from_choices(predicted.codes, values),
        groups and from_choices(groups.codes, groups.classes),
        weight=weight,
        counts=counts,
    )


def _check_summaries(
    state: State,
    cells: KeptRows | None,
    rows: KeptRows | None,
    pooled: Totals,
    grouped: Totals | None,
) -> None:
    """Every store accounts for all the rows, and holds what its metrics can finish."""
    for table in filter(None, (cells, rows)):
        _require((table.size if table.counts is None else table.counts.sum()) == state.n_rows)
        if table.groups is not None and grouped is not None:
            _require(table.groups.classes == grouped.keys)
    if rows is not None:
        assert state.facts is not None
        with held_back():
            found = facts_of_batch(batch_of(rows, may_weigh_nothing=True), state.settings)
        merged = state.facts.merge(found._replace(scale=state.facts.scale))
        _require(merged.truth.classes is state.facts.truth.classes)
    _require(pooled.keys is None)
    for totals in filter(None, (pooled, grouped)):
        shape = () if totals is pooled else (len(set(totals.keys or ())),)
        _require(np.shape(totals.n_rows) == np.shape(totals.weight) == shape)
        _require(np.sum(totals.n_rows) == state.n_rows and np.all(np.asarray(totals.weight) >= 0))
        _require(
            totals.pieces.keys() == (state.store_plan.plans.keys() if pooled.weight else set())
        )
        for piece in (piece for pieces in totals.pieces.values() for piece in pieces):
            for numbers in arrays(piece):
                _require(isinstance(numbers, (np.ndarray, int, float)))
                _require(np.asarray(numbers).dtype.kind in "iuf")
            if isinstance(piece, ClassCounts):
                _require(list(piece.classes) == sorted(piece.classes))
    state.merge_totals([pooled, pooled])
    if grouped is not None:
        state.merge_totals([grouped, grouped])
    without_intervals = copy.copy(state.settings)
    without_intervals.design = None
    # Damage raises other errors too. A ValueError may only mean that more rows are needed.
    with held_back(), contextlib.suppress(ValueError):
        report_of(state._replace(settings=without_intervals))
