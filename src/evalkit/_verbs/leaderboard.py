"""The verb that ranks many models."""

import math
from collections.abc import Hashable, Mapping
from itertools import chain
from typing import Unpack

import numpy as np

from .._base.progress import progress_bar
from .._base.typing import CiMethod, Data
from .._base.warnings import warning_once
from .._engine.computing import demands_for
from .._engine.graded import metric_of_all
from .._engine.jobs import Job
from .._inference import covariance
from .._inference.bootstrap import whole_bundle
from .._inference.cautions import failures, thin_data, warn_together
from .._inference.comparing import heading_of_models, values_in_groups
from .._inference.design import Design, as_design, check_sampling
from .._inference.ranks import ranked
from .._inference.reporting import check_resampling
from .._inputs.lazy import computed
from .._reading.demands import Demands
from .._reading.options import DeclaredByModel
from .._registry import Metrics, require_direction
from .._results.difference import GroupKeys, note_on_classes
from .._results.formatting import units_of
from .._results.leaderboard import Leaderboard, Ranked, Yardstick
from .compare import as_margins, check_one_threshold, paired_jobs
from .cross_validation.learners import FoldScores, are_learners, score_learners, tested_per_trained
from .keywords import taking_options
from .predictions import Predictions, as_predictions

MOST_MODELS = 2000


@taking_options()
def leaderboard(
    y_true: Data,
    predictions: Data,
    metric: Metrics,
    *,
    query: Data = None,
    sample_weight: Data = None,
    by: Data = None,
    margin: float | Mapping[str, float] = 0,
    ci: float = 0.95,
    ci_method: CiMethod = "auto",
    clusters: Data = None,
    time: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
    **options: Unpack[DeclaredByModel],
) -> Leaderboard:
    """Rank models on the same rows, and tell how much of their order may be luck.

    Every pair of models is tested at once, so it does not matter that the first was picked by its
    value. Pass every model that you tried: the luck of picking among those left out is not seen.
    Results of `cross_validate`, and their unchanged `oof`, go by their means over the folds.

    Parameters
    ----------
    y_true : array-like or None
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
        Or a mask, a sequence of labels or a dict of boxes for each row. None for graded rows.
    predictions : dict of name to array-like, or data frame
        From 2 to 2,000 models' labels, scores, probabilities, numbers, ranked lists, masks, boxes
        or grades, in any order. Or their results of `cross_validate` on the same folds.
    metric : metric, list of metrics or dict of key to metric
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. The first ranks, and must have a direction or a target. The
        rest are shown beside it.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default, and for a model that the dict omits, 0.5 if the scores are probabilities or logits.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item, or each answer's question.
        Weights, groups and clusters must be constant within one.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to rank the models within each too. Each group's ranges hold by
        themselves.
    margin : float, or dict of metric to float, default 0
        The greatest loss against the first model that still counts as `no_worse`, in the metric's
        own units.
    ci : float, default 0.95
        The level at which all the ranges of rank hold together.
    ci_method : {"auto", "bootstrap", "delong"}, default "auto"
        "auto" takes how the values vary from each row's influence where that serves, and otherwise
        resamples. "bootstrap" always resamples. "delong" makes no allowance for few rows, and takes
        no weights, clusters or time.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent. Of several columns the
        coarsest counts, and the others must nest in it.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. The rows are cut into ten
        blocks of time, which then count as clusters. It excludes `clusters`.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        The same seed gives the same result.
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

    Returns
    -------
    Leaderboard
        A mapping from each model, the best first, to its `value`, `rank`, `best_rank`, `worst_rank`
        and `behind`, the difference from the first. `contenders` lists those that may be the best,
        and `expected` is the first one's value less the luck that picked it. A model whose value is
        undefined comes last.

    See Also
    --------
    compare : Tests models against a baseline that was chosen beforehand.
    evalkit.plot.leaderboard : Draws the result.

    References
    ----------
    Mogstad, M., Romano, J. P., Shaikh, A. M. and Wilhelm, D. (2024). Inference for ranks with
    applications to mobility across neighbourhoods and academic achievement across countries. Review
    of Economic Studies, 91(1), 476-518.

    Tsamardinos, I., Greasidou, E. and Borboudakis, G. (2018). Bootstrapping the out-of-sample
    predictions for efficient and accurate cross-validation. Machine Learning, 107(12), 1895-1922.

    Examples
    --------
    >>> import evalkit as ek
    >>> y_true = [0, 1] * 50
    >>> models = {"none": [0] * 100, "a": [1, 0] * 5 + [0, 1] * 45, "b": [0, 1] * 44 + [1, 0] * 6}
    >>> board = ek.leaderboard(y_true, models, "accuracy")
    >>> list(board), board.contenders
    (['a', 'b', 'none'], ['a', 'b'])
    >>> board["b"].best_rank, board["b"].worst_rank
    (1, 2)
    """
    design = as_design(ci, ci_method, n_resamples, seed)
    demands = demands_for([] if metric is None else metric, has_history=True, takes_composite=True)
    check_sampling(design, sample_weight, clusters, time)
    y_true, predictions, sample_weight, by, clusters, time, query = computed(
        y_true, predictions, sample_weight, by, clusters, time, query
    )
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
    own_margin = next(iter(as_margins(margin, demands).values()))
    return leaderboard_of(given, demands, design, by, clusters, time, own_margin)


