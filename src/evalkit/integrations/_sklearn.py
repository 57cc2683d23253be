"""A metric as a scorer of scikit-learn's own making, so that its searches know how to feed it."""

from typing import Any

from .._engine.observations import Column
from .._engine.regressed import round_to_ratings
from .._engine.run import check_reading, run
from .._optional import require
from .._registry import Metric
from .._typing import Data, Label
from ._rounds import PICKLE_FORMAT, one_metric, restore

_RESPONSES = {"proba": "predict_proba", "score": ("predict_proba", "decision_function", "predict")}


class _Score:
    """scikit-learn reads this signature: `pos_label` picks the column, and weights are routed."""

    def __init__(self, metric: Metric, task: str | None, labels: list[Label] | None) -> None:
        self._metric, self._task, self._labels = metric, task, labels
        self.__name__ = metric.name

    def __call__(
        self, y_true: Data, y_pred: Data, *, pos_label: Label = None, sample_weight: Data = None
    ) -> float:
        metric, task, labels = self._metric, self._task, self._labels
        if metric.needs == "value":
            task, pos_label = "regression", None
        elif (ratings := round_to_ratings(y_true, y_pred, metric, labels)) is not None:
            y_pred = ratings
        elif metric.needs != "label" and pos_label is None:
            pos_label = self._scored_class(y_true, y_pred)
        chosen = {metric.name: metric}
        return run(y_true, y_pred, chosen, task, None, pos_label, labels, sample_weight)[1][0].value

    def _scored_class(self, y_true: Data, y_pred: Data) -> Label:
        """Of two classes scikit-learn hands over the greater one's scores, without naming it."""
        true = Column(y_true, "y_true")
        if true.array.ndim > 1 or Column(y_pred, "y_pred").array.ndim > 1:
            return None
        classes = self._labels or true.classes
        if len(classes) == 1 and self._metric._record.name != "auc":
            raise ValueError(
                f"A fold holds only {classes[0]!r}, so nothing tells whose scores these are; "
                "make the scorer with both classes in labels=."
            )
        # The others are the same for either class, so they need no pos_label from the caller.
        is_one_sided = self._metric._record.name == "average_precision"
        is_one_sided |= self._metric._record.plan is None or "max_fpr" in self._metric._options
        return None if is_one_sided else classes[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"metric": self._metric, "task": self._task, "labels": self._labels}
        return restore, (PICKLE_FORMAT, _make_score, state)


def _make_score(**state: Any) -> _Score:
    return _Score(**state)


def scorer(
    metric: Any,
    *,
    pos_label: Label = None,
    labels: Data = None,
    task: str | None = None,
    response_method: str | tuple[str, ...] | None = None,
) -> Any:
    """Make a scorer for ``scoring=`` in scikit-learn. Needs the extra `sklearn`.

    As with scikit-learn's own, higher is better: a loss is negated. With metadata routing on, the
    scorer asks for ``sample_weight``.

    Parameters
    ----------
    metric : metric
        A name, one of evalkit's functions, or the result of `evalkit.metric`. For a metric of
        labels, such as "qwk", a regressor's output is rounded to the nearest rating.
    pos_label, labels, task
        As for `evaluate`. A scorer sees one fold at a time, so pass the model's sorted classes as
        `labels` if a fold may lack one.
    response_method : str or tuple of str, optional
        The model's method to score, or the first that it has of several. By default the one that
        the metric needs, with probabilities before decision values.

    Returns
    -------
    callable
        A ``scorer(estimator, X, y)``, which pickles.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> import evalkit as ek
    >>> X, y = [[0], [0], [1], [1]], [1, 3, 5, 7]
    >>> round(ek.integrations.sklearn.scorer("mae")(LinearRegression().fit(X, y), X, y), 6)
    -1.0
    """
    sklearn = require("sklearn", "sklearn", "scorer()")
    _, found = one_metric(metric)
    _, pos_label, listed = check_reading(task, None, pos_label, labels)
    own = found._options.get("pos_label", pos_label)
    if pos_label is not None and own != pos_label:
        raise ValueError(f"pos_label is {pos_label!r} but {found.name} has its own; drop one.")
    if found.needs in _RESPONSES and listed is not None and listed != sorted(listed):
        raise ValueError("labels names the model's columns, which scikit-learn sorts; sort it too.")
    is_hinge = found._record.name == "hinge_loss"
    needed = "decision_function" if is_hinge else _RESPONSES.get(found.needs, "predict")
    made = require("sklearn.metrics", "sklearn", "scorer()").make_scorer(
        _Score(found, task, listed),
        response_method=response_method or needed,
        greater_is_better=found.greater_is_better,
        **({} if own is None else {"pos_label": own}),
    )
    with sklearn.config_context(enable_metadata_routing=True):
        return made.set_score_request(sample_weight=True)
