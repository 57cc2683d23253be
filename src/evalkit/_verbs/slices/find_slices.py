"""`find_slices`: search half of the rows for weak slices, and confirm them on the other half."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from ..._base.messages import Advice, say
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._base.warnings import warn, warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._core.parts.bundles import Bundle, Partition
from ..._core.sums import Sums
from ..._engine.classification import Classification
from ..._engine.computing import demands_for
from ..._engine.jobs import Job
from ..._inference.cautions import count_units
from ..._inference.design import Design, as_design, check_sampling
from ..._inference.grouped import estimate_groups
from ..._inference.reporting import check_resampling
from ..._inputs.errors import ArgumentError, listing
from ..._inputs.labels import Coded
from ..._inputs.lazy import computed
from ..._inputs.options import as_count
from ..._inputs.tables import take_rows
from ..._reading.demands import Demands, demands_of
from ..._reading.options import Declared
from ..._registry import Metric, MetricLike, keyed, require_direction
from ..._registry.direction import better_side, has_best, merit
from ..._results.formatting import count_of, units_of
from ..cross_validation.validation_result import CrossValidation
from ..keywords import taking_options
from ..predictions import ALONE, Predictions, as_predictions
from .bins import Binned, Condition, bin_column
from .confirming import confirm, is_new
from .features import FEATURES, Features, features_of
from .losses import default_loss, row_losses
from .probabilities import Probabilities
from .search import MOST_COLUMNS, BeamSearch
from .slices_result import Slice, Slices, mask_of
from .wrong import MOST_CLASSES, Lean, claims_to_search, confirm_wrong, lean_of_hard, propose

MOST_DEPTH = 4
# The search reads at most this many rows, and on a wide table as many as make this many cells.
_MOST_ROWS, _MOST_CELLS, _ROWS_AT_ANY_WIDTH = 200_000, 20_000_000, 10_000
_N_RESAMPLES = 200
_FEWEST_TO_CONFIRM = 5  # clusters


@taking_options()
@progress_bar("Finding slices")
def find_slices(
    y_true: Data,
    y_pred: Data,
    features: Data,
    metric: MetricLike | None = None,
    *,
    depth: int = 2,
    min_rows: int = 30,
    query: Data = None,
    sample_weight: Data = None,
    clusters: Data = None,
    time: Data = None,
    ci: float = 0.95,
    seed: int = 0,
    **options: Unpack[Declared],
) -> Slices:
    """Find readable rules for the rows on which a model does worse than on the rest.

    It searches a random half of the rows, and reports only what the other half confirms. So on a
    table with no weak slice, it reports one at most about as often as ``1 - ci``.

    Even perfect probabilities have a high loss where the outcome is in doubt. So under a loss of
    probabilities, it lists first the slices where they are wrong: too high, too low, too sure or
    too unsure. Then come those that are merely hard.

    Parameters
    ----------
    y_true : array-like
        The truth, in any form that `evaluate` takes.
    y_pred : array-like or CrossValidation
        The predictions for rows that the model was not fitted on. Or a result of `cross_validate`,
        beside the whole truth, features and side columns. It brings its options, weights, queries,
        histories, and groups or times. With repeats its `oof`, their mean, is scored.
    features : data frame, dict of columns or array
        Numbers, text, categories or dates for each row, image or sequence, which may be missing.
        The model need not have used them. Text that spells dates is read as dates, and columns that
        look like ids are passed over.
    metric : metric, optional
        A name, a function or the result of `metric`, which must have a direction or a target. By
        default the mean of each row's loss: log loss for probabilities, the error rate for labels
        or with `threshold`, MAE for numbers and NDCG for rankings. Other scores take AUC, and
        masks, sequences and boxes the first metric that `evaluate` gives them.
    depth : int, default 2
        The most conditions in a rule, up to 4. A range such as ``30 < age <= 40`` is one.
    min_rows : int, default 30
        The fewest rows in a slice.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item. A slice then holds whole
        queries, which `min_rows` counts, and features that differ within one are passed over.
        `features` may instead have a row for each query: under a named pandas index of their keys,
        or in their order if they first appear in sorted order.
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
    **options
        What the data means, such as `task`, `input`, `threshold`, `pos_label` and `labels`.
        ``help()`` lists each.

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
    demands = None
    if metric is not None:
        is_run = isinstance(y_pred, CrossValidation)
        demands = demands_of(dict([keyed(metric, has_history=is_run, takes_composite=True)]))
    predictions = as_predictions(
        y_true, y_pred, options, sample_weight=sample_weight, query=query, takes_composite=True
    )
    return slices_of(predictions, ALONE, features, demands, design, clusters, time, depth, min_rows)


