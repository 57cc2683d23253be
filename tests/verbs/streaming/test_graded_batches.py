"""Graded rows in batches and in Dask's blocks."""

import json

import dask.array as da
import numpy as np
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
SAMPLES = RNG.random((120, 6)) < RNG.random((120, 1))
GROUPS = np.arange(120) % 3
AT_K = ["mean", "pass@4"]


def stored(accumulator):
    return ek.from_dict(json.loads(json.dumps(accumulator.to_dict())))


@pytest.mark.parametrize("ci", [None, 0.95])
def test_batches_of_any_form_give_the_report_of_one_call(ci):
    lists = [row[: 4 + at % 3] for at, row in enumerate(SAMPLES.tolist())]
    lists[:50] = SAMPLES[:50].tolist()
    first, second = ek.Accumulator(AT_K, ci=ci), ek.Accumulator(AT_K, ci=ci)
    first.update(None, SAMPLES[:50], by=GROUPS[:50])
    first.update(None, [])
    first.update(None, lists[50:90], by=GROUPS[50:90])
    second.update(None, dict(enumerate(lists[90:], 90)), by=GROUPS[90:])
    expected = ek.evaluate(None, lists, AT_K, by=GROUPS, ci=ci)
    assert str((stored(first) + second).result()) == str(expected)


def test_the_samples_of_a_question_may_come_in_any_batch():
    accumulator = ek.Accumulator(AT_K, ci=0.95)
    for column in SAMPLES.T:
        accumulator.update(None, column, query=np.arange(120))
        accumulator = stored(accumulator)
    expected = ek.evaluate(None, SAMPLES.ravel(), AT_K, query=np.arange(120).repeat(6), ci=0.95)
    assert str(accumulator.result()) == str(expected)


def test_single_grades_and_a_declared_scale():
    metric, marks = ek.metric("mean", bounds=(1, 10), greater_is_better=False), [*range(1, 11)] * 2
    accumulator = ek.Accumulator(metric, ci=0.95)
    for mark in marks:
        accumulator.update(None, mark)
    assert str(stored(accumulator).result()) == str(ek.evaluate(None, marks, metric, ci=0.95))


@pytest.mark.parametrize("query", [None, ["a", "b"]])
@pytest.mark.parametrize(("bad", "message"), [(None, "lacks 1 grade"), (2, "neither 0 nor 1")])
def test_a_bad_batch_is_refused_at_once_and_leaves_no_trace(query, bad, message):
    accumulator = ek.Accumulator("pass@1", ci=0.5)
    accumulator.update(None, [1, 0], query=query)
    before = accumulator.to_dict()
    with pytest.raises(ValueError, match=message):
        accumulator.update(None, [1, bad], query=query)
    assert accumulator.to_dict() == before


def test_dask():
    expected = ek.evaluate(None, SAMPLES, AT_K, by=GROUPS)
    assert str(ek.evaluate(None, da.from_array(SAMPLES, 50), AT_K, by=GROUPS)) == str(expected)
    grades, query = da.from_array(SAMPLES.ravel(), 100), np.arange(120).repeat(6)
    assert dict(ek.evaluate(None, grades, AT_K, query=query)) == pytest.approx(dict(expected))


@pytest.mark.parametrize("ci", [None, 0.95])
def test_a_question_that_two_processes_graded_counts_once(ci):
    first, second = ek.Accumulator(AT_K, ci=ci), ek.Accumulator(AT_K, ci=ci)
    first.update(None, SAMPLES[:70], ids=np.arange(70))
    second.update(None, SAMPLES[60:], ids=np.arange(60, 120))
    assert dict((first + second).result()) == pytest.approx(dict(ek.evaluate(None, SAMPLES, AT_K)))
