"""`evalkit trec`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from .._base.messages import AmbiguousInputError
from .._base.typing import MetricOptions
from .._base.warnings import held_back
from .._core.query_rows import DEEPEST
from .._inputs.errors import listing
from .._inputs.options import as_real
from .._reading.demands import demands_of
from .._registry import Metric, metric, options_of
from .._results.formatting import Grid, format_number
from .._verbs.evaluate import report_of
from .._verbs.predictions import ALONE, as_predictions
from .call import DEFAULT_LEVEL, Call, metric_names
from .options import TrecOptions
from .output import describe, print_json
from .require import Gate, Requirement, parse_requirements, with_required
from .sources import refuse_two_streams
from .streams import tell
from .targets import check_outputs
from .trec_files import ByDocument, read_by_document, with_every_document_ranked
from .wording import Wording

_DEFAULTS = "map ndcg_cut_10 recip_rank P_10 recall_100"
# trec_eval's measures with a cut-off, and those of a whole ranking.
_CUT = {"map_cut": "map", "ndcg_cut": "ndcg", "P": "precision", "recall": "recall"}
_CUT |= {"success": "hit_rate"}
_WHOLE = {"map": "map", "ndcg": "ndcg", "recip_rank": "mrr"}
_WITH_CUTS = re.compile(rf"\b({'|'.join(_CUT)})[._](\d+(?:,\d+)*)\b", re.IGNORECASE)
_QUERIES_TO_TELL = 20
_PADDED_NUMBER = re.compile(r"0*(0|[1-9]\d*)(?:\.0+)?")
_ARGUMENTS = {"y_true": "the judgements", "y_pred": "the run"}


class _JudgedRuns(NamedTuple):
    """The judgements of the queries that count, and the runs by name, each with all of those."""

    judgements: ByDocument
    runs: dict[str, ByDocument]
    n_ignored: int  # the judged queries that no run has


def run(options: TrecOptions) -> None:
    """Print trec_eval's numbers for one run, or a leaderboard of several."""
    refuse_two_streams(options.qrels, *options.runs)
    is_alone = len(options.runs) == 1
    if len(set(options.runs)) < len(options.runs):
        raise ValueError("A run is named twice; name each once.")
    if not is_alone and (options.require or options.per_query):
        flag = "--require" if options.require else "--per-query"
        raise ValueError(f"{flag} is for one run; give the command each run by itself.")
    parse = partial(_measures, min_grade=options.min_grade)
    rules = parse_requirements(options.require, wording := Wording(options), parse)
    with wording.applied():
        metrics = with_required(parse(options.metrics or [_DEFAULTS]), rules)
    check_outputs(options)
    judgements, runs, n_ignored = _read(options)
    wording = Wording(options, metrics, arguments=_ARGUMENTS)
    with wording.applied():
        predictions = as_predictions(
            judgements,
            runs[options.runs[0]] if is_alone else runs,
            {"ties": "trec"},
            argument="y_pred" if is_alone else "runs",
            n_models="one" if is_alone else "several",
        )
    level, demands = DEFAULT_LEVEL if options.ci is None else options.ci, demands_of(metrics)
    call = Call(predictions, None, None, None, level, options.seed, demands, n_ignored)
    if is_alone:
        _print_report(options, call, wording, rules)
    else:
        _print_leaderboard(options, call, wording)


def _print_report(
    options: TrecOptions, call: Call, wording: Wording, rules: Sequence[Requirement]
) -> None:
    metrics = call.demands.metrics
    with wording.applied():
        design = None if options.ci is None else call.design()
        report = report_of(call.predictions, ALONE, call.demands, design)
        if options.plot or options.html:
            from .written import panels_of_report, write_outputs  # the plots take long to import

            write_outputs(options, call, lambda: panels_of_report(call, report))
        of_queries = _of_queries(call) if options.per_query else None
    gate = Gate(rules, report, metrics)
    if options.json:
        described = describe(report) | {"n_ignored": call.n_ignored} | gate.described()
        if of_queries is not None:
            described["queries"] = {query: {**own} for query, own in of_queries.items()}
        print_json(described)
    else:
        texts = [wording.text_of(report)]
        if of_queries is not None:
            lines = [[q, *map(format_number, own.values())] for q, own in of_queries.items()]
            grid = Grid([["query", *metrics], *lines], "<" + ">" * len(metrics))
            texts.append(wording.text_of_section(grid))
        print(*texts, *gate.texts(), sep="\n\n")
    gate.enforce()


def _print_leaderboard(options: TrecOptions, call: Call, wording: Wording) -> None:
    from .leaderboard import describe_leaderboard, leaderboard_of_call  # slow to import
    from .written import panels_of_leaderboard, write_outputs

    with wording.applied():
        board = leaderboard_of_call(call)
        write_outputs(options, call, lambda: panels_of_leaderboard(board))
    if options.json:
        print_json(describe_leaderboard(board) | {"n_ignored": call.n_ignored})
    else:
        print(wording.text_of(board))


