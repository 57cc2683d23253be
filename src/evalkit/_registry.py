"""Metric records, and how a name, a function or a Metric resolves to one."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from typing import (
    Any,
    NamedTuple,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
)

import numpy as np

from ._core.finish import Bounds, Plan
from ._core.row_means import RowMean
from ._direction import better_side, has_best
from ._inputs.errors import ONLY_FOR_SOME_VERBS, ArgumentError, listing
from ._inputs.options import check_choice, check_flag, check_name
from ._metric_names import ALIASES, parse_name
from ._storage.addresses import check_format
from ._typing import Data, MetricOptions, Needs, Score

MetricFunction: TypeAlias = Callable[..., Score]
Function = TypeVar("Function", bound=MetricFunction)

# One metric as callers name it, and one or several.
MetricLike: TypeAlias = str | MetricFunction
Metrics: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike]

_NEEDS = get_args(Needs)
_OWN_NEEDS = tuple(needs for needs in _NEEDS if needs != "boxes")
_AT_K, _AT_SHARE, _NEGATED = "@K", "@P%", "neg_"
_REQUIRED = inspect.Parameter.empty
_SEVERAL_NUMBERS = {"average": (None, False), "multioutput": ("raw_values",)}
_READING_OPTIONS = frozenset({"pos_label", "labels"})
# A metric of composite rows has these for direct calls. A verb takes them beside its metrics.
OF_COMPOSITE_DATA = frozenset({"ignore_label", "box_format"})
# The options of a metric that `is_scaled_by_history`. They hold data, so no name shows them.
HISTORY, SERIES = "y_train", "series"
_MOST_ENTRIES_IN_A_NAME = 20
_PICKLE_FORMAT = 1


class Traits(TypedDict, total=False):
    """The fields of `Record` that `register` takes by keyword."""

    graded: bool
    listed: bool
    is_ordinal: bool
    needs_margins: bool
    ranks_within_rows: bool
    counts_true_negatives: bool
    is_best_at_an_end: bool
    takes_amounts: bool
    takes_threshold: bool
    reads_quantiles: bool
    is_scaled_by_history: bool
    of_one_class: str
    reads_masks: bool


class Record(NamedTuple):
    """What is known of a metric. A user's own has no `plan` and is simply called.

    Rules ask for a trait, never for a name. Traits that depend on the options are on the `Plan`.
    """

    name: str
    function: MetricFunction
    plan: Callable[..., Plan] | None
    needs: Needs
    greater_is_better: bool | None  # None for one that has a target, or no best value at all
    graded: bool = False  # the truth is a matrix of relevance grades, not classes
    listed: bool = True  # `list_metrics` names it
    is_ordinal: bool = False  # its classes are ratings, to which a regressor's output is rounded
    needs_margins: bool = False  # it reads decision values by their size, so no probabilities
    ranks_within_rows: bool = False  # it compares the scores of one row, and never two rows
    counts_true_negatives: bool = False  # a rate whose formula reads tn
    is_best_at_an_end: bool = False  # at the highest or lowest threshold, where it says nothing
    takes_amounts: bool = False  # it reads scores against classes, or against amounts
    takes_threshold: bool = False  # the data's threshold serves where it has none of its own
    reads_quantiles: bool = False  # several columns are predicted for each true number
    is_scaled_by_history: bool = False  # it has the options y_train, season and series
    of_one_class: str | None = None  # the metric of which it is a fixed average over the classes
    reads_masks: bool = False  # it takes whole masks, and so can tell one from another

    @property
    def is_composite(self) -> bool:
        """Whether it is only for rows that each hold many cases."""
        return self.reads_masks or self.needs == "boxes"

    @property
    def is_ranking(self) -> bool:
        """Whether it scores ranked lists or graded relevance."""
        return self.needs == "ranking" or self.graded

    @property
    def reads_class_scores(self) -> bool:
        """Whether it reads a classifier's scores or probabilities."""
        return self.needs in ("score", "proba") and not self.graded

    @property
    def ranks_classes(self) -> bool:
        """Whether it can read each row's class scores as a ranked list."""
        return self.needs == "ranking" and self.plan is not None

    @property
    def reads_columns(self) -> bool:
        """Whether, on data with classes, it must know which class the scores speak of."""
        return self.reads_class_scores or self.ranks_classes


