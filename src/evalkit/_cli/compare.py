"""`evalkit compare`."""

from dataclasses import asdict

from .._base.warnings import held_back
from .._inputs.errors import listing
from .._inputs.options import as_real
from .._reading.demands import demands_of
from .._registry import Metric, require_direction
from .._results.comparison import Comparison
from .._verbs.compare import comparison_of
from .._verbs.slices.slices_result import Slices
from .call import Call, open_call
from .files import fold
from .gate import fail_for, failures
from .options import TableOptions
from .output import Document, describe_slices, print_json
from .written import panels_of_comparisons, write_outputs


def run(options: TableOptions) -> None:
    """Print each model's difference from the first, on each metric."""
    with open_call(options, are_models=True) as (call, wording):
        tested = call.demands.metrics or first_default(call.unread())
        margins = margins_of(options.margin, list(tested))
        # Each metric is compared as it would be alone, and the first one's reading serves on.
        calls = [call, *(call.unread() for _ in range(len(tested) - 1))]
        found = list(map(_comparison, calls, tested, tested.values(), margins.values()))
        slices = slices_of_models(call)
        for_all = call.unread() if len(tested) > 1 else call
        first = demands_of({found[0].metric: tested[found[0].metric]})
        write_outputs(options, for_all, lambda: panels_of_comparisons(call, first, found))
    if options.json:
        described: dict[str, Document] = {
            "metrics": {one.metric: _describe(one) for one in found},
            "ci": options.ci,
        }
        if slices:
            described["slices"] = {name: describe_slices(own) for name, own in slices.items()}
        print_json(described)
    else:
        of_slices = (f"{name}: {wording.text_of(own)}" for name, own in slices.items())
        print(*map(wording.text_of, found), *of_slices, sep="\n\n")
    if options.fail_if_worse:
        fail_for(
            reason
            for comparison, metric, own in zip(found, tested.values(), calls)
            for reason in failures(comparison, metric, own, has_margin=options.margin is not None)
        )


def slices_of_models(call: Call) -> dict[str, Slices]:
    """Each model's weak slices, if --slices asks for them."""
    models = call.predictions.models
    return {str(name): own for name in models if (own := call.slices(name)) is not None}


def _comparison(call: Call, key: str, metric: Metric, margin: float) -> Comparison:
    require_direction(metric, "compare")
    predictions, by, clusters, time, *_ = call
    demands, margins = demands_of({key: metric}), {key: as_real("margin", margin, 0)}
    return comparison_of(predictions, demands, call.design(), by, clusters, time, margins)


def margins_of(given: float | dict[str, float] | None, keys: list[str]) -> dict[str, float]:
    """Each metric's share of --margin."""
    if not isinstance(given, dict):
        return dict.fromkeys(keys, given or 0.0)
    named = {fold(name): margin for name, margin in given.items()}
    if strays := named.keys() - map(fold, keys):
        raise ValueError(f"--margin has {min(strays)!r}, but the metrics are {listing(keys, 20)}.")
    return {key: named.get(fold(key), 0.0) for key in keys}


def first_default(call: Call) -> dict[str, Metric]:
    """The first of the metrics that suit the first model."""
    with held_back():  # the comparison gives the warnings
        task = call.predictions.task(next(iter(call.predictions.models)), demands_of({}))
    key, first = next(iter(task.problem.metrics.items()))
    return {key: first}


def _describe(comparison: Comparison) -> dict[str, Document]:
    described: dict[str, Document] = {
        "baseline": str(comparison.baseline),
        "scores": dict(comparison.scores),
        "differences": {model: asdict(found) for model, found in comparison.items()},
        "margin": comparison.margin,
    }
    if comparison.groups is not None:
        described["groups"] = [
            {"group": key, **_describe(group)} for key, group in comparison.groups.items()
        ]
    return described
