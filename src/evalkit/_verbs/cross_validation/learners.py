"""Learners that were cross-validated on the same folds, as `compare` tests them."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.typing import Array, Data
from ..._engine.computing import compute, read
from ..._engine.jobs import Job
from ..._engine.row_options import on_rows
from ..._inference.comparing import TestedModels, decide, naming_model
from ..._inference.design import Design
from ..._inference.grouped import estimate_groups
from ..._inference.paired import Test, corrected_t, of_distance
from ..._inputs.errors import listing
from ..._inputs.labels import Coded
from ..._inputs.tables import length_of, take_rows
from ..._inputs.weights import check_length
from ..._reading.demands import Demands, demands_of
from ..._reading.options import Options
from ..._registry import Metric, require_options
from ..._results.comparison import Comparison
from ..._results.difference import GroupKeys
from ..._results.formatting import count_of, format_title, units_of
from .provenance import fingerprint, first_identity, identity
from .scoring import of_queries
from .validation_result import CrossValidation, mean_and_spread

Learners = Mapping[Hashable, CrossValidation]


def refuse_beside_folds(given: list[str], design: Design) -> None:
    """Refuse options that the folds take the place of: those named in `given`, and ci_method."""
    if given:
        raise ValueError(
            f"{given[0]} has no meaning for results of cross_validate, which are compared fold by "
            "fold; give cross_validate groups= or time=, so that its folds keep such rows together."
        )
    if design.ci_method != "auto":
        raise ValueError("ci_method has no meaning for results of cross_validate; leave it out.")


def compare_learners(
    y_true: Data,
    results: Learners,
    options: dict[Hashable, Options],
    demands: Demands,
    weights: Data,
    by: Data,
    margins: dict[str, float],
    design: Design,
) -> Comparison:
    """Compare them fold by fold, each under its own options."""
    _check_same_folds(y_true, results)
    _check_same_truth(y_true, results)
    first, compared, groups = next(iter(results.values())), {}, None
    n_rows, level = first._pooled.n_rows, design.level
    notes = ["Values are means over the folds"]
    is_as_scored = weights is None and all(own == Options() for own in options.values())
    for key, metric in demands.metrics.items():
        values = _stored_values(results, key, metric) if is_as_scored else None
        jobs, in_groups = {}, None
        run_tests = partial(_run_fold_tests, results, metric.target, level)
        if values is None or by is not None:
            _refuse_repeats(results, key)
            require_options(metric._record, metric._options)
            for name, result in results.items():
                with naming_model(name):
                    jobs[name] = _job_of(result, y_true, weights, key, metric, options[name])
        if values is None:
            values = {name: _fold_values(job, first)[0] for name, job in jobs.items()}
        if by is not None:
            task = next(iter(jobs.values())).task
            names, keys = task.groups(_tested_rows(first, by), "by")
            groups = GroupKeys(names, keys.classes, units_of(first._pooled.task))
            tables = {name: _fold_values(job, first, keys) for name, job in jobs.items()}
            in_groups = [
                run_tests({name: own[at] for name, own in tables.items()}, size)
                for at, size in enumerate(np.bincount(keys.codes).tolist())
            ]
        pooled = run_tests(values, n_rows)
        for name, n_lacking in _lacking_folds(values).items():
            pooled = pooled._replace(scores={**pooled.scores, name: math.nan})
            notes.append(
                f"Undefined in {count_of(n_lacking, 'fold')} where another model has a value, and "
                f"so the worst: {key} of {name!r}"
            )
        own = _key_in(first, key, metric)
        note = next(iter(jobs.values())).note if own is None else first._pooled._entries[own].note
        compared[key] = decide(metric, pooled, in_groups, level, margins[key], note)
    n_folds = len(first._sizes)
    if n_folds < 2:
        raise ValueError(
            "One fold shows no variation; compare the results' oof predictions instead."
        )
    title = f"{format_title(first._pooled.task, n_rows)}, {n_folds:,} {first._kind_of_folds}"
    return Comparison(compared, level, [title, *notes], groups)


def _lacking_folds(values: Mapping[Hashable, Array]) -> dict[Hashable, int]:
    """How many folds each learner itself left undefined. A mean of the rest would flatter it."""
    has_value = ~np.isnan(list(values.values())).all(axis=0)
    counts = {name: int(np.isnan(own[has_value]).sum()) for name, own in values.items()}
    return {name: count for name, count in counts.items() if count}


def _check_same_folds(y_true: Data, learners: Learners) -> None:
    """Refuse results that are of other rows, or of other folds."""
    (first_name, first), *others = learners.items()
    for name, learner in learners.items():
        check_length(
            "y_true", length_of(y_true, "y_true"), f"predictions[{name!r}]", len(learner.tested)
        )
    for name, other in others:
        are_same = np.array_equal(first.tested, other.tested)
        if not (are_same and np.array_equal(first._fold_ids, other._fold_ids)):
            raise ValueError(
                f"predictions[{first_name!r}] and predictions[{name!r}] are of different folds, so "
                "their scores cannot be paired; cross-validate both with the same folds and seed, "
                "or give one the other's fold_ids as folds."
            )
        positives = first._positive, other._positive
        if None not in positives and positives[0] != positives[1]:
            raise ValueError(
                f"predictions[{first_name!r}] and predictions[{name!r}] have different positive "
                f"classes, {positives[0]!r} and {positives[1]!r}; cross-validate both with one."
            )


def _check_same_truth(y_true: Data, learners: Learners) -> None:
    given = fingerprint(y_true)
    for name, learner in learners.items():
        theirs = learner._provenance and learner._provenance["truth"]
        if None not in (given, theirs) and given != theirs:
            raise ValueError(
                f"predictions[{name!r}] was cross-validated on another y than y_true, or on its "
                "rows in another order; use one y for all. To transform a target, wrap the model."
            )


def _key_in(learner: CrossValidation, key: str, metric: Metric) -> str | None:
    """The key under which the learner was scored on this metric, if it was."""
    if learner._provenance is None:
        return key if key in learner._values else None
    keys = learner._provenance["keys"]
    return keys.get(identity(metric), keys.get(first_identity(metric)))


def _stored_values(learners: Learners, key: str, metric: Metric) -> dict[Hashable, Array] | None:
    """Each learner's value in each fold, if all were scored on this metric, and alike."""
    found = {
        name: learner._values[own]
        for name, learner in learners.items()
        if (own := _key_in(learner, key, metric)) is not None
    }
    ways = {
        (own._is_weighted, not own._provenance or identity(metric) in own._provenance["keys"])
        for own in learners.values()
    }
    return found if len(ways) == 1 and len(found) == len(learners) else None


