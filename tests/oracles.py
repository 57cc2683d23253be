"""scikit-learn as the reference for values, exceptions and warnings."""

import warnings

import numpy as np
import pytest
from sklearn import metrics as sk

import evalkit as ek


def quietly(function, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return function(*args, **options)


def assert_same(ours, theirs, rtol=1e-9, atol=1e-12):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if isinstance(theirs, tuple):
        assert type(ours) is tuple
        for our_part, their_part in zip(ours, theirs, strict=True):
            assert_same(our_part, their_part, rtol, atol)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs
    else:
        assert type(ours) is (np.ndarray if np.ndim(theirs) else float)
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol)


def _call(function, args, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*args, **options), [warning.category for warning in caught]


def agree(name, *args, same_warnings=True, **options):
    """Require the same value or the same refusal, and an undefined-metric warning on both sides."""
    try:
        theirs, their_warnings = _call(getattr(sk, name), args, options)
    except (ValueError, TypeError) as error:
        with pytest.raises(ValueError if isinstance(error, ValueError) else TypeError):
            quietly(getattr(ek, name), *args, **options)
        return
    ours, our_warnings = _call(getattr(ek, name), args, options)
    assert_same(ours, theirs)
    assert all(issubclass(category, UserWarning) for category in our_warnings)
    if same_warnings:
        they_warn = any(c.__name__ == "UndefinedMetricWarning" for c in their_warnings)
        assert (ek.UndefinedMetricWarning in our_warnings) == they_warn


def delong_covariance(true, columns):
    """The covariance matrix of several AUCs, from every (positive, negative) pair."""
    wins = np.array(
        [
            (s[true == 1, None] > s[true == 0]) + (s[true == 1, None] == s[true == 0]) / 2
            for s in columns
        ]
    )
    return sum(np.atleast_2d(np.cov(wins.mean(axis))) / wins.shape[3 - axis] for axis in (1, 2))
