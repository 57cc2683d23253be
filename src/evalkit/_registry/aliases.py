"""The other names of the built-in metrics, and options written into a name."""

import ast
import math
import re

from .._base.typing import MetricOptions

_RATES = ("f1", "precision", "recall", "jaccard")
_AVERAGES = ("micro", "macro", "weighted", "samples")
_LONGEST_RANGE = 1_000_000
_NOT_FINITE = {"nan": math.nan, "inf": math.inf}
# As in top5_accuracy, top_5_acc and top-5 accuracy.
_TOP_K = re.compile(r"(neg_)?top[-_ ]?([0-9]{1,9})[-_ ]?acc(?:uracy)?(?:_score)?")

_PLAIN_ALIASES = {
    "accuracy": "acc",
    "auc": "roc_auc auroc auc_roc rocauc",
    "average_precision": "auprc aucpr auc_pr pr_auc prauc ap",
    "binary_cross_entropy": "bce",
    "box_ar": "box_average_recall",
    "brier": "brier_score",
    "fpr": "fall_out",
    "hinge_loss": "hinge",
    "interval_score": "winkler",
    "iou": "miou mean_iou",
    "kappa": "cohen_kappa cohens_kappa",
    "log_loss": "logloss cross_entropy",
    "mae": "l1",
    "median_ae": "medae",
    "mse": "l2",
    "npv": "negative_predictive_value",
    "pearson": "pearsonr",
    "precision": "ppv positive_predictive_value",
    "r2": "r_squared",
    "recall": "sensitivity tpr true_positive_rate",
    "spearman": "spearmanr",
    "specificity": "tnr true_negative_rate",
}

# In lower case: each alias, with the registered name and the options that it stands for.
ALIASES: dict[str, tuple[str, MetricOptions]] = {
    **{alias: (name, {}) for name, aliases in _PLAIN_ALIASES.items() for alias in aliases.split()},
    **{f"{rate}_{mean}": (rate, {"average": mean}) for rate in _RATES for mean in _AVERAGES},
    **{f"roc_auc_{way}": ("auc", {"multi_class": way}) for way in ("ovr", "ovo")},
    **{
        f"roc_auc_{way}_weighted": ("auc", {"multi_class": way, "average": "weighted"})
        for way in ("ovr", "ovo")
    },
    "weighted_f1": ("f1", {"average": "weighted"}),
}


def parse_name(text: str) -> tuple[str, MetricOptions]:
    """Split "NDCG@5(gain='linear')" into "ndcg@k" and two options. No code in the text runs."""
    name, bracket, inside = text.partition("(")
    stem, at, cut_off = name.strip().lower().partition("@")
    options = _parse_options(text, inside) if bracket else {}
    value: float
    if not at and (top := _TOP_K.fullmatch(stem)):
        stem, suffix, option, value = top[1] or "", "top_k_accuracy", "k", int(top[2])
    elif cut_off.isascii() and cut_off.isdecimal():
        suffix, option, value = "@k", "k", int(cut_off)
    elif percent := re.fullmatch(r"([0-9]*\.?[0-9]+) ?%", cut_off):
        suffix, option, value = "@p%", "share", float(f"{percent[1]}e-2")
    else:
        return stem + at + cut_off, options
    if options.setdefault(option, value) != value:
        raise ValueError(f"{text!r} gives {option} twice; leave out one.")
    return stem + suffix, options


def _parse_options(text: str, inside: str) -> MetricOptions:
    try:
        call = _WordsAsValues().visit(ast.parse(f"f({inside}", mode="eval").body)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Constant) and not call.args:
            options = {k.arg: ast.literal_eval(k.value) for k in call.keywords if k.arg}
            if len(options) == len(call.keywords):
                return options
    except (SyntaxError, ValueError, TypeError, MemoryError, OverflowError, RecursionError):
        pass
    raise ValueError(f'The metric {text!r:.80} is unreadable; write options as in "fbeta(beta=2)".')


class _WordsAsValues(ast.NodeTransformer):
    """Reads nan and inf as numbers, and any other bare word as a string, as in average=macro."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_NOT_FINITE.get(node.id, node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """A range of labels prints as one, as in qwk(labels=range(0, 5))."""
        if isinstance(node.func, ast.Name) and node.func.id == "range":
            numbers = range(*map(ast.literal_eval, node.args))
            if len(numbers) <= _LONGEST_RANGE:
                return ast.List([ast.Constant(number) for number in numbers])
        return self.generic_visit(node)
