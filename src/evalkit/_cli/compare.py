"""`evalkit compare`."""

import sys
from dataclasses import asdict
from functools import partial

from .. import plot
from .._inputs.errors import listing
from .._registry import Metric
from .._results.comparison import Comparison
from .._verbs.compare import compare
from . import figure
from .call import Call, parse_metrics, read_call
from .cells import Values
from .database import open_database
from .files import fold
from .gate import failures
from .inputs import open_inputs
from .options import TableOptions
from .output import Document, print_json
from .streams import tell
from .targets import check_outputs, write_outputs
from .weak_spots import describe_slices, read_features, slices_of_model, write_html
from .wording import Wording


def run(options: TableOptions) -> None:
    """Print each model's difference from the first, on each metric."""
    with Wording(options).applied():
        metrics = parse_metrics(options.metrics)
    check_outputs(options)
    with open_database() as database:
        inputs = open_inputs(database, options)
        if len(inputs.predicted) < 2 or len(inputs.truth) > 1:
            raise ValueError(
                "Name one column with --truth, and two or more with --pred, the baseline first."
            )
        wording = Wording(options, metrics, inputs)
        with wording.applied():
            call = read_call(inputs, options, metrics, are_models=True)
        models = {column.name: values for column, values in zip(inputs.predicted, call.predicted)}
        assert options.ci is not None  # this command has a default
        features = read_features(inputs)
        with wording.applied():
            slices = {
                name: slices_of_model(call, number, features, metrics, options.ci)
                for number, name in enumerate(models)
                if features is not None
            }
            tested = metrics or _first_default(call)
            margins = _margins(options.margin, list(tested))
            thresholds = call.thresholds_by_name(models)
            test = partial(compare, call.true, models, threshold=thresholds, ci=options.ci)
            found = [test(m, margin=margins[key], **call.keywords) for key, m in tested.items()]
            write_outputs(
                options,
                lambda: _panels(call, models, tested, found),
                lambda path: write_html(path, options, call, models, features, metrics),
            )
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
        failed = [
            reason
            for comparison, metric in zip(found, tested.values())
            for reason in failures(comparison, metric, call, has_margin=options.margin is not None)
        ]
        if failed:
            tell("failed", f"{'; '.join(failed)}.")
            sys.exit(1)


def _panels(
    call: Call, models: dict[str, Values], metrics: dict[str, Metric], found: list[Comparison]
) -> list[figure.Panel]:
    panels: list[figure.Panel] = [partial(plot.intervals, one) for one in found]
    if call.keywords["query"] or not any(m._record.reads_class_scores for m in metrics.values()):
        return panels
    return figure.panels_of_scores(call.true, models, call.keywords) + panels


def _margins(given: float | dict[str, float] | None, keys: list[str]) -> dict[str, float]:
    if not isinstance(given, dict):
        return dict.fromkeys(keys, given or 0.0)
    named = {fold(name): margin for name, margin in given.items()}
    if strays := named.keys() - map(fold, keys):
        raise ValueError(f"--margin has {min(strays)!r}, but the metrics are {listing(keys, 20)}.")
    return {key: named.get(fold(key), 0.0) for key in keys}


def _first_default(call: Call) -> dict[str, Metric]:
    key, first = next(iter(call.task().problem.metrics.items()))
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