@ignoring_underflow
def slices_of(
    predictions: Predictions,
    name: Hashable,
    features: Data,
    demands: Demands | None,
    design: Design,
    clusters: Data = None,
    time: Data = None,
    depth: int = 2,
    min_rows: int = 30,
) -> Slices:
    """One model's weak slices, by the one metric that is demanded or else by each row's loss."""
    with warning_once():
        demands = demands or _default_demands(predictions, name)
        (metric,) = demands.metrics.values()
        require_direction(metric, "call worse")
        job, notes = predictions.job_of_rows(name, demands), []
        if (run := predictions.scored_run(name)) is not None and run.n_repeats > 1:
            notes.append(
                f"Scored on the mean of {run.n_repeats:,} repeats' predictions, or their vote"
            )
    check_resampling(job.task)
    design = design._replace(ci_method="auto", n_resamples=_N_RESAMPLES)
    design = predictions.design(design, job.task, *computed(clusters, time))
    paired = features_of(job.task.observations, features, has_keys=predictions.run is None)
    with predictions.naming(name):
        return _search_and_confirm(job, paired, design, depth, min_rows, notes)


def _default_demands(predictions: Predictions, name: Hashable) -> Demands:
    try:
        problem = predictions.task(name, demands_for(None)).problem
    except ValueError:
        # Only its own metrics may tell how to read a run, as QWK does of a regressor's ratings.
        run = predictions.scored_run(name)
        for key, metric in () if run is None else run.metrics.items():
            if has_best(metric):
                return demands_of({key: metric})
        raise
    return demands_for(default_loss(problem), takes_composite=True)


def _search_and_confirm(
    job: Job, features: Features, design: Design, depth: int, min_rows: int, notes: list[str]
) -> Slices:
    seen, metric, units = job.task.observations, job.metric, units_of(job.task.problem.task)
    if job.value != job.value:
        raise ValueError(
            f"{job.key} is undefined on these rows, so no slice is worse; choose another."
        )
    table, places, varying = features
    is_searched = _rows_to_search(job, design, len(table.columns) - len(varying))
    sides = Coded([0, 1], (~is_searched).view(np.uint8))
    bundle = Partition(seen.n_rows, seen.weights, sides).bundle(np.array([0]))
    rows, n_all = places[bundle.index[0]], table.n_rows if seen.queries is None else seen.n_rows
    binned = {
        name: bin_column(take_rows(own, rows), name, n_all)
        for name, own in table.columns.items()
        if name not in varying
    }
    columns = [column for column in binned.values() if column is not None]
    fewest = max(round(min_rows * len(rows) / seen.n_rows), 2)
    halves = Halves(job, features, design, is_searched, bundle, columns, fewest, depth, min_rows)
    given = Probabilities(job) if _scores_probabilities(job) else None
    slices = halves.wrong_then_hard(given) if given else [own for own, _ in halves.worse([])]
    n_unseen = np.count_nonzero(~is_searched)
    n_units = count_units(job.task, design, None, ~is_searched).item()
    if not columns:
        others = " or differs within a query" if varying else ""
        template = "Every column of {} looks like an id{}, so no slice could be found."
        warn(say(template, FEATURES, others))
    elif seen.n_rows < 2 * min_rows:
        template = "{:,} {} hold no slice and rest of {:,} each{}."
        warn(say(template, seen.n_rows, units, min_rows, Advice("; lower min_rows")))
    elif design.clusters is not None and n_units < _FEWEST_TO_CONFIRM:
        warn(
            f"Only {n_units} of the {design.unit(units)} are left to test on, so even a plain "
            "difference may be missed."
        )
    searched = f"{count_of(len(columns), 'column')} on {len(rows):,} {units}"
    notes = [f"Searched {searched}, and tested on {n_unseen:,} others", *notes]
    if design.clusters is not None:
        notes[0] += f", in {n_units:,} {design.unit(units)}"
    if len(columns) > MOST_COLUMNS:
        notes.append(f"Rules are of the {MOST_COLUMNS} columns that tell most by themselves")
    if skipped := [name for name, column in binned.items() if column is None]:
        notes.append(f"Passed over, as they look like ids: {listing(skipped)}")
    if varying:
        notes.append(f"Passed over, as they differ within a query: {listing(varying)}")
        skipped += varying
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


