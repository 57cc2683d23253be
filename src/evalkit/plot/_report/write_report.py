"""`write_report`: check its arguments, and put the sections and pictures on one page."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._base.messages import Advice, say
from ..._base.optional import require
from ..._base.progress import progress_bar
from ..._base.typing import Data, InputKind, Label, TaskName, Ties
from ..._base.warnings import held_back, warn
from ..._base.writing import check_writable, write_whole
from ..._inputs.errors import ArgumentError
from ..._inputs.lazy import computed
from ..._inputs.options import for_each
from ..._inputs.queries import is_keyed
from ..._registry import Metrics
from . import sections
from .findings import MODEL, Request, find
from .markup import Html, page, tag
from .pictures import Picture, as_svg, pictures_of_task

MOST_MODELS, MOST_BYTES = 10, 600_000
_BYTES_OF_A_CAPTION = 1_000
_PIXELS_PER_INCH = 100


@progress_bar("Writing the report")
def write_report(
    path: str | os.PathLike[str],
    y_true: Data,
    y_pred: Data,
    metrics: Metrics | None = None,
    *,
    features: Data = None,
    by: Data = None,
    title: str | None = None,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | Mapping[Any, float] | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    query: Data = None,
    ties: Ties = "average",
    sample_weight: Data = None,
    ci: float = 0.95,
    clusters: Data = None,
    time: Data = None,
    seed: int = 0,
) -> Path:
    """Write one HTML file that tells how good a model is, and where it fails.

    It opens with the verdict and the metrics with their intervals, and then has the task's plots,
    the classes, the groups and the weak slices. The verdict also says if probabilities give far
    too many or too few events, or do worse than a constant. It has no script, fetches nothing, and
    stays under 600 kB. Needs the extra `plot`.

    Parameters
    ----------
    path : str or path
        The file to write. If it exists, it is replaced once the new report is whole, and is kept
        after any error. Its folder must exist, and any suffix must be .html or .htm.
    y_true : array-like
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
    y_pred : array-like, or dict of model to array-like
        Labels, scores, probabilities, numbers or ranked lists. Of up to 10 models, the first is the
        baseline. The verdict takes the models as fixed, and so is too sure of a difference between
        out-of-fold predictions: for learners, pass the results of `cross_validate` to `compare`.
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name, a function or the result of `metric`. The first that has a direction or a
        target gives the verdict, and the first such that is defined the weak slices. By default a
        set that suits the task, and the slices then go by each row's loss, if the models share one.
    features : data frame, dict of columns or array, optional
        Each row's features, in which to look for weak slices as `find_slices` does. It excludes
        `query`.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to score each group and set it against the largest.
    title : str, optional
        The heading of the page.
    task : {"binary", "multiclass", "multilabel", "regression", "ranking"}, optional
        Needed only where the metrics and the data leave it open.
    input : {"label", "proba", "score", "logit"}, optional
        What `y_pred` holds: labels, probabilities, scores on any scale, or logits. By default its
        values tell, and it is never taken for logits.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default 0.5, if the scores are probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the columns of `y_pred`.
    ignore_label : label, optional
        Rows with this truth are left out.
    query : array-like, optional
        Each row's query, for a table with a row per query and item. `y_true` is then the item's
        grade, and `y_pred` its score.
    ties : {"average", "first"}, default "average"
        With `query`, whether tied scores share their places or keep their order.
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
    if features is not None and query is not None:
        raise ValueError("Slices are of rows and not of queries; pass a query's features as by=.")
    y_true, y_pred, features, by, query, sample_weight, clusters, time = computed(
        y_true, y_pred, features, by, query, sample_weight, clusters, time
    )
    models = _as_models(y_true, y_pred)
    reading = {"task": task, "input": input, "pos_label": pos_label, "labels": labels}
    reading |= {"ignore_label": ignore_label, "ties": ties}
    sampling = {"sample_weight": sample_weight, "ci": ci, "clusters": clusters, "time": time}
    thresholds = for_each(threshold, "threshold", "model", list(models))
    request = Request(
        y_true, models, metrics, features, by, query, thresholds, reading, sampling | {"seed": seed}
    )
    with held_back() as held:
        found = find(request)
    for message, category in held.items():
        warn(message, category)

    title = str(title or ("How good is the model?" if len(models) == 1 else "Which model is best?"))
    parts = list(sections.headline(title, found))
    if pictures := list(pictures_of_task(request, found)):
        parts += [tag("h2", "In pictures"), pictures]
    parts += [*sections.classes(found), *sections.groups(found), *sections.slices(found)]
    parts += sections.method(found, list(held))
    write_whole(target, page(title, _with_pictures(title, parts)).encode(errors="replace"))
    return target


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


def _as_models(y_true: Data, y_pred: Data) -> dict[Hashable, Data]:
    """Beside a truth that is keyed by query, a dict with the same keys is one model's."""
    if not is_keyed(y_pred) or (is_keyed(y_true) and y_true.keys() == y_pred.keys()):
        return {MODEL: y_pred}
    if not 0 < len(y_pred) <= MOST_MODELS:
        remedy = Advice("use compare", "leave out --html")
        raise ValueError(
            say(
                "y_pred names {:,} models, and a report takes 1 to {}; for more, {}.",
                len(y_pred),
                MOST_MODELS,
                remedy,
            )
        )
    return dict(y_pred)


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
