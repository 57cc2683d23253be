"""Learners that were cross-validated on the same folds, as `compare` tests them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from .._engine.jobs import Job
from .._engine.run import compute, read
from .._inference.comparing import Tested
from .._inference.grouped import estimate_groups
from .._inference.paired import corrected_t
from .._inference.reporting import WEIGHTED
from .._inputs.errors import listing
from .._inputs.labels import Coded
from .._inputs.tables import length_of, take_rows
from .._inputs.weights import check_length
from .._problem.demands import demands_of
from .._problem.options import Options
from .._registry import Metric
from .._typing import Array, Data
from .validation_result import CrossValidation, mean_and_spread

Learners = Mapping[Hashable, CrossValidation]


def check_same_folds(y_true: Data, learners: Learners) -> None:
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
                "their scores cannot be paired; cross-validate both with the same folds and seed."
            )


def stored_values(learners: Learners, key: str) -> dict[Hashable, Array] | None:
    """Each learner's value in each fold, if all were scored on this metric and weighted alike."""
    if not all(key in learner._values for learner in learners.values()):
        return None
    if len({WEIGHTED in learner._pooled._notes for learner in learners.values()}) > 1:
        return None
    return {name: learner._values[key] for name, learner in learners.items()}


def job_of(
    learner: CrossValidation,
    y_true: Data,
    weights: Data,
    key: str,
    metric: Metric,
    options: Options,
) -> Job:
    """A metric on the out-of-fold predictions, read as the cross-validation read them."""
    if learner._has_repeats:
        raise ValueError(
            f"its folds test some rows more than once, so {key} cannot be scored anew; compare on "
            f"{listing(list(learner._values))} with no other option."
        )
    if weights is None and WEIGHTED in learner._pooled._notes:
        raise ValueError(f"it was weighted, and {key} is scored anew; pass sample_weight too.")
    pooled, output = learner._pooled, learner.oof
    is_of_labels = metric.needs == "label" and options.threshold is None
    if is_of_labels and pooled.threshold is not None:
        options = replace(options, threshold=pooled.threshold)
    elif is_of_labels and learner.oof_pred is not None and learner.classes is not None:
        output = learner.oof_pred
    if learner.classes is not None and metric.needs != "value":
        if options.pos_label not in (None, pooled.pos_label) and output is learner.oof:
            raise ValueError(
                f"its scores are those of {pooled.pos_label!r}; cross-validate with "
                f"pos_label={options.pos_label!r}."
            )
        positive = pooled.pos_label if options.pos_label is None else options.pos_label
        source = options.source._replace(classes=learner.classes)
        options = replace(options, pos_label=positive, source=source)
    if options.task is None and metric.needs != "value" and pooled.task != "regression":
        options = replace(options, task=pooled.task)
    true, weights = (tested_rows(learner, data) for data in (y_true, weights))
    return compute(read(true, output, weights, options, demands_of({key: metric})))[0]


def tested_rows(learner: CrossValidation, data: Data) -> Data:
    """The rows of an argument that some fold tested."""
    if data is None or learner.tested.all():
        return data
    return take_rows(data, np.flatnonzero(learner.tested))


def fold_values(job: Job, learner: CrossValidation, groups: Coded | None = None) -> Array:
    """The job's value in each fold, as groups by folds."""
    kept, n_folds = job.task.observations.kept, len(learner._sizes)
    cells = (learner._fold_ids if kept is None else learner._fold_ids[kept]).astype(np.intp)
    n_groups = 1 if groups is None else len(groups.classes)
    if groups is not None:
        cells += groups.codes.astype(np.intp) * n_folds
    coded = Coded(list(range(n_groups * n_folds)), cells)
    return estimate_groups([job], coded, None)[job].values.reshape(n_groups, n_folds)


def run_fold_tests(
    values: Mapping[Hashable, Array], learner: CrossValidation, n_rows: int, level: float
) -> Tested:
    """Test each learner's values in the folds against the first one's."""
    baseline, *others = values.values()
    # The training rows are not stored. In k folds they are the other tested rows, and with one
    # fold there is no test anyway.
    size, n_tested = float(np.mean(learner._sizes)), int(np.count_nonzero(learner.tested))
    tested_per_trained = size / max(n_tested - size, 1)
    tests = [corrected_t(own, baseline, tested_per_trained, level) for own in others]
    return Tested({name: mean_and_spread(own)[0] for name, own in values.items()}, tests, n_rows)