def leaderboard_of(
    predictions: Predictions,
    demands: Demands,
    design: Design,
    by: Data = None,
    clusters: Data = None,
    time: Data = None,
    margin: float = 0.0,
) -> Leaderboard:
    """The models in the order of the first metric, fold by fold if they were made out of fold."""
    key, metric = next(iter(demands.metrics.items()))
    require_direction(metric, "rank")
    if len(predictions.models) > MOST_MODELS:
        raise ValueError(
            f"{predictions.argument} has {len(predictions.models):,} models, and the limit is "
            f"{MOST_MODELS:,}; if those are rows, transpose the table."
        )
    check_one_threshold(predictions, demands)
    yardstick = Yardstick(key, metric.greater_is_better, metric.target, margin, design.level)
    with warning_once():
        if are_learners(predictions, design, clusters, time):
            return _of_learners(predictions, demands, design, by, yardstick)
        jobs, design = paired_jobs(predictions, demands, design, clusters, time)
    with np.errstate(all="ignore"):
        return _of_jobs(jobs, design, by, yardstick)


def _of_learners(
    predictions: Predictions, demands: Demands, design: Design, by: Data, yardstick: Yardstick
) -> Leaderboard:
    learners, metric = score_learners(predictions, demands, by), demands.metrics[yardstick.key]
    runs = list(learners.runs.values())
    n_repeats = runs[0].n_repeats if predictions.are_runs else 1

    def rank(first: FoldScores, *others: FoldScores) -> Ranked:
        table = np.array([*first.values.values()], np.float64)
        with np.errstate(all="ignore"):
            moves = covariance.of_folds(table, tested_per_trained(*runs), n_repeats)
            found = ranked(metric, first.means, moves, design, yardstick.margin, first.n_rows)
        keys = [*demands.metrics][1:]
        return found._replace(others={key: own.means for key, own in zip(keys, others)})

    scored = learners.scored.values()
    in_groups = [rank(*own) for own in zip(*(own.groups or () for own in scored))]
    notes = [*learners.notes, *note_on_classes(next(iter(scored)).note)]
    pooled = rank(*(own.pooled for own in scored))
    return Leaderboard(yardstick, pooled, notes, learners.groups, in_groups)


def _of_jobs(
    jobs: dict[Hashable, list[Job]], design: Design, by: Data, yardstick: Yardstick
) -> Leaderboard:
    ranking, *shown = ([*own] for own in zip(*jobs.values()))
    first, task, metric = ranking[0], ranking[0].task, metric_of_all(ranking)
    check_resampling(task)
    names, keys = ([], None) if by is None else task.groups(by, "by")

    def rank(
        moves: covariance.Covariance, own: Design, n_rows: int, *values: Mapping[Job, float]
    ) -> Ranked:
        named = {next(iter(some)).key: dict(zip(jobs, some.values())) for some in values}
        found = ranked(metric, named.pop(first.key), moves, own, yardstick.margin, n_rows)
        return found._replace(others=named)

    with progress_bar(f"Resampling {first.key}", 1 if keys is None else 2):
        moves = covariance.of_rows(ranking, whole_bundle(first), design)
        values = ({job: job.value for job in some} for some in (ranking, *shown))
        pooled, in_groups = rank(moves, design, task.observations.count(), *values), []
        cautions = [*thin_data([first], design)]
        if keys is not None:
            of_groups = design.within(keys)
            cautions += thin_data([first], of_groups, keys)
            for parts in zip(
                *(values_in_groups(own, keys, of_groups) for own in (ranking, *shown))
            ):
                _, n_rows, bundle, own_design = parts[0]
                own = moves._replace(matrix=moves.matrix * math.nan)
                own = own if bundle is None else covariance.of_rows(ranking, bundle, own_design)
                in_groups.append(rank(own, own_design, n_rows, *(part.values for part in parts)))
    warn_together([], [*cautions, *dict.fromkeys(failures(chain(*jobs.values())))])

    units = units_of(task.problem.task)
    is_resampled = any(
        next(iter(own.standings.values())).behind.method == "bootstrap"
        for own in (pooled, *in_groups)
    )
    notes = [*heading_of_models(jobs), *design.describe(units, is_resampled=is_resampled)]
    notes += note_on_classes(first.note)
    groups = None if keys is None else GroupKeys(names, keys.classes, units)
    return Leaderboard(yardstick, pooled, notes, groups, in_groups)
