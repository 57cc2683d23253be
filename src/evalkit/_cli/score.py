"""`evalkit score`."""

from contextlib import suppress
from dataclasses import replace

from .._engine.computing import for_metrics
from .._inference.design import check_sampling
from .._reading.demands import demands_of
from .._registry import Metric
from .._verbs.evaluate import report_of
from .._verbs.predictions import ALONE
from .._verbs.risk.risk_result import RiskTable
from .._verbs.risk.risk_table import N_BANDS, Bands, as_bands, risk_table_of
from .call import Call, open_call, parse_metrics
from .options import TableOptions
from .output import describe, describe_slices, print_json
from .require import Gate, parse_requirements, with_required
from .wording import Wording


def run(options: TableOptions) -> None:
    """Print the report on one file, or on a submission."""
    wording = Wording(options)
    rules, bands = parse_requirements(options.require, wording), _bands(options.risk_table)
    with wording.applied():
        named = with_required(parse_metrics(options.metrics) or {}, rules)
    # The rules' metrics say what the cells are, as those of --metrics do.
    reading = replace(options, metrics=[*named]) if rules else options
    with open_call(reading, are_models=False) as (call, wording):
        predictions, by, clusters, time, *_ = call
        demands, design = call.demands, None if options.ci is None else call.design()
        if rules and options.metrics is None and (usual := _default_metrics(call)):
            demands = demands_of(with_required(usual, rules))
            call = call._replace(demands=demands_of({}))  # the page and the slices stay the same
        if design is None and not (call.features or options.html or bands):  # which have intervals
            check_sampling(None, None, clusters, time)
        report = report_of(
            predictions, ALONE, demands, design, by, clusters, time, per_class=options.per_class
        )
        risks: RiskTable | None = None
        if bands:
            risks = risk_table_of(predictions, ALONE, bands, call.design(), clusters, time)
        slices = call.slices(ALONE)
        if options.plot or options.html:
            from .written import panels_of_report, write_outputs  # the plots take long to import

            write_outputs(options, call, lambda: panels_of_report(call, report))
    gate = Gate(rules, report, demands.metrics)
    if options.json:
        described = describe(report) | {"n_ignored": report.n_ignored + call.n_ignored}
        if risks is not None:
            columns = risks._columns()
            described["risk_table"] = [dict(zip(columns, own)) for own in zip(*columns.values())]
        if slices is not None:
            described["slices"] = describe_slices(slices)
        print_json(described | gate.described())
    else:
        results = map(wording.text_of, [report, *filter(None, [risks, slices])])
        print(*results, *gate.texts(), sep="\n\n")
    gate.enforce()


def _default_metrics(call: Call) -> dict[str, Metric]:
    """Those of the task that the call's metrics make of the data, or none if it is refused so."""
    task = call.predictions.task(ALONE, call.demands)
    with suppress(ValueError):
        return for_metrics(task, demands_of({})).problem.metrics
    return {}


def _bands(given: list[float] | None) -> Bands | None:
    """One whole number is a count, and any others are edges."""
    if not given:
        return None if given is None else N_BANDS
    try:
        return as_bands(int(given[0]) if len(given) == 1 and given[0].is_integer() else given)
    except ValueError:
        raise ValueError(
            "--risk-table takes a number of bands, up to 10,000, or the risks at which to cut, "
            "as in --risk-table 0.05 0.2."
        ) from None
