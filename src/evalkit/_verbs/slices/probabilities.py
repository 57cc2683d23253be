"""The ways in which probabilities can be wrong, each as a residual for every row."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..._base.blocks import map_blocks
from ..._base.caching import cached_property
from ..._base.typing import Array, Label
from ..._core.score_rows import BinaryRows, ClassRows, IndicatorRows
from ..._engine.classification import Classification
from ..._engine.jobs import Job
from ..._inference.design import Design
from ..._results.group_table import format_key
from .losses import RowLosses

_FEWEST_CLUSTERS = 1.5  # effective ones
_LEAST_VARIANCE = 1e-100
_LEAST_SHARE = 0.85  # of the claimed variance; with less, no event where 3 were due would count
Fault: TypeAlias = Literal["too high", "too low", "too sure", "too unsure"]

_MOST_LOG_RATIO = 5.0  # so that a probability of 0 does not outweigh all the other rows
_TINY = 1e-300
_FAR_OFF = 1.5  # times too many or too few events


class Residuals(NamedTuple):
    """Each row's weighted residual, and its variance if the probabilities are right.

    That `is_exact` for one outcome a row without weights, and is otherwise only a least value.
    """

    values: Array
    variances: Array
    is_exact: bool = False

    @classmethod
    def weighted(cls, values: Array, variances: Array, weights: Array | None) -> "Residuals":
        """A weight may depend on the outcome, as where the negatives were sampled.

        So a variance grows not with its weight's square, but with the weight that residuals carry.
        """
        if weights is None:
            return cls(values, variances, is_exact=True)
        squares = weights * values**2
        carried = np.average(weights, weights=squares) if squares.any() else 1.0
        return cls(weights * values, carried * weights * variances)

    def as_losses(self, rows: Array, sign: int) -> RowLosses:
        """Some rows, for a search of residuals with this sign, or of either for 0."""
        values = self.values[rows]
        return RowLosses((sign or 1) * values, not sign, blended(values, self.variances[rows]))

    def z(self, is_inside: Array) -> float:
        """By how many standard deviations some independent rows miss what was expected."""
        values = self.values[is_inside]
        variance = blended(values, self.variances[is_inside]).sum()
        return float(values.sum() / np.sqrt(variance)) if variance else 0.0

    def p_value(
        self, sign: float, design: Design, inside: Array, rest: Array | None = None
    ) -> float:
        """Two-sided, for the marked rows against zero or the `rest`. 1 if they lean the other way.

        The claimed variance holds however few the events, and the observed one for weights,
        clusters and labels that go together. So the greater counts, unless the first is exact.
        """
        from scipy.special import stdtr

        factors, centred = np.zeros(len(self.values)), np.zeros(len(self.values))
        for marks, side in [(inside, 1)] if rest is None else [(inside, 1), (rest, -1)]:
            values, variances = self.values[marks], self.variances[marks]
            sizes = variances + _LEAST_VARIANCE * (values != 0)  # they may have claimed no doubt
            if sizes.sum() < _LEAST_VARIANCE:
                return 1.0
            factors[marks] = side / sizes.sum()
            centred[marks] = values - values.sum() * (sizes / sizes.sum())
        factors /= abs(factors).max()
        terms, claimed = factors * self.values, (factors**2 * self.variances).sum()
        seen, degrees = (terms**2).sum(), np.inf
        if self.is_exact and design.clusters is None:
            seen = blended(terms, factors**2 * self.variances).sum()
            claimed *= _LEAST_SHARE
        elif design.clusters is not None:
            codes = design.clusters.codes
            shares = np.bincount(codes[inside], blended(self.values, self.variances)[inside])
            n_units = 1 / ((shares / shares.sum()) ** 2).sum()  # after Kish
            if n_units < _FEWEST_CLUSTERS:
                return 1.0
            degrees = n_units - 1
            between = (np.bincount(codes, factors * centred) ** 2).sum() * n_units / degrees
            seen = max(seen, between)
            # A few clusters without an event show no spread, but the other rows know better.
            sizes = np.bincount(codes, factors * self.variances)
            claimed += self._shared_variance(codes, ~inside) * (sizes**2).sum()
        if (total := np.sign(sign) * terms.sum()) <= 0:
            return 1.0
        return float(2 * stdtr(min(degrees, 1e9), -total / np.sqrt(max(claimed, seen))))

    def _shared_variance(self, codes: Array, is_counted: Array) -> float:
        """The variance of the error that a cluster's log odds have in common, by its moments."""
        sums, sizes = (np.bincount(codes[is_counted], own[is_counted]) for own in self[:2])
        if (whole := (sizes**2).sum()) < _LEAST_VARIANCE:
            return 0.0
        centred = sums - sums.sum() * sizes / sizes.sum()
        return max(float(((centred**2).sum() - sizes.sum()) / whole), 0.0)


