"""`blend`, and the weights that it returns."""

import math
from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.plain import Reader
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._base.warnings import held_back, warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._engine.classification import OneLabel
from ..._engine.ranking import Ranking
from ..._engine.tasks import Task
from ..._inputs.class_names import named
from ..._inputs.column_names import in_one_order
from ..._inputs.errors import ArgumentError
from ..._inputs.masks import MaskRows, _as_rows
from ..._inputs.numbers import as_numbers, to_numeric
from ..._reading.composite import settle_composite
from ..._reading.demands import Demands, demands_of
from ..._reading.options import COMPOSITE_ROWS, WITHOUT_LISTS, Declared, Options
from ..._registry import MetricLike, keyed, require_direction
from ..._registry.direction import better_side
from ..._registry.resolving import refuse_grades
from ..._results.display import Section
from ..._results.formatting import Grid, format_number
from ..folds import Folds, FoldsLike
from ..keywords import taking_options
from ..predictions import ALONE, Predicted, Predictions, as_predictions
from .blend_weights import WeightFinder
from .class_columns import (
    Columns,
    ScoreKind,
    as_score_kind,
    as_scores,
    columns_as_named,
    conversion_of,
    names_of_scores,
    read_columns,
    read_in_order,
    read_kind,
    scale_of_runs,
    scored_classes,
)
from .fitted import UNASKED, Fitted, HeldOut, cross_fit, fitted_fields, folds_of, read_fitted
from .mixture import Mixture, Stacked, stack_masks, stack_rows, weighted_mean
from .named_models import argument, as_texts, same_models

