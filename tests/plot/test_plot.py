import itertools
import sys

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import ndimage, stats
from sklearn import metrics as sk

import evalkit as ek
from evalkit.plot import _curves

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
P, Q, W = ((Y + 2 * RNG.random(200)) / 3).round(2), RNG.random(200), RNG.random(200)
ODD = ["_hidden", r"$\bad$ and $5"]
MODELS = dict(zip(ODD, (P, Q)))
PLOTS = {
    "roc": lambda ax: ek.plot.roc(Y, MODELS, ax=ax),
    "precision_recall": lambda ax: ek.plot.precision_recall(Y, MODELS, ax=ax),
    "calibration": lambda ax: ek.plot.calibration(Y, MODELS, ax=ax),
    "gains": lambda ax: ek.plot.gains(Y, MODELS, ax=ax),
    "decision_curve": lambda ax: ek.plot.decision_curve(Y, MODELS, ax=ax),
    "slices": lambda ax: ek.plot.slices(
        ek.find_slices(W, W + Q + 5 * Y, {ODD[0]: np.array(ODD)[Y]}, "mae"), ax=ax
    ),
    "folds": lambda ax: ek.plot.intervals(
        {n: ek.cross_validate(lambda _, y, X: X, p, W, "mae") for n, p in MODELS.items()}, ax=ax
    ),
    "thresholds": lambda ax: ek.plot.thresholds(Y, MODELS, ax=ax),
    "residuals": lambda ax: ek.plot.residuals(W, MODELS, ax=ax),
    "confusion": lambda ax: ek.plot.confusion(np.array(ODD)[Y], np.array(ODD)[Y[::-1]], ax=ax),
    "reports": lambda ax: ek.plot.intervals(
        {n: ek.evaluate(Y, p, "auc", ci=0.9) for n, p in MODELS.items()}, ax=ax
    ),
    "groups": lambda ax: ek.plot.intervals(
        ek.evaluate(P, Q, "mae", by=np.array(ODD)[Y], ci=0.9), ax=ax
    ),
    "comparison": lambda ax: ek.plot.intervals(ek.compare(Y, MODELS, "auc"), ax=ax),
}


def new_axes():
    return FigureCanvasAgg(Figure(layout="constrained")).figure.subplots()


def pixels(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba()).astype(int)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


@pytest.mark.parametrize("name", PLOTS)
def test_each_draws_on_its_axes_with_names_as_typed_and_no_global_change(name):
    style, ax = dict.copy(mpl.rcParams), new_axes()
    assert PLOTS[name](ax) is ax
    pixels(ax)  # which would fail on the names if they were read as mathematics
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    shown = " ".join(legend(ax) + [tick.get_text() for tick in ax.get_yticklabels()])
    assert all(odd in shown for odd in ODD)
    series = [(ln.get_linestyle(), ln.get_marker()) for ln in ax.lines if ln.get_gid() == "series"]
    assert len(set(series)) == len(series)
    assert dict.copy(mpl.rcParams) == style


def test_the_curves_are_scikit_learns():
    ax = ek.plot.roc(Y, P, sample_weight=W, ax=new_axes())
    curve = sk.roc_curve(Y, P, sample_weight=W, drop_intermediate=False)[:2]
    np.testing.assert_allclose(ax.lines[0].get_data(), curve)
    assert legend(ax) == [f"AUC {sk.roc_auc_score(Y, P, sample_weight=W):.3f}", "chance"]
    ax = ek.plot.precision_recall(Y, P, ax=new_axes())
    recall, precision = ax.lines[0].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(sk.average_precision_score(Y, P))
    assert ax.lines[1].get_ydata()[0] == Y.mean()
    ax = ek.plot.calibration(Y, Q, n_bins=4, ax=new_axes())
    np.testing.assert_allclose(ax.lines[0].get_data()[::-1], ek.calibration_curve(Y, Q, n_bins=4))
    at, f1 = ek.plot.thresholds(Y, P, "f1", ax=new_axes()).lines[0].get_data()
    np.testing.assert_allclose(f1[::9], [sk.f1_score(Y, t <= P) for t in at[::9]])


def test_the_confusion_matrix_has_the_truth_in_rows():
    ax = ek.plot.confusion(Y, P, threshold=0.3, labels=[1, 0], normalize="true", ax=new_axes())
    expected = sk.confusion_matrix(Y, P >= 0.3, labels=[1, 0], normalize="true")
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    assert [text.get_text() for text in ax.texts] == [f"{share:.2f}" for share in expected.flat]


