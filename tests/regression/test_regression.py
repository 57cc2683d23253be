import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek

import strategies as draws
from oracles import agree, assert_same

pytestmark = pytest.mark.usefixtures("both_paths")

# Eighths, so that scikit-learn's variance of equal values is exactly zero too.
SIGNED = st.integers(-4000, 4000).map(lambda eighths: eighths / 8) | st.sampled_from([0.0, 1.0])
POSITIVE = st.floats(0.01, 1000) | st.sampled_from([1.0, 2.0])
POWERS = st.sampled_from([-1, 0, 1, 1.5, 2, 3])
EXPLAINED = [
    ek.r2_score,
    ek.explained_variance_score,
    ek.d2_tweedie_score,
    ek.d2_pinball_score,
    ek.d2_absolute_error_score,
]


@st.composite
def values(draw, elements=SIGNED, ways=("uniform_average", "raw_values")):
    n, n_outputs = draw(draws.SIZES), draw(st.integers(1, 3 if ways else 1))
    shape = (n,) if n_outputs == 1 else (n, n_outputs)
    options = {"sample_weight": draw(draws.weights(n))}
    if ways:
        options["multioutput"] = draw(st.sampled_from([*ways, [3, 1], [0.5, 0, 2]]))
    return draw(draws.vectors(shape, elements)), draw(draws.vectors(shape, elements)), options


@pytest.mark.parametrize(
    "name",
    [
        "mean_squared_error",
        "root_mean_squared_error",
        "mean_absolute_error",
        pytest.param("median_absolute_error", marks=pytest.mark.newest_oracle),
        pytest.param("d2_absolute_error_score", marks=pytest.mark.newest_oracle),
    ],
)
@given(values())
def test_errors(name, sample):
    agree(name, *sample[:2], **sample[2])


@given(values(SIGNED.filter(lambda value: abs(value) > 1e-15)))
def test_percentage_errors(sample):
    agree("mean_absolute_percentage_error", *sample[:2], **sample[2])


@pytest.mark.parametrize("name", ["mean_squared_log_error", "root_mean_squared_log_error"])
@given(values(st.floats(-0.99, 1e6)) | values(st.integers(-1, 20)))
def test_logarithmic_errors(name, sample):
    agree(name, *sample[:2], **sample[2])


@pytest.mark.parametrize(
    "name", ["mean_pinball_loss", pytest.param("d2_pinball_score", marks=pytest.mark.newest_oracle)]
)
@given(values(), st.sampled_from([0, 0.125, 0.3, 0.5, 0.9, 1]))
def test_pinball(name, sample, alpha):
    agree(name, *sample[:2], alpha=alpha, **sample[2])


@pytest.mark.parametrize("name", ["r2_score", "explained_variance_score"])
@given(values(ways=("uniform_average", "raw_values", "variance_weighted")), st.booleans())
def test_explained_shares(name, sample, force_finite):
    agree(name, *sample[:2], force_finite=force_finite, **sample[2])


@given(values())
def test_max_error(sample):
    agree("max_error", *sample[:2])


@given(values(POSITIVE, ()) | values(st.integers(-1, 9), ()), POWERS)
def test_deviances(sample, power):
    true, predicted, options = sample
    if min(true.min(), predicted.min()) > 0 and (true == predicted).any():
        # An exact row's deviance is 0, where scikit-learn leaves a trace of rounding.
        weights = options["sample_weight"]
        inexact = (true != predicted) * (1 if weights is None else weights)
        share = np.average(true != predicted, weights=weights)
        of_rest = share and sk.mean_tweedie_deviance(
            true, predicted, power=power, sample_weight=inexact
        )
        found = ek.mean_tweedie_deviance(true, predicted, power=power, **options)
        assert_same(found, share * of_rest)
    else:
        agree("mean_tweedie_deviance", true, predicted, power=power, **options)
    agree("mean_poisson_deviance", true, predicted, **options)
    agree("mean_gamma_deviance", true, predicted, **options)


