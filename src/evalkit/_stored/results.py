"""The earlier formats of a comparison. Those of other results only lack fields with defaults."""

from typing import Any

from .._results.difference import decided


def migrate_comparison(number: int, state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has one metric and no verdicts, which follow from what it does have."""
    direction, level = state["greater_is_better"], state["ci"]
    for found in state["differences"].values():
        limits = found["low"], found["high"]
        found["verdict"], found["no_worse"] = decided(
            found["difference"], limits, found["p_adjusted"], direction, level, 0.0
        )
    pooled = {"scores": state["scores"], "differences": state["differences"], "n_rows": None}
    compared = {"greater_is_better": direction, "margin": 0.0, "note": "", "groups": None}
    metrics = {state["metric"]: compared | {"pooled": pooled}}
    return state | {"metrics": metrics, "groups": None, "scope": ("pooled", None)}
