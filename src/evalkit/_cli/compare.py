"""`evalkit compare`."""

from dataclasses import asdict
from functools import partial

from .. import plot
from .._compare import compare
from .._registry import Metric
from .._results.comparison import Comparison
from . import figure
from .call import Call, parse_metrics, read_call
from .database import open_database
from .inputs import open_inputs
from .options import TableOptions
from .other_class import warn_of_other_class
from .output import Document, print_json
from .wording import in_command_terms, print_result


def run(options: TableOptions) -> None:
    """Print each model's difference from the first, on each metric."""
    with in_command_terms():
        metrics = parse_metrics(options.metrics)
    figure.check_target(options.plot)
    with open_database() as database:
        inputs = open_inputs(database, options)
        if len(inputs.predicted) < 2 or len(inputs.truth) > 1:
            raise ValueError(
                "Name one column with --truth, and two or more with --pred, the baseline first."
            )
        call = read_call(inputs, options, metrics, are_models=True)
        models = {column.name: values for column, values in zip(inputs.predicted, call.predicted)}
        assert options.ci is not None  # this command has a default
        with in_command_terms(inputs):
            metrics = metrics or _first_default(call)
            found = [
                compare(call.true, models, m, ci=options.ci, **call.keywords)
                for m in metrics.values()
            ]
            warn_of_other_class(inputs.predicted, call, metrics)
            if options.plot is not None:
                panels: list[figure.Panel] = [partial(plot.intervals, one) for one in found]
                if not inputs.query and any(m._record.reads_class_scores for m in metrics.values()):
                    panels = figure.panels_of_scores(call.true, models, call.keywords) + panels
                figure.save(panels, options.plot)
    if options.json:
        print_json({"metrics": {one.metric: _describe(one) for one in found}, "ci": options.ci})
    else:
        print_result(*found)


def _first_default(call: Call) -> dict[str, Metric]:
    key, first = next(iter(call.problem().metrics.items()))
    return {key: first}


def _describe(comparison: Comparison) -> Document:
    return {
        "baseline": str(comparison.baseline),
        "scores": dict(comparison.scores),
        "differences": {model: asdict(found) for model, found in comparison.items()},
    }