_LEAST_SHOWN = 5e-5
MOST_MODELS = 500
_NO_BOXES = "boxes have no weighted mean, since each model finds its own"


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Fitted):
    """Weights for several models' predictions and what they gain, as `blend` returns them.

    Attributes
    ----------
    metric : str
        The key of the metric that was optimised.
    weights : dict of str to float
        Each model's weight, as fitted on all the rows. They are not negative, and sum to 1.
    score : float
        The metric of the blend on those rows, which is optimistic.
    oof_score : float or None
        The metric of the out-of-fold blend. None without folds.
    average_score : float
        The metric of the models' plain average, on all the rows.
    model_scores : dict of str to float
        The metric of each model by itself, on all the rows.
    tested_scores : dict of str to float, or None
        The same on the rows of `oof_score`, if the folds leave some untested, as a backtest's do.
    oof : ndarray, list of ndarray, or None
        Each tested row's blend under weights that did not see it. None without folds. Masks or
        sequences lie along the first axis, or are a list if their shapes differ.
    input : {"proba", "score", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes and gives. None if nothing was declared.
    tested : ndarray of bool or None
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
        None without folds.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    blend : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof` raises a ValueError if the folds test some row twice. Both it and `tested` raise
    one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> blended: ek.Blend = ek.blend([1, 2, 3], {"a": [1, 2, 3], "b": [0, 0, 0]}, "mae", folds=3)
    >>> blended.weights
    {'a': 1.0, 'b': 0.0}
    """

    _kind: ClassVar[str] = "blend"

    metric: str
    weights: dict[str, float]
    score: float
    oof_score: float | None
    average_score: float
    model_scores: dict[str, float]
    input: ScoreKind | None
    _better: str
    _width: int  # the number of columns that a model predicts, or 0 for a vector
    _columns: Columns | None  # None unless the predictions score classes, one to a row
    _are_probabilities: bool
    _names: list[str] | None  # of the columns, if they had any
    _noun: str | None  # for a row that is a whole image or sequence
    tested_scores: dict[str, float] | None

    @property
    def oof(self) -> Data:
        """Each tested row's blend under weights that did not see it; None without folds."""
        found = self._out_of_fold()
        return None if found is None else self._as_given(found)

    @ignoring_underflow
    def predict(self, predictions: Data) -> Data:
        """Apply the weights to the same models' predictions for new rows.

        Parameters
        ----------
        predictions : dict or data frame
            Each model's predictions under the name that it had in the fit, in any order. All have
            one shape, and are of the kind that the fit was made on. Two classes' probabilities
            beside the positive one's alone give one column.

        Returns
        -------
        ndarray or list of ndarray
            Their weighted mean, in that shape, which is a list for masks or sequences that differ
            in theirs. No threshold is applied, and logits stay logits.
        """
        models = in_one_order(same_models(predictions, list(self.weights)), self._names)
        stacked: Stacked
        if self._noun is None:
            checked = {name: self._checked(own, name) for name, own in models.items()}
            stacked = stack_rows(self._in_one_shape(checked))
        else:
            masks = {name: self._masks(own, name, self._noun) for name, own in models.items()}
            stacked = stack_masks(masks, self._noun)
        weights = np.array(list(self.weights.values()))
        mixed = weighted_mean(stacked, weights, are_probabilities=self._are_probabilities)
        return self._as_given(mixed)

    def _in_one_shape(self, models: dict[str, Array]) -> dict[str, Array]:
        """Beside one column of probabilities, two stand for the positive class's."""
        columns, is_mixed = self._columns, len({own.ndim for own in models.values()}) > 1
        if columns is None or not (is_mixed and self._are_probabilities):
            return models
        if self._width and not columns.positive:  # which may only mean that the fit had none
            return models
        return {n: own[:, columns.positive] if own.ndim == 2 else own for n, own in models.items()}

    def _as_given(self, mixed: Array) -> Data:
        if mixed.dtype == object:
            are_alike = len({row.shape for row in mixed}) == 1
            return np.stack(list(mixed)) if are_alike else [row.copy() for row in mixed]
        # Weights that were found for both classes' columns serve either one's alone.
        is_unknown = self._width and mixed.ndim == 1
        return mixed if self._columns is None or is_unknown else self._columns.handed_out(mixed)

    def _masks(self, given: Data, name: str, noun: str) -> MaskRows:
        def checked(values: Array, where: str) -> Array:
            values = to_numeric(values, where)
            if values.size:
                as_scores(values.reshape(len(values), -1), where, self._read_as, is_softmax=False)
            return values

        rows = _as_rows(given, name, noun)
        if isinstance(rows, np.ndarray):
            return checked(rows, name)
        return [checked(row, f"{noun} {at} of {name}") for at, row in enumerate(rows)]

    @property
    def _read_as(self) -> ScoreKind:
        return "proba" if self._are_probabilities else "score"

    def _checked(self, given: Data, name: str) -> Array:
        kind = self._read_as
        if own := conversion_of(given, name, kind if kind == "proba" else self.input, None, None):
            raise ValueError(
                f"{name} is of a run with input={own!r}, unlike what the weights were found for; "
                "pass the test_pred of the run that was blended."
            )
        if self._columns is not None:
            return self._columns.check(given, name, kind).values
        values = as_numbers(given, name)
        if values.shape[1:] != ((self._width,) if self._width else ()):
            raise ValueError(
                f"{name} has shape {values.shape}, but the fit is for {max(self._width, 1)} "
                "columns; pass as many."
            )
        return as_scores(values, name, kind, is_softmax=False).values

    def _sections(self) -> list[Section]:
        lines = [["model", "weight", self.metric]]
        for name, weight in self.weights.items():
            # The scale of a ranker's scores can make a weight that counts look like none.
            shown = f"{weight:.1e}" if 0 < weight < _LEAST_SHOWN else f"{weight:.4f}"
            lines.append([name, shown, format_number(self.model_scores[name])])
        lines.append(["plain average", "", format_number(self.average_score)])
        lines.append(["blend, in sample", "", format_number(self.score)])
        blocks = [lines]
        if self.tested_scores is not None:  # which alone compare with the out-of-fold score
            scores = ([name, "", format_number(own)] for name, own in self.tested_scores.items())
            blocks.append([["on the tested rows", "", self.metric], *scores])
        if self.oof_score is not None:
            blocks[-1].append(["blend, out of fold", "", format_number(self.oof_score)])
        title = self._title(f"Blend of {len(self.weights)} models", self._noun or "row")
        heading = [title, f"Metric: {self.metric}, {self._better} is better"]
        return [heading, *(Grid(block, "<>>") for block in blocks)]

    def _to_stored(self) -> dict[str, Any]:
        if self._noun is None or not isinstance(self._held_out, HeldOut):
            return super()._to_stored()
        # As lists of Python's floats, masks would take eight times the room.
        return self._plain(strict=False, held_out=None) | {"held_out": self._held_out._asdict()}

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        weights, width = stored.scores("weights"), stored.count("width")
        shares = list(weights.values())
        if len(shares) < 2 or min(shares) < 0 or not math.isclose(sum(shares), 1):
            stored.refuse("weights", "two or more shares that sum to 1")
        noun = stored.text("noun") if stored.holds("noun") else None
        row_shape = None if noun else (width,) if width else ()
        return cls(
            *read_fitted(stored, row_shape, span=(-math.inf, math.inf)),
            stored.text("metric"),
            weights,
            float(stored.array("score", (), None)),
            float(stored.array("oof_score", (), None)) if stored.has("oof_score") else None,
            float(stored.array("average_score", (), None)),
            stored.scores("model_scores", list(weights)),
            read_kind(stored),
            stored.text("better"),
            width,
            read_columns(stored) if stored.has("columns") else None,
            stored.flag("are_probabilities"),
            stored.texts("names") if stored.holds("names") else None,  # release 0.1 wrote none
            noun,
            stored.scores("tested_scores") if stored.holds("tested_scores") else None,
        )


