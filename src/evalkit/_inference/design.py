"""The options of an interval, and which rows are taken to be independent."""

from numbers import Real
from typing import NamedTuple, get_args

import numpy as np

from .._base.messages import Option, say
from .._base.typing import Array, CiMethod, Data
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import ClusterSampler, Sampler, SharedClusterSampler
from .._engine.jobs import Job
from .._engine.tasks import Task
from .._inputs.errors import ArgumentError
from .._inputs.groups import coarsest_column
from .._inputs.labels import Coded, distinct, encode, in_sorted_order
from .._inputs.options import as_count, check_choice
from .._inputs.pairing import check_in_step
from .._inputs.times import as_times

MOST_RESAMPLES = 1_000_000

# More blocks would give narrower intervals, but only while the dependence is far shorter than one.
N_BLOCKS = 10


class Design(NamedTuple):
    """The confidence level, and how the rows are taken to have been sampled."""

    level: float
    ci_method: CiMethod
    n_resamples: int
    seed: int
    clusters: Coded | None = None
    is_coarsest: bool = False  # whether the clusters are one of several nested columns
    times: Array | None = None  # each row's place in time, if the clusters are blocks of it
    stream: int = 0  # of random draws: 0 is for all the rows, and each bundle of groups has its own

    @property
    def forces_bootstrap(self) -> bool:
        """Whether every metric is to be resampled."""
        return self.ci_method == "bootstrap"

    def with_clusters(self, coded: Coded | None, *, combines: bool = False) -> "Design":
        """The same, resampling these clusters whole.

        Several columns mean the coarsest, or with `combines` their combinations, as in release 0.1.
        """
        if coded is None:
            return self
        given, coded = coded, coded if combines else coarsest_column(coded)
        if len(coded.classes) < 2:
            text = (
                "{clusters!s} holds only {!r}, and one cluster shows no variation; give each "
                "row the user, patient or site that it belongs to."
            )
            raise ValueError(say(text, coded.classes[0]))
        return self._replace(clusters=coded, is_coarsest=coded is not given)

    def within(self, groups: Coded) -> "Design":
        """The design for each of these groups."""
        if self.times is None or self.clusters is None:
            return self
        return self._replace(clusters=blocks_within(self.times, self.clusters, groups))

    def has_plain_rows(self, job: Job) -> bool:
        """Whether the rows are independent and count equally."""
        return self.clusters is None and not job.task.observations.is_weighted

    def plain_labels(self, job: Job) -> LabelRows | None:
        """The job's rows, if they are plain labels, for which their confusion matrix can stand."""
        return job.rows if isinstance(job.rows, LabelRows) and self.has_plain_rows(job) else None

    def sampler(self, bundle: Bundle, *, is_shared: bool = False) -> Sampler:
        """With `is_shared`, all the streams draw the same clusters."""
        key = 0 if is_shared else self.stream, self.seed
        if self.clusters is None:
            return bundle.once(key, lambda: Sampler(bundle, key))
        kind, clusters = SharedClusterSampler if is_shared else ClusterSampler, self.clusters
        return bundle.once((kind, key), lambda: kind(bundle, key, clusters))

    def row_sampler(self, bundle: Bundle) -> Sampler:
        """That of the single rows, whatever clusters they are in."""
        return self._replace(clusters=None).sampler(bundle)

    def unit(self, rows: str) -> str:
        """What is taken to be independent, given what the rows are called."""
        if self.clusters is None:
            return rows
        return "clusters" if self.times is None else "blocks of time"

    def describe(self, rows: str, *, is_resampled: bool) -> list[str]:
        """Any line that a printed result needs on how it was sampled."""
        units = self.unit(rows)
        if self.clusters is not None:
            units = f"{len(self.clusters.classes):,} {units}"
            units += " of the coarsest column" * self.is_coarsest
        if is_resampled:
            return [f"Bootstrap: {self.n_resamples:,} resamples of the {units}, seed {self.seed}"]
        return [] if self.clusters is None else [f"Taken as independent: {units}"]


def as_design(ci: float, ci_method: CiMethod, n_resamples: int, seed: int) -> Design:
    """Check the options of a verb that always gives intervals."""
    if not (isinstance(ci, Real) and 0 < float(ci) < 1):
        raise ArgumentError(
            say("{ci!s} must be a level between 0 and 1, such as 0.95, not {!r}.", ci)
        )
    check_choice("ci_method", ci_method, get_args(CiMethod))
    if (n_resamples := as_count("n_resamples", n_resamples, 2)) > MOST_RESAMPLES:
        raise ValueError(
            f"n_resamples is {n_resamples:,}, and the limit is {MOST_RESAMPLES:,}; "
            "10,000 already fix an interval to about 1% of its width."
        )
    return Design(float(ci), ci_method, n_resamples, as_count("seed", seed, 0))


def _without_ci(name: str) -> str:
    bare = Option(name, is_bare=True)
    return say("{} shapes only the intervals; add {ci}, or leave it out.", bare, ci=0.95)


def optional_design(
    ci: float | None, ci_method: CiMethod, n_resamples: int, seed: int
) -> Design | None:
    """Check the options of a verb that gives intervals only on request."""
    if ci is None and ci_method != "auto":
        raise ValueError(_without_ci("ci_method"))
    return None if ci is None else as_design(ci, ci_method, n_resamples, seed)