def blended(values: Array, variances: Array) -> Array:
    """The variances under which a squared z comes closest to the likelihood ratio's statistic.

    For a count that is a third observed and two thirds expected. No one row then makes a slice.
    """
    mixed: Array = (2 * variances + values**2) / 3
    return mixed


class Claim(NamedTuple):
    """Something that the probabilities imply: how often a class occurs, or how telling they are.

    The first has each row's `predicted` and `observed` value. Without a `label`, it is of all the
    labels of multilabel data together.
    """

    residuals: Residuals
    label: Label | None = None
    predicted: Array | None = None
    observed: Array | None = None

    def fault(self, sign: float) -> Fault:
        """What the probabilities are where the residuals have this sign."""
        if self.predicted is None:
            return "too unsure" if sign > 0 else "too sure"
        return "too low" if sign > 0 else "too high"


class Probabilities:
    """A job's probabilities, with a column for each of the `classes`. Two classes need only one."""

    def __init__(self, job: Job) -> None:
        assert isinstance(job.task, Classification)
        rows, problem = job.task.score_rows(job.key), job.task.problem
        self._no_class = rows.no_class if isinstance(rows, ClassRows) else None
        self.are_labels = isinstance(rows, IndicatorRows)
        self.classes: list[Label | None]
        if isinstance(rows, BinaryRows):
            self.classes = [problem.own_scores.get(job.key, problem.scores).positive]
        elif isinstance(rows, ClassRows) and len(rows.classes) == 2:
            self.classes, rows = [rows.classes[rows.positive]], rows.ranked()
        else:
            self.classes = list(rows.classes)
        self.classes = list(map(problem.options.name_of, self.classes))
        self._rows, self._n_rows = rows, len(rows.scores.values)
        self.weights = rows.weights.values

    @property
    def is_binary(self) -> bool:
        """Whether the one column speaks for two classes."""
        return isinstance(self._rows, BinaryRows)

    def _in_blocks(self, work: Callable[[Array, Array, slice], Array]) -> list[Array]:
        """`work` takes a block's truth and probabilities, both as matrices, and its place."""

        def of_block(block: slice) -> Array:
            given = self._rows.scores.floats(block).reshape(-1, len(self.classes))
            if isinstance(self._rows, ClassRows):  # their sums may be rounded
                if self._no_class is not None:
                    given = given * (np.arange(len(self.classes)) != self._no_class)
                given = given / np.maximum(given.sum(1, keepdims=True), _TINY)
            return work(self._rows.marks(block).reshape(given.shape) != 0, given, block)

        return map_blocks(of_block, self._n_rows, len(self.classes))

    def columns(self, chosen: Array, is_wanted: Array | None = None) -> Array:
        """The truth and the probabilities of some classes, in all the rows or the marked ones."""

        def pick(true: Array, given: Array, block: slice) -> Array:
            rows = slice(None) if is_wanted is None else is_wanted[block]
            return np.stack([true[rows][:, chosen], given[rows][:, chosen]])

        return np.concatenate(self._in_blocks(pick), 1)

    @cached_property
    def shares(self) -> Array:
        """Each class's observed share of the rows, and its mean probability."""
        weights = self._rows.weights.of_rows(self._n_rows)
        sums = self._in_blocks(lambda *both: np.stack([weights[both[2]] @ own for own in both[:2]]))
        shares: Array = np.sum(sums, 0) / weights.sum()
        return shares.clip(0, 1)

    def of_class(self, at: int) -> Claim:
        """That the class of this column occurs as often as its probabilities say."""
        true, given = self.columns(np.array([at]))[..., 0]
        residuals = Residuals.weighted(true - given, given * (1 - given), self.weights)
        return Claim(residuals, self.classes[at], given, true)

    def of_all_labels(self) -> Claim:
        """That a row has as many labels as its probabilities say."""
        means = self._in_blocks(lambda y, p, _: np.stack([m.mean(1) for m in (y, p, p - p * p)]))
        true, given, variances = np.concatenate(means, 1)
        residuals = self._of_whole_rows(true - given, variances / len(self.classes))
        return Claim(residuals, None, given, true)

    def _of_whole_rows(self, values: Array, variances: Array) -> Residuals:
        """The labels of one row may go together, of which their probabilities say nothing."""
        residuals = Residuals.weighted(values, variances, self.weights)
        if not self.are_labels:
            return residuals
        excess = (residuals.values**2).sum() / max(residuals.variances.sum(), _TINY)
        factor = np.clip(excess, 1, len(self.classes))
        return Residuals(residuals.values, residuals.variances * factor)

    def of_sureness(self) -> Claim:
        """That they are as telling as they say, where they depart from their mean.

        The residual is the log likelihood's slope in a factor on that departure.
        """
        do_compete = isinstance(self._rows, ClassRows)

        def logs(given: Array) -> Array:
            others = 1 if do_compete else np.maximum(1 - given, _TINY)
            return np.asarray(np.log(np.maximum(given, _TINY) / others))

        usual = logs(self.shares[1])

        def terms(true: Array, given: Array, _: slice) -> Array:
            lead = (logs(given) - usual).clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO)
            if do_compete:
                lead -= (given * lead).sum(1, keepdims=True)
            spread = given if do_compete else given * (1 - given)
            return np.stack([((true - given) * lead).sum(1), (spread * lead**2).sum(1)])

        values, variances = np.concatenate(self._in_blocks(terms), 1)
        return Claim(self._of_whole_rows(values, variances))

    def losses_of_a_constant(self) -> Array:
        """Each row's log loss, had it been given the classes' observed shares."""
        shares = self.shares[0]
        if_true, if_false = (-np.log(np.maximum(own, _TINY)) for own in (shares, 1 - shares))
        if isinstance(self._rows, ClassRows):
            return np.asarray(if_true[self._rows.codes])
        return np.concatenate(self._in_blocks(lambda y, *_: np.where(y, if_true, if_false).mean(1)))

    def overall_bias(self, design: Design) -> str:
        """Words for far too many or too few events in all the rows. Empty if there are not."""
        observed, predicted = self.shares
        pooled = observed.mean(), predicted.mean()
        are_all_off = self.are_labels and _times_off(*pooled) >= _FAR_OFF
        if are_all_off and (words := _bias(self.of_all_labels(), *pooled, "all labels", design, 1)):
            return words
        is_off = _times_off(observed, predicted) >= _FAR_OFF
        if not is_off.any():
            return ""
        doubt = observed * (1 - observed) + predicted * (1 - predicted)
        gaps = (observed - predicted) ** 2 / np.maximum(doubt, _TINY)
        at = int(np.where(is_off, gaps, -1).argmax())
        name = f"class {format_key(self.classes[at])}"
        return _bias(self.of_class(at), observed[at], predicted[at], name, design, len(observed))


