"""How the grades of each model are spread, which their mean does not show."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._engine.graded import Graded
from ._drawing import axes_for, entry, finish, next_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS = 20


def has_spread(tasks: Mapping[Hashable, Graded]) -> bool:
    """Whether some model has more than two grades, so that their mean leaves something unsaid."""
    means = (task.answers.means for task in tasks.values())
    return any(((own > own.min()) & (own < own.max())).any() for own in means)


def draw_grades(tasks: Mapping[Hashable, Graded], ax: "Axes | None") -> "Axes":
    """For each model, the share of the questions with each mean grade, or in each bin of them."""
    ax = axes_for(ax)
    places = np.unique(np.concatenate([task.answers.means for task in tasks.values()]))
    edges = (places[1:] + places[:-1]) / 2
    if is_binned := len(places) > _MOST_BINS + 1:
        ends = np.linspace(places[0], places[-1], _MOST_BINS + 1)
        places, edges = (ends[1:] + ends[:-1]) / 2, ends[1:-1]
    for name, task in tasks.items():
        bins = edges.searchsorted(task.answers.means)
        amounts = np.bincount(bins, task.observations.weights.values, len(places))
        style = next_style(ax, marker=True)
        style["label"] = entry(name)
        ax.plot(places, amounts / amounts.sum(), **style)
    ax.set_ylim(bottom=0)
    is_mean = any(task.answers.grades.size > task.answers.n_questions for task in tasks.values())
    title = (
        "A question's mean grade" if is_mean else "Grade"
    ) + f", in {_MOST_BINS} bins" * is_binned
    return finish(ax, title, "Share of the questions", "best")
