"""`Metric`: how a name or a function becomes one, and how it gets its name."""

import functools
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, get_args

import numpy as np

from .._base.messages import Advice, printable, say
from .._base.pickling import Pickled
from .._base.typing import Data, MetricOptions, Needs
from .._core.finish import Bounds
from .._core.row_means import RowMean
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import as_real, check_choice, check_flag, check_name
from .aliases import ALIASES, parse_name
from .direction import better_side
from .records import (
    AT_K,
    AT_SHARE,
    NEGATED,
    OF_THE_SCALE,
    RECORDS,
    Choice,
    MetricFunction,
    Record,
    accepts,
    check_options,
    options_of,
    require_one_number,
    require_options,
    unlike_function,
    without_data,
)

_MOST_ENTRIES_IN_A_NAME = 20
# One metric as callers name it.
MetricLike: TypeAlias = str | MetricFunction

_OWN_NEEDS = tuple(needs for needs in get_args(Needs) if needs not in ("boxes", "grade"))


def default_name(record: Record, options: MetricOptions) -> str:
    """The record's name with its cut-off, and the options that are not at their defaults."""
    name, defaults = record.name, options_of(record) if record.plan else {}
    options = without_data(record, options)
    if record.plan:  # these change no value
        options = {key: value for key, value in options.items() if key not in OF_THE_SCALE}
    shown = {key: options[key] for key in [*defaults, *options] if key in options}
    if record.plan and name.endswith(AT_K):
        name = f"{name.removesuffix('K')}{shown.pop('k', defaults['k'])}"
    elif record.plan and name.endswith(AT_SHARE):
        percent = round(100 * shown.pop("share", defaults["share"]), 12)
        name = f"{name.removesuffix('P%')}{np.format_float_positional(float(percent), trim='-')}%"
    changed = [
        f"{key}={_shown(value, is_own=record.plan is None)}"
        for key, value in shown.items()
        if key not in defaults or not is_same_option(value, defaults[key])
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


def is_same_option(value: Data, other: Data) -> bool:
    """Whether a single value equals another, where NaN equals NaN. A list equals nothing."""
    return np.ndim(value) == 0 and bool(value == other or (value != value and other != other))


# What trec_eval, BEIR and ir_measures call the metrics at K, where ours are spelled far from it.
_OF_RETRIEVAL = {"p@k": "precision@k", "r@k": "recall@k", "success@k": "hit_rate@k"}
_OF_RETRIEVAL |= {"map": "map@k", "recip_rank": "mrr@k", "map_cut@k": "map@k"}
_OF_RETRIEVAL |= {"ndcg_cut@k": "ndcg@k", "recall@k": "recall@k"}


def find_name(text: str) -> Choice:
    """The metric of this name, with any cut-off and options in it, or an error with hints."""
    stem, written = parse_name(text)
    is_negated, stem = stem.startswith(NEGATED), stem.removeprefix(NEGATED)
    stem, implied = ALIASES.get(stem, (stem, {}))
    by_name = _by_function_name() | {record.name.lower(): record for record in RECORDS.values()}
    if stem in by_name:
        return Choice(by_name[stem], implied | written, is_negated)
    import difflib

    meant = _OF_RETRIEVAL.get(re.sub(r"[._]\d+$", "@k", stem), stem)
    nearest = difflib.get_close_matches(meant, [*by_name, *ALIASES], cutoff=0.5)
    shown = [name.replace("@k", AT_K).replace("@p%", AT_SHARE) for name in nearest]
    hint = f" The nearest names are {listing(shown)}." if nearest else ""
    if stem.startswith(("map", "mar")) and "@" not in stem:
        hint += " For detection, mAP is 'box_ap'."
    lister = Advice("list_metrics()", "`evalkit metrics`")
    raise ValueError(say("There is no metric named {!r}.{} {} gives them all.", text, hint, lister))


def find_function(given: MetricFunction) -> Choice | None:
    """The metric of one of the package's functions, or of a partial of one."""
    function, options = _without_partial(given)
    return next(
        (Choice(own, options) for own in RECORDS.values() if own.function is function), None
    )


def find_scikit_learns(given: MetricFunction) -> Choice | None:
    """The metric here of the same name as a function of sklearn.metrics."""
    function, options = _without_partial(given)
    if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics"):
        return None
    record = _by_function_name().get(getattr(function, "__name__", ""))
    return record and Choice(record, options)


def _by_function_name() -> dict[str, Record]:
    return {record.function.__name__: record for record in RECORDS.values() if record.listed}


def _without_partial(function: MetricFunction) -> tuple[MetricFunction, MetricOptions]:
    if isinstance(function, functools.partial) and not function.args:
        return function.func, function.keywords
    return function, {}


class NotForCatBoost:
    """CatBoost takes any object for a metric, and fails on the first method that it lacks."""

    if not TYPE_CHECKING:  # or every misspelt attribute would pass

        def __getattr__(self, name: str) -> NoReturn:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            if name in ("is_max_optimal", "evaluate"):
                message += "; make CatBoost's eval_metric with evalkit.integrations.catboost.metric"
            raise AttributeError(message, name=name, obj=self)


class Metric(Pickled, NotForCatBoost):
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
    needs : {"label", "score", "proba", "value", "ranking", "boxes", "grade"}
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

    _kind = "metric"
    __module__ = "evalkit"

    def __init__(self, choice: Choice, name: str | None, bounds: Bounds | None = None) -> None:
        self._choice, self._given_name = choice, name
        self._record, self._options = choice.record, choice.options
        # Built from the metric's own options, without the data's, to tell the traits they decide.
        self._plan = choice.plan() if choice.record.plan else None
        self._is_ordinal = bool(self._plan and self._plan.is_ordinal)
        self.name = name or choice.prefix + default_name(choice.record, choice.options)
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
            The value under the metric's options, negated if it was named with ``neg_``. An
            undefined value is NaN, as in the verbs, unless an option says otherwise.
        """
        return self._call(y_true, y_pred, sample_weight, self._options)

    def _call(self, y_true: Data, y_pred: Data, weights: Data, options: MetricOptions) -> float:
        require_options(self._record, options)
        if self._plan is not None:
            options = unlike_function(self._record) | options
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
        return f"<metric {printable(self.name)}: needs {self.needs}, {side} is better>"

    def _to_stored(self) -> dict[str, Any]:
        """The call that makes it."""
        record, options = self._record, {**self._options, "name": self._given_name}
        if record.plan is not None:
            return {"which": stored_name(self), "options": options}
        traits = {"greater_is_better": record.greater_is_better, "needs": record.needs}
        return {"which": record.function, "options": options | traits | {"bounds": self.bounds}}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Metric":
        return metric(state["which"], **state["options"])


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
        Whether your own metric rises as a model improves; required for one. For "mean", whether a
        higher grade is better, as it is by default.
    needs : {"label", "score", "proba", "value", "ranking"}, optional
        What your own metric reads as `y_pred`; required for one. That is predicted labels, scores
        of classes on any scale, their probabilities, numbers, or each row's ranked list. On binary
        data a verb gives a "score" or "proba" metric 1 for the positive class, 0 for the other, and
        the positive class's scores.
    bounds : tuple of float, optional
        The lowest and highest possible value of your own metric, or of a grade for "mean";
        unbounded by default.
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
    if found is None:
        assert callable(which)
        if greater_is_better is None and needs is None:
            found = find_scikit_learns(which)
        found = found or Choice(_own_record(which, greater_is_better, needs), {})
    if isinstance(which, Metric):
        name = name or which._given_name
        if bounds is None and which._plan is None:
            bounds = which.bounds
    if found.record.plan and options_of(found.record).keys() >= OF_THE_SCALE:
        scale = {"bounds": bounds, "greater_is_better": greater_is_better}
        params |= {key: value for key, value in scale.items() if value is not None}
        bounds = greater_is_better = None
    record, direction = found.record, found.greater_is_better
    if greater_is_better not in (None, direction) or needs not in (None, record.needs):
        raise ValueError(f"{record.name} has its own greater_is_better and needs; leave them out.")
    if isinstance(which, str):
        for key in params.keys() & found.options.keys():
            if not is_same_option(params[key], found.options[key]):
                raise ValueError(f"{which!r} already fixes {key}; leave out {key}={params[key]!r}.")
    choice = found._replace(options=found.options | params)
    if bounds is not None:
        bounds = as_bounds(bounds)
        function = record.function
        if record.plan is not None or (isinstance(function, RowMean) and bounds != function.bounds):
            raise ValueError(f"{record.name} has its own bounds; leave them out.")
    if record.plan is None:
        return Metric(choice, name, bounds)
    check_options(record, choice.options)
    require_one_number(record, choice.options)
    return Metric(choice, name)


def row_metric(
    function: Callable[..., Data],
    /,
    *,
    needs: Needs,
    greater_is_better: bool | None = None,
    target: float | None = None,
    then: Callable[[float], float] | None = None,
    name: str | None = None,
    bounds: tuple[float, float] | None = None,
) -> Metric:
    """Make a metric of your own that is the weighted mean of one number for each row.

    The function is called once, on all the rows. Groups, intervals and comparisons then only
    reweight its numbers, as for a built-in loss, and batches keep only their sum.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` takes arrays and returns one number for each row, which must
        depend on that row alone. It never sees the weights.
    needs : {"label", "score", "proba", "value", "ranking"}
        What the function reads as `y_pred`. On binary data a "score" or "proba" function receives 1
        for the positive class, 0 for the other, and the positive class's scores.

        - "label" is predicted labels, to which a verb first turns any scores.
        - "score" is scores of classes on any scale.
        - "proba" is probabilities of classes.
        - "value" is numbers. They may have more columns than `y_true`, such as a mean and a spread.
        - "ranking" is each row's ranked list, against its relevant items as `y_true`.
    greater_is_better : bool, optional
        The direction in which a model improves. With neither this nor `target`, the metric can be
        reported, but not compared or optimised.
    target : float, optional
        The best value, for a metric that has no direction, such as 0 for a bias. It cannot be given
        with `greater_is_better`.
    then : callable, optional
        A monotone function of the mean, such as ``np.sqrt``. By default the value is the mean
        itself.
    name : str, optional
        Its key in a report. By default, the function's name.
    bounds : tuple of float, optional
        The lowest and highest possible value; unbounded by default.

    Returns
    -------
    Metric
        Pass it to any verb, or call it with `y_true`, `y_pred` and any ``sample_weight=``.

    See Also
    --------
    metric : For a function that gives one number for all the rows.

    Examples
    --------
    >>> import numpy as np
    >>> import evalkit as ek
    >>> distance = ek.row_metric(
    ...     lambda y, p: ((y - p) ** 2).sum(axis=1),
    ...     needs="value",
    ...     greater_is_better=False,
    ...     then=np.sqrt,
    ...     name="rms_distance",
    ... )
    >>> ek.evaluate([[0, 0], [1, 1]], [[3, 4], [5, 4]], distance)["rms_distance"]
    5.0
    """
    if not callable(function):
        raise ArgumentError(f"row_metric takes a function of (y_true, y_pred), not {function!r}.")
    if not (then is None or callable(then)):
        raise ArgumentError(f"then must be a function, such as np.sqrt, not {then!r:.60}.")
    if greater_is_better is not None:
        check_flag("greater_is_better", greater_is_better)
        if target is not None:
            raise ValueError("A metric has a direction or a target; leave out one of them.")
    low, high = (-math.inf, math.inf) if bounds is None else as_bounds(bounds)
    target = None if target is None else as_real("target", target, low, high)
    direction = None if greater_is_better is None else bool(greater_is_better)
    return metric(RowMean(function, then, needs, direction, target, (low, high)), name=name)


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
    return sorted(record.name for record in RECORDS.values() if record.listed)


def find(which: MetricLike) -> Choice | None:
    """What a name or a Metric stands for, or one of the package's functions, perhaps a partial."""
    if isinstance(which, Metric):
        return which._choice
    if isinstance(which, str):
        return find_name(which)
    if not callable(which):
        raise ArgumentError(f"A metric is a name or a function, not {which!r:.60}.")
    return find_function(which)


def as_bounds(bounds: Data) -> Bounds:
    """Check the lowest and the highest value of a metric."""
    try:
        low, high = bounds
    except (TypeError, ValueError):
        raise ArgumentError(
            f"bounds must be a pair of numbers, such as (0, 1) or (0, np.inf), not {bounds!r:.60}."
        ) from None
    low = as_real("bounds[0]", low)
    return low, as_real("bounds[1]", high, low, above=True)


def _own_record(
    function: MetricFunction, greater_is_better: bool | None, needs: Needs | None
) -> Record:
    if isinstance(function, RowMean):
        check_choice("needs", function.needs, _OWN_NEEDS)
        name = _name_of(function.function)
        return Record(name, function, None, function.needs, function.greater_is_better)
    name = _name_of(function)
    if greater_is_better is None or needs is None:
        if str(getattr(function, "__module__", "")).partition(".")[0] == "evalkit":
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


def stored_name(found: Metric) -> str:
    """The name under which `metric` makes a built-in one again, given its options."""
    return found._choice.prefix + found._record.name
