"""Fit a fresh copy of a model on one fold, and collect what it predicts."""

import copy
import inspect
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..._base.optional import require
from ..._base.typing import Array, Data, Label
from ..._inputs.categories import as_label_column, encode_column
from ..._inputs.containers import is_from
from ..._inputs.errors import prefixed
from ..._inputs.labels import as_labels, recode, starts_run
from ..._inputs.pairing import check_row_keys
from ..._inputs.tables import length_of, take_rows
from ..._reading.estimators import (
    DECISIONS,
    PREDICTIONS,
    PROBABILITIES,
    Model,
    classes_of,
    decides_by_pairs,
    is_of_library,
    kind_of,
    routes_metadata,
    steps_of,
    tags_of,
    takes_groups,
)
from ..._reading.model_outputs import gives_margins, outputs_of_margins
from .boosters import fit_around, fit_for, fit_until_best, transforms_target, without_qid
from .catboost_rounds import cloneable
from .outputs import FoldOutputs, best_method
from .relabelled import relabel
from .rounds import Rounds, Stopping

_METHODS = (PREDICTIONS, PROBABILITIES, DECISIONS)


class Training(NamedTuple):
    """What the fit of every fold reads. `groups` are as the caller gave them, `queries` coded."""

    model: Model
    X: Data
    y: Data
    weights: Array | None
    groups: Data
    queries: Array | None
    X_test: Data
    keeps_models: bool


class Fold(NamedTuple):
    """One fold's rows. `classes` are those of the training rows, sorted."""

    number: int
    train: Array
    test: Array
    classes: list[Label]
    stopping: Stopping | None


class FoldFit(NamedTuple):
    """The outputs on the fold's test rows and on `X_test`, and the classes trained on."""

    outputs: FoldOutputs
    new_outputs: FoldOutputs | None
    classes: list[Label]
    model: Model = None
    best_round: int | None = None
    is_capped: bool = False  # the rounds ran out before the patience did


def fit_folds(training: Training, folds: Iterable[Fold], n_jobs: int | None) -> Iterator[FoldFit]:
    """Each fold's fit, in order."""
    if n_jobs in (None, 1):
        return (_Fitting(training, fold).run() for fold in folds)
    joblib = require("joblib", "parallel", f"n_jobs={n_jobs}")
    if "sklearn" in sys.modules:  # its wrappers carry its settings over to the workers
        joblib = require("sklearn.utils.parallel", "sklearn", f"n_jobs={n_jobs}")
    fits: Iterator[FoldFit] = joblib.Parallel(n_jobs, return_as="generator")(
        joblib.delayed(_Fitting.run)(_Fitting(training, fold)) for fold in folds
    )
    return fits


def refit(training: Training, classes: list[Label], n_rounds: int | None) -> FoldOutputs:
    """The outputs on `X_test` of a fit to all the rows. A booster runs for `n_rounds`, if given."""
    rows = np.arange(length_of(training.y, "y"))
    return _Fitting(training, Fold(-1, rows, rows[:0], classes, None)).refit(n_rounds)