RECORDS: dict[str, Record] = {}

# What a metric must read for each trait to mean something.
_NEEDS_OF_TRAIT = {
    "graded": ["score"],
    "is_ordinal": ["label"],
    "needs_margins": ["score"],
    "ranks_within_rows": ["score"],
    "counts_true_negatives": ["label"],
    "is_best_at_an_end": ["label"],
    "takes_amounts": ["score", "proba"],
    "takes_threshold": ["proba"],
    "reads_quantiles": ["value"],
    "is_scaled_by_history": ["value"],
    "reads_masks": ["label"],
}


def register(
    name: str,
    plan: Callable[..., Plan],
    *,
    needs: Needs,
    greater_is_better: bool | None,
    **traits: Unpack[Traits],
) -> Callable[[Function], Function]:
    """Record a metric function, and return it unchanged.

    `plan` takes the function's options by name, apart from any that only say how to read input.
    """
    check_choice("needs", needs, _NEEDS)
    stem = name.removesuffix(_AT_K).removesuffix(_AT_SHARE)
    if name in RECORDS or name in ALIASES or stem != stem.lower() or name.startswith(_NEGATED):
        raise TypeError(f"{name!r} cannot name a new metric; choose a free name in lower case.")
    for trait in traits:
        if needs not in _NEEDS_OF_TRAIT.get(trait, [needs]):
            raise TypeError(f"{trait} is for metrics that need {listing(_NEEDS_OF_TRAIT[trait])}.")

    def add(function: Function) -> Function:
        RECORDS[name] = Record(name, function, plan, needs, greater_is_better, **traits)
        return function

    return add


def record_of(function: object) -> Record | None:
    """The record of one of the package's functions."""
    return next((record for record in RECORDS.values() if record.function is function), None)


@functools.cache
def options_of(record: Record) -> MetricOptions:
    """A built-in metric's options and their defaults."""
    parameters = list(inspect.signature(record.function).parameters.values())[2:]
    return {p.name: p.default for p in parameters if p.name not in ("sample_weight", "y_pred")}


@functools.cache
def plan_options_of(record: Record) -> frozenset[str]:
    """Those of a built-in metric's options that its plan takes."""
    assert record.plan is not None
    taken = frozenset(inspect.signature(record.plan).parameters) & frozenset(options_of(record))
    may_omit = _READING_OPTIONS if record.reads_class_scores else frozenset()
    may_omit |= OF_COMPOSITE_DATA if record.is_composite else frozenset()
    if omitted := options_of(record).keys() - taken - may_omit:
        raise TypeError(
            f"The plan of {record.name} does not take {listing(sorted(omitted))}, so the verbs "
            "would ignore what the function honours; add it to the plan's parameters."
        )
    if not accepts(record.function, "sample_weight"):
        raise TypeError(f"The function of {record.name} must take sample_weight=.")
    return taken


def build_plan(record: Record, options: MetricOptions) -> Plan:
    """A built-in metric's plan, with defaults for the options not given."""
    assert record.plan is not None
    chosen = {**options_of(record), **options}
    return record.plan(
        **{key: chosen[key] for key in plan_options_of(record) if chosen[key] is not _REQUIRED}
    )


class Choice(NamedTuple):
    """A record with the options, and the sign, that a name or a Metric carries."""

    record: Record
    options: MetricOptions
    is_negated: bool = False

    @property
    def prefix(self) -> str:
        """What stands before the record's name."""
        return _NEGATED if self.is_negated else ""

    @property
    def greater_is_better(self) -> bool | None:
        """The direction, after any negation."""
        direction = self.record.greater_is_better
        return None if direction is None else direction != self.is_negated

    def plan(self, supplied: MetricOptions | None = None) -> Plan:
        """A built-in metric's plan. The `supplied` options fill in where its own leave a gap."""
        plan = build_plan(self.record, supplied | self.options if supplied else self.options)
        return plan.negated() if self.is_negated else plan


