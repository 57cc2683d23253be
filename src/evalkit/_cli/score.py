"""`evalkit score`."""

from .._inference.design import check_sampling
from .._reading.demands import demands_of
from .._verbs.evaluate import report_of
from .._verbs.predictions import ALONE
from . import figure
from .call import parse_metrics, read_call
from .database import open_database
from .inputs import open_inputs
from .options import TableOptions
from .output import describe, print_json
from .targets import check_outputs, write_outputs
from .weak_spots import describe_slices, read_features, slices_of_model, write_html
from .wording import Wording


def run(options: TableOptions) -> None:
    """Print the report on one file, or on a submission."""
    with Wording(options).applied():
        metrics = parse_metrics(options.metrics)
    check_outputs(options)
    with open_database() as database:
        inputs = open_inputs(database, options)
        wording = Wording(options, metrics, inputs)
        with wording.applied():
            call = read_call(inputs, options, metrics, are_models=False)
        features, slices = read_features(inputs), None
        with wording.applied():
            predictions, by, clusters, time, *_ = call
            demands, design = demands_of(metrics or {}), None
            if options.ci is not None:
                design = call.design()
            elif not (features or options.html):  # which have intervals of their own
                check_sampling(None, None, clusters, time)
            report = report_of(
                predictions, ALONE, demands, design, by, clusters, time, per_class=options.per_class
            )
            if features is not None:
                slices = slices_of_model(call, ALONE, features, demands)
            write_outputs(
                options,
                lambda: figure.panels_of_report(call, demands, report),
                lambda path: write_html(path, call, features, demands),
            )
    if options.json:
        described = describe(report) | {"n_ignored": report.n_ignored + inputs.n_ignored}
        print_json(described if slices is None else described | {"slices": describe_slices(slices)})
    else:
        print(*map(wording.text_of, [report, *filter(None, [slices])]), sep="\n\n")
