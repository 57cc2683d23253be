"""`find_slices`: search half of the rows for weak slices, and confirm them on the other half."""

import numpy as np

from ..._base.messages import Advice, say
from ..._base.typing import Array, Data, InputKind, Label, TaskName
from ..._base.warnings import held_back, warn
from ..._core.arithmetic import ignoring_underflow
from ..._core.parts.bundles import Partition
from ..._core.sums import Sums
from ..._engine.classification import Classification
from ..._engine.computing import compute, demands_for, read
from ..._engine.jobs import Job
from ..._inference.cautions import count_units
from ..._inference.design import Design, as_design, check_sampling, with_dependence
from ..._inputs.coded_tables import FeatureTable
from ..._inputs.errors import ArgumentError, listing
from ..._inputs.labels import Coded
from ..._inputs.lazy import computed
from ..._inputs.options import as_count
from ..._inputs.pairing import check_in_step
from ..._inputs.queries import is_keyed
from ..._inputs.tables import take_rows
from ..._inputs.weights import check_length
from ..._reading.options import as_options
from ..._registry import MetricLike, keyed, require_direction
from ..._registry.direction import better_side
from ..._results.formatting import count_of, units_of
from .bins import bin_column
from .halves import Halves
from .losses import default_loss
from .probabilities import Probabilities
from .search import MOST_COLUMNS
from .slices_result import Slices, as_features
from .wrong import MOST_CLASSES

MOST_DEPTH = 4
# The search reads at most this many rows, and on a wide table as many as make this many cells.
_MOST_ROWS, _MOST_CELLS, _ROWS_AT_ANY_WIDTH = 200_000, 20_000_000, 10_000
_N_RESAMPLES = 200
_FEWEST_TO_CONFIRM = 5  # clusters


@ignoring_underflow
def find_slices(
    y_true: Data,
    y_pred: Data,
    features: Data,
    metric: MetricLike | None = None,
    *,
    depth: int = 2,
    min_rows: int = 30,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    clusters: Data = None,
    time: Data = None,
    ci: float = 0.95,
    seed: int = 0,
) -> Slices:
    """Find readable rules for the rows on which a model does worse than on the rest.

    It searches a random half of the rows, and reports only what the other half confirms. So on a
    table with no weak slice, it reports one at most about as often as ``1 - ci``.

    Even perfect probabilities have a high loss where the outcome is in doubt. So under a loss of
    probabilities, it lists first the slices where they are wrong: too high, too low, too sure or
    too unsure. Then come those that are merely hard.

    Parameters
    ----------
    y_true, y_pred : array-like
        The truth, and the predictions for rows that the model was not fitted on.
    features : data frame, dict of columns or array
        Numbers, text, categories or dates for each row, which may be missing. The model need not
        have used them. Columns that look like ids are passed over.
    metric : metric, optional
        A name, a function or the result of `metric`, which must have a direction or a target. By
        default the mean of each row's loss: log loss for probabilities, the error rate for labels
        or with `threshold`, MAE for numbers and NDCG for ranked lists. Other scores take AUC.
    depth : int, default 2
        The most conditions in a rule, up to 4. A range such as ``30 < age <= 40`` is one.
    min_rows : int, default 30
        The fewest rows in a slice.
    task : {"binary", "multiclass", "multilabel", "regression", "ranking"}, optional
        Needed only where the metric and the data leave it open.
    input : {"label", "proba", "score", "logit"}, optional
        What `y_pred` holds: labels, probabilities, scores on any scale, or logits. By default its
        values tell, and it is never taken for logits.
    threshold : float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default 0.5, if the scores are probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the columns of `y_pred`.
    ignore_label : label, optional
        Rows with this truth are left out.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    clusters : array-like, optional
        Each row's user, patient or site. Each goes whole to the search or to the confirmation.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. Ten blocks of time then
        count as the clusters.
    ci : float, default 0.95
        A slice is reported where its adjusted p-value is below ``1 - ci``.
    seed : int, default 0
        Seeds the choice of the rows to search, and any resamples.

    Returns
    -------
    Slices
        `slices` lists them, each with `rule`, `kind`, `columns`, `n_rows`, `value`, `rest`,
        `p_adjusted` and `mask(features)`, and a wrong one with its `fault`. `metric` is the
        metric's key, `value` its value on all the `n_rows`, and `skipped` the columns that were
        passed over. `to_dict`, `to_pandas` and `to_polars` export it.

    See Also
    --------
    Report.gaps : For groups that are known beforehand.
    write_report : Shows the weak slices beside the metrics and their plots.

    References
    ----------
    Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal
    of Statistics, 6(2), 65-70.

    Examples
    --------
    >>> import numpy as np
    >>> import evalkit as ek
    >>> rng = np.random.default_rng(0)
    >>> table = {"age": rng.integers(18, 90, 4000), "shop": rng.choice(["a", "b", "c"], 4000)}
    >>> is_hard = (table["age"] > 65) & (table["shop"] == "c")
    >>> y = rng.normal(size=4000)
    >>> predicted = y + rng.normal(size=4000) + 4 * is_hard
    >>> [found.rule for found in ek.find_slices(y, predicted, table).slices]
    ['age > 65 and shop = c']
    """
    design = as_design(ci, "auto", _N_RESAMPLES, seed)
    check_sampling(design, sample_weight, clusters, time)
    if as_count("depth", depth) > MOST_DEPTH:
        raise ArgumentError(f"depth is {depth}, over the limit of {MOST_DEPTH}; 2 is usual.")
    min_rows = as_count("min_rows", min_rows, 2)
    options = as_options(
        task=task,
        input=input,
        threshold=threshold,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
    )
    y_true, y_pred, features, sample_weight, clusters, time = computed(
        y_true, y_pred, features, sample_weight, clusters, time
    )
    if is_keyed(y_pred) and not is_keyed(y_true):
        raise ArgumentError("y_pred is a dict, and find_slices takes one model; call it for each.")
    if metric is None:
        with held_back():
            metric = default_loss(read(y_true, y_pred, None, options, demands_for(None)).problem)
    key, found = keyed(metric)
    require_direction(found, "call worse")
    (job,) = compute(read(y_true, y_pred, sample_weight, options, demands_for({key: found})))
    seen, table = job.task.observations, as_features(features)
    check_length("y_true", seen.n_rows + seen.n_ignored, "features", table.n_rows)
    check_in_step(seen.given, ("features", features))
    return _search_and_confirm(
        job, table, with_dependence(design, job.task, clusters, time), depth, min_rows
    )