@given(values(st.integers(1, 40), ()), POWERS)
def test_d2_tweedie(sample, power):
    true, predicted, options = sample
    weights = options["sample_weight"]
    assume(np.ptp(true if weights is None else true[weights > 0]))
    agree("d2_tweedie_score", true, predicted, power=power, **options)


def test_poisson_deviance_of_zero_counts():
    agree("mean_poisson_deviance", [0, 0, 3], [0.5, 2, 1])
    agree("d2_tweedie_score", [0, 0, 3], [0.5, 2, 1], power=1.5)


@pytest.mark.parametrize("function", EXPLAINED)
@given(st.floats(-1e9, 1e9), draws.SIZES, st.data())
def test_constant_target_is_decided_by_equality(function, value, n, data):
    true, weights = np.full(n + 1, value), data.draw(draws.vectors(n + 1, st.floats(0.1, 9)))
    true[0], weights[0] = value + 1, 0
    assert function(true, true, sample_weight=weights) == 1
    assert function(true, true + np.arange(n + 1), sample_weight=weights) == 0
    assert function(true[1:], true[1:] + np.arange(n)) == 0


@pytest.mark.parametrize("name", ["r2_score", "d2_absolute_error_score"])
def test_one_row_with_weight_is_a_constant_target(name):
    agree(name, [1, 2], [3, 3], sample_weight=[1, 0])


@pytest.mark.parametrize("function", EXPLAINED)
def test_a_large_offset_changes_nothing(function):
    true, predicted = np.random.default_rng(0).integers(64, size=(2, 70)) / 64
    assert_same(function(true + 1e8, predicted + 1e8), function(true, predicted))


@pytest.mark.parametrize("function", [*EXPLAINED[:3]])
@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_shares_do_not_depend_on_the_unit(function, scale):
    true, predicted = np.random.default_rng(0).random((2, 70))
    assert_same(function(true * scale, predicted * scale), function(true, predicted))


@pytest.mark.parametrize("function", [f for f in EXPLAINED if f is not ek.explained_variance_score])
def test_one_row_explains_nothing(function):
    with pytest.warns(ek.UndefinedMetricWarning, match="One row"):
        assert math.isnan(function([1], [2]))


def test_overflow_is_announced_unless_its_row_has_no_weight():
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert ek.mean_squared_error([0, 0], [1e200, 2]) == math.inf
    assert ek.mean_squared_error([0, 0], [1e200, 2], sample_weight=[0, 1]) == 4


@pytest.mark.parametrize(
    ("function", "true", "predicted", "message"),
    [
        (ek.root_mean_squared_log_error, [1, 2], [0, -1], r"y_pred .* row 1 \(-1\).* above -1"),
        (ek.mean_squared_log_error, [-3, 2], [0, 1], "y_true .* row 0"),
        (ek.mean_gamma_deviance, [1, 0], [1, 1], "y_true .* row 1 .* above 0"),
        (ek.mean_poisson_deviance, [1, 0], [1, 0], "y_pred .* row 1"),
        (
            ek.mean_absolute_error,
            ["1", "2"],
            [1, 2],
            "y_true has a value that is not a real number",
        ),
        (ek.mean_absolute_error, [1, 2], [1j, 2], "y_pred has a value that is not a real number"),
        (ek.mean_absolute_error, [[1, 2]], [[1, 2, 3]], "one column per output"),
    ],
)
def test_values_outside_the_domain(function, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        function(true, predicted)


@pytest.mark.parametrize("predicted", [[0.5, 2, 3], [0, 2, 3]])
def test_a_percentage_of_a_zero_truth_is_undefined(predicted):
    mape, true = ek.mean_absolute_percentage_error, [0, 2, 4]
    with pytest.warns(ek.UndefinedMetricWarning, match="y_true is zero"):
        assert math.isnan(mape(true, predicted))
    assert mape(true, predicted, sample_weight=[0, 1, 1]) == 0.125
    assert mape(true, true) == 0
    assert mape(true, predicted, eps=math.ulp(1.0)) == pytest.approx(
        sk.mean_absolute_percentage_error(true, predicted)
    )
