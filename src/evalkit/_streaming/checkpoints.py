"""An accumulator as plain data, format 1.

JSON's own numbers, text and lists stand for themselves. Anything else is a dict whose one key says
what it is: {"float": "inf"}, {"date": "2024-01-31"}, {"array": ["<f8", shape, base64]}, and so on.
"""

import base64
import datetime
import math
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np

from .._core.counts import ClassCounts, Outcomes
from .._core.sums import Largest, Moments, Sums
from .._inference.design import as_design
from .._inputs.labels import Coded
from .._registry import Metric, metric
from .._storage.plain import FORMAT, Reader
from .kept_rows import Table
from .seen import Seen
from .settings import Form, Settings
from .state import State
from .totals import Totals

KIND = "accumulator"
# The fields of these, in their order, are part of the format.
_RECORDS: dict[str, Any] = {
    "coded": Coded,
    "table": Table,
    "totals": Totals,
    "sums": Sums,
    "moments": Moments,
    "largest": Largest,
    "class_counts": ClassCounts,
    "outcomes": Outcomes,
    "seen": Seen,
    "form": Form,
}
_TAGS = {kind: tag for tag, kind in _RECORDS.items()}
_FLAGS = ("n_rows", "is_weighted", "is_thresholded")


def write(value: Any, *, strict: bool) -> Any:
    """Plain data. Unless `strict`, arrays and what JSON cannot hold are left for pickle."""

    def each(items: Any) -> list[Any]:
        return [write(item, strict=strict) for item in items]

    if isinstance(value, np.datetime64) and isinstance(value.item(), int):
        return {"datetime64": str(value)}
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if type(value) in _TAGS:
        return {_TAGS[type(value)]: each(value)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"objects": each(value.tolist())}
        if strict:
            data = base64.b64encode(value.tobytes()).decode()
            return {"array": [value.dtype.str, list(value.shape), data]}
        return value
    if isinstance(value, Mapping):
        return {"dict": [each(item) for item in value.items()]}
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
        raise ValueError(
            f"JSON cannot hold {value!r:.60}; use evalkit's own metrics, with strings, numbers or "
            "dates as labels and groups, or pickle the accumulator."
        )
    return value


def _read_array(dtype: str, shape: list[int], data: str) -> Any:
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(dtype)
    values = np.frombuffer(base64.b64decode(data, validate=True), dtype).reshape(shape)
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
    **{tag: kind._make for tag, kind in _RECORDS.items()},
}


def read(value: Any) -> Any:
    """The reverse of `write`."""
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        return _READERS[tag](read(content))
    return [read(item) for item in value] if isinstance(value, list) else value


def settings_of(settings: Settings) -> dict[str, Any]:
    """The options by name. Two accumulators merge if these are equal."""
    design, bins = settings.design, settings.bins
    return {
        "metrics": [_describe(key, found) for key, found in settings.metrics.items()],
        "task": settings.task,
        "threshold": settings.threshold,
        "pos_label": settings.pos_label,
        "labels": settings.labels,
        "ci": design and design.level,
        "ci_method": "bootstrap" if design and design.forces_bootstrap else "auto",
        "n_resamples": design and design.n_resamples,
        "seed": design and design.seed,
        "bins": bins and (bins.number if bins.edges is None else bins.edges.tolist()),
    }


def require_same(first: Settings, second: Settings) -> None:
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


def _comparable(value: Any) -> Any:
    """A function of the caller's own goes by its name, since a pickle may have remade it."""
    if isinstance(value, Metric):
        function = value._record.function
        return repr(value), getattr(function, "__qualname__", None), repr(value._options)
    return (
        [_comparable(item) for item in value]
        if isinstance(value, list)
        else write(value, strict=False)
    )


def _describe(key: str, found: Metric) -> list[Any]:
    if found._record.plan is None:
        return [key, found, []]
    options = sorted(found._options.items())
    return [key, found._record.name, [[k, list(v) if np.ndim(v) else v] for k, v in options]]


def to_plain(state: State, *, strict: bool) -> dict[str, Any]:
    """The settings and the state, with each pile merged."""
    entries = {
        "seen": state.seen,
        **{name: getattr(state, name) for name in _FLAGS},
        **{name: pile.merged() for name, pile in state.piles().items()},
    }
    parts = {"settings": settings_of(state.settings), "state": entries}
    written = {
        title: {name: write(value, strict=strict) for name, value in part.items()}
        for title, part in parts.items()
    }
    return {"format": FORMAT, "kind": KIND, **written}


def from_plain(stored: Reader) -> State:
    """The reverse of `to_plain`."""
    options, entries = stored.part("settings"), stored.part("state")
    try:
        return _read_state(lambda key: read(options.get(key)), lambda key: read(entries.get(key)))
    except (ValueError, TypeError, KeyError, IndexError, AttributeError):
        stored.refuse(None, "an accumulator's settings and state")


def _read_state(option: Callable[[str], Any], entry: Callable[[str], Any]) -> State:
    metrics = {key: metric(which, **dict(own)) for key, which, own in option("metrics")}
    interval = [option(name) for name in ("ci", "ci_method", "n_resamples", "seed")]
    design = None if interval[0] is None else as_design(*interval)
    task, threshold, pos_label, labels = map(option, ("task", "threshold", "pos_label", "labels"))
    state = State(
        Settings(metrics or None, task, threshold, pos_label, labels, design, option("bins"))
    )
    state.seen = entry("seen")
    state.n_rows, state.is_weighted, state.is_thresholded = map(entry, _FLAGS)
    parts = {name: entry(name) for name in state.piles()}
    for name, pile in state.piles().items():
        if parts[name] is not None:
            pile.restore(parts[name])
    _check_whole(state, parts)
    return state


def _check_whole(state: State, parts: dict[str, Any]) -> None:
    """Every store that the settings call for is there, and accounts for all the rows."""
    tables = [parts[name] for name in ("cells", "rows", "waiting")]
    for table in filter(None, tables):
        columns = [c.codes if isinstance(c, Coded) else c for c in table if c is not None]
        coded = [c for c in table if isinstance(c, Coded)]
        if {len(c) for c in columns} != {table.size} or any(
            c.codes.max() >= len(c.classes) for c in coded
        ):
            raise ValueError
    cells, rows, waiting = (
        0 if t is None else t.size if t.counts is None else t.counts.sum() for t in tables
    )
    if (state.seen is None) != (state.n_rows == 0):
        raise ValueError
    found = [rows]
    if state.seen is not None:
        form, settings = state.seen.form, state.settings
        if not settings.keeps_all(form):
            stores = set(settings.stores(form).values())
            found = [parts["pooled"].n_rows if parts["pooled"] else 0]
            found += [cells] * (form.truth == "labels") + [rows] * bool(stores & {"scores", "rows"})
            if form.by is not None:
                found.append(parts["grouped"].n_rows.sum() if parts["grouped"] else 0)
    if any(count + waiting != state.n_rows for count in found):
        raise ValueError
