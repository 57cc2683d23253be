"""The sections of a report, in words for a reader who did not train the model."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence

from ..._registry import Metric
from ..._results.difference import Difference, format_difference
from ..._results.estimate import format_limits
from ..._results.formatting import (
    case_of,
    format_level,
    format_number,
    format_title,
    units_of,
)
from ..._results.group_table import GroupTable, format_key
from ..._results.leaderboard import Leaderboard
from ..._results.report import Report
from ..._verbs.slices.slices_result import MEANINGS, NOTHING_FOUND, Slices
from .._choice import Picture
from .findings import GUESS, MODEL, Findings
from .markup import UNDEFINED, Html, joined, table, tag, value_with_limits
from .pictures import picture_of_groups, picture_of_leaderboard, picture_of_slices

_MEANINGS = {
    "accuracy": "The share of the rows that are predicted right.",
    "auc": "The chance that a positive row scores above a negative one. Guessing gives 0.5.",
    "average_precision": "How often an alarm is right, averaged over all the thresholds.",
    "balanced_accuracy": "Accuracy as if all the classes were equally common.",
    "bias": "By how much the predictions are too high on average.",
    "binary_cross_entropy": "How far each label's probability is from what happened.",
    "box_ap": "How often a detected box is right, averaged over thresholds, overlaps and classes.",
    "brier": "The mean squared distance of the probabilities from what happened.",
    "dice": "How well the predicted and the true region overlap: 0 not at all, 1 exactly.",
    "ece": "How far a stated probability typically is from how often it comes true.",
    "entity_f1": "One number for the precision and recall of whole entities, by span and type.",
    "entity_precision": "Of the predicted entities, the share with the right span and type.",
    "entity_recall": "Of the true entities, the share that are found with their span and type.",
    "error_rate": "The share of the rows that are predicted wrong.",
    "f1": "One number for precision and recall, which is high only if both are.",
    "fpr": "The share of the negative rows that raise a false alarm.",
    "gini": "How well the scores order the rows. Guessing gives 0, and a perfect order 1.",
    "hamming_loss": "The share of all the labels that are wrong.",
    "hit_rate@K": "The share of the queries with a relevant item near the top.",
    "iou": "The overlap of the predicted and the true region, as a share of both together.",
    "log_loss": "How far the probabilities are from what happened. Confident mistakes cost most.",
    "macro_f1": "F1, which joins precision and recall, with every class counting equally.",
    "mae": "The mean size of an error, in the units of what is predicted.",
    "map@K": "How many of the relevant items are near the top, and how near.",
    "mape": "The mean size of an error, as a fraction of the true value.",
    "mcc": "How well predicted and true classes agree. Guessing gives 0, and perfection 1.",
    "mean": "The mean grade, with every question counting equally.",
    "mean_f1": "F1, which joins precision and recall, with every row counting equally.",
    "median_ae": "Half of the errors are smaller than this.",
    "micro_f1": "F1, which joins precision and recall, over all the labels together.",
    "mrr@K": "How near the top the first relevant item is: 1 if first, 0.5 if second.",
    "mse": "The mean squared error, to which large errors add most.",
    "ndcg@K": "How near the top of each list is to the best possible one, which gives 1.",
    "perplexity": "The model is as unsure as it would be among this many equally likely choices.",
    "pass@K": "The chance that at least one of so many answers to a question passes.",
    "precision": "Of the rows that are predicted as a class, the share that truly have it.",
    "precision@K": "The share of the top items that are relevant.",
    "qwk": "How well the ratings agree, with far misses costing most. Guessing gives 0.",
    "r2": "The share of the variation that the model explains. Predicting the mean gives 0.",
    "recall": "Of the rows that truly have a class, the share that the model finds.",
    "recall@K": "The share of the relevant items that are near the top.",
    "rmse": "The typical size of an error, with large ones counting most, in the same units.",
    "selection_rate": "The share of the rows that are predicted positive.",
    "specificity": "The share of the negative rows that are rightly left alone.",
}
# The tables of all the models together have about this many numbers of each kind at most.
_MOST_CELLS = 700
_FEWEST_LINES, _MOST_LINES = 8, 30
_MOST_METRICS_ABREAST = 5
_MOST_CAUTIONS = 12
_MOST_MODELS_IN_WORDS = 3

# The pictures in a list are drawn side by side, once it is known how much room the text leaves.
PagePart = Html | list[Picture]


def meaning_of(metric: Metric) -> str:
    """A sentence, or for a rarer built-in metric the first line of its documentation."""
    record = metric._record
    if record.plan is None:
        return ""
    meaning = _MEANINGS.get(record.name) or (record.function.__doc__ or "").partition("\n")[0]
    return f"{meaning} Negated." if metric._choice.is_negated else meaning


def headline(title: str, found: Findings) -> Iterator[PagePart]:
    """The verdict, and each metric with its interval."""
    first = next(iter(found.reports.values()))
    assert first.ci is not None
    yield tag("h1", title)
    yield tag("p", format_title(first.task, first.n_rows), class_="faint")
    yield tag("div", *(tag("p", sentence) for sentence in _verdicts(found)), class_="verdict")
    if found.board is not None:
        yield from _leaderboard(found, found.board)
    yield _cards(found, first) if len(found.reports) == 1 else _models_side_by_side(found)
    yield tag(
        "p",
        f"Each range is a {format_level(first.ci)} interval: on more data of the same kind, the "
        "value would very likely lie within it."
        + " The predictions were made out of fold, and training anew would add more doubt."
        * bool(found.n_repeats),
        class_="faint",
    )
    if len(found.reports) > 1 and found.comparison is not None:
        yield from _differences(found)


def _verdicts(found: Findings) -> Iterator[str]:
    comparison, report = found.comparison, found.reports[found.leader]
    key = next(iter(found.metrics)) if comparison is None else comparison.metric
    if comparison is not None and len(found.reports) > 1:
        if found.board is not None:
            yield found.board._verdict()
        for model in comparison if len(found.reports) <= _MOST_MODELS_IN_WORDS else ():
            yield comparison._verdict(key, model)
        if found.n_folds:
            yield (
                f"The test goes by the {found.n_folds:,} folds of a cross-validation. It judges "
                "the ways of training, and allows for the luck of the training rows."
            )
    else:
        name = MODEL if len(found.reports) == 1 else format_key(found.leader)
        value = f"{format_number(report[key])} ({format_limits(report[key])})"
        sentence = f"The {key} of {name} is {value if report[key] == report[key] else 'undefined'}."
        if comparison is not None:
            opening = "The data cannot tell that from"
            if (verdict := comparison[MODEL].verdict) != "unclear":
                opening = f"That is {verdict} than"
            sentence += (
                f" {opening} giving every row the same prediction ({found.guess}), which scores "
                f"{format_number(comparison.scores[GUESS])}"
            )
            if found.n_folds:
                own = format_number(comparison.scores[MODEL])
                sentence += f" on average over the {found.n_folds:,} folds, to the model's {own}"
            sentence += "."
        yield sentence
    yield from _flaws(found)
    for model, slices in found.slices.items():
        if model == found.leader or len(found.slices) <= _MOST_MODELS_IN_WORDS:
            yield _first_slice(found, model, slices)


def _leaderboard(found: Findings, board: Leaderboard) -> Iterator[PagePart]:
    yield tag("h2", "Leaderboard")
    by_folds = f" Values are means over the {found.n_folds:,} folds." * bool(found.n_folds)
    yield tag(
        "p",
        "On other data the order could change. Each model's true rank lies in its range, and those "
        f"whose range starts at 1 may be the best.{by_folds}",
    )
    header, *lines = ([name, rank, *cells] for rank, name, *cells in board._table().lines)
    yield table(header, lines, "leaderboard")
    yield [picture_of_leaderboard(board)]
    yield tag("h2", "Each metric")
    if len(board) > len(found.reports):
        shown = f"the baseline and the {len(found.reports) - 1} best of the others"
        yield tag("p", f"From here on, the page shows {shown}.")


def _probabilities_of(found: Findings, model: Hashable) -> str:
    if len(found.reports) == 1:
        return "Its probabilities"
    return f"The probabilities of {format_key(model)}"


def _flaws(found: Findings) -> Iterator[str]:
    for model, flaws in found.flaws.items():
        subject, sentences = _probabilities_of(found, model), []
        if flaws.bias:
            sentences.append(f"{subject} are {flaws.bias}.")
        is_said = bool(found.guess) and next(iter(found.metrics)) == flaws.key
        if flaws.constant_loss is not None and not is_said:
            sentences.append(
                f"{'They' if sentences else subject} are worse than a constant's, the shares of "
                f"the classes: the {flaws.key} is {format_number(flaws.loss)} against "
                f"{format_number(flaws.constant_loss)}."
            )
        if sentences:
            yield " ".join([*sentences, "Calibrate them before they are used as probabilities."])


def _first_slice(found: Findings, model: Hashable, slices: Slices) -> str:
    name = "It" if len(found.reports) == 1 else format_key(model)
    if not slices.slices:
        return f"{name} has no weak slice by {slices.metric} that these features could show."
    first = slices.slices[0]
    those = f"on those {first.n_rows:,} {slices._units}"
    detail = (
        f"the {slices.metric} is {format_number(first.value)} {those}, and "
        f"{format_number(first.rest)} on the rest"
    )
    if first.kind == "wrong":
        if first.predicted is not None:
            predicted, observed = first._shares()
            detail = f"they average {predicted} {those}, and {observed} is observed"
        subject = _probabilities_of(found, model)
        return f"{subject} are wrong where {first.rule}. They are {first._finding()}: {detail}."
    sentence = f"{name} does worst where {first.rule}: {detail}."
    if first.kind == "hard":
        sentence += " Those rows are merely hard: nothing shows its probabilities to be off there."
    return sentence


def _explained(found: Findings, report: Report, key: str) -> str:
    entry = report._entries[key]
    side = "" if entry.better == "neither" else f"{entry.better.capitalize()} is better."
    note = f"({entry.note})" if entry.note else ""
    meaning = re.sub(r"\brow(?=s?\b)", case_of(report.task), meaning_of(found.metrics[key]))
    return " ".join(filter(None, [meaning, side, note]))


def _cards(found: Findings, report: Report) -> Html:
    cards = (
        tag(
            "div",
            key,
            " ",
            tag("b", format_number(value) if value == value else "undefined"),
            " ",
            tag("small", format_limits(value) if value == value else ""),
            tag("p", _explained(found, report, key)),
            class_="card",
            data_metric=key,
        )
        for key, value in report.items()
    )
    return tag("div", *cards, class_="cards")


def _models_side_by_side(found: Findings) -> Html:
    reports = list(found.reports.values())
    lines = (
        [
            joined([key, " ", tag("small", _explained(found, reports[0], key))]),
            *(value_with_limits(report[key]) for report in reports),
        ]
        for key in found.metrics
    )
    return table(["metric", *map(format_key, found.reports)], lines, "metrics")


def _differences(found: Findings) -> Iterator[PagePart]:
    comparison = found.comparison
    assert comparison is not None
    yield tag("h2", f"Against {format_key(comparison.baseline)}")
    where = f"on the same {units_of(found.reports[found.leader].task)}"
    if found.n_folds:
        where = (
            f"as the mean over the {found.n_folds:,} folds, which can differ from what the pooled "
            "values above give. The test allows for the training rows that the folds share"
        )
    yield tag(
        "p",
        f"Each model's value minus that one's, {where}. Unclear means that chance could explain "
        "the difference, and not that there is none.",
    )
    lines = (
        [
            key if own._compared[key].target is None else f"{key}, distance from its target",
            *map(_difference, own.values()),
        ]
        for key, own in comparison.metrics.items()
    )
    yield table(["metric", *map(format_key, comparison)], lines, "differences")


def _difference(gap: Difference) -> Html:
    verdict = tag("span" if gap.verdict == "unclear" else "b", str(gap.verdict))
    if math.isnan(gap.difference):
        return joined([UNDEFINED, " ", verdict])
    size, limits = format_difference(gap.difference, gap.low, gap.high)
    return joined([size, " ", verdict, " ", tag("small", limits)])


def _of_each_model(found: Findings) -> Iterator[tuple[Hashable, list[PagePart]]]:
    """Each model, with a heading if there are several."""
    for name in found.reports:
        yield name, [tag("h3", format_key(name))] if len(found.reports) > 1 else []


def _parts_table(report: Report, parts: GroupTable, n_models: int, kind: str) -> Iterator[PagePart]:
    most = min(max(_MOST_CELLS // (n_models * len(parts.estimates)), _FEWEST_LINES), _MOST_LINES)
    shown, notes = parts.choose(report._entries, most)
    keys = list(parts.estimates)
    n_tables = math.ceil(len(keys) / _MOST_METRICS_ABREAST)
    width = math.ceil(len(keys) / n_tables)
    for some in (keys[start : start + width] for start in range(0, len(keys), width)):
        lines = (
            ["…", *[""] * (len(some) + 1)]
            if at is None
            else [
                format_key(parts.keys[at]),
                f"{parts.n_rows[at]:,}",
                *(value_with_limits(parts.estimates[key].at(at)) for key in some),
            ]
            for at in shown
        )
        yield table([parts.title(), units_of(report.task), *some], lines, kind)
    yield from (tag("p", f"{note}.", class_="faint") for note in notes)


def pictures(found: Findings) -> Iterator[PagePart]:
    """The plots that suit the task."""
    if not found.pictures:
        return
    yield tag("h2", "In pictures")
    if (case := case_of(task := found.reports[found.leader].task)) != "row":
        yield tag("p", f"These pool the {case}s of all the {units_of(task)}.")
    if found.n_repeats > 1:
        yield tag("p", f"These show the mean of {found.n_repeats:,} repeats' predictions.")
    yield found.pictures


def classes(found: Findings) -> Iterator[PagePart]:
    """Each class against the rest."""
    if found.reports[found.leader]._classes is None:
        return
    yield tag("h2", "Each class")
    yield tag("p", "How well each class is told from the others. A rare class has wide intervals.")
    for name, heading in _of_each_model(found):
        yield from heading
        if (parts := found.reports[name]._classes) is not None:
            yield from _parts_table(found.reports[name], parts, len(found.reports), "classes")


def groups(found: Findings) -> Iterator[PagePart]:
    """Each group, and which differ from the largest by more than chance."""
    if found.reports[found.leader]._groups is None:
        return
    yield tag("h2", "Each group")
    yield tag("p", "The same metrics within each group. Small groups differ by chance alone.")
    yield [picture_of_groups(found)]
    for name, heading in _of_each_model(found):
        report = found.reports[name]
        assert report._groups is not None
        yield from heading
        yield from _parts_table(report, report._groups, len(found.reports), "groups")
        if len(report._groups.keys) > 1:
            gaps = report.gaps()
            header, *lines = gaps._table(next(iter(gaps))).lines
            yield table(header, lines, "gaps")
            clear = [gaps._conclusion(key) for key in gaps if gaps._clear(key)]
            largest = format_key(gaps.reference)
            nothing = f"The data cannot tell any group from the largest, {largest}."
            yield tag("ul", *(tag("li", sentence) for sentence in clear or [nothing]))


def slices(found: Findings) -> Iterator[PagePart]:
    """The rules for the rows on which each model does worse."""
    if not found.slices:
        return
    yield tag("h2", "Weak slices")
    yield tag(
        "p",
        "Kinds of rows on which the model errs more than on the rest. Each was found on some of "
        "the rows and confirmed on others, so it is unlikely to be chance: the smaller p, the less "
        "so.",
    )
    for name, heading in _of_each_model(found):
        own = found.slices[name]
        yield from heading
        for kind in own._by_kind():
            yield tag("p", MEANINGS.get(kind, "Such rows may simply be harder to predict."))
            header, *lines = own._table(kind).lines
            yield table(header, lines, "slices")
        if not own.slices:
            yield tag("p", NOTHING_FOUND)
        notes = [f"By {own.metric}", *own._notes]
        yield tag("p", " ".join(f"{note}." for note in notes), class_="faint")
    if found.slices[found.leader].slices:
        yield [picture_of_slices(found)]


def method(found: Findings, cautions: Sequence[str]) -> Iterator[PagePart]:
    """How the data was read, and any warnings."""
    if cautions:
        yield tag("h2", "Cautions")
        yield tag("ul", *(tag("li", text) for text in cautions[:_MOST_CAUTIONS]))
    notes = dict.fromkeys(
        note
        if all(note in r._notes for r in found.reports.values())
        else f"{note} (for {format_key(name)})"
        for name, report in found.reports.items()
        for note in report._notes
    )
    limit = (
        "The intervals allow for which rows happened to be tested, but not for data that changes"
    )
    yield tag("h2", "How this was measured")
    yield tag("ul", *(tag("li", f"{note}.") for note in [*notes, limit]))
