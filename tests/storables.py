"""One of each kind of thing that users store. Each release makes its sample from this file."""

import numpy as np

import evalkit as ek

ROWS = np.arange(48)
TRUE, CODES = ROWS % 2, ROWS % 3
PROBA = (ROWS * 7 % 16 + 1 + 9 * TRUE) / 27
MODELS = {"a": PROBA, "b": (PROBA + PROBA[::-1] ** 2) / 2}
COCO = {
    "images": [{"id": 7}],
    "categories": [{"id": 1, "name": "cat"}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 1, "bbox": [1, 1, 4, 4]}],
}


def raised(call):
    try:
        call()
    except ValueError as error:
        return error
    raise AssertionError("It was not refused.")


def of_evalkit_alone():
    """Those that hold no object of another library than numpy."""
    report = ek.evaluate(TRUE, PROBA, "accuracy", by=CODES, clusters=ROWS // 4, ci=0.9)
    comparison = ek.compare(TRUE, MODELS, ["auc", "accuracy"], by=ROWS // 24, margin=0.1)
    many = np.arange(600)
    noted = np.where(many % 3 == 0, 0.9, 0.5)
    slices = ek.find_slices(many // 3 % 2, noted, {"shop": np.array([*"abc"])[many % 3]})
    leakage = ek.check_leakage({"g": [1, 2], "x": [0, 1]}, {"g": [2], "x": [5]}, group="g")
    scored = {"q": [1, 1, 1], "i": [5, 6, 7], "s": [0.5, 0.5, 0.1]}
    images, _ = ek.detection.from_coco(COCO, [])
    accumulator = ek.Accumulator(["auc", "f1", "log_loss"])
    accumulator.update(TRUE[:8], PROBA[:8])
    return {
        "report": report,
        "groups": report.groups,
        "classes": ek.evaluate(CODES, ROWS // 2 % 3, "macro_f1", per_class=True).classes,
        "estimate": report["accuracy"],
        "gaps": report.gaps(),
        "comparison": comparison,
        "difference": comparison["b"],
        "leaderboard": ek.leaderboard(TRUE, MODELS, ["auc", "accuracy"], by=ROWS // 24, margin=0.1),
        "slices": slices,
        "leakage": leakage,
        "shift": ek.check_shift({"shop": [*"aaab"] * 50}, {"shop": [*"abbb"] * 50}),
        "run": ek.cross_validate(lambda _, y, X: X, PROBA, TRUE, "log_loss", folds=2),
        "threshold": ek.tune_threshold(TRUE, PROBA, folds=2),
        "cuts": ek.tune_cuts(CODES, CODES + PROBA, folds=2),
        "calibrator": ek.calibrate(TRUE, PROBA, folds=2),
        "stack": ek.stack(TRUE, MODELS, folds=2),
        "blend": ek.blend(TRUE, MODELS, "log_loss", folds=2),
        "risk table": ek.risk_table(TRUE, PROBA, 3),
        "accumulator": accumulator,
        "metric": ek.metric("precision"),
        "cost": ek.cost(fn=3),
        "row metric": ek.row_metric(np.subtract, needs="value", target=1, then=np.negative),
        "lightgbm": ek.integrations.lightgbm.metric("recall", api="sklearn"),
        "xgboost": ek.integrations.xgboost.metric("recall", api="sklearn"),
        "catboost": ek.integrations.catboost.metric("recall"),
        "objective": ek.objectives.Fair(2),
        "table": ek.from_table({"q": [1], "i": [6]}, scored, query="q", item="i", score="s"),
        "images": images,
        "image": images[0],
        "argument error": raised(lambda: ek.metric(3)),
        "no optimum": raised(lambda: ek.tune_threshold(TRUE, np.full(48, 0.5), "mcc", folds=None)),
        "doubt": ek.AmbiguousInputError("Which class?"),
        "warnings": [ek.UndefinedMetricWarning("No rows."), ek.AmbiguousInputWarning("Which?")],
    }


def printed(things):
    """What each shows of itself."""
    return "".join(f"# {name}\n{thing!r}\n\n" for name, thing in things.items())
