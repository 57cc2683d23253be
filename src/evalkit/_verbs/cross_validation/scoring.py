"""Give each metric the prediction that it needs, on all the tested rows and in each fold."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.messages import say
from ..._base.typing import Array, Data
from ..._base.warnings import held_back
from ..._core.arithmetic import ignoring_underflow
from ..._engine.computing import compute, read
from ..._engine.jobs import Job
from ..._engine.tasks import Task
from ..._inference.grouped import estimate_groups
from ..._inputs.groups import one_per_query
from ..._inputs.labels import Coded
from ..._reading.demands import Demands, demands_of
from ..._reading.estimators import DECISIONS, PREDICTIONS, PROBABILITIES
from ..._reading.model_outputs import declared_for, method_for, ranks_by_decisions
from ..._reading.observations import Picked
from ..._reading.options import Options
from ..._registry import Metric
from .target import Target


class FoldValues(NamedTuple):
    """A metric's job on the pooled rows, its value in each fold, and the folds that gave none.

    `n_partial` counts the folds whose own mean over classes or outputs left some out.
    """

    job: Job
    values: Array
    n_undefined: int
    n_partial: int


class TestedRows(NamedTuple):
    """The tested rows, as often as they were tested, with each method's output on them."""

    y: Data
    weights: Array | None
    queries: Array | None
    outputs: dict[str, Data]
    target: Target
    picked: Picked

    def default_metrics(self) -> dict[str, Metric]:
        """What the model's outputs allow: metrics of scores first, then of labels or values."""
        chosen: dict[str, Metric] = {}
        has_classes = self.target.task in ("binary", "multiclass", "multilabel")
        with held_back():  # the readings that the metrics then get say it again
            scoring = [method for method in (PROBABILITIES, DECISIONS) if method in self.outputs]
            for method in scoring[:1] if has_classes else ():
                offered = self._read(method, {}).problem.metrics
                chosen |= {k: m for k, m in offered.items() if m._record.reads_class_scores}
            of_labels = PREDICTIONS if PREDICTIONS in self.outputs else next(iter(self.outputs))
            return chosen | self._read(of_labels, {}).problem.metrics

    @ignoring_underflow
    def jobs(self, metrics: dict[str, Metric]) -> dict[str, Job]:
        """Each metric on all these rows."""
        has_threshold = self.target.options.threshold is not None
        # Metrics of values, and those with a scale of ratings, each read an output in their way.
        alike: dict[tuple[str, bool, str | None], dict[str, Metric]] = defaultdict(dict)
        for key, metric in metrics.items():
            method = method_for(metric, self.outputs, has_threshold=has_threshold)
            own_scale = key if metric._is_ordinal else None
            alike[method, metric.needs == "value", own_scale][key] = metric
        found: dict[str, Job] = {}
        for (method, _, _), some in alike.items():
            found |= {job.key: job for job in compute(self._read(method, some))}
        return {key: found[key] for key in metrics}

    @ignoring_underflow
    def by_fold(self, job: Job, folds: Coded, groups: Coded | None = None) -> FoldValues:
        """Only probabilities share a scale across folds, so decision values serve within one."""
        in_folds, is_multiclass = job, self.target.task == "multiclass"
        has_both = {PROBABILITIES, DECISIONS} <= self.outputs.keys()
        if has_both and ranks_by_decisions(job.metric, is_multiclass=is_multiclass):
            with held_back():
                (in_folds,) = compute(self._read(DECISIONS, {job.key: job.metric}))
        return fold_values(in_folds, folds, groups)._replace(job=job)

    def _read(self, method: str, metrics: dict[str, Metric]) -> Task:
        output, demands = self.outputs[method], demands_of(metrics)
        options = options_for(self.target, method, output, demands)
        if method == PREDICTIONS and len(self.outputs) > 1:  # the threshold is for the scores
            options = replace(options, threshold=None)
        names = self.picked.truth[0], f"the output of {method}"
        task = read(self.y, output, self.weights, options, demands, names, query=self.queries)
        task.observations.picked = self.picked
        return task


def options_for(target: Target, method: str, output: Data, demands: Demands) -> Options:
    """How some metrics read what a method gave, or the positive class's column of that."""
    options, width = target.options, output.shape[1] if output.ndim == 2 else 0
    if demands.values and not demands.classes and options.input is None and not target.is_long:
        return options.of_values()
    if target.task == "ranking":
        return options
    if target.task == "regression" and (demands.classes or demands.rankings):
        options = replace(options, task=None)
    if width and target.classes is not None:
        options = replace(options, source=options.source._replace(classes=target.classes))
    options = declared_for(method, target.model_kind, options, output, demands)
    if width == 2 and target.task == "binary" and target.positive is None:
        # Without a positive class no threshold has a side, and the greater column wins.
        return replace(options, threshold=target.options.threshold)
    if width or target.positive is None or (method == PREDICTIONS and output.dtype.kind != "f"):
        return options
    if options.pos_label not in (None, target.positive):
        text = (
            "The run's scores are those of {!r}; leave out {pos_label!s}, or cross-validate "
            "with {pos_label}."
        )
        raise ValueError(say(text, target.positive, pos_label=options.pos_label))
    if method == PREDICTIONS:
        return options
    source = options.source._replace(scores_greater_class=False)
    return replace(options, pos_label=target.positive, source=source)


def fold_values(job: Job, folds: Coded, groups: Coded | None) -> FoldValues:
    """`folds` has that of each row that was read. With `groups`, the values go group by group."""
    seen, n_folds = job.task.observations, len(folds.classes)
    cells = folds.codes if seen.kept is None else folds.codes[seen.kept]
    if seen.queries is not None:
        cells = one_per_query(seen.queries, cells, "The fold")
    if groups is not None:
        cells = cells + groups.codes.astype(np.intp) * n_folds
    coded = Coded(list(range(n_folds * (len(groups.classes) if groups else 1))), cells)
    found = estimate_groups([job], coded, None)[job]
    values = found.values
    if n_undefined := int(np.isnan(values).sum()):  # a metric's options may ask for a stand-in
        values = estimate_groups([job], coded, None, strict=False)[job].values
    return FoldValues(job, values, n_undefined, found.n_partial)
