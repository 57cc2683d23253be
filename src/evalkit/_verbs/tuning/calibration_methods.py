"""The calibration methods.

Each works on a vector of the positive class's values or on a matrix with one column per class. Its
parameters are plain numbers and lists, so that they can be shown and stored as they are.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array
from ..._core.arithmetic import dot, per_entry, pick, sum_after, total
from ..._core.sorting import sort_counts
from .class_columns import ScoreKind
from .isotonic import isotonic_steps
from .probabilities import FLOOR, Truth, kept_inside

MethodName = Literal["none", "temperature", "power", "clip", "logistic", "sigmoid", "isotonic"]

# Each method has its own keys, which hold a number, a list of numbers or each class's parameters.
Parameters = dict[str, Any]

_EPSILON = math.ulp(1.0)
# The logs of the least and the greatest exponent, or inverse temperature, that a fit tries.
_LOG_EXPONENTS = math.log(1e-3), math.log(1e3)
# What a stored parameter may be: any number up to this size, and an exponent or a temperature.
_LARGEST = 1e300
_POSITIVE = 1e-4, 1e4
_MOST_NEWTON_STEPS = 200
_LAST_MOVE = 1e-4  # of any logit. Newton's error is then below its square
# A fit on more rows than these starts from a fit on one row in so many.
_MANY_ROWS, _STRIDE = 10_000, 13
_CERTAIN = 30  # a logit too flat to start from, as that fit may give an outlier that it missed


class Method(NamedTuple):
    """How to fit, apply and read back one method's parameters."""

    fit: Callable[[Array, Truth], Parameters]
    transform: Callable[[Array, Parameters], Array]
    read: Callable[[Reader, int], Parameters]
    takes_scores: bool = False

    def after(self, convert: Callable[[Array], Array]) -> "Method":
        """The same method, for values that have to be converted first."""
        return self._replace(
            fit=lambda values, truth: self.fit(convert(values), truth),
            transform=lambda values, parameters: self.transform(convert(values), parameters),
        )

    def predict(self, values: Array, parameters: Parameters) -> Array:
        """Probabilities that are safe to take the logarithm of."""
        return kept_inside(self.transform(values, parameters))


def _expit(logits: Array) -> Array:
    from scipy.special import expit

    probabilities: Array = expit(logits)
    return probabilities


def _logs(probabilities: Array) -> Array:
    logs: Array = np.log(np.clip(probabilities, _EPSILON, 1 - _EPSILON))
    return logs


def _logits(probabilities: Array) -> Array:
    """Log odds, or for a matrix the logs measured from each row's highest."""
    logs = _logs(probabilities)
    return logs - (_logs(1 - probabilities) if logs.ndim == 1 else logs.max(1, keepdims=True))


def _from_logits(logits: Array) -> Array:
    if logits.ndim == 1:
        return _expit(logits)
    odds: Array = np.exp(logits)
    return odds / per_entry(total(odds))


def _chances(negated: Array) -> Array:
    """`_expit` of minus these, in place and several times as fast, for the loops of the fits."""
    with np.errstate(over="ignore"):
        np.exp(negated, out=negated)
    negated += 1
    return np.divide(1, negated, out=negated)


def _rising(values: Array, marks: Array, truth: Truth) -> list[Array]:
    """The distinct values that have weight, with that of the marked rows and of the others."""
    return [own[::-1].copy() for own in sort_counts(values, marks, truth.weights).joined()]


def _best_exponent(slope: Callable[[float], float]) -> float:
    """Where a convex loss is lowest, given its derivative."""
    from scipy.optimize import brentq

    slope = cache(slope)  # since brentq asks for both ends again
    if not (at_one := slope(1.0)):
        return 1.0
    limit = _LOG_EXPONENTS[bool(at_one < 0)]
    for start, end in ((0, limit / 5), (limit / 5, limit)):  # the near part has nearly every fit
        if np.sign(slope(math.exp(end))) != np.sign(at_one):
            return math.exp(brentq(lambda log: slope(math.exp(log)), start, end, xtol=1e-10))
    return math.exp(limit)


def _best_logit_scale(logits: Array, truth: Truth) -> float:
    weight = truth.weight
    if logits.ndim == 1:
        of_truth = logits * (2.0 * truth.codes - 1)
        terms = weight * of_truth
        return _best_exponent(lambda scale: -float(dot(terms, _chances(scale * of_truth))))
    observed = pick(logits, truth.codes)

    def slope(scale: float) -> float:
        return float(dot(weight, total(_from_logits(scale * logits) * logits) - observed))

    return _best_exponent(slope)


