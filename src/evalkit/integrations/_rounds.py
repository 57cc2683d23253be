"""A metric of a booster's predictions after each round, whichever library and interface asks."""

import math
from dataclasses import replace
from typing import Literal, Self, TypeAlias

import numpy as np

from .._base.messages import Option, message_of, say, terms_of
from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array, Data, InputKind, Label, MetricOptions, TaskName
from .._base.warnings import UndefinedMetricWarning, held_back, warn, warn_ambiguous
from .._core.scores import LinkedScores
from .._engine.computing import compute, read
from .._engine.row_options import check_not_of_other_rows
from .._inputs.boosters import is_dataset, query_sizes, read_dataset, unflattened
from .._inputs.classes import check_pos_label
from .._inputs.numbers import as_numbers
from .._inputs.options import check_choice, check_name
from .._inputs.ragged import owners
from .._reading.arguments import Argument
from .._reading.demands import demands_of
from .._reading.options import NO_OPTIONS, Options, Source, as_options
from .._registry import Metric, MetricLike, require_direction, resolve
from .._registry import metric as with_options
from .._registry.direction import merit
from .._registry.metrics import NotForCatBoost
from .._verbs.tuning.thresholds.goal import NoOptimumError
from .._verbs.tuning.thresholds.tune_threshold import tune_threshold
from .._verbs.tuning.tune_cuts import tune_cuts

Api = Literal["native", "sklearn"]
Link = Literal["sigmoid", "softmax"]
Threshold = float | Literal["best"]

# What a library wants of a metric: its value, perhaps after its name and before its direction.
Answer: TypeAlias = float | tuple[str, float] | tuple[str, float, bool]


_ADVICE_FOR_MARGINS = Option("input", "logit")


def one_metric(which: MetricLike) -> tuple[str, Metric]:
    """A single metric with its key."""
    chosen = resolve(which)
    if len(chosen) > 1:
        raise ValueError(f"metric holds {len(chosen)} metrics; make one of these for each.")
    ((key, metric),) = chosen.items()
    require_direction(metric, "optimise")
    return key, metric


def or_worst(metric: Metric, value: float, rules: Options) -> float:
    """The value, or the metric's worst in place of NaN, which a library may take for the best.

    A finite bound, unlike infinity, leaves a mean over folds able to put models in order.
    """
    if not math.isnan(value) or rules.has_first_rules:
        return value
    is_open = metric._plan is not None and metric._plan.may_exceed
    return min((-math.inf, math.inf) if is_open else metric.bounds, key=lambda v: merit(metric, v))


def one_sided(metric: Metric, value: float) -> float:
    """The value, or its distance from the metric's target, which a library can minimise."""
    return value if metric.target is None else abs(value - metric.target)


class Ruled(Pickled):
    """What reads its data by today's rules, or by those of the release that stored it."""

    rules = NO_OPTIONS

    def _arguments(self) -> MetricOptions:
        """Those that make it, by name."""
        raise NotImplementedError

    def _to_stored(self) -> MetricOptions:
        return self._arguments() | {"has_first_rules": self.rules.has_first_rules}

    @classmethod
    def _from_stored(cls, state: MetricOptions) -> Self:
        made = cls(**{name: state[name] for name in state.keys() - {"has_first_rules"}})
        made.rules = replace(made.rules, has_first_rules=state["has_first_rules"])
        return made


