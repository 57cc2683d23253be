"""The task of sequences whose tags spell entities, each of which is then a case."""

from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from .._base.caching import cached_property
from .._base.messages import say
from .._base.typing import Array, Label
from .._core.case_rows import CaseLabels
from .._core.digests import count_equal
from .._core.entities import RULES, Entities, Spans, find_entities, pair_entities
from .._core.parts.summaries import CheckedRows
from .._inputs.class_names import named
from .._inputs.errors import listing, numbering_rows_as, reject
from .._inputs.labels import Coded, decode, positions
from .._inputs.masks import Cases
from .._inputs.ragged import owners
from .._inputs.tags import NO_TYPE, OUTSIDE, Scheme, Tag, as_tag
from .._inputs.weights import UNWEIGHTED
from .._reading.arguments import CodedArgument
from .._reading.observations import Observations
from .._reading.observing_composite import as_observations
from .._reading.options import NO_OPTIONS
from .._reading.problem import Problem
from .._registry import Metric
from .classification import OneLabel
from .composite import CaseJob, Nesting, pairs_of
from .elements import Elements
from .jobs import BuiltInJob, Job

_NO_TAG = say(
    'tags are "O" or like "B-PER" and "I-PER". If it marks tokens that are not to be scored, '
    "pass {ignore_label}"
)


class _TaggedSide(NamedTuple):
    """The truth or the prediction: each token's label as it is shown, and each label's tag."""

    name: str
    labels: Coded
    tags: list[Tag]


class _Reading(NamedTuple):
    """The entities under one scheme, and their spans as rows with one label."""

    true: Entities
    predicted: Entities
    spans: Spans
    task: OneLabel
    rows: CaseLabels


