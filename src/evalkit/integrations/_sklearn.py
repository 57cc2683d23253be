"""A metric as a scorer that sees the estimator, and that scikit-learn can still take apart."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from .._base.optional import require
from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Data, Label, MetricOptions, TaskName
from .._engine.computing import compute, read
from .._engine.row_options import check_not_of_other_rows, refuse_series
from .._inputs.containers import flatten_column, is_from
from .._inputs.errors import ArgumentError
from .._inputs.pairing import check_row_keys
from .._reading.arguments import Argument
from .._reading.demands import demands_of
from .._reading.estimators import (
    DECISIONS,
    PREDICTIONS,
    PROBABILITIES,
    Model,
    classes_of,
    decides_by_pairs,
    kind_of,
)
from .._reading.model_outputs import (
    both_columns,
    check_detector,
    declared_for,
    gives_margins,
    method_for,
    one_matrix,
    outputs_of_margins,
    ranks_by_decisions,
    refuse_padding,
    refuse_pairwise_decisions,
)
from .._reading.options import Options, Source, as_options
from .._registry import Metric, MetricLike
from .._registry.direction import merit
from ._rounds import Ruled, one_metric, one_sided, or_worst

_METHODS = (PREDICTIONS, PROBABILITIES, DECISIONS)


class _Score(Ruled):
    """The metric of predictions that scikit-learn has made, for a threshold or a stored scorer.

    scikit-learn reads this signature: `pos_label` picks the column, and weights are routed.
    """

    _kind = "score function"

    def __init__(self, metric: Metric, task: TaskName | None, labels: list[Label] | None) -> None:
        self.metric, self.task, self.labels = metric, task, labels
        self.demands, self.__name__ = demands_of({metric.name: metric}), metric.name

    def options(self, pos_label: Label | None, source: Source) -> Options:
        """What the scorer was told. A metric of values reads any model's output as numbers."""
        if self.demands.values:
            return self.rules.of_values()
        return replace(
            self.rules, task=self.task, pos_label=pos_label, labels=self.labels, source=source
        )

    def __call__(
        self,
        y_true: Data,
        y_pred: Data,
        *,
        pos_label: Label | None = None,
        sample_weight: Data = None,
    ) -> float:
        # Of two classes, scikit-learn hands over one column and does not say whose it is. It is
        # that of pos_label, or else of the greater class.
        has_scores = self.demands.scores
        source = Source(
            has_scores=has_scores,
            scores_greater_class=not has_scores and pos_label is None,
            may_round=True,
            assumes_positive=has_scores,
        )
        options = self.options(pos_label, source)
        are_labels = self.demands.labels and not Argument(y_pred, "y_pred").has_fractions
        if are_labels and np.ndim(y_pred) == 1:
            options = replace(options, input="label")
        task = read(y_true, y_pred, sample_weight, options, self.demands)
        check_not_of_other_rows(self.metric, task.observations.n_rows, self.rules)
        truth, plan = task.true_classes(), self.metric._plan
        is_unnamed = has_scores and not (task.problem.width or self.labels or pos_label is not None)
        is_auc = plan is not None and plan.statistic == "auc"
        if is_unnamed and truth and len(truth.classes) == 1 and not is_auc:
            raise ValueError(
                f"A fold holds only {truth.classes[0]!r}, so nothing tells whose scores these are; "
                "make the scorer with both classes in labels=."
            )
        return one_sided(self.metric, or_worst(self.metric, compute(task)[0].value, self.rules))

    def _arguments(self) -> MetricOptions:
        return {"metric": self.metric, "task": self.task, "labels": self.labels}