class _Fitting:
    """One fold's fit and predictions. `_step` names what is under way, for an error to quote."""

    def __init__(self, training: Training, fold: Fold) -> None:
        self._training, self._fold, self._step = training, fold, "copying the model"
        self._train, self._last = fold.train, steps_of(training.model)[-1][1]
        if training.queries is not None:  # rankers want the rows of a query together
            self._train = fold.train[training.queries[fold.train].argsort(kind="stable")]
        # XGBoost takes only the labels 0, 1 and so on, without a gap.
        is_xgboost = is_of_library(self._last, "xgboost", "XGBClassifier")
        self._recodes = is_xgboost and fold.classes != list(range(len(fold.classes)))

    def run(self) -> FoldFit:
        training = self._training
        parts = [self._features(training.X, self._fold.test)]
        if training.X_test is not None:
            parts.append(self._features(training.X_test, None))
        with self._naming_step(f"fold {self._fold.number}"):
            if hasattr(training.model, "fit"):
                return self._of_estimator(parts)
            outputs, *new_outputs = map(self._of_function, parts)
            return FoldFit(outputs, next(iter(new_outputs), None), self._fold.classes)

    def refit(self, n_rounds: int | None) -> FoldOutputs:
        X_test = self._features(self._training.X_test, None)
        with self._naming_step("the fit to all the rows"):
            if not hasattr(self._training.model, "fit"):
                return self._of_function(X_test)
            self._fit(fresh := self._fresh(), n_rounds)
            return self._predict(fresh, X_test, _METHODS)

    @contextmanager
    def _naming_step(self, where: str) -> Iterator[None]:
        try:
            yield
        except AmbiguousInputError as error:
            raise prefixed(f"In {where}, {self._step} failed: ", error) from error
        except Exception as error:
            raise RuntimeError(
                f"In {where}, {self._step} failed with {type(error).__name__}: {error}"
            ) from error

    def _features(self, X: Data, rows: Array | None) -> Data:
        # Each fold has a copy, which a function is free to change.
        part = take_rows(X, np.arange(length_of(X, "X_test")) if rows is None else rows)
        if (tags := tags_of(self._training.model)) is None or not tags.input_tags.pairwise:
            return part
        # A precomputed kernel has a column for each row.
        return (np.asarray(part) if hasattr(part, "columns") else part)[:, self._train]

    def _training_rows(self) -> tuple[Data, Data]:
        training = self._training
        return self._features(training.X, self._train), take_rows(training.y, self._train)

    def _of_function(self, X_test: Data) -> FoldOutputs:
        function, self._step = copy.deepcopy(self._training.model), "the function"
        keywords = self._keywords(function, is_last=True)
        # Only the index, since the function is free to sort its copy in place.
        rows = X_test.index.to_frame() if is_from(X_test, "pandas", "DataFrame", "Series") else None
        output = function(*self._training_rows(), X_test, **keywords)
        check_row_keys([("X_test", rows), ("its output", output)])
        return FoldOutputs({PREDICTIONS: output}, None)

    def _fresh(self) -> Model:
        model = cloneable(self._training.model)
        clone = getattr(model, "__sklearn_clone__", None)  # which also forgets an earlier fit
        return copy.deepcopy(model) if clone is None else clone()

    def _fit(self, fresh: Model, n_rounds: int | None = None) -> Rounds | None:
        X, y = self._training_rows()
        if self._recodes:
            y = recode(encode_column(as_label_column(y, "y"), "y"), self._fold.classes)
        self._step = "fit"
        if (stopping := self._fold.stopping) is not None:
            X_watched = take_rows(self._training.X, stopping.rows)
            return self._fit_in_steps(fresh, X, y, X_watched, stopping)
        if n_rounds is not None:
            return self._fit_in_steps(fresh, X, y, None, n_rounds)
        fresh.fit(self._for_queries(fresh, X), y, **self._all_keywords(fresh))
        return None

    def _of_estimator(self, parts: list[Data]) -> FoldFit:
        rounds = self._fit(fresh := self._fresh())
        outputs = self._predict(fresh, parts[0], _METHODS)
        best = [best_method(outputs.by_method)] if outputs.by_method else []
        new_outputs = self._predict(fresh, parts[1], best) if len(parts) > 1 else None
        kept = fresh if self._training.keeps_models else None
        if self._recodes and kept is not None:
            relabel(steps_of(kept)[-1][1], self._fold.classes)
        fit = FoldFit(outputs, new_outputs, self._fold.classes, kept)
        if rounds is None:
            return fit
        return fit._replace(best_round=rounds.best, is_capped=rounds.is_capped)

    def _for_queries(self, step: Model, X: Data) -> Data:
        """XGBoost refuses a column of queries beside those that `fit` is given."""
        return X if self._training.queries is None else without_qid(step, X)

    def _fit_in_steps(
        self, fresh: Model, X: Data, y: Data, X_watched: Data, until: Stopping | int
    ) -> Rounds | None:
        """Fit what leads to a booster without any watched rows, and it `until` a round."""
        *transformers, last = (step for _, step in steps_of(fresh))
        for step in transformers:
            keywords = self._keywords(step, is_last=False)
            if hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y, **keywords)
            else:
                X = step.fit(X, y, **keywords).transform(X)
            X_watched = None if X_watched is None else step.transform(X_watched)
        if transforms_target(last):
            y, back = fit_around(last, X, y)
            if isinstance(until, Stopping):
                outer = until.untransformed
                until = until._replace(untransformed=lambda predicted: outer(back(predicted)))
            return self._fit_in_steps(last.regressor_, X, y, X_watched, until)
        keywords, X = self._keywords(last, is_last=True), self._for_queries(last, X)
        if isinstance(until, Stopping):
            return fit_until_best(last, X, y, keywords, X_watched, until)
        fit_for(last, X, y, keywords, until)
        return None

    def _predict(self, fresh: Model, X: Data, methods: Iterable[str]) -> FoldOutputs:
        if self._fold.classes and kind_of(fresh) == "classifier" and gives_margins(fresh):
            self._step = PREDICTIONS
            found = outputs_of_margins(fresh, X, self._fold.classes)
            by_method = {method: found[method] for method in (PREDICTIONS, PROBABILITIES)}
            return FoldOutputs(by_method, self._fold.classes)
        by_method, is_by_pairs = {}, decides_by_pairs(fresh)
        for method in methods:
            self._step = method
            if hasattr(fresh, method) and not (is_by_pairs and method == DECISIONS):
                by_method[method] = getattr(fresh, method)(X)
        if not self._recodes:
            return FoldOutputs(by_method, classes_of(fresh), is_by_pairs)
        if PREDICTIONS in by_method:
            by_method[PREDICTIONS] = as_labels(self._fold.classes, by_method[PREDICTIONS])
        return FoldOutputs(by_method, self._fold.classes)

    def _all_keywords(self, fresh: Model) -> dict[str, Data]:
        """Every step's keywords for `fit`, under its prefix unless scikit-learn routes them."""
        steps, is_routed = steps_of(fresh), routes_metadata()
        return {
            name if is_routed else prefix + name: value
            for prefix, step in steps
            for name, value in self._keywords(step, is_last=step is steps[-1][1]).items()
        }

    def _keywords(self, step: Model, *, is_last: bool) -> dict[str, Data]:
        """What one step's `fit` takes beside X and y. Only the last one gets the weights."""
        training, train, keywords = self._training, self._train, {}
        if training.groups is not None and _has_grouped_search(step):
            keywords["groups"] = take_rows(training.groups, train)
        if not is_last:
            return keywords
        if training.weights is not None:
            keywords["sample_weight"] = training.weights[train]
        if training.queries is not None:
            queries = training.queries[train].astype(np.int64)
            starts = np.flatnonzero(starts_run(queries))
            taken = _parameters_of_fit(step)
            if "qid" in taken or is_of_library(step, "xgboost", "XGBRanker"):
                keywords["qid"] = queries
                if training.weights is not None:  # XGBoost weighs queries, and not rows
                    keywords["sample_weight"] = keywords["sample_weight"][starts]
            elif "group" in taken or is_of_library(step, "lightgbm", "LGBMRanker"):
                keywords["group"] = np.diff(starts, append=len(queries))
            elif "group_id" in taken:
                keywords["group_id"] = queries
                # CatBoost's ranking losses ignore the weights of rows.
                if training.weights is not None and "group_weight" in taken:
                    keywords["group_weight"] = keywords.pop("sample_weight")
        return keywords


def _has_grouped_search(step: Model) -> bool:
    """Whether it splits its rows by groups. With routing, so may a model deep within it."""
    if routes_metadata() and hasattr(step, "get_params"):
        settings = step.get_params(deep=True).values()
        return any(is_of_library(own, "sklearn", "GroupsConsumerMixin") for own in settings)
    inner = getattr(step, "regressor", step)  # a transformed target hands its arguments on
    is_search = any(is_of_library(inner, "sklearn", name) for name in ("BaseSearchCV", "RFECV"))
    if not (is_search or "groups" in _parameters_of_fit(inner)):
        return False
    return takes_groups(getattr(inner, "cv", None))


def _parameters_of_fit(step: Model) -> Collection[str]:
    return inspect.signature(step.fit).parameters if hasattr(step, "fit") else ()
