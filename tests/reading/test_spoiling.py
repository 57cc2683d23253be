"""Clear data goes through every front end in silence. Spoiled, it gives its value or is refused."""

import warnings
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk

import evalkit as ek

N_ROWS = 48
WORDS = np.array(["ant", "bee", "cat", "dog"])
ORACLES = {
    "accuracy": lambda y, p: sk.accuracy_score(y, p.argmax(axis=1)),
    "macro_f1": lambda y, p: sk.f1_score(y, p.argmax(axis=1), average="macro"),
    "log_loss": sk.log_loss,
    "auc": lambda y, p: sk.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr"),
}
OF_LABELS = ("accuracy", "macro_f1")


class Call(NamedTuple):
    true: object
    predicted: object
    options: dict


def clear_data(rng, n_classes):
    y = rng.permutation(N_ROWS) % n_classes
    return y, softmax(rng.normal(size=(N_ROWS, n_classes)) + 2.5 * np.eye(n_classes)[y], axis=1)


def another_order(rng, size):
    return np.roll(np.arange(size), rng.integers(1, size))


def words(y, p):
    """The truth as words, and the positive class that two of them need."""
    return WORDS[y], {"pos_label": "bee"} if p.shape[1] == 2 else {}


def padded_with(code):
    def spoil(rng, y, p, metric):
        at = rng.integers(N_ROWS, size=9)
        predicted = np.insert(p, at, p[:9], axis=0)
        if metric in OF_LABELS and rng.random() < 0.5:
            predicted = predicted.argmax(axis=1)
        return Call(np.insert(y, at, code), predicted, {})

    return spoil


def rows_in_another_order(rng, y, p, metric):
    return Call(pd.Series(y), pd.DataFrame(p).iloc[rng.permutation(N_ROWS)], {})


def columns_in_another_order(rng, y, p, metric):
    true, options = words(y, p)
    table = pd.DataFrame(p, columns=WORDS[: p.shape[1]]).add_prefix(rng.choice(["", "p_"]))
    return Call(true, table.iloc[:, another_order(rng, p.shape[1])], options)


def ordered_otherwise_than_sorted(rng, y, p, metric):
    levels = WORDS[another_order(rng, p.shape[1])]
    true = pd.Series(pd.Categorical.from_codes(y, levels, ordered=True))
    return Call(true, p, {"pos_label": levels[1]} if p.shape[1] == 2 else {})


def logits(rng, y, p, metric):
    return Call(y, np.log(p) + rng.normal(0, 3, (N_ROWS, 1)), {})


def no_distribution(rng, y, p, metric):
    return Call(y, p * rng.uniform(0.3, 0.9, (N_ROWS, 1)), {})


def one_hot(spoil):
    def with_one_hot_truth(rng, y, p, metric):
        return spoil(rng, y, p, metric)._replace(true=np.eye(p.shape[1], dtype=int)[y])

    return with_one_hot_truth


def list_of_batches(rng, y, p, metric):
    predicted = p.argmax(axis=1) if metric in OF_LABELS else p
    ends = [[16, 32], [20, 40]][rng.integers(2)]
    return Call(np.split(y, ends), np.split(predicted, ends), {})


def tuple_of_outputs(rng, y, p, metric):
    return Call(y, (p, rng.random((N_ROWS, 5))), {})


def the_other_column(rng, y, p, metric):
    true, options = words(y, p)
    return Call(true, pd.Series(p[:, 0], name="p_ant"), options)


def as_it_is(rng, y, p, metric):
    return Call(y, p, {})


SPOILED = {
    "-100": padded_with(-100),
    "255": padded_with(255),
    "rows": rows_in_another_order,
    "columns": columns_in_another_order,
    "categories": ordered_otherwise_than_sorted,
    "logits": logits,
    "no distribution": no_distribution,
    "one-hot": one_hot(as_it_is),
    "one-hot beside logits": one_hot(logits),
    "batches": list_of_batches,
    "tuple": tuple_of_outputs,
    "other column": the_other_column,
}


def from_a_split(rng, y, p, metric):
    return Call(pd.Series(y, rng.choice(999, N_ROWS, replace=False)), pd.DataFrame(p), {})


def named_in_order(rng, y, p, metric):
    true, options = words(y, p)
    table = pd.DataFrame(p, columns=WORDS[: p.shape[1]]).add_suffix("_score")
    return Call(pd.Series(true, dtype="category"), table, options)