@dataclass(frozen=True)
class Halves:
    """`bundle` and `columns` hold the searched rows, of which a rule needs `fewest`."""

    job: Job
    features: Features
    design: Design
    is_searched: Array
    bundle: Bundle
    columns: list[Binned]
    fewest: int
    depth: int
    min_rows: int

    def wrong_then_hard(self, given: Probabilities) -> list[Slice]:
        """The slices where the probabilities are wrong, and then the others of high loss."""
        rows, is_searched, design = self.bundle.index[0], self.is_searched, self.design
        is_binned = np.bincount(rows, minlength=len(is_searched)) > 0  # those with weight
        claims = claims_to_search(given, self.columns, is_binned)
        proposals = propose(claims, self.columns, rows, self.fewest, self.depth)
        wrong, hard, masks = [], [], []
        for proposal, mask, lean, p_adjusted in confirm_wrong(
            ((own, self._mask(own.rule)) for own in proposals), claims, is_searched, design
        ):
            if (found := self._slice(proposal.rule, mask, p_adjusted)) is not None:
                wrong.append(_as_wrong(found, lean, mask, given))
                masks.append(mask)
        is_wrong, metric = np.any(masks, 0), self.job.metric
        # Only a wrong slice of high loss can be what makes another seem hard.
        costly = [mask for own, mask in zip(wrong, masks) if _is_worse(own, metric)]
        for found, mask in self.worse(costly):
            if not is_new(mask, masks, is_wrong):
                continue
            # It may be no more wrong than the rest, and yet it is then not merely hard.
            lean, p_own = lean_of_hard(claims, mask & ~is_wrong, is_searched, design)
            if p_own < 1 - design.level and lean.sign * lean.claim.residuals.z(mask) > 0:
                found = replace(found, p_adjusted=max(found.p_adjusted, p_own))
                wrong.append(_as_wrong(found, lean, mask, given))
            else:
                hard.append(replace(found, kind="hard"))
        return wrong + hard

    def worse(self, listed: list[Array]) -> list[tuple[Slice, Array]]:
        """The slices that the metric calls worse than the rest, worst first, with their masks."""
        metric, worse = self.job.metric, []
        search = BeamSearch(self.columns, row_losses(self.job, self.bundle), self.fewest)
        rules = [rule for _, rule in search.rules(self.depth)]
        masks = list(map(self._mask, rules))
        p_values = confirm(self.job, masks, ~self.is_searched, self.design, listed).tolist()
        for rule, mask, p_adjusted in zip(rules, masks, p_values):
            found = self._slice(rule, mask, p_adjusted)
            if found is not None and _is_worse(found, metric):
                worse.append((found, mask))
        return sorted(worse, key=lambda own: merit(metric, own[0].value))

    def _mask(self, rule: list[Condition]) -> Array:
        marks: Array = mask_of(rule, self.features.table)[self.features.places]
        return marks

    def _slice(self, rule: list[Condition], mask: Array, p_adjusted: float) -> Slice | None:
        """None unless it is confirmed, and large enough."""
        n_rows = self.job.task.observations.count(mask)
        if not (p_adjusted < 1 - self.design.level and n_rows >= self.min_rows):
            return None
        sides = Coded([0, 1], mask.view(np.uint8))
        rest, value = estimate_groups([self.job], sides, None)[self.job].values.tolist()
        text, names = " and ".join(map(str, rule)), [own.column for own in rule]
        return Slice(text, names, n_rows, value, rest, p_adjusted, rule)


def _is_worse(found: Slice, metric: Metric) -> bool:
    return bool(merit(metric, found.value) < merit(metric, found.rest))


def _as_wrong(found: Slice, lean: Lean, mask: Array, given: Probabilities) -> Slice:
    claim, weights = lean.claim, None if given.weights is None else given.weights[mask]
    predicted, observed = (
        None if own is None else float(np.average(own[mask], weights=weights))
        for own in (claim.predicted, claim.observed)
    )
    fault, label = claim.fault(lean.sign), claim.label
    return replace(
        found, kind="wrong", fault=fault, label=label, predicted=predicted, observed=observed
    )