def _of_queries(call: Call) -> dict[str, dict[str, float]]:
    queries = list(call.predictions.truth)
    with held_back():  # the report has said it already
        groups = report_of(call.predictions, ALONE, call.demands, None, queries).groups
    assert groups is not None
    return {str(query): dict(own) for query, own in groups.items()}


def _measures(given: Sequence[str], min_grade: float) -> dict[str, Metric]:
    """Metrics by trec_eval's names or by ours, with its rules wherever a name leaves them open."""
    as_real("--min-grade", min_grade, 0, above=True)
    found = {}
    for key, name in _translated(given):
        try:
            own = metric(name)
        except ValueError:
            if "@" in name:
                raise
            own = None
        if own is None or own.needs != "ranking":
            raise ValueError(
                f"--metrics has {key!r}; name {', '.join(_WHOLE)}, one of {', '.join(_CUT)} with a "
                "cut-off as in P_10, or a metric at K such as mrr@10."
            )
        rules: MetricOptions = {"empty": "zero", "denominator": "relevant"}
        if "gain" not in (taken := options_of(own._record)):  # gains are the grades at any level
            rules["min_grade"] = min_grade
        open_rules = {k: v for k, v in rules.items() if k in taken and k not in own._options}
        found[key] = metric(own, name=key, **open_rules)
    return found


def _translated(given: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each measure's key, and our name for it. P.5,10 is two of them."""

    def one_by_one(found: re.Match[str]) -> str:
        return " ".join(f"{found[1]}_{k}" for k in found[2].split(","))

    cut = {name.lower(): (name, own) for name, own in _CUT.items()}
    for text in metric_names([_WITH_CUTS.sub(one_by_one, own) for own in given]):
        if found := _WITH_CUTS.fullmatch(text):
            theirs, ours = cut[found[1].lower()]
            yield f"{theirs}_{found[2]}", f"{ours}@{found[2]}"
        elif text.lower() in _WHOLE:
            yield text.lower(), f"{_WHOLE[text.lower()]}@{DEEPEST}"
        else:
            yield text, text


def _read(options: TrecOptions) -> _JudgedRuns:
    judgements = read_by_document(options.qrels, "grade", options.encoding)
    judgements = {query: judgements[query] for query in sorted(judgements) if judgements[query]}
    if fractions := [grade for own in judgements.values() for grade in own.values() if grade % 1]:
        raise ValueError(
            f"{options.qrels} has the grade {fractions[0]:g}, and grades are whole numbers; name "
            "the judgements first, and then the runs."
        )
    runs = {name: read_by_document(name, "score", options.encoding) for name in options.runs}
    for name, own in runs.items():
        _check_ids(judgements, own, options.qrels, name)
    n_judged = len(judgements)
    if not options.complete:
        judgements = {q: own for q, own in judgements.items() if any(q in r for r in runs.values())}
        for name, own in runs.items():
            if lacking := [query for query in judgements if query not in own]:
                raise AmbiguousInputError(
                    f"{name} lacks judged queries that another run has ({listing(lacking, 3)}), so "
                    "their means would be over different ones; pass --complete to score them 0."
                )
        if n_ignored := n_judged - len(judgements):
            count = f"{n_ignored:,} of the {n_judged:,} judged queries"
            tell("note", f"Left out for being in no run, unless --complete: {count}")
    empty: ByDocument = {query: {} for query in judgements}
    runs = {name: empty | with_every_document_ranked(own) for name, own in runs.items()}
    return _JudgedRuns(judgements, runs, n_judged - len(judgements))


def _check_ids(judgements: ByDocument, scored: ByDocument, qrels: str, name: str) -> None:
    """Refuse ids that the two files spell differently, which would quietly count as others."""
    _refuse_respelled(judgements, scored, "query", qrels, name)
    shared = [query for query in judgements if query in scored]
    if not shared:
        raise ValueError(
            f"{qrels} has the queries {listing(list(judgements), 3)}, and {name} none of them but "
            f"{listing(list(scored), 3)}; pass the judgements of this run's queries."
        )
    for query in shared[:_QUERIES_TO_TELL]:
        _refuse_respelled(judgements[query], scored[query], "document", qrels, name)
    if all(judgements[query].keys().isdisjoint(scored[query]) for query in shared):
        tell("note", f"No document of {name} is judged; do its ids have the form of {qrels}'s?")


def _refuse_respelled(
    judged: Mapping[str, object], scored: Mapping[str, object], noun: str, qrels: str, name: str
) -> None:
    """Numbers lose their leading zeros, and gain a .0, on their way through a spreadsheet."""

    def numbers(own: Mapping[str, object], other: Mapping[str, object]) -> dict[str, str]:
        matches = (_PADDED_NUMBER.fullmatch(key) for key in own if key not in other)
        return {found[1]: found[0] for found in matches if found}

    ours, theirs = numbers(judged, scored), numbers(scored, judged)
    if same := min(ours.keys() & theirs.keys(), default=None):
        raise AmbiguousInputError(
            f"{qrels} has the {noun} {ours[same]!r} and {name} has {theirs[same]!r}, which would "
            "not match; spell the ids alike in both."
        )
