"""Propose rules whose rows have the most excess loss for their number, by a beam search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Numbers
from .bins import Binned, Condition, Runs
from .losses import RowLosses

MOST_COLUMNS, MOST_RULES, BEAM_WIDTH = 40, 10, 12
# A rule's gain is its squared z. Among thousands of conditions chance alone gives about this much,
# so each must earn that, and a small share of the whole.
_PRICE, _SHARE_PRICE = 9.0, 0.03
_TAIL = 0.002  # of the losses at either end, which are capped so that no one row makes a rule
_MOST_REFINEMENTS = 2
# The rows that a condition leaves out share a fault at this z, and this share of its size.
_TELLING_Z, _TELLING_SHARE = 2.0, 0.3
_ROUNDING = 1e-9  # of a sum of variances


class _BinRange(NamedTuple):
    column: int
    start: int
    stop: int
    is_negated: bool
    cost: float


class _Rule(NamedTuple):
    score: float
    runs: tuple[_BinRange, ...]


class BeamSearch:
    """A search of some binned columns. `fewest` rows must lie on either side of a rule."""

    def __init__(self, columns: list[Binned], losses: RowLosses, fewest: int) -> None:
        self._fewest, self._are_signed = fewest, losses.are_signed
        self._losses, self._variances = losses.values, losses.variances
        if losses.variances is None:
            capped = np.clip(losses.values, *np.quantile(losses.values, [_TAIL, 1 - _TAIL]))
            self._losses = capped if np.ptp(capped) else losses.values
        self._look_at(np.arange(len(losses.values)))
        self._columns, self._runs = columns, [column.runs() for column in columns]
        if len(columns) > MOST_COLUMNS:
            alone = [self._best_in(at, (), self._rows).score for at in range(len(columns))]
            kept = np.sort(np.argsort(np.negative(alone), kind="stable")[:MOST_COLUMNS]).tolist()
            self._columns = [columns[at] for at in kept]
            self._runs = [self._runs[at] for at in kept]

    def _look_at(self, rows: Array) -> None:
        """Search these rows from now on, with their losses standardised."""
        own = self._losses[rows]
        self._rows, self._z, self._mean = rows, np.zeros(len(self._losses)), 0.0
        self._variance = float(len(rows))  # of the sum of all their z
        if self._variances is not None:
            self._variance = float(self._variances[rows].sum())
            self._mean = own.sum() / self._variance if self._variance else 0.0
            self._z[rows] = own - self._mean * self._variances[rows]
        elif len(rows) and (spread := own.std()) > 0:
            self._z[rows], self._mean = (own - own.mean()) / spread, own.mean() / spread

    def rules(self, depth: int) -> Iterator[tuple[float, list[Condition]]]:
        """The best rule with its score, then the best on the rows that it leaves, and so on."""
        for _ in range(MOST_RULES if self._columns else 0):
            if (rule := self._best_rule(depth)).score <= 0:
                return
            runs = sorted(rule.runs if self._variances is None else self._simplified(rule.runs))
            yield rule.score, [self._columns[run.column].condition(*run[1:4]) for run in runs]
            # An edge may be off by a bin, and what it misses is no slice of its own.
            taken = self._rows_of(tuple(map(self._widened, runs)))
            self._look_at(np.setdiff1d(self._rows, taken, assume_unique=True))

    def _simplified(self, runs: tuple[_BinRange, ...]) -> tuple[_BinRange, ...]:
        """Without a condition that only picks out where a fault of the whole group shows best."""
        for at in range(len(runs) if len(runs) > 1 else 0):
            others = runs[:at] + runs[at + 1 :]
            inside, group = (np.sum(self._terms(self._rows_of(own)), 1) for own in (runs, others))
            sums, variances = np.transpose([inside, group - inside, [0, self._variance] - group])
            if variances.min() > _ROUNDING * self._variance:
                own, left_out = (sums / variances)[:2] - sums[2] / variances[2]
                z = left_out / np.sqrt(1 / variances[1] + 1 / variances[2])
                if abs(z) > _TELLING_Z and left_out / own > _TELLING_SHARE:
                    return self._simplified(others)
        return runs

    def _widened(self, run: _BinRange) -> _BinRange:
        column = self._columns[run.column]
        if column.levels is not None or not 0 < run.start < column.first_word:
            return run
        return run._replace(start=max(run.start - 1, 1), stop=min(run.stop + 1, column.first_word))

    def _best_rule(self, depth: int) -> _Rule:
        beam, best = [_Rule(0.0, ())], _Rule(0.0, ())
        for _ in range(depth):
            longer = {frozenset(r.runs): r for rule in beam for r in self._extensions(rule.runs)}
            beam = sorted(longer.values(), key=lambda rule: -rule.score)[:BEAM_WIDTH]
            best = max([best, *map(self._refined, beam[:3])], key=lambda rule: rule.score)
        return best

    def _refined(self, rule: _Rule) -> _Rule:
        """Choose each condition anew, given the others."""
        for _ in range(_MOST_REFINEMENTS * len(rule.runs) if len(rule.runs) > 1 else 0):
            others = rule.runs[1:]
            anew = self._best_in(rule.runs[0].column, others, self._rows_of(others))
            rule = anew if anew.score > rule.score else _Rule(rule.score, (*others, rule.runs[0]))
        return rule

    def _rows_of(self, runs: tuple[_BinRange, ...]) -> Array:
        rows = self._rows
        for run in runs:
            rows = rows[self._columns[run.column].marks(*run[1:4])[rows]]
        return rows

    def _extensions(self, runs: tuple[_BinRange, ...]) -> list[_Rule]:
        """With the best further condition on each column that the rule lacks."""
        rows, used = self._rows_of(runs), {run.column for run in runs}
        terms = self._terms(rows)
        rules = (
            self._best_in(at, runs, rows, terms)
            for at in range(len(self._columns))
            if at not in used
        )
        return [rule for rule in rules if rule.score > -np.inf]

    def _terms(self, rows: Array) -> list[Array]:
        return [own[rows] for own in (self._z, self._variances) if own is not None]

    def _best_in(
        self, at: int, runs: tuple[_BinRange, ...], rows: Array, terms: list[Array] | None = None
    ) -> _Rule:
        """The rule of `runs`, which pick `rows`, and of the best condition on the column `at`."""
        column, choices = self._columns[at], self._runs[at]
        codes = column.codes[rows].astype(np.intp)
        sizes, sums, *variances = (
            _of_runs(np.bincount(codes, own, column.n_bins), choices)
            for own in (None, *(terms or self._terms(rows)))
        )
        n_rest = len(self._rows) - sizes
        is_allowed = (sizes >= self._fewest) & (n_rest >= self._fewest) & (sizes < len(rows))
        inside, rest = _means(sums, variances[0] if variances else sizes, self._variance)
        gains = abs(sums) * (inside - rest)
        if self._are_signed:  # the worse side is the one further from zero
            gains = np.copysign(gains, abs(self._mean + inside) - abs(self._mean + rest))
        cost = choices.cost + sum(run.cost for run in runs)
        scores = np.where(is_allowed, gains - cost * (_PRICE + _SHARE_PRICE * abs(gains)), -np.inf)
        best = int(scores.argmax())
        chosen = _BinRange(at, *(own[best].item() for own in choices))
        return _Rule(float(scores[best]), (*runs, chosen))


def best_gains(columns: list[Binned], values: Array, variances: Array) -> Array:
    """For each column of signed losses, the most that one condition with one end would gain."""
    from scipy.sparse import csc_array

    whole, best, n_rows = variances.sum(0), np.zeros(values.shape[1]), len(values)
    centred = values - variances * (values.sum(0) / np.where(whole > 0, whole, 1))
    for column in columns:
        runs = column.runs()
        runs = Runs(*(own[runs.cost == 1] for own in runs))
        marks = np.ones(n_rows), column.codes, np.arange(n_rows + 1)
        bins = csc_array(marks, shape=(column.n_bins, n_rows))
        sums, sizes = (_of_runs(bins @ own, runs) for own in (centred, variances))
        inside, rest = _means(sums, sizes, whole)
        best = np.maximum(best, (sums * (inside - rest)).max(0))
    return best


def _means(sums: Array, variances: Array, whole: Numbers) -> tuple[Array, Array]:
    """The centred losses for each unit of variance, inside each run and outside it."""
    least = _ROUNDING * whole + (whole == 0)
    return sums / np.maximum(variances, least), -sums / np.maximum(whole - variances, least)


def _of_runs(of_bins: Array, runs: Runs) -> Array:
    """Each run's total, from each bin's. The bins are on the first axis."""
    before = np.zeros((len(of_bins) + 1, *of_bins.shape[1:]))
    of_bins.cumsum(0, out=before[1:])
    sums: Array = before.take(runs.stop, 0) - before.take(runs.start, 0)
    sums[runs.is_negated] = before[-1] - sums[runs.is_negated]
    return sums
