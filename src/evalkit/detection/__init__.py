"""Average precision and recall of boxes by COCO's rules, and COCO's files."""

from .._base.public import publish as _publish
from ._coco import from_coco
from ._metrics import box_average_precision, box_average_recall

__all__ = ["box_average_precision", "box_average_recall", "from_coco"]

_publish(globals())
