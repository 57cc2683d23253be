"""Give a fitted XGBoost classifier the labels whose positions it was trained on."""

import functools

from ..._base.pickling import Reduced, reduced
from ..._base.typing import Data, Label
from ..._inputs.labels import as_labels
from ..._reading.estimators import Model


def relabel(model: Model, classes: list[Label] | None) -> Model:
    """Have it predict these classes, until it is fitted anew.

    It becomes a subclass of its own class, so that whatever takes XGBoost's models still takes it.
    """
    plain: Model = type(model)
    model.__class__ = _with_labels(plain)
    model._labels = classes
    return model


def _from_stored(state: dict[str, Data]) -> Model:
    return relabel(**state)


@functools.cache
def _with_labels(plain: Model) -> type:
    class Relabelled(plain):  # type: ignore[misc]
        _labels: list[Label] | None = None

        @property
        def classes_(self) -> Data:
            return self._named(super().classes_)

        @functools.wraps(plain.predict)
        def predict(self, X: Data, *, output_margin: bool = False, **options: Data) -> Data:
            found = super().predict(X, output_margin=output_margin, **options)
            return found if output_margin else self._named(found)

        @functools.wraps(plain.fit)
        def fit(self, *data: Data, **options: Data) -> Model:
            self._labels = None
            return super().fit(*data, **options)

        def _named(self, positions: Data) -> Data:
            return positions if self._labels is None else as_labels(self._labels, positions)

        def __reduce__(self) -> Reduced:
            bare = object.__new__(plain)
            vars(bare).update(vars(self))
            classes = vars(bare).pop("_labels", None)
            return reduced("relabelled model", {"model": bare, "classes": classes})

    Relabelled.__name__ = Relabelled.__qualname__ = plain.__name__
    return Relabelled
