"""Merge two accumulators, which must have the same settings and compute the same metrics."""

import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from ..._base.typing import Data
from ..._reading.demands import demands_of
from ..._registry import Metric, with_first_defaults
from .checkpoints import settings_of, write
from .settings import Settings
from .state import State, store_plan_of

# These say only how a summary is finished, so summaries merge whichever they were made under.
_OF_FINISHING = {"zero_division", "force_finite", "spacing"}
_CONSTANTS = (str, bytes, int, float, complex, np.generic, type(None))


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
    settings = with_first_rules(own)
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


def with_first_rules(settings: Settings) -> Settings:
    """The same settings with the defaults and the rules of release 0.1."""
    metrics = {key: with_first_defaults(found) for key, found in settings.metrics.items()}
    options = replace(settings.options, has_first_rules=True)
    bins = settings.bins and settings.bins.as_given()
    return Settings(options, demands_of(metrics), settings.design, bins, settings.per_class)


def _require_same(first: Settings, second: Settings) -> None:
    """Refuse to merge accumulators whose options differ."""
    for (name, own), theirs in zip(settings_of(first).items(), settings_of(second).values()):
        if _comparable(own) != _comparable(theirs):
            if name == "metrics":
                own, theirs = list(first.metrics), list(second.metrics)
            raise ValueError(
                f"The accumulators differ in {name} ({own!r:.80} and {theirs!r:.80}, or in "
                "their options); make both with the same arguments."
            )
    for (key, own), theirs in zip(first.metrics.items(), second.metrics.values()):
        if own._record.plan is not None:
            continue
        if repr(own) != repr(theirs) or not _CodeComparison().is_same(own, theirs):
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


class _CodeComparison:
    """Whether two metrics have the same code and read the same values, even after a pickle."""

    def __init__(self) -> None:
        # A function may refer to itself. The objects are kept, so that no id is used again.
        self._met: dict[tuple[int, int], tuple[object, object]] = {}

    def is_same(self, first: Data, second: Data) -> bool:
        if first is second or (pair := (id(first), id(second))) in self._met:
            return True
        self._met[pair] = first, second
        if isinstance(first, _CONSTANTS) and isinstance(second, _CONSTANTS):
            return bool(first == second or (first != first and second != second))
        if type(first).__qualname__ != type(second).__qualname__:
            return False
        if isinstance(first, (set, frozenset)):
            return bool(first == second)
        own, theirs = _parts_of(first), _parts_of(second)
        if isinstance(own, Mapping):
            if own.keys() != theirs.keys():
                return False
            own, theirs = list(own.values()), [theirs[key] for key in own]
        return len(own) == len(theirs) and all(map(self.is_same, own, theirs))


def _parts_of(value: Data) -> Data:
    """A sequence or a mapping of all that decides what it does."""
    if isinstance(value, (list, tuple, Mapping)):
        return value
    if isinstance(value, Metric):
        return [value._choice.prefix, value._record.function, value._options]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, dict(_read_by(value))]
    if isinstance(value, CodeType):  # without its name and its place in a file
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, (type, ModuleType)):
        return [value.__name__]
    if hasattr(value, "__array__") and not callable(value):
        array = np.asarray(value)
        cells = array.tolist() if array.dtype == object else array.tobytes()
        axes = getattr(value, "axes", []) if hasattr(value, "iloc") else []
        return [array.shape, array.dtype.str, cells, axes]
    return [type(value).__call__ if callable(value) else None, _state_of(value)]


def _read_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    """The variables outside it that it names."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
    for name in _globals_in(function.__code__):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def _state_of(value: object) -> object:
    """What a pickle would keep of an object. One that has no pickle, such as a lock, has none."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return None
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
