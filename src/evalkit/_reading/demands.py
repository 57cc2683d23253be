"""What a set of metrics asks of the data."""

import functools
import math
from typing import NamedTuple

from .._base.typing import Label
from .._inputs.classes import as_label_list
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

    def of_classifier(self) -> "Demands":
        """The demands once the truth is known to be classes, whose scores these metrics read."""
        return self._replace(scores=True) if self.amounts or self.rankings else self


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