def _times_off(observed: Array, predicted: Array) -> Array:
    """The greater share over the less, of the outcome that is the rarer."""
    both = np.array([observed, predicted])
    both = np.where(observed > 0.5, 1 - both, both)
    times: Array = both.max(0) / np.maximum(both.min(0), _TINY)
    return times


def _bias(
    claim: Claim, observed: Array, predicted: Array, name: str, design: Design, n_tests: int
) -> str:
    sign, every_row = float(observed - predicted), np.ones(len(claim.residuals.values), bool)
    if n_tests * claim.residuals.p_value(sign, design, every_row) >= 1 - design.level:
        return ""
    words = (
        f"{claim.fault(sign)} for {name}: they average {format_share(float(predicted))}, and "
        f"{format_share(float(observed))} is observed"
    )
    if not (0 < observed < 1 and 0 < predicted < 1):
        return words
    amount = "many" if (sign < 0) != (observed > 0.5) else "few"
    what = "rows without it" if observed > 0.5 else "events"
    times = float(_times_off(observed, predicted))
    return f"{words}, so they predict {times:,.1f} times too {amount} {what}"


def format_share(share: float) -> str:
    """A percentage with two significant digits at least, also of what it leaves of 100."""
    nearest = min(share, 1 - share)
    decimals = 1 if nearest <= 0 else int(np.clip(-1 - np.floor(np.log10(nearest)), 1, 6))
    return f"{share:.{decimals}%}"
