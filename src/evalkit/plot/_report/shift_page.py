"""The page that `evalkit shift --html` writes."""

from ..._results.display import to_html
from ..._verbs.shift.shift_result import Shift
from .._choice import Picture
from .._shift import shift, size_of
from .markup import Html, page, tag
from .pictures import as_svg

_MOST_BYTES = 500_000


def shift_page(found: Shift) -> str:
    """The result as it prints, and its plot."""
    title = "Do the tables differ?"
    picture = Picture(title, "", lambda ax: shift(found, ax=ax), size_of(found))
    figure = tag("figure", Html(as_svg(picture, _MOST_BYTES, 0)), style="--width:640px")
    return page(title, [tag("h1", title), Html(to_html(found._sections())), figure])
