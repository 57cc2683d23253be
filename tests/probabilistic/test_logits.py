"""The log loss of many classes' logits, whose exponentials are taken in float32."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

import evalkit as ek

N_ROWS, WIDTH = 24, 500
ROWS = np.arange(N_ROWS)


def sample(dtype=np.float32):
    rng = np.random.default_rng(0)
    return rng.integers(WIDTH, size=N_ROWS), rng.normal(0, 2, (N_ROWS, WIDTH)).astype(dtype)


def loss(true, logits, **options):
    return ek.evaluate(true, logits, "log_loss", input="logit", **options)


def losses(true, logits):
    return -log_softmax(logits.astype(np.float64), axis=1)[ROWS, true]


CHANGES = {
    "plain": lambda z, y: z,
    "far below zero": lambda z, y: z - 110,
    "some rows far above": lambda z, y: z + 200 * (ROWS % 2)[:, None],
    "huge": lambda z, y: z * 1e37,
    "confident": lambda z, y: z + 22 * np.eye(WIDTH)[y],
    "all equal": lambda z, y: z * 0 + 1.3,
    "masked": lambda z, y: np.where((z < 0) & (np.eye(WIDTH)[y] == 0), -np.inf, z),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-7), (np.float64, 1e-10)])
def test_it_is_the_value_in_float64(change, dtype, rtol):
    true, logits = sample()
    logits = CHANGES[change](logits, true).astype(dtype)
    with np.errstate(all="raise"):
        found = loss(true, logits)["log_loss"]
    assert found == pytest.approx(losses(true, logits).mean(), rel=rtol, abs=0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_weights_groups_padding_tokens_and_batches(dtype):
    true, logits = sample(dtype)
    weights, each = ROWS % 3.0, losses(true, logits)
    logits[0, true[0]] = -np.inf  # in a row without weight
    true[1::4] = -100
    is_kept = true >= 0
    report = loss(true, logits, sample_weight=weights, by=ROWS % 2)
    for found, rows in [(report, is_kept), (report.groups[1], is_kept & (ROWS % 2 == 1))]:
        expected = np.average(each[rows], weights=weights[rows])
        assert found["log_loss"] == pytest.approx(expected, rel=1e-7)
    tokens = loss(true[4:].reshape(4, -1), logits[4:].reshape(4, -1, WIDTH), task="tokens")
    assert tokens["log_loss"] == pytest.approx(each[4:][is_kept[4:]].mean(), rel=1e-7)
    batches = ek.Accumulator("log_loss", input="logit")
    for rows in np.split(ROWS, 3):
        batches.update(true[rows], logits[rows], weights[rows])
    assert batches.result()["log_loss"] == pytest.approx(report["log_loss"], rel=1e-14)


def test_probabilities_and_few_classes_keep_float64():
    true, logits = sample()
    brier = ek.evaluate(true, logits, ["log_loss", "brier"], input="logit")["brier"]
    errors = softmax(logits.astype(np.float64), axis=1) - np.eye(WIDTH)[true]
    assert brier == pytest.approx((errors**2).sum(1).mean(), rel=1e-13)
    true, logits = true % 63, logits[:, :63]
    assert loss(true, logits)["log_loss"] == pytest.approx(losses(true, logits).mean(), rel=1e-13)


def test_infinite_and_missing_logits():
    true, logits = sample()
    each = losses(true, logits)
    logits[3, true[3]] = np.inf
    assert loss(true, logits)["log_loss"] == pytest.approx((each.sum() - each[3]) / N_ROWS)
    logits[5, true[5] - 1] = np.inf
    assert loss(true, logits)["log_loss"] == np.inf
    for value, problem in [(np.inf, "tie"), (-np.inf, "tie"), (np.nan, "missing")]:
        logits[7] = value
        with pytest.raises(ValueError, match=f"{problem}.* row 7"):
            loss(true, logits)


def test_no_copy_of_the_logits_is_made():
    true, logits = (np.concatenate([side] * 200) for side in sample())
    loss(true[:2], logits[:2])
    tracemalloc.start()
    try:
        loss(true, logits)
        assert tracemalloc.get_traced_memory()[1] < logits.nbytes / 2
    finally:
        tracemalloc.stop()
