"""`compute_metrics` as Trainer calls it, with keys from which it reads the right direction."""

import math
from collections.abc import Callable, Hashable, Sized
from functools import partial
from typing import NamedTuple, Unpack

from .._base.typing import CiMethod, Data, MetricOptions
from .._base.warnings import held_back, warn_all, warn_undefined
from .._engine.computing import demands_for
from .._inputs.pairing import NAMES
from .._reading.doubts import unlike_logits
from .._reading.options import (
    DECLARED,
    NO_OPTIONS,
    WITHOUT_BOXES,
    WITHOUT_QUERIES,
    Declared,
    as_options,
)
from .._reading.shifting import shift_is_open
from .._registry import Metric, Metrics
from .._registry.direction import has_best
from .._results.estimate import Estimate
from .._results.export import as_floats
from .._results.report import Report
from .._verbs.keywords import taking_options
from .._verbs.streaming.accumulator import Accumulator
from ._callers import variables_of
from ._rounds import one_sided, or_worst
from ._trainer_outputs import OutputLayout, batches_of, has_non_finite, layout_of, not_one_pair

_NO_COLUMNS = dict.fromkeys(
    ["sample_weight", "by", "clusters", "time", "query"],
    "Trainer hands over no such column, so give what trainer.predict returns to evaluate",
)


class _Evaluation(NamedTuple):
    """One pass over a data set. `began` tells it from an earlier one that was interrupted."""

    began: list[float]
    layout: OutputLayout
    accumulator: Accumulator
    has_diverged: bool = False

    def updated(self, true: Data, predicted: Data) -> "_Evaluation":
        """With one more batch. Only a refused one is searched for NaN, which padding may hold."""
        has_diverged = self.has_diverged
        for own_true, own in self.layout.parts(true, predicted):
            try:
                if not self.layout.has_overflowed(own):
                    self.accumulator.update(own_true, own)
                    continue
            except ValueError:
                if not has_non_finite(own):
                    raise
            # The labels are still checked, and still tell which keys there are.
            self.accumulator.update(own_true, self.layout.stand_in_for(own))
            has_diverged = True
        return self._replace(layout=self.layout.after(predicted), has_diverged=has_diverged)

    def report(self) -> Report:
        """Of all the batches. Once it has diverged, only its keys mean anything."""
        self.layout.check_settled()
        with held_back() as said:
            report = self.accumulator.result()
        if self.layout.found.get("input") == "logit":  # a finding, and no claim of the caller's
            said.pop(unlike_logits(NAMES[1]), None)
        if self.has_diverged:
            warn_undefined(
                "Some predictions are NaN or infinite, as when training diverges, so every metric "
                "is undefined and gets its worst value."
            )
        else:
            warn_all(said)
        return report


class _ComputeMetrics:
    def __init__(self, metrics: Metrics | None, options: MetricOptions) -> None:
        self._metrics, self._options = metrics, options
        self._demands = demands_for(metrics, takes_composite=True)
        declared = {name: own for name, own in options.items() if name in DECLARED}
        self._declared = as_options(**declared, takes_composite=True)
        self._unfinished: _Evaluation | None = None
        # What is wrong with the arguments should show now, and not after the first epoch.
        if self._demands.shift and self._declared.shift is None and self._declared.task is None:
            raise shift_is_open()
        Accumulator(metrics, **options)
        if "loss" in self._demands.metrics:
            raise ValueError(
                "Trainer would replace the key 'loss' by its own loss; choose another."
            )

    def __call__(self, eval_pred: Data, compute_result: bool | None = None) -> dict[str, float]:
        """Score all the rows, or with `compute_result` add a batch and at the last score them."""
        evaluation, self._unfinished = self._unfinished, None  # so that an error discards it
        if isinstance(compute_result, Sized):
            raise not_one_pair()
        began, trainer = _running_evaluation()
        if evaluation and (compute_result is None or evaluation.began != began):
            evaluation = None
        for true, predicted in batches_of(eval_pred):
            if evaluation is None:
                layout = self._layout_of(true, predicted, trainer)
                accumulator = Accumulator(self._metrics, **self._options | layout.found)
                evaluation = _Evaluation(began, layout, accumulator)
            evaluation = evaluation.updated(true, predicted)
        assert evaluation is not None
        if compute_result is not None and not compute_result:
            self._unfinished = evaluation
            return {}
        report = evaluation.report()
        metrics = self._demands.metrics or demands_for([*report], takes_composite=True).metrics
        return _for_trainer(report, metrics, is_undefined=evaluation.has_diverged)

    def _layout_of(self, true: Data, predicted: Data, trainer: Data) -> OutputLayout:
        is_direct = getattr(trainer, "compute_metrics", None) is self
        if is_direct and getattr(trainer.args, "predict_with_generate", False):
            raise ValueError(
                "With predict_with_generate=True the predictions are generated tokens, whose "
                "places and padding are not those of the labels. Leave it out to score each token, "
                "or write a compute_metrics that decodes both, and calls this one with the texts."
            )
        is_raw = is_direct and trainer.preprocess_logits_for_metrics is None
        model = getattr(trainer, "model", None)
        return layout_of(true, predicted, self._declared, self._demands, model, is_raw=is_raw)

    def __repr__(self) -> str:
        return f"<compute_metrics of {', '.join(self._demands.metrics) or 'the default metrics'}>"

    def __reduce__(self) -> tuple[Callable[..., object], tuple[Metrics | None]]:
        """A pickle names the public function alone, so it opens in any later release."""
        return partial(compute_metrics, **self._options), (self._metrics,)


