"""The types that Arrow, polars, JAX and torch really hold give what numpy's give."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import evalkit as ek

RANDOM = np.random.default_rng(0)
N = 240
PROBA = RANDOM.integers(1, 8, N) / 8  # which even 8 bits hold
Y = (RANDOM.random(N) < PROBA).astype(int)
CODES = RANDOM.integers(0, 4, N)
SHOPS = np.array(["east", "north", "south", "west"])[CODES]
CHICAGO = ZoneInfo("America/Chicago")


def in_pandas(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def in_chunks(column):
    return pa.chunked_array([column[:3], column[3:]])


def table_of(column):
    """With a second column, in the same library's table."""
    make = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}
    return make.get(type(column).__module__.partition(".")[0], dict)({"key": column, "p": PROBA})


def as_every_side_column(keys):
    table, wrong = table_of(keys), np.where(CODES == 1, 0.95 - 0.9 * Y, PROBA)

    def learn(X, y, new):
        return np.asarray(new["p"])

    return [
        str(result)
        for result in (
            ek.evaluate(Y, PROBA, "brier", by=keys),
            ek.evaluate(Y, PROBA, "ndcg@3", query=keys),
            ek.calibrate(Y, PROBA, "temperature", folds=keys),
            ek.cross_validate(learn, table, Y, "auc", groups=keys, folds=2),
            ek.find_slices(Y, wrong, table),
            ek.check_leakage(table, table, group="key"),
        )
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
class TestKeys:
    @pytest.mark.parametrize("holder", [in_pandas, in_chunks])
    @pytest.mark.parametrize(
        "encode",
        [
            lambda text: text.cast(pa.string_view()),
            lambda text: text.cast(pa.string_view()).dictionary_encode(),
            pc.run_end_encode,
        ],
    )
    def test_layouts_of_text(self, encode, holder):
        keys = holder(encode(pa.array(SHOPS)))
        assert as_every_side_column(keys) == as_every_side_column(SHOPS)

    @pytest.mark.parametrize("name", ["Int128", "Decimal", "arrow"])
    def test_wide_integers(self, name):
        if name == "arrow":
            keys = pa.array(CODES).cast(pa.decimal128(38, 0))
        elif hasattr(pl, name):
            keys = pl.Series(CODES).cast(pl.Decimal(38, 0) if name == "Decimal" else pl.Int128)
        else:
            pytest.skip(f"This polars has no {name}")
        assert as_every_side_column(keys) == as_every_side_column(CODES)
        assert {*map(type, ek.evaluate(Y, PROBA, "brier", by=keys).groups)} == {int}


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="This polars has no Int128")
def test_integers_beyond_64_bits_stay_apart():
    ids = pl.Series([2**100, 2**100 + 1], dtype=pl.Int128)
    assert ek.accuracy_score(ids, ids[[0, 0]]) == 0.5
    table = pl.DataFrame([[1, 2], [3, 4]], orient="row").cast(pl.Int128)
    assert ek.mean_absolute_error([[1, 2], [3, 8]], table) == 1


def test_an_ordered_dictionary_in_pandas_keeps_its_order():
    sizes = pa.DictionaryArray.from_arrays([1, 0, 1], ["small", "large"], ordered=True)
    assert list(ek.evaluate([1, 2, 3], [1, 2, 4], "mae", by=in_pandas(sizes)).groups) == [
        "small",
        "large",
    ]


def in_zone(moments):
    seconds = [int(moment.timestamp()) for moment in moments]
    return pa.array(seconds, pa.timestamp("s", CHICAGO.key)).cast(pa.timestamp("us", CHICAGO.key))


@pytest.mark.parametrize(
    "holder",
    [
        list,
        in_zone,
        lambda moments: in_chunks(in_zone(moments).dictionary_encode()),
        lambda moments: in_pandas(in_zone(moments)),
        lambda moments: pl.from_arrow(in_zone(moments)),
    ],
)
class TestZones:
    def test_groups_keep_their_zone_and_both_of_a_repeated_hour(self, holder):
        hours = [(0, 0), (1, 1), (1, 0), (2, 0)]
        times = [datetime.datetime(2023, 11, 5, h, fold=f, tzinfo=CHICAGO) for h, f in hours]
        groups = ek.evaluate([0, 0, 0, 0], [1.5, 2.5, 3.5, 4.5], "mae", by=holder(times)).groups
        assert [(key.isoformat()[11:], group["mae"]) for key, group in groups.items()] == [
            ("00:00:00-05:00", 1.5),
            ("01:00:00-05:00", 3.5),
            ("01:00:00-06:00", 2.5),
            ("02:00:00-06:00", 4.5),
        ]
        assert groups[times[0]]["mae"] == 1.5

    def test_a_day_stays_a_day_when_the_clocks_change(self, holder):
        days = [datetime.datetime(2023, 3, day) for day in range(1, 21)]

        def tested(time):
            run = ek.cross_validate(
                lambda X, y, new: np.zeros(len(new)),
                np.zeros((20, 1)),
                np.linspace(0, 1, 20),
                "mae",
                time=time,
                folds=3,
                horizon=datetime.timedelta(days=5),
            )
            return np.flatnonzero(run.tested).tolist()

        assert tested(holder([day.replace(tzinfo=CHICAGO) for day in days])) == [*range(5, 20)]


@pytest.fixture(params=["bfloat16", "float8_e4m3fn", "float8_e5m2", "jax", "rows of jax", "torch"])
def narrowed(request):
    if request.param == "torch":
        torch = pytest.importorskip("torch")
        return lambda values: torch.tensor(values).bfloat16()
    if request.param.endswith("jax"):
        jnp = pytest.importorskip("jax.numpy")
        whole = list if "rows" in request.param else lambda array: array
        return lambda values: whole(jnp.asarray(values, jnp.bfloat16))
    return lambda values: values.astype(getattr(pytest.importorskip("ml_dtypes"), request.param))


def test_narrow_floats(narrowed):
    def results(convert):
        proba, logits = convert(PROBA), convert(PROBA.reshape(8, 10, 3))
        return [
            ek.log_loss(Y, proba),
            ek.mean_squared_error(proba, Y),
            *ek.evaluate(Y, proba, sample_weight=proba).values(),
            *ek.evaluate(Y[:80].reshape(8, 10), logits, task="tokens", input="logit").values(),
        ]

    assert results(narrowed) == results(lambda values: values.astype(np.float32))