def _refuse_repeats(learners: Learners, key: str) -> None:
    first, *others = learners.values()
    if first._has_repeats or first._n_repeats > 1:
        shared = [own for own in first._values if all(own in other._values for other in others)]
        raise ValueError(
            f"The folds test some rows more than once, so {key} cannot be scored anew. Without by "
            f"or any option of the reading, compare on one that all have: {listing(shared, 20)}."
        )


def _job_of(
    learner: CrossValidation,
    y_true: Data,
    weights: Data,
    key: str,
    metric: Metric,
    options: Options,
) -> Job:
    """A metric on the out-of-fold predictions, read as the cross-validation read them."""
    if weights is None and learner._is_weighted:
        raise ValueError(f"it was weighted, and {key} is scored anew; pass sample_weight too.")
    pooled, output = learner._pooled, learner.oof
    kind = learner._provenance["input"] if learner._provenance else None
    if options.input not in (None, kind):
        raise ValueError(
            f"it was not cross-validated with input={options.input!r}; leave that out."
        )
    if metric.needs == "proba" and kind != "logit" and not _are_probabilities(output):
        raise ValueError(f"the model gave no probabilities, which {key} needs; compare on 'auc'.")
    is_of_labels = metric.needs == "label" and options.threshold is None
    takes_threshold = is_of_labels or (metric._record.takes_threshold and options.threshold is None)
    if takes_threshold and pooled.threshold is not None:
        options = replace(options, threshold=pooled.threshold)
    elif is_of_labels and learner.oof_pred is not None and learner.classes is not None:
        output = learner.oof_pred
    options = replace(options, input=kind)
    if learner.classes is not None and metric.needs != "value":
        is_settled = learner._positive is not None
        if (
            is_settled
            and options.pos_label not in (None, learner._positive)
            and output is learner.oof
        ):
            raise ValueError(
                f"its scores are those of {learner._positive!r}; cross-validate with "
                f"pos_label={options.pos_label!r}."
            )
        positive = learner._positive if options.pos_label is None else options.pos_label
        source = options.source._replace(
            classes=learner.classes, scores_greater_class=not is_settled
        )
        options = replace(options, pos_label=positive, source=source)
    if options.task is None and metric.needs != "value" and pooled.task != "regression":
        options = replace(options, task=pooled.task)
    true, weights, query = (_tested_rows(learner, d) for d in (y_true, weights, learner._queries))
    metric = on_rows(metric, len(learner.tested), np.flatnonzero(learner.tested), ())
    return compute(read(true, output, weights, options, demands_of({key: metric}), query=query))[0]


