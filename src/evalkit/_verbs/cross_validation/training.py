"""Fit every fold, and gather what the models predict."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.progress import advance, progress_bar
from ..._base.typing import Array, Data, Label
from ..._engine.tasks import in_order_of_quantiles
from ..._inputs.classes import positive_class
from ..._inputs.errors import listing, prefixed
from ..._inputs.tables import length_of
from ..._inputs.weights import Weights
from ..._reading.arguments import Argument
from ..._reading.estimators import Model, gives_scores
from ..._reading.model_outputs import method_for
from ..._results.formatting import count_of
from ..tuning.fitted import require_weight
from .fitting import Fold, Training, fit_folds, refit
from .outputs import FoldOutputs, OutputMean, best_method, read_outputs
from .rounds import Stopping, watched_metric
from .run import Run
from .splits import Structure
from .target import Target

_MOST_SCORES_OF_IDS = 250_000_000


class FoldPredictions(NamedTuple):
    """The reading that the fits settled, each method's output on the tested rows, and the rest."""

    target: Target
    outputs: dict[str, Data]
    of_new_rows: Array | None
    models: list[Model]
    best_rounds: list[int]
    n_capped: int
    remarks: list[str]


class Fitter:
    """One cross-validation's checked arguments."""

    def __init__(
        self, training: Training, weights: Weights, structure: Structure, run: Run
    ) -> None:
        self.training, self._weights, self.target = training, weights, run.target
        self._structure, self._run = structure, run
        self.folds, self._metrics = run.folds, run.metrics
        self._is_backtest = structure.clock is not None or run.folds.walk_forward
        for metric in run.metrics.values():  # a history that cannot be had costs no fit
            run.past_of(metric)

    def _plan(self, patience: int | None, stop_on: str, seed: int) -> Iterator[Fold]:
        target = self.target
        for number, (train, test) in enumerate(self.folds):
            stopping, watched = None, test
            if patience is not None and stop_on == "inner":
                with _naming(f"fold {number}"):
                    train, watched = self._structure.for_stopping(train, seed)
                require_weight(self._weights, watched, f"the rows that fold {number} stops on")
            require_weight(self._weights, train, f"the training rows of fold {number}")
            require_weight(self._weights, test, f"the test rows of fold {number}")
            classes = list(target.classes_in(train))
            if patience is not None:
                key, metric = watched_metric(self._metrics, target)
                metric = self._run.metric_on(metric, [train], watched, np.zeros_like(watched))
                rows = self._run.on_rows(watched, {})._replace(target=target)
                stopping = Stopping(key, metric, patience, watched, rows, classes)
            yield Fold(number, train, test, classes, stopping)

    @progress_bar("Cross-validating", 1)
    def predict(
        self, patience: int | None, stop_on: str, seed: int, n_jobs: int | None
    ) -> FoldPredictions:
        """Fit the folds, and read their outputs as they come."""
        training, target = self.training, self.target
        _refuse_scores_of_ids(training.model, len(target.seen), self.folds.n_rows)
        if patience is not None or self._weights.has_zero:
            # Planning may refuse a fold, so go through them all before the first fit.
            for _ in self._plan(patience, stop_on, seed):
                pass
        # The folds of a backtest lack the latest rows, which matter most to the new ones.
        refits = self._is_backtest and training.X_test is not None
        of_folds = training._replace(X_test=None) if refits else training
        fits = fit_folds(of_folds, self._plan(patience, stop_on, seed), n_jobs)
        by_method, average = defaultdict(list), None
        unseen: dict[Label, None] = {}  # in order, the classes tested in a fold that lacked them
        models, best_rounds, n_capped = list[Model](), [], 0
        for number, (fit, test) in enumerate(zip(fits, self.folds.tests())):
            with _naming(f"fold {number}"):
                outputs = self._read(fit.outputs, fit.classes, len(test))
                if fit.new_outputs is not None:
                    average = self._with_new_rows(average, fit.new_outputs, fit.classes)
            if not number:
                self._settle_reading(outputs)
                target = self.target
            trained = set(fit.classes)
            unseen |= dict.fromkeys(c for c in target.classes_in(test) if c not in trained)
            for method, output in outputs.items():
                by_method[method].append(output)
            # Refuse a metric whose method the model lacks now, and not after the last fold.
            has_threshold = target.options.threshold is not None
            pairs = fit.outputs.has_pairwise_decisions
            for own in self._metrics.values():
                method_for(own, outputs, has_threshold=has_threshold, has_pairwise_decisions=pairs)
            models.append(fit.model)
            if fit.best_round is not None:
                best_rounds.append(fit.best_round)
            n_capped += fit.is_capped
            advance(1 / len(self.folds))
        pooled = {
            method: self.folds.pool(found)[1]
            for method, found in by_method.items()
            if len(found) == len(self.folds)
        }
        remarks = []
        if (copies := self._structure.copies) is not None:
            n_copies = self.folds.n_rows - len(copies.classes)
            remarks.append(f"Copies of other rows, each kept in its original's fold: {n_copies:,}")
        if unseen:
            remarks.append(f"Tested in a fold that never trained on it: {listing([*unseen])}")
        if best_rounds:
            key, _ = watched_metric(self._metrics, target)
            remarks += _stopping_remarks(key, best_rounds, stop_on)
        if refits:
            classes = list(target.classes_in(np.arange(self.folds.n_rows)))
            n_rounds = best_rounds[np.argmax(self.folds.training_sizes())] if best_rounds else None
            new_outputs = refit(training, classes, n_rounds)
            with _naming("the fit to all the rows"):
                average = self._with_new_rows(None, new_outputs, classes)
            length = "" if n_rounds is None else f", of {count_of(n_rounds, 'round')}"
            remarks.append(f"test_pred: from one more fit{length}, to all the rows")
        of_new_rows = None if average is None else average.result()
        return FoldPredictions(target, pooled, of_new_rows, models, best_rounds, n_capped, remarks)

    def _read(self, fit: FoldOutputs, classes: list[Label], n_rows: int) -> dict[str, Data]:
        """Named quantiles are put in order first, as an array keeps no names."""
        metrics = self._metrics.values()
        by_method = {m: in_order_of_quantiles(metrics, own) for m, own in fit.by_method.items()}
        return read_outputs(fit._replace(by_method=by_method), self.target, classes, n_rows)

    def _with_new_rows(
        self, average: OutputMean | None, fit: FoldOutputs, classes: list[Label]
    ) -> OutputMean:
        new = self._read(fit, classes, length_of(self.training.X_test, "X_test"))
        average = average or OutputMean(best_method(new), self.target)
        average.add(new[best_method(new)])
        return average

    def _settle_reading(self, outputs: dict[str, Data]) -> None:
        """Settle or refuse what one column of predictions leaves open, after the first fold."""
        target, output = self.target, outputs[best_method(outputs)]
        if output.ndim > 1:
            return
        if target.needs_both_columns and target.classes is not None:
            positive_class(target.classes, None, "never")
        if not (target.may_be_counts and self._is_backtest):
            return
        if target.classes is not None and not Argument(output, "the prediction").has_fractions:
            text = (
                "y holds the whole numbers {}, which in a backtest could be counts as well as "
                "classes; pass {task:regression} or {task:multiclass}, or name the metrics."
            )
            raise AmbiguousInputError(say(text, listing(target.classes)))
        self.target = target.as_regression()


def _refuse_scores_of_ids(model: Model, n_classes: int, n_rows: int) -> None:
    """With about a class for each row, the scores would grow as the square of the rows."""
    is_too_large = 2 * n_classes >= n_rows and n_classes * n_rows > _MOST_SCORES_OF_IDS
    if is_too_large and gives_scores(model):
        raise ValueError(
            f"y has {n_classes:,} classes in {n_rows:,} rows, as ids or amounts would, and their "
            f"scores need {8e-9 * n_classes * n_rows:,.0f} GB; pass a regressor, or as model a "
            "function (X_train, y_train, X_test) that returns labels."
        )


def _stopping_remarks(key: str, best_rounds: list[int], stop_on: str) -> list[str]:
    watched = "a tenth of the training rows" if stop_on == "inner" else "the tested rows"
    span = " to ".join(f"{count:,}" for count in sorted({min(best_rounds), max(best_rounds)}))
    lines = [f"Early stopping: by {key} on {watched}, best at round {span}"]
    if stop_on == "fold":
        lines.append("These scores are optimistic, since the tested rows chose the round")
    return lines


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise prefixed(f"In {place}, ", error) from error
