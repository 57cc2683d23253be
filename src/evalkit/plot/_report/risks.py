"""A binary model's observed and expected events, in all and by band of risk."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..._base.typing import Data
from ..._base.warnings import held_back
from ..._engine.computing import demands_for
from ..._engine.tasks import Task
from ..._inference.design import Design
from ..._results.group_table import format_key
from ..._results.report import Report
from ..._verbs.evaluate import report_of
from ..._verbs.predictions import Predictions
from ..._verbs.risk.risk_result import RiskTable
from ..._verbs.risk.risk_table import N_BANDS, risk_table_of
from .markup import Html, joined, table, tag, value_with_limits

_MEANINGS = {
    "oe_ratio": "The events that happened, over those predicted. Below 1, the risks are too high.",
    "calibration_intercept": "What the log odds lack on average. Below 0, the risks are too high.",
}


class Risks(NamedTuple):
    """One model's metrics of the events in all the rows, and its table."""

    overall: Report
    bands: RiskTable


def find_risks(
    predictions: Predictions,
    tasks: dict[Hashable, Task],
    design: Design,
    clusters: Data,
    time: Data,
) -> dict[Hashable, Risks]:
    """Of each model that gives the probability of a positive class."""
    found, demands = {}, demands_for([*_MEANINGS])
    for name, task in tasks.items():
        if task.problem.task == "binary" and task.problem.prediction in ("proba", "logit"):
            # The metrics that were asked for may need no positive class, and have had their say.
            with suppress(ValueError), held_back():
                found[name] = Risks(
                    report_of(predictions, name, demands, design, None, clusters, time),
                    risk_table_of(predictions, name, N_BANDS, design, clusters, time),
                )
    return found


def risks_section(risks: dict[Hashable, Risks], n_models: int) -> Iterator[Html]:
    """The metrics of all the models side by side, and then each one's table."""
    if not risks:
        return
    yield tag("h2", "Do the risks come true?")
    reports = [own.overall for own in risks.values()]
    lines = (
        [
            joined([key, " ", tag("small", f"{meaning} Best {reports[0]._entries[key].better}.")]),
            *(value_with_limits(report[key]) for report in reports),
        ]
        for key, meaning in _MEANINGS.items()
    )
    names = map(format_key, risks) if n_models > 1 else ["value"]
    yield table(["metric", *names], lines, "calibration")
    yield tag(
        "p",
        "The rows in bands of predicted risk, the highest first. The events that were observed "
        "should be near those expected. Lift is a band's rate over that of all the rows, and "
        "capture the share of all the events that lie in it or above it.",
    )
    for name, own in risks.items():
        if n_models > 1:
            yield tag("h3", format_key(name))
        header, *bands = own.bands._table().lines
        yield table(header, bands, "risks")