def _running_evaluation() -> tuple[list[float], Data]:
    """When the calling Trainer began to evaluate, and that Trainer. It hands over neither.

    The variables of `evaluation_loop` are not read, as that would keep a batch's logits alive.
    """
    names = "Trainer.evaluate", "Trainer.predict"
    calls = [own for name in names if (own := variables_of(name, module="transformers.trainer"))]
    return [call.get("start_time", 0.0) for call in calls], calls[0].get("self") if calls else None


def _for_trainer(
    report: Report, metrics: dict[str, Metric], *, is_undefined: bool
) -> dict[str, float]:
    floats: dict[str, float] = {}
    for key, metric in metrics.items():
        for name, value in _numbers_of(report, key, metric).items():
            name = _with_direction(name, metric)
            if name in floats:
                raise ValueError(
                    f"Two values would have the key {name!r}; pass the metrics as a dict, with "
                    "keys that differ."
                )
            value = math.nan if is_undefined else value
            if math.isnan(value) and has_best(metric):
                value = or_worst(metric, value, NO_OPTIONS)
            floats[name] = one_sided(metric, value)
    return floats


def _numbers_of(report: Report, key: str, metric: Metric) -> dict[str, float]:
    """A metric's value and those of its classes, with their limits."""
    lines: list[tuple[str, list[Hashable], Estimate]] = [(key, [], report[key])]
    lines += [(key, [name], own[key]) for name, own in (report.classes or {}).items() if key in own]
    if metric.target is not None:  # the limits of a value are not those of its distance
        lines = [(f"{key}_off_target", name, Estimate(float(own))) for _, name, own in lines]
    # MLflow's file store cannot hold "f1/cat" beside "f1".
    return as_floats("", lines, "_")


def _with_direction(name: str, metric: Metric) -> str:
    """Trainer takes a key for better when lower if, and only if, it ends in "loss"."""
    is_loss = has_best(metric) and not metric.greater_is_better
    if is_loss == name.endswith("loss"):
        return name
    return f"{name}_loss" if is_loss else f"{name}_score"


@taking_options(WITHOUT_QUERIES, WITHOUT_BOXES, _NO_COLUMNS)
def compute_metrics(
    metrics: Metrics | None = None,
    *,
    per_class: bool = False,
    ci: float | None = None,
    ci_method: CiMethod = "auto",
    n_resamples: int = 1000,
    seed: int = 0,
    bins: Data = None,
    **options: Unpack[Declared],
) -> Callable[..., dict[str, float]]:
    """Make ``compute_metrics`` for Hugging Face's Trainer, with or without ``batch_eval_metrics``.

    It serves classification, regression, tagging, language models and semantic segmentation, which
    the shapes and the metrics tell apart. It picks the logits from a tuple, leaves out the labels
    of -100, and resizes logits to the masks bilinearly. A causal model needs ``shift=True``.

    Parameters
    ----------
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. By default, a set that suits the task.
    per_class : bool, default False
        Also score each class, under keys such as ``f1_cat``.
    ci : float, optional
        The level of the intervals, such as 0.95, whose keys have ``_low`` and ``_high``. By default
        there are none.
    ci_method : {"auto", "bootstrap", "delong"}, default "auto"
        "auto" chooses for each metric, and "bootstrap" always resamples. "delong" gives binary AUC
        the normal interval of R's pROC.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        Seeds the resamples. The same seed gives the same intervals.
    bins : int or array-like, optional
        Computes AUC in fixed memory, from this many bins or from bins with these edges.
    input : {"label", "proba", "score", "logit"}, optional
        What the predictions hold. By default, floats are logits where the truth is classes, unless
        they sum to 1 over the classes. Integers are labels, as from an argmax. One value for each
        label, all within [0, 1], needs it said, unless straight from a model of transformers.
    **options
        What the data means, such as `task`, `labels`, `threshold` and `shift`. ``help()`` lists
        each.

    Returns
    -------
    callable
        What Trainer calls. It returns a new dict of floats, in which a key ends in "loss" exactly
        if lower is better, as Trainer assumes: "brier" has the key ``brier_loss``, and
        "d2_log_loss" ``d2_log_loss_score``. A metric with a target gives its distance from that, as
        ``bias_off_target_loss``. An undefined value becomes the metric's worst, and so does every
        value if a prediction is NaN. It pickles.

    See Also
    --------
    evalkit.Accumulator : Does the same for a loop of your own.
    evalkit.evaluate : Gives the whole report, from what ``trainer.predict`` returns.

    Examples
    --------
    >>> import evalkit as ek
    >>> compute = ek.integrations.transformers.compute_metrics(["accuracy", "error_rate"])
    >>> logits, labels = [[2.0, -1.5], [0.5, 0.1], [-0.3, 1.2], [0.0, 0.7]], [0, 1, 1, 1]
    >>> compute((logits, labels))
    {'accuracy': 0.75, 'error_rate_loss': 0.25}
    """
    if hasattr(metrics, "label_ids"):
        raise TypeError(
            "compute_metrics makes the function that Trainer calls, so give Trainer its result, as "
            'in compute_metrics=compute_metrics() or compute_metrics(["f1"]).'
        )
    own = {"per_class": per_class, "ci": ci, "ci_method": ci_method, "bins": bins}
    return _ComputeMetrics(metrics, {**own, "n_resamples": n_resamples, "seed": seed, **options})
