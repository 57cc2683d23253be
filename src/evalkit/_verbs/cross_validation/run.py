"""What a cross-validation knows of its predictions, so that any verb can read them as it did."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from typing import Any

import numpy as np

from ..._base.caching import cached_property
from ..._base.messages import say
from ..._base.typing import Array, Data, InputKind, Label
from ..._engine.jobs import Job, MeanOfJobs
from ..._engine.row_options import on_rows
from ..._inputs.containers import as_array, is_sparse
from ..._inputs.indicators import holds_collections
from ..._inputs.labels import Coded, distinct
from ..._inputs.pairing import Named
from ..._inputs.tables import take_rows
from ..._reading.demands import Demands
from ..._reading.estimators import DECISIONS, PREDICTIONS, PROBABILITIES
from ..._reading.observations import Picked
from ..._reading.options import Options, Source, as_options
from ..._registry import SERIES, Metric, options_of, without_data
from ..._registry.first_defaults import first_defaults
from ..folds import Folds, from_packed
from .histories import Past, lacks_history
from .outputs import mean_of_repeats
from .scoring import TestedRows, options_for
from .target import Target

# The rest of it serves only the fits.
_STORED_OF_TARGET = ("task", "model_kind", "classes", "positive", "is_long")


@dataclass(frozen=True, eq=False)
class Run:
    """The folds, the side columns of all the rows, and what the models gave for the tested ones.

    `rows` and `fold_ids` have an entry for each test of a row, in the order of the rows, and so has
    each method's array in `outputs`. `oof` comes from `method`, and has each tested row once.

    The truth is the caller's to keep: `truth` is its fingerprint, and `beside` has it only while it
    is scored.
    """

    target: Target
    folds: Folds
    kind_of_folds: str
    n_repeats: int
    rows: Array
    fold_ids: Array
    sizes: list[int]  # the rows or queries that each fold tests
    n_trained: list[int] | None  # and trains on, which release 0.1 did not store
    metrics: dict[str, Metric]
    is_weighted: bool
    weights: Array | None
    queries: Array | None
    groups: Array | None
    times: Array | None
    truth: int | None
    beside: Sequence[Named] = ()
    outputs: dict[str, Data] = field(default_factory=dict)
    method: str = PREDICTIONS
    oof: Data = None

    @cached_property
    def tested(self) -> Array:
        """A mask of the rows that some fold tests."""
        return np.bincount(self.rows, minlength=self.folds.n_rows) > 0

    @cached_property
    def n_tested(self) -> int:
        """How many rows, or queries, are tested."""
        if self.queries is None:
            return int(np.count_nonzero(self.tested))
        return len(distinct(self.queries[self.tested]))

    @property
    def has_overlaps(self) -> bool:
        """Whether the caller's own folds test some row twice. `repeats` tests each as often."""
        return len(self.rows) > self.n_repeats * int(np.count_nonzero(self.tested))

    @property
    def coded_folds(self) -> Coded:
        """The fold of each test."""
        return Coded(list(range(len(self.sizes))), self.fold_ids)

    @property
    def scored_class(self) -> Label | None:
        """The class that `oof` scores, where that is one column."""
        is_scores = self.oof.ndim == 1 and self.oof.dtype.kind == "f"
        return self.target.positive if is_scores else None

    @property
    def kind(self) -> InputKind | None:
        """What `oof` holds, where the method or the caller has said so."""
        known: dict[str, InputKind] = {PROBABILITIES: "proba", DECISIONS: "score"}
        return known.get(self.method, self.target.options.input)

    @cached_property
    def has_reversed_labels(self) -> bool:
        """Whether `oof` is labels, which as scores would rise for the negative class."""
        classes, oof = self.target.classes or [], self.oof
        if self.kind is not None or self.target.positive not in sorted(classes)[:-1]:
            return False
        return oof.ndim == 1 and oof.dtype.kind != "f" and set(oof.tolist()) <= set(classes)

    def refuse_overlaps(self, wanted: str) -> None:
        """Refuse what needs one prediction for each row, if there are several."""
        if self.has_overlaps:
            raise ValueError(
                f"folds tests some rows more than once, so there is no {wanted}; read folds, mean "
                "and std, or use folds that test each row once."
            )

    def require_weights(self) -> None:
        """Refuse to score a weighted run without its weights, which 0.2 did not store."""
        if self.is_weighted and self.weights is None:
            raise ValueError("The run was weighted, and is scored anew; pass sample_weight too.")

    def under(self, declared: Options) -> "Run":
        """The run with the caller's options in place of its own."""
        if not (chosen := declared.chosen()):
            return self
        own, known = self.target.options, self.kind
        if known is not None and chosen.pop("input", known) != known:
            raise ValueError(
                say("The run's predictions are of {input}; leave out {input!s}.", input=known)
            )
        options = as_options(**own.declared() | chosen, source=own.source)
        return replace(self, target=self.target._replace(options=options))

    def options_of_oof(self, demands: Demands) -> Options:
        """How some metrics read `oof`, or `test_pred`."""
        target = self.target
        if target.model_kind == "regressor" and not (demands.metrics or target.is_long):
            return target.options.of_values()  # though its own metrics may have rounded them
        if self.method == PREDICTIONS and self.outputs and self.outputs[PREDICTIONS].ndim == 2:
            target = target._replace(model_kind=None)  # one column of those is the positive class's
        options = options_for(target, self.method, self.oof, demands)
        if self.has_reversed_labels and options.task != "regression":
            return replace(options, input="label")
        # Metrics of scores leave a margin's 0 without a use.
        if demands.metrics and not demands.labels and options.task != "regression":
            return replace(options, threshold=self.target.options.threshold)
        return options

    def on_tests(self, at: slice = slice(None)) -> TestedRows:
        """Some of the tests, with their outputs."""
        if not self.outputs:
            raise ValueError(
                "This run was stored by release 0.2 or before, without each prediction of the rows "
                "that it tests twice; cross-validate again, or read its pooled, mean and oof."
            )
        self.require_weights()
        rows, fold_ids = self.rows[at], self.fold_ids[at]
        outputs = {m: own if at == slice(None) else own[at] for m, own in self.outputs.items()}
        has_twice = len(rows) > np.count_nonzero(self.tested)
        return self.on_rows(rows, outputs, fold_ids if has_twice else None)

    def on_rows(
        self, rows: Array, outputs: dict[str, Data], fold_ids: Array | None = None
    ) -> TestedRows:
        """Some rows with their outputs. A query counts anew in each of the folds that test it."""
        if (queries := self.queries) is not None:
            queries = queries[rows].astype(np.int64)
            queries = queries if fold_ids is None else queries * len(self.folds) + fold_ids
        truth, weights = self.beside[0], None if self.weights is None else self.weights[rows]
        picked = Picked(rows, self.folds.n_rows, truth)
        return TestedRows(take_rows(truth[1], rows), weights, queries, outputs, self.target, picked)

    def metrics_on(self, metrics: dict[str, Metric], at: slice = slice(None)) -> dict[str, Metric]:
        """The metrics for some of the tests."""
        rows, fold_ids = self.rows[at], self.fold_ids[at]
        return {
            key: self.metric_on(metric, (train for train, _ in self.folds), rows, fold_ids)
            for key, metric in metrics.items()
        }

    def metric_on(
        self, metric: Metric, trains: Iterable[Array], rows: Array, fold_ids: Array
    ) -> Metric:
        """A metric with its per-row options cut to some rows, and with their folds' histories."""
        is_new = all(own is not metric for own in self.metrics.values())
        if is_new and lacks_history(metric) and metric._options.get(SERIES) is None:
            # The key of the run's own metric has its options, but not its series.
            alike = (own for own in self.metrics.values() if identity(own) == identity(metric))
            metric = next(filter(lacks_history, alike), metric)
        if (past := self.past_of(metric)) is not None:
            return past.metric_for(trains, rows, fold_ids)
        return on_rows(metric, self.folds.n_rows, rows, self.beside)

    def past_of(self, metric: Metric) -> Past | None:
        """The truth in the order of time, for a metric whose history the folds must supply."""
        if lacks_history(metric) and metric not in self._pasts:
            self._pasts[metric] = Past(metric, self.beside, self.times)
        return self._pasts.get(metric)

    @cached_property
    def _pasts(self) -> dict[Metric, Past]:
        return {}

    def pooled_jobs(self, metrics: dict[str, Metric]) -> list[Job]:
        """Each metric on all the tested rows, and with repeats the mean of their own values."""
        if self.n_repeats == 1:
            return list(self.on_tests().jobs(self.metrics_on(metrics)).values())
        repeats = [slice(at, None, self.n_repeats) for at in range(self.n_repeats)]
        each = [self.on_tests(at).jobs(self.metrics_on(metrics, at)) for at in repeats]
        return [MeanOfJobs([own[key] for own in each]) for key in metrics]

    def averaged(self) -> "Run":
        """The run with each row's mean or vote over the repeats as its one prediction."""
        n, first = self.n_repeats, slice(None, None, self.n_repeats)
        outputs = {m: mean_of_repeats(own, n, m, self.target) for m, own in self.outputs.items()}
        rows, fold_ids = self.rows[first], self.fold_ids[first]
        return replace(self, n_repeats=1, rows=rows, fold_ids=fold_ids, outputs=outputs)

    def folds_of_tested(self) -> Folds:
        """The first repeat's folds among the tested rows, for what is fitted to `oof` in turn.

        Each trains only on rows that its model was trained on, so a backtest's first has none and
        is left out.
        """
        place = self.tested.cumsum() - 1
        first = islice(self.folds, len(self.folds) // self.n_repeats)
        pairs = ((place[train[self.tested[train]]], place[test]) for train, test in first)
        return Folds(int(place[-1]) + 1, [(train, test) for train, test in pairs if len(train)])

    def to_stored(self) -> dict[str, Any]:
        """Plain data. A function of the caller's own is left out, since it may not pickle."""
        state = {own.name: getattr(self, own.name) for own in fields(self)}
        options = self.target.options
        return state | {
            "target": {name: getattr(self.target, name) for name in _STORED_OF_TARGET},
            "options": options.chosen(),
            "source": options.source._asdict(),
            "folds": (self.folds.n_rows, self.folds.packed_trains()),
            "metrics": {key: own for key, own in self.metrics.items() if own._plan is not None},
        }

    @classmethod
    def from_stored(cls, state: dict[str, Any]) -> "Run":
        """The run that `to_stored` gave this of."""
        state = dict(state)
        chosen = dict(state.pop("options"))
        if isinstance(names := chosen.get("labels"), dict):
            chosen |= {"labels": list(names), "class_names": names}
        options = Options(**chosen, source=Source(**state.pop("source")))
        state["target"] = Target(options, strata=np.empty(0), **state["target"])
        n_rows, trains = state["folds"]
        state["folds"] = from_packed(n_rows, trains, state["rows"], state["fold_ids"])
        return cls(**state)


def identity(metric: Metric, without: Collection[str] = ()) -> str:
    """A text that is equal for a metric under any of its names. A user's own goes by its name."""
    if metric._plan is None:
        return f"{metric.name}, one's own"
    options = sorted(
        without_data(metric._record, options_of(metric._record) | metric._options).items()
    )
    options = [option for option in options if option[0] not in without]
    return f"{metric._choice.prefix}{metric._record.name}{options}"


def first_identity(metric: Metric) -> str:
    """That under release 0.1, of a metric that only the folds had the history to score."""
    later = first_defaults(metric._record) if metric._record.is_scaled_by_history else {}
    return identity(metric, later.keys() - metric._options.keys())


def fingerprint(y: Data) -> int | None:
    """A checksum of the values, whatever their container or dtype; None if sparse or ragged."""
    if is_sparse(y) or holds_collections(y):
        return None
    values = as_array(y, "y").ravel()
    if values.dtype.kind in "biuf" or isinstance(values.item(0), (int, float, np.number)):
        with np.errstate(all="ignore"):
            # Adding 0 turns -0.0 into 0.0, which has other bytes.
            return zlib.crc32((values.astype(np.float32) + 0).tobytes())
    return zlib.crc32("\0".join(map(str, values.tolist())).encode(errors="replace"))