class Metric:
    """A metric with its options, as `metric` returns it. Calling it computes the value.

    Attributes
    ----------
    name : str
        Its key in a report, showing the options that are not at their defaults.
    greater_is_better : bool or None
        The direction in which a model improves, if there is one.
    target : float or None
        The best value of a metric that has no direction, such as 0 for "bias". Comparisons, scorers
        and searches use the distance from it, and refuse a metric that has neither.
    bounds : tuple of float
        The lowest and highest possible value.
    needs : {"label", "score", "proba", "value", "ranking", "boxes"}
        The kind of prediction that it reads.

    See Also
    --------
    metric, row_metric : Make one.

    Examples
    --------
    >>> import evalkit as ek
    >>> loss: ek.Metric = ek.metric("neg_mean_absolute_error")
    >>> loss.name, loss.greater_is_better, loss([1, 2], [2, 5])
    ('neg_mae', True, -2.0)
    """

    __module__ = "evalkit"

    def __init__(self, choice: Choice, name: str | None, bounds: Bounds | None = None) -> None:
        self._choice, self._given_name = choice, name
        self._record, self._options = choice.record, choice.options
        # Under its own options alone. It has the traits that depend on them.
        self._plan = choice.plan() if choice.record.plan else None
        self.name = name or choice.prefix + _describe(choice.record, choice.options)
        function = choice.record.function
        self._row_mean = function if isinstance(function, RowMean) else None
        known = self._plan or self._row_mean
        self.greater_is_better = choice.greater_is_better
        self.target = known.target if known else None
        self.bounds = known.bounds if known else bounds or (-math.inf, math.inf)
        self.needs: Needs = choice.record.needs

    def __call__(self, y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
        """Compute the metric.

        Parameters
        ----------
        y_true, y_pred : array-like
            The truth, and predictions of the kind that `needs` names. They go to the metric's
            function as they are: only a verb such as `evaluate` turns scores into labels.
        sample_weight : array-like of shape (n_rows,), optional
            A finite, non-negative weight for each row. By default, each row counts once.

        Returns
        -------
        float
            The value under the metric's options, negated if it was named with ``neg_``.
        """
        return self._call(y_true, y_pred, sample_weight, self._options)

    def _call(self, y_true: Data, y_pred: Data, weights: Data, options: MetricOptions) -> float:
        require_options(self._record, options)
        if weights is not None:
            if not accepts(self._record.function, "sample_weight"):
                raise ValueError(
                    f"{self.name} takes no sample_weight; leave out the weights or this metric."
                )
            options = dict(**options, sample_weight=weights)
        value = self._record.function(y_true, y_pred, **options)
        if np.ndim(value) or not hasattr(value, "__float__"):
            raise ValueError(f"{self.name} returned {value!r:.60}; a metric returns one number.")
        return 0.0 - float(value) if self._choice.is_negated else float(value)

    def __repr__(self) -> str:
        side = better_side(self.greater_is_better, self.target)
        return f"<metric {self.name}: needs {self.needs}, {side} is better>"

    def __reduce__(self) -> tuple[Callable[..., "Metric"], tuple[int, MetricLike, MetricOptions]]:
        # Stored as the call that makes it, so that the classes here are free to change.
        record, options = self._record, {**self._options, "name": self._given_name}
        if record.plan is not None:
            return _restore_metric, (_PICKLE_FORMAT, stored_name(self), options)
        traits = {"greater_is_better": record.greater_is_better, "needs": record.needs}
        options |= {**traits, "bounds": self.bounds}
        return _restore_metric, (_PICKLE_FORMAT, record.function, options)


def require_direction(found: Metric, purpose: str) -> None:
    """Refuse to rank models by a metric that has no best."""
    if not has_best(found):
        raise ValueError(
            f"{found.name} has neither a direction nor a target, so there is nothing to {purpose}; "
            "choose another metric."
        )


def stored_name(found: Metric) -> str:
    """The name under which `metric` makes a built-in one again, given its options."""
    return found._choice.prefix + found._record.name


def _restore_metric(version: int, which: MetricLike, options: MetricOptions) -> Metric:
    check_format(version, _PICKLE_FORMAT, "metric")
    return metric(which, **options)


def metric(
    which: MetricLike,
    /,
    *,
    name: str | None = None,
    greater_is_better: bool | None = None,
    needs: Needs | None = None,
    bounds: tuple[float, float] | None = None,
    **params: Any,
) -> Metric:
    """Look up a metric and fix its options, or describe a metric of your own.

    Parameters
    ----------
    which : str or callable
        A name from `list_metrics` in any case, a scorer's name in scikit-learn, or a key as a
        report prints it, such as ``"fbeta(beta=2)"``. The prefix ``neg_`` negates the value. Or a
        function of evalkit's or scikit-learn's. Or your own ``function(y_true, y_pred)``, which
        takes ``sample_weight=`` if it is to be weighted.
    name : str, optional
        Its key in a report. By default the metric's or the function's name, with any options that
        are not at their defaults.
    greater_is_better : bool, optional
        Whether your own metric rises as a model improves; required for one.
    needs : {"label", "score", "proba", "value", "ranking"}, optional
        What your own metric reads as `y_pred`; required for one. That is predicted labels, scores
        of classes on any scale, their probabilities, numbers, or each row's ranked list. On binary
        data a verb gives a "score" or "proba" metric 1 for the positive class, 0 for the other, and
        the positive class's scores.
    bounds : tuple of float, optional
        The lowest and highest possible value of your own metric; unbounded by default.
    **params
        Options for the function, such as ``beta=2``. An option of your own metric that has one
        entry for each row follows the rows into groups, resamples and folds.

    Returns
    -------
    Metric
        Pass it to any verb, or call it with `y_true`, `y_pred` and any ``sample_weight=``. It has
        `name`, `greater_is_better`, `target`, `bounds` and `needs`.

    See Also
    --------
    row_metric : A much faster form, for a metric of your own that is a mean over the rows.
    list_metrics : The names of the built-in metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> f2 = ek.metric("fbeta", beta=2)
    >>> f2.name, f2.greater_is_better, f2.bounds, f2.needs
    ('fbeta(beta=2)', True, (0.0, 1.0), 'label')
    >>> f2([0, 1, 1, 1], [1, 1, 1, 1])
    0.9375

    A metric of your own:

    >>> def n_missed(y_true, y_pred):
    ...     return ((y_true == 1) & (y_pred == 0)).sum()
    >>> missed = ek.metric(n_missed, greater_is_better=False, needs="label")
    >>> ek.evaluate([0, 1, 1], [0.1, 0.3, 0.9], missed)["n_missed"]
    1.0
    """
    check_name(name)
    found = find(which)
    if found is None and greater_is_better is None and needs is None:
        found = _find_scikit_learns(which)
    if isinstance(which, Metric):
        name, bounds = name or which._given_name, None if which._plan else which.bounds
    if found is None:
        assert callable(which)
        found = Choice(_own_record(which, greater_is_better, needs), {})
    record, direction = found.record, found.greater_is_better
    if greater_is_better not in (None, direction) or needs not in (None, record.needs):
        raise ValueError(f"{record.name} has its own greater_is_better and needs; leave them out.")
    for key in params.keys() & found.options.keys() if isinstance(which, str) else ():
        if not _is_same(params[key], found.options[key]):
            raise ValueError(f"{which!r} already fixes {key}; leave out {key}={params[key]!r}.")
    choice = found._replace(options=found.options | params)
    if record.plan is None:
        return Metric(choice, name, bounds and (float(bounds[0]), float(bounds[1])))
    if bounds is not None:
        raise ValueError(f"{record.name} has its own bounds; leave them out.")
    check_options(record, choice.options)
    _require_one_number(record, choice.options)
    return Metric(choice, name)


def list_metrics() -> list[str]:
    """List the built-in metrics.

    Returns
    -------
    list of str
        One name for each, sorted. In a name that ends in ``@K`` or ``@P%``, put the cut-off in
        place of K or P, as in "ndcg@10". Other names are understood but not listed: a function's
        own, such as "f1_score", and aliases, such as "roc_auc".

    See Also
    --------
    metric : Looks up a name, and tells the metric's direction and bounds.
    evaluate : Computes metrics by their names.

    Examples
    --------
    >>> import evalkit as ek
    >>> [name for name in ek.list_metrics() if ek.metric(name).needs == "ranking"]
    ['hit_rate@K', 'map@K', 'mrr@K', 'ndcg@K', 'precision@K', 'recall@K']
    """
    return sorted(name for name, record in RECORDS.items() if record.listed)


def resolve(
    metrics: Metrics, *, has_history: bool = False, takes_composite: bool = False
) -> dict[str, Metric]:
    """The metrics by their keys: a name as typed, or else the metric's own.

    With `has_history`, the caller supplies `y_train` to a metric that lacks it.
    """
    listed: Iterable[MetricLike]
    if isinstance(metrics, Mapping):
        listed = [metric(which, name=name) for name, which in metrics.items()]
    elif isinstance(metrics, str) or not isinstance(metrics, Iterable):
        listed = [metrics]
    else:
        listed = metrics
    resolved: dict[str, Metric] = {}
    for key, found in (
        keyed(which, has_history=has_history, takes_composite=takes_composite) for which in listed
    ):
        if key in resolved:
            raise ValueError(
                f"metrics holds {key!r} twice; drop one, or rename it with metric(..., name=)."
            )
        resolved[key] = found
    if not resolved:
        raise ValueError("metrics is empty; name at least one, or pass None for the default set.")
    return resolved


def keyed(
    which: MetricLike, *, has_history: bool = False, takes_composite: bool = False
) -> tuple[str, Metric]:
    """One metric that is ready to compute, with its key."""
    if isinstance(which, str):
        key, found = str(which), _named(which, has_history)
    else:
        found = _complete(which if isinstance(which, Metric) else metric(which), has_history)
        key = found.name
    if not takes_composite and found._record.is_composite:
        remedy = (
            " With one label a row, IoU is 'jaccard' and Dice is 'f1'." * found._record.reads_masks
        )
        raise ValueError(f"{key} scores whole images, {ONLY_FOR_SOME_VERBS}.{remedy}")
    return key, found


@functools.lru_cache(maxsize=256)
def _named(name: str, has_history: bool) -> Metric:
    return _complete(metric(name), has_history)


def _complete(found: Metric, has_history: bool) -> Metric:
    require_options(found._record, found._options | ({HISTORY: None} if has_history else {}))
    return found


def find(which: MetricLike) -> Choice | None:
    """What a name or a Metric stands for, or one of the package's functions, perhaps a partial."""
    if isinstance(which, Metric):
        return which._choice
    if isinstance(which, str):
        return _find_name(which)
    if not callable(which):
        raise ArgumentError(f"A metric is a name or a function, not {which!r:.60}.")
    function, options = _without_partial(which)
    record = record_of(function)
    return record and Choice(record, options)


def _without_partial(function: MetricFunction) -> tuple[MetricFunction, MetricOptions]:
    if isinstance(function, functools.partial) and not function.args:
        return function.func, function.keywords
    return function, {}


def _find_name(text: str) -> Choice:
    stem, written = parse_name(text)
    is_negated, stem = stem.startswith(_NEGATED), stem.removeprefix(_NEGATED)
    stem, implied = ALIASES.get(stem, (stem, {}))
    by_name = _by_function_name() | {name.lower(): record for name, record in RECORDS.items()}
    if stem in by_name:
        return Choice(by_name[stem], implied | written, is_negated)
    import difflib

    nearest = difflib.get_close_matches(stem, [*by_name, *ALIASES], cutoff=0.5)
    shown = [name.replace("@k", _AT_K).replace("@p%", _AT_SHARE) for name in nearest]
    hint = f" The nearest names are {listing(shown)}." if nearest else ""
    if stem.startswith(("map", "mar")) and "@" not in stem:
        hint += " For detection, mAP is 'box_ap'."
    raise ValueError(f"There is no metric named {text!r}.{hint} list_metrics() gives them all.")


def _by_function_name() -> dict[str, Record]:
    return {record.function.__name__: record for record in RECORDS.values() if record.listed}


def _find_scikit_learns(which: MetricLike) -> Choice | None:
    """The metric here of the same name as a function of sklearn.metrics."""
    assert callable(which)
    function, options = _without_partial(which)
    if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics"):
        return None
    record = _by_function_name().get(getattr(function, "__name__", ""))
    return record and Choice(record, options)


def _own_record(
    function: MetricFunction, greater_is_better: bool | None, needs: Needs | None
) -> Record:
    if isinstance(function, RowMean):
        check_choice("needs", function.needs, _OWN_NEEDS)
        name = _name_of(function.function)
        return Record(name, function, None, function.needs, function.greater_is_better)
    name = _name_of(function)
    if greater_is_better is None or needs is None:
        if str(getattr(function, "__module__", "")).partition(".")[0] == __package__:
            hint = " For the area under the ROC curve, ask for 'auc'." if name == "auc" else ""
            raise ValueError(f"{name} does not score predictions with one number.{hint}")
        raise ValueError(
            f"{name} is not one of evalkit's metrics, so say how to use it: "
            f"metric({name}, greater_is_better=True or False, needs=one of {listing(_OWN_NEEDS)})."
        )
    check_flag("greater_is_better", greater_is_better)
    check_choice("needs", needs, _OWN_NEEDS)
    return Record(name, function, None, needs, bool(greater_is_better))


def _name_of(function: Callable[..., object]) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))


