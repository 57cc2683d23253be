"""The result of `compare`: a mapping from model to its difference from the baseline."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from .._base.caching import cached_property
from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Label
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import as_real
from .._registry.direction import better_side
from .difference import (
    Clustering,
    Compared,
    Difference,
    GroupKeys,
    Outcome,
    PairedMethod,
    format_difference,
    format_p,
    greatest_loss,
    note_on_classes,
)
from .display import Printed, Section
from .export import TableColumns, Tabular, key_names
from .formatting import Grid, format_level, format_number
from .group_table import clearest, format_key, format_keys, title_of
from .sizing import Pilot, about, within_reach

_TESTS: dict[PairedMethod, str] = {
    "delong": "DeLong's paired test",
    "mcnemar": "McNemar's exact test",
    "bootstrap": "paired bootstrap",
    "influence": "paired test of the rows' influence",
    "corrected_t": "corrected t test on the folds",
}
_USUAL_POWER, _MOST_POWER = 0.8, 0.9999


class Comparison(Printed, Tabular, Pickled, Mapping[Any, Difference]):
    """Each model but the baseline, with its difference from the baseline in the first metric.

    `compare` returns one. It is a read-only mapping from a model's name to its `Difference`, and it
    prints as tables with a verdict on each model.

    Attributes
    ----------
    metric : str
        The key of the first metric.
    baseline : str
        The name of the first model.
    scores : dict
        Every model's own value of that metric, the baseline's first.
    margin : float
        The greatest loss that still counts as `no_worse`.
    ci : float
        The level of the intervals.
    metrics : dict of str to Comparison
        The comparison on each metric, by its key.
    groups : dict of key to Comparison, or None
        With `by`, the comparison within each group.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"old": [0] * 40, "new": [0, 1] * 20}
    >>> comparison: ek.Comparison = ek.compare([0, 1] * 20, models, ["accuracy", "error_rate"])
    >>> comparison.scores
    {'old': 0.5, 'new': 1.0}
    >>> comparison.metrics["error_rate"]["new"].verdict
    'better'
    """

    _kind = "comparison"
    _units: str | None = None  # what its rows are called, which releases before 0.3 did not store

    def __init__(
        self,
        compared: dict[str, Compared],
        ci: float,
        notes: list[str],
        groups: GroupKeys | None = None,
        scope: tuple[str, Label | None] = ("pooled", None),
        units: str | None = None,
    ) -> None:
        self._units = units
        self._compared, self._groups, self._notes, self._scope = compared, groups, notes, scope
        self.metric, first = next(iter(compared.items()))
        self.ci, self.margin, self._differences = ci, first.margin, first.pooled.differences
        # The names come back as the caller gave them, so Any spares the caller a cast.
        self.scores: dict[Any, float] = first.pooled.scores
        self.baseline = next(iter(self.scores))

    @cached_property
    def metrics(self) -> dict[str, "Comparison"]:
        """The comparison on each metric."""
        return {
            key: Comparison(
                {key: own}, self.ci, self._notes, self._groups, self._scope, self._units
            )
            for key, own in self._compared.items()
        }

    @cached_property
    def groups(self) -> dict[Any, "Comparison"] | None:
        """The comparison within each group."""
        if self._groups is None:
            return None
        return {key: self._of_group(at, key) for at, key in enumerate(self._groups.keys)}

    def _of_group(self, at: int, group: Label) -> "Comparison":
        compared = {
            key: whole._replace(pooled=whole.groups[at], groups=None)
            for key, whole in self._compared.items()
            if whole.groups is not None
        }
        assert self._groups is not None
        title = f"Group: {group!r}, {compared[self.metric].pooled.n_rows:,} {self._groups.units}"
        return Comparison(compared, self.ci, [title], None, ("group", group), self._units)

    def rows_needed(
        self,
        *,
        difference: float | None = None,
        power: float = _USUAL_POWER,
        model: Hashable = None,
    ) -> int:
        """Estimate how many rows in all a new comparison needs to find a difference.

        It takes the rows to come to be like these, and the models to disagree about as much.

        Parameters
        ----------
        difference : float, optional
            The size of the true difference in the first metric. By default the one that was seen,
            which a small pilot gives only roughly.
        power : float, default 0.8
            The chance that the new comparison finds it, at this one's level `ci`. At least 0.5.
        model : name, optional
            The model to plan for. By default, the rows are enough for each.

        Returns
        -------
        int
            The number of rows, queries, questions or images. With clusters, these come in clusters
            of the same mean size. It allows for the number of models.

        Examples
        --------
        >>> import evalkit as ek
        >>> models = {"old": [1, 0] * 10 + [0, 1] * 90, "new": [0, 1] * 92 + [1, 0] * 8}
        >>> ek.compare([0, 1] * 100, models, "accuracy").rows_needed(difference=0.05)
        604
        """
        power = as_real("power", power, 0.5, _MOST_POWER)
        size = None if difference is None else abs(as_real("difference", difference))
        if not isinstance(model, Hashable):
            raise ArgumentError(f"model must be one name, not {model!r:.60}; leave it out for all.")
        own = self._compared[self.metric].pooled
        counts = []
        for name in self if model is None else [model]:
            found = self[name]
            if obstacle := _obstacle(own, found, abs(found.difference) if size is None else size):
                raise ValueError(f"The rows needed for {name!r} cannot be told: {obstacle}.")
            count = self._rows_for(own, found, size or abs(found.difference), power)
            counts.append(within_reach(count, "difference"))
        return max(counts)

    def _rows_for(self, own: Outcome, found: Difference, size: float, power: float) -> int | None:
        pilot = Pilot(own.n_rows or 0, found.stderr, own.clustering)
        return pilot.rows_for_test(found, size, (1 - self.ci) / len(self), power)

    def _verdict(self, key: str, model: Hashable) -> str:
        """The line on one model against the baseline."""
        own = self._compared[key]
        return _verdict_of(key, own, model, self._is_adjusted) + self._to_settle(own, model)

    @property
    def _is_adjusted(self) -> bool:
        return len(self) > 1 or self._scope[0] == "group"

    def _to_settle(self, compared: Compared, model: Hashable) -> str:
        """Any sentence on how many rows an unclear difference needs."""
        own, found = compared.pooled, compared.pooled.differences[model]
        size = abs(found.difference)
        if found.verdict != "unclear" or self._units is None or _obstacle(own, found, size):
            return ""
        if (count := self._rows_for(own, found, size, _USUAL_POWER)) is None:
            return ""
        if count <= (own.n_rows or 0):
            return ""  # the test has allowed for few rows, as the formula does not
        return f" About {about(count)} {self._units} would settle a difference this size."

    def __getitem__(self, model: Hashable) -> Difference:
        if model not in self._differences:
            why = "is the baseline" if model in self.scores else "is not in this comparison"
            raise KeyError(f"{model!r} {why}; the differences are of {listing(list(self), 20)}")
        return self._differences[model]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    def _sections(self) -> list[Section]:
        """For each metric a heading, a table and the verdicts, and then the same of its groups."""
        is_adjusted, has_many = self._is_adjusted, len(self._compared) > 1
        sections: list[Section] = [self._notes] if has_many else []
        for key, own in self._compared.items():
            test = _TESTS[next(iter(own.pooled.differences.values())).method]
            test += ", with Holm's adjustment" * is_adjusted
            heading = [] if has_many else [*self._notes]
            heading += note_on_classes(own.note)
            heading.append(f"Metric: {key}, {_better_side(own)} is better; {test}")
            if own.target is not None:
                heading.append(f"The difference is in the distance from {own.target:g}")
            verdicts = []
            for model in own.pooled.differences:
                verdicts += [self._verdict(key, model), *_against_margin(own, model)]
            sections += [heading, _table(key, own.pooled, self.ci, is_adjusted), verdicts]
            if (groups := self._groups) is not None and own.groups is not None:
                sections.append(_table_of_groups(groups, own.groups, self.ci))
                sections.append([_in_groups(groups, own.groups, m) for m in own.pooled.differences])
        return sections

    def _columns(self) -> TableColumns:
        lines: list[dict[str, Hashable]] = []
        for key, compared in self._compared.items():
            keys = self._groups.keys if self._groups else []
            in_groups = zip((("group", group) for group in keys), compared.groups or ())
            for (scope, group), outcome in [(self._scope, compared.pooled), *in_groups]:
                for model, found in outcome.differences.items():
                    line = {"metric": key, "model": model, "baseline": self.baseline}
                    line |= {"value": outcome.scores[model], **asdict(found)}
                    line |= {"margin": compared.margin, "group": group, "scope": scope}
                    lines.append(line | {"n_rows": outcome.n_rows})
        return {name: [line[name] for line in lines] for name in lines[0]}

    def _key_names(self) -> list[str]:
        return key_names([] if self._groups is None else self._groups.names)

    def _to_stored(self) -> dict[str, Any]:
        metrics = {key: _converted(own._asdict(), _plain) for key, own in self._compared.items()}
        groups = self._groups and tuple(self._groups)
        context = {"ci": self.ci, "notes": self._notes, "scope": self._scope, "units": self._units}
        return {"metrics": metrics, "groups": groups, **context}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Comparison":
        compared = {k: Compared(**_converted(own, _outcome)) for k, own in state["metrics"].items()}
        groups = state["groups"] and GroupKeys(*state["groups"])
        return cls(
            compared, state["ci"], state["notes"], groups, state["scope"], state.get("units")
        )


def _obstacle(own: Outcome, found: Difference, size: float) -> str:
    """Why a pilot does not tell how many rows a difference of this size needs, if it does not."""
    if found.method == "corrected_t":
        return (
            "more rows would train other models; compare the runs' predictions as plain arrays, "
            "np.array(run.oof), to plan a test set for these"
        )
    if own.n_rows is None:
        return "release 0.1 did not store the number of rows; compare the models again"
    if not 0 < found.stderr < math.inf:
        return "these rows show no variation in the difference; run a larger pilot"
    if not 0 < size < math.inf:
        return "no number of rows shows a difference of 0; pass the least difference that matters"
    if found.method == "mcnemar" and size > 1:
        return f"a share cannot differ by {size:g}; pass one point as difference=0.01"
    return ""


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
        value = format_number(outcome.scores[model])
        lines.append([str(model), value, *_numbers(found), *p_values])
    return Grid([line if is_adjusted else line[:-1] for line in lines], "<>>>>>")


def _verdict_of(key: str, compared: Compared, model: Hashable, is_adjusted: bool) -> str:
    """The sentence on one model against the baseline."""
    found, baseline = compared.pooled.differences[model], next(iter(compared.pooled.scores))
    winner, loser = (model, baseline) if found.verdict == "better" else (baseline, model)
    if math.isnan(found.difference) and found.verdict != "unclear":
        return f"{winner} is better than {loser}, whose {key} is undefined."
    if math.isnan(found.difference):
        return f"The data cannot tell {model} from {baseline}: {key} is undefined."
    if found.verdict != "unclear" and math.isinf(compared.pooled.scores[loser]):
        return f"{winner} is better than {loser}, whose {key} is infinite."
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
    clauses, verdicts = [], [own.differences[model].verdict for own in outcomes]
    for verdict in ("better", "worse"):
        if keys := [key for key, own in zip(groups.keys, verdicts) if own == verdict]:
            named = format_keys(keys)
            clauses.append(f"{verdict} in {len(keys):,} of {len(outcomes):,} groups ({named})")
    if not clauses:
        return f"In no single group can the data tell whether {model} is better or worse."
    return f"{model} is {', and '.join(clauses)}."


def _converted(compared: dict[str, Any], convert: Callable[[Any], object]) -> dict[str, Any]:
    """The fields of a `Compared`, with each outcome converted."""
    groups = compared["groups"] and list(map(convert, compared["groups"]))
    return compared | {"pooled": convert(compared["pooled"]), "groups": groups}


def _plain(outcome: Outcome) -> dict[str, Any]:
    differences = {model: found._to_stored() for model, found in outcome.differences.items()}
    clustering = outcome.clustering and tuple(outcome.clustering)
    return outcome._asdict() | {"differences": differences, "clustering": clustering}


def _outcome(state: dict[str, Any]) -> Outcome:
    differences = {model: Difference(**found) for model, found in state["differences"].items()}
    clustering = Clustering(*own) if (own := state.get("clustering")) else None
    return Outcome(state["scores"], differences, state["n_rows"], clustering)


keep_former_names(globals())