@taking_options(WITHOUT_LISTS, box_format=_NO_BOXES)
@ignoring_underflow
@progress_bar("Blending")
def blend(
    y_true: Data,
    predictions: Data,
    metric: MetricLike,
    *,
    folds: FoldsLike | None = UNASKED,
    sample_weight: Data = None,
    query: Data = None,
    seed: int = 0,
    **options: Unpack[Declared],
) -> Blend:
    """Find the weighted mean of several models' predictions that is best for a metric.

    The weights are not negative and sum to 1, and on these rows the blend is never worse than the
    best single model. They are solved for where the metric is the log loss or Brier score of one
    label's probabilities, or a squared error of one output. Otherwise they are searched for, and
    for a metric that moves in steps, such as AUC or F1, a better point may remain.

    Parameters
    ----------
    y_true : array-like
        Labels, numbers, an indicator matrix, grades, masks or sequences of tokens.
    predictions : dict or data frame
        Each model's out-of-fold predictions by name, all of one shape: probabilities, scores or
        numbers, but not labels. There may be from 2 to 500 models. Results of `cross_validate`
        bring their classes, kind, weights, queries, histories and folds.
    metric : str, callable or Metric
        What to optimise: a name, a function of evalkit's or scikit-learn's, or the result of
        `evalkit.metric` or `row_metric`. It must have a direction or a target.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        The folds for the out-of-fold score, for which the weights are found anew on each fold's
        training rows. Best are those that the models used. None leaves that score out.

        - The default is 5, or beside a result of `cross_validate` the folds of that run.
        - A count deals shuffled rows into that many folds, with any classes spread evenly. Queries,
          images and sequences stay whole, here and in the other forms.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits. Logits are averaged
        as they are, so the blend is logits too, and only the metric sees them as probabilities. By
        default their values tell, and they are never taken for logits.
    threshold : float, optional
        For a metric of labels, a blend at or above it predicts the positive class. For logits it is
        a probability. By default 0.5, if the predictions are probabilities or logits.
    sample_weight : array-like, optional
        A non-negative weight for each row, which is the same within a query.
    query : array-like, optional
        The query of each row, for a metric of rankings. Each row is then an item with its grade and
        its scores.
    seed : int, default 0
        The same seed deals the rows into the same folds, where `folds` is a count.
    **options
        What the data means, as for `evaluate`.

    Returns
    -------
    Blend
        The `weights` as fitted on all the rows, their `score` and, with folds, their `oof_score`.
        Its `predict` applies the weights to new predictions.

    See Also
    --------
    stack : A logistic model of several models' probabilities, which also calibrates them.
    cross_validate : Makes a model's out-of-fold predictions, and those for the test rows.

    Notes
    -----
    What is averaged is always the predictions as they are, and never their ranks. Rankers' scores
    may have any scales: the search divides each by its spread within the queries, and then puts
    that factor into its weight. So a model with large scores gets a small weight, which need not
    mean a small part in the order, and `predict` needs no queries.

    References
    ----------
    Breiman, L. (1996). Stacked regressions. Machine Learning.

    Examples
    --------
    >>> import evalkit as ek
    >>> y = [10, 20, 30, 40, 50]
    >>> blended = ek.blend(y, {"low": [9, 19, 29, 39, 49], "high": [13, 23, 33, 43, 53]}, "rmse")
    >>> {name: round(weight, 4) for name, weight in blended.weights.items()}
    {'low': 0.75, 'high': 0.25}
    >>> blended.predict({"low": [59], "high": [63]}).round(4)
    array([60.])
    """
    key, found = keyed(metric, has_history=True, takes_composite=True)
    refuse_grades(key, found)
    require_direction(found, "blend for")
    as_score_kind(options.get("input"), "blend")
    if isinstance(options.get("threshold"), Mapping):
        raise ArgumentError("threshold applies to the blend, and not to each model; pass one.")
    with warning_once():
        given = as_predictions(
            y_true,
            predictions,
            options,
            argument="predictions",
            n_models="several",
            sample_weight=sample_weight,
            query=query,
            takes_composite=True,
        )
        models = as_texts(given.models)
        tasks = _read(given, demands_of({key: found}))
        # Beside scores on another scale probabilities are just scores, and beside one column, one.
        task = max(tasks.values(), key=lambda t: (t.problem.prediction == "score", not _is_pair(t)))
        mixture, seen = _mixture(given, tasks, task), task.observations
        corners = np.eye(len(models))  # each gives all the weight to one model
        with seen.numbering_rows():
            alone = [mixture.job(corner).value for corner in corners]
    splits = None if folds is None else _folds(folds, given, task, seed)

    with held_back():
        average = mixture.job(corners.mean(axis=0))
    finder, average_score = WeightFinder(mixture, average), average.value
    del average  # which holds a blend as large as a model's masks
    weights = finder.on_all_rows(alone)
    held_out = oof_score = tested_scores = None
    with held_back():
        score = mixture.job(weights).value
        if splits is not None:
            # A long table's own weights are those of its queries.
            of_rows = seen.weights.take(seen.queries.codes) if seen.queries else seen.weights
            _, held_out = cross_fit(splits, of_rows, finder.on_some_rows, mixture.mix)
            oof_score = mixture.job_for(held_out.predictions, held_out.rows).value
            if not np.array_equal(rows := held_out.rows, np.arange(len(mixture.stacked[0]))):
                jobs = (mixture.job_for(mixture.mix(corner, rows), rows) for corner in corners)
                tested_scores = {name: job.value for name, job in zip(models, jobs)}
    noun = COMPOSITE_ROWS.get(task.problem.task)
    kinds = {own.problem.options.input for own in tasks.values()}
    return Blend(
        *fitted_fields(seen, held_out),
        key,
        dict(zip(models, weights.tolist())),
        score,
        oof_score,
        average_score,
        dict(zip(models, alone)),
        as_score_kind(kinds.pop(), "blend") if len(kinds) == 1 else None,
        better_side(found.greater_is_better, found.target),
        0 if noun else seen.predicted.width,
        _columns_of(task, given),
        task.problem.prediction == "proba",
        names_of_scores(task) or _declared_names(task),
        noun,
        tested_scores,
    )


