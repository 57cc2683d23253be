"""A comparison as tables, and as sentences that say what to conclude."""

import math
from collections.abc import Hashable, Iterator, Mapping

from .._registry.direction import better_side
from .difference import (
    Compared,
    Difference,
    GroupKeys,
    Outcome,
    PairedMethod,
    format_difference,
    format_p,
    greatest_loss,
)
from .display import Section
from .formatting import Grid, format_level, format_number
from .group_table import clearest, format_key, format_keys, title_of

_TESTS: dict[PairedMethod, str] = {
    "delong": "DeLong's paired test",
    "mcnemar": "McNemar's exact test",
    "bootstrap": "paired bootstrap",
    "influence": "paired test of the rows' influence",
    "corrected_t": "corrected t test on the folds",
}


def sections_of(
    compared: Mapping[str, Compared],
    groups: GroupKeys | None,
    notes: list[str],
    level: float,
    is_adjusted: bool,
) -> list[Section]:
    """For each metric a heading, a table and the verdicts, and then the same of its groups."""
    sections: list[Section] = [notes] if len(compared) > 1 else []
    for key, own in compared.items():
        test = _TESTS[next(iter(own.pooled.differences.values())).method]
        test += ", with Holm's adjustment" * is_adjusted
        heading = [] if len(compared) > 1 else [*notes]
        heading += [f"Classes: {own.note}"] if own.note else []
        heading.append(f"Metric: {key}, {_better_side(own)} is better; {test}")
        if own.target is not None:
            heading.append(f"The difference is in the distance from {own.target:g}")
        verdicts = [
            sentence
            for model in own.pooled.differences
            for sentence in (verdict_of(key, own, model, is_adjusted), *_against_margin(own, model))
        ]
        sections += [heading, _table(key, own.pooled, level, is_adjusted), verdicts]
        if groups is not None and own.groups is not None:
            sections.append(_table_of_groups(groups, own.groups, level))
            sections.append([_in_groups(groups, own.groups, m) for m in own.pooled.differences])
    return sections


def _better_side(compared: Compared) -> str:
    return better_side(compared.greater_is_better, compared.target)


def _numbers(found: Difference) -> list[str]:
    return format_difference(found.difference, found.low, found.high)


def _table(key: str, outcome: Outcome, level: float, is_adjusted: bool) -> Grid:
    baseline, score = next(iter(outcome.scores.items()))
    lines = [
        ["model", key, "difference", f"{format_level(level)} interval", "p", "adjusted p"],
        [str(baseline), format_number(score), "baseline", "", "", ""],
    ]
    for model, found in outcome.differences.items():
        p_values = map(format_p, (found.p_value, found.p_adjusted))
        lines.append(
            [str(model), format_number(outcome.scores[model]), *_numbers(found), *p_values]
        )
    return Grid([line if is_adjusted else line[:-1] for line in lines], "<>>>>>")


def verdict_of(key: str, compared: Compared, model: Hashable, is_adjusted: bool) -> str:
    """The sentence on one model against the baseline."""
    found, baseline = compared.pooled.differences[model], next(iter(compared.pooled.scores))
    winner, loser = (model, baseline) if found.verdict == "better" else (baseline, model)
    if math.isnan(found.difference) and found.verdict != "unclear":
        return f"{winner} is better than {loser}, whose {key} is undefined."
    if math.isnan(found.difference):
        return f"The data cannot tell {model} from {baseline}: {key} is undefined."
    text = format_p(found.p_adjusted)
    p = "adjusted " * is_adjusted + (f"p {text}" if "<" in text else f"p = {text}")
    if found.verdict == "unclear":
        return f"The data cannot tell whether {model} or {baseline} is better ({p})."
    gap = format_number(abs(found.difference))
    side = _better_side(compared) if compared.target is None else f"nearer to {compared.target:g}"
    return f"{winner} is better than {loser}: its {key} is {gap} {side} ({p})."


def _against_margin(compared: Compared, model: Hashable) -> Iterator[str]:
    found, margin = compared.pooled.differences[model], compared.margin
    if not margin or math.isnan(found.difference):
        return
    if found.no_worse:
        yield f"The interval rules out that {model} is worse by more than the margin of {margin:g}."
    else:
        loss = format_number(greatest_loss(found.low, found.high, compared.greater_is_better))
        yield f"{model} may be worse by up to {loss}, which is more than the margin of {margin:g}."


def _table_of_groups(groups: GroupKeys, outcomes: list[Outcome], level: float) -> Grid:
    """Of many lines, those with the clearest differences are shown."""
    every = [
        (key, outcome.n_rows, model, found)
        for key, outcome in zip(groups.keys, outcomes)
        for model, found in outcome.differences.items()
    ]
    shown = clearest([found.p_value for *_, found in every])
    header = [title_of(groups.names), groups.units, "model", "difference"]
    lines = [[*header, f"{format_level(level)} interval", "adjusted p", "verdict"]]
    for key, n_rows, model, found in (every[at] for at in shown):
        outcome = format_p(found.p_adjusted), str(found.verdict)
        lines.append([format_key(key), f"{n_rows:,}", str(model), *_numbers(found), *outcome])
    if n_hidden := len(every) - len(shown):
        lines.append([f"{n_hidden:,} less clear", *[""] * 6])
    return Grid(lines, "<><>>><")


def _in_groups(groups: GroupKeys, outcomes: list[Outcome], model: Hashable) -> str:
    clauses = []
    for verdict in ("better", "worse"):
        keys = [
            k for k, own in zip(groups.keys, outcomes) if own.differences[model].verdict == verdict
        ]
        if keys:
            named = format_keys(keys)
            clauses.append(f"{verdict} in {len(keys):,} of {len(outcomes):,} groups ({named})")
    if not clauses:
        return f"In no single group can the data tell whether {model} is better or worse."
    return f"{model} is {', and '.join(clauses)}."
