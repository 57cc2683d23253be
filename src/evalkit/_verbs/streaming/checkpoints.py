"""An accumulator's settings and state as plain data, and back."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.pickling import format_of
from ..._base.plain import Reader
from ..._base.typing import Data, MetricOptions
from ..._inference.design import as_design
from ..._inputs.containers import to_numpy
from ..._reading.demands import demands_of
from ..._reading.options import DECLARED, as_options
from ..._registry import Metric, metric, resolve, stored_name, with_first_defaults
from ..._stored.checkpoints import state_of_format_1
from ...ranking._empty import with_unknown_counts
from .kept_rows import join
from .merging import is_same_metric
from .piles import pile_of
from .settings import Settings
from .state import Piles, State, merge_cells, store_plan_of
from .tagged import checksum, read, write

KIND = "accumulator"
_OF_DESIGN = ("ci", "ci_method", "n_resamples", "seed")
# The options that a checkpoint lacks if it is older than they are.
_LATER_OPTIONS = {
    "input": None,
    "ignore_label": None,
    "ties": "average",
    "per_class": False,
    "class_axis": None,
    "box_format": "xyxy",
    "has_first_rules": True,
}
# These say only how a summary is finished, so summaries merge whichever they were made under.
_OF_FINISHING = {"zero_division", "force_finite", "spacing"}
# What reading may raise, whichever part of a checkpoint is not as it was written.
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


def settings_of(settings: Settings) -> MetricOptions:
    """The options by name. Two accumulators merge if these are equal."""
    design, bins = settings.design, settings.bins
    return {
        "metrics": [_describe(key, found) for key, found in settings.metrics.items()],
        **settings.options.declared(),
        "ci": design and design.level,
        "ci_method": design.ci_method if design else "auto",
        "n_resamples": design and design.n_resamples,
        "seed": design and design.seed,
        "bins": bins and bins.as_given(),
        "per_class": settings.per_class,
        "has_first_rules": settings.options.has_first_rules,
    }


def merged(first: State, second: State) -> State:
    """The batches of both states. Beside one that release 0.1 stored, both go by its rules."""
    if first.settings is not second.settings:
        if first.settings.options.has_first_rules:
            second = _under_first_rules(second)
        elif second.settings.options.has_first_rules:
            first = _under_first_rules(first)
        _require_same(first.settings, second.settings)
    return first.merge(second)


def _under_first_rules(state: State) -> State:
    """The same batches as release 0.1 would have kept them, where they are certain to be."""
    own, facts = state.settings, state.facts
    if own.options.has_first_rules:
        return state
    settings = _with_first_rules(own)
    if facts is None:
        return state._replace(settings=settings)
    store_plan = store_plan_of(settings, facts, state.side)
    before, now = state.store_plan.problem, store_plan.problem
    assert facts.prediction is not None
    if (
        any(map(_is_summed_otherwise, own.metrics.values(), settings.metrics.values()))
        or (state.n_ignored and own.options.ignore_label is None)
        or (facts.one_hot_classes and not own.options.has_one_label)
        or facts.prediction.row_sums == "free"
        or (before and now and now.scores.columns not in (None, before.scores.columns))
    ):
        raise ValueError(
            "One accumulator was stored by evalkit 0.1, and goes on under that release's defaults, "
            "by which the other's batches would count differently; add them to the stored one with "
            "update, or start anew."
        )
    return state._replace(settings=settings, store_plan=store_plan)


def _is_summed_otherwise(found: Metric, stored: Metric) -> bool:
    added = stored._options.keys() - found._options.keys()
    is_per_record = found._plan is not None and found._plan.is_per_record
    return bool(added if is_per_record else added - _OF_FINISHING)


def _with_first_rules(settings: Settings) -> Settings:
    metrics = {key: with_first_defaults(found) for key, found in settings.metrics.items()}
    options = replace(settings.options, has_first_rules=True)
    bins = settings.bins and settings.bins.as_given()
    return Settings(options, demands_of(metrics), settings.design, bins, settings.per_class)


def _require_same(first: Settings, second: Settings) -> None:
    """Refuse to merge accumulators whose options differ."""
    for (name, own), theirs in zip(settings_of(first).items(), settings_of(second).values()):
        if _comparable(own) != _comparable(theirs):
            shown = (
                [list(s.metrics) for s in (first, second)] if name == "metrics" else (own, theirs)
            )
            raise ValueError(
                f"The accumulators differ in {name} ({shown[0]!r:.80} and {shown[1]!r:.80}, or in "
                "their options); make both with the same arguments."
            )
    for (key, own), theirs in zip(first.metrics.items(), second.metrics.values()):
        if own._record.plan is None and not is_same_metric(own, theirs):
            raise ValueError(
                f"The accumulators differ in metrics: each has another function as {key!r:.80}, "
                "or one that reads other values; make both with the same metric."
            )


def _comparable(value: object) -> object:
    if isinstance(value, Metric):  # the caller's own, which is compared by itself
        return None
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return write(value, strict=False)


def _describe(key: str, found: Metric) -> list[object]:
    if found._record.plan is None:
        return [key, found, []]
    options = sorted(found._options.items())
    return [key, stored_name(found), [[name, _listed(value)] for name, value in options]]


def _listed(value: Data) -> Data:
    """An option in any container as lists."""
    if np.ndim(value) > 1:
        return to_numpy(value, "An option").tolist()
    return list(value) if np.ndim(value) else value


def to_plain(state: State, *, strict: bool) -> dict[str, Any]:
    """The settings and the state, with each pile merged."""
    piles = state.piles
    entries = {
        "facts": state.facts,
        "side": state.side,
        "n_ignored": state.n_ignored,
        "is_weighted": state.is_weighted,
        "cells": piles.cells.merged(merge_cells),
        "choices": piles.choices.merged(merge_cells),
        "rows": piles.rows.merged(partial(state.merge_rows, state.store_plan)),
        "pooled": piles.pooled.merged(state.merge_totals),
        "grouped": piles.grouped.merged(state.merge_totals),
        "waiting": piles.waiting.merged(join),
    }
    written = {
        title: {name: write(value, strict=strict) for name, value in section.items()}
        for title, section in (("settings", settings_of(state.settings)), ("state", entries))
    }
    return {"format": format_of(KIND), "kind": KIND, **written, "checksum": checksum(written)}


def from_plain(plain: object) -> State:
    """The reverse of `to_plain`, for any format."""
    stored = Reader(plain)
    written = {title: stored.get(title) for title in ("settings", "state")}
    is_format_1 = stored.count("format") == 1
    try:
        if not is_format_1 and stored.get("checksum") != checksum(written):
            raise ValueError("The checksum differs.")
        options, entries = (
            {k: read(v) for k, v in section.items()} for section in written.values()
        )
        options = _LATER_OPTIONS | options
        if is_format_1:
            return _with_counts_of_queries(state_of_format_1(_read_settings(options), entries))
        return _with_counts_of_queries(_read_state(_read_settings(options), entries))
    except _SIGNS_OF_DAMAGE:
        stored.refuse(None, "an accumulator's settings and state")


def _with_counts_of_queries(state: State) -> State:
    """The sums of a metric at K end in counts, which release 0.1 did not keep."""
    metrics, pooled = state.settings.metrics, state.piles.pooled.merged(state.merge_totals)
    if pooled is None or not state.settings.options.has_first_rules:
        return state
    pieces = {
        key: (with_unknown_counts(own[0]),) if metrics[key]._record.ranks_classes else own
        for key, own in pooled.pieces.items()
    }
    piles = state.piles._replace(pooled=pile_of(pooled._replace(pieces=pieces)))
    return state._replace(piles=piles)


def _read_settings(stored: MetricOptions) -> Settings:
    metrics = {key: metric(which, **dict(own)) for key, which, own in stored["metrics"]}
    design = None if stored["ci"] is None else as_design(*(stored[name] for name in _OF_DESIGN))
    declared = {name: stored[name] for name in DECLARED}
    # Release 0.1 took thresholds that are refused now.
    threshold = declared.pop("threshold") if stored["has_first_rules"] else declared["threshold"]
    options = replace(as_options(**declared, takes_composite=True), threshold=threshold)
    demands = demands_of(resolve(metrics, takes_composite=True) if metrics else {})
    settings = Settings(options, demands, design, stored["bins"], stored["per_class"])
    return _with_first_rules(settings) if stored["has_first_rules"] else settings


def _read_state(settings: Settings, entries: dict[str, Any]) -> State:
    facts, side = entries["facts"], entries["side"]
    state = State(settings, n_ignored=entries["n_ignored"], is_weighted=entries["is_weighted"])
    if facts is None:
        return state
    piles = Piles(*(pile_of(entries[name]) for name in Piles._fields))
    return state._replace(
        facts=facts, side=side, store_plan=store_plan_of(settings, facts, side), piles=piles
    )