def _read(given: Predictions, demands: Demands) -> dict[str, Task]:
    """Read each model as `evaluate` would, though never as labels, which have no mean."""
    if len(given.models) > MOST_MODELS:
        raise ValueError(
            f"predictions has {len(given.models):,} models, over the limit of {MOST_MODELS}; pass "
            "one entry for each model, and not one for each row."
        )
    tasks: dict[str, Task] = {}
    classes = None
    for name, options in _options(given, demands).items():
        # Masks are read under the name y_pred.
        with given.naming(name) if options.is_composite else nullcontext():
            task = tasks[argument(name)] = read_in_order(given, name, demands, options, classes)
        classes = classes or scored_classes(task.problem)
        reads_lists = any(own.needs == "ranking" for own in demands.metrics.values())
        if isinstance(task, Ranking) and reads_lists:
            raise ValueError(
                f"Without query=, {argument(name)} is read as ranked lists, which have no mean; "
                "pass the items' scores, one to a row, and each row's query."
            )
        if task.problem.prediction == "label":
            raise ValueError(
                f"{argument(name)} holds labels, which have no mean; pass probabilities, scores or "
                "a regressor's numbers."
            )
    thresholds = {task.problem.threshold for task in tasks.values()}
    if len(thresholds) > 1 and any(model.run for model in given.models.values()):
        raise AmbiguousInputError(
            say("The runs predict labels at different thresholds; pass the blend's {threshold!s}.")
        )
    return tasks


def _options(given: Predictions, demands: Demands) -> dict[Hashable, Options]:
    """What is known of each model, once it is to be added to the others."""
    found = {}
    for name in given.models:
        with given.naming(name):
            options, _ = settle_composite(given.options(name, demands), demands, given.truth)
        if options.task == "detection":
            raise ValueError(f"blend takes scores, and {_NO_BOXES}; fuse the boxes yourself.")
        # One column against ratings is a regressor's output, whatever its values, and masks
        # of whole numbers are labels.
        has_scores = demands.classes and not (demands.ratings or options.is_composite)
        source = options.source._replace(has_scores=has_scores, may_round=True)
        found[name] = replace(options, source=source)
    of_logits = [name for name, own in found.items() if own.input == "logit"]
    if len(of_logits) in (0, len(found)):
        return found
    if demands.probabilities or demands.values:
        raise AmbiguousInputError(
            f"{argument(of_logits[0])} holds a run's logits, and not all the others do, so their "
            "mean is neither logits nor probabilities; pass each model's probabilities."
        )
    threshold = given.models[of_logits[0]].options.threshold  # the caller's, and not a run's
    return {name: replace(own, input="score", threshold=threshold) for name, own in found.items()}


