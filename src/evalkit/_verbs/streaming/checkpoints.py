"""An accumulator's settings and state as plain data, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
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
from ..._registry import Metric, metric, resolve, stored_name
from .kept_rows import join
from .piles import pile_of
from .settings import Settings
from .state import Piles, State, merge_cells, store_plan_of
from .tagged import checksum, read, write

KIND = "accumulator"
_OF_DESIGN = ("ci", "ci_method", "n_resamples", "seed")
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
    """The reverse of `to_plain`."""
    with reading(plain) as (options, entries):
        return read_state(read_settings(options), entries)


@contextmanager
def reading(plain: object, *, has_checksum: bool = True) -> Iterator[list[dict[str, Any]]]:
    """The options and the entries of the state. An error in using them is refused as damage."""
    stored = Reader(plain)
    written = {title: stored.get(title) for title in ("settings", "state")}
    try:
        if has_checksum and stored.get("checksum") != checksum(written):
            raise ValueError("The checksum differs.")
        yield [{name: read(value) for name, value in part.items()} for part in written.values()]
    except _SIGNS_OF_DAMAGE:
        stored.refuse(None, "an accumulator's settings and state")


def read_settings(stored: MetricOptions) -> Settings:
    """The reverse of `settings_of`. An option that is newer than the checkpoint has its default."""
    metrics = {key: metric(which, **dict(own)) for key, which, own in stored["metrics"]}
    design = None if stored["ci"] is None else as_design(*(stored[name] for name in _OF_DESIGN))
    declared = {name: stored[name] for name in DECLARED if name in stored}
    # The threshold is not checked again, since release 0.1 took some that are refused now.
    kept = {"threshold": declared.pop("threshold"), "has_first_rules": stored["has_first_rules"]}
    options = replace(as_options(**declared, takes_composite=True), **kept)
    demands = demands_of(resolve(metrics, takes_composite=True) if metrics else {})
    return Settings(options, demands, design, stored["bins"], stored["per_class"])


def read_state(settings: Settings, entries: dict[str, Any]) -> State:
    """The state that has these entries."""
    facts, side = entries["facts"], entries["side"]
    state = State(settings, n_ignored=entries["n_ignored"], is_weighted=entries["is_weighted"])
    if facts is None:
        return state
    piles = Piles(*(pile_of(entries[name]) for name in Piles._fields))
    return state._replace(
        facts=facts, side=side, store_plan=store_plan_of(settings, facts, side), piles=piles
    )
