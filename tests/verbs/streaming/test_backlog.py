"""Small batches wait to be reduced together, which changes no value, refusal or warning."""

import copy
import pickle
import warnings

import numpy as np
import pytest

import evalkit as ek
from evalkit._verbs.streaming import backlog

from samples import CASES

ODD_VALUES = [np.nan, np.inf, -np.inf, -100, -2, -1, -0.5, 0, 0, 0.5, 1, 2, 7, 255, 1e200]
RNG = np.random.default_rng(0)
Y, LOGITS, P = RNG.integers(4, size=120), RNG.normal(size=(120, 4)), RNG.random(120)
PADDED = np.where(P < 0.2, -100, Y)
NAMES = ["a", "bb", "ccc", "é"]
SCENARIOS = {
    "logits": (["accuracy", "log_loss", "auc"], Y, np.float32(LOGITS), {"input": "logit"}),
    "padded": (["accuracy", "log_loss"], PADDED, LOGITS, {"input": "logit"}),
    "ignored": ("f1", np.where(P < 0.2, 9, Y), Y[::-1], {"ignore_label": 9}),
    "two logits": (["auc", "f1"], Y % 2, LOGITS[:, :2], {}),
    "names": (
        "f1",
        np.array(NAMES)[Y],
        LOGITS,
        {"labels": NAMES},
    ),
    "columns": (["rmse", "r2"], LOGITS[:, :1], LOGITS[:, 1:2], {}),
    "floats as labels": (["f1", "log_loss"], Y % 2 * 1.0, P, {}),
    "rounded": ("qwk", Y, Y + LOGITS[:, 0], {}),
    "default": (None, Y % 2, P, {}),
    "bins": ("auc", Y % 2, P, {"bins": 8}),
}


def spoiled_batches(rng, true, predicted, size=12):
    """A third have an odd value in one row, of one column or of several."""
    columns = [true, predicted, rng.integers(3, size=len(true)) / 2][: rng.integers(2, 4)]
    for start in range(0, len(true), size):
        batch = [column[start : start + size].copy() for column in columns]
        value, is_spoiled = rng.choice(ODD_VALUES), rng.random() < 1 / 3
        for column in batch:
            fits = column.dtype.kind == "f" or (np.isfinite(value) and value < 1000)
            if is_spoiled and fits and rng.random() < 0.6:
                with np.errstate(over="ignore"):
                    column.flat[0] = value
        yield batch


def history(metrics, batches, options, id_step):
    """What each update and then the result raise and warn of, and the values."""
    accumulator, events, values = ek.Accumulator(metrics, **options), [], []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for number, batch in enumerate([*copy.deepcopy(batches), None]):
            try:
                if batch is None:
                    n_rows, report = accumulator.n_rows, accumulator.result()
                    values = [n_rows, report.n_rows, report.n_ignored, *report.values()]
                else:
                    ids = None if id_step is None else np.arange(len(batch[0])) + number * id_step
                    accumulator.update(*batch, ids=ids)
                    for buffer in batch if ids is None else [*batch, ids]:
                        buffer[:] = 0
            except ValueError as error:
                events.append((number, str(error)))
    return events, {str(found.message) for found in caught}, values


def check(seed, metrics, true, predicted, options, id_step=None):
    batches = list(spoiled_batches(np.random.default_rng(seed), true, predicted))
    *found, values = history(metrics, batches, options, id_step)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backlog, "_MOST_ROWS", 0)
        *expected, expected_values = history(metrics, batches, options, id_step)
    assert found == expected
    np.testing.assert_allclose(values, expected_values, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_metric(case):
    check(CASES.index(case), case.metric, *case.data(n=96), {})


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_reading(name):
    for seed in range(3):
        check(seed, *SCENARIOS[name])


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("id_step", [12, 11])  # with 11, different rows share an id
def test_every_reading_with_ids(name, id_step):
    check(id_step, *SCENARIOS[name], id_step)


def test_a_repeated_row_counts_once_and_ids_are_never_taken_for_weights():
    accumulator = ek.Accumulator("log_loss", input="logit")
    for rows in np.split(np.arange(150) % 120, 5):
        accumulator.update(Y[rows], LOGITS[rows], ids=rows)
    assert len(accumulator._backlog._parts[1]) == 4
    with pytest.raises(ValueError, match="Some batches have ids"):
        accumulator.update(Y[rows], LOGITS[rows], rows)
    assert accumulator.n_rows == 120
    expected = ek.evaluate(Y, LOGITS, "log_loss", input="logit")["log_loss"]
    assert accumulator.result()["log_loss"] == pytest.approx(expected)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_backlog_fills_and_is_bounded(name, monkeypatch):
    monkeypatch.setattr(backlog, "_MOST_ROWS", 480)
    metrics, true, predicted, options = SCENARIOS[name]
    accumulator, lengths = ek.Accumulator(metrics, **options), []
    for _ in range(7):
        accumulator.update(true, predicted, P)
        lengths.append(len(accumulator._backlog._parts[1]))
    assert lengths == [0, 1, 2, 3, 4, 1, 2]


@pytest.mark.parametrize(
    "read",
    [
        lambda own: own,
        copy.copy,
        lambda own: pickle.loads(pickle.dumps(own)),
        lambda own: ek.from_dict(own.to_dict()),
        lambda own: own + ek.Accumulator("accuracy"),
        lambda own: ek.Accumulator("accuracy") + own,
    ],
)
def test_every_reader_sees_the_backlog(read):
    torch = pytest.importorskip("torch")
    accumulator = ek.Accumulator("accuracy")
    for rows in np.split(np.arange(120), 4):
        logits = torch.tensor(LOGITS[rows], requires_grad=True)
        accumulator.update(torch.tensor(Y[rows]), logits)
        logits.detach().zero_()
    found = read(accumulator)
    assert (found.n_rows, found.result()["accuracy"]) == (120, np.mean(LOGITS.argmax(1) == Y))
    accumulator.update(torch.tensor(Y), torch.tensor(LOGITS))
    accumulator.reset()
    assert accumulator.n_rows == 0
