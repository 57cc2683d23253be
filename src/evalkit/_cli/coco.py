"""`evalkit coco`."""

from functools import partial

from .._base.typing import Data, Label
from .._inputs.packing import DOCUMENTS
from .._reading.composite import DEFAULT_METRICS
from .._results.formatting import units_of
from .._results.report import Report
from .._verbs.evaluate import evaluate
from ..detection._coco import from_coco, parse_json
from .call import parse_metrics
from .options import CocoOptions
from .output import describe, print_json
from .require import Gate, parse_requirements, with_required
from .sources import fetch, refuse_two_streams
from .stopping import scratch_folder
from .wording import Wording

_ARGUMENTS = {"y_true": "the truth", "y_pred": "the results"}


def run(options: CocoOptions) -> None:
    """Print COCO's twelve numbers, or the metrics that are named."""
    refuse_two_streams(options.truth, options.results)
    parse = partial(parse_metrics, takes_composite=True)
    rules = parse_requirements(options.require, wording := Wording(options), parse)
    with wording.applied():
        named = parse(options.metrics or DEFAULT_METRICS["detection"])
    metrics = with_required(named or {}, rules)
    wording = Wording(options, metrics, arguments=_ARGUMENTS)
    files = _read(options.truth), _read(options.results)
    with wording.applied():
        truth, found = from_coco(*files)
        report = evaluate(
            truth,
            found,
            metrics,
            task="detection",
            per_class=options.per_class,
            ci=options.ci,
            seed=options.seed,
        )
    gate = Gate(rules, report, metrics)
    if options.json:
        print_json(describe(report, truth.categories) | gate.described())
    else:
        print(*_texts(report, truth.categories, wording), *gate.texts(), sep="\n\n")
    gate.enforce()


def _read(name: str) -> Data:
    with scratch_folder() as folder:
        file = fetch(name, folder / "coco", DOCUMENTS)
        return parse_json(file.path.read_bytes(), file.title)


def _texts(report: Report, names: dict[Label, str], wording: Wording) -> list[str]:
    """The report with every class under its name, where it would show a few by their ids."""
    table, report._classes = report._classes, None
    sections = []
    if table is not None:
        table = table._replace(keys=[names.get(key, key) for key in table.keys])
        sections = table.sections(units_of(report.task), report._entries, len(table.keys))
    return [wording.text_of(report), *map(wording.text_of_section, sections)]
