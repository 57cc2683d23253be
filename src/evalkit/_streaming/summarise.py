"""Reduce one batch to what is kept of it."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.finish import Plan
from .._core.parts.bundles import Partition
from .._core.parts.summaries import widest
from .._core.sums import Sums
from .._engine.classification import ONE_VS_REST, averaged_options
from .._engine.jobs import plan_with
from .._registry import Metric
from .._typing import Label
from .batch import Batch
from .binned import count_bins
from .kept_rows import Table, count_cells
from .seen import by_highest
from .settings import Form, Settings
from .totals import Pieces, Totals, in_callers_weights, pieces_of, pieces_of_groups

_READ_TRUE_NEGATIVES = ("specificity", "npv", "youden_j", "cost")


class Summary(NamedTuple):
    """What a batch adds to each store."""

    cells: list[Table]
    rows: list[Table]
    pooled: list[Totals]
    grouped: list[Totals]
    waiting: list[Table]


def plan_of(key: str, settings: Settings, form: Form) -> tuple[Plan, str]:
    """The plan of a metric that is kept as sums or bins, and the note on its average."""
    metric = settings.metrics[key]
    if form.truth in ("indicators", "lists"):
        return plan_with(metric, averaged_options(metric._record, settings.labels))
    if form.truth == "labels" and by_highest(form, settings) and metric._record.name == "auc":
        return plan_with(metric, ONE_VS_REST)
    return settings.plans[key], ""


def needs_columns(settings: Settings, form: Form) -> bool:
    """Whether a batch can be summarised only once the class of each column is known."""
    if not form.has_class_columns:
        return False
    return any(
        store != "scores"
        and store != "rows"
        and _reads_columns(settings.metrics[key], settings, form)
        for key, store in settings.stores(form).items()
    )


def _reads_columns(metric: Metric, settings: Settings, form: Form) -> bool:
    if metric.needs == "label":
        return not by_highest(form, settings)
    return metric.needs != "value" and "labels" not in metric._options


def summarise(batch: Batch, columns: list[Label] | None) -> Summary:
    """Check the batch for each metric, and reduce it."""
    settings, form, weights = batch.settings, batch.form, batch.weights
    stores, unit = settings.stores(form), batch.request.weights.unit
    found: dict[str, tuple[Plan, Any, Pieces]] = {}
    for key, metric in settings.metrics.items():
        if (store := stores.get(key)) == "cells" or (store is None and metric.needs == "label"):
            continue
        if store not in ("sums", "bins"):
            _check_rows(batch, key, columns)
            continue
        _refuse_shifting_negatives(metric, batch)
        plan, rows = plan_of(key, settings, form)[0], batch.rows(metric, columns)
        if store == "bins" and settings.bins is not None:
            found[key] = plan, rows, (Sums(0.0, count_bins(settings.bins, rows, None)),)
        else:
            found[key] = plan, rows, pieces_of(plan, rows)

    weight = batch.n_rows if weights.values is None else float(weights.values.sum()) * weights.unit
    if not math.isfinite(weight):
        raise ValueError("The sum of sample_weight overflows float64; scale the weights down.")
    found = {} if batch.is_weightless else found
    pooled = {key: _rescaled(pieces, unit) for key, (_, _, pieces) in found.items()}
    cells = []
    if form.truth == "labels":
        cells = [count_cells(batch.truth, batch.decisions(columns), batch.groups, weights)]
    rows = [batch.table()] if any(store in ("scores", "rows") for store in stores.values()) else []
    return Summary(
        cells, rows, [Totals(None, batch.n_rows, weight, pooled)], _by_group(batch, found), []
    )


def _rescaled(pieces: Pieces, unit: Any) -> Pieces:
    is_same = type(unit) is float and unit == 1
    return pieces if is_same else tuple(in_callers_weights(piece, unit) for piece in pieces)


def _check_rows(batch: Batch, key: str, columns: list[Label] | None) -> None:
    """Raise now what a metric that reads the kept rows would raise on these."""
    metric = batch.settings.metrics[key]
    if batch.form.truth == "queries":
        return
    if metric.needs == "value":
        batch.reading.value_rows.check_finite()
    elif metric.needs == "proba":
        batch.request.predicted.scores.require_probabilities()
    elif batch.form.truth != "labels":
        batch.reading.rows(metric._record)
    elif batch.settings.labels is not None:
        batch.rows(metric, columns)
    else:
        _ = batch.request.predicted.scores


def _refuse_shifting_negatives(metric: Metric, batch: Batch) -> None:
    own = metric._options
    is_shifting = own.get("average") == "samples" and metric._record.name in _READ_TRUE_NEGATIVES
    if (
        is_shifting
        and batch.form.truth == "lists"
        and own.get("labels", batch.settings.labels) is None
    ):
        raise ValueError(
            f"{metric.name} counts the labels that a row lacks, and a later batch may bring more; "
            "list them all in labels=."
        )


def _by_group(batch: Batch, found: dict[str, tuple[Plan, Any, Pieces]]) -> list[Totals]:
    if (groups := batch.groups) is None:
        return []
    settings, weights, size = batch.settings, batch.weights, len(groups.classes)
    stores = settings.stores(batch.form)
    binned = {
        key: _rescaled(
            (Sums(np.zeros((1, size)), count_bins(settings.bins, rows, groups)),), weights.unit
        )
        for key, (_, rows, _) in found.items()
        if stores[key] == "bins" and settings.bins is not None
    }
    n_rows = np.bincount(groups.codes, minlength=size)
    weight = np.bincount(groups.codes, weights.as_given(), size)
    totals = [Totals(groups.classes, n_rows, weight, binned)]
    if summed := {key: parts for key, parts in found.items() if key not in binned}:
        partition = Partition(batch.n_rows, weights, groups)
        for members in partition.split(widest(rows for _, rows, _ in summed.values()), 1):
            draw = partition.bundle(members).observed()
            pieces = {
                key: _rescaled(pieces_of_groups(*parts, draw), draw.bundle.unit)
                for key, parts in summed.items()
            }
            totals.append(Totals([groups.classes[at] for at in members.tolist()], 0, 0, pieces))
    return totals
