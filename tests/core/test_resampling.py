"""Resamples and their moments, against the plain way to get them."""

import numpy as np
import pytest

import evalkit as ek
from evalkit._core.parts.bundles import Partition
from evalkit._core.parts.resampling import Sampler
from evalkit._core.parts.value_parts import value_parts
from evalkit._core.sums import co_moments_of, moments_of
from evalkit._core.value_rows import ValueRows
from evalkit._inputs.labels import Coded
from evalkit._inputs.weights import UNWEIGHTED, Weights


def bundle_of(sizes, weights=UNWEIGHTED):
    groups = np.arange(len(sizes))
    return Partition(sum(sizes), weights, Coded([*groups], groups.repeat(sizes))).bundle(groups)


@pytest.mark.parametrize("sizes", [[1], [7], [1, 5, 3], [900, 1100], [20_000]], ids=str)
def test_a_resample_counts_uniform_picks_of_each_groups_own_rows(sizes):
    counts = Sampler(bundle_of(sizes), (3,)).draw(slice(2, 21)).counts
    uniform = np.random.default_rng([2, 3]).random(counts.shape)
    for resample, group in np.ndindex(counts.shape[:2]):
        picks = (uniform[resample, group, : sizes[group]] * sizes[group]).astype(int)
        assert np.array_equal(counts[resample, group], np.bincount(picks, minlength=max(sizes)))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", ["normal", "far from zero", "nearly constant", "one outlier"])
def test_moments_from_sums_are_the_centred_ones(kind, is_weighted):
    rng = np.random.default_rng(0)
    noise, is_odd = rng.normal(size=(2, 70)), np.arange(70) % 40 == 3
    true, predicted = {
        "normal": noise,
        "far from zero": noise + 1e12,
        "nearly constant": (is_odd + 0.1, noise[1]),
        "one outlier": noise + 1e9 * is_odd,
    }[kind]
    weights = Weights(rng.random(70) + 0.1) if is_weighted else UNWEIGHTED
    draw = Sampler(bundle_of([40, 30], weights), (0,)).draw(slice(0, 50))
    parts = value_parts(ValueRows(true, predicted, weights), draw)
    found, plain = parts.co_moments(), co_moments_of(parts.true, parts.predicted, draw.weights)
    of_errors = moments_of(parts.true - parts.predicted, draw.weights)
    pairs = (found.x(), plain.x()), (found.y(), plain.y()), (parts.moments(np.subtract), of_errors)
    for own, expected in pairs:
        np.testing.assert_allclose(own.squares, expected.squares, 1e-12)
        np.testing.assert_allclose(own.mean(), expected.mean(), 1e-12, 1e-14)
    np.testing.assert_allclose(found.products, plain.products, 1e-10)


@pytest.mark.parametrize("decimals", [1, 9], ids=["ties", "distinct"])
def test_drawing_the_steps_of_a_ranking_is_drawing_its_rows(decimals, monkeypatch):
    rng, by = np.random.default_rng(1), np.arange(2100) < 1000
    true = np.arange(2100) % 50 == 7
    scores = (2 * true + rng.normal(size=2100)).round(decimals)
    options = {"by": by, "ci": 0.9, "ci_method": "bootstrap", "n_resamples": 1500}
    metrics = ["average_precision", "auc"]
    of_rows = ek.evaluate(true, scores, metrics, sample_weight=np.ones(2100), **options)
    monkeypatch.setattr(Sampler, "_counts", pytest.fail)
    of_steps = ek.evaluate(true, scores, metrics, **options)
    for found, drawn in zip(*([report, *report.groups.values()] for report in (of_steps, of_rows))):
        for own, expected in zip(found.values(), drawn.values()):
            assert own.stderr == pytest.approx(expected.stderr, rel=0.1)
            limits = expected.low, expected.high
            assert (own.low, own.high) == pytest.approx(limits, abs=0.5 * own.stderr)


def test_two_rankings_with_few_steps_stay_paired():
    true = np.arange(1200) % 60 == 0
    scores = true + np.random.default_rng(2).normal(size=1200)
    found = ek.compare(true, {"a": scores, "b": 2 * scores}, "average_precision", n_resamples=50)
    assert (found["b"].method, found["b"].stderr) == ("bootstrap", 0)