class RoundMetric(Ruled, NotForCatBoost):
    """The options that the libraries share. A subclass gives the value the shape they want."""

    def __init__(
        self,
        metric: MetricLike,
        api: Api,
        link: Link | None,
        threshold: Threshold | None,
        name: str | None,
    ) -> None:
        check_choice("api", api, ("native", "sklearn"))
        check_choice("link", link, ("sigmoid", "softmax", None))
        self._key, self._metric = one_metric(metric)
        check_name(name)
        if isinstance(threshold, str):
            check_choice("threshold", threshold, ("best",))
        else:
            threshold = as_options(threshold=threshold).threshold
        if threshold is not None and self._metric.needs != "label":
            raise ValueError(f"{self._key} reads no predicted labels; leave out threshold.")
        self._api, self._link, self._threshold = api, link, threshold
        own_name = self._key if self._metric.target is None else f"{self._key}_off_target"
        self._name: str = name or (f"best_{own_name}" if threshold == "best" else own_name)
        self._demands = demands_of({self._key: self._metric})

    @property
    def __name__(self) -> str:
        return self._name

    def __call__(
        self, first: Data, second: Data, sample_weight: Data = None, group: Data = None
    ) -> Answer:
        """Takes (predictions, data set), or with api="sklearn" (y_true, y_pred, weights, group)."""
        if is_dataset(second) != (self._api == "native"):
            other = "sklearn" if self._api == "native" else "native"
            raise TypeError(
                f"{self._name} was made with api={self._api!r}, but is called as the other "
                f"interface calls; make it with api={other!r}."
            )
        if self._api == "native":
            y_pred, group = first, query_sizes(second)
            y_true, sample_weight = read_dataset(second)
        else:
            y_true, y_pred = first, second
        return self._answer(self._reported(self._measure(y_true, y_pred, sample_weight, group)))

    def _measure(self, y_true: Data, y_pred: Data, weights: Data, sizes: Data) -> float:
        if self._demands.rankings and np.ndim(y_pred) == 1:
            return self._of_queries(y_true, y_pred, weights, sizes)
        if self._demands.labels:
            return self._of_labels(y_true, y_pred, weights)
        return self._value(y_true, y_pred, weights)

    def _reported(self, value: float) -> float:
        return one_sided(self._metric, or_worst(self._metric, value, self.rules))

    def _of_labels(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        """The first rounds often predict one class. Only a truth of one class deserves a word."""
        with held_back() as said:
            value = self._value(y_true, y_pred, weights)
        for message, category in said.items():
            if category is not UndefinedMetricWarning or len(np.unique(y_true)) < 2:
                warn(message, category)
        return value

    def _answer(self, value: float) -> Answer:
        raise NotImplementedError

    def _of_queries(self, grades: Data, scores: Data, weights: Data, sizes: Data) -> float:
        """No link changes an order, so the scores are ranked as they come."""
        if sizes is None:
            raise ValueError(
                f"{self._key} is a mean over queries, and the data has none; train a ranker, and "
                "give the data set its query groups, with group= or qid=."
            )
        query = owners(np.asarray(sizes, np.intp))
        if weights is not None:  # as in LightGBM's own metrics, a query has its rows' mean weight
            weights = np.bincount(query, weights)[query] / np.take(sizes, query)
        (job,) = compute(read(grades, scores, weights, self.rules, self._demands, query=query))
        return job.value

    def _of_positions(self, y_true: Data, y_pred: Data, weights: Data, classes: Array) -> float:
        """The value, where the truth has each row's position among the caller's `classes`."""
        if self._metric._is_ordinal and np.ndim(y_pred) == 2 and self._threshold is None:
            # Positions have lost the order of the ratings, and their distances.
            true, predicted = classes[y_true.astype(np.intp)], classes[y_pred.argmax(axis=1)]
            (job,) = compute(read(true, predicted, weights, self.rules, self._demands))
            return job.value
        if not (options := _as_options_of_positions(self._metric._options, classes.tolist())):
            return RoundMetric._value(self, y_true, y_pred, weights)
        recoded = with_options(self._metric, **options)
        plain = RoundMetric(recoded, self._api, self._link, self._threshold, self._name)
        return plain._value(y_true, y_pred, weights)

    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        predicted = as_numbers(y_pred, "y_pred")
        true = unflattened(Argument(y_true, "y_true").array, predicted)
        _refuse_flat_classes(true, predicted)
        check_not_of_other_rows(self._metric, len(true), self.rules)
        if self._link == "softmax" and predicted.ndim == 1:
            raise ValueError("link='softmax' needs one margin per class; for two, use 'sigmoid'.")
        # Where the link is the engine's own for logits, the engine gets the margins themselves.
        is_usual_link = (self._link == "softmax") == (predicted.ndim > true.ndim)
        are_logits = bool(self._link) and is_usual_link and self._demands.classes
        # An early round's may all lie within [0, 1], where the engine would doubt that they are.
        if self._link and (
            self._threshold == "best" or not are_logits or _is_within_unit(predicted)
        ):
            linked = LinkedScores(predicted, "y_pred", is_softmax=self._link == "softmax")
            predicted, are_logits = linked.values, False
        if self._threshold == "best":
            return self._best(true, predicted, weights)
        options = self._declared(true, predicted, self._threshold, are_logits)
        try:
            (job,) = compute(read(true, predicted, weights, options, self._demands))
        except ValueError as error:
            if _is_within_unit(predicted) or _ADVICE_FOR_MARGINS not in terms_of(message_of(error)):
                raise
            link = "softmax" if predicted.ndim > true.ndim else "sigmoid"
            raise type(error)(self._of_margins(link)) from None
        return job.value

    def _declared(
        self, true: Array, predicted: Array, threshold: float | None, are_logits: bool
    ) -> Options:
        """What is known of a booster: it numbers its classes from 0, and scores each in turn."""
        demands = self._demands.of_classifier() if predicted.ndim > true.ndim else self._demands
        if not demands.classes:
            return self.rules
        source = Source(
            has_one_label=true.ndim == 1,
            has_scores=demands.scores,
            scores_greater_class=True,
            may_round=True,
        )
        kind: InputKind | None = "logit" if are_logits else None
        options = replace(self.rules, input=kind, threshold=threshold, source=source)
        if predicted.ndim > true.ndim:
            options = replace(options, labels=list(range(predicted.shape[1])))
            if self._metric.needs == "score" and not are_logits:
                self._refuse_margins(predicted)
                options = replace(options, input="score")
            elif self._metric.needs == "proba" and not are_logits:
                options = replace(options, input="proba")
        elif true.ndim == 1 and not options.has_scores and _are_class_numbers(true, predicted):
            is_of_one_class = "pos_label" in self._metric._options
            options = replace(options, task=None if is_of_one_class else "multiclass")
        return options

    def _refuse_margins(self, predicted: Array) -> None:
        """Each column of margins ranks the rows otherwise than their softmax does."""
        record = self._metric._record
        if record.compares_rows and not _is_within_unit(predicted):
            as_they_are = say(" To rank each column as it is, use {link:sigmoid}.")
            for said in self.rules.refuse([self._of_margins("softmax") + as_they_are]):
                warn_ambiguous(said)

    def _of_margins(self, link: str) -> str:
        return say(
            "{} got predictions outside [0, 1]. Under a custom objective they are margins; make "
            "the metric with {link}.",
            self._name,
            link=link,
        )

    def _best(self, true: Array, predicted: Array, weights: Data) -> float:
        if self._demands.ratings and predicted.ndim == 1:
            scale = self._demands.scale
            cuts = tune_cuts(true, predicted, folds=None, labels=scale, sample_weight=weights)
            return cuts.score if self._metric.greater_is_better else -cuts.score
        task: TaskName = "multilabel" if true.ndim == 2 else "binary"
        try:
            tuned = tune_threshold(
                true, predicted, self._metric, folds=None, task=task, sample_weight=weights
            )
        except NoOptimumError:  # as in a round that gives every row the same score
            return math.nan
        return tuned.score

    def __repr__(self) -> str:
        return f"<metric {self.__name__} for api={self._api!r}>"

    def _arguments(self) -> MetricOptions:
        options = {"api": self._api, "link": self._link, "threshold": self._threshold}
        return {"metric": self._metric, **options, "name": self._name}


def _as_options_of_positions(options: MetricOptions, classes: list[Label]) -> MetricOptions:
    """The options of a metric that name classes, with their positions in place of the labels."""
    found: MetricOptions = {}
    if (positive := options.get("pos_label")) is not None:
        check_pos_label(positive, classes)
        found["pos_label"] = classes.index(positive)
    if (labels := options.get("labels")) is not None and set(labels) <= set(classes):
        found["labels"] = [classes.index(label) for label in labels]
    return found


def _is_within_unit(predicted: Array) -> bool:
    return bool(predicted.min() >= 0 and predicted.max() <= 1)


def _are_class_numbers(true: Array, predicted: Array) -> bool:
    """Whether these are the numbers of many classes, as XGBoost's multi:softmax predicts.

    Classes are numbered from 0, so any above 1 means more than two, even if only two are seen.
    """
    if Argument(predicted, "y_pred").has_fractions or true.dtype.kind not in "iuf":
        return False
    return bool(max(true.max(), predicted.max()) > 1)


def _refuse_flat_classes(true: Array, predicted: Array) -> None:
    n_classes, rest = divmod(len(predicted), len(true))
    if predicted.ndim == 1 and n_classes > 1 and not rest:
        raise ValueError(
            f"y_pred is one flat vector of {len(predicted):,} numbers for {len(true):,} rows, so "
            f"it seems to hold {n_classes:,} classes in an order that differs between libraries. "
            "Reshape it to one column per class, or upgrade the booster, as LightGBM 4 and "
            "XGBoost 2 hand over a matrix."
        )


keep_former_names(globals())
