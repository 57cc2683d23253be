"""From the rules that one half of the rows proposes to the slices that the other confirms."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.typing import Array
from ..._core.parts.bundles import Bundle
from ..._engine.jobs import Job
from ..._inference.design import Design
from ..._inference.grouped import estimate_groups
from ..._inputs.labels import Coded
from ..._registry import Metric
from ..._registry.direction import merit
from .bins import Binned, Condition
from .confirming import confirm, is_new
from .features import Features
from .losses import row_losses
from .probabilities import Probabilities
from .search import BeamSearch
from .slices_result import Slice, mask_of
from .wrong import Lean, claims_to_search, confirm_wrong, lean_of_hard, propose


@dataclass(frozen=True)
class Halves:
    """`bundle` and `columns` hold the searched rows, of which a rule needs `fewest`."""

    job: Job
    features: Features
    design: Design
    is_searched: Array
    bundle: Bundle
    columns: list[Binned]
    fewest: int
    depth: int
    min_rows: int

    def weak(self) -> list[Slice]:
        """The slices that the metric calls worse than the rest, worst first."""
        return [found for found, _ in self._worse([])]

    def wrong_then_hard(self, given: Probabilities) -> list[Slice]:
        """The slices where the probabilities are wrong, and then the others of high loss."""
        rows, is_searched, design = self.bundle.index[0], self.is_searched, self.design
        is_binned = np.bincount(rows, minlength=len(is_searched)) > 0  # those with weight
        claims = claims_to_search(given, self.columns, is_binned)
        proposals = propose(claims, self.columns, rows, self.fewest, self.depth)
        wrong, hard, masks = [], [], []
        for proposal, mask, lean, p_adjusted in confirm_wrong(
            ((own, self._mask(own.rule)) for own in proposals), claims, is_searched, design
        ):
            if (found := self._slice(proposal.rule, mask, p_adjusted)) is not None:
                wrong.append(_as_wrong(found, lean, mask, given))
                masks.append(mask)
        is_wrong, metric = np.any(masks, 0), self.job.metric
        # Only a wrong slice of high loss can be what makes another seem hard.
        costly = [mask for own, mask in zip(wrong, masks) if _is_worse(own, metric)]
        for found, mask in self._worse(costly):
            if not is_new(mask, masks, is_wrong):
                continue
            # It may be no more wrong than the rest, and yet it is then not merely hard.
            lean, p_own = lean_of_hard(claims, mask & ~is_wrong, is_searched, design)
            if p_own < 1 - design.level and lean.sign * lean.claim.residuals.z(mask) > 0:
                found = replace(found, p_adjusted=max(found.p_adjusted, p_own))
                wrong.append(_as_wrong(found, lean, mask, given))
            else:
                hard.append(replace(found, kind="hard"))
        return wrong + hard

    def _worse(self, listed: list[Array]) -> list[tuple[Slice, Array]]:
        metric, worse = self.job.metric, []
        search = BeamSearch(self.columns, row_losses(self.job, self.bundle), self.fewest)
        rules = [rule for _, rule in search.rules(self.depth)]
        masks = list(map(self._mask, rules))
        p_values = confirm(self.job, masks, ~self.is_searched, self.design, listed).tolist()
        for rule, mask, p_adjusted in zip(rules, masks, p_values):
            found = self._slice(rule, mask, p_adjusted)
            if found is not None and _is_worse(found, metric):
                worse.append((found, mask))
        return sorted(worse, key=lambda own: merit(metric, own[0].value))

    def _mask(self, rule: list[Condition]) -> Array:
        marks: Array = mask_of(rule, self.features.table)[self.features.places]
        return marks

    def _slice(self, rule: list[Condition], mask: Array, p_adjusted: float) -> Slice | None:
        """None unless it is confirmed, and large enough."""
        n_rows = self.job.task.observations.count(mask)
        if not (p_adjusted < 1 - self.design.level and n_rows >= self.min_rows):
            return None
        sides = Coded([0, 1], mask.view(np.uint8))
        rest, value = estimate_groups([self.job], sides, None)[self.job].values.tolist()
        text, names = " and ".join(map(str, rule)), [own.column for own in rule]
        return Slice(text, names, n_rows, value, rest, p_adjusted, rule)


def _is_worse(found: Slice, metric: Metric) -> bool:
    return bool(merit(metric, found.value) < merit(metric, found.rest))


def _as_wrong(found: Slice, lean: Lean, mask: Array, given: Probabilities) -> Slice:
    claim, weights = lean.claim, None if given.weights is None else given.weights[mask]
    predicted, observed = (
        None if own is None else float(np.average(own[mask], weights=weights))
        for own in (claim.predicted, claim.observed)
    )
    fault, label = claim.fault(lean.sign), claim.label
    return replace(
        found, kind="wrong", fault=fault, label=label, predicted=predicted, observed=observed
    )
