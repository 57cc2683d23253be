"""An accumulator's options, and what they make it keep for each metric."""

from typing import Any, Literal, NamedTuple

from .._caching import cached_property
from .._core.finish import Plan
from .._engine.observations import Request
from .._engine.run import TASKS, check_reading, resolve
from .._inference.design import Design
from .._registry import Metric, build_plan
from .._typing import Data, Label
from .binned import Bins, as_bins, check_binnable

# Counts of (truth, prediction) cells, merged sums, bins of scores, distinct scores, or every row.
Store = Literal["cells", "sums", "bins", "scores", "rows"]


class Form(NamedTuple):
    """What all batches must agree in.

    `truth` is "labels", "indicators", "lists", "values" or "queries", or "any" with no metrics
    named. `width` is the number of predicted columns, 0 for a vector or where it may vary.
    `by` names the columns of the groups, and `scale` is that of ordered categorical ratings.
    """

    truth: str
    width: int
    by: list[str] | None
    has_clusters: bool
    has_weighted_intervals: bool
    scale: list[Label] | None

    @property
    def has_class_columns(self) -> bool:
        """Whether each row has one label, and a score for each class."""
        return self.truth == "labels" and self.width > 0


class Settings:
    """Checked options. Anything that they already rule out is refused here."""

    def __init__(
        self,
        metrics: Any,
        task: str | None,
        threshold: Any,
        pos_label: Label,
        labels: Data,
        design: Design | None,
        bins: Data,
    ) -> None:
        self.metrics: dict[str, Metric] = {} if metrics is None else resolve(metrics)
        self.task, self.design = task, design
        self.threshold, self.pos_label, self.labels = check_reading(
            task, threshold, pos_label, labels
        )
        self.bins: Bins | None = None if bins is None else as_bins(bins)
        self.plans: dict[str, Plan] = {
            key: build_plan(m._record, m._options)
            for key, m in self.metrics.items()
            if m._record.plan
        }
        self.needs = {metric.needs for metric in self.metrics.values()}
        self.has_scores = bool(self.needs & {"score", "proba"})
        self.has_ratings = any(m._record.name == "qwk" for m in self.metrics.values())
        self._check_task()
        if self.bins is not None:
            check_binnable(self.metrics, has_intervals=design is not None)
        self._stores: tuple[Form | None, dict[str, Store]] = None, {}

    @cached_property
    def fixed_task(self) -> str | None:
        """The task, where no data is needed to tell."""
        if self.task is None and any(m._record.is_ranking for m in self.metrics.values()):
            return "ranking"
        return self.task or ("regression" if self.needs == {"value"} else None)

    def _check_task(self) -> None:
        if (task := self.fixed_task) is None:
            return
        for metric in self.metrics.values():
            is_own_score = metric._record.plan is None and metric.needs == "score"
            is_other = metric._record.is_ranking != (task == "ranking") and not is_own_score
            if is_other or (task == "regression" and metric.needs != "value"):
                raise TASKS[task].mismatch(metric._record)
        TASKS[task].check_options(self.request(None, None, None))

    def request(self, y_true: Data, y_pred: Data, sample_weight: Data) -> Request:
        """Some data under these options."""
        return Request(y_true, y_pred, sample_weight, self.threshold, self.pos_label, self.labels)

    def stores(self, form: Form) -> dict[str, Store]:
        """Where each built-in metric's summary is kept, if the rows themselves are not."""
        if self._stores[0] != form:
            self._stores = form, {key: self._store(key, form) for key in self.plans}
        return self._stores[1]

    def _store(self, key: str, form: Form) -> Store:
        metric, way = self.metrics[key], self.plans[key].in_batches
        if metric.needs == "label" and form.truth == "labels":
            return "cells"
        if self.bins is not None and metric._record.name == "auc":
            return "bins"
        if way == "scores" or (way == "one column" and not form.width):
            return "scores"
        return "rows" if way == "rows" else "sums"

    def keeps_all(self, form: Form) -> bool:
        """Whether the result is simply an evaluation of the rows as they came."""
        if len(self.plans) < max(len(self.metrics), 1):
            return True
        if self.design is None:
            return False
        if form.has_clusters or form.has_weighted_intervals or form.truth != "labels":
            return True
        has_delong = form.width <= 2 and not self.design.forces_bootstrap
        return not all(
            store == "cells" or (self.plans[key].is_auc and has_delong)
            for key, store in self.stores(form).items()
        )
