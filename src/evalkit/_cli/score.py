"""`evalkit score`."""

from .._verbs.evaluate import evaluate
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
            (predicted,), keywords = call.predicted, call.keywords
            # Without --ci, only the slices and the report allow for rows that are not independent.
            if options.ci is None and (features or options.html):
                keywords = {**keywords, "clusters": None, "time": None}
            report = evaluate(
                call.true,
                predicted,
                metrics,
                threshold=call.thresholds[0],
                per_class=options.per_class,
                ci=options.ci,
                **keywords,
            )
            if features is not None:
                slices = slices_of_model(call, 0, features, metrics, options.ci)
            write_outputs(
                options,
                lambda: figure.panels_of(report, metrics, call),
                lambda path: write_html(path, options, call, {"": predicted}, features, metrics),
            )
    if options.json:
        described = describe(report) | {"n_ignored": report.n_ignored + inputs.n_ignored}
        print_json(described if slices is None else described | {"slices": describe_slices(slices)})
    else:
        print(*map(wording.text_of, [report, *filter(None, [slices])]), sep="\n\n")
