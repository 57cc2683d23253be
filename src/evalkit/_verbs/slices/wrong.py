"""The slices where probabilities are wrong, as opposed to those that are only hard to predict."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inference.design import Design
from .bins import Binned, Condition
from .confirming import is_new
from .probabilities import Claim, Probabilities, blended
from .search import MOST_RULES, BeamSearch, best_gains

# The likeliest classes are screened, and the most promising of those searched.
MOST_CLASSES, _MOST_SEARCHED = 250, 3
# Where the risk is high throughout a slice, "too sure" only restates "too high", which is plainer.
_WORTH_OF_SURENESS = 0.7
# A rule is tested only if the searched rows give it this score, and lie this far from expectation.
_LEAST_SCORE, _LEAST_Z = 1.0, 2.5
_LEAST_REST = 0.1  # of its size, or a later slice is only another name for all the other rows
_MOST_WEIGHT = 15.0  # of a score in Holm's adjustment; a stronger rule needs no more help


class Lean(NamedTuple):
    """A claim, and the z of its residuals in some rows, of which the `sign` counts."""

    claim: Claim
    sign: float


class Proposal(NamedTuple):
    """A rule that the searched rows suggest, and how strongly. A `sign` of 0 leaves it open."""

    score: float
    rule: list[Condition]
    claim: Claim
    sign: int


def claims_to_search(
    given: Probabilities, columns: list[Binned], is_searched: Array
) -> list[Claim]:
    """How often a few classes occur, and how telling the probabilities are."""
    chosen = np.arange(len(given.classes))
    if len(chosen) > _MOST_SEARCHED:
        chosen = np.argsort(-given.shares[1], kind="stable")[:MOST_CLASSES]
        true, predicted = given.columns(chosen, is_searched)
        values = true - predicted
        variances = blended(values, predicted * (1 - predicted))
        if given.weights is not None:
            weights = given.weights[is_searched, None]
            values, variances = values * weights, variances * weights**2
        gains = best_gains(columns, values, variances)
        chosen = chosen[np.argsort(-gains, kind="stable")[:_MOST_SEARCHED]]
    together = [given.of_all_labels()] if given.are_labels else []
    return [*together, *map(given.of_class, chosen.tolist()), given.of_sureness()]


def propose(
    claims: list[Claim], columns: list[Binned], rows: Array, fewest: int, depth: int
) -> list[Proposal]:
    """Each claim's rules on the searched `rows`, the most promising first, and too unsure last."""
    proposals = [
        Proposal(score * _worth(claim), rule, claim, sign)
        for claim in claims
        # Many a model is too unsure on the whole, which must not hide where it is too sure.
        for sign in ((-1, 1) if claim.predicted is None else (0,))
        for score, rule in takewhile(
            lambda found: found[0] >= _LEAST_SCORE,
            BeamSearch(columns, claim.residuals.as_losses(rows, sign), fewest).rules(depth),
        )
    ]
    return sorted(proposals, key=lambda own: (own.sign > 0, -own.score))


def _clearest(claims: list[Claim], is_inside: Array) -> Lean:
    leans = (Lean(claim, claim.residuals.z(is_inside)) for claim in claims)
    return max(leans, key=lambda own: _worth(own.claim) * own.sign**2)


def _worth(claim: Claim) -> float:
    return _WORTH_OF_SURENESS if claim.predicted is None else 1.0


def confirm_wrong(
    proposals: Iterator[tuple[Proposal, Array]],
    claims: list[Claim],
    is_searched: Array,
    design: Design,
) -> Iterator[tuple[Proposal, Array, Lean, float]]:
    """Each proposal that is no repeat, with its mask, its lean and its adjusted p-value.

    A later slice must also be wrong without the rows of those before it, which it may overlap.
    """
    tested: list[tuple[Proposal, Array, Lean]] = []
    p_values, is_taken = [], np.zeros(len(is_searched), bool)
    for proposal, mask in proposals:
        if not is_new(mask, [own[1] for own in tested], is_taken):
            continue
        is_own, is_other = mask & ~is_taken, ~(mask | is_taken)
        if tested and np.count_nonzero(is_other) < _LEAST_REST * np.count_nonzero(is_own):
            continue
        # Probabilities that are too high everywhere also seem too sure in places.
        lean = _clearest(claims if proposal.sign else [proposal.claim], is_own & is_searched)
        residuals, sign = lean.claim.residuals, lean.sign
        if abs(sign) < _LEAST_Z or (lean.claim is proposal.claim and sign * proposal.sign < 0):
            continue
        p_value = residuals.p_value(sign, design, is_own & ~is_searched)
        if p_value < 1 - design.level:
            p_value = max(p_value, residuals.p_value(sign, design, mask & ~is_searched))
            # Where the rest is wrong in the same way, any rule would pass. It must be more so.
            if residuals.p_value(sign, design, is_other) < 1 - design.level:
                sides = is_own & ~is_searched, is_other & ~is_searched
                p_value = max(p_value, residuals.p_value(sign, design, *sides))
        tested.append((proposal, mask, lean))
        p_values.append(p_value)
        is_taken |= mask
        if len(tested) == MOST_RULES:
            break
    weights = np.minimum([own[0].score for own in tested], _MOST_WEIGHT)
    adjusted = _weighted_holm(np.array(p_values), weights)
    return ((*own, p_value) for own, p_value in zip(tested, adjusted.tolist()))


def _weighted_holm(p_values: Array, weights: Array) -> Array:
    """Holm's adjustment, in which a rule that barely passed the search costs the others little."""
    order, adjusted = np.argsort(p_values / weights), np.empty(len(weights))
    remaining = weights[order][::-1].cumsum()[::-1]
    adjusted[order] = np.maximum.accumulate((p_values / weights)[order] * remaining)
    return np.minimum(adjusted, 1)


def lean_of_hard(
    claims: list[Claim], mask: Array, is_searched: Array, design: Design
) -> tuple[Lean, float]:
    """The way in which a slice of high loss seems most wrong, and the adjusted p-value of that."""
    lean = _clearest(claims, mask & is_searched)
    p_value = lean.claim.residuals.p_value(lean.sign, design, mask & ~is_searched)
    return lean, min(MOST_RULES * p_value, 1.0)
