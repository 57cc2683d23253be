"""`write_report`: check its arguments, and put the sections and pictures on one page."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from ..._base.optional import require
from ..._base.progress import progress_bar
from ..._base.typing import Data
from ..._base.warnings import held_back, warn_all
from ..._base.writing import check_writable, write_whole
from ..._engine.computing import demands_for
from ..._inference.design import Design, as_design, check_sampling
from ..._inputs.errors import ArgumentError
from ..._inputs.lazy import computed
from ..._reading.demands import Demands
from ..._reading.options import DeclaredByModel
from ..._registry import Metrics
from ..._verbs.keywords import taking_options
from ..._verbs.predictions import Predictions, as_predictions
from .._choice import Picture
from . import sections
from .findings import find
from .markup import Html, page, tag
from .pictures import as_svg
from .risks import risks_section

MOST_BYTES = 600_000
N_RESAMPLES = 1000  # as in evaluate and compare
_BYTES_OF_A_CAPTION = 1_000
_PIXELS_PER_INCH = 100


@taking_options()
def write_report(
    path: str | os.PathLike[str],
    y_true: Data,
    y_pred: Data,
    metrics: Metrics | None = None,
    *,
    features: Data = None,
    by: Data = None,
    title: str | None = None,
    query: Data = None,
    sample_weight: Data = None,
    ci: float = 0.95,
    clusters: Data = None,
    time: Data = None,
    seed: int = 0,
    **options: Unpack[DeclaredByModel],
) -> Path:
    """Write one HTML file that tells how good a model is, and where it fails.

    It opens with the verdict and the metrics with their intervals, and then has the task's plots,
    a binary model's `risk_table`, the classes, the groups and the weak slices. The verdict also
    says if probabilities give far too many or too few events, or do worse than a constant. It has
    no script, fetches nothing, and stays under 600 kB. Needs the extra `plot`.

    Parameters
    ----------
    path : str or path
        The file to write. If it exists, it is replaced once the new report is whole, and is kept
        after any error. Its folder must exist, and any suffix must be .html or .htm.
    y_true : array-like or None
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
        Or a mask, a sequence of labels or a dict of boxes for each row. None for graded rows.
    y_pred : array-like or CrossValidation, or dict of model to them
        Labels, scores, probabilities, numbers, ranked lists, masks or boxes. Of several models,
        the first is the baseline. Three or more get a `leaderboard`, and the rest of the page shows
        the baseline and the nine best. A result of `cross_validate` goes beside the whole truth and
        whole side columns, and brings its options, metrics, weights and queries. Such results, and
        their unchanged `oof`, are tested fold by fold, as in `compare`. A table is one model's
        columns, so pass a table of models as a dict.
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name, a function or the result of `metric`. The first that has a direction or a
        target gives the verdict, and the first such that is defined the weak slices. By default
        the runs' own, or a set that suits the task, and the slices then go by each row's loss, if
        the models share one.
    features : data frame, dict of columns or array, optional
        Each row's features, in which to look for weak slices as `find_slices` does.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to score each group and set it against the largest.
    title : str, optional
        The heading of the page.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default 0.5, if the scores are probabilities or logits.
    query : array-like, optional
        Each row's query, for a table with a row per query and item. `y_true` is then the item's
        grade, and `y_pred` its score.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    ci : float, default 0.95
        The level of the intervals.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent. Each cluster is resampled
        whole.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. The rows are cut into ten
        blocks of time, which then count as clusters. It excludes `clusters`.
    seed : int, default 0
        The same seed gives the same file.
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

    Returns
    -------
    pathlib.Path
        The file that was written.

    See Also
    --------
    evaluate, compare, find_slices : The same numbers as Python objects.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import evalkit as ek
    >>> y, risk = [0, 0, 1, 1] * 25, [0.1, 0.6, 0.4, 0.9] * 25
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = ek.write_report(pathlib.Path(folder, "report.html"), y, risk)
    ...     "The auc of the model is 0.7500" in path.read_text(encoding="utf-8")
    True
    """
    target = check_path(path)
    if ci is None:
        raise ArgumentError("A report always has intervals; give ci a level, or leave it out.")
    design = as_design(ci, "auto", N_RESAMPLES, seed)
    check_sampling(design, sample_weight, clusters, time)
    demands = demands_for(metrics, has_history=True, takes_composite=True)
    y_true, y_pred, features, by, query, sample_weight, clusters, time = computed(
        y_true, y_pred, features, by, query, sample_weight, clusters, time
    )
    predictions = as_predictions(
        y_true,
        y_pred,
        options,
        n_models="any",
        sample_weight=sample_weight,
        query=query,
        takes_composite=True,
    )
    write_page(target, predictions, demands, design, features, by, clusters, time, title)
    return target


@progress_bar("Writing the report")
def write_page(
    target: Path,
    predictions: Predictions,
    demands: Demands,
    design: Design,
    features: Data,
    by: Data,
    clusters: Data,
    time: Data,
    title: str | None = None,
) -> None:
    """Write the report on some predictions. Its warnings are in it too."""
    with held_back() as held:
        found = find(predictions, demands, design, features, by, clusters, time)
    warn_all(held)

    n_models = len(found.reports)
    title = str(title or ("How good is the model?" if n_models == 1 else "Which model is best?"))
    parts = [*sections.headline(title, found), *sections.pictures(found)]
    parts += [*risks_section(found.risks, n_models), *sections.classes(found)]
    parts += [*sections.groups(found), *sections.slices(found), *sections.method(found, list(held))]
    write_whole(target, page(title, _with_pictures(title, parts)).encode(errors="replace"))


def check_path(path: str | os.PathLike[str]) -> Path:
    """Refuse before any work what would fail after it."""
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentError("The first argument is the file to write, such as 'report.html'.")
    require("matplotlib.figure", "plot", "An HTML report")
    check_writable(target := Path(path))
    if target.suffix.lower() not in (".html", ".htm", ""):  # perhaps the data, named by mistake
        raise ValueError(
            f"A report is HTML, and would be written to {str(target)!r}; end the name with .html."
        )
    return target


def _with_pictures(title: str, parts: Sequence[sections.PagePart]) -> list[Html]:
    """The pictures share the bytes that the text leaves, and each passes on what it has spared."""
    text = [part for part in parts if isinstance(part, Html)]
    pictures = [picture for part in parts if isinstance(part, list) for picture in part]
    room = MOST_BYTES - len(page(title, text).encode(errors="replace"))
    room, figures = room - _BYTES_OF_A_CAPTION * (len(pictures) + 1), {}
    for number, picture in enumerate(pictures):
        svg = as_svg(picture, room // (len(pictures) - number), number)
        figures[id(picture)] = _figure(picture, svg)
        room -= len(svg.encode(errors="replace"))
    return [
        part
        if isinstance(part, Html)
        else tag("div", *(figures[id(p)] for p in part), class_="plots")
        for part in parts
    ]


def _figure(picture: Picture, svg: str) -> Html:
    caption = tag("figcaption", tag("b", f"{picture.title}."), " ", picture.caption)
    width = f"--width:{picture.size[0] * _PIXELS_PER_INCH:.0f}px"
    return tag("figure", Html(svg), caption, style=width)