def require_options(record: Record, options: MetricOptions) -> None:
    """Refuse to compute without an option that has no default."""
    for key, default in options_of(record).items() if record.plan else ():
        if default is _REQUIRED and key not in options:
            raise ValueError(f"{record.name} needs {key}; use metric({record.name!r}, {key}=...).")


def check_options(record: Record, options: MetricOptions) -> None:
    """Refuse an option that a built-in metric does not have."""
    known = options_of(record)
    for key in options:
        if key not in known:
            offer = f"its options are {listing(list(known))}" if known else "it has no options"
            raise ArgumentError(f"{record.name} has no option {key!r}; {offer}.")


def _require_one_number(record: Record, options: MetricOptions) -> None:
    for key, value in options.items():
        if key in _SEVERAL_NUMBERS and np.ndim(value) == 0 and value in _SEVERAL_NUMBERS[key]:
            raise ValueError(
                f"With {key}={value!r}, {record.name} gives several numbers, and a metric gives "
                f"one; call {record.function.__name__} itself."
            )


def without_data(record: Record, options: MetricOptions) -> MetricOptions:
    """The options that say which metric it is, as opposed to which data it is for."""
    if not record.is_scaled_by_history:
        return options
    return {key: value for key, value in options.items() if key not in (HISTORY, SERIES)}


