"""`evalkit metrics`."""

from .._registry import list_metrics, metric
from .._registry.direction import better_side
from .._results.formatting import Grid
from .options import MetricsOptions
from .output import print_json

_NEEDS = {
    "label": "labels",
    "score": "scores",
    "proba": "probabilities",
    "value": "numbers",
    "ranking": "ranked lists",
    "boxes": "boxes",
    "grade": "grades",
}


def run(options: MetricsOptions) -> None:
    """Print each metric's name, what it reads, its range and its direction."""
    found = {name: metric(name) for name in list_metrics()}
    if options.json:
        traits = ("needs", "bounds", "greater_is_better", "target")
        print_json({"metrics": {n: {t: getattr(m, t) for t in traits} for n, m in found.items()}})
        return
    lines = [
        [
            name,
            _NEEDS[needs],
            "{:g} to {:g}".format(*m.bounds),
            better_side(m.greater_is_better, m.target),
        ]
        for needs in _NEEDS
        for name, m in found.items()
        if m.needs == needs
    ]
    print(Grid([["metric", "reads", "range", "better"], *lines], "<<<<"))
    print(
        '\nPut a number in place of K or P, as in map@12, and options in brackets: "fbeta(beta=2)".'
    )
