"""How a gate fails, and why --fail-if-worse does. Groups do not count."""

import math
import sys
from collections.abc import Hashable, Iterable, Iterator

from .._base.warnings import held_back
from .._core.intervals import FEW
from .._inference.cautions import count_units, thin_data
from .._reading.demands import demands_of
from .._registry import Metric
from .._registry.direction import merit
from .._results.comparison import Comparison
from .call import Call
from .streams import tell


def fail_for(reasons: Iterable[str]) -> None:
    """If there are any, tell them and exit with 1."""
    if listed := "; ".join(reasons):
        tell("failed", f"{listed}.")
        sys.exit(1)


def failures(
    comparison: Comparison, metric: Metric, call: Call, *, has_margin: bool
) -> Iterator[str]:
    """A reason for each model that fails in the comparison's one metric, or cannot be tested."""
    key, scores, baseline = comparison.metric, comparison.scores, comparison.baseline
    if math.isnan(scores[baseline]):
        yield f"{key} is undefined for the baseline {baseline}"
        return
    for model, found in comparison.items():
        scores_worse = merit(metric, scores[model]) < merit(metric, scores[baseline])
        if math.isnan(scores[model]):
            yield f"{key} is undefined for {model}"
        elif found.verdict == "worse" and not has_margin:
            yield f"{model} is worse in {key}"
        elif any(map(math.isnan, (found.difference, found.stderr, found.p_value))):
            yield f"the test of {model} in {key} is undefined"
        elif has_margin:
            if not found.no_worse:
                yield f"{model} may be worse by more than {comparison.margin:g} in {key}"
        elif scores_worse and _are_too_few(call, baseline, {key: metric}):
            yield (
                f"{model} scores worse in {key}, on rows too few to test (add rows, or name the "
                "loss that you accept in --margin)"
            )


def _are_too_few(call: Call, baseline: Hashable, metrics: dict[str, Metric]) -> bool:
    """In all, or by the rule that cautions against their intervals, which knows of classes."""
    with held_back():  # the comparison has said it already
        jobs = call.predictions.jobs(baseline, demands_of(metrics))
        design = call.predictions.design(call.design(), jobs[0].task, call.clusters, call.time)
        return count_units(jobs[0].task, design, None).item() < FEW or any(thin_data(jobs, design))