def _describe(record: Record, options: MetricOptions) -> str:
    name, defaults = record.name, options_of(record) if record.plan else {}
    options = without_data(record, options)
    shown = {key: options[key] for key in [*defaults, *options] if key in options}
    if record.plan and name.endswith(_AT_K):
        name = f"{name.removesuffix('K')}{shown.pop('k', defaults['k'])}"
    elif record.plan and name.endswith(_AT_SHARE):
        percent = round(100 * shown.pop("share", defaults["share"]), 12)
        name = f"{name.removesuffix('P%')}{np.format_float_positional(float(percent), trim='-')}%"
    changed = [
        f"{key}={_shown(value, is_own=record.plan is None)}"
        for key, value in shown.items()
        if key not in defaults or not _is_same(value, defaults[key])
    ]
    return f"{name}({', '.join(changed)})" if changed else name


def _shown(value: Data, *, is_own: bool) -> str:
    """An option within a name. A built-in metric's is spelled so that the name makes it again."""
    shape = getattr(value, "shape", None)
    if is_own and (shape or isinstance(value, (list, tuple, range, dict))):
        size = shape[0] if shape else len(value)
        is_frame = shape and not isinstance(value, np.ndarray)  # it prints over several lines
        if size > _MOST_ENTRIES_IN_A_NAME or is_frame:
            return f"<{size:,} entries>"
    if isinstance(value, list) and not is_own:
        return repr([item.item() if isinstance(item, np.generic) else item for item in value])
    return repr(value.tolist() if hasattr(value, "tolist") else value)


def _is_same(value: Data, default: Data) -> bool:
    return np.ndim(value) == 0 and bool(value == default or (value != value and default != default))


def accepts(function: Callable[..., object], keyword: str) -> bool:
    """Whether a function takes a keyword argument."""
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == keyword or p.kind is p.VAR_KEYWORD for p in parameters)
