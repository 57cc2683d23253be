"""`evalkit coco`."""

import re

from .._evaluate import evaluate
from .._results.display import to_text
from .._results.formatting import units_of
from .._results.report import Report
from .._typing import Data, Label
from .._warnings import held_back, warn
from ..detection._coco import from_coco, parse_json
from .call import parse_metrics
from .files import open_bytes
from .options import CocoOptions
from .output import describe, print_json
from .sources import fetch, refuse_two_streams
from .stopping import scratch_folder
from .wording import in_command_terms, print_result

# What the library says of its arguments, for someone who has only files.
_PHRASES = {
    r"\by_true\b": "the truth",
    r"\by_pred\b": "the results",
    r"pass box_format='\w+' for dicts, or convert them": "convert them",
    r"list them all in (labels=|--labels)": "add them to its categories",
}


def run(options: CocoOptions) -> None:
    """Print COCO's twelve numbers, or the metrics that are named."""
    refuse_two_streams(options.truth, options.results)
    with in_command_terms():
        metrics = parse_metrics(options.metrics, takes_composite=True)
    truth, found = from_coco(_read(options.truth), _read(options.results))
    with in_command_terms(), held_back() as held:
        report = evaluate(
            truth,
            found,
            metrics,
            task="detection",
            per_class=options.per_class,
            ci=options.ci,
            seed=options.seed,
        )
    for message, category in held.items():
        for pattern, replacement in _PHRASES.items():
            message = re.sub(pattern, replacement, message)
        warn(message, category)
    if options.json:
        print_json(describe(report, truth.categories))
    else:
        _print(report, truth.categories)


def _read(name: str) -> Data:
    with scratch_folder() as folder:
        file = fetch(name, folder / "coco")
        with open_bytes(file) as stream:
            return parse_json(stream.read(), str(file))


def _print(report: Report, names: dict[Label, str]) -> None:
    """Print the report with every class under its name, where it would show a few by their ids."""
    table, report._classes = report._classes, None
    sections = []
    if table is not None:
        table = table._replace(keys=[names.get(key, key) for key in table.keys])
        sections = table.sections(units_of(report.task), report._entries, len(table.keys))
    print_result(report, *map(to_text, sections))
