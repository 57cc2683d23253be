"""Perplexity, and the option `shift` for a causal model's sequences."""

import json
import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn import metrics as sk

import evalkit as ek
from evalkit._cli import main

CAUSAL = {"input": "logit", "shift": True}


def sequences(n_rows=30, length=7, width=5, seed=0, skill=2.0):
    """Tokens that are padded at either end, and logits that lean to the next token."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(width, size=(n_rows, length))
    logits = np.random.default_rng(seed).normal(size=(n_rows, length, width))
    logits[:, :-1] += skill * np.eye(width)[tokens[:, 1:]]
    tokens[::3, -2:] = tokens[1::4, :2] = -100
    return tokens, logits


def by_definition(tokens, logits, weights=None):
    total = count = 0
    for row, (own, scores) in enumerate(zip(tokens, logits)):
        weight = 1 if weights is None else weights[row]
        for place in range(len(own) - 1):
            if own[place + 1] != -100:
                total -= weight * log_softmax(scores[place])[own[place + 1]]
                count += weight
    return np.exp(total / count)


TOKENS, LOGITS = sequences()
OTHER = sequences(seed=1, skill=1)[1]
EXPECTED = pytest.approx(by_definition(TOKENS, LOGITS))


def test_of_rows_it_is_the_exponential_of_log_loss():
    y, logits, weights = TOKENS[:, 3], LOGITS[:, 2], np.arange(30)
    expected = np.exp(sk.log_loss(y, softmax(logits, 1), sample_weight=weights))
    assert ek.perplexity(y, softmax(logits, 1), sample_weight=weights) == pytest.approx(expected)
    report = ek.evaluate(y, logits, "perplexity", input="logit", sample_weight=weights)
    assert report["perplexity"] == pytest.approx(expected)


def test_its_ends():
    assert ek.perplexity([0, 1], [0.0, 1.0]) == pytest.approx(1)
    assert ek.perplexity([0, 1, 2], np.full((3, 3), 1 / 3)) == pytest.approx(3)
    assert ek.evaluate([0, 1], [900.5, -900], "perplexity", input="logit")["perplexity"] == np.inf


def test_the_report_of_a_causal_model():
    report = ek.evaluate(TOKENS, LOGITS, **CAUSAL)
    is_scored = TOKENS[:, 1:] != -100
    hits = LOGITS[:, :-1].argmax(-1) == TOKENS[:, 1:]
    assert list(report) == ["perplexity", "log_loss", "accuracy"]
    assert (report["perplexity"], np.exp(report["log_loss"])) == (EXPECTED, EXPECTED)
    assert report["accuracy"] == pytest.approx(hits[is_scored].mean())
    assert (report.task, report.n_ignored) == ("tokens", np.count_nonzero(~is_scored))
    assert "place t predicts label t + 1" in str(report)
    of_labels = ek.evaluate(TOKENS, LOGITS.argmax(-1), shift=True)
    assert dict(of_labels) == {"accuracy": report["accuracy"]}


@pytest.mark.parametrize(
    ("tokens", "logits", "options"),
    [
        (TOKENS[:, 1:], LOGITS[:, :-1], {"shift": False}),
        (TOKENS, LOGITS.transpose(0, 2, 1), {}),
        (TOKENS, LOGITS.transpose(2, 0, 1), {}),
        (TOKENS[:, None], LOGITS, {"class_axis": -1}),
        (list(TOKENS), list(LOGITS.transpose(0, 2, 1)), {"class_axis": 1}),
        (TOKENS, softmax(LOGITS, -1), {"input": None}),
        (TOKENS.tolist(), LOGITS.tolist(), {}),
        (pd.DataFrame(TOKENS), pd.Series(list(LOGITS)), {}),
        (pl.Series(TOKENS.tolist()), pl.Series(LOGITS.tolist()), {}),
        (pa.array(TOKENS.tolist()), pa.array(LOGITS.tolist()), {}),
        (da.from_array(TOKENS, (8, 3)), da.from_array(LOGITS, (11, 4, 2)), {}),
    ],
)
def test_any_layout_and_container(tokens, logits, options):
    assert ek.evaluate(tokens, logits, "perplexity", **CAUSAL | options)["perplexity"] == EXPECTED
    with pytest.raises(ek.AmbiguousInputError, match=r"shift=True.*shift=False"):
        ek.evaluate(tokens, logits, "perplexity", **CAUSAL | options | {"shift": None})


@pytest.mark.parametrize("block", [8, 64, 1 << 17])
def test_no_sequence_predicts_the_next_one(block, monkeypatch):
    monkeypatch.setattr("evalkit._base.blocks.SIZE", block)
    lengths, weights = np.arange(30) % 8, np.arange(30) % 4
    tokens, logits = ([row[:n] for row, n in zip(side, lengths)] for side in (TOKENS, LOGITS))
    report = ek.evaluate(tokens, logits, "perplexity", sample_weight=weights, **CAUSAL)
    assert report["perplexity"] == pytest.approx(by_definition(tokens, logits, weights))


def test_words_are_shifted_too():
    true, predicted = [["a", "cat", "sat"], ["hi"]], [["cat", "ran", "."], ["there"]]
    assert ek.evaluate(true, predicted, "accuracy", shift=True)["accuracy"] == 0.5


def test_it_equals_torchs_loss():
    torch = pytest.importorskip("torch")
    tokens, logits = torch.tensor(TOKENS), torch.tensor(LOGITS, requires_grad=True).bfloat16()
    loss = torch.nn.functional.cross_entropy(logits[:, :-1].double().mT, tokens[:, 1:])
    found = ek.evaluate(tokens, logits, "perplexity", **CAUSAL)["perplexity"]
    assert found == pytest.approx(loss.exp().item())


def test_batches_merge_and_are_stored_with_their_shift():
    first, second = (ek.Accumulator("perplexity", **CAUSAL) for _ in range(2))
    first.update(TOKENS[:1, :1], LOGITS[:1, :1])  # which predicts nothing
    first.update(TOKENS[:10], LOGITS[:10])
    first = ek.from_dict(json.loads(json.dumps(first.to_dict())))
    second = pickle.loads(pickle.dumps(second))
    first.update(TOKENS[10:20], LOGITS[10:20])
    second.update(TOKENS[20:], LOGITS[20:])
    assert (first + second).result()["perplexity"] == EXPECTED
    with pytest.raises(ValueError, match="shift"):
        first + ek.Accumulator("perplexity", input="logit", shift=False)


def test_intervals_and_groups_are_those_of_sequences_shifted_by_hand():
    options = {"input": "logit", "ci": 0.9, "n_resamples": 50, "by": np.arange(30) % 2}
    found = ek.evaluate(TOKENS, LOGITS, "perplexity", shift=True, **options)
    by_hand = ek.evaluate(TOKENS[:, 1:], LOGITS[:, :-1], "perplexity", shift=False, **options)
    assert found.to_floats() == pytest.approx(by_hand.to_floats())
    assert found["perplexity"].low < found["perplexity"] < found["perplexity"].high
    odd = by_definition(TOKENS[1::2], LOGITS[1::2])
    assert found.groups[1]["perplexity"] == pytest.approx(odd)


def test_a_blend_is_scored_on_shifted_sequences():
    blended = ek.blend(TOKENS, {"a": LOGITS, "b": OTHER}, "perplexity", folds=None, **CAUSAL)
    mixed = blended.predict({"a": LOGITS, "b": OTHER})
    assert blended.score == pytest.approx(by_definition(TOKENS, mixed))
    assert blended.score <= by_definition(TOKENS, LOGITS)


@given(
    seed=st.integers(0, 10**6),
    width=st.sampled_from([3, 63, 64, 65, 300]),
    form=st.sampled_from(["array", "classes first", "list"]),
    padded=st.sampled_from([0, 0.2, 0.9]),
    block_size=st.sampled_from([8, 1 << 10, 1 << 17]),
)
def test_float32_logits_give_the_value_of_the_definition(seed, width, form, padded, block_size):
    rng = np.random.default_rng(seed)
    tokens, logits = rng.integers(width, size=(5, 12)), rng.normal(0, 3, (5, 12, width))
    tokens[1:][rng.random((4, 12)) < padded] = -100
    tokens[4] = -100 if padded else tokens[4]
    logits = np.float32(logits + rng.choice([0, -100]))
    logits[:, -1] = logits[:, :-1][tokens[:, 1:] == -100] = np.nan  # none of them is read
    weights = rng.random(5)
    expected = pytest.approx(by_definition(tokens, np.float64(logits), weights), rel=1e-7)
    options = CAUSAL | {"class_axis": 1 if form == "classes first" else -1}
    if form == "classes first":
        logits = np.ascontiguousarray(logits.swapaxes(1, 2))
    elif form == "list":
        tokens, logits = list(tokens), list(logits)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evalkit._base.blocks.SIZE", block_size)
        whole = ek.evaluate(tokens, logits, "perplexity", sample_weight=weights, **options)
        batches = ek.Accumulator("perplexity", **options)
        for rows in slice(4, 5), slice(4):
            batches.update(tokens[rows], logits[rows], weights[rows])
        assert [whole["perplexity"], batches.result()["perplexity"]] == [expected] * 2


def test_memory_is_that_of_a_block(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "1")
    rng = np.random.default_rng(0)
    tokens, logits = rng.integers(2000, size=(4, 1000)), rng.random((4, 1000, 2000), np.float32) - 1
    ek.evaluate(tokens[:1, :9], logits[:1, :9], **CAUSAL)  # for its imports
    tracemalloc.start()
    ek.evaluate(tokens, logits, **CAUSAL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits.nbytes / 5


def test_batches_ask_for_shift_as_soon_as_they_can():
    with pytest.raises(ek.AmbiguousInputError, match="shift=True") as raised:
        ek.Accumulator("perplexity", task="tokens")
    assert raised.value.options == ("shift",)
    with pytest.raises(ek.AmbiguousInputError, match="shift=True"):
        ek.Accumulator("perplexity", input="logit").update(TOKENS, LOGITS)


@pytest.mark.parametrize(
    ("tokens", "logits", "options", "message"),
    [
        (TOKENS, LOGITS, {"shift": 1}, "shift must be True or False"),
        (TOKENS, LOGITS, {"task": "segmentation"}, "shift has no meaning with task='segm"),
        (TOKENS[2], LOGITS[2], {"task": "multiclass"}, "shift has no meaning with task='multi"),
        (TOKENS[2], LOGITS[2], {}, "put a single sequence in a list"),
        (TOKENS.reshape(10, 3, 7), LOGITS.reshape(10, 3, 7, 5), {}, "one axis of places"),
        (TOKENS, LOGITS[:, :-1], {}, "give both one shape"),
        (TOKENS[:, :1], LOGITS[:, :1], {}, "shift leaves nothing"),
    ],
)
def test_what_cannot_be_shifted_is_refused(tokens, logits, options, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(tokens, logits, "perplexity", **CAUSAL | options)


def test_a_report_draws_no_curve_for_each_token_of_a_vocabulary(tmp_path):
    tokens, logits = sequences(n_rows=14, length=3, width=1001)
    page = ek.write_report(tmp_path / "report.html", tokens, logits, **CAUSAL).read_text("utf-8")
    assert f"{by_definition(tokens, logits):,.2f}"[:-1] in page
    assert "ROC curve" not in page


def test_the_command_names_no_flag_that_it_lacks(tmp_path, capsys):
    (file := tmp_path / "tokens.csv").write_text("y,p\n0 1 1,1 1 0\n1 0,0 0\n")
    flags = ["--truth", "y", "--pred", "p", "--task", "tokens", "--metrics", "perplexity"]
    with pytest.raises(SystemExit):
        main(["score", str(file), *flags])
    assert "give each token a row" in capsys.readouterr().err