def _mixture(given: Predictions, tasks: dict[str, Task], task: Task) -> Mixture:
    """The models' rows that are not ignored, under the reading of `task`."""
    seen, values = task.observations, task.observations.given[1][1]
    stacked: Stacked
    if noun := COMPOSITE_ROWS.get(task.problem.task):
        masks = {name: _masks_of(own, name, noun) for name, own in tasks.items()}
        stacked = stack_masks(masks, noun)
    else:
        with seen.numbering_rows():
            stacked = stack_rows({n: _numbers_like(task, own) for n, own in tasks.items()})
    one = given._replace(models={ALONE: Predicted(values, task.problem.options, [task])})
    if seen.queries is not None:  # as one column, whose rows can be taken
        codes = np.zeros(seen.true.n_rows + seen.n_ignored, np.intp)
        codes[slice(None) if seen.kept is None else seen.kept] = seen.queries.codes
        one = one._replace(query=codes)
    return Mixture(one if seen.kept is None else one.take(seen.kept), stacked)


def _is_pair(task: Task) -> bool:
    """Whether it has both classes' probabilities, of which one column says all."""
    problem = task.problem
    return problem.task == "binary" and problem.width == 2 and problem.prediction == "proba"


def _numbers_like(task: Task, own: Task) -> Array:
    """A model's numbers, as the positive class's alone if that is what `task` has."""
    numbers, positive = own.observations.predicted.numbers, task.problem.pos_label
    if _is_pair(own) and not task.problem.width and positive in scored_classes(own.problem):
        return numbers[:, scored_classes(own.problem).index(positive)]
    return numbers


def _masks_of(task: Task, name: str, noun: str) -> MaskRows:
    """A model's own arrays, which are not copied."""
    rows = _as_rows(task.observations.given[1][1], name, noun)
    is_first = isinstance(rows, np.ndarray) and task.problem.options.class_axis in (0, -rows.ndim)
    if is_first or len(rows) != task.observations.n_rows:
        raise ValueError(
            f"{name} has its classes on the first axis, where blend needs the {noun}s; pass "
            "np.moveaxis(scores, 0, 1), with class_axis=1."
        )
    return rows


def _folds(folds: FoldsLike, given: Predictions, task: Task, seed: int) -> Folds:
    """The folds, which part no query."""
    seen, truth = task.observations, task.true_classes()
    strata = np.zeros(seen.true.n_rows, np.uint8) if truth is None else truth.codes
    splits = folds_of(folds, given, seen, strata, seed)
    if seen.queries is not None:
        codes = seen.queries.codes
        sizes = np.bincount(codes)
        parts = [np.concatenate(splits.tests()), *chain(*splits)]
        for counts in (np.bincount(codes[rows], minlength=len(sizes)) for rows in parts):
            if ((counts > 0) & (counts != sizes)).any():
                raise ValueError(
                    "folds parts the rows of a query, or tests them twice; give all its rows one "
                    "fold id, or pass a count, which deals whole queries."
                )
    return splits


def _declared_names(task: Task) -> list[str] | None:
    """What `labels` calls the columns of a soft or multilabel truth, and so those of the scores."""
    problem, options = task.problem, task.problem.options
    if not (problem.has_soft_truth or problem.task == "multilabel") or not options.labels:
        return None
    shown = named(options.labels, options.class_names)
    return shown if isinstance(shown[0], str) and len(shown) == problem.width else None


def _columns_of(task: Task, given: Predictions) -> Columns | None:
    """The classes, where the predictions are their scores."""
    problem = task.problem
    classes = problem.scores.columns or problem.classes or []
    if not isinstance(task, OneLabel) or problem.prediction == "value" or len(classes) < 2:
        return None
    if problem.scores.is_reversed:  # a regressor's numbers, which rise with the other class
        return None
    positive = classes.index(problem.pos_label) if problem.pos_label in classes else 0
    columns = columns_as_named(task, classes, positive)
    return columns._replace(scale=scale_of_runs(given)).fitted_on(given)
