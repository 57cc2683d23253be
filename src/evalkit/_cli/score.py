"""`evalkit score`."""

from .._evaluate import evaluate
from . import figure
from .call import parse_metrics, read_call
from .database import open_database
from .inputs import open_inputs
from .options import TableOptions
from .other_class import warn_of_other_class
from .output import describe, print_json
from .wording import in_command_terms, print_result


def run(options: TableOptions) -> None:
    """Print the report on one file, or on a submission."""
    with in_command_terms():
        metrics = parse_metrics(options.metrics)
    figure.check_target(options.plot)
    with open_database() as database:
        inputs = open_inputs(database, options)
        call = read_call(inputs, options, metrics, are_models=False)
        with in_command_terms(inputs):
            (predicted,) = call.predicted
            report = evaluate(
                call.true,
                predicted,
                metrics,
                threshold=call.thresholds[0],
                ci=options.ci,
                **call.keywords,
            )
            warn_of_other_class(inputs.predicted, call, metrics)
            if options.plot is not None:
                figure.save(figure.panels_of(report, metrics, call), options.plot)
    if options.json:
        print_json(describe(report) | {"n_ignored": report.n_ignored + inputs.n_ignored})
    else:
        print_result(report)
