"""`rows_needed`, against the textbook's formulas and against rows that are added."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import evalkit as ek

RNG = np.random.default_rng(0)
N = 400
OLD, NEW = RNG.normal(size=(2, N))
MODELS = {"old": OLD, "new": NEW}


def test_a_share_needs_what_the_formula_says():
    pilot = ek.evaluate([1] * 100, [1] * 80 + [0] * 20, "accuracy", ci=0.9)
    expected = 0.8 * 0.2 * (stats.norm.isf(0.05) / 0.005) ** 2
    assert pilot.rows_needed(width=0.01) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["clusters", "time"])
def test_that_many_dependent_rows_give_the_width(name):
    def report(n_rows, seed):
        sides = np.random.default_rng(seed).normal(size=(2, n_rows))
        errors, clusters = sides[0] + sides[1, np.arange(n_rows) // 8], np.arange(n_rows) // 8
        return ek.evaluate(0 * errors, errors, "bias", ci=0.95, **{name: clusters})

    widths = []
    for seed in range(40):
        n_rows = pickle.loads(pickle.dumps(report(N, seed))).rows_needed("bias", width=0.2)
        assert name == "time" or n_rows % 8 == 0
        found = report(n_rows, 100 + seed)["bias"]
        widths.append(found.high - found.low)
    assert np.mean(widths) == pytest.approx(0.2, rel=0.1)


def test_a_skewed_pilot_plans_for_the_width_that_its_interval_had():
    errors = np.random.default_rng(0).lognormal(size=60)
    pilot = ek.evaluate(0 * errors, errors, "mse", ci=0.95)
    assert pilot.rows_needed(width=pilot["mse"].high - pilot["mse"].low) in (60, 61)


def test_a_group_plans_for_its_own_rows():
    options = {"ci": 0.95, "clusters": np.arange(N) // 10}
    whole = ek.evaluate(OLD, NEW, "bias", by=np.arange(N) < 100, **options)
    alone = ek.evaluate(OLD[:100], NEW[:100], "bias", ci=0.95, clusters=np.arange(100) // 10)
    assert whole.groups[True].rows_needed(width=0.1) == alone.rows_needed(width=0.1)


@pytest.mark.parametrize("power", [0.5, 0.8, 0.95])
def test_a_difference_of_means_has_the_power_of_the_t_test(power):
    n_rows = ek.compare(None, MODELS, "mean").rows_needed(difference=-0.2, power=power)
    shift = 0.2 / np.std(NEW - OLD) * math.sqrt(n_rows)
    reached = stats.nct.sf(stats.t.isf(0.025, n_rows - 1), n_rows - 1, shift)
    assert reached == pytest.approx(power, abs=0.005)


def test_mcnemars_exact_test_has_the_power():
    old, new = np.repeat([[1, 0, 1], [0, 1, 1]], [20, 28, 352], axis=1)
    n_rows = ek.compare([1] * N, {"old": old, "new": new}, "accuracy").rows_needed(difference=0.06)
    differing = np.arange(1, n_rows)
    most_losses = stats.binom.ppf(0.025, differing, 0.5) - 1
    chances = stats.binom.pmf(differing, n_rows, 0.12) * stats.binom.cdf(
        most_losses, differing, 0.25
    )
    assert chances.sum() == pytest.approx(0.8, abs=0.03)


def test_more_models_need_more_rows():
    three = ek.compare(None, MODELS | {"wide": 2 * NEW}, "mean")
    of_new, of_wide = (three.rows_needed(difference=0.1, model=name) for name in ("new", "wide"))
    assert ek.compare(None, MODELS, "mean").rows_needed(difference=0.1) < of_new < of_wide
    assert three.rows_needed(difference=0.1) == of_wide


def test_only_an_unclear_comparison_says_how_many():
    unclear = ek.compare(None, MODELS, "mean")
    said = str(unclear).rpartition("About ")[2]
    count, rest = said.split(" ", 1)
    assert rest == "questions would settle a difference this size."
    assert 1 <= int(count.replace(",", "")) / unclear.rows_needed() < 1.1
    for other in (OLD, OLD + 1 + NEW):
        assert "About" not in str(ek.compare(None, {"old": OLD, "new": other}, "mean"))


def learners():
    runs = {
        name: ek.cross_validate(Ridge(), own[:, None], OLD, "mae") for name, own in MODELS.items()
    }
    return ek.compare(OLD, runs, "mae")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: ek.evaluate(OLD, NEW, "mae").rows_needed(width=1), "pass ci=0.95"),
        (lambda: ek.evaluate(OLD, NEW, "mae", ci=0.9).rows_needed(width=0), "width must be"),
        (lambda: ek.evaluate(OLD, NEW, "max_error", ci=0.9).rows_needed(width=1), "No number"),
        (lambda: ek.evaluate(None, [1] * 50, "mean", ci=0.9).rows_needed(width=1), "larger pilot"),
        (lambda: ek.compare(None, MODELS, "mean").rows_needed(difference=0), "least difference"),
        (lambda: ek.compare(None, MODELS, "mean").rows_needed(power=80), "power must be"),
        (lambda: ek.compare(None, {"a": OLD, "b": OLD}, "mean").rows_needed(), "no variation"),
        (lambda: learners().rows_needed(difference=1), "train other models"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_rows_for_a_width_do_not_depend_on_the_unit(unit):
    plain, scaled = (ek.evaluate(OLD * own, NEW * own, "mae", ci=0.95) for own in (1, unit))
    assert scaled.rows_needed(width=0.01 * unit) == pytest.approx(
        plain.rows_needed(width=0.01), 1e-3
    )


def test_a_plan_beyond_any_count_is_refused():
    with pytest.raises(ValueError, match="pass a larger width"):
        ek.evaluate(OLD, NEW, "mae", ci=0.95).rows_needed(width=1e-9)
    with pytest.raises(ValueError, match="pass a larger difference"):
        ek.compare(None, MODELS, "mean").rows_needed(difference=1e-9)
    tied = {"old": OLD, "new": OLD[::-1] + 1e-11}
    assert "would settle" not in str(ek.compare(None, tied, "mean"))


def test_a_plan_is_for_one_metric_or_model():
    with pytest.raises(TypeError, match="metric must be one key"):
        ek.evaluate(OLD, NEW, "mae", ci=0.95).rows_needed(["mae"], width=0.1)
    with pytest.raises(TypeError, match="model must be one name"):
        ek.compare(None, MODELS, "mean").rows_needed(model=["new"])
