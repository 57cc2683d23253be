"""Propose rules whose rows have the most excess loss for their number, by a beam search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .bins import Binned, Runs
from .conditions import Condition
from .losses import Losses

MOST_COLUMNS, MOST_RULES, BEAM_WIDTH = 40, 10, 12
# A rule's gain is its squared z. Among thousands of conditions chance alone gives about this much,
# so each must earn that, and a small share of the whole.
_PRICE, _SHARE_PRICE = 9.0, 0.03
_TAIL = 0.002  # of the losses at either end, which are capped so that no one row makes a rule
_MOST_REFINEMENTS = 2


class _Run(NamedTuple):
    column: int
    start: int
    stop: int
    is_negated: bool
    cost: float


class _Rule(NamedTuple):
    score: float
    runs: tuple[_Run, ...]


class Search:
    """A search of some binned columns. `fewest` rows must lie on either side of a rule."""

    def __init__(self, columns: list[Binned], losses: Losses, fewest: int) -> None:
        self._fewest, self._are_signed = fewest, losses.are_signed
        capped = np.clip(losses.values, *np.quantile(losses.values, [_TAIL, 1 - _TAIL]))
        self._losses = capped if np.ptp(capped) else losses.values
        self._look_at(np.arange(len(capped)))
        self._columns, self._runs = columns, [column.runs() for column in columns]
        self.is_screened = len(columns) > MOST_COLUMNS
        if self.is_screened:
            alone = [self._best_in(at, (), self._rows).score for at in range(len(columns))]
            kept = np.sort(np.argsort(np.negative(alone), kind="stable")[:MOST_COLUMNS]).tolist()
            self._columns = [columns[at] for at in kept]
            self._runs = [self._runs[at] for at in kept]

    def _look_at(self, rows: Array) -> None:
        """Search these rows from now on, with their losses standardised."""
        own = self._losses[rows]
        self._rows, self._z, self._mean = rows, np.zeros(len(self._losses)), 0.0
        if len(rows) and (spread := own.std()) > 0:
            self._z[rows], self._mean = (own - own.mean()) / spread, own.mean() / spread

    def rules(self, depth: int) -> Iterator[list[Condition]]:
        """The best rule, then the best on the rows that it leaves, and so on."""
        for _ in range(MOST_RULES if self._columns else 0):
            if (rule := self._best_rule(depth)).score <= 0:
                return
            runs = sorted(rule.runs)
            yield [self._columns[run.column].condition(*run[1:4]) for run in runs]
            # An edge may be off by a bin, and what it misses is no slice of its own.
            taken = self._rows_of(tuple(map(self._widened, runs)))
            self._look_at(np.setdiff1d(self._rows, taken, assume_unique=True))

    def _widened(self, run: _Run) -> _Run:
        column = self._columns[run.column]
        if column.levels is not None or not run.start:
            return run
        return run._replace(start=max(run.start - 1, 1), stop=run.stop + 1)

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

    def _rows_of(self, runs: tuple[_Run, ...]) -> Array:
        rows = self._rows
        for run in runs:
            rows = rows[self._columns[run.column].marks(*run[1:4])[rows]]
        return rows

    def _extensions(self, runs: tuple[_Run, ...]) -> list[_Rule]:
        """With the best further condition on each column that the rule lacks."""
        rows, used = self._rows_of(runs), {run.column for run in runs}
        z = self._z[rows]
        rules = (
            self._best_in(at, runs, rows, z) for at in range(len(self._columns)) if at not in used
        )
        return [rule for rule in rules if rule.score > -np.inf]

    def _best_in(
        self, at: int, runs: tuple[_Run, ...], rows: Array, z: Array | None = None
    ) -> _Rule:
        """The rule of `runs`, which pick `rows`, and of the best condition on the column `at`."""
        column, choices = self._columns[at], self._runs[at]
        codes = column.codes[rows].astype(np.intp)
        sizes, sums = (
            _of_runs(np.bincount(codes, terms, column.n_bins), choices)
            for terms in (None, self._z[rows] if z is None else z)
        )
        n_rest = len(self._rows) - sizes
        is_allowed = (sizes >= self._fewest) & (n_rest >= self._fewest) & (sizes < len(rows))
        gains = sums * abs(sums) * len(self._rows) / np.maximum(sizes * n_rest, 1)
        if self._are_signed:  # the worse side is the one further from zero
            inside, rest = sums / np.maximum(sizes, 1), -sums / np.maximum(n_rest, 1)
            gains = np.copysign(gains, abs(self._mean + inside) - abs(self._mean + rest))
        cost = choices.cost + sum(run.cost for run in runs)
        scores = np.where(is_allowed, gains - cost * (_PRICE + _SHARE_PRICE * abs(gains)), -np.inf)
        best = int(scores.argmax())
        return _Rule(float(scores[best]), (*runs, _Run(at, *(own[best].item() for own in choices))))


def _of_runs(of_bins: Array, runs: Runs) -> Array:
    """Each run's total, from each bin's."""
    before = np.append(0.0, of_bins.cumsum())
    inside = before[runs.stop] - before[runs.start]
    sums: Array = np.where(runs.is_negated, before[-1] - inside, inside)
    return sums