class _Scorer(Pickled):
    """Calls the estimator itself, since scikit-learn's cache of responses ignores `pos_label`.

    All else, such as the routing of weights and what `TunedThresholdClassifierCV` looks for, is
    left to `plain`, a scorer of scikit-learn's own making.
    """

    _kind = "scorer"

    def __init__(self, plain: Data, methods: tuple[str, ...] | None) -> None:
        self._plain, self._methods = plain, methods

    def __getattr__(self, name: str) -> Data:
        if name.startswith("__") or name == "_plain":
            raise AttributeError(name)
        return getattr(self._plain, name)

    def set_score_request(self, **requests: bool | str | None) -> "_Scorer":
        """Set which metadata the scorer asks for, as for any of scikit-learn's."""
        self._plain.set_score_request(**requests)
        return self

    def __call__(
        self, estimator: Model, X: Data, y_true: Data, sample_weight: Data = None
    ) -> float:
        if is_from(estimator, "evalkit", "CrossValidation"):
            raise ArgumentError(
                "A scorer calls a fitted model, and this is a result of cross_validate; score that "
                "with evaluate(y, result)."
            )
        score: _Score = self._plain._score_func
        true, kind = Argument(y_true, "y_true"), kind_of(estimator)
        if not score.rules.has_first_rules:
            check_row_keys([("y_true", y_true), ("X", X)])
        check_not_of_other_rows(score.metric, true.n_rows, score.rules)
        fitted_classes = classes_of(estimator)
        demands = score.demands.of_classifier() if kind == "classifier" else score.demands
        has_classes = demands.classes and not true.width
        classes = None
        if has_classes and fitted_classes is not None:
            classes = np.asarray(fitted_classes).tolist()
            refuse_padding(classes, replace(score.rules, labels=score.labels), "classes_")
        elif has_classes and kind == "outlier_detector":
            check_detector(estimator, true.coded.classes, score.rules)
        of_margins = {}
        is_linked = kind == "classifier" or (has_classes and not demands.ratings)
        may_link = is_linked and not (true.width or score.rules.has_first_rules)
        if may_link and gives_margins(estimator):
            known = [0, 1] if fitted_classes is None else np.asarray(fitted_classes).tolist()
            of_margins = outputs_of_margins(estimator, X, known)
            kind, classes = "classifier", known if has_classes else None
        is_multiclass = len(classes or ()) > 2
        method = self._method(estimator, score.metric, of_margins, is_multiclass=is_multiclass)
        output = of_margins[method] if of_margins else getattr(estimator, method)(X)
        if method != PREDICTIONS:
            output = flatten_column(np.asarray(one_matrix(output, fitted_classes)))
            if classes is not None and len(classes) == 2 and output.ndim == 1:
                output = both_columns(output, are_probabilities=method == PROBABILITIES)

        is_multilabel = kind == "classifier" and true.width and score.task is None
        has_one_label = False if is_multilabel else None
        source = Source(classes, has_one_label=has_one_label, assumes_positive=True)
        options = score.options(self._plain._kwargs.get("pos_label"), source)
        if demands.classes:
            options = declared_for(method, kind, options, output, demands)
        names = "y_true", f"the output of {method}"
        (job,) = compute(read(y_true, output, sample_weight, options, score.demands, names))
        return merit(score.metric, or_worst(score.metric, job.value, score.rules))

    def _method(
        self, estimator: Model, metric: Metric, derived: Collection[str], *, is_multiclass: bool
    ) -> str:
        """The method to read, of the estimator's own and those `derived` from its margins."""
        wanted = self._methods or _METHODS
        present = [name for name in wanted if name in derived or hasattr(estimator, name)]
        is_by_pairs = decides_by_pairs(estimator)
        if self._methods is None:
            return method_for(
                metric,
                present,
                prefers_decisions=ranks_by_decisions(metric, is_multiclass=is_multiclass),
                has_pairwise_decisions=is_by_pairs,
            )
        if not present:
            raise AttributeError(
                f"{type(estimator).__name__} has none of the methods in response_method, "
                f"{', '.join(self._methods)}; name one that it has."
            )
        if is_by_pairs and present[0] == DECISIONS:
            refuse_pairwise_decisions(metric)
        return present[0]

    def __repr__(self) -> str:
        return f"scorer({self._plain._score_func.__name__!r})"

    def _to_stored(self) -> MetricOptions:
        return {"plain": self._plain, "methods": self._methods}

    @classmethod
    def _from_stored(cls, state: MetricOptions) -> "_Scorer":
        return cls(**state)


