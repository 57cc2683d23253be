"""`tune_threshold`: a threshold for all the rows, and one for each fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from ...._base.messages import AmbiguousInputError, say
from ...._base.plain import exact_array
from ...._base.progress import progress_bar
from ...._base.typing import Array, Data, Label, Numbers
from ...._base.warnings import held_back, warn
from ...._core.arithmetic import ignoring_underflow
from ...._core.counts import Layout
from ...._engine.classification import Classification
from ...._inputs.column_names import (
    chosen_names,
    classes_of_columns,
    in_column_order,
    named_classes,
)
from ...._inputs.errors import listing
from ...._inputs.indicators import Indicators, are_label_lists, from_label_lists
from ...._inputs.labels import positions
from ...._inputs.options import check_choice, check_flag
from ...._inputs.pairing import check_row_keys
from ...._reading.arguments import Argument
from ...._reading.demands import demands_of, demands_of_verb
from ...._reading.doubts import one_hot_doubt
from ...._reading.options import NO_SOURCE, Declared, Options
from ...._registry import MetricLike, require_direction
from ...folds import Folds, FoldsLike
from ...keywords import taking_options
from ...predictions import ALONE, Predicted, Predictions, as_predictions
from ..boundaries import (
    Logits,
    are_lost_in_rounding,
    as_probabilities,
    digits_for,
    digits_to_decide,
    reach,
)
from ..class_columns import (
    Columns,
    as_score_kind,
    names_of_scores,
    read_scores,
    scale_of_runs,
)
from ..fitted import (
    PLAIN_ROWS,
    UNASKED,
    HeldOut,
    are_unasked,
    cross_fit,
    fit_in_fold,
    fitted_fields,
    is_partition,
    names_to_show,
    optional_folds,
)
from ..kinds import scale_of
from .binary_search import BinarySearch
from .class_rule import as_divisors, winning_columns
from .class_search import ClassSearch
from .goal import Goal, NoOptimumError
from .multilabel_search import MultilabelSearch
from .sorted_folds import MOST_SORTED_FOLDS
from .threshold_result import TunedThreshold

_ALL = slice(None)
ThresholdSearch: TypeAlias = BinarySearch | MultilabelSearch | ClassSearch


@taking_options(PLAIN_ROWS, threshold="that is what it finds")
@ignoring_underflow
@progress_bar("Tuning thresholds")
def tune_threshold(
    y_true: Data,
    y_score: Data,
    metric: MetricLike = "f1",
    *,
    folds: FoldsLike | None = UNASKED,
    # Metrics as keys. Any, since a mapping's key type would otherwise have to match exactly.
    at_least: Mapping[Any, float] | None = None,
    at_most: Mapping[Any, float] | None = None,
    per_label: bool = False,
    sample_weight: Data = None,
    seed: int = 0,
    **options: Unpack[Declared],
) -> TunedThreshold:
    """Find the threshold at which a metric of labels is best, among all that there are.

    Tune on scores for rows that the model was not trained on. The best value on those rows is
    optimistic; the result's `oof_score` is what to expect on new ones.

    With more than two classes each gets a threshold, and a row is predicted as the class with the
    greatest probability / threshold.

    Parameters
    ----------
    y_true : array-like
        One label for each row. For multilabel data, a 0/1 matrix, or each row's list or set of
        labels.
    y_score : array-like of shape (n_rows,) or (n_rows, n_columns), or CrossValidation
        The positive class's scores, both classes', or a column for each class or label. Any scale
        will do. A result of `cross_validate` brings its classes, kind, weights and folds.
    metric : str, callable or Metric, default "f1"
        What to optimise: a metric of labels by name or as a function, the result of `cost`, or your
        own function wrapped by `evalkit.metric`. Your own is called once for each distinct score,
        and the others take one sort in all. Multilabel data takes a built-in rate or a cost that is
        averaged over all the labels, such as "macro_f1", "micro_f1" or "mean_f1". With more than
        two classes, a rate such as "f1" is a macro average, as in `evaluate`, and your own function
        is called a few thousand times for each fit.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        Also tune on each fold's training rows and predict its test rows, for an honest score. None
        gives only the score in sample. So does the default on fewer than 10 rows, or where some
        fold would train on one class only.

        - The default is 5, or beside a result of `cross_validate` the folds of that run.
        - A count deals shuffled rows into that many folds, with each class spread evenly.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    at_least : dict of metric to float, optional
        The lowest value that each of some other metrics of labels may have, such as
        ``{"precision": 0.9}``. It holds on the rows tuned on. A limit that no threshold meets
        raises a ValueError. A default fold that cannot meet it comes as near as it can.
        Refused with more than two classes, as `at_most` is.
    at_most : dict of metric to float, optional
        The highest value that each of some other metrics of labels may have, such as
        ``{"fpr": 0.05}``. It too holds on the rows tuned on, or raises a ValueError.
    per_label : bool, default False
        For multilabel data, whether each label gets its own threshold, or all share one. With
        limits it needs macro averages, and each label must then meet the limits by itself.
    task : {"binary", "multiclass", "multilabel"}, optional
        Needed only for a truth of 0/1 columns, which the first two declare to be one-hot. By
        default a matrix is multilabel. But two one-hot columns are binary beside probabilities
        that sum to 1, and otherwise need this option; beside those, more are multiclass for a
        metric that multilabel data does not take, such as "balanced_accuracy".
    input : {"proba", "score", "logit"}, optional
        What `y_score` holds, here and for the result's `predict`: probabilities, scores on any
        scale, or logits. Logits are searched as they are, however large, and two classes' by their
        difference. The result's `threshold` is then a probability, and `logit_threshold` its logit.
        By default the scores are used as given, and two columns that are not probabilities by their
        difference.
    labels : array-like, optional
        Every class or label, in the order of the columns of `y_score`. By default those of
        `y_true`, sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, leave with their weights and folds. It is
        never a class. It needs one label in each row.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        The same seed deals the rows into the same folds, where `folds` is a count.
    **options
        What the data means, as for `evaluate`.

    Returns
    -------
    TunedThreshold
        The `threshold`, its `score` in sample and its `oof_score`. Its `predict` turns new scores
        into labels.

    See Also
    --------
    tune_cuts : Several cut points, between ordered ratings.
    metric_at_thresholds : A metric's value at every threshold, without choosing one.
    cost : A metric that puts a price on each kind of mistake.

    Notes
    -----
    The threshold lies midway between two scores. It is inf where predicting no positives is best,
    and -inf where predicting all is. Among equal optima, the one furthest within the limits wins,
    and then the highest. The result is exact, except that thresholds per label for a mean over
    records, such as mean-F1, are only a local optimum, no worse than the best shared one.

    With more than two classes, up to 2,000, the thresholds are searched one at a time, and three
    classes on a lattice too. In sample the result is never worse than predicting the highest
    score, which it keeps unless it gains, but better thresholds may remain.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned = ek.tune_threshold([0, 0, 1, 0, 1], [0.0, 0.125, 0.25, 0.375, 0.5], "f1")
    >>> tuned.threshold, tuned.score
    (0.1875, 0.8)
    >>> tuned.predict([0.1, 0.2])
    array([0, 1])
    >>> proba = [[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.5, 0.2, 0.3]]
    >>> tuned = ek.tune_threshold(["a", "b", "c"], proba, "balanced_accuracy")
    >>> tuned.predict(proba).tolist(), tuned.score, round(tuned.untuned_score, 2)
    (['a', 'b', 'c'], 1.0, 0.33)
    """
    check_flag("per_label", per_label)
    goal = Goal(metric, at_least, at_most)
    require_direction(goal.metrics[goal.key], "tune")
    check_choice("task", options.get("task"), ("binary", "multiclass", "multilabel", None))
    given = as_predictions(
        y_true, y_score, options, argument="y_score", sample_weight=sample_weight
    )
    search, data, layout, columns = _read(given, goal, per_label)
    seen, kind = data.observations, as_score_kind(data.problem.options.input, "tune_threshold")
    if isinstance(search, ClassSearch):
        splits = optional_folds(folds, given, seen, search.codes, seed)
        tuned = _tune_classes(search, data, columns, splits, is_default=are_unasked(folds))
        absent = [str((columns.class_names or columns.classes)[at]) for at in search.absent]
        return replace(tuned, _absent=absent or None)
    splits = optional_folds(folds, given, seen, search.truth if layout == "single" else None, seed)
    are_dealt = isinstance(folds, int) and not (given.are_runs or given.picked)

    threshold, near, thresholds, held_out = _fit_thresholds(
        search, splits, is_default=are_unasked(folds), are_dealt=are_dealt
    )
    by_fold = oof_scores = logits = None
    if held_out is not None:
        by_fold = exact_array(np.array(thresholds, object).ravel().tolist())
        by_fold = by_fold.reshape(held_out.n_folds, *np.shape(threshold))
        tested = _ALL if are_dealt else held_out.rows
        with held_back():
            oof_scores = search.score(tested, held_out.predictions)
        held_out = held_out._replace(predictions=held_out.predictions.view(np.uint8))
    in_sample = search.score(_ALL, search.predict(threshold, _ALL))
    shown = threshold
    if kind == "logit":
        logits = Logits(np.array(threshold), by_fold, are_lost_in_rounding(near, threshold, reach))
        by_fold = None if by_fold is None else as_probabilities(by_fold)
        threshold = as_probabilities(threshold) if per_label else as_probabilities(threshold).item()
        if not logits.are_shown:
            shown, near = threshold, as_probabilities(near)
    scale = scale_of(data.scores(), search.scores) if kind is None else scale_of_runs(given)
    limits = " and ".join(map(str, goal.limits))
    reaches_infinity = bool(np.any(np.equal(threshold, np.inf)) and search.scores.max() == np.inf)
    return TunedThreshold(
        *fitted_fields(seen, held_out),
        goal.key,
        threshold,
        by_fold,
        in_sample,
        oof_scores,
        kind,
        digits_for(near, shown),
        reaches_infinity,
        limits,
        layout,
        columns._replace(scale=scale),
        logits,
    )


def _tune_classes(
    search: ClassSearch,
    data: Classification,
    columns: Columns,
    splits: Folds | None,
    *,
    is_default: bool,
) -> TunedThreshold:
    chosen, _, thresholds, held_out = _fit_thresholds(
        search, splits, is_default=is_default, are_dealt=False
    )
    threshold, by_fold = np.asarray(chosen), None if thresholds is None else np.array(thresholds)
    predicted, logits = search.predict(threshold, _ALL), None
    with held_back():
        oof_scores = held_out and search.score(held_out.rows, held_out.predictions)
        untuned = search.score(_ALL, search.predict(search.untuned, _ALL))
    shown = search.scores, threshold, search.divides
    if search.kind == "logit":
        probabilities, divisors = data.scores().values, as_divisors(threshold)
        are_lost = (
            not divisors.all()
            or (winning_columns(probabilities, divisors, True) != predicted).any()
        )
        shown = shown if are_lost else (probabilities, divisors, True)
        logits, threshold = Logits(threshold, by_fold, bool(are_lost)), divisors
        by_fold = None if by_fold is None else as_divisors(by_fold)
    return TunedThreshold(
        *fitted_fields(data.observations, held_out),
        search.goal.key,
        threshold,
        by_fold,
        search.score(_ALL, predicted),
        oof_scores,
        search.kind,
        digits_to_decide(lambda printed: winning_columns(shown[0], printed, shown[2]), shown[1]),
        False,
        "",
        "single",
        columns,
        logits,
        untuned,
    )


def _read(
    given: Predictions, goal: Goal, per_label: bool
) -> tuple[ThresholdSearch, Classification, Layout, Columns]:
    y_true, options = given.truth, given.options(ALONE, demands_of_verb("tune_threshold"))
    goal.metrics = demands_of(goal.metrics).by_code(options.class_names).metrics
    has_lists = are_label_lists(y_true, y_true, labels_given=options.labels is not None)
    is_multilabel = not options.has_one_label and (has_lists or Argument(y_true, "y_true").width)
    if options.task == "multilabel" or (options.task is None and is_multilabel):
        data, columns = _read_multilabel(given, options, has_lists)
        is_told = has_lists or options.task or options.source.has_one_label is False
        if is_told or per_label or demands_of(goal.metrics).records or not _is_one_of_two(data):
            layout: Layout = "lists" if has_lists else "columns"
            try:
                return MultilabelSearch(goal, bool(per_label), data), data, layout, columns
            except ValueError:  # a metric that has no meaning for labels may be one of classes
                if is_told or per_label or not _is_one_hot(data):
                    raise
    data = read_scores("tune_threshold", given)
    if per_label:
        raise ValueError(
            f"y_true has one of {max(data.problem.width, 2)} classes per row, and per_label is for "
            "multilabel data; leave it out, or to cut each class by itself pass a 0/1 matrix."
        )
    search: BinarySearch | ClassSearch
    if data.problem.task == "binary":
        search = _binary_search(goal, data)
    else:
        if (demands := demands_of(goal.metrics)).ratings:
            data = read_scores("tune_threshold", given, demands=demands)
        search = _class_search(goal, data, given)
    return search, data, "single", search.columns.fitted_on(given)


def _class_search(goal: Goal, task: Classification, given: Predictions) -> ClassSearch:
    if task.problem.width <= 2:
        raise ValueError(say("Two classes have one threshold between them; leave out {task!s}."))
    if goal.limits:
        raise ValueError(
            f"{'at_least' if goal.limits[0].sign > 0 else 'at_most'} is for two classes or "
            f"multilabel data, and y_score has {task.problem.width:,} classes. Tune one class "
            "against the rest, or a function of your own that has a penalty for the shortfall."
        )
    with task.observations.numbering_rows():
        scores = task.scores()
    is_declared = task.problem.options.input is not None
    scale = scale_of_runs(given) if is_declared else scale_of(scores, scores.values)
    return ClassSearch(goal, task, scale)


def _binary_search(goal: Goal, task: Classification) -> BinarySearch:
    search = BinarySearch(goal, task)
    weight = search.weights.values
    counted = search.truth if weight is None else search.truth[weight > 0]
    if np.count_nonzero(counted) in (0, len(counted)):
        warn("y_true has weight in one class only, so the threshold has nothing to separate.")
    return search


def _read_multilabel(
    given: Predictions, options: Options, has_lists: bool
) -> tuple[Classification, Columns]:
    """Here `labels` names the columns, which lists of labels are spread over."""
    y_true, model = given.truth, given.models[ALONE]
    y_score, own = model.values, model.run and model.run.target.classes
    if own and y_score.ndim == 2:  # a run's classes, each of which is to be a label
        named = (
            classes_of_columns(chosen_names(y_true) or [], own, options.class_names)
            or options.labels
            or own
        )
        if set(named) == set(own):
            y_score, options = y_score[:, positions(named, own)], replace(options, labels=named)
        options = replace(options, task=None, pos_label=None, source=NO_SOURCE)
    classes, scores = options.labels, Argument(y_score, "y_score")
    if has_lists:
        check_row_keys([("y_true", y_true), ("y_score", y_score), ("sample_weight", given.weights)])
        seen, lists, _ = from_label_lists(y_true, y_true)
        names = chosen_names(y_score)
        classes = classes or (names and seen and named_classes(names, seen, "y_score")) or seen
    classes = classes or list(range(Argument(y_true, "y_true").width))
    if scores.width != len(classes):
        raise ValueError(
            f"There are {len(classes):,} labels ({listing(classes)}) but y_score has shape "
            f"{scores.array.shape}; give one column per label, and name the columns in labels=."
        )
    if options.labels:
        classes = in_column_order(
            classes, chosen_names(y_true) or chosen_names(y_score), options.class_names
        )
    truth = _in_columns(lists, seen, classes) if has_lists else y_true
    given.demands(ALONE, demands_of_verb("tune_threshold"))  # for a run's checks
    unnamed = Predicted(y_score, replace(options, labels=None, class_names=None), [])
    given = given._replace(truth=truth, models={ALONE: unnamed})
    task = read_scores("tune_threshold", given, has_one_label=False)
    shown = names_to_show(classes, options.class_names)
    return task, Columns(classes, 0, names_of_scores(task), class_names=shown)


def _is_one_of_two(task: Classification) -> bool:
    """Whether two columns of truth are one-hot. Only probabilities that sum to 1 can tell."""
    if task.problem.width != 2 or not task.observations.true.is_one_hot:
        return False
    if not _is_one_hot(task):
        raise AmbiguousInputError(one_hot_doubt("y_true", "binary"))
    return True


def _is_one_hot(task: Classification) -> bool:
    are_shares = task.problem.prediction == "proba" and task.scores().row_sums == "one"
    return are_shares and task.observations.true.is_one_hot


def _in_columns(lists: Indicators, seen: list[Label], classes: list[Label]) -> Array:
    """Indicators over the labels `seen`, as a matrix over `classes`."""
    place = positions(seen, classes)
    if -1 in place:
        raise ValueError(f"y_true holds {seen[place.index(-1)]!r}, which labels lacks; add it.")
    rows, codes = np.divmod(lists.cells, lists.n_columns)
    marks = np.zeros((lists.n_rows, len(classes)), bool)
    marks[rows, np.array(place, np.intp)[codes]] = True
    return marks


class Fits(NamedTuple):
    """`near` has the scores next to the threshold, if not all. The rest is None without folds."""

    threshold: Numbers
    near: Array
    by_fold: list[Numbers] | None = None
    held_out: HeldOut | None = None


def _fit_thresholds(
    search: ThresholdSearch, splits: Folds | None, *, is_default: bool, are_dealt: bool
) -> Fits:
    """Fit on all the rows and on the `splits`. Those of the default folds must not fail it."""
    if splits is None:
        return Fits(*search.fit(_ALL, search.goal))
    goal = search.goal.relaxed() if is_default else search.goal
    try:
        if (
            isinstance(search, BinarySearch)
            and search.measures.are_built_in
            and len(splits) <= MOST_SORTED_FOLDS
            and (are_dealt or is_partition(splits))
        ):
            return _from_one_sort(search, splits, goal)
        return _fold_by_fold(search, splits, goal)
    except ValueError as error:
        if not (is_default and isinstance(error.__cause__, NoOptimumError)):
            raise
    return Fits(*search.fit(_ALL, search.goal))  # too few rows differ for every fold to have a best


def _fold_by_fold(search: ThresholdSearch, splits: Folds, goal: Goal) -> Fits:
    whole = search.fit(_ALL, search.goal)
    by_fold, held_out = cross_fit(
        splits, search.weights, lambda rows: search.fit(rows, goal)[0], search.predict
    )
    return Fits(*whole, by_fold, held_out)


def _from_one_sort(search: BinarySearch, splits: Folds, goal: Goal) -> Fits:
    tests, weights, rows = splits.tests(), search.weights, np.arange(splits.n_rows)
    scores = [search.scores.take(test) for test in tests]
    ranked = search.sort_folds(tests, scores)
    # Sums of fractions round by their order, which must not settle a tie otherwise than no folds.
    if weights.is_whole and (best := ranked.best(len(tests))):
        threshold, near = search.place(*best), best[0]
    else:
        threshold, near = search.fit(_ALL, search.goal)
    by_fold: list[Numbers] = []
    predictions = np.empty(len(rows), bool)
    for number, (test, own) in enumerate(zip(tests, scores)):
        if best := ranked.best(number):
            by_fold.append(search.place(*best))
        else:
            train = np.delete(rows, test)
            by_fold.append(fit_in_fold(number, weights, lambda r: search.fit(r, goal)[0], train))
        predictions[test] = reach(own, by_fold[-1])
    return Fits(threshold, near, by_fold, HeldOut(len(tests), rows, predictions))