def check_sampling(
    design: Design | None, sample_weight: Data, clusters: Data, time: Data = None
) -> None:
    """Refuse the arguments that nothing would read, or that the method cannot."""
    if design is None and clusters is None and time is None:
        return
    given = {"sample_weight": sample_weight, "clusters": clusters, "time": time}
    for name in (name for name, data in given.items() if data is not None):
        if design is None and name != "sample_weight":
            raise ValueError(_without_ci(name))
        if design is not None and design.ci_method == "delong":
            raise ValueError(
                f"ci_method='delong' is for independent rows that count equally, so it cannot take "
                f"{name}; leave out one of them."
            )
    if clusters is not None and time is not None:
        raise ValueError(
            say(
                "{clusters!s} and {time!s} each say which rows depend on each other; pass the one "
                "that matters more. With {time!s}, all the rows of one time stay together."
            )
        )


def with_dependence(design: Design, task: Task, clusters: Data, time: Data) -> Design:
    """The design for these clusters, or for blocks of these times."""
    if time is not None:
        places, weights = order_in_time(task, time), task.observations.weights.values
        blocks = blocks_of(places, None if weights is None else weights > 0)
        return design._replace(clusters=blocks, times=places)
    if clusters is not None:
        return design.with_clusters(task.groups(clusters, "clusters").keys)
    return design


def order_in_time(task: Task, time: Data) -> Array:
    """Each row's place among the distinct times."""
    times = as_times(time, "time")
    ticks = times.astype(np.int64) if times.dtype.kind in "mM" else times
    moments = in_sorted_order(task.groups(ticks, "time").keys)
    check_in_step(task.observations.beside, ("time", time))
    if len(moments.classes) < 2:
        raise ValueError(
            say("{time!s} holds only one time, which shows no variation; leave it out.")
        )
    return moments.codes


def blocks_of(places: Array, has_weight: Array | None = None) -> Coded:
    """Each row's block. The rows of one time stay together."""
    return encode(_cut(np.bincount(places, has_weight)).take(places), "time")


def blocks_within(places: Array, shared: Coded, groups: Coded) -> Coded:
    """Blocks for groups, which share them as far as they share their stretch of time.

    Groups that follow one another, such as before and after, each get the full number. So does a
    group that lies in under half the blocks of its stretch.
    """
    stretch_of = _stretches(places, groups)
    n_stretches = int(stretch_of.max()) + 1
    blocks = shared.codes.astype(np.intp)
    if n_stretches > 1:
        _cut_again(blocks, places, stretch_of[groups.codes], np.arange(n_stretches), 0)
    n_shared = _count_blocks(stretch_of[groups.codes], blocks, len(stretch_of))
    is_brief = 2 * _count_blocks(groups.codes, blocks, len(stretch_of)) < n_shared[stretch_of]
    if n_stretches == 1 and not is_brief.any():
        return shared
    _cut_again(blocks, places, groups.codes, np.flatnonzero(is_brief), n_stretches)
    return encode(blocks, "time")


def _stretches(places: Array, groups: Coded) -> Array:
    """Number the groups alike whose spans of time overlap. One time at the border is no overlap."""
    n_groups = len(groups.classes)
    first, last = np.full(n_groups, places.max(), np.intp), np.zeros(n_groups, np.intp)
    np.minimum.at(first, groups.codes, places.astype(np.intp))
    np.maximum.at(last, groups.codes, places.astype(np.intp))
    order = np.lexsort((last, first))
    is_later = first[order[1:]] >= np.maximum.accumulate(last[order[:-1]])
    stretch_of = np.zeros(n_groups, np.intp)
    stretch_of[order[1:]] = is_later.cumsum()
    return stretch_of


def _count_blocks(parts: Array, blocks: Array, n_parts: int) -> Array:
    size = int(blocks.max()) + 1
    return np.bincount(distinct(parts.astype(np.intp) * size + blocks) // size, minlength=n_parts)


def _cut_again(blocks: Array, places: Array, parts: Array, chosen: Array, n_before: int) -> None:
    """Give each chosen part blocks of its own, numbered after those of `n_before` other parts."""
    members = np.split(parts.argsort(kind="stable"), np.bincount(parts).cumsum()[:-1])
    for part in chosen.tolist():
        _, own, sizes = np.unique(places[members[part]], return_inverse=True, return_counts=True)
        blocks[members[part]] = N_BLOCKS * (n_before + part) + _cut(sizes).take(own)


def _cut(sizes: Array) -> Array:
    """The block of each time, in order: of about equal size, and with a time in each."""
    n_times, ends = len(sizes), sizes.cumsum()
    n_blocks = min(N_BLOCKS, n_times)
    starts = (ends - sizes / 2).searchsorted(np.arange(n_blocks) * ends[-1] / n_blocks)
    # No two blocks may start at one time, and the last ones must still find a time each.
    spare = np.maximum.accumulate(starts - np.arange(n_blocks))
    starts = np.minimum(spare, n_times - n_blocks) + np.arange(n_blocks)
    return np.arange(n_blocks).repeat(np.diff(starts, append=n_times))