def _fit_temperature(logits: Array, truth: Truth) -> Parameters:
    return {"temperature": 1 / _best_logit_scale(logits, truth)}


def _temperature(logits: Array, parameters: Parameters) -> Array:
    return _from_logits(logits / parameters["temperature"])


def _fit_power(probabilities: Array, truth: Truth) -> Parameters:
    if probabilities.ndim == 2:
        return {"exponent": _best_logit_scale(_logits(probabilities), truth)}
    logs, negatives = _logs(probabilities), np.flatnonzero(truth.codes == 0)
    terms = truth.weight * logs
    of_positives = dot(terms, truth.codes.astype(np.float64))
    logs, terms = logs.take(negatives), terms.take(negatives)

    def slope(exponent: float) -> float:
        with np.errstate(over="ignore"):
            return float(total(terms / np.expm1(-exponent * logs)) - of_positives)

    return {"exponent": _best_exponent(slope)}


def _power(probabilities: Array, parameters: Parameters) -> Array:
    if probabilities.ndim == 2:
        return _from_logits(_logits(probabilities) * parameters["exponent"])
    powers: Array = np.exp(_logs(probabilities) * parameters["exponent"])
    return powers


def _fit_clip(probabilities: Array, truth: Truth) -> Parameters:
    if probabilities.ndim == 2:
        return {"margin": _search_margin(probabilities, truth)}
    # With the k most confident rows clipped, the best margin is their share of errors, if that
    # lies where exactly they are clipped. So every k can be tried.
    doubt = np.maximum(np.minimum(probabilities, 1 - probabilities), FLOOR)
    doubt, *at_doubt = _rising(doubt, (probabilities > 0.5) != truth.codes, truth)
    wrong, right = (own.cumsum() for own in at_doubt)
    share = wrong / (wrong + right)
    margins = np.clip(share, doubt, np.append(doubt[1:], 0.5))
    unclipped = sum_after(at_doubt[0] * np.log(doubt) + at_doubt[1] * np.log1p(-doubt))
    best = (wrong * np.log(margins) + right * np.log1p(-margins) + unclipped).argmax()
    return {"margin": float(margins[best]) if margins[best] > doubt[0] else FLOOR}


def _search_margin(probabilities: Array, truth: Truth) -> float:
    """The loss is flat below the smallest probability, so a grid finds the valley first."""
    from scipy.optimize import minimize_scalar

    true, weight = pick(probabilities, truth.codes), truth.weight

    def loss(log_margin: float) -> float:
        margin = {"margin": math.exp(log_margin)}
        shares = _clip(true, margin) / total(_clip(probabilities, margin))
        return -float(dot(weight, np.log(shares)))

    grid = np.linspace(math.log(FLOOR), math.log(0.5), 28)
    at = int(np.argmin([loss(point) for point in grid]))
    near = minimize_scalar(loss, bounds=grid[[max(at - 1, 0), min(at + 1, len(grid) - 1)]])
    return min(math.exp(min(grid[at], near.x, key=loss)), 0.5)


def _clip(probabilities: Array, parameters: Parameters) -> Array:
    return np.clip(probabilities, parameters["margin"], 1 - parameters["margin"])


def _as_counts(truth: Truth) -> Array:
    """The weights as numbers of rows, scaled up until no class counts fewer rows than it has.

    Otherwise Platt's targets would swamp a rare class whose weights were normalised.
    """
    weight = truth.weight
    if truth.weights.values is None:
        return weight
    n_rows, counts = np.bincount(truth.codes, weight > 0), np.bincount(truth.codes, weight)
    lightest = float((counts[n_rows > 0] / n_rows[n_rows > 0]).min())
    return weight if truth.weights.unit == 1 and lightest >= 1 else weight / lightest


def _fit_sigmoid(values: Array, truth: Truth) -> Parameters:
    """Platt's method, whose targets stop short of 0 and 1 by the rule of succession."""
    counts = _as_counts(truth)
    negatives, positives = np.bincount(truth.codes, counts, 2)
    target = np.take([1 / (negatives + 2), (positives + 1) / (positives + 2)], truth.codes)
    share = counts / total(counts)
    centre = values[share.argmax()]
    if truth.weights.has_zero:
        values = np.where(share > 0, values, centre)
    # Standardising keeps Newton's steps accurate at any scale and offset.
    scale = float(np.ptp(values)) or 1.0
    standard = values - centre
    standard -= (mean := dot(share, standard))
    standard /= scale
    start = math.log((positives + 1) / (negatives + 1))
    slope, intercept = _likeliest_line(standard, target, share, start)
    intercept -= slope * ((centre + mean) / scale)
    return {"slope": float(slope / scale), "intercept": float(intercept)}


