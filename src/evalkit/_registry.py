"""Metric records, and how a name, a function or a Metric resolves to one."""

import functools
import inspect
import math
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ._core.finish import Bounds, Plan
from ._inputs.errors import ArgumentError, listing
from ._inputs.options import check_choice, check_flag, check_name
from ._storage.addresses import check_format
from ._typing import Data

Needs = Literal["label", "score", "proba", "value", "ranking"]
Function = TypeVar("Function", bound=Callable[..., Any])

_NEEDS = ("label", "score", "proba", "value", "ranking")
_AT_K = "@K"
_REQUIRED = inspect.Parameter.empty
_SEVERAL_NUMBERS = {"average": (None, False), "multioutput": ("raw_values",)}
_PICKLE_FORMAT = 1


class Record(NamedTuple):
    """What is known of a metric. A user's own has no `plan` and is simply called."""

    name: str
    function: Callable[..., Any]
    plan: Callable[..., Plan] | None
    needs: Needs
    greater_is_better: bool
    graded: bool = False  # the truth is a matrix of relevance grades, not classes
    listed: bool = True  # False for one that has a maker of its own, such as `cost`

    @property
    def is_ranking(self) -> bool:
        """Whether it scores ranked lists or graded relevance."""
        return self.needs == "ranking" or self.graded


RECORDS: dict[str, Record] = {}


def register(
    name: str,
    plan: Callable[..., Plan],
    *,
    needs: Needs,
    greater_is_better: bool,
    graded: bool = False,
    listed: bool = True,
) -> Callable[[Function], Function]:
    """Record a metric function, and return it unchanged.

    `plan` takes the function's options by name, apart from any that only say how to read input.
    """

    def add(function: Function) -> Function:
        RECORDS[name] = Record(name, function, plan, needs, greater_is_better, graded, listed)
        return function

    return add


def record_of(function: Any) -> Record | None:
    """The record of one of the package's functions."""
    return next((record for record in RECORDS.values() if record.function is function), None)


@functools.cache
def options_of(record: Record) -> dict[str, Any]:
    """A built-in metric's options and their defaults."""
    parameters = list(inspect.signature(record.function).parameters.values())[2:]
    return {p.name: p.default for p in parameters if p.name not in ("sample_weight", "y_pred")}


@functools.cache
def plan_options_of(record: Record) -> frozenset[str]:
    """Those of a built-in metric's options that its plan takes."""
    assert record.plan is not None
    return frozenset(inspect.signature(record.plan).parameters) & frozenset(options_of(record))


def build_plan(record: Record, options: dict[str, Any]) -> Plan:
    """A built-in metric's plan, with defaults for the options not given."""
    assert record.plan is not None
    chosen = {**options_of(record), **options}
    return record.plan(
        **{key: chosen[key] for key in plan_options_of(record) if chosen[key] is not _REQUIRED}
    )