def scorer(
    metric: MetricLike,
    *,
    pos_label: Label | None = None,
    labels: Data = None,
    task: TaskName | None = None,
    response_method: str | tuple[str, ...] | None = None,
) -> _Scorer:
    """Make a scorer for ``scoring=`` in scikit-learn. Needs the extra `sklearn`.

    As with scikit-learn's own, higher is better: a loss is negated, and so is the distance from a
    target. With metadata routing on, the scorer asks for ``sample_weight``. Where the metric is
    undefined, it warns and gives the metric's worst value, such as 0 for recall and -inf for R².
    The margins of a booster with a custom objective of classes go through the sigmoid or softmax.

    Parameters
    ----------
    metric : str, function or Metric
        One metric: a name, one of evalkit's functions, or the result of `evalkit.metric`. For a
        metric of labels, such as "qwk", a regressor's output is rounded to the nearest rating.
    pos_label : label, optional
        The positive one of two classes. Not needed for 0/1, -1/+1 or booleans, or where the metric
        has its own or is the same for either class.
    labels : array-like, optional
        Every class, or the rating scale in its order. For a metric that reads a column for each
        class, they must be sorted. By default the columns of scores are those of the model's
        ``classes_``, so a fold may lack a class.
    task : {"binary", "multiclass", "multilabel", "regression"}, optional
        Whether a row has one of two classes, one of many, any number of labels, or a number. By
        default the metric, the model and the data tell. A metric at K needs "multiclass", and then
        ranks a classifier's classes.
    response_method : str or tuple of str, optional
        The model's method to score: "predict", "predict_proba" or "decision_function". Of a tuple,
        the first that the model has. By default, the one that the metric needs. Built-in rank
        metrics of binary and multilabel data take decision values before probabilities, and all
        others the reverse.

    Returns
    -------
    callable
        A ``scorer(estimator, X, y, sample_weight=None)`` that returns a float. It pickles.

    See Also
    --------
    evalkit.cross_validate : Scores many metrics on each fold, and needs no scorer.
    evalkit.metric : Fixes a metric's options first.
    evalkit.integrations.lightgbm.metric : Scores each round while a booster trains.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> import evalkit as ek
    >>> X, y = [[0], [0], [1], [1]], [1, 3, 5, 7]
    >>> round(ek.integrations.sklearn.scorer("mae")(LinearRegression().fit(X, y), X, y), 6)
    -1.0
    """
    sklearn = require("sklearn", "sklearn", "scorer()")
    key, found = one_metric(metric)
    refuse_series(found, "a scorer", "use evalkit's cross_validate, where it does")
    if found.needs == "ranking" and not (found._record.ranks_classes and task == "multiclass"):
        raise ValueError(
            f"{key} reads a ranked list for each query, and scikit-learn hands a scorer no "
            "queries; score the predictions with evaluate(..., query=), or to rank a classifier's "
            "classes pass task='multiclass'."
        )
    options = as_options(task=task, pos_label=pos_label, labels=labels)
    positive, listed = found._options.get("pos_label", options.pos_label), options.labels
    if options.pos_label is not None and positive != options.pos_label:
        raise ValueError(f"pos_label is {pos_label!r} but {found.name} has its own; drop one.")
    if found._record.reads_columns and listed is not None and listed != sorted(listed):
        raise ValueError("labels names the model's columns, which scikit-learn sorts; sort it too.")
    plain = require("sklearn.metrics", "sklearn", "scorer()").make_scorer(
        _Score(found, task, listed),
        response_method=response_method or method_for(found, _METHODS),
        greater_is_better=bool(found.greater_is_better),
        **({} if positive is None else {"pos_label": positive}),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        plain.set_score_request(sample_weight=True)
    methods = (response_method,) if isinstance(response_method, str) else response_method
    return _Scorer(plain, None if methods is None else tuple(methods))


keep_former_names(globals())