def the_right_column(rng, y, p, metric):
    true, options = words(y, p)
    return Call(true, pd.Series(p[:, 1], name="p_bee") if options else p, options)


CLEAR = {
    "arrays": as_it_is,
    "lists of float32": lambda rng, y, p, metric: Call(y.tolist(), np.float32(p).tolist(), {}),
    "a split": from_a_split,
    "named": named_in_order,
    "one column": the_right_column,
    "declared logits": lambda *data: logits(*data)._replace(options={"input": "logit"}),
    "labels": lambda rng, y, p, metric: Call(y, p.argmax(1) if metric in OF_LABELS else p, {}),
}


def rows_of(data, rows):
    return data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def by_evaluate(call, metric):
    return ek.evaluate(*call[:2], metric, **call.options)[metric]


def by_default_report(call, metric):
    report = ek.evaluate(*call[:2], **call.options)
    return report[metric] if metric in report else by_evaluate(call, metric)


def by_one_group(call, metric):
    report = ek.evaluate(*call[:2], metric, by=[0] * len(call.true), **call.options)
    return report.groups[0][metric]


def by_compare(call, metric):
    models = dict.fromkeys("ab", call.predicted)
    return ek.compare(call.true, models, metric, n_resamples=2, **call.options).scores["b"]


def by_batches(call, metric):
    """Rows that are out of step show it only within a batch, so those come as one."""
    accumulator = ek.Accumulator(metric, **call.options)
    is_indexed = hasattr(call.true, "iloc") and hasattr(call.predicted, "iloc")
    is_whole = is_indexed or isinstance(call.predicted, tuple)
    for rows in [slice(None)] if is_whole else [slice(1), slice(1, 20), slice(20, None)]:
        if len(batch := rows_of(call.true, rows)):
            accumulator.update(batch, rows_of(call.predicted, rows))
    return ek.from_dict(accumulator.to_dict()).result()[metric]


def by_dask(call, metric):
    if type(call.true) is np.ndarray and call.true.dtype.kind == "i":
        call = call._replace(true=da.from_array(call.true, (17, -1)[: call.true.ndim]))
    with dask.config.set(scheduler="synchronous"):
        return by_evaluate(call, metric)


def by_direct_call(call, metric):
    """These take no options of reading, and keep scikit-learn's classes and sorted columns."""
    is_coded = np.ndim(call.true[0:1]) == 1 and np.isin(call.true, [-100, 255]).any()
    is_ordered = getattr(getattr(call.true, "dtype", None), "ordered", False)
    is_matrix = type(call.true) is np.ndarray and call.true.ndim == 2
    if metric in OF_LABELS or "input" in call.options or is_coded or is_ordered or is_matrix:
        return by_evaluate(call, metric)
    if metric == "auc":
        return ek.roc_auc_score(*call[:2], multi_class="ovr", **call.options)
    return ek.log_loss(*call[:2], **call.options)


FRONT_ENDS = [
    by_evaluate,
    by_default_report,
    by_one_group,
    by_compare,
    by_batches,
    by_dask,
    by_direct_call,
]
scenes = given(
    seed=st.integers(0, 2**32), n_classes=st.integers(2, 4), metric=st.sampled_from(list(ORACLES))
)
few = settings(max_examples=max(12, settings().max_examples // 2))


@pytest.mark.parametrize("way", SPOILED)
@few
@scenes
def test_spoiled_data_gives_the_clean_value_or_is_refused(way, seed, n_classes, metric):
    rng = np.random.default_rng(seed)
    y, p = clear_data(rng, n_classes)
    expected, call = ORACLES[metric](y, p), SPOILED[way](rng, y, p, metric)
    for front_end in FRONT_ENDS:
        try:
            found = front_end(call, metric)
        except ValueError:
            continue
        assert found == pytest.approx(expected), front_end.__name__


@pytest.mark.parametrize("way", CLEAR)
@few
@scenes
def test_clear_data_gets_neither_a_warning_nor_a_refusal(way, seed, n_classes, metric):
    rng = np.random.default_rng(seed)
    y, p = clear_data(rng, n_classes)
    expected, call = ORACLES[metric](y, p), CLEAR[way](rng, y, p, metric)
    with warnings.catch_warnings(action="error"):
        for front_end in FRONT_ENDS:
            assert front_end(call, metric) == pytest.approx(expected, rel=1e-5), front_end.__name__
