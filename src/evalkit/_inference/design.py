"""The options of an interval, and the method that they imply for each metric."""

from numbers import Real
from typing import Literal, NamedTuple

from .._core.score_rows import AnyScoreRows, BinaryRows
from .._engine.jobs import Job
from .._inputs.errors import ArgumentError
from .._inputs.labels import Coded
from .._inputs.options import as_count, check_choice
from .._typing import CiMethod, Data

MOST_RESAMPLES = 1_000_000
_WITHOUT_CI = "{} shapes only the intervals; add ci=0.95, or leave it out."


class Design(NamedTuple):
    """The confidence level, and how the rows are taken to have been sampled."""

    level: float
    forces_bootstrap: bool
    n_resamples: int
    seed: int
    clusters: Coded | None = None

    def with_clusters(self, coded: Coded | None) -> "Design":
        """The same, resampling these clusters whole."""
        if coded is None:
            return self
        if len(coded.classes) < 2:
            raise ValueError(
                f"clusters holds only {coded.classes[0]!r}, and one cluster shows no variation; "
                "give each row the user, patient or site that it belongs to."
            )
        return self._replace(clusters=coded)

    def has_plain_rows(self, job: Job) -> bool:
        """Whether the rows are independent and count equally."""
        return self.clusters is None and not job.task.observations.is_weighted

    def method(self, job: Job) -> Literal["wilson", "delong", "bootstrap"]:
        """A closed form where one holds, and otherwise the bootstrap."""
        if job.plan is not None and self.has_plain_rows(job) and not self.forces_bootstrap:
            if job.plan.trials is not None:
                return "wilson"
            if job.plan.is_auc and binary_rows(job) is not None:
                return "delong"
        return "bootstrap"

    def describe(self, unit: str) -> str:
        """A line for a printed result that used the bootstrap."""
        units = unit if self.clusters is None else f"{len(self.clusters.classes):,} clusters"
        return f"Bootstrap: {self.n_resamples:,} resamples of the {units}, seed {self.seed}"


def binary_rows(job: Job) -> BinaryRows | None:
    """The job's rows as one score each for two classes, if that is what it ranks."""
    rows = job.rows.ranked() if isinstance(job.rows, AnyScoreRows) else None
    return rows if isinstance(rows, BinaryRows) else None


def as_design(ci: float, ci_method: CiMethod, n_resamples: int, seed: int) -> Design:
    """Check the options."""
    if not (isinstance(ci, Real) and 0 < float(ci) < 1):
        raise ArgumentError(f"ci must be a level between 0 and 1, such as 0.95, not {ci!r}.")
    check_choice("ci_method", ci_method, ("auto", "bootstrap"))
    if (n_resamples := as_count("n_resamples", n_resamples, 2)) > MOST_RESAMPLES:
        raise ValueError(
            f"n_resamples is {n_resamples:,}, and the limit is {MOST_RESAMPLES:,}; "
            "10,000 already fix an interval to about 1% of its width."
        )
    return Design(float(ci), ci_method == "bootstrap", n_resamples, as_count("seed", seed, 0))


def optional_design(
    ci: float | None, ci_method: CiMethod, n_resamples: int, seed: int
) -> Design | None:
    """Check the options of a verb that gives intervals only on request."""
    if ci is None and ci_method != "auto":
        raise ValueError(_WITHOUT_CI.format("ci_method"))
    return None if ci is None else as_design(ci, ci_method, n_resamples, seed)


def refuse_clusters(clusters: Data, design: Design | None) -> None:
    """Refuse clusters that nothing would read."""
    if design is None and clusters is not None:
        raise ValueError(_WITHOUT_CI.format("clusters"))