def _are_probabilities(output: Array) -> bool:
    return output.dtype.kind in "biuf" and bool(output.min() >= 0 and output.max() <= 1)


def _tested_rows(learner: CrossValidation, data: Data) -> Data:
    """The rows of an argument that some fold tested."""
    if data is None or learner.tested.all():
        return data
    return take_rows(data, np.flatnonzero(learner.tested))


def _fold_values(job: Job, learner: CrossValidation, groups: Coded | None = None) -> Array:
    """The job's value in each fold, as groups by folds."""
    kept, n_folds = job.task.observations.kept, len(learner._sizes)
    folds = Coded([], learner._fold_ids if kept is None else learner._fold_ids[kept])
    cells = of_queries(job, folds).codes.astype(np.intp)
    n_groups = 1 if groups is None else len(groups.classes)
    if groups is not None:
        cells += groups.codes.astype(np.intp) * n_folds
    coded = Coded(list(range(n_groups * n_folds)), cells)
    return estimate_groups([job], coded, None)[job].values.reshape(n_groups, n_folds)


def _run_fold_tests(
    learners: Learners,
    target: float | None,
    level: float,
    values: Mapping[Hashable, Array],
    n_rows: int,
) -> TestedModels:
    """Test each learner's values in the folds against the first one's."""
    (first, baseline), *others = values.items()

    def test(name: Hashable, own: Array) -> Test:
        tested_per_trained = _tested_per_trained(learners[first], learners[name])
        gap = corrected_t(own, baseline, tested_per_trained, level)
        if target is None:
            return gap
        return of_distance(gap, corrected_t(own, 2 * target - baseline, tested_per_trained, level))

    tests = [test(name, own) for name, own in others]
    return TestedModels(
        {name: mean_and_spread(own)[0] for name, own in values.items()}, tests, n_rows
    )


def _tested_per_trained(*learners: CrossValidation) -> float:
    """The mean of each fold's own ratio. Where the learners' differ, the more cautious counts."""
    known = [np.divide(own._sizes, own._n_trained).mean() for own in learners if own._n_trained]
    if known:
        return float(max(known))
    # Release 0.1 stored no training sizes. In k folds, the other tested rows are trained on.
    size = float(np.mean(learners[0]._sizes))
    return size / max(learners[0]._pooled.n_rows - size, 1)
