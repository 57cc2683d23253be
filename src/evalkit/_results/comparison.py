"""The result of `compare`: a mapping from model to its difference from the baseline."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from .._base.caching import cached_property
from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Label
from .._inputs.errors import listing
from .comparison_text import sections_of
from .difference import Compared, Difference, GroupKeys, Outcome
from .display import Printed, Section
from .export import TableColumns, Tabular, key_names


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

    def __init__(
        self,
        compared: dict[str, Compared],
        ci: float,
        notes: list[str],
        groups: GroupKeys | None = None,
        scope: tuple[str, Label | None] = ("pooled", None),
    ) -> None:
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
            key: Comparison({key: compared}, self.ci, self._notes, self._groups, self._scope)
            for key, compared in self._compared.items()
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
        return Comparison(compared, self.ci, [title], None, ("group", group))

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
        is_adjusted = len(self) > 1 or self._scope[0] == "group"
        return sections_of(self._compared, self._groups, self._notes, self.ci, is_adjusted)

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
        context = {"ci": self.ci, "notes": self._notes, "scope": self._scope}
        return {"metrics": metrics, "groups": groups, **context}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Comparison":
        compared = {k: Compared(**_converted(own, _outcome)) for k, own in state["metrics"].items()}
        groups = state["groups"] and GroupKeys(*state["groups"])
        return cls(compared, state["ci"], state["notes"], groups, state["scope"])


def _converted(compared: dict[str, Any], convert: Callable[[Any], object]) -> dict[str, Any]:
    """The fields of a `Compared`, with each outcome converted."""
    groups = compared["groups"] and list(map(convert, compared["groups"]))
    return compared | {"pooled": convert(compared["pooled"]), "groups": groups}


def _plain(outcome: Outcome) -> dict[str, Any]:
    differences = {model: found._to_stored() for model, found in outcome.differences.items()}
    return outcome._asdict() | {"differences": differences}


def _outcome(state: dict[str, Any]) -> Outcome:
    differences = {model: Difference(**found) for model, found in state["differences"].items()}
    return Outcome(state["scores"], differences, state["n_rows"])


keep_former_names(globals())