class Metric:
    """A metric with its options, as `metric` returns it. Calling it computes the value.

    Attributes
    ----------
    name : str
        Its key in a report, showing the options that are not at their defaults.
    greater_is_better : bool
        The direction in which a model improves.
    bounds : tuple of float
        The lowest and highest possible value.
    needs : {"label", "score", "proba", "value", "ranking"}
        The kind of prediction that it reads.
    """

    def __init__(
        self, record: Record, options: dict[str, Any], name: str | None, bounds: Bounds
    ) -> None:
        self._record, self._options, self._given_name = record, options, name
        self.name = name or _describe(record, options)
        self.greater_is_better = record.greater_is_better
        self.bounds = bounds
        self.needs: str = record.needs

    def __call__(self, y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
        """The metric's value."""
        require_options(self._record, self._options)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if weights and not accepts(self._record.function, "sample_weight"):
            raise ValueError(
                f"{self.name} takes no sample_weight; leave out the weights or this metric."
            )
        value = self._record.function(y_true, y_pred, **self._options, **weights)
        if np.ndim(value) or not hasattr(value, "__float__"):
            raise ValueError(f"{self.name} returned {value!r:.60}; a metric returns one number.")
        return float(value)

    def __repr__(self) -> str:
        direction = "higher" if self.greater_is_better else "lower"
        return f"<metric {self.name}: needs {self.needs}, {direction} is better>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Stored as the call that makes it, so that the classes here are free to change.
        record, options = self._record, {**self._options, "name": self._given_name}
        if record.plan is not None:
            return _restore_metric, (_PICKLE_FORMAT, record.name, options)
        traits = {"greater_is_better": record.greater_is_better, "needs": record.needs}
        options |= {**traits, "bounds": self.bounds}
        return _restore_metric, (_PICKLE_FORMAT, record.function, options)


def _restore_metric(version: int, which: Any, options: dict[str, Any]) -> Metric:
    check_format(version, _PICKLE_FORMAT, "metric")
    return metric(which, **options)


def metric(
    which: str | Callable[..., Any],
    /,
    *,
    name: str | None = None,
    greater_is_better: bool | None = None,
    needs: str | None = None,
    bounds: tuple[float, float] | None = None,
    **params: Any,
) -> Metric:
    """Look up a metric and fix its options, or describe a metric of your own.

    Parameters
    ----------
    which : str or callable
        A name from `list_metrics`, one of evalkit's functions or its name, or your own
        ``function(y_true, y_pred)``, which takes ``sample_weight=`` if it is to be weighted.
    name : str, optional
        Its key in a report.
    greater_is_better : bool, optional
        The direction of your own metric; required for one.
    needs : {"label", "score", "proba", "value", "ranking"}, optional
        What your own metric reads; required for one. On binary data a "score" or "proba" metric
        receives 1 for the positive class, 0 for the other, and the positive class's scores.
    bounds : tuple of float, optional
        The range of your own metric; unbounded by default.
    **params
        Options for the function, such as ``beta=2``.

    Returns
    -------
    Metric
        A callable with `name`, `greater_is_better`, `bounds` and `needs`.

    Examples
    --------
    >>> import evalkit as ek
    >>> f2 = ek.metric("fbeta", beta=2)
    >>> f2.name, f2.greater_is_better, f2.bounds, f2.needs
    ('fbeta(beta=2)', True, (0.0, 1.0), 'label')
    >>> f2([0, 1, 1, 1], [1, 1, 1, 1])
    0.9375
    """
    check_name(name)
    record, options = find(which)
    if isinstance(which, Metric):
        name, bounds = name or which._given_name, None if record and record.plan else which.bounds
    if isinstance(which, str) and options and params.get("k", options["k"]) != options["k"]:
        raise ValueError(f"{which!r} already fixes k; leave out k={params['k']!r}.")
    options = {**options, **params}
    if record is None:
        assert callable(which)
        record, options = _own_record(which, greater_is_better, needs), params
    elif greater_is_better not in (None, record.greater_is_better) or needs not in (
        None,
        record.needs,
    ):
        raise ValueError(f"{record.name} has its own greater_is_better and needs; leave them out.")
    if record.plan is None:
        low, high = bounds or (-math.inf, math.inf)
        return Metric(record, options, name, (float(low), float(high)))
    if bounds is not None:
        raise ValueError(f"{record.name} has its own bounds; leave them out.")
    check_options(record, options)
    _require_one_number(record, options)
    return Metric(record, options, name, build_plan(record, options).bounds)


def list_metrics() -> list[str]:
    """List the built-in metrics.

    Returns
    -------
    list of str
        One name for each, sorted. In a name that ends in ``@K``, put the cut-off in place of K.
        A function's own name, such as ``"f1_score"``, is understood as well.

    Examples
    --------
    >>> import evalkit as ek
    >>> [name for name in ek.list_metrics() if ek.metric(name).needs == "ranking"]
    ['hit_rate@K', 'map@K', 'mrr@K', 'ndcg@K', 'precision@K', 'recall@K']
    """
    return sorted(name for name, record in RECORDS.items() if record.listed)


def find(which: Any) -> tuple[Record | None, dict[str, Any]]:
    """The record, if there is one, and the options that `which` carries."""
    if isinstance(which, Metric):
        return which._record, which._options
    if isinstance(which, functools.partial) and not which.args:
        return record_of(which.func), which.keywords
    if callable(which):
        return record_of(which), {}
    if not isinstance(which, str):
        raise ArgumentError(f"A metric is a name or a function, not {which!r:.60}.")
    by_name = {r.function.__name__: r for r in RECORDS.values()} | RECORDS
    if which in by_name:
        return by_name[which], {}
    cut = re.fullmatch(r"(.*)@([0-9]+)", which)
    if cut and cut[1] + _AT_K in RECORDS:
        return RECORDS[cut[1] + _AT_K], {"k": int(cut[2])}
    import difflib

    known = [name for name in by_name if not name.startswith("_")]
    nearest = difflib.get_close_matches(which.lower(), known, cutoff=0.5)
    hint = f" The nearest names are {listing(nearest)}." if nearest else ""
    raise ValueError(f"There is no metric named {which!r}.{hint} list_metrics() gives them all.")


def _own_record(function: Callable[..., Any], greater_is_better: Any, needs: Any) -> Record:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    if greater_is_better is None or needs is None:
        if str(getattr(function, "__module__", "")).partition(".")[0] == __package__:
            hint = " For the area under the ROC curve, ask for 'auc'." if name == "auc" else ""
            raise ValueError(f"{name} does not score predictions with one number.{hint}")
        raise ValueError(
            f"{name} is not one of evalkit's metrics, so say how to use it: "
            f"metric({name}, greater_is_better=True or False, needs=one of {listing(_NEEDS)})."
        )
    check_flag("greater_is_better", greater_is_better)
    check_choice("needs", needs, _NEEDS)
    return Record(name, function, None, needs, bool(greater_is_better))


def require_options(record: Record, options: dict[str, Any]) -> None:
    """Refuse to compute without an option that has no default."""
    for key, default in options_of(record).items() if record.plan else ():
        if default is _REQUIRED and key not in options:
            raise ValueError(f"{record.name} needs {key}; use metric({record.name!r}, {key}=...).")


def check_options(record: Record, options: dict[str, Any]) -> None:
    """Refuse an option that a built-in metric does not have."""
    known = options_of(record)
    for key in options:
        if key not in known:
            offer = f"its options are {listing(list(known))}" if known else "it has no options"
            raise ArgumentError(f"{record.name} has no option {key!r}; {offer}.")


def _require_one_number(record: Record, options: dict[str, Any]) -> None:
    for key, value in options.items():
        if np.ndim(value) == 0 and value in _SEVERAL_NUMBERS.get(key, ()):
            raise ValueError(
                f"With {key}={value!r}, {record.name} gives several numbers, and a metric gives "
                f"one; call {record.function.__name__} itself."
            )


def _describe(record: Record, options: dict[str, Any]) -> str:
    name, defaults = record.name, options_of(record) if record.plan else {}
    shown = {key: options[key] for key in [*defaults, *options] if key in options}
    if record.plan and name.endswith(_AT_K):
        name = f"{name.removesuffix('K')}{shown.pop('k', defaults['k'])}"
    changed = [
        f"{key}={value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value!r}"
        for key, value in shown.items()
        if key not in defaults or not _is_same(value, defaults[key])
    ]
    return f"{name}({', '.join(changed)})" if changed else name


def _is_same(value: Any, default: Any) -> bool:
    return np.ndim(value) == 0 and bool(value == default or (value != value and default != default))


def accepts(function: Callable[..., Any], keyword: str) -> bool:
    """Whether a function takes a keyword argument."""
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == keyword or p.kind is p.VAR_KEYWORD for p in parameters)