class Tagging(Elements):
    """Its classes are the types of entities. The digest has kept the tokens in their order."""

    def __init__(self, problem: Problem, observations: Observations) -> None:
        super().__init__(problem, observations)
        self._readings: dict[Scheme | None, _Reading] = {}

    def _job(self, key: str) -> Job:
        metric = self.problem.metrics[key]
        if not self.has_values_by_class(metric):
            return super()._job(key)
        found = self._reading_for(metric)
        self._check_types(metric)
        return CaseJob(BuiltInJob(key, found.task), self, Nesting(found.spans.lengths, None))

    def rows(self, key: str) -> CheckedRows:
        metric = self.problem.metrics[key]
        is_of_entities = self.has_values_by_class(metric)
        return self._reading_for(metric).rows if is_of_entities else super().rows(key)

    def check_batch(self) -> None:
        """Refuse what is no tag. A batch may weigh nothing, or have no token."""
        (digest,) = self.digests
        if (cases := digest.values or digest.choices) is not None and len(cases.true):
            seen = replace(self.observations, weights=UNWEIGHTED, contents=[digest])
            _ = Tagging(self.problem, seen)._sides

    def has_values_by_class(self, metric: Metric) -> bool:
        return metric._record.reads == "entities"

    def classes(self) -> list[Label]:
        """The types of the entities on either side."""
        found = {name for own in self._all_readings for name in own.rows.classes}
        return sorted(found - {NO_TYPE})

    def rows_by_class(self) -> tuple[Array, Coded]:
        classes, rows, codes = self.classes(), [], []
        for lengths, true, _ in (own.spans for own in self._all_readings):
            places = np.array(positions(true.classes, classes))[true.codes]
            rows.append(owners(lengths)[places >= 0])
            codes.append(places[places >= 0])
        return pairs_of(np.concatenate(rows), Coded(classes, np.concatenate(codes)))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """How many entities there are, and how many a strict scheme has left out."""
        lines = []
        for scheme, (true, predicted, *_) in zip(self._schemes, self._all_readings):
            title = "Entities" if scheme is None else f"Entities by {scheme}"
            lines.append(f"{title}: {len(true.first):,} true, {len(predicted.first):,} predicted")
            if true.n_ill_formed or predicted.n_ill_formed:
                lines.append(
                    f"Ill-formed by {scheme}, so left out: {true.n_ill_formed:,} true, "
                    f"{predicted.n_ill_formed:,} predicted"
                )
        return (*lines, *super().notes)

    @cached_property
    def _counted(self) -> Cases:
        """Merged, which resamples faster, unless a function of the user's own reads them."""
        may_merge = self.problem.demands.are_built_in
        return count_equal(self._in_order) if may_merge else self._in_order

    @property
    def _in_order(self) -> Cases:
        cases = self.whole.values or self.whole.choices
        assert cases is not None
        assert cases.counts is None
        return cases

    @property
    def _schemes(self) -> list[Scheme | None]:
        metrics = filter(self.has_values_by_class, self.problem.metrics.values())
        return list(dict.fromkeys(map(self._scheme_of, metrics)))

    def _scheme_of(self, metric: Metric) -> Scheme | None:
        own: Scheme | None = metric._options.get("scheme", self.problem.options.scheme)
        return own

    @property
    def _all_readings(self) -> list[_Reading]:
        return list(map(self._reading, self._schemes))

    def _reading_for(self, metric: Metric) -> _Reading:
        return self._reading(self._scheme_of(metric))

    def _reading(self, scheme: Scheme | None) -> _Reading:
        if scheme not in self._readings:
            lengths, weights, types = self._in_order.lengths, self.observations.weights, self._types
            true, predicted = (
                find_entities(side.tags, side.labels.codes, lengths, types, scheme)
                for side in self._sides
            )
            spans = pair_entities(true, predicted, lengths, types)
            cases = Cases(spans.lengths, spans.true.codes, spans.predicted.codes)
            seen = as_observations(cases, weights)
            seen.true, seen.predicted = map(CodedArgument, spans[1:], ("y_true", "y_pred"))
            problem = Problem(NO_OPTIONS, self.problem.demands, "multiclass", "label", rule="given")
            task = OneLabel(problem, seen)
            rows = CaseLabels(task.label_rows, spans.lengths, None, weights)
            self._readings[scheme] = _Reading(true, predicted, spans, task, rows)
        return self._readings[scheme]

    @cached_property
    def _types(self) -> list[str]:
        return sorted({NO_TYPE, *(tag.type for side in self._sides for tag in side.tags)})

    @cached_property
    def _sides(self) -> tuple[_TaggedSide, _TaggedSide]:
        """Predicting the ignored label, or a listed one that is no tag, marks no entity."""
        options, tokens = self.problem.options, self.with_labels(self._in_order)
        with self._naming_sequences():
            rows = tokens.label_rows
        outside = {options.ignore_label, *(options.labels or ())}
        predicted = Coded(rows.classes, rows.predicted)
        sides = self._side("y_true", rows.truth, set()), self._side("y_pred", predicted, outside)
        for scheme, side in product(filter(None, self._schemes), sides):
            self._check_scheme(side, scheme)
        return sides

    def _side(self, name: str, labels: Coded, outside: set[Label | None]) -> _TaggedSide:
        shown = Coded(named(labels.classes, self.problem.options.class_names), labels.codes)
        tags = [as_tag(label) for label in shown.classes]
        is_bad = [not (tag or label in outside) for tag, label in zip(tags, labels.classes)]
        self._refuse(name, shown, is_bad, "a label that is no tag", _NO_TAG)
        return _TaggedSide(name, shown, [tag or OUTSIDE for tag in tags])

    def _check_scheme(self, side: _TaggedSide, scheme: Scheme) -> None:
        prefixes = RULES[scheme].prefixes
        is_bad = [tag.prefix not in prefixes for tag in side.tags]
        remedy = f"its prefixes are {', '.join(prefixes)}, so name the tags' own scheme, or none"
        self._refuse(side.name, side.labels, is_bad, f"a tag that {scheme} lacks", remedy)

    def _refuse(self, name: str, labels: Coded, is_bad: list[bool], what: str, remedy: str) -> None:
        if any(is_bad) and (marks := np.array(is_bad)[labels.codes]).any():
            with self._naming_sequences():
                reject(name, decode(labels), marks, what, remedy)

    def _naming_sequences(self) -> AbstractContextManager[None]:
        return numbering_rows_as(owners(self._in_order.lengths), "sequence")

    def _check_types(self, metric: Metric) -> None:
        """Refuse `types` that miss one only by a prefix or by case. Others may just not occur."""
        given = metric._options.get("types")
        picked, found = [] if given is None else list(given), self._types[1:]
        known = {name.casefold() for name in found}
        for name in sorted(set(picked).difference(found)):
            if (as_tag(name) or Tag("", name)).type.casefold() in known:
                raise ValueError(
                    f"types holds {name!r}, but the types are {listing(found)}; spell it as they "
                    "are, without a prefix."
                )
