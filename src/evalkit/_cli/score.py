"""`evalkit score`."""

from .._inference.design import check_sampling
from .._verbs.evaluate import report_of
from .._verbs.predictions import ALONE
from .call import open_call
from .options import TableOptions
from .output import describe, describe_slices, print_json


def run(options: TableOptions) -> None:
    """Print the report on one file, or on a submission."""
    with open_call(options, are_models=False) as (call, wording):
        predictions, by, clusters, time, *_ = call
        demands, design = call.demands, None if options.ci is None else call.design()
        if design is None and not (call.features or options.html):  # which have their own intervals
            check_sampling(None, None, clusters, time)
        report = report_of(
            predictions, ALONE, demands, design, by, clusters, time, per_class=options.per_class
        )
        slices = call.slices(ALONE)
        if options.plot or options.html:
            from .written import panels_of_report, write_outputs  # the plots take long to import

            write_outputs(options, call, lambda: panels_of_report(call, report))
    if options.json:
        described = describe(report) | {"n_ignored": report.n_ignored + call.n_ignored}
        print_json(described if slices is None else described | {"slices": describe_slices(slices)})
    else:
        print(*map(wording.text_of, [report, *filter(None, [slices])]), sep="\n\n")
