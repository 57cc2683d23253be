"""Accumulators of the caller's own functions merge only where those compute the same."""

import functools

import numpy as np
import pytest

import evalkit as ek

VALUES = {"needs": "value", "greater_is_better": False, "name": "own"}


def power(y, p, exponent):
    return abs(y - p) ** exponent


class Power:
    def __init__(self, exponent):
        self._exponent = exponent

    def __call__(self, y, p):
        return power(y, p, self._exponent)


def of_source(source):
    return eval("lambda y, p: " + source)


def with_global(exponent):
    return eval("lambda y, p: abs(y - p) ** EXPONENT", {"EXPONENT": exponent})


def with_table(exponent):
    table = np.where(np.arange(5000) == 2500, exponent, 0)  # which prints alike for any exponent
    return ek.row_metric(lambda y, p: power(y, p, table.max()), **VALUES)


MAKERS = [
    lambda n: ek.row_metric(lambda y, p: power(y, p, n), **VALUES),
    lambda n: ek.row_metric(lambda y, p, n=n: power(y, p, n), **VALUES),
    lambda n: ek.row_metric(functools.partial(power, exponent=n), **VALUES),
    lambda n: ek.row_metric(Power(n), **VALUES),
    lambda n: ek.row_metric(Power(n).__call__, **VALUES),
    lambda n: ek.row_metric(of_source(f"abs(y - p) ** {n}"), **VALUES),
    lambda n: ek.row_metric(with_global(n), **VALUES),
    lambda n: ek.row_metric(Power(1), then=lambda mean: mean**n, **VALUES),
    lambda n: ek.metric(lambda y, p: power(y, p, n).mean(), **VALUES),
    with_table,
]


def filled(metric):
    accumulator = ek.Accumulator(metric)
    accumulator.update([0.5, 1.5], [3.5, 4.5])
    return accumulator


@pytest.mark.parametrize("make", MAKERS)
def test_only_the_same_computation_merges(make):
    with pytest.raises(ValueError, match="differ in metrics"):
        filled(make(2)) + filled(make(3))
    cloudpickle = pytest.importorskip("cloudpickle")
    remade = cloudpickle.loads(cloudpickle.dumps(filled(make(2))))
    assert (filled(make(2)) + filled(make(2)) + remade).result()["own"] == 9
