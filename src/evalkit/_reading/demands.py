"""What a set of metrics asks of the data."""

import functools
import math
from typing import NamedTuple

from .._base.messages import say
from .._base.typing import Data, Label, MetricOptions
from .._inputs.class_names import ClassNames, code_of
from .._inputs.classes import as_label_list
from .._inputs.errors import listing
from .._registry import Metric
from .._registry.records import Choice, Record


class Demands(NamedTuple):
    """The metrics by their keys, empty for the default set, and the traits that any has."""

    metrics: dict[str, Metric]
    labels: bool = False
    scores: bool = False  # of classes, probabilities included
    probabilities: bool = False
    values: bool = False
    rankings: bool = False
    ratings: bool = False
    records: bool = False  # a mean over the records of multilabel data
    scale: list[Label] | None = None  # of ratings, where a metric has its own
    amounts: bool = False  # scores, of classes or against amounts: the truth decides which
    threshold: bool = False  # of a metric that reads no labels
    masks: bool = False
    entities: bool = False
    may_be_entities: bool = False  # the default set of tokens, until text shows if it is tags
    boxes: bool = False
    shift: bool = False  # of sequences, it must be said
    grades: bool = False  # of answers, without a truth

    @property
    def classes(self) -> bool:
        """Whether some metric needs the truth to be classes."""
        return self.labels or self.scores

    @property
    def are_built_in(self) -> bool:
        """Whether no metric is a function of the user's own."""
        return all(metric._plan is not None for metric in self.metrics.values())

    def of_classifier(self) -> "Demands":
        """The demands once the truth is known to be classes, whose scores these metrics read."""
        return self._replace(scores=True) if self.amounts or self.rankings else self

    def by_code(self, names: ClassNames | None) -> "Demands":
        """With codes where a built-in metric's own options give classes by their names."""
        if not names:
            return self
        metrics = {key: _by_code(metric, names) for key, metric in self.metrics.items()}
        if all(metrics[key] is metric for key, metric in self.metrics.items()):
            return self
        return self._replace(metrics=metrics, scale=demands_of(metrics).scale)


def _by_code(metric: Metric, names: ClassNames) -> Metric:
    def code(label: Data) -> Data:
        found = code_of(label, names)
        if isinstance(found, str) and not any(isinstance(own, str) for own in names):
            template = "{} asks for the class {!r}, but the classes are {}; use a name or a code."
            raise ValueError(say(template, metric.name, label, listing([*names.values()])))
        return found

    if metric._plan is None:
        return metric
    coded: MetricOptions = {}
    if isinstance(positive := metric._options.get("pos_label"), str):
        coded["pos_label"] = code(positive)
    if (labels := metric._options.get("labels")) is not None:
        listed = as_label_list(labels, fractions=True)
        if any(isinstance(label, str) for label in listed):
            coded["labels"] = [*map(code, listed)]
    choice = metric._choice._replace(options=metric._options | coded)
    return Metric(choice, metric.name) if coded else metric


def demands_of(metrics: dict[str, Metric]) -> Demands:
    """What these metrics together ask of the data."""
    needs, reads, scale = set(), set(), None
    scores = amounts = ratings = records = threshold = False
    for metric in metrics.values():
        record = metric._record
        needs.add(record.needs)
        reads.add(record.reads)
        if record.reads_class_scores:
            scores |= not record.takes_amounts
            amounts |= record.takes_amounts
            threshold |= record.takes_threshold and "threshold" not in metric._options
        records |= metric._plan is not None and metric._plan.is_per_record
        if metric._is_ordinal:
            ratings = True
            if scale is None and metric._options.get("labels") is not None:
                scale = as_label_list(metric._options["labels"], fractions=True)
    return Demands(
        metrics,
        labels="label" in needs,
        scores=scores,
        probabilities="proba" in needs,
        values="value" in needs,
        rankings="ranking" in needs or "grades" in reads,
        ratings=ratings,
        records=records,
        scale=scale,
        amounts=amounts,
        threshold=threshold,
        masks="masks" in reads,
        entities="entities" in reads,
        boxes="boxes" in needs,
        shift="tokens" in reads,
        grades="grade" in needs,
    )


@functools.cache
def demands_of_verb(verb: str) -> Demands:
    """A verb that fits something to scores asks of the data what any metric of scores would."""
    record = Record(verb, lambda *_: math.nan, None, "score", greater_is_better=True)
    return demands_of({verb: Metric(Choice(record, {}), None)})