def _likeliest_line(x: Array, target: Array, share: Array, intercept: float) -> Array:
    """The slope and intercept of a logistic regression, by Newton's method.

    A step is halved unless it must have lowered the convex loss: it ends before the lowest point in
    its direction, or moves no logit by more than 1.
    """
    line, step = np.array([0.0, intercept]), np.zeros(2)
    reach, shared_x = np.array([max(x.max(), -x.min()), 1]), share * x
    if len(x) > _MANY_ROWS:
        few = slice(None, None, _STRIDE)
        rough = _likeliest_line(x[few].copy(), target[few], share[few], intercept)
        line = rough if abs(rough) @ reach < _CERTAIN else line
    fitted, spare = np.empty((2, len(x)))
    for _ in range(_MOST_NEWTON_STEPS):
        slope, intercept = line + step
        _chances(np.subtract(np.multiply(x, -slope, out=fitted), intercept, out=fitted))
        errors = np.subtract(fitted, target, out=spare)
        slopes = np.array([dot(errors, shared_x), dot(errors, share)])
        if slopes @ step > 0 and abs(step) @ reach > 1:
            step /= 2
            continue
        line += step
        fitted *= np.subtract(1, fitted, out=spare)
        fitted += _EPSILON**2  # for rows that round to certainty
        fitted *= share
        if not (curvature := total(fitted)):  # the few rows of a rough fit may have no weight
            break
        # About this centre the slope and the intercept do not interact.
        centre = dot(fitted, x) / curvature
        spread = dot(fitted, np.square(np.subtract(x, centre, out=spare), out=spare))
        tilt = (centre * slopes[1] - slopes[0]) / spread if spread > 0 else 0.0
        step = np.array([tilt, -slopes[1] / curvature - tilt * centre])
        if (move := abs(step) @ reach) < _LAST_MOVE:
            line += step
            break
        # Where the loss is nearly straight the step is far too long, so logits at most double.
        step *= min(1, (1 + abs(line) @ reach) / move)
    return line


def _sigmoid(values: Array, parameters: Parameters) -> Array:
    with np.errstate(over="ignore"):
        return _expit(parameters["slope"] * values + parameters["intercept"])


def _fit_logistic(logits: Array, truth: Truth) -> Parameters:
    """A slope for the log odds, and a shift for each class, such as resampling it calls for."""
    from scipy.optimize import minimize

    if logits.ndim == 1:
        return _fit_sigmoid(logits, truth)
    counts, width = _as_counts(truth), logits.shape[1]
    in_class = np.bincount(truth.codes, counts, width)
    share = counts / total(counts)
    # Platt's targets: each class lends under one row to the others, which keeps the fit finite.
    lent = (1 / (in_class + 2))[truth.codes]
    target = np.repeat(lent[:, None] / (width - 1), width, 1)
    target[np.arange(len(target)), truth.codes] = 1 - lent
    # These units give the loss about the same curvature in every direction.
    spread = math.sqrt(dot(share, logits.var(1))) or 1.0
    units = np.append(1 / spread, np.sqrt(total(counts) / (in_class + 1) / width))
    wanted = np.append(dot(share, (target * logits).sum(1)), dot(target.T, share))

    def loss(scaled: Array) -> tuple[float, Array]:
        line = scaled * units
        moved = line[0] * logits + line[1:]
        highest = moved.max(1)
        odds = np.exp(moved - per_entry(highest))
        sums = total(odds)
        found = np.append(dot(share / sums, (odds * logits).sum(1)), dot(odds.T, share / sums))
        value = dot(share, highest + np.log(sums)) - dot(line, wanted)
        return float(value), (found - wanted) * units

    start = np.append(0.0, np.log(in_class + 1)) / units
    tolerances = {"gtol": 1e-8, "ftol": 1e-13}
    line = minimize(loss, start, jac=True, method="L-BFGS-B", options=tolerances).x * units
    return {"slope": float(line[0]), "intercepts": (line[1:] - line[1:].mean()).tolist()}


def _logistic(logits: Array, parameters: Parameters) -> Array:
    if logits.ndim == 1:
        return _sigmoid(logits, parameters)
    moved = parameters["slope"] * logits + parameters["intercepts"]
    return _from_logits(moved - moved.max(1, keepdims=True))