def test_intervals_are_drawn_from_low_to_high():
    report = ek.evaluate(Y, P, ["auc", "recall"], ci=0.9)
    segments = ek.plot.intervals(report, ax=new_axes()).collections[0].get_segments()
    assert [ends[:, 0].tolist() for ends in segments] == [[e.low, e.high] for e in report.values()]


def test_the_gains_are_the_positives_among_the_highest_scores():
    taken, found = ek.plot.gains(Y, P, sample_weight=W, ax=new_axes()).lines[0].get_data()
    for threshold in (0.2, 0.5, 0.8):
        is_taken = threshold <= P
        share = np.interp(W[is_taken].sum() / W.sum(), taken, found)
        assert share == pytest.approx(sk.recall_score(Y, is_taken, sample_weight=W))


def test_the_decision_curve_is_the_net_benefit():
    model, everyone, _ = ek.plot.decision_curve(Y, P, ax=new_axes()).lines
    for line, risk in ((model, P), (everyone, np.ones(200))):
        at, benefit = (np.array(values)[::50] for values in line.get_data())
        expected = [np.mean((risk >= t) * np.where(Y, 1, -t / (1 - t))) for t in at]
        np.testing.assert_allclose(benefit, expected, atol=1e-12)


def test_the_band_of_calibration_joins_wilsons_intervals():
    ax = ek.plot.calibration(Y, Q, n_bins=2, ci=0.9, ax=new_axes())
    tests = [stats.binomtest(Y[half].sum(), half.sum()) for half in (Q <= 0.5, Q > 0.5)]
    np.testing.assert_allclose(
        [ends[:, 1] for ends in ax.collections[1].get_segments()],
        [test.proportion_ci(0.9, "wilson") for test in tests],
    )
    assert len(ek.plot.calibration(Y, Q, ci=None, ax=new_axes()).collections) == 1


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("weights", [None, np.arange(4000) % 3])
def test_the_bins_of_rare_events_follow_the_data_and_the_ece_does_not(is_mirrored, weights):
    rng = np.random.default_rng(1)
    risk = rng.uniform(0.005, 0.05, 4000)
    true = rng.random(4000) < 0.027
    true, risk = (~true, 1 - risk) if is_mirrored else (true, risk)
    options = {"n_bins": 10, "sample_weight": weights}
    ax = ek.plot.calibration(true, risk, **options, ax=new_axes())
    expected = x, y = ax.lines[0].get_data()
    shares = (ax.collections[-1].get_sizes() - 10) / 200
    means = np.average([risk, true], axis=1, weights=weights)
    np.testing.assert_allclose([shares @ x, shares @ y], means)
    rarer, mean = (np.minimum(p, 1 - p) for p in (x, means[0]))
    np.testing.assert_allclose(shares * (1 + rarer / mean) / 2, [0.1] * 10, atol=0.002)
    assert ax.get_xlim() == ax.get_ylim()
    assert np.ptp(expected) < np.ptp(ax.get_xlim()) < 0.1
    ece = ek.expected_calibration_error(true, risk, **options)
    assert ax.lines[0].get_label() == f"ECE {ece:.3f}"
    plain = ek.plot.calibration(true, risk, strategy="uniform", **options, ax=new_axes())
    assert len(plain.lines[0].get_xdata()) == 1


def test_risks_of_many_magnitudes_are_drawn_apart_and_later_curves_stay_in_view():
    rng = np.random.default_rng(1)
    risk = 10 ** rng.uniform(-4, -1, 5000)
    ax = ek.plot.calibration(rng.random(5000) < risk, risk, ax=new_axes())
    pixels(ax)
    drawn = ax.transAxes.inverted().transform(ax.transData.transform(ax.lines[0].get_xydata()))
    assert np.diff(drawn[:, 0]).min() > 0.02
    assert 0 < drawn.min() < drawn.max() < 1
    ek.plot.calibration(Y, Q, ax=ax)
    assert ax.get_xlim()[0] < risk.min() * 2 < Q.max() < ax.get_xlim()[1]


