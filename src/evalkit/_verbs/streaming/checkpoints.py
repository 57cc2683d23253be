"""An accumulator's settings and state as plain data, and back.

JSON's own numbers, text and lists stand for themselves. Anything else is a dict whose one key says
what it is: {"float": "inf"}, {"date": "2024-01-31"}, {"array": ["<f8", shape, base64]}, and so on.
"""

import base64
import datetime
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.pickling import format_of
from ..._base.plain import Reader
from ..._base.typing import Array, Data, MetricOptions
from ..._core.counts import ClassCounts, Outcomes
from ..._core.digests import Digest
from ..._core.sums import CoMoments, Largest, Moments, Sums
from ..._inference.design import as_design
from ..._inputs.boxes import Boxes, ImageBoxes
from ..._inputs.containers import to_numpy
from ..._inputs.labels import Coded
from ..._inputs.masks import Cases
from ..._inputs.tied_lists import TiedList
from ..._reading.class_set import ClassSet
from ..._reading.demands import demands_of
from ..._reading.facts import ArgumentFacts, Facts
from ..._reading.options import DECLARED, as_options
from ..._registry import Metric, metric, resolve, stored_name
from .identified import IdentifiedRows, join_identified
from .kept_rows import KeptRows, SparseRows, join
from .piles import pile_of
from .settings import Settings
from .side_columns import SideColumns
from .state import Piles, State, merge_cells, store_plan_of
from .totals import Totals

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
# The fields of these, in their order, are part of the format.
_BY_POSITION: dict[str, Any] = {
    "coded": Coded,
    "sparse": SparseRows,
    "table": KeptRows,
    "identified": IdentifiedRows,
    "totals": Totals,
    "sums": Sums,
    "moments": Moments,
    "co_moments": CoMoments,
    "largest": Largest,
    "class_counts": ClassCounts,
    "outcomes": Outcomes,
}
# These are stored by the names of their fields, so a new field with a default needs no migration.
_BY_NAME: dict[str, Any] = {
    "facts": Facts,
    "shown": ArgumentFacts,
    "side_columns": SideColumns,
    "cases": Cases,
    "digest": Digest,
    "boxes": Boxes,
    "scenes": ImageBoxes,
}
_TAGS = {kind: tag for tag, kind in (_BY_POSITION | _BY_NAME).items()}


def settings_of(settings: Settings) -> MetricOptions:
    """The options by name. Two accumulators merge if these are equal."""
    design, bins = settings.design, settings.bins
    metrics = {} if settings.demands.may_be_entities else settings.metrics
    return {
        "metrics": [_describe(key, found) for key, found in metrics.items()],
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
    entries: dict[str, object] = {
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
    if state.has_ids:
        entries["identified"] = state.identified.merged(join_identified)
        entries["ignored_ids"] = state.ignored_ids.merged(np.concatenate)
    written = {
        title: {name: write(value, strict=strict) for name, value in section.items()}
        for title, section in (("settings", settings_of(state.settings)), ("state", entries))
    }
    return {"format": format_of(KIND), "kind": KIND, **written, "checksum": checksum(written)}


def from_plain(plain: object) -> State:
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
    facts, side = entries["facts"], entries["side"]
    state = State(settings, n_ignored=entries["n_ignored"], is_weighted=entries["is_weighted"])
    state = state._replace(
        identified=pile_of(entries.get("identified")),
        ignored_ids=pile_of(entries.get("ignored_ids")),
    )
    if facts is None:
        return state
    piles = Piles(*(pile_of(entries[name]) for name in Piles._fields))
    return state._replace(
        facts=facts, side=side, store_plan=store_plan_of(settings, facts, side), piles=piles
    )


def write(value: Any, *, strict: bool) -> Any:
    """Plain data. Unless `strict`, arrays and what JSON cannot hold are left for pickle."""

    def each(items: Iterable[object]) -> list[Any]:
        return [write(item, strict=strict) for item in items]

    # A time in a unit that Python's types lack, such as nanoseconds, would turn into a bare number.
    if isinstance(value, np.datetime64) and isinstance(value.item(), int):
        return {"datetime64": str(value)}
    if isinstance(value, np.timedelta64) and isinstance(count := value.item(), int):
        return {"timedelta64": [count, *np.datetime_data(value.dtype)]}
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if tag := _TAGS.get(type(value)):
        return {tag: write(value._asdict(), strict=strict) if tag in _BY_NAME else each(value)}
    if isinstance(value, ClassSet):
        return {"class_set": each(value)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"objects": each(value.tolist())}
        if strict:
            data = base64.b64encode(value.tobytes()).decode()
            return {"array": [value.dtype.str, list(value.shape), data]}
        return value
    if isinstance(value, Mapping):
        return {"dict": [each(item) for item in value.items()]}
    if isinstance(value, TiedList):
        return {"tied_list": each([list(value), value.ties])}
    if isinstance(value, (list, range)):
        return each(value)
    if isinstance(value, (tuple, Set)):
        return {"tuple" if isinstance(value, tuple) else "set": each(value)}
    if isinstance(value, (datetime.date, datetime.time)):
        tag = "datetime" if isinstance(value, datetime.datetime) else type(value).__name__
        return {tag: value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if strict:
        shown = f"the metric {value.name}" if isinstance(value, Metric) else f"{value!r:.60}"
        raise ValueError(
            f"JSON cannot hold {shown}; use evalkit's own metrics, with strings, numbers or "
            "dates as labels, groups and ids, or pickle the accumulator."
        )
    return value


def _read_array(dtype: str, shape: list[int], data: str) -> Array:
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(dtype)
    values = np.frombuffer(base64.b64decode(data, validate=True), dtype).reshape(tuple(shape))
    return values.astype(values.dtype.newbyteorder("="))


_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "array": lambda parts: _read_array(*parts),
    "objects": lambda items: np.fromiter(items, object, len(items)),
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "datetime64": np.datetime64,
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "timedelta64": lambda parts: np.timedelta64(parts[0], tuple(parts[1:])),
    "class_set": ClassSet,
    "tied_list": lambda parts: TiedList(*parts),
    # Format 1 has these two, which its migration takes apart.
    "seen": tuple,
    "form": tuple,
}


def read(value: Any) -> Any:
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        if tag in _BY_POSITION:
            return _BY_POSITION[tag](*read(content))
        return _BY_NAME[tag](**read(content)) if tag in _BY_NAME else _READERS[tag](read(content))
    return [read(item) for item in value] if isinstance(value, list) else value


def checksum(value: object, running: int = 0) -> int:
    """The CRC-32 of written data. As in JSON, 1 equals 1.0 and the keys of a dict have no order."""
    if isinstance(value, dict):
        value = [[key, value[key]] for key in sorted(value)]
    if isinstance(value, list):
        running = zlib.crc32(b"[%d" % len(value), running)
        for item in value:
            running = checksum(item, running)
        return running
    if isinstance(value, np.ndarray):  # only in a pickle, which needs no guard for their bytes
        return zlib.crc32(repr(value.shape).encode(), running)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_plain = value is None or isinstance(value, (str, int, float))
    return zlib.crc32(f"{value!a},".encode() if is_plain else b"?", running)