def _read_logistic(stored: Reader, n_classes: int) -> Parameters:
    if n_classes == 2:
        return _read_line(stored, 2)
    slope, span = _numbers((-_LARGEST, _LARGEST), "slope"), (-_LARGEST, _LARGEST)
    shifts = stored.array("intercepts", (n_classes,), span).astype(np.float64)
    return slope(stored, n_classes) | {"intercepts": shifts.tolist()}


def _fit_isotonic(values: Array, truth: Truth) -> Parameters:
    distinct, positive, negative = _rising(values, truth.codes, truth)
    _, starts, means, _ = isotonic_steps(distinct, positive, positive + negative)
    corners, at = np.unique(np.stack([starts[:-1], starts[1:] - 1], 1), return_index=True)
    return {"x": distinct[corners].tolist(), "y": np.clip(means[at // 2], 0, 1).tolist()}


def _isotonic(values: Array, parameters: Parameters) -> Array:
    """Straight between the corners. np.interp's slope overflows where they are denormals apart."""
    x, y = np.array(parameters["x"]), np.array(parameters["y"])
    values = np.clip(values, x[0], x[-1])
    left = x[1:].searchsorted(values, side="right")
    widths, rises = np.append(x[1:] - x[:-1], 1), np.append(y[1:] - y[:-1], 0)
    between: Array = y[left] + (values - x[left]) / widths[left] * rises[left]
    return between


def _read_isotonic(stored: Reader, _: int) -> Parameters:
    x = stored.array("x", (None,), (-_LARGEST, _LARGEST)).astype(np.float64)
    y = stored.array("y", x.shape, (0, 1))
    if (np.diff(x) <= 0).any():
        stored.refuse("x", "in ascending order")
    return {"x": x.tolist(), "y": y.tolist()}


def _numbers(span: tuple[float, float], *names: str) -> Callable[[Reader, int], Parameters]:
    """A reader of stored parameters that are single numbers within `span`."""
    return lambda stored, _: {name: float(stored.array(name, (), span)) for name in names}


def _one_vs_rest(binary: Method) -> Method:
    """The same method for each class against the rest; `Method.predict` then normalises."""

    def fit(values: Array, truth: Truth) -> Parameters:
        if values.ndim == 1:
            return binary.fit(values, truth)
        marks = (truth.codes == k for k in range(values.shape[1]))
        truths = (truth._replace(codes=own.view(np.uint8)) for own in marks)
        return {"per_class": list(map(binary.fit, np.ascontiguousarray(values.T), truths))}

    def transform(values: Array, parameters: Parameters) -> Array:
        if values.ndim == 1:
            return binary.transform(values, parameters)
        return np.stack(list(map(binary.transform, values.T, parameters["per_class"])), 1)

    def read(stored: Reader, n_classes: int) -> Parameters:
        if n_classes == 2:
            return binary.read(stored, 2)
        per_class = stored.nested_list("per_class", n_classes)
        return {"per_class": [binary.read(own, 2) for own in per_class]}

    return Method(fit, transform, read, takes_scores=True)


_read_line = _numbers((-_LARGEST, _LARGEST), "slope", "intercept")
_TEMPERATURE = Method(_fit_temperature, _temperature, _numbers(_POSITIVE, "temperature"))
_LOGISTIC = Method(_fit_logistic, _logistic, _read_logistic)

# From the simplest to the most flexible, which is how ties are settled.
METHODS: dict[MethodName, Method] = {
    "none": Method(lambda *_: {}, lambda values, _: values, _numbers(_POSITIVE)),
    "temperature": _TEMPERATURE.after(_logits),
    "power": Method(_fit_power, _power, _numbers(_POSITIVE, "exponent")),
    "clip": Method(_fit_clip, _clip, _numbers((0, 0.5), "margin")),
    "logistic": _LOGISTIC.after(_logits),
    "sigmoid": _one_vs_rest(Method(_fit_sigmoid, _sigmoid, _read_line)),
    "isotonic": _one_vs_rest(Method(_fit_isotonic, _isotonic, _read_isotonic)),
}


def _comparable_across_rows(logits: Array) -> Array:
    """Two classes' log odds as they are. With more, only probabilities compare across rows."""
    return logits if logits.ndim == 1 else _from_logits(logits)


def methods_for(kind: ScoreKind) -> dict[MethodName, Method]:
    """The methods that take this kind of input. Those that can read logits get them unrounded."""
    if kind != "logit":
        return {name: m for name, m in METHODS.items() if kind == "proba" or m.takes_scores}
    of_logits = {
        name: method.after(_comparable_across_rows if method.takes_scores else _from_logits)
        for name, method in METHODS.items()
    }
    return of_logits | {"temperature": _TEMPERATURE, "logistic": _LOGISTIC}