def test_the_labels_of_fifty_classes_do_not_overlap():
    names = np.array([f"class number {at}" for at in range(50)]).repeat(4)
    ax = ek.plot.confusion(names, np.roll(names, 1), ax=new_axes())
    pixels(ax)
    for ticks in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [tick.get_window_extent().padded(-0.5) for tick in ticks]
        assert len(boxes) >= 10
        assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


def test_metrics_in_different_units_get_an_axis_each():
    report = ek.evaluate(1000 * W, 1000 * W + 100 * Q, ["rmse", "r2"], ci=0.9)
    figure = ek.plot.intervals(report, ax=new_axes()).figure
    pixels(figure.axes[0])
    panels = [own for ax in figure.axes for own in (ax, *ax.child_axes) if own.collections]
    assert sorted(own.get_xlim()[1] > 2 for own in panels) == [False, True]


def test_a_second_call_adds_to_the_first():
    ax = ek.plot.roc(Y, {"_b": Q}, ax=ek.plot.roc(Y, {"a": P}, ax=new_axes()))
    assert [text.split()[0] for text in legend(ax)] == ["a", "_b", "chance"]
    assert ax.lines[0].get_linestyle() != ax.lines[-1].get_linestyle()


def test_the_folds_of_a_second_call_have_their_own_models_colour():
    ax = new_axes()
    for name, predicted in MODELS.items():
        ek.plot.intervals({name: ek.cross_validate(lambda _, y, X: X, predicted, W, "mae")}, ax=ax)
        folds, mean = ax.collections[-1], ax.lines[-1]
        assert mpl.colors.same_color(folds.get_edgecolor()[0], mean.get_color())


@pytest.mark.parametrize("plot", [ek.plot.roc, ek.plot.precision_recall])
def test_thinning_makes_no_visible_change(plot, monkeypatch):
    y = np.random.default_rng(0).random(100_000) < 0.1
    scores = np.random.default_rng(1).normal(y)
    thinned = plot(y, scores, ax=new_axes())
    monkeypatch.setattr(_curves, "thin", lambda x, y, span=None: (x, y))
    whole = plot(y, scores, ax=new_axes())
    assert len(thinned.lines[0].get_xdata()) < 8005 < len(whole.lines[0].get_xdata())
    # The ink of either lies within one pixel of the other's, which allows only for antialiasing.
    inks = [pixels(ax)[..., 2] - pixels(ax)[..., 0] > 60 for ax in (thinned, whole)]
    assert inks[0].sum() > 1000
    for own, other in (inks, inks[::-1]):
        assert not (own & ~ndimage.binary_dilation(other, np.ones((3, 3)))).any()


def test_thinned_residuals_keep_every_outlier():
    errors = np.random.default_rng(0).standard_t(2, 100_000)
    ax = ek.plot.residuals(errors + np.arange(100_000), np.arange(100_000), ax=new_axes())
    shown = ax.collections[0].get_offsets()[:, 1]
    assert len(shown) < 10_000
    assert [shown.min(), shown.max()] == pytest.approx([errors.min(), errors.max()])


def test_fifty_classes_stay_legible():
    y = np.arange(1000) % 50
    p = (
        np.random.default_rng(0).dirichlet(np.ones(50), 1000) / 2
        + np.eye(50)[np.where(y == 7, 8, y)] / 2
    )
    names = legend(ek.plot.roc(y, p, ax=new_axes()))
    assert len(names) == 6
    assert names[0].startswith("7 (AUC")
    ax = ek.plot.confusion(y, p, ax=new_axes())
    pixels(ax)
    boxes = [tick.get_window_extent() for tick in ax.get_yticklabels()]
    assert not ax.texts
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ek.plot.roc(Y, {"a": P, "b": P[1:]}), r"With y_score\['b'\]"),
        (lambda: ek.plot.roc(Y + 1, P), "pos_label"),
        (lambda: ek.plot.calibration(Y, P + 1), "outside"),
        (lambda: ek.plot.thresholds(Y, P, "auc"), "no threshold changes it"),
        (lambda: ek.plot.confusion(range(2001), range(2001)), "room for 2,000"),
        (lambda: ek.plot.intervals(ek.evaluate(Y, P)), "ci=0.95"),
        (lambda: ek.plot.intervals(ek.compare(Y, MODELS, "auc"), "f1"), "comparison has 'auc'"),
        (lambda: ek.plot.intervals([0.5]), "from evaluate, cross_validate or compare"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="extra `plot`"):
        ek.plot.roc(Y, P)
