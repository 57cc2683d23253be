"""The plot of `check_shift`."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import evalkit as ek


def test_the_columns_that_moved_come_first_with_their_psi():
    train, test = np.random.default_rng(0).normal(size=(2, 25, 500))
    test[7] += 1
    test[4] = 0.8 * test[3] + 0.6 * test[4]
    names = [f"${at}^" for at in range(25)]
    shift = ek.check_shift(dict(zip(names, train)), dict(zip(names, test)))
    ax = ek.plot.shift(shift, ax=Figure().subplots())
    ax.figure.draw_without_rendering()  # which a name read as mathematics would fail
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert (labels[:3], len(labels)) == (["$7^", "$3^", "$4^"], 20)
    lines = {line.get_label(): line for line in ax.get_lines()}
    assert [*lines["moved"].get_xdata()] == [shift.columns["$7^"].psi]
    assert [*lines["moved in a pair"].get_ydata()] == [1, 2]


def test_it_takes_only_that_result():
    with pytest.raises(TypeError, match="pass that of check_shift"):
        ek.plot.shift({"a": [1]})
