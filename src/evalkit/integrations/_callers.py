"""What a booster knows and does not hand to a metric, read from the function that is calling."""

import sys
from types import FrameType

from .._base.typing import Data


def variables_of(
    function: str, frame: FrameType | None = None, *, module: str | None = None
) -> dict[str, Data] | None:
    """The variables of the nearest running function of this qualified name, if there is one.

    The search goes up from `frame`, by default on this thread. A common name needs its `module`.
    """
    frame = frame or sys._getframe()
    while frame is not None:
        is_named = frame.f_code.co_qualname == function
        if is_named and module in (None, frame.f_globals.get("__name__")):
            return dict(frame.f_locals)
        frame = frame.f_back
    return None
