"""An accumulator's options, and what they make it keep for each metric."""

from typing import Literal, NamedTuple

from ..._base.typing import Data
from ..._core.finish import Plan
from ..._engine.row_options import may_follow_rows, refuse_series, with_plain_history
from ..._inference.classes import require_class_metric
from ..._inference.design import Design
from ..._inputs.options import check_flag
from ..._reading.composite import settle_composite
from ..._reading.demands import Demands
from ..._reading.options import Options
from ..._reading.problem import Problem
from ..._reading.tasks import check_task, implies_classes, may_rank_classes, task_without_data
from ..._registry import Metric
from .binned import Bins, as_bins, check_binnable
from .side_columns import SideColumns

# Counts of (truth, prediction) cells, merged sums, bins of scores, distinct scores, or every row.
Store = Literal["cells", "sums", "bins", "scores", "rows"]


class Settings:
    """Checked options. Anything that they already rule out is refused here."""

    def __init__(
        self,
        options: Options,
        demands: Demands,
        design: Design | None,
        bins: Data,
        per_class: bool = False,
    ) -> None:
        options, demands = settle_composite(options, demands)
        if options.is_composite and bins is not None:
            raise ValueError(
                f"bins has no meaning with task={options.task!r}; to save memory, pass the scores "
                "as whole numbers with input='score', as equal ones are merged."
            )
        for metric in demands.metrics.values():
            refuse_series(metric, "batches", "score the whole forecast with one call of evaluate")
        plain = {key: with_plain_history(metric) for key, metric in demands.metrics.items()}
        demands = demands._replace(metrics=plain)
        self.options, self.demands, self.design = options, demands, design
        check_flag("per_class", per_class)
        self.metrics, self.per_class = demands.metrics, bool(per_class)
        if per_class:
            require_class_metric(self.metrics)
            if bins is not None:
                raise ValueError(
                    "per_class needs the exact scores, which bins discards; leave out one."
                )
        self.bins: Bins | None = None if bins is None else as_bins(bins)
        task = task_without_data(options, demands)
        self.is_ranking = task == "ranking"
        if task == "ranking" and may_rank_classes(options, demands):
            task = None if implies_classes(options, demands) else task
        if task is not None:
            check_task(task, options, demands)
        if self.bins is not None:
            check_binnable(self.metrics, has_intervals=design is not None)


class StorePlan(NamedTuple):
    """What is kept of a batch under one reading. The default set has no reading until the end.

    With `keeps_all`, the result is simply an evaluation of the rows as they came. With `must_wait`,
    later batches could still change what a summary of this one would mean.
    """

    problem: Problem | None
    stores: dict[str, Store]
    plans: dict[str, tuple[Plan, str]]  # of the sums and bins, each with its note
    keeps_all: bool
    must_wait: bool
    keeps_rows: bool = True  # some metric needs rows, if only the distinct ones
    needs_order: bool = True  # equal rows must stay apart


ALL_ROWS = StorePlan(None, {}, {}, keeps_all=True, must_wait=False)


def plan_stores(problem: Problem, settings: Settings, side: SideColumns) -> StorePlan:
    """Choose the store of each metric that has a plan."""
    if side.query is not None or problem.options.is_composite:
        return ALL_ROWS._replace(problem=problem)
    stores = {
        key: _store_of(metric, plan, problem, settings)
        for key, metric in problem.metrics.items()
        if (plan := _plan_of(metric)) is not None
    }
    summed = [key for key, store in stores.items() if store in ("sums", "bins")]
    plans = {
        key: (metric._row_mean.plan(), "") if metric._row_mean else problem.plan(metric)
        for key, metric in problem.metrics.items()
        if key in summed
    }
    keeps_all = len(stores) < len(problem.metrics) or (
        settings.design is not None and _resamples_rows(problem, settings.design, side, stores)
    )
    keeps_all |= settings.per_class and not problem.has_one_label  # sums count no label's rows
    lacks_columns = problem.rule == "threshold" and not knows_columns(problem, None)
    lacks_columns |= not all(knows_columns(problem, key) for key in summed)
    must_wait = not problem.is_settled or (lacks_columns and not keeps_all)
    needs_order = keeps_all or "rows" in stores.values()
    keeps_rows = needs_order or "scores" in stores.values()
    return StorePlan(problem, stores, plans, keeps_all, must_wait, keeps_rows, needs_order)


def _plan_of(metric: Metric) -> Plan | None:
    """A row metric whose options may follow the rows needs all of them at once."""
    if metric._row_mean is not None and not may_follow_rows(metric):
        return metric._row_mean.plan()
    return metric._plan


def knows_columns(problem: Problem, key: str | None) -> bool:
    """Whether the class of each column is known, as far as a metric, or the rule, reads them."""
    if not (problem.has_one_label and problem.width):
        return True
    reads_columns = key is None or problem.metrics[key]._record.reads_columns
    return not reads_columns or problem.scores_of(key).columns is not None


def _store_of(metric: Metric, plan: Plan, problem: Problem, settings: Settings) -> Store:
    if metric.needs == "label" and problem.has_one_label:
        return "cells"
    if settings.bins is not None and plan.takes_bins:
        return "bins"
    if plan.in_batches == "scores" or (plan.in_batches == "one column" and not problem.width):
        return "scores"
    return "rows" if plan.in_batches == "rows" else "sums"


def _resamples_rows(
    problem: Problem, design: Design, side: SideColumns, stores: dict[str, Store]
) -> bool:
    """Only cells of labels and DeLong's variance give intervals without the rows."""
    if side.has_clusters or side.has_weighted_intervals or not problem.has_one_label:
        return True
    has_delong = problem.width <= 2 and not design.forces_bootstrap
    return not all(
        (plan := problem.metrics[key]._plan)
        and (store == "cells" or (has_delong and plan.statistic == "auc"))
        for key, store in stores.items()
    )