def _search_and_confirm(
    job: Job, table: FeatureTable, design: Design, depth: int, min_rows: int
) -> Slices:
    seen, metric, units = job.task.observations, job.metric, units_of(job.task.problem.task)
    if job.value != job.value:
        raise ValueError(
            f"{job.key} is undefined on these rows, so no slice is worse; choose another."
        )
    is_searched = _rows_to_search(job, design, len(table.columns))
    sides = Coded([0, 1], (~is_searched).view(np.uint8))
    bundle = Partition(seen.n_rows, seen.weights, sides).bundle(np.array([0]))
    rows = bundle.index[0] if seen.kept is None else seen.kept[bundle.index[0]]
    binned = {
        name: bin_column(take_rows(own, rows), name, table.n_rows)
        for name, own in table.columns.items()
    }
    columns = [column for column in binned.values() if column is not None]
    fewest = max(round(min_rows * len(rows) / seen.n_rows), 2)
    halves = Halves(job, table, design, is_searched, bundle, columns, fewest, depth, min_rows)
    given = Probabilities(job) if _scores_probabilities(job) else None
    slices = halves.weak() if given is None else halves.wrong_then_hard(given)
    n_unseen = np.count_nonzero(~is_searched)
    n_units = count_units(job.task, design, None, ~is_searched).item()
    if not columns:
        columns_of = Advice("features", "--slices")
        warn(say("Every column of {} looks like an id, so no slice could be found.", columns_of))
    elif seen.n_rows < 2 * min_rows:
        advice = Advice("; lower min_rows")
        warn(say("{:,} rows hold no slice and rest of {:,} each{}.", seen.n_rows, min_rows, advice))
    elif design.clusters is not None and n_units < _FEWEST_TO_CONFIRM:
        warn(
            f"Only {n_units} of the {design.unit(units)} are left to test on, so even a plain "
            "difference may be missed."
        )
    searched = f"{count_of(len(columns), 'column')} on {len(rows):,} {units}"
    notes = [f"Searched {searched}, and tested on {n_unseen:,} others"]
    if design.clusters is not None:
        notes[0] += f", in {n_units:,} {design.unit(units)}"
    if len(columns) > MOST_COLUMNS:
        notes.append(f"Rules are of the {MOST_COLUMNS} columns that tell most by themselves")
    if skipped := [name for name, column in binned.items() if column is None]:
        notes.append(f"Passed over, as they look like ids: {listing(skipped)}")
    if given is not None and len(given.classes) > MOST_CLASSES:
        notes.append(f"Only the {MOST_CLASSES} likeliest classes were searched one by one")
    bias = "" if given is None else given.overall_bias(design)
    better = better_side(metric.greater_is_better, metric.target)
    return Slices(slices, job.key, job.value, seen.n_rows, skipped, better, units, notes, bias)


def _scores_probabilities(job: Job) -> bool:
    """Whether the metric is a loss of probabilities, and so is high wherever the risk is even."""
    is_loss = job.metric.needs == "proba" and isinstance(job.summary, Sums)
    return is_loss and job.metric.target is None and isinstance(job.task, Classification)


def _rows_to_search(job: Job, design: Design, n_columns: int) -> Array:
    """Mark a random half of the rows or clusters that have weight, or fewer if that is too many."""
    seen = job.task.observations
    units = np.arange(seen.n_rows) if design.clusters is None else design.clusters.codes
    sizes = np.bincount(units, seen.weights.of_rows(seen.n_rows) > 0)
    order = np.random.default_rng(design.seed).permutation(np.flatnonzero(sizes))
    if len(order) < 2:
        raise ValueError("find_slices searches some rows and tests on others; pass more than one.")
    most = min(_MOST_ROWS, max(_MOST_CELLS // max(n_columns, 1), _ROWS_AT_ANY_WIDTH))
    n_chosen = min(len(order) // 2, int(sizes[order].cumsum().searchsorted(most)) + 1)
    is_searched: Array = (np.bincount(order[:n_chosen], minlength=len(sizes)) > 0)[units]
    return is_searched
